"""Functions for workers to run. A worker can't import a test's own module."""

import ctypes
import os
import sys
import time

from tilewright.workers.errors import Crash
from tilewright.workers.worker_loop import off_the_clock


def segfault():
    print("last words", file=sys.stderr, flush=True)
    ctypes.string_at(8)


def report_spoilt_context():
    raise Crash("illegal address")


def hoard(size):
    held = b"x" * size
    time.sleep(60)
    return held


def spin(seconds=60):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def queue(seconds):
    with off_the_clock():
        with off_the_clock():
            pass
        time.sleep(seconds)
    return "served"


def hang_in_c(announcement):
    announcement.write_text(str(os.getpid()))
    ctypes.CDLL(None).sleep(600)
