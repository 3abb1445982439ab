"""`tilewright report`: draws the page and the figures again."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tilewright.diagnostics import ToolError


def report(
    results: Annotated[Path, typer.Argument(metavar="[DIR]", help="A results folder.")] = Path(
        "results"
    ),
) -> None:
    """Redraw report.html and figures/ from a results folder. Needs no GPU or compiler."""
    from tilewright.report.page import write_report
    from tilewright.report.terminal import print_summary

    try:
        notes = write_report(results.absolute())
    except OSError as error:
        raise ToolError(f"the report can't be written to {results}: {error.strerror}") from None
    for note in notes:
        print(note, file=sys.stderr)
    print_summary(results.absolute())
