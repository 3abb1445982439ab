"""One timing at a time on each device, over all of this user's processes.

The locks are `flock`s, so they go when their process does.
"""

import fcntl
import hashlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from tilewright.runtime.worker_loop import off_the_clock
from tilewright.targets.cpu import allowed_cores


def cpu_device() -> list[str]:
    """A name for each core, so that processes wait for each other only if they share one."""
    return [f"core {core}" for core in allowed_cores()]


@contextmanager
def using(device: str | Sequence[str], *, alone: bool) -> Iterator[None]:
    """Timing needs the device alone. Other work shares it, and waits only for timing."""
    with ExitStack() as stack:
        with off_the_clock():
            # All take the parts in one order, which rules out deadlock.
            for part in [device] if isinstance(device, str) else sorted(device):
                held = stack.enter_context(_open(part, "held"))
                # Whoever waits holds the queue, so a stream of compilations can't starve a timing.
                with _open(part, "queue") as queue:
                    fcntl.flock(queue, fcntl.LOCK_EX)
                    fcntl.flock(held, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


def _open(device: str, role: str) -> BinaryIO:
    name = hashlib.sha256(device.encode()).hexdigest()[:16]
    return (Path(tempfile.gettempdir()) / f"tilewright-{os.getuid()}-{name}.{role}").open("ab")
