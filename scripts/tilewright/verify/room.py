"""Whether arrays fit this machine's memory, known before any of them is allocated."""

import resource
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from tilewright.diagnostics import KernelError

COPIES_IN_A_CHECK = 3  # the inputs, what the original makes of them, and what a variant does

_CGROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # versions 2 and 1


class NoRoom(KernelError):
    def __init__(self, sizes: Mapping[str, int], cause: str) -> None:
        largest = max(sizes, key=sizes.__getitem__)
        super().__init__(
            f"the array `{largest}` takes {_gib(sizes[largest])}, too large for memory: {cause}",
            hint="Tune at a smaller size, or on a machine with more memory.",
        )


def has_room(sizes: Mapping[str, int], copies: int) -> bool:
    """`sizes` are the arrays' bytes."""
    return copies * sum(sizes.values()) <= memory_bytes()


def require_room(sizes: Mapping[str, int], copies: int) -> None:
    if not has_room(sizes, copies):
        needed = _gib(copies * sum(sizes.values()))
        raise NoRoom(sizes, f"a check needs {needed}, and there are {_gib(memory_bytes())}")


@cache
def memory_bytes() -> int:
    """The machine's, or less under a container's, a scheduler's or the shell's limit."""
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    limits = [psutil.virtual_memory().total, address_space, *_cgroup_limits()]
    return int(min(limit for limit in limits if limit > 0))


def _cgroup_limits() -> Iterator[int]:
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller not in _LIMIT_FILES:
                continue
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                with suppress(OSError, ValueError):  # No limit is spelt `max`.
                    yield int(
                        (_CGROUPS / controller / group / _LIMIT_FILES[controller]).read_text()
                    )


def _gib(size: int) -> str:
    return f"{size / 2**30:,.1f} GiB"
