"""The inside of a worker process."""

import gc
import os
import resource
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from multiprocessing.connection import Connection

from tilewright.workers.errors import Crash
from tilewright.workers.garbage import collect_rarely


class Reply(Enum):
    RETURNED = auto()
    RAISED = auto()
    CLOCK = auto()  # with whether the time that follows counts against the call's limit
    TOLD = auto()  # with a line for the user


_owner: Connection | None = None
_pauses = 0  # how deep in `off_the_clock` the worker is
_told: set[str] = set()


def serve() -> None:
    global _owner
    collect_rarely()
    _owner = Connection(int(sys.argv[1]))
    sys.setrecursionlimit(int(sys.argv[2]))  # as the owner's, which may hold deep kernels
    os.set_inheritable(_owner.fileno(), False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A crash is an everyday result here.
    threading.Thread(target=_die_with_owner, daemon=True).start()
    while True:
        function, arguments = _owner.recv()
        _owner.send((Reply.CLOCK, True))
        try:
            _owner.send((Reply.RETURNED, function(*arguments)))
        except MemoryError as error:
            _owner.send((Reply.RAISED, Crash(f"out of memory: {error}")))
        except Exception as error:
            error.add_note(f"In the worker:\n{traceback.format_exc()}")
            _owner.send((Reply.RAISED, error))
        gc.collect(1)  # A cycle that the call left may hold large arrays.


@contextmanager
def off_the_clock() -> Iterator[None]:
    """Time spent inside, such as waiting for a device, does not count as a hang."""
    _pause_clock(1)
    try:
        yield
    finally:
        _pause_clock(-1)


def _pause_clock(step: int) -> None:
    global _pauses
    _pauses += step
    if _owner:
        _owner.send((Reply.CLOCK, _pauses == 0))


def tell(message: str) -> None:
    """Shows a line on the user's terminal, once."""
    if _owner:
        _owner.send((Reply.TOLD, message))
    elif message not in _told:
        _told.add(message)
        with suppress(OSError):  # The job's `sys.stdout` is its log.
            os.write(1, f"{message}\n".encode(errors="replace"))


def _die_with_owner() -> None:
    """Works while a kernel hangs too, as ctypes and CuPy release the interpreter's lock."""
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGKILL)  # its own group, with whatever it has forked
