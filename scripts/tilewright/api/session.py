"""Has another process pick or tune the code for a call, and stores what it gives."""

import os
import pickle
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from tilewright.api import conductor
from tilewright.api.calls import Call
from tilewright.api.capture import Capture
from tilewright.api.orders import Kind, Order
from tilewright.api.progress import ProgressLine
from tilewright.api.shelf import CODE_KEY, Found, Shelf, kind_of_tuned
from tilewright.api.wishes import Wishes
from tilewright.backends import target_class
from tilewright.diagnostics import CallError, KernelError, ToolError, UserError
from tilewright.drafting.calls.facts import Draft
from tilewright.records.files import content_digest, replacing, repr_digest
from tilewright.records.layout import TargetFiles, captured_folder
from tilewright.records.ledger import Ledger
from tilewright.workers.cores import unpinned_cores
from tilewright.workers.errors import Crash, Timeout
from tilewright.workers.user_cache import trim_if_due, user_cache
from tilewright.workers.worker import Worker

if TYPE_CHECKING:
    import pandas as pd

_ANY_SECONDS = 1e7  # Each part of the work has a limit of its own.
_TINY = 1 << 18  # bytes of arrays
_IN_PYTHON = {
    "`entry: ": "`",
    "`entry`": "`name`",
    "`include`": "`options`",
    "`define`": "`options`",
    "is a program, whose config has no `launch`": "needs `tilewright.Program`",
    "Give it a `launch`": "Use `tilewright.Kernel`",
}
_MOST_PICKS = 3  # of each kind, one after another


class Session:
    def __init__(self, shelf: Shelf, call: Call, wishes: Wishes) -> None:
        self._shelf, self._call, self._wishes = shelf, call, wishes
        self.worker = Worker(environment=shelf.memory.environment)

    @contextmanager
    def begun(self) -> Iterator["Session"]:
        """With the call parsed and drafted. Its processes end with the block."""
        shelf, code = self._shelf, self._shelf.code
        if not (source := code.file) or content_digest(source) != code.digest:
            # A file that was edited since it was read must not change this kernel.
            source, code = shelf.folder / code.file_name, replace(code, include=code.folders)
            with replacing(source) as scratch:
                scratch.write_bytes(code.text)
        with self.worker:
            order = Order(code, source, shelf.target, self._wishes, user_cache())
            declared = self._ask(
                conductor.begin, unpinned_cores(), order.cache, pickle.dumps(order)
            )
            self.capture = Capture(declared, self._call, shelf.memory)
            self.draft: Draft = self.do("draft", self.capture.facts)
            yield self

    def do(self, method: str, *arguments: object) -> Any:
        return self._ask(conductor.call, method, *arguments)

    def write_call(self, results: Path) -> Path:
        """Gives the path of its config."""
        code = self._shelf.code
        self.do("claim", results)
        ledger = Ledger(inputs := captured_folder(results, code.name))
        files: dict[str, str | bytes] = {code.file_name: code.text, CODE_KEY: code.key}
        files |= {name: bytes(content) for name, content in self.capture.files(self.draft)}
        ledger.update(files, drop=set(ledger.names) - files.keys())
        config: Path = self.do("capture", results, inputs)
        return config

    def _ask(self, function: Any, *arguments: object) -> Any:
        try:
            return self.worker.call(function, *arguments, seconds=_ANY_SECONDS)
        except UserError as error:
            raise _for_the_caller(error, self._shelf.folder) from None
        except (Crash, Timeout) as error:
            raise ToolError(f"Tilewright's own process was {error}") from None


def with_first_pick(shelf: Shelf, call: Call) -> Found:
    """The code for a call that nothing on the shelf suits. Processes take turns, and share it."""
    with _locked(shelf.folder / "picking.lock"):
        shelf.refresh()
        for _ in range(_MOST_PICKS):
            if isinstance(found := shelf.find(call), Found):
                return found
            _pick(shelf, call, found)
    if isinstance(found := shelf.find(call), Found):
        return found
    raise KernelError(f"internal error: no code for `{shelf.code.name}` suits this call")


