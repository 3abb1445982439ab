"""A device that kernels can share, each on some of its cores or multiprocessors."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import ClassVar, Protocol, Self, cast

from tilewright.backends.interface.target import Target, part_of


class Lane(Protocol):
    def run(self, call: Callable[[], object]) -> None:
        """Makes the call on the share, and returns when its kernels have ended."""

    def close(self) -> None: ...


class Partition(Protocol):
    sizes: tuple[int, ...]  # the cores or multiprocessors of each slot
    obstacle: str  # why the device is one slot where it should be several

    def lane(self, slots: Sequence[int]) -> Lane:
        """Load the kernels first. Lanes run side by side, also on the same slots."""


@dataclass(frozen=True)
class Divisible(Target):
    unit_name: ClassVar[str]
    # The part of a wait for memory in which another kernel can use the unit.
    hidden_wait: ClassVar[float] = 0.0

    @property
    @abstractmethod
    def units(self) -> int:
        """Its cores or multiprocessors."""

    @property
    def slot_sizes(self) -> Iterator[int]:
        """The numbers of units that a slot may have, least first."""
        return count(1)

    @property
    @abstractmethod
    def cache_bytes(self) -> int: ...

    @abstractmethod
    def copy_gb_per_s(self, cache: Path) -> float:
        """The memory's bandwidth. Where it is measured, this may raise as a worker does."""

    @abstractmethod
    def share(self, units: int, bandwidth: float) -> Self:
        """What the planner sees of so many units, which can draw that part of the bandwidth."""

    @classmethod
    def partition(cls, sizes: Sequence[int]) -> Partition:
        """The device that is present, in slots of these sizes if it can be cut so."""
        return cast(Partition, part_of(cls.kind, "partition")(sizes))
