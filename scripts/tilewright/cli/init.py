"""`tilewright init`: a first config for the kernels of a file."""

from pathlib import Path
from typing import Annotated

import typer

from tilewright.cli.inspect import Database, Define, Include, macros


def init(
    file: Annotated[Path, typer.Argument(help="A file with kernels, or a T1 .json file.")],
    include: Include = None,
    define: Define = None,
    database: Database = None,
) -> None:
    """Print a config for the kernels and programs in FILE.

    Its paths start from the current folder, so save it there.
    """
    if file.suffix.lower() == ".json":
        from tilewright.drafting.t1.config import config_from_t1

        print(config_from_t1(file), end="")
        return
    from tilewright.drafting.config_text import draft_config

    print(draft_config(file, include or [], macros(define), database), end="")
