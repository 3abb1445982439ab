"""The measurements of a tuning as a DataFrame, and its result in a line."""

import json
from collections.abc import Iterable

import pandas as pd

from tilewright.records.layout import TargetFiles, summary_path


def measurements_of(files: TargetFiles, device: str, macros: Iterable[str]) -> pd.DataFrame:
    """Each row also has its recipe's `steps`, whether it `won`, and the value of each macro."""
    table = pd.read_parquet(files.measurements)
    table = table[table["device"] == device].reset_index(drop=True)
    tried = [("variant", "in", list(table["variant"]))]
    variants = pd.read_parquet(files.variants, filters=tried).set_index("variant")
    choices = variants["choices"].map(json.loads)
    for name in macros:
        column = name + "_" * (name in table)
        table[column] = table["variant"].map(
            choices.map(lambda it, key=f"macro {name}": it.get(key))
        )
    table["won"] = table["variant"] == _summary(files, device)["variant"]
    table["steps"] = table["variant"].map(variants["steps"].map(list))
    return table


def result_in_words(files: TargetFiles, device: str, tried: int, baseline: str) -> str:
    row = _summary(files, device)
    gain = f"{row['speedup']:.2f}x as fast as {baseline}" if row["speedup"] > 1 else row["message"]
    return f"{row['best_ms']:.4g} ms after {tried} variants, {gain}"


def _summary(files: TargetFiles, device: str) -> "pd.Series[float]":
    rows = pd.read_parquet(summary_path(files.results))
    is_own = (rows["kernel"] == files.kernel) & (rows["target"] == files.target)
    return rows[is_own & (rows["device"] == device) & (rows["status"] != "failed")].iloc[-1]
