"""PYTHONPATH=benchmarks python -m page results/benchmarks/all .

It measures nothing. A section whose tables are missing says so.
"""

import shutil
import sys
from pathlib import Path

import typer
from tilewright.diagnostics import ConfigError, UserError

from page.drawing import draw_figures
from page.rendering import render, with_section
from page.tables import Tables


def main(tables: Path, checkout: Path) -> None:
    run = Tables(tables)
    if run.read("jobs/*.parquet").empty:
        raise ConfigError(f"{tables} holds no run of the target `all`")
    docs, readme = checkout / "docs", checkout / "README.md"
    figures = draw_figures(run, tables / "figures")
    page = render("benchmarks.md.j2", run, figures)
    summary = with_section(readme.read_text("utf-8"), render("speed.md.j2", run, figures))
    (docs / "figures").mkdir(parents=True, exist_ok=True)
    for name in figures:
        shutil.copyfile(tables / "figures" / f"{name}.svg", docs / "figures" / f"{name}.svg")
    (docs / "benchmarks.md").write_text(page, "utf-8")
    readme.write_text(summary, "utf-8")
    print(f"Wrote {docs / 'benchmarks.md'}, its figures, and the section on speed of {readme}.")


if __name__ == "__main__":
    try:
        typer.run(main)
    except UserError as error:
        sys.exit(f"error: {error}")
