"""The kinds of allocation that CuPy makes itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Memory:
    ptr: int


@dataclass(frozen=True)
class PooledMemory:
    ptr: int
