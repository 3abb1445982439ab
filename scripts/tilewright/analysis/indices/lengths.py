"""How much of each array argument tuned code may read ahead of need.

A launcher in C can't see an array's length. Where the sizes alone decide what the kernel reads, the
configured shape covers it in every call. Where data decides, the array may be longer or shorter.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace

from tilewright.analysis.effects import assigned, written_arrays
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.uniformity import varies, varying_names
from tilewright.ir import Binary, Body, Expr, For, If, Kernel, Load, Select, Space
from tilewright.ir.build import negation, sides_of
from tilewright.ir.walk import bodies_of, expressions_of, loops_in, operands


@dataclass(frozen=True)
class Readable:
    length: int  # in scalars. Any of them may be read, and no affine load reads another.
    is_all: bool  # whether no load at all reads another


def readable_parts(kernel: Kernel, sizes: Mapping[str, int]) -> dict[str, Readable]:
    """For each array of `sizes`. `kernel` is specialised, so its scalars count as data."""
    data, loads = _data_names(kernel), defaultdict(list)
    place = _Place(Facts(), data, assigned(kernel.body).keys())
    for load, at in place.loads_in(kernel.body):
        loads[load.array].append((load.index, at))
    written = written_arrays(kernel.body)
    counters = {loop.counter for loop in loops_in(kernel.body)}
    return {
        name: _readable([] if name in written else loads[name], size, counters)
        for name, size in sizes.items()
    }


def _readable(loads: list[tuple[Expr, "_Place"]], size: int, counters: Set[Expr]) -> Readable:
    reaches, is_all = [], True
    for index, at in loads:
        low, high = at.facts.range(index)
        may_stray = at.depends_on_data and not 0 <= low <= high < size
        is_affine = at.facts.affine(index).terms.keys() <= counters
        if may_stray or varies(index, at.data):
            if is_affine:
                return Readable(0, False)
            is_all = False
        elif is_affine:
            reaches.append(min(high + 1, size))
    return Readable(size if is_all and loads else max([0, *reaches]), is_all)


def _data_names(kernel: Kernel) -> set[str]:
    """The arrays, variables and loop counters whose values a call may change."""
    names = {parameter.name for parameter in kernel.parameters}
    names |= {buffer.name for buffer in kernel.buffers if buffer.space is not Space.CONSTANT}
    while True:
        names = varying_names(kernel.body, names, masked=True)
        counters = {
            loop.counter.name
            for loop in loops_in(kernel.body)
            if varies(loop.count, names) or varies(loop.proceed, names)
        }
        if counters <= names:
            return names
        names |= counters


@dataclass(frozen=True)
class _Place:
    """A point of the kernel, with the tests that lead to it."""

    facts: Facts
    data: Set[str]
    changing: Set[str]
    depends_on_data: bool = False

    def under(self, test: Expr) -> "_Place":
        facts = self.facts.assuming(test).forgetting(self.changing)
        depends = self.depends_on_data or varies(test, self.data)
        return replace(self, facts=facts, depends_on_data=depends)

    def loads_in(self, body: Body) -> Iterator[tuple[Load, "_Place"]]:
        for stmt in body:
            inner = replace(self, facts=self.facts.inside(stmt)) if isinstance(stmt, For) else self
            for expr in expressions_of(stmt):
                yield from inner.loads_of(expr)
            if isinstance(stmt, If):
                for side, test in sides_of(stmt):
                    yield from self.under(test).loads_in(side)
                continue
            for nested in bodies_of(stmt):
                if any(varies(expr, self.data) for expr in expressions_of(stmt)):
                    inner = replace(inner, depends_on_data=True)
                yield from inner.loads_in(nested)

    def loads_of(self, expr: Expr) -> Iterator[tuple[Load, "_Place"]]:
        parts = [(operand, self) for operand in operands(expr)]
        match expr:
            case Load():
                yield expr, self
            case Select(test, then, otherwise):
                parts[1:] = (then, self.under(test)), (otherwise, self.under(negation(test)))
            case Binary("&&" | "||" as op, left, right):
                parts[1] = right, self.under(left if op == "&&" else negation(left))
        for part, place in parts:
            yield from place.loads_of(part)
