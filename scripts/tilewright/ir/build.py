"""Short ways to write expressions, and names that clash with nothing."""

from collections.abc import Callable, Iterable
from functools import reduce

from tilewright.ir.expressions import (
    FALSE,
    TRUE,
    Address,
    Binary,
    Cast,
    Const,
    Expr,
    Load,
    Unary,
    Var,
)
from tilewright.ir.kernel import Kernel
from tilewright.ir.statements import Atomic, Body, If, Store
from tilewright.ir.types import Scalar, Type, Vector
from tilewright.ir.walk import defined_by, expressions, statements

OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def scalar_of(type: Type) -> Scalar:
    return type.element if isinstance(type, Vector) else type


def like(type: Type, element: Scalar) -> Type:
    """`element`, as a vector if `type` is one."""
    return Vector(element) if isinstance(type, Vector) else element


def index_type(greatest: int) -> Scalar:
    return Scalar.I32 if abs(greatest) <= Scalar.I32.limits[1] else Scalar.I64


def integer(value: int) -> Const:
    return Const(value, index_type(value))


def zero(type: Scalar) -> Const:
    return Const(0.0 if type.is_float else 0, type)


def cast(expr: Expr, type: Type) -> Expr:
    return expr if expr.type == type else Cast(expr, type)


def wide(op: str, left: Expr | int, right: Expr | int) -> Expr:
    """Index arithmetic that can't overflow. `simplify` narrows it again where that is safe."""
    first, second = (
        Const(side, Scalar.I64) if isinstance(side, int) else cast(side, Scalar.I64)
        for side in (left, right)
    )
    return Binary(op, first, second)


def scaled(index: Expr, factor: Expr | int, offset: Expr | int) -> Expr:
    return wide("+", wide("*", index, factor), offset)


def element_of(stmt: Store | Atomic) -> Load:
    return Load(stmt.array, stmt.index, scalar_of(stmt.value.type))


def address_of(element: Load) -> Address:
    return Address(element.array, element.index, element.type)


def all_of(conditions: Iterable[Expr]) -> Expr:
    kept = [condition for condition in conditions if condition != TRUE]
    return reduce(lambda left, right: Binary("&&", left, right), kept) if kept else TRUE


def any_of(conditions: Iterable[Expr]) -> Expr:
    kept = [condition for condition in conditions if condition != FALSE]
    return reduce(lambda left, right: Binary("||", left, right), kept) if kept else FALSE


def conjuncts(condition: Expr) -> list[Expr]:
    if isinstance(condition, Binary) and condition.op == "&&":
        return conjuncts(condition.left) + conjuncts(condition.right)
    return [] if condition == TRUE else [condition]


def negation(condition: Expr) -> Expr:
    match condition:
        case Const(value):
            return FALSE if value else TRUE
        case Unary("!", operand):
            return operand
        case Binary("&&" | "||" as op, left, right):
            return Binary("||" if op == "&&" else "&&", negation(left), negation(right))
        # With NaN, `!(a < b)` is not `a >= b`.
        case Binary(op, left, right) if op in OPPOSITE and not scalar_of(left.type).is_float:
            return Binary(OPPOSITE[op], left, right)
    return Unary("!", condition)


def sides_of(branch: If) -> list[tuple[Body, Expr]]:
    """Both bodies, each with the condition under which it runs."""
    return [(branch.then, branch.condition), (branch.otherwise, negation(branch.condition))]


def guarded(condition: Expr, body: Body) -> Body:
    return body if condition == TRUE or not body else (If(condition, body),)


class Names:
    """Hands out names that the kernel does not use yet."""

    def __init__(
        self,
        used: Kernel | Iterable[str],
        *,
        separator: str = "",
        is_reserved: Callable[[str], bool] | None = None,
    ) -> None:
        self._separator, self._is_reserved = separator, is_reserved
        self._numbers: dict[str, int] = {}  # the last of each wish, so that none is tried twice
        if not isinstance(used, Kernel):
            self.taken = set(used)
            return
        self.taken = {parameter.name for parameter in used.parameters}
        self.taken |= {buffer.name for buffer in used.buffers}
        self.taken |= {expr.name for expr in expressions(used.body) if isinstance(expr, Var)}
        self.taken |= {v.name for v in map(defined_by, statements(used.body)) if v}

    def __copy__(self) -> "Names":
        """Names that the copy hands out stay free in the original."""
        return Names(self.taken, separator=self._separator, is_reserved=self._is_reserved)

    def fresh(self, wish: str) -> str:
        """`wish` where that is free, or else with the separator and 2, 3 and so on."""
        name = wish
        while name in self.taken or (self._is_reserved and self._is_reserved(name)):
            self._numbers[wish] = self._numbers.get(wish, 1) + 1
            name = f"{wish}{self._separator}{self._numbers[wish]}"
        self.taken.add(name)
        return name

    def variable(self, wish: str, type: Type) -> Var:
        return Var(self.fresh(wish), type)
