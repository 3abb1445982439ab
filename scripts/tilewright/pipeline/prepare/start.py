"""Takes a results folder for a run, or a copy of its state for a dry run, which changes nothing."""

import atexit
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from tilewright.diagnostics import ConfigError, ToolError
from tilewright.pipeline.prepare.refresh import refresh
from tilewright.pipeline.prepare.repair import refuse_what_is_in_the_way
from tilewright.pipeline.prepare.run import Run
from tilewright.pipeline.workspace import WORK, Workspace
from tilewright.records.files import InTheWay
from tilewright.records.layout import report_path, summary_path
from tilewright.records.tables import refuse_newer
from tilewright.shortages import no_room_in

_OURS = "tilewright"  # tells our `.work` from one of the user's
_OURS_IN_FORMAT_1 = ("code.json", "origin.json")

_locks: dict[Workspace, FileLock] = {}  # held until this process ends, however it ends


def lock_results(run: Run) -> None:
    """Keeps other runs out of the results folder."""
    with _writing_to(run.workspace.results):
        _examine(run)
    take_lock(run.workspace)


def take_lock(workspace: Workspace) -> None:
    """For a caller that writes to the folder before it can plan its run."""
    if workspace in _locks:
        return
    lock = FileLock(workspace.work / "lock")
    with _writing_to(workspace.results):
        _require_ours(workspace.work)
        workspace.work.mkdir(parents=True, exist_ok=True)
        (workspace.work / _OURS).touch()
        lock.acquire(blocking=False)
    _locks[workspace] = lock


def begin(run: Run) -> None:
    """Locks the results folder, and marks what must run again."""
    lock_results(run)
    with _writing_to(run.workspace.results):
        refresh(run)
        run.workspace.folder().write(run.graph)


def begin_dry_run(run: Run, state: tuple[str, ...]) -> tuple[Workspace, bool]:
    """As `begin`, in a copy of `.work/` and the folders `state`. Also says if that changed it."""
    with _writing_to(run.workspace.results):
        _examine(run)
        copy = _copy(run.workspace, (WORK, *state))
        before = _time_stamps(copy.writable)
        refresh(replace(run, workspace=copy))
    return copy, _time_stamps(copy.writable) != before


def scratch_folder() -> Path:
    """It lasts until this process ends."""
    folder = Path(tempfile.mkdtemp(prefix="tilewright-dry-run-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _examine(run: Run) -> None:
    """Refuses a folder that the run could not use without harm, and writes nothing."""
    _require_ours(run.workspace.work)
    refuse_newer(summary_path(run.workspace.results))
    refuse_what_is_in_the_way(run.workspace, run.graph)


def _require_ours(work: Path) -> None:
    is_ours = (work / _OURS).exists() or all((work / n).exists() for n in _OURS_IN_FORMAT_1)
    if work.is_dir() and not is_ours and any(work.iterdir()):
        raise InTheWay(work)


def _copy(workspace: Workspace, folders: tuple[str, ...]) -> Workspace:
    """With the time stamps, which decide what runs."""
    results, copy = workspace.results, scratch_folder()
    bulk = {workspace.cache, *workspace.work.glob("kernels/*/*/journal")}

    def left_out(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if Path(folder, name) in bulk or name.endswith(".partial")]

    for folder in folders:
        if (results / folder).is_dir():
            shutil.copytree(results / folder, copy / folder, ignore=left_out)
    for declared in (summary_path(results), report_path(results)):
        if declared.is_file():
            shutil.copy2(declared, copy)
    for path in copy.rglob("*"):  # The results may be read-only.
        path.chmod(0o700)
    return Workspace(results, copy)


def _time_stamps(folder: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@contextmanager
def _writing_to(results: Path) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise ConfigError(
            f"another run is using the results folder {results}",
            hint="Wait for it to end, or give this run another folder.",
        ) from None
    except OSError as error:
        cause = no_room_in(str(error)) or error.strerror
        raise ToolError(f"results can't be written to {results}: {cause}") from None
