"""Prints code that finds, while the program runs, which elements a band of rows may touch.

    for y { for x { if (x > 0) b[y * W + x] = a[y * W + x - 1] } }

is run once, on intervals in place of numbers:

    y = the band's rows;  x = [0, W - 1]
    if (maybe(x > 0)) { x = at_least(x, 1);  reads(a, y * W + x - 1);  writes(b, y * W + x) }

Whatever is loaded, may wrap or is carried round a loop may have any value. So the answer is never
too small, for any sizes, and nothing is assumed.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import contextmanager
from itertools import count

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.effects import (
    arrays_in,
    assigned,
    exposed,
    target_of,
    used_by,
    variables_in,
)
from tilewright.analysis.indices.assumptions import recording
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import ONE, is_size
from tilewright.analysis.indices.sizes import sum_of
from tilewright.backends.cpu.programs.bands import Bands
from tilewright.backends.cpu.programs.spans import SpanPrinter, any_value, is_whole
from tilewright.ir.build import conjuncts, element_of, negation, sides_of
from tilewright.ir.walk import bodies_of, expressions_of, operands

_PARTS = 16  # Accesses whose offsets differ by this part of an array keep intervals of their own.


def may_wrap(bands: Bands) -> bool:
    """Whether the first or last rows may reach for the other end, as in a periodic domain."""
    body, row = bands.plain.body, bands.axes[0].counter
    with recording():  # Either answer is right, so nothing need be assumed.
        atoms = {atom for access in accesses(body) for atom in access.form.moving}
    behind = assigned(body).keys() | {row}
    return any(
        variables_in(a) & behind for a in atoms if not (isinstance(a, ir.Var) and a.name == row)
    )


def footprint_lines(
    bands: Bands, arrays: Mapping[str, int], changing: Set[str], text: Callable[[ir.Expr], str]
) -> list[str]:
    """`arrays` numbers the kernel's arrays, and `text` prints a number of the launch."""
    writer = _Writer(bands, arrays, changing, text)
    writer.block(bands.plain.body)
    spans = [*writer.variables.values(), *(f"tw_slot{number}" for number in writer.slots.values())]
    results = [
        f"tw_out.add({arrays[array]}, {str(is_write).lower()}, tw_slot{number}, {size});"
        for number, (array, is_write, size, *_) in enumerate(writer.slots)
    ]
    return [*(f"tw::Span {name};" for name in spans), *writer.lines, *results]


def _homes(body: ir.Body) -> dict[str, int]:
    """How many loops and branches lie around every mention of each variable."""
    paths: dict[str, list[tuple[int, ...]]] = defaultdict(list)
    numbers = count()

    def visit(block: ir.Body, path: tuple[int, ...]) -> None:
        for stmt in block:
            for name in used_by(stmt) | ({it.name} if (it := target_of(stmt)) else set()):
                paths[name].append(path)
            for inner in bodies_of(stmt):
                visit(inner, (*path, next(numbers)))

    visit(body, ())
    levels = {name: zip(*own, strict=False) for name, own in paths.items()}
    return {name: sum(len(set(level)) == 1 for level in own) for name, own in levels.items()}


