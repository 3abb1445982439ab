"""`tilewright pack` and `unpack`: to a machine that has a GPU and little else, and back."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from tilewright.diagnostics import ConfigError, ToolError

_USUAL_TARGET = "cuda:sm_90"


def pack(
    sources: Annotated[
        list[Path], typer.Argument(metavar="SOURCE...", help="Configs, or results folders.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The pack's folder.")] = Path("pack"),
    target: Annotated[
        str | None,
        typer.Option(
            metavar="T", help=f"cuda or cuda:sm_NN. [default for a config: {_USUAL_TARGET}]"
        ),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="KERNEL", help="A kernel. May be repeated.")
    ] = None,
    budget: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most variants per kernel.")
    ] = None,
    cores: Annotated[int | None, typer.Option(min=1, metavar="N", help="[default: all]")] = None,
) -> None:
    """Pack variants, to be measured on a GPU machine that has only NumPy, CuPy and NVRTC.

    Exits with 0 if every kernel is packed, 1 if one is left out, and 2 for a wrong config or call.
    """
    from tilewright.pipeline.packing.folder import require_own_folder, write_pack
    from tilewright.pipeline.packing.planned import planned_in
    from tilewright.tune.gpu_benchmark.pack import can_be_packed
    from tilewright.workers.cores import granted_cores

    if target and not can_be_packed(target):
        raise ConfigError(f"a pack is for a `cuda` target, and not for `{target}`")
    require_own_folder(out)
    cores, wanted = min(cores or granted_cores(), granted_cores()), only or []
    names = {source: _kernels_of(source, target) for source in sources}
    known = [name for own in names.values() for name in own]
    if unknown := [name for name in wanted if name not in known]:
        raise ConfigError(f"no kernel is called `{unknown[0]}`", hint=f"Known: {', '.join(known)}.")
    with tempfile.TemporaryDirectory(prefix="tilewright-") as scratch:
        planned = []
        for place, (source, own) in enumerate(names.items()):
            if not (chosen := [name for name in own if not wanted or name in wanted]):
                continue
            results = source if source.is_dir() else Path(scratch, str(place))
            if not source.is_dir():
                _plan(source, results, target or _USUAL_TARGET, chosen, cores)
            planned.append(planned_in(results, target, chosen))
        try:
            is_whole = write_pack(planned, out, budget, cores)
        except (PermissionError, FileNotFoundError, NotADirectoryError) as error:
            raise ToolError(f"{error.filename}: {error.strerror}") from None
    raise typer.Exit(0 if is_whole else 1)


def unpack(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The output of a GPU benchmark.")],
    results: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the tables.")] = Path(
        "measured"
    ),
) -> None:
    """Split a pack's measurements into each kernel's tables, as a run writes them."""
    from tilewright.pipeline.packing.unpacking import unpack
    from tilewright.records.gpu_benchmark import BenchmarkFiles

    try:
        tables = unpack(BenchmarkFiles(out), results)
    except OSError as error:
        raise ToolError(f"the tables can't be written to {results}: {error.strerror}") from None
    print(*tables, sep="\n")


def _kernels_of(source: Path, target: str | None) -> list[str]:
    from tilewright.config.load import load_config
    from tilewright.pipeline.packing.planned import planned_in
    from tilewright.records.layout import kernel_behind

    if source.is_dir():
        names = [job.kernel for job in planned_in(source, target, ()).jobs]
    else:
        names = list(load_config(source).kernels)
    return list(dict.fromkeys(map(kernel_behind, names)))


def _plan(config: Path, results: Path, target: str, kernels: list[str], cores: int) -> None:
    """In a process of its own, as Snakemake runs once in each. A kernel's failure is told later."""
    import subprocess

    from tilewright.pipeline.workspace import WORK

    options = ["--results", str(results), "--target", target, "--cores", str(cores)]
    options += [word for name in kernels for word in ("--only", name)]
    command = [sys.executable, "-P", "-m", "tilewright", "run", str(config.absolute()), *options]
    status = subprocess.call([*command, "--", "--until", "generate", "--quiet", "all"])
    if status not in (0, 1) or not (results / WORK).exists():
        raise typer.Exit(status)
