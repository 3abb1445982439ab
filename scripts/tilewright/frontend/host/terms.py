"""The numbers of host code, as expressions in the values that it names.

    const int rows = 600, cols = atoi(argv[1]);
    int count = rows * cols;                        // rows * cols, where rows is 600 by default

`None` stands for a number of which nothing is known.
"""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeGuard

Number = int | float

# Its operands are the value in a loop's first trip and, if they are known, the least and greatest.
VARYING = "varying"
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_LARGEST_TERM = 300  # nodes


@dataclass(frozen=True, eq=False)
class Symbol:
    """A variable or a macro. One with no default is an input: it comes from `argv`, say."""

    name: str
    default: Number | None = None


@dataclass(frozen=True, eq=False)
class Operation:
    operator: str
    operands: tuple["Term", ...]
    size: int


Term = Number | Symbol | Operation
Span = tuple[Term, Term]  # both ends included


def _quotient(a: Any, b: Any) -> Any:
    if isinstance(a, float) or isinstance(b, float):
        return a / b
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in (min, max, abs)},
    **{name: getattr(math, name) for name in ("pow", "sqrt", "exp", "log", "log2")},
    "ceil": lambda a: float(math.ceil(a)),
    "floor": lambda a: float(math.floor(a)),
    "round": lambda a: float(math.floor(a + 0.5)),
}
_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": _quotient},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor, ">>": operator.rshift},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"==": operator.eq, "!=": operator.ne},
    "float": float,
    "int": int,
    "%": lambda a, b: a - _quotient(a, b) * b,
    "<<": lambda a, b: a << min(b, 65),
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
    **FUNCTIONS,
}


def is_term(value: object) -> TypeGuard[Term]:
    return isinstance(value, int | float | Symbol | Operation)


def apply(name: str, *operands: Term | None) -> Term | None:
    known = [it for it in operands if it is not None]
    if len(known) < len(operands):
        is_bounded = name in ("%", "&") and operands[1] is not None
        return varying(0, 0, apply("-", operands[1], int(name == "%"))) if is_bounded else None
    term = Operation(name, tuple(known), 1 + sum(getattr(it, "size", 1) for it in known))
    is_constant = name != VARYING and all(isinstance(it, Number) for it in known)
    return value_of(term) if is_constant or term.size > _LARGEST_TERM else term


def varying(first: Term | None, low: Term | None = None, high: Term | None = None) -> Term | None:
    return apply(VARYING, first, *(() if low is None or high is None else (low, high)))


def value_of(term: Term | None, inputs: Mapping[Symbol, Number] | None = None) -> Number | None:
    """With the defaults, and with these inputs. None if it needs another, or is undefined."""
    if isinstance(term, Symbol):
        return (inputs or {}).get(term, term.default)
    if not isinstance(term, Operation):
        return term
    first = value_of(term.operands[0], inputs)
    if term.operator == VARYING or first is None:
        return first
    if term.operator == "?":
        return value_of(term.operands[1 if first else 2], inputs)
    try:
        found = _OPERATIONS[term.operator](first, *(value_of(t, inputs) for t in term.operands[1:]))
    except (ArithmeticError, ValueError, TypeError, KeyError):
        return None
    return found if isinstance(found, float) else int(found) if abs(found) < 2**64 else None


def parts_of(term: Term | None) -> Iterator[Term]:
    """The term and all inside it, but for the ends between which a value varies."""
    if term is not None:
        yield term
    if isinstance(term, Operation):
        for operand in term.operands[: 1 if term.operator == VARYING else None]:
            yield from parts_of(operand)


def inputs_of(*terms: Term | None) -> list[Symbol]:
    parts = (part for term in terms for part in parts_of(term))
    return list(dict.fromkeys(it for it in parts if isinstance(it, Symbol) and it.default is None))


def varies(term: Term | None) -> bool:
    return any(isinstance(it, Operation) and it.operator == VARYING for it in parts_of(term))


def span_of(term: Term | None) -> Span | None:
    """The values that a term takes as its loops go round. Sizes are taken as positive."""
    if not isinstance(term, Operation):
        return None if term is None else (term, term)
    name, (left, *others) = term.operator, term.operands
    if name in ("%", "&") and (varies(left) or inputs_of(left)):
        return _span(0, apply("-", others[0], int(name == "%")))
    if not varies(term):
        return term, term
    if name == VARYING:
        return _span(*others) if others else None
    if name in (*COMPARISONS, "&&", "||"):
        return 0, 1
    if name == "?":
        return hull(span_of(others[0]), span_of(others[1]))
    spans = [span for operand in term.operands if (span := span_of(operand))]
    if len(spans) < len(term.operands):
        return None
    if name in ("-", "/", ">>"):
        spans[1] = spans[1][::-1]
    if name in ("*", "/"):
        steady = [value_of(low) or 0 for low, high in spans if low is high]
        if min(steady or [value_of(low) or 0 for low, _ in spans]) < 0:
            return None
    elif name in ("|", "^", "abs", "pow"):
        return None
    return _span(*(apply(name, *ends) for ends in zip(*spans, strict=True)))


def hull(first: Span | None, second: Span | None) -> Span | None:
    if first is None or second is None:
        return None
    return _span(apply("min", first[0], second[0]), apply("max", first[1], second[1]))


def _span(low: Term | None, high: Term | None) -> Span | None:
    return None if low is None or high is None else (low, high)
