"""A dry run works on a copy of the workflow's state, so that it changes nothing."""

import atexit
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from tilewright.pipeline.workspace import CACHE, WORK
from tilewright.records.layout import report_path, summary_path

# Snakemake's options that only tell of a workflow.
_ONLY_LOOKING = frozenset(
    (
        *("--lint", "--dag", "--rulegraph", "--filegraph", "--d3dag"),
        *("--summary", "-S", "--detailed-summary", "-D", "--list-changes", "--lc"),
        *("--list-input-changes", "--li", "--list-params-changes", "--lp"),
        *("--list", "--list-rules", "-l", "--list-target-rules", "--lt"),
    )
)


def only_looks(arguments: Iterable[str]) -> bool:
    return any(argument.partition("=")[0] in _ONLY_LOOKING for argument in arguments)


def scratch_folder() -> Path:
    """It lasts until this process ends."""
    folder = Path(tempfile.mkdtemp(prefix="tilewright-dry-run-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def copy_of_state(results: Path) -> Path:
    """With its time stamps, by which Snakemake decides what to run."""
    copy = scratch_folder()
    bulk = {results / CACHE, *(results / WORK).glob("kernels/*/*/journal")}

    def left_out(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if Path(folder, name) in bulk or name.endswith(".partial")]

    for state in (WORK, Path(".snakemake/metadata"), Path(".snakemake/incomplete")):
        if (results / state).is_dir():
            shutil.copytree(results / state, copy / state, ignore=left_out)
    for declared in (summary_path(results), report_path(results)):
        if declared.is_file():
            shutil.copy2(declared, copy)
    for path in copy.rglob("*"):  # The results may be read-only.
        path.chmod(0o700)
    return copy


def time_stamps(folder: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}
