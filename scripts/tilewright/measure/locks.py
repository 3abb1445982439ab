"""One timing at a time on each device, over all of this user's processes.

The locks are `flock`s, so they go when their process does.
"""

import fcntl
import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from tilewright.runtime.worker_loop import off_the_clock
from tilewright.targets.cpu import allowed_cores


def cpu_device() -> str:
    """Jobs that a scheduler confined to different cores don't wait for each other."""
    return f"cores {allowed_cores()}"


@contextmanager
def using(device: str, *, alone: bool) -> Iterator[None]:
    """Timing needs the device alone. Other work shares it, and waits only for timing."""
    with ExitStack() as stack:
        held = stack.enter_context(_open(device, "held"))
        # Whoever waits holds the queue, so a stream of compilations can't keep a timing out.
        with off_the_clock(), _open(device, "queue") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(held, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


def _open(device: str, role: str) -> BinaryIO:
    name = hashlib.sha256(device.encode()).hexdigest()[:16]
    return (Path(tempfile.gettempdir()) / f"tilewright-{os.getuid()}-{name}.{role}").open("ab")
