"""Joins a GPU thread's neighbouring accesses into wide ones, and loads each value once.

    out[4 * t] = a[4 * t + 1]; out[4 * t + 1] = a[4 * t + 2]; ...
becomes
    a_held[0..4] = a[4 * t ..+4];  out_held[0] = a_held[1]; ...  out[4 * t ..+4] = out_held[0..4]

Alignment is proved from the index. A load may take elements that the original skips, or leave its
edge test, only in a staged tile or within the shape of an array whose loads no data steers.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby

from tilewright.analysis.banks import BANK_BYTES, WIDEST_ACCESS_BYTES
from tilewright.analysis.effects import assigned, written_arrays
from tilewright.analysis.indices.edges import usually_holds
from tilewright.analysis.indices.facts import Facts, map_bodies_knowing
from tilewright.analysis.indices.lengths import Reads
from tilewright.analysis.indices.polynomial import ONE, Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.indices.spelling import at_least_zero
from tilewright.ir import (
    TRUE,
    Address,
    Assign,
    Atomic,
    Binding,
    Body,
    Buffer,
    Collective,
    Const,
    Copy,
    Expr,
    For,
    If,
    Kernel,
    Load,
    Scalar,
    Select,
    Space,
    Stmt,
    Store,
)
from tilewright.ir.build import Names, address_of, all_of, guarded, integer, zero
from tilewright.ir.walk import map_expressions, map_operands, rewrite_each, statements
from tilewright.transforms.nests import unroll_where
from tilewright.transforms.simplify.fold import fold, fold_index
from tilewright.transforms.simplify.propagation import simplify
from tilewright.transforms.straight import Group, Guard, Line, Straight, Use, joined

# Edge tests keep the compiler from starting loads early, so up to this many bytes are moved up.
MAX_EARLY_BYTES = 256

Cell = dict[int, list[Use]]  # the uses of one aligned piece of an array, by offset


def widen(kernel: Kernel) -> Kernel:
    kernel = simplify(unroll_where(kernel, _is_marked_unrolled))
    widener = _Widener(kernel)
    body = widener.block(kernel.body, Facts())
    return replace(kernel, body=body, buffers=(*kernel.buffers, *widener.buffers))


def _is_marked_unrolled(loop: For) -> bool:
    return loop.binding is Binding.UNROLLED and isinstance(loop.count, Const)


def _is_straight(stmt: Stmt) -> bool:
    return all(isinstance(inner, Assign | Store | Atomic | If) for inner in statements((stmt,)))


class _Widener:
    def __init__(self, kernel: Kernel) -> None:
        self.names, self.changing = Names(kernel), assigned(kernel.body).keys()
        self.buffers: list[Buffer] = []
        own = rewrite_each(Collective, kernel.body, lambda _: ())
        written = written_arrays(kernel.body)
        shared = {b.name: b.size for b in kernel.buffers if b.space is Space.SHARED}
        dynamic = {name for name, size in shared.items() if size is None}  # these overlap
        reads = Reads(kernel)
        self.arrays = reads.lengths.keys() | shared.keys() - (
            dynamic if len(dynamic) > 1 else set()
        )
        self.constant = {
            name: length
            for name, length in reads.lengths.items()
            if name not in written and not reads.is_steered_by_data(name)
        }
        staged = written - written_arrays(own)
        self.tiles = {name: ONE * size for name, size in shared.items() if size and name in staged}

    def block(self, body: Body, facts: Facts) -> Body:
        done: list[Stmt] = []
        for straight, run in groupby(body, _is_straight):
            if straight:
                done += _Run(self, Straight(tuple(run), facts, self.arrays)).widened()
            else:
                done += [self.inside(stmt, facts) for stmt in run]
        return tuple(done)

    def inside(self, stmt: Stmt, facts: Facts) -> Stmt:
        if isinstance(stmt, Collective):
            return stmt
        return map_bodies_knowing(stmt, facts, self.changing, self.block)


class _Run:
    def __init__(self, widener: _Widener, straight: Straight) -> None:
        self.widener, self.straight, self.facts = widener, straight, straight.facts
        self.lines = list(straight.lines)
        self.before: dict[int, list[Line]] = defaultdict(list)
        self.after: dict[int, list[Line]] = defaultdict(list)
        self.values: dict[int, dict[Expr, Expr]] = defaultdict(dict)  # by line
        self.held: dict[str, Buffer] = {}
        self.early_bytes = 0
        self.under = cache(lambda guard: self.facts.assuming(all_of(guard)))
        self.is_usual = cache(self._is_usual)

    def widened(self) -> Body:
        for group in self.straight.groups:
            left = dict(group.uses)
            for width in self.widths(group):
                cells: dict[int, Cell] = defaultdict(dict)
                for offset, uses in left.items():
                    cells[offset // width * width][offset] = uses
                for start, cell in cells.items():
                    if (self.store if group.stores else self.load)(group, start, width, cell):
                        left = {offset: uses for offset, uses in left.items() if offset not in cell}
        self.widener.buffers += self.held.values()
        done: list[Line] = []
        for place, line in enumerate(self.lines):
            stmt = self.widener.inside(self.with_values(place), self.facts)
            done += [*self.before[place], Line(line.guard, stmt), *self.after[place]]
        return joined(done)

    def with_values(self, place: int) -> Stmt:
        values = self.values[place]

        def visit(expr: Expr) -> Expr:
            found = values.get(expr) if isinstance(expr, Load) else None
            return found or map_operands(expr, visit)

        stmt = self.lines[place].statement
        return map_expressions(stmt, visit) if values else stmt

    def widths(self, group: Group) -> Iterator[int]:
        width = WIDEST_ACCESS_BYTES // group.type.size
        while width > 1 and width * group.type.size >= BANK_BYTES:
            if all(step % width == 0 for step in group.base.terms.values()):
                yield width
            width //= 2
        yield 1

    def registers(self, group: Group, width: int) -> list[Load]:
        if group.array not in self.held:
            name = self.widener.names.fresh(f"{group.array}_held")
            self.held[group.array] = Buffer(name, group.type, Space.PRIVATE, 0)
        buffer = self.held[group.array]
        first = -(-(buffer.size or 0) // width) * width
        self.held[group.array] = replace(buffer, size=first + width)
        return [Load(buffer.name, integer(first + n), group.type) for n in range(width)]

    def address(self, group: Group, offset: int) -> Address:
        return Address(group.array, fold_index(sum_of(group.base + offset), self.facts), group.type)

    def load(self, group: Group, start: int, width: int, cell: Cell) -> bool:
        uses = [use for own in cell.values() for use in own]
        first = min(uses, key=lambda use: use.line)
        guard, place = first.guard, first.line
        is_needed = len(cell) == width and all(
            any(use.guard in ((), guard) for use in own) for own in cell.values()
        ) and all(set(guard) <= set(use.guard) for use in uses)  # fmt: skip
        valid = self.valid(group, start, width, uses) if guard or not is_needed else None
        is_early = valid is not None and bool(guard) and group.array in self.widener.constant
        # A test of open sizes for each load would cost more than starting early gains.
        is_early &= valid == TRUE or not group.base.has_sizes
        if (valid is None and not is_needed) or (len(cell) == 1 < width):
            return False
        if len(uses) == 1 and not is_early:
            return False
        if is_early and self.early_bytes < MAX_EARLY_BYTES:
            self.early_bytes, place = self.early_bytes + width * group.type.size, 0
        guard, valid = (guard, TRUE) if valid is None else ((), valid)
        source = self.address(group, start)
        values: list[Expr]
        if width > 1:
            values = [*(held := self.registers(group, width))]
            fetch: Stmt = Copy(address_of(held[0]), source, width, valid=valid)
        else:
            values = [register := self.widener.names.variable(f"{group.array}_value", group.type)]
            value = Load(group.array, source.index, group.type)
            fetch = Assign(
                register, value if valid == TRUE else Select(valid, value, zero(group.type))
            )
        self.before[place].append(Line(guard, fetch))
        for offset, own in cell.items():
            for use in own:
                load = Load(group.array, use.index, group.type)
                self.values[use.line][load] = values[offset - start]
        return True

    def valid(self, group: Group, start: int, width: int, uses: list[Use]) -> Expr | None:
        """The test under which any thread may load this piece, if that is allowed and worth it."""
        length = self.widener.constant.get(group.array) or self.widener.tiles.get(group.array)
        if not length or not any(self.is_usual(use.guard) for use in uses):
            return None
        first = group.base + start
        if self.facts.holds(first) and self.facts.holds(length - width - first):
            return TRUE
        if length.content % width or group.array in self.widener.tiles:
            return None
        if not all(self.is_within(use, length) for use in uses):
            return None
        return fold(all_of(map(at_least_zero, (first, length - 1 - first))), self.facts)

    def is_within(self, use: Use, length: Polynomial) -> bool:
        """At other sizes than the configured ones, a kernel may read beyond an array's shape."""
        facts = self.under(use.guard)
        index = facts.polynomial(use.index)
        return facts.holds(index) and facts.holds(length - 1 - index)

    def _is_usual(self, guard: Guard) -> bool:
        forms = [self.facts.inequalities(test) for test in guard]
        return all(len(own) == 1 and usually_holds(own[0], self.facts) for own in forms)

    def store(self, group: Group, start: int, width: int, cell: Cell) -> bool:
        if not 1 < width == len(cell) or group.type is Scalar.BOOL:
            return False
        uses, held = [cell[start + n][0] for n in range(width)], self.registers(group, width)
        singly: Body = ()
        for use, own in zip(uses, held, strict=True):
            stmt = self.lines[use.line].statement
            assert isinstance(stmt, Store)
            self.lines[use.line] = Line(use.guard, replace(stmt, array=own.array, index=own.index))
            singly += guarded(all_of(use.guard), (replace(stmt, value=own),))
        tests = tuple(dict.fromkeys(test for use in uses for test in use.guard))
        whole = Copy(self.address(group, start), address_of(held[0]), width)
        alike = all(use.guard == uses[0].guard for use in uses)
        line = (
            Line(uses[0].guard, whole) if alike else Line((), If(all_of(tests), (whole,), singly))
        )
        self.after[max(use.line for use in uses)].append(line)
        return True
