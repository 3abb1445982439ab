"""How a draft compares polynomials. It knows no size's value, so it takes each as large."""

from collections.abc import Iterable
from functools import reduce

from tilewright.analysis.indices.polynomial import Polynomial, divides
from tilewright.ir import Scalar, Size


def size(name: str) -> Size:
    return Size(name, Scalar.I64, (1, Scalar.I64.limits[1]), example=1, scale=1)


def is_at_least(value: Polynomial, other: Polynomial | int) -> bool:
    """Whether each negative term of the difference is outgrown by a positive one."""
    terms = (value - other).products()
    positive = [atoms for atoms, coefficient in terms if coefficient > 0]
    return all(c > 0 or any(divides(atoms, larger) for larger in positive) for atoms, c in terms)


def greatest(candidates: Iterable[Polynomial]) -> Polynomial | None:
    """None if there are none, or if which is greatest depends on the sizes."""
    distinct = list(dict.fromkeys(candidates))
    if not distinct:
        return None
    best = reduce(lambda a, b: b if is_at_least(b, a) else a, distinct)
    return best if all(is_at_least(best, other) for other in distinct) else None
