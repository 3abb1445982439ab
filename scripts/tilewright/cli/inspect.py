"""`tilewright inspect`: what each kernel takes, or why it is refused."""

from pathlib import Path
from typing import Annotated

import typer

Include = Annotated[
    list[Path] | None,
    typer.Option("-I", "--include", metavar="DIR", help="A folder to search for headers."),
]
Define = Annotated[
    list[str] | None, typer.Option("-D", "--define", metavar="NAME=VALUE", help="A macro.")
]
Database = Annotated[
    Path | None,
    typer.Option(
        "--compile-commands",
        metavar="FILE",
        help="The build's compile_commands.json, if it is not in a source's folder or above it.",
    ),
]


def macros(definitions: list[str] | None) -> dict[str, str]:
    """As for a compiler, `-D NAME` means `-D NAME=1`."""
    parts = (definition.partition("=") for definition in definitions or [])
    return {name: value if equals else "1" for name, equals, value in parts}


def inspect(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or folders.")],
    include: Include = None,
    define: Define = None,
    database: Database = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a list of objects.")] = False,
) -> None:
    """Show the arguments of each kernel and program, or why it is refused."""
    from tilewright.drafting.inspecting import inspection

    show = inspection.as_json if as_json else inspection.as_text
    print(show(paths, include or [], macros(define), database))
