"""How much of a timing's time went to other work, by Linux's own accounts.

A steady competitor slows every sample alike, so the samples alone can't show it.
"""

import os
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_PROC = Path("/proc")
_LEAST_SECONDS = 0.03  # The accounts of cores move in ticks of 10 ms.
_LOOK_SECONDS = 0.002
_LONGEST_SPIN_SECONDS = 0.3  # LLVM's OpenMP spins for 0.2 s


@dataclass(frozen=True)
class Accounts:
    """Running totals in seconds. Those that the system doesn't keep are empty."""

    clock: float
    worked: Mapping[int, float]  # by each core, for anyone
    stolen: Mapping[int, float]  # from each core, by the host of a virtual machine
    own: float  # the processor time of our processes
    queued: Mapping[int, float]  # how long each of our threads was ready, but had no core


def read_accounts(cores: Collection[int], processes: Collection[int]) -> Accounts:
    worked, stolen, own, queued = {}, {}, 0.0, {}
    tick, names = 1 / os.sysconf("SC_CLK_TCK"), {f"cpu{core}": core for core in cores}
    with suppress(OSError):
        for name, *ticks in map(str.split, (_PROC / "stat").read_text().splitlines()):
            if name in names:
                user, nice, system, _, _, _, _, steal = (tick * int(it) for it in ticks[:8])
                worked[names[name]], stolen[names[name]] = user + nice + system, steal
    for folder in (_PROC / str(pid) for pid in processes):
        with suppress(OSError):
            fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            own += tick * sum(map(int, fields[11:15]))
            for thread in (folder / "task").iterdir():
                with suppress(OSError):  # It may just have ended.
                    waited = (thread / "schedstat").read_text().split()[1]
                    queued[int(thread.name)] = int(waited) / 1e9
    return Accounts(time.monotonic(), worked, stolen, own, queued)


def share_lost(before: Accounts, after: Accounts) -> float:
    """The part of the time in between for which others kept one of our threads from running.

    Our threads also queue for each other and as they wake, and others may use cores that we leave
    idle. So only as much counts as both accounts show.
    """
    if not after.worked:
        return 0.0
    others = sum(_growth(before.worked, after.worked)) - (after.own - before.own)
    queued = max(_growth(before.queued, after.queued), default=others / len(after.worked))
    lost = max(0.0, min(others, queued)) + max(_growth(before.stolen, after.stolen))
    return min(1.0, lost / (after.clock - before.clock)) if lost >= _LEAST_SECONDS else 0.0


def _growth(before: Mapping[int, float], after: Mapping[int, float]) -> list[float]:
    return [total - before.get(key, 0.0) for key, total in after.items()]


def wait_for_own_threads() -> None:
    """Those of OpenMP and BLAS spin on after their work, and would slow another process."""
    deadline = time.monotonic() + _LONGEST_SPIN_SECONDS
    while _running_threads() > 1 and time.monotonic() < deadline:
        time.sleep(_LOOK_SECONDS)


def _running_threads() -> int:
    count = 0
    for file in _PROC.glob("self/task/*/stat"):
        with suppress(OSError):
            count += file.read_bytes().rpartition(b")")[2].startswith(b" R")
    return count
