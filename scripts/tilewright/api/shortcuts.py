"""Repeats a call on the host in a few microseconds.

A call's checks depend only on its launch, its integers, and the address, type and size of each
array. So a call that has all of those in common with an earlier one needs no check of its own.
"""

import ctypes
from collections.abc import Callable, Hashable, Sequence
from numbers import Real
from operator import attrgetter, itemgetter
from typing import Any, Generic, TypeVar

from tilewright.backends.interface.loader import Repeat
from tilewright.ir import Parameter

Outcome = TypeVar("Outcome")

_MOST_KNOWN = 4096
_KIND = attrgetter("dtype", "nbytes")
_BUFFER = ctypes.c_char.from_buffer  # It refuses what is strided or read-only.
_NOT_FOR_A_SHORTCUT = (
    AttributeError,
    BufferError,
    LookupError,
    OverflowError,
    TypeError,
    ValueError,
)


class Shortcuts(Generic[Outcome]):
    def __init__(self) -> None:
        self._known: dict[Hashable, tuple[Repeat, Outcome]] = {}
        self._arrays = self._fixed = _picker([])
        self._changing: Sequence[int] | None = None

    def run(self, launch: Hashable, arguments: Sequence[Any]) -> Outcome | None:
        """None, with nothing run, unless such a call is known."""
        try:
            repeat, outcome = self._known[self._key(launch, arguments)]
            repeat(arguments)  # It converts the floats before it runs anything.
        except _NOT_FOR_A_SHORTCUT:
            return None
        return outcome

    def learn(
        self,
        launch: Hashable,
        arguments: Sequence[Any],
        parameters: Sequence[Parameter],
        repeat: tuple[Repeat, Sequence[int]],
        outcome: Outcome,
    ) -> None:
        """`repeat` comes with the places of the floats that may change."""
        run, changing = repeat
        if self._changing is None:
            own = [(at, p) for at, p in enumerate(parameters) if not p.is_implied]
            self._arrays = _picker([at for at, p in own if p.is_array])
            self._fixed = _picker([at for at, p in own if not p.is_array and at not in changing])
            self._changing = changing
        if len(self._known) >= _MOST_KNOWN:
            self.forget()
        try:
            if changing == self._changing:
                self._known[self._key(launch, arguments)] = run, outcome
        except _NOT_FOR_A_SHORTCUT:
            return

    def forget(self) -> None:
        self._known.clear()

    def _key(self, launch: Hashable, arguments: Sequence[Any]) -> Hashable:
        arrays = self._arrays(arguments)
        addresses = map(ctypes.addressof, map(_BUFFER, arrays))
        return launch, len(arguments), self._fixed(arguments), *map(_KIND, arrays), *addresses


def is_plain(launch: object) -> bool:
    """Any other object, such as a tensor, may change and still be equal to itself."""
    if isinstance(launch, tuple):
        return all(map(is_plain, launch))
    return isinstance(launch, Real | None)


def _picker(places: Sequence[int]) -> Callable[[Sequence[Any]], tuple[Any, ...]]:
    if len(places) > 1:
        return itemgetter(*places)
    return lambda values: tuple(values[at] for at in places)
