"""`tilewright init`: a first config for the kernels of a file."""

from pathlib import Path
from typing import Annotated

import typer

from tilewright.cli.inspect import Define, Include, macros


def init(
    file: Annotated[Path, typer.Argument(help="A .cu or .cl file.")],
    include: Include = None,
    define: Define = None,
) -> None:
    """Print a config for the kernels in FILE, to be saved in the current folder."""
    from tilewright.drafting.config_text import draft_config

    print(draft_config(file, include or [], macros(define)), end="")
