"""Lists a kernel's array accesses, each with its index as a polynomial and the guards around it.

Arithmetic is taken as exact, and sizes as positive. That suits a draft that the user reads and that
the check of the original then tests. It is not a basis for transforming code.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from tilewright.analysis.effects import assigned, variables_in
from tilewright.analysis.indices.facts import is_integer
from tilewright.analysis.indices.polynomial import ONE, ZERO, Polynomial, label
from tilewright.diagnostics import Position
from tilewright.drafting.large_sizes import is_at_least, size
from tilewright.ir import (
    MAX_THREADS_PER_BLOCK,
    Assign,
    Atomic,
    Binary,
    Body,
    Call,
    Cast,
    Const,
    Expr,
    If,
    Kernel,
    LaunchValue,
    Leave,
    Load,
    Scalar,
    Scope,
    Select,
    Stmt,
    Store,
    Unary,
    Var,
    While,
)
from tilewright.ir.build import OPPOSITE
from tilewright.ir.walk import expressions_of, operands, statements

Guards = tuple[Polynomial, ...]  # each is at most zero

# Past these, a value is unknown and a guard is forgotten, so each statement takes a bounded time.
_LARGEST_PRODUCT = 64  # terms
_MOST_TERMS = 32
_HIGHEST_DEGREE = 8
_MOST_GUARDS = 24


@dataclass(frozen=True)
class Access:
    array: str
    index: Polynomial
    guards: Guards
    expression: Expr = field(compare=False)  # the index as written
    position: Position | None = field(compare=False)


@dataclass(frozen=True)
class Unknown:
    """A value that is no polynomial of others, with what is known of it."""

    at_least: tuple[Polynomial, ...] = ()
    at_most: tuple[Polynomial, ...] = ()
    quotient: tuple[Polynomial, Polynomial] | None = None
    step: Polynomial | None = None  # of a loop's counter

    @property
    def is_counter(self) -> bool:
        return self.step is not None


def launch_atom(name: str, axis: int) -> Expr:
    """`threadIdx.x` and so on, and `globalIdx.x` for a thread's place among `threads.x`."""
    text = f"{name}.{'xyz'[axis]}"
    return Var(text, Scalar.I64) if name.endswith("Idx") else size(text)


def is_of_launch(value: Polynomial) -> bool:
    return any("." in label(atom) for atom in value.atoms)


