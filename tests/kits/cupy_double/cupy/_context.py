"""The state of the process's one device."""

import json
import os
import time
from contextlib import contextmanager

busy_ms = 0.0  # the device's clock, which runs only while it works
fault = None  # once set, every call fails until the process ends
log = []  # what was queued, in order, for tests to read


class CUDARuntimeError(RuntimeError):
    pass


class CUDADriverError(RuntimeError):
    pass


def check(error=CUDARuntimeError):
    if fault:
        raise error(fault)


@contextmanager
def working(name, error=CUDARuntimeError):
    global busy_ms
    check(error)
    log.append(name)
    start = time.perf_counter()
    yield
    busy_ms += _planted_ms(name) or 1e3 * (time.perf_counter() - start)


def _planted_ms(name):
    """A test may fix the time of all work that has a certain word in its name."""
    planted = json.loads(os.environ.get("CUPY_DOUBLE_MS", "{}"))
    return next((ms for word, ms in planted.items() if word in name), None)
