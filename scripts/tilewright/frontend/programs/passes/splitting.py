"""Takes each pointer apart: the array that it names, and an offset in bytes.

    next = now + 8;  if (next == u) ...

    next_offset = now_offset + 8;  next_array = now_array;  Point(next, now)
    if (next_array == 1 && next_offset == 0) ...

The number of the array serves comparisons, and is 0 for the null pointer. A pointer that can only
ever name one array takes that array's name.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tilewright import ir
from tilewright.frontend.lowering.arithmetic import binary
from tilewright.frontend.lowering.operators import DISTANCE
from tilewright.frontend.programs.addresses import FREE, MEMORY, Targets, array_at, noted, origins
from tilewright.frontend.programs.context import NULL, HostContext, pointer_name
from tilewright.frontend.programs.passes.lifetimes import stale_uses
from tilewright.frontend.programs.passes.null_tests import tested_arrays
from tilewright.frontend.refusal import Unsupported
from tilewright.ir.build import all_of, any_of, integer, negation
from tilewright.ir.walk import map_bodies, map_expressions, map_operands

_BYTE = ir.Scalar.U8


@dataclass(frozen=True)
class _Pointer:
    name: str | None  # of an array, or of the IR's pointer; None if it is always null
    number: ir.Expr
    offset: ir.Expr
    is_variable: bool = False  # `name` is a pointer's


@dataclass(frozen=True)
class _Either:
    test: ir.Expr
    then: "_Pointer | _Either"
    otherwise: "_Pointer | _Either"


_Choice = _Pointer | _Either
_NULL = _Pointer(None, integer(0), NULL)


def with_pointers_split(context: HostContext, body: ir.Body) -> ir.Body:
    """A launch gets more arguments: for each of its `tested_arrays`, whether it has one."""
    splitting = _Splitting(context, body)
    body = splitting.block(body)
    empty = (
        ir.Allocate(it, _BYTE, NULL, position=context.position) for it in splitting.empty.values()
    )
    return *empty, *body


def _selected(choice: _Choice, value: Callable[[_Pointer], ir.Expr]) -> ir.Expr:
    if isinstance(choice, _Pointer):
        return value(choice)
    return ir.Select(choice.test, _selected(choice.then, value), _selected(choice.otherwise, value))


def _moved(choice: _Choice, op: str, step: ir.Expr) -> _Choice:
    if isinstance(choice, _Pointer):
        return replace(choice, offset=binary(op, choice.offset, step))
    return _Either(choice.test, _moved(choice.then, op, step), _moved(choice.otherwise, op, step))


class _Splitting:
    def __init__(self, context: HostContext, body: ir.Body) -> None:
        self.context, self.targets = context, Targets(body)
        self.given = context.given_arrays()
        self.stale = stale_uses(body, self.targets)
        self.variables: dict[str, _Pointer] = {}
        self.numbers: dict[str, ir.Const] = {}
        self.empty: dict[ir.Scalar, str] = {}  # the arrays that stand for null pointers
        self.before: list[ir.Stmt] = []  # what the statement at hand needs first

    def block(self, body: ir.Body) -> ir.Body:
        done: list[ir.Stmt] = []
        for stmt in body:
            self.before = before = list[ir.Stmt]()
            try:
                new = self.statement(stmt)
            except Unsupported as unsupported:
                new = (self.context.refusals.in_place_of(stmt, unsupported),)
            done += (_placed(it, stmt) for it in (*before, *new))
        return tuple(done)

    def statement(self, stmt: ir.Stmt) -> ir.Body:
        if id(stmt) in self.stale:
            construct = "using memory that the loop allocated on an earlier trip"
            raise Unsupported(
                construct, "Allocate the arrays before the loop, and swap the pointers."
            )
        if (freed := noted(stmt, FREE)) is not None:
            return self.free(freed)
        match stmt:
            case ir.Assign(target, value) if self.is_pointer(target):
                return self.assignment(self.variable(target.name), self.choice(value))
            case ir.Store(_, index, value):
                array, offset = self.place(index)
                return (replace(stmt, array=array, index=offset, value=self.number(value)),)
            case ir.LaunchKernel():
                return (self.launch(stmt),)
        return (map_bodies(map_expressions(stmt, self.number), self.block),)

    def free(self, pointer: ir.Expr) -> ir.Body:
        """Where it is not plain which array that is, the array lasts to the end."""
        for name in sorted(self.targets.of(origins(pointer)) & self.given.keys()):
            raise Unsupported(f"freeing the argument `{name}`", "Leave that to the caller.")
        array = array_at(pointer.name) if isinstance(pointer, ir.Var) else None
        return (ir.Free(array),) if array else ()

    def launch(self, launch: ir.LaunchKernel) -> ir.LaunchKernel:
        arguments, exist, tested = [], [], tested_arrays(launch.kernel)
        for parameter, value in zip(launch.kernel.parameters, launch.arguments, strict=True):
            if not isinstance(value, ir.Address):
                arguments.append(self.number(value))
                continue
            if parameter.name in tested:
                number = _selected(self.choice(value.index), lambda it: it.number)
                exist.append(binary("!=", number, 0))
            if self.is_pointer(value.index):
                arguments.append(self.number(value))
            else:
                if parameter.type not in self.empty:
                    self.empty[parameter.type] = self.context.fresh_name("nothing")
                arguments.append(ir.Address(self.empty[parameter.type], NULL, _BYTE))
        sizes = map_expressions(replace(launch, arguments=()), self.number)
        assert isinstance(sizes, ir.LaunchKernel)
        return replace(sizes, arguments=(*arguments, *exist))

    def is_pointer(self, expr: ir.Expr) -> bool:
        return bool(self.targets.of(origins(expr)))

    def number_of(self, array: str) -> ir.Const:
        return self.numbers.setdefault(array, integer(len(self.numbers) + 1))

    def variable(self, name: str) -> _Pointer:
        if array := array_at(name):
            return _Pointer(array, self.number_of(array), NULL)
        if name not in self.variables:
            self.variables[name] = self.new_variable(
                ir.Var(name, ir.Scalar.I64), self.targets.of([name])
            )
        return self.variables[name]

    def new_variable(self, offset: ir.Var, arrays: set[str]) -> _Pointer:
        wish, is_variable = pointer_name(offset.name), len(arrays) > 1
        number = self.context.variable(f"{wish}_array", ir.Scalar.I32)
        name = self.context.fresh_name(wish) if is_variable else min(arrays)
        return _Pointer(name, number, offset, is_variable)

    def choice(self, expr: ir.Expr) -> _Choice:
        if self.is_pointer(expr):
            match expr:
                case ir.Var(name):
                    return self.variable(name)
                case ir.Cast(operand):
                    return self.choice(operand)
                case ir.Binary(op, left, right):
                    return _moved(self.choice(left), op, self.number(right))
                case ir.Select(test, then, otherwise):
                    return _Either(self.number(test), self.choice(then), self.choice(otherwise))
        return _NULL

    def assignment(self, target: _Pointer, value: _Choice) -> ir.Body:
        if isinstance(value, _Either):
            sides = (self.assignment(target, side) for side in (value.then, value.otherwise))
            return (ir.If(value.test, *sides),)
        assert (
            target.name and isinstance(target.offset, ir.Var) and isinstance(target.number, ir.Var)
        )
        numbers = ir.Assign(target.offset, value.offset), ir.Assign(target.number, value.number)
        if target.is_variable and value.name and value.name != target.name:
            return *numbers, ir.Point(target.name, value.name, _BYTE)
        return numbers

    def place(self, pointer: ir.Expr) -> tuple[str, ir.Expr]:
        if not self.is_pointer(pointer):
            raise Unsupported("using a pointer that is null or not yet set")
        if isinstance(choice := self.choice(pointer), _Either):
            offset = self.context.variable("chosen_offset", ir.Scalar.I64)
            held = self.new_variable(offset, self.targets.of(origins(pointer)))
            self.before += self.assignment(held, choice)
            choice = held
        assert choice.name
        return choice.name, choice.offset

    def number(self, expr: ir.Expr) -> ir.Expr:
        """An expression that is no pointer, in terms of the parts of those in it."""
        match expr:
            case ir.Address(array, index) if array == MEMORY:
                return ir.Address(*self.place(index), _BYTE)
            case ir.Load(_, index, type):
                return self.load(index, type)
            case ir.Call(function, (left, right)) if function == DISTANCE:
                return binary("-", self.offset(left), self.offset(right))
            case ir.Binary(op, left, right) if op in ir.COMPARISONS and any(
                map(self.is_pointer, (left, right))
            ):
                if op not in ("==", "!="):
                    return binary(op, self.offset(left), self.offset(right))
                return self.equal(left, right) if op == "==" else negation(self.equal(left, right))
            case ir.Var() if self.is_pointer(expr):
                raise Unsupported(
                    "a pointer used as a number", "Compute with an index into the array."
                )
        return map_operands(expr, self.number)

    def load(self, pointer: ir.Expr, type: ir.Scalar) -> ir.Expr:
        if not self.is_pointer(pointer):
            raise Unsupported("using a pointer that is null or not yet set")
        nothing = ir.Const(0.0 if type.is_float else 0, type)
        return _selected(
            self.choice(pointer),
            lambda it: ir.Load(it.name, it.offset, type) if it.name else nothing,
        )

    def offset(self, pointer: ir.Expr) -> ir.Expr:
        return _selected(self.choice(pointer), lambda it: it.offset)

    def equal(self, left: ir.Expr, right: ir.Expr) -> ir.Expr:
        """Different arguments are taken to be different arrays."""
        if not self.is_pointer(left):
            left, right = right, left
        one, other = (_selected(self.choice(side), lambda it: it.number) for side in (left, right))
        if self.is_pointer(right):
            return all_of(
                [binary("==", one, other), binary("==", self.offset(left), self.offset(right))]
            )
        tests = [binary("==", one, 0)]
        for name in sorted(self.targets.of(origins(left)) & self.given.keys()):
            if self.given[name].may_be_null:
                is_given = ir.Call("not_null", (ir.Address(name, NULL, _BYTE),), ir.Scalar.BOOL)
                tests.append(all_of([binary("==", one, self.number_of(name)), negation(is_given)]))
        return any_of(tests)


def _placed(stmt: ir.Stmt, origin: ir.Stmt) -> ir.Stmt:
    if stmt.position:
        return stmt
    stmt = map_bodies(stmt, lambda body: tuple(_placed(it, origin) for it in body))
    return replace(stmt, position=origin.position)
