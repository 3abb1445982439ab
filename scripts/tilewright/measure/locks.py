"""One timing at a time on each device, over all of this user's processes.

The locks are `flock`s, so they go when their process does.
"""

import fcntl
import hashlib
import os
import re
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import psutil

from tilewright.workers.cores import allowed_cores
from tilewright.workers.worker_loop import off_the_clock, tell

_LOOK_SECONDS = 0.1  # A shorter wait is not worth a word.
_COMMANDS = {"tilewright", "snakemake", "tilewright.tune.gpu_benchmark"}


def cpu_device() -> list[str]:
    """A name for each core, so that processes wait for each other only if they share one."""
    return [f"core {core}" for core in allowed_cores()]


@contextmanager
def timing_on(device: str | Sequence[str]) -> Iterator[None]:
    """Keeps other timings off the device."""
    with ExitStack() as stack:
        for part in _parts(device):
            _acquire(stack.enter_context(_open(part)), fcntl.LOCK_EX, part)
        yield


def give_way(device: str | Sequence[str]) -> None:
    """Waits for a timing to end before other work starts. That work then holds nobody up."""
    for part in _parts(device):
        with _open(part) as lock:
            _acquire(lock, fcntl.LOCK_SH, part)


def _parts(device: str | Sequence[str]) -> list[str]:
    """All take them in one order, which rules out deadlock."""
    return [device] if isinstance(device, str) else sorted(device)


def _open(part: str) -> BinaryIO:
    name = hashlib.sha256(part.encode()).hexdigest()[:16]
    return (Path(tempfile.gettempdir()) / f"tilewright-{os.getuid()}-{name}.held").open("ab")


def _acquire(lock: BinaryIO, mode: int, part: str) -> None:
    with suppress(BlockingIOError):
        return fcntl.flock(lock, mode | fcntl.LOCK_NB)
    acquired = threading.Event()
    herald = threading.Thread(target=_name_holders, args=(lock, part, acquired))
    with off_the_clock():
        herald.start()
        try:
            fcntl.flock(lock, mode)
        finally:
            acquired.set()
            herald.join()


def _name_holders(lock: BinaryIO, part: str, acquired: threading.Event) -> None:
    device = "the processor" if part.startswith("core ") else part
    named = {_run_of(os.getpid())}  # The jobs of one run take turns as a matter of course.
    last = None
    while not acquired.wait(_LOOK_SECONDS):
        holder = _holder_of(lock)
        # Between two holders there is none to be seen.
        if (holder or last == "") and holder not in named:
            named.add(holder)
            whose = holder or "a process that can't be seen from here"
            tell(f"waiting for the lock on {device}, which is held by another run: {whose}")
        last = holder


def _holder_of(lock: BinaryIO) -> str:
    inode = os.fstat(lock.fileno()).st_ino
    with suppress(OSError, psutil.Error):
        table = Path("/proc/locks").read_text()
        if found := re.search(
            rf"^\d+: FLOCK +\w+ +\w+ +(\d+) \w+:\w+:{inode} ", table, re.MULTILINE
        ):
            return _run_of(int(found[1]))
    return ""


def _run_of(pid: int) -> str:
    """The command that the user started, and the folder that its jobs work in: the results."""
    process = run = psutil.Process(pid)
    with suppress(psutil.Error):
        for parent in process.parents():
            if _COMMANDS & {Path(word).name for word in parent.cmdline()[:3]}:
                run = parent
    return f"process {run.pid}, in {process.cwd()}"