def _pick(shelf: Shelf, call: Call, kind: Kind) -> None:
    with Session(shelf, call, Wishes()).begun() as session, _scratch(shelf) as scratch:
        for name, content in session.capture.files(session.draft):
            (scratch / name).write_bytes(content)
        kind, size = "general" if session.capture.overlaps else kind, call.bytes()
        kind, files, unchecked = session.do("pick", scratch, scratch / "best", kind, size <= _TINY)
        shelf.add(scratch / "best", kind, size, files)
        if unchecked:
            cause = unchecked.replace(f"{shelf.folder}{os.sep}", "")
            warnings.warn(f"{cause}. So it runs untuned and unchecked.", stacklevel=6)
    trim_if_due()


def tuned(shelf: Shelf, call: Call, wishes: Wishes, *, progress: bool) -> "pd.DataFrame":
    results, name = shelf.results or shelf.folder / "results", shelf.code.name
    files, device = TargetFiles(results, name, shelf.target), shelf.memory.model
    line = ProgressLine(f"{name} on {shelf.target}", is_shown=progress)
    shelf.folder.mkdir(parents=True, exist_ok=True)
    with _locked(_lock_of(results)):
        with _keeping_measurements(files, line), Session(shelf, call, wishes).begun() as session:
            session.worker.listener = line.update
            line.update("reading the call")
            config = session.write_call(results)
            read = session.do("tune", results, config, bool(shelf.results))
        if not shelf.results:
            inputs = Ledger(captured_folder(results, name))
            inputs.write({}, drop=[it for it in inputs.names if it.endswith(".npy")])
            with _scratch(shelf) as scratch:
                shutil.copytree(files.best, scratch / "best")
                shelf.add(scratch / "best", kind_of_tuned(files), call.bytes(), read)
        shelf.refresh()
        with ThreadPoolExecutor(1) as thread:
            table = thread.submit(_table, files, device, wishes)
            shelf.build_winners()
        measurements, words = table.result()
    line.finish(words)
    trim_if_due()
    return measurements


def _table(files: TargetFiles, device: str, wishes: Wishes) -> tuple["pd.DataFrame", str]:
    from tilewright.api.table import measurements_of, result_in_words

    table = measurements_of(files, device, wishes.parameters)
    is_own = target_class(files.target).is_emulated
    baseline = "your kernel" if is_own else "Tilewright's untuned translation"
    return table, result_in_words(files, device, len(table), baseline)


@contextmanager
def _keeping_measurements(files: TargetFiles, line: ProgressLine) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        with Worker() as worker, suppress(UserError, Crash, Timeout):
            kept = worker.call(conductor.keep_measurements, files, seconds=_ANY_SECONDS)
            line.finish(f"stopped. The next `tune` of this call goes on from {kept} measurements.")
        raise
    except UserError:
        line.finish("failed")
        raise


def _for_the_caller(error: UserError, folder: Path) -> UserError:
    """With no word of a config, nor of the folder that the text was saved in."""
    cause, place = error.cause.replace(f"{folder}{os.sep}", ""), error.position
    place = place and replace(place, file=place.file.removeprefix(f"{folder}{os.sep}"))
    if getattr(error, "fault", None):
        return CallError(
            cause, place, hint="Mend the kernel, or this call's arrays, launch or `shared_mem`."
        )
    hint = reduce(lambda text, pair: text.replace(*pair), _IN_PYTHON.items(), error.hint)
    kind = next(it for it in type(error).__mro__ if it.__module__ == UserError.__module__)
    return kind(cause, place, source_line=error.source_line, hint=hint)  # type: ignore[no-any-return]


def _lock_of(results: Path) -> Path:
    return user_cache() / f"tuning-{repr_digest(results)}.lock"


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path):
        yield


@contextmanager
def _scratch(shelf: Shelf) -> Iterator[Path]:
    with tempfile.TemporaryDirectory("", "building-", shelf.folder) as name:
        yield Path(name)
