"""How host code is written down before its pointers are taken apart.

All memory is one array of bytes, and a pointer is an integer: a `start` and an offset.

    float* row = a + 3;  x = row[1];       row = &a + 12;  x = *[row + 4];

So the lowering of kernels can copy, choose and swap pointers as it does numbers. Notes that no
statement of the IR stands for are calls, which the later passes take out.
"""

from collections.abc import Iterable

from tilewright import ir
from tilewright.analysis.effects import closure, definitions
from tilewright.diagnostics import KernelError, Position
from tilewright.frontend.refusal import Unsupported

MEMORY = "*"
FREE = "free"  # of its argument
REFUSED = "refused"  # The code here can't be followed. That only matters if it can run.
UNKNOWN = "unknown"  # A value that we can't know. That only matters if it is used.
RESULT = "result"  # what the host function returns

WHERE_TO_CUT = (
    "Cut the function here: leave this to its caller, and name as `entry` a function that has only "
    "the launches and the code between them."
)


def start(array: str) -> ir.Var:
    return ir.Var(f"&{array}", ir.Scalar.I64)


def array_at(variable: str) -> str | None:
    """The inverse of `start`."""
    return variable[1:] if variable.startswith("&") else None


def origins(expr: ir.Expr) -> set[str]:
    """The variables from which `expr` may take its array, if it is a pointer."""
    match expr:
        case ir.Var(name):
            return {name}
        case ir.Cast(operand, ir.Scalar.I64 | ir.Scalar.U64) | ir.Binary("+" | "-", operand):
            return origins(operand)
        case ir.Select(_, then, otherwise):
            return origins(then) | origins(otherwise)
    return set()


class Targets:
    """The arrays into which each variable points at any time. A mere number has none."""

    def __init__(self, body: ir.Body) -> None:
        pairs = definitions(body).items()
        self._origins = {name: set[str]().union(*map(origins, values)) for name, values in pairs}

    def of(self, variables: Iterable[str]) -> set[str]:
        reached = closure(variables, lambda name: self._origins.get(name, ()))
        return set(filter(None, map(array_at, reached)))


def address(pointer: ir.Expr) -> ir.Address:
    return ir.Address(MEMORY, pointer, ir.Scalar.U8)


def note(kind: str, value: ir.Expr) -> ir.Perform:
    return ir.Perform(ir.Call(kind, (value,), ir.Scalar.I32))


def noted(stmt: ir.Stmt, kind: str) -> ir.Expr | None:
    """The inverse of `note`."""
    is_note = isinstance(stmt, ir.Perform) and stmt.call.function == kind
    return stmt.call.arguments[0] if is_note and isinstance(stmt, ir.Perform) else None


class Refusals:
    """Those that wait until it is known which code can run."""

    def __init__(self) -> None:
        self._errors: list[KernelError] = []

    def _number(self, error: KernelError) -> ir.Const:
        self._errors.append(error)
        return ir.Const(len(self._errors) - 1, ir.Scalar.I32)

    def statement(self, error: KernelError) -> ir.Stmt:
        return note(REFUSED, self._number(error))

    def in_place_of(self, stmt: ir.Stmt, why: Unsupported) -> ir.Stmt:
        return self.statement(why.at(position_of(stmt)))

    def value(self, error: KernelError, type: ir.Scalar) -> ir.Expr:
        return ir.Call(UNKNOWN, (self._number(error),), type)

    def raise_first(self, nodes: list[ir.Expr], kind: str) -> None:
        for node in nodes:
            match node:
                case ir.Call(function, (ir.Const(number),)) if function == kind:
                    raise self._errors[int(number)]


def position_of(stmt: ir.Stmt) -> Position:
    assert stmt.position
    return stmt.position
