"""The `tilewright` command. Each subcommand imports what it needs when it runs."""

from typing import Annotated

import typer

from tilewright.cli.calibrate import calibrate
from tilewright.cli.doctor import doctor
from tilewright.cli.init import init
from tilewright.cli.inspect import inspect
from tilewright.cli.pack import pack, unpack
from tilewright.cli.replay import replay, t4
from tilewright.cli.report import report
from tilewright.cli.run import RunCommand, run
from tilewright.pipeline.exits import mistakes_told_plainly
from tilewright.records.release import VERSION
from tilewright.workers.garbage import collect_rarely

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(cls=RunCommand)(run)
app.command()(init)
app.command()(inspect)
app.command()(replay)
app.command()(calibrate)
app.command()(t4)
app.command()(report)
app.command()(pack)
app.command()(unpack)
app.command()(doctor)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Turns a plain CUDA or OpenCL kernel into a checked, measured, faster one."""
    if version:
        print(f"tilewright {VERSION}")
        raise typer.Exit


def main() -> None:
    collect_rarely()
    with mistakes_told_plainly():
        app(prog_name="tilewright")
