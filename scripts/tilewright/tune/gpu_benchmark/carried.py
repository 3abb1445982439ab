"""Reads a results folder that was planned and generated elsewhere. The sources need not be here."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from tilewright.diagnostics import ConfigError
from tilewright.emulator.usertext.original import Original
from tilewright.ir import Kernel
from tilewright.ir.serialise import NodeRow, kernel_from_rows
from tilewright.problem import spec
from tilewright.records.layout import TargetFiles, original_path
from tilewright.records.places import Places
from tilewright.records.results import VariantRow
from tilewright.records.tables import read_table
from tilewright.schedule.variants import Variant


@dataclass(frozen=True)
class SavedOriginal(Original):
    """Its source is the JSON file that holds the finished text."""

    def text(self) -> str:
        text: str = json.loads(self.source.read_bytes())["text"]
        return text


@dataclass(frozen=True)
class CarriedKernel:
    kernel: Kernel
    spec: spec.KernelSpec
    original: Original
    seed: int
    variants: tuple[Variant, ...]  # the general mapping, then the most promising


def generated_for(results: Path, architecture: str) -> list[TargetFiles]:
    """Each kernel's `cuda` variants, those that name this architecture if there is a choice."""
    preferred = {f"cuda:{architecture}": 2, "cuda": 1}
    paths = sorted(results.glob("*/cuda*/variants.parquet"))
    paths.sort(key=lambda path: preferred.get(path.parent.name, 0))
    targets = {path.parent.parent.name: path.parent.name for path in paths}
    if not targets:
        raise ConfigError(
            f"{results} has no variants for a cuda target",
            hint=f"Make them with: tilewright run CONFIG --target cuda:{architecture}",
        )
    return [TargetFiles(results, kernel, target) for kernel, target in sorted(targets.items())]


def read_carried(files: TargetFiles) -> CarriedKernel:
    path = original_path(files.results, files.kernel, files.target)
    if files.ir.parent != files.folder:
        path = original_path(files.results, files.kernel)
    rows = read_table(files.variants, VariantRow)
    try:
        saved = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError:
        raise ConfigError(f"{path} is cut short or damaged", hint="Copy it again.") from None
    if not (rows and saved) or saved.get("outdated"):
        raise ConfigError("it failed, or was not finished, where it was planned")
    results = files.results.resolve()
    places = Places(results, results)
    config = spec.from_json(saved["spec"])
    arrays = {
        name: replace(array, file=array.file and (places.find(str(array.file)) or array.file))
        for name, array in config.arrays.items()
    }
    config = replace(config, arrays=arrays)
    return CarriedKernel(
        kernel_from_rows(read_table(files.ir, NodeRow)),
        config,
        SavedOriginal(path.absolute(), saved["entry"], "cuda", architecture=config.architecture),
        saved["seed"],
        tuple(map(Variant.of, rows)),
    )
