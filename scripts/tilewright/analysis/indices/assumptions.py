"""What proofs take for granted about the sizes. A launcher's guard is printed from this record.

A proof may rely on anything that is true where the kernel is tuned, but only by calling `assume` or
`assume_room`. So no assumption can go unguarded. The planner proves the same things with nobody
recording, as it emits no code.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, reduce, wraps
from typing import TypeVar

from tilewright.analysis.indices.polynomial import Polynomial, factors
from tilewright.ir import Scalar, Size

# Arithmetic that outgrows the arrays by more than this is a hash, and may be meant to wrap.
_MOST_GROWTH, _LARGEST_FACTOR = 16, 1 << 20


@dataclass(frozen=True)
class Assumption:
    """`value <= most`. With `is_room`, it says that some arithmetic does not overflow."""

    value: Polynomial
    most: int
    is_room: bool = False

    def text(self) -> str:
        """In the syntax of a config."""
        greater, lesser = (self.value - self.most).partition(lambda m: self.value.terms[m] < 0)
        if self.is_room:
            return f"{self.value.text()} <= {self.most}"
        moved = min(lesser.constant, 0)
        return f"{(lesser - moved).text()} <= {(-greater - moved).text()}"


_Result = TypeVar("_Result")
_record: ContextVar[set[Assumption]] = ContextVar("assumptions")


@contextmanager
def recording() -> Iterator[set[Assumption]]:
    """Gathers what is assumed inside it. A recording around it hears nothing of that."""
    token = _record.set(assumed := set[Assumption]())
    try:
        yield assumed
    finally:
        _record.reset(token)


@contextmanager
def tentatively() -> Iterator[None]:
    """What is assumed inside it counts only if no exception ends it."""
    with recording() as assumed:
        yield
    _note(assumed)


def cached(entries: int) -> Callable[[Callable[..., _Result]], Callable[..., _Result]]:
    """An `lru_cache` for a function that proves things. Each hit assumes them again."""

    def decorate(function: Callable[..., _Result]) -> Callable[..., _Result]:
        @lru_cache(maxsize=entries)
        def recorded(*arguments: object) -> tuple[_Result, set[Assumption]]:
            with recording() as assumed:
                return function(*arguments), assumed

        @wraps(function)
        def replayed(*arguments: object) -> _Result:
            result, assumed = recorded(*arguments)
            _note(assumed)
            return result

        return replayed

    return decorate


def _note(assumptions: Iterable[Assumption]) -> None:
    _record.get(set()).update(assumptions)


def assume(form: Polynomial) -> bool:
    """That `form` is at least 0. It is refused unless that is so where the kernel is tuned."""
    if form.moving or form.example < 0:
        return False
    _note([Assumption(Polynomial((-form).terms), form.constant)] if form.terms else [])
    return True


def assume_room(magnitude: Polynomial, type: Scalar) -> bool:
    """That `type` can hold `magnitude`, whose coefficients and sizes are not negative."""
    most = min(type.limits[1], Scalar.I64.limits[1])  # A guard counts in signed 64 bits.
    if magnitude.example > most or (type.size < 8 and _outgrows_arrays(magnitude)):
        return False
    _note([Assumption(magnitude, most, is_room=True)] if magnitude.terms else [])
    return True


def _outgrows_arrays(magnitude: Polynomial) -> bool:
    scale = max((atom.scale for atom in magnitude.atoms if isinstance(atom, Size)), default=0)
    return any(
        c > _LARGEST_FACTOR or c * Polynomial.of(monomial).example > _MOST_GROWTH * scale
        for monomial, c in _highest(magnitude).terms.items()
    )


def _highest(form: Polynomial) -> Polynomial:
    degree = form.degree
    return form.partition(lambda monomial: len(factors(monomial)) == degree)[0]


def condensed(assumptions: Iterable[Assumption]) -> list[Assumption]:
    """A few that imply them all. Tiles make hundreds, which differ only in their overhang."""
    alike: dict[object, list[Assumption]] = defaultdict(list)
    for one in assumptions:
        key = (one.most, frozenset(_highest(one.value).terms)) if one.is_room else one.value
        alike[key].append(one)
    found = [one for group in alike.values() for one in _joined(group)]
    rooms = [one for one in found if one.is_room]
    kept = (one for one in found if not any(_implies(other, one) for other in rooms))
    return sorted(kept, key=lambda one: (one.is_room, one.text()))


def _joined(group: list[Assumption]) -> list[Assumption]:
    most = min(one.most for one in group)
    whole = Assumption(
        reduce(Polynomial.envelope, (one.value for one in group)), most, group[0].is_room
    )
    return [whole] if whole.value.example <= most else group


def _implies(one: Assumption, other: Assumption) -> bool:
    if not other.is_room or one == other:
        return False
    times = other.most // one.most
    return times > 0 and all(c > 0 for _, c in (one.value * times - other.value).products())