class Accesses:
    def __init__(
        self,
        kernel: Kernel,
        block: Mapping[int, int] | None = None,
        ceilings: Mapping[str, Polynomial] | None = None,
    ) -> None:
        """`block` has the widths that are known. An array's integers lie below its ceiling."""
        self.block, self._ceilings = block or {}, ceilings or {}
        self.found: list[Access] = []
        self.unknowns: dict[Expr, Unknown] = {}  # in the order of their definition
        self.block_sizes: dict[int, int] = {}  # by axis, from `blockIdx.x * 16 + threadIdx.x`
        self.uncounted: list[While] = []
        self._position: Position | None = None
        self._values = {
            parameter.name: Polynomial.of(size(parameter.name))
            for parameter in kernel.parameters
            if parameter.type.is_integer and not parameter.is_array
        }
        self._known_guards: dict[tuple[int, bool], Guards] = {}  # of one statement's conditions
        self._walk(kernel.body, ())
        self.by_array: dict[str, list[Access]] = defaultdict(list)
        for access in self.found:
            self.by_array[access.array].append(access)

    def _new(self, unknown: Unknown | None = None) -> Polynomial:
        atom = Var(f"#{len(self.unknowns)}", Scalar.I64)
        self.unknowns[atom] = unknown or Unknown()
        return Polynomial.of(atom)

    def _forget(self, body: Body) -> None:
        self._values |= {name: self._new() for name in assigned(body)}

    def _walk(self, body: Body, guards: Guards) -> None:
        for stmt in body:
            self._position = stmt.position
            self._known_guards.clear()
            if isinstance(stmt, While):
                self._enter_loop(stmt)
            for expr in expressions_of(stmt):
                self._note_loads(expr, guards)
            guards = _joined(guards, self._step(stmt, guards))

    def _step(self, stmt: Stmt, guards: Guards) -> Guards:
        """Returns what holds from here on."""
        after: Guards = ()
        match stmt:
            case Assign():
                self._values[stmt.target.name] = self._value(stmt.value)
                return ()
            case Store() | Atomic():
                self._note(stmt.array, stmt.index, guards)
            case If():
                holds, fails = self._guards(stmt.condition), self._guards(stmt.condition, False)
                before = {name: self._values.get(name) for name in assigned(stmt.then)}
                self._walk(stmt.then, _joined(guards, holds))
                self._values |= {name: it or self._new() for name, it in before.items()}
                self._walk(stmt.otherwise, _joined(guards, fails))
                after = fails if _leaves(stmt.then) else holds if _leaves(stmt.otherwise) else ()
            case While():
                self._walk(stmt.body, _joined(guards, self._guards(stmt.condition)))
            case Scope():
                self._walk(stmt.body, guards)
        self._forget((stmt,))
        return after

    def _enter_loop(self, loop: While) -> None:
        """A variable with one step an iteration keeps its first value as a bound."""
        counts = Counter(s.target.name for s in statements(loop.body) if isinstance(s, Assign))
        first = {name: self._values[name] for name in counts if name in self._values}
        self._forget(loop.body)
        for stmt in loop.body:
            if isinstance(stmt, Assign) and counts[name := stmt.target.name] == 1 and name in first:
                step = self._value(stmt.value) - self._values[name]
                if not set(step.atoms).isdisjoint(self._values[name].atoms):
                    continue
                if is_at_least(step, 0):
                    self._values[name] = self._new(Unknown((first[name],), step=step))
                elif is_at_least(-step, 0):
                    self._values[name] = self._new(Unknown((), (first[name],), step=step))
        tested = (self._values[name] for name in variables_in(loop.condition) & counts.keys())
        if not any(self.unknowns[atom].is_counter for value in tested for atom in value.atoms):
            self.uncounted.append(loop)

    def _note(self, array: str, index: Expr, guards: Guards) -> None:
        self.found.append(Access(array, self._value(index), guards, index, self._position))

    def _note_loads(self, expr: Expr, guards: Guards) -> None:
        if isinstance(expr, Load):
            self._note(expr.array, expr.index, guards)
        parts = operands(expr)
        truths: tuple[bool, ...] = ()  # of the first operand, for each later one to be evaluated
        if isinstance(expr, Select):
            truths = (True, False)
        elif isinstance(expr, Binary) and expr.op in ("&&", "||"):
            truths = (expr.op == "&&",)
        for count, part in enumerate(parts):
            more = self._guards(parts[0], truths[count - 1]) if count and truths else ()
            self._note_loads(part, _joined(guards, more))

    def _guards(self, condition: Expr, truth: bool = True) -> Guards:
        if (key := (id(condition), truth)) not in self._known_guards:
            self._known_guards[key] = self._new_guards(condition, truth)
        return self._known_guards[key]

    def _new_guards(self, condition: Expr, truth: bool) -> Guards:
        match condition:
            case Unary("!", operand):
                return self._guards(operand, not truth)
            case Binary("&&" | "||" as op, left, right) if (op == "&&") == truth:
                return _joined(self._guards(left, truth), self._guards(right, truth))
            case Binary(op, left, right) if op in OPPOSITE:
                excess = self._value(left) - self._value(right)
                return {
                    "<": (excess + 1,),
                    "<=": (excess,),
                    ">": (-excess + 1,),
                    ">=": (-excess,),
                    "==": (excess, -excess),
                    "!=": (),
                }[op if truth else OPPOSITE[op]]
        return ()

    def _value(self, expr: Expr) -> Polynomial:
        match expr:
            case Const(int() as value):
                return Polynomial.of(value)
            case Var() if expr.name in self._values:
                return self._values[expr.name]
            case LaunchValue():
                return Polynomial.of(launch_atom(expr.name, expr.axis))
            case Cast(operand) if is_integer(expr) and is_integer(operand):
                return self._value(operand)
            case Load() if expr.type.is_integer and expr.type.size == 1 and not expr.type.is_signed:
                return self._new(Unknown((ZERO,), (Polynomial.of(255),)))
            case Load() if expr.array in self._ceilings:
                return self._new(Unknown((ZERO,), (self._ceilings[expr.array] - 1,)))
            case Unary("-", operand):
                return self._value(operand) * -1
            case Binary(op, left, right) if is_integer(expr):
                found = self._operation(op, self._value(left), self._value(right))
                return found if _is_small(found) else self._new()
            case Call("min", arguments):
                return self._new(Unknown(at_most=tuple(map(self._value, arguments))))
            case Call("max", arguments):
                values = tuple(map(self._value, arguments))
                varying = tuple(value for value in values if value.terms)
                return self._new(Unknown(values, varying if len(varying) == 1 else ()))
        return self._new()

    def _operation(self, op: str, left: Polynomial, right: Polynomial) -> Polynomial:
        if op in ("<<", ">>") and not right.terms and right.constant in range(64):
            op, right = "*" if op == "<<" else "/", Polynomial.of(1 << right.constant)
        match op:
            case "+":
                return self._with_global_index(left + right)
            case "-":
                return left - right
            case "*" if len(left.products()) * len(right.products()) <= _LARGEST_PRODUCT:
                return left * right
            case "/":
                quotient, rest = left.divided(right)
                return self._new(Unknown(quotient=(left, right))) if rest != ZERO else quotient
            case "%":
                return self._new(Unknown((ZERO,), (right - 1,)))
            case "&":
                masks = tuple(mask for mask in (right, left) if is_at_least(mask, 0))
                return self._new(Unknown((ZERO,), masks))
        return self._new()

    def _with_global_index(self, value: Polynomial) -> Polynomial:
        for axis in range(3):
            thread, block = launch_atom("threadIdx", axis), launch_atom("blockIdx", axis)
            width = value.without(thread).stride(block)
            is_fixed = not width.terms and width.constant in range(2, MAX_THREADS_PER_BLOCK + 1)
            is_fixed &= self.block.get(axis, width.constant) == width.constant
            is_width = is_fixed or width == Polynomial.of(launch_atom("blockDim", axis))
            if value.stride(thread) == ONE and is_width:
                value = value.without(thread, block) + Polynomial.of(launch_atom("globalIdx", axis))
                if is_fixed:
                    self.block_sizes.setdefault(axis, width.constant)
        return value


def _joined(outer: Guards, inner: Guards) -> Guards:
    """Of too many, the first and the last are kept: the launch's guards, and the nearest."""
    guards, half = outer + inner, _MOST_GUARDS // 2
    return guards if len(guards) <= _MOST_GUARDS else guards[:half] + guards[-half:]


def _is_small(value: Polynomial) -> bool:
    terms = value.products()
    is_short = len(terms) <= _MOST_TERMS and value.degree <= _HIGHEST_DEGREE
    return is_short and all(abs(factor) <= 2**64 for _, factor in terms)


def _leaves(body: Body) -> bool:
    return bool(body) and isinstance(body[-1], Leave)
