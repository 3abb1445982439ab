"""One timing at a time on each device, over all of this user's processes.

The locks are `flock`s, so they go when their process does. A lock's file names its holder.
"""

import fcntl
import hashlib
import os
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

import psutil

from tilewright.runtime.worker_loop import off_the_clock, tell
from tilewright.targets.cpu import allowed_cores

_LOOK_SECONDS = 0.1  # A shorter wait is not worth a word.
_COMMANDS = {"tilewright", "snakemake", "tilewright.tune.gpu_benchmark"}


def cpu_device() -> list[str]:
    """A name for each core, so that processes wait for each other only if they share one."""
    return [f"core {core}" for core in allowed_cores()]


@contextmanager
def timing_on(device: str | Sequence[str]) -> Iterator[None]:
    """Keeps other timings off the device."""
    holder = _this_run()
    with ExitStack() as stack:
        for part in _parts(device):
            lock = stack.enter_context(_open(part))
            _acquire(lock, fcntl.LOCK_EX, part)
            stack.callback(lock.truncate, 0)
            with suppress(OSError):  # A full disk costs only the name.
                lock.truncate(0)
                lock.write(os.fsencode(holder))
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
    path = Path(tempfile.gettempdir()) / f"tilewright-{os.getuid()}-{name}.held"
    # It is written to, in a folder where anyone could have put a link in its place.
    return os.fdopen(
        os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "r+b", buffering=0
    )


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
    named = {_this_run()}  # The jobs of one run take turns as a matter of course.
    while not acquired.wait(_LOOK_SECONDS):
        holder = os.fsdecode(os.pread(lock.fileno(), 4096, 0))
        if holder and holder not in named:
            named.add(holder)
            tell(f"waiting for the lock on {device}, which is held by another run: {holder}")


@cache
def _this_run() -> str:
    """The command that the user started, and the folder that its jobs work in: the results."""
    process = run = psutil.Process()
    with suppress(psutil.Error):
        for parent in process.parents():
            if _COMMANDS & {Path(word).name for word in parent.cmdline()[:3]}:
                run = parent
    return f"process {run.pid}, in {process.cwd()}"
