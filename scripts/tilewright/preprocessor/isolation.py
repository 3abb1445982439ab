"""Runs clang in a child process, as some texts overflow its stack or keep it busy for hours."""

import faulthandler
import os
import pickle
import resource
import signal
from collections.abc import Callable
from typing import TypeVar

import psutil

T = TypeVar("T")

CLANG_SECONDS = 5  # of processor time, for one file
CLANG_WALL_SECONDS = 300  # as a header that is a pipe takes no processor time
CLANG_BYTES = 2 << 30


class ChildFailed(Exception):
    """It crashed, or passed a limit."""


def in_child(work: Callable[[], T], seconds: float = CLANG_SECONDS) -> T:
    """The result must be plain data. An exception that `work` raises is raised here."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            _limit(seconds)
            with os.fdopen(writer, "wb") as pipe:
                pickle.dump(_outcome(work), pipe)
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writer)
    with os.fdopen(reader, "rb") as answer:
        pickled = answer.read()
    if os.waitpid(child, 0)[1]:
        raise ChildFailed
    outcome: T | Exception = pickle.loads(pickled)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _outcome(work: Callable[[], T]) -> T | Exception:
    try:
        return work()
    except Exception as error:
        return error


def _limit(seconds: float) -> None:
    faulthandler.disable()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
        most = psutil.Process().memory_info().vms + CLANG_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (most, most))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.alarm(CLANG_WALL_SECONDS)