class _Writer:
    def __init__(
        self,
        bands: Bands,
        arrays: Mapping[str, int],
        changing: Set[str],
        text: Callable[[ir.Expr], str],
    ) -> None:
        self.kernel, self.printer = bands.plain, SpanPrinter(bands.plain, text)
        self.rows = dict(
            zip((a.counter for a in bands.axes), ("tw_outer", "tw_inner"), strict=False)
        )
        self.changing, self.homes = changing & arrays.keys(), _homes(self.kernel.body)
        own = assigned(self.kernel.body).items()
        self.variables = {name: f"tw_{name}_span" for name, it in own if is_whole(it)}
        self.lines: list[str] = []
        self.slots: dict[tuple[str, bool, int, object], int] = {}
        self.numbers = count()
        self.counters: dict[str, str] = {}  # the name of each one's interval, here
        self.open: list[str] = []  # for each loop and branch around: whether all items enter it

    def span(self, expr: ir.Expr) -> str:
        return self.printer.span(expr, self.variables | self.counters)

    def line(self, text: str) -> None:
        self.lines.append("    " * len(self.open) + text)

    @contextmanager
    def nested(self, opening: str, sure: str) -> Iterator[None]:
        outside = dict(self.counters)
        self.line(f"{opening}{{")
        self.open.append(sure)
        yield
        self.open, self.counters = self.open[:-1], outside
        self.line("}")

    def named(self, value: str) -> str:
        name = f"tw_span{next(self.numbers)}"
        self.line(f"[[maybe_unused]] const tw::Span {name} = {value};")
        return name

    def block(self, body: ir.Body) -> None:
        for stmt in body:
            if isinstance(stmt, ir.For | ir.While):
                self.loop(stmt)
                continue
            for expr in expressions_of(stmt):
                self.loads(expr)
            if isinstance(stmt, ir.Store | ir.Atomic):
                self.touch(element_of(stmt), is_write=True)
                if isinstance(stmt, ir.Atomic):
                    self.touch(element_of(stmt), is_write=False)
            if (target := target_of(stmt)) and is_whole(target):
                self.assign(stmt, target)
            if isinstance(stmt, ir.If):
                # One side may change what the other's test reads.
                is_steady = variables_in(stmt.condition).isdisjoint(assigned((stmt,)))
                sides = [
                    (side, test, self.named(self.span(test)))
                    for side, test in sides_of(stmt)
                    if side
                ]
                for side, test, value in sides:
                    with self.branch(value, test if is_steady else ir.TRUE):
                        self.block(side)
            else:
                for inner in bodies_of(stmt):
                    with self.nested("", "true"):
                        self.block(inner)

    def assign(self, stmt: ir.Stmt, target: ir.Var) -> None:
        if isinstance(stmt, ir.Assign) and stmt.unset and isinstance(stmt.value, ir.Const):
            return
        value = self.span(stmt.value) if isinstance(stmt, ir.Assign) else any_value(target)
        flags = [flag for flag in self.open[self.homes[target.name] :] if flag != "true"]
        name = self.variables[target.name]
        value = f"tw::updated({' && '.join(flags)}, {name}, {value})" if flags else value
        self.line(f"{name} = {value};")

    def loop(self, loop: ir.For | ir.While) -> None:
        is_parallel = isinstance(loop, ir.For) and loop.binding.is_parallel
        own = assigned(loop.body)
        carried = [own[n] for n in sorted((exposed(loop.body) | used_by(loop)) & own.keys())]
        carried = [variable for variable in carried if is_whole(variable)]
        for variable in carried:
            self.line(f"{self.variables[variable.name]} = {any_value(variable)};")
        with self.nested("", "true" if is_parallel else "false"):
            if isinstance(loop, ir.For):
                name = loop.counter.name
                trips = self.rows.get(name) or f"tw::trips({self.span(loop.count)})"
                self.counters[name] = self.named(trips)
            for expr in expressions_of(loop):
                self.loads(expr)
            self.block(loop.body)
        for variable in carried:
            self.line(f"{self.variables[variable.name]} = {any_value(variable)};")

    @contextmanager
    def branch(self, value: str, test: ir.Expr) -> Iterator[None]:
        with self.nested(f"if (tw::maybe({value})) ", f"tw::surely({value})"):
            for counter, routine, bound in self.bounds(test):
                self.counters[counter] = self.named(
                    f"tw::{routine}({self.counters[counter]}, {bound})"
                )
            yield

    def bounds(self, test: ir.Expr) -> Iterator[tuple[str, str, str]]:
        """What `test` says of single counters. Any proof's assumptions join the launch's test."""
        for form in (form for one in conjuncts(test) for form in Facts().inequalities(one)):
            match form.moving:
                case (ir.Var(name) as counter,) if name in self.counters:
                    rest = form.without(counter)
                    if form.stride(counter) == ONE:
                        yield name, "from", self.printer.text(sum_of(-rest))
                    elif form.stride(counter) == -ONE:
                        yield name, "up_to", self.printer.text(sum_of(rest))

    def loads(self, expr: ir.Expr) -> None:
        if self.changing.isdisjoint(arrays_in(expr)):
            return
        match expr:
            case ir.Select(test, then, otherwise):
                sides = [(then, test), (otherwise, negation(test))]
            case ir.Binary("&&" | "||" as op, test, right):
                sides = [(right, test if op == "&&" else negation(test))]
            case _:
                if isinstance(expr, ir.Load):
                    self.touch(expr, is_write=False)
                for operand in operands(expr):
                    self.loads(operand)
                return
        self.loads(test)
        for side, condition in sides:
            if not self.changing.isdisjoint(arrays_in(side)):
                with self.branch(self.named(self.span(condition)), condition):
                    self.loads(side)

    def touch(self, element: ir.Load, *, is_write: bool) -> None:
        if element.array not in self.changing:
            return
        with recording():  # This only decides which intervals are joined.
            form = Facts().congruent(element.index)
        settled, moving = form.partition(is_size)
        inner = [
            ir.Var(n, t)
            for n in self.counters.keys() - self.rows.keys()
            for t in (ir.Scalar.I32, ir.Scalar.I64)
        ]
        length = Facts().congruent(dict(self.kernel.lengths)[element.array]).example
        place = (
            round(_PARTS * settled.example / max(length, 1)),
            moving.without(*inner) - moving.constant,
        )
        slot = self.slots.setdefault(
            (element.array, is_write, element.type.size, place), len(self.slots)
        )
        self.line(f"tw_slot{slot} = tw::hull(tw_slot{slot}, {self.span(element.index)});")
