"""The calls that a `Session` makes of its process, in this order: `begin`, `draft`, and one more.

Its imports are left to the functions, so that the worker beside it starts before they do.
"""

import os
import pickle
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tilewright.workers.cores import granted_cores
from tilewright.workers.worker import Worker

if TYPE_CHECKING:
    from tilewright.api.capture import Declared
    from tilewright.api.work import Work
    from tilewright.records.layout import TargetFiles

_START_SECONDS = 600.0

_work: "Work"


def begin(cores: Sequence[int], cache: Path, order: bytes) -> "Declared":
    """Parses the code. `order` is pickled, as reading it imports much."""
    global _work
    started = time.monotonic()
    if sys.platform == "linux":
        os.sched_setaffinity(0, cores)
    beside, thread = Worker(granted_cores()), ThreadPoolExecutor(1)
    thread.submit(beside.call, warm_up, cache, seconds=_START_SECONDS)
    from tilewright.api.work import Work

    _work = Work(pickle.loads(order), beside, thread, started)
    return _work.declared()


def call(method: str, *arguments: object) -> Any:
    return getattr(_work, method)(*arguments)


def warm_up(cache: Path) -> None:
    """Builds the emulator, which takes longer than anything else on an empty cache."""
    from tilewright.emulator.executor import executor_library

    with ThreadPoolExecutor(1) as thread:
        thread.submit(executor_library, cache)
        import tilewright.tune.first.checks  # noqa: F401


def keep_measurements(files: "TargetFiles") -> int:
    """For a process of its own, once a tuning has been interrupted."""
    from tilewright.pipeline.in_process import keep_what_was_measured
    from tilewright.pipeline.workspace import Workspace

    return keep_what_was_measured(Workspace(files.results), files.kernel, files.target)
