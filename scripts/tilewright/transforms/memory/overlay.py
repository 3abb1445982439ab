"""Lets a block's buffers take turns in the same bytes, where their live ranges are disjoint.

    fill A_tile[64]; use A_tile;  fill B_tile[64]; use B_tile
becomes
    fill pool[64]; use pool;  barrier, on a GPU;  fill pool; use pool
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import arrays_in, touched_arrays
from tilewright.ir.build import Names, wide
from tilewright.ir.walk import bodies_of, contains, expressions_of, loops_in, map_bodies, statements
from tilewright.transforms.nests import redirect
from tilewright.transforms.simplify.propagation import simplify

ALIGNMENT = 64  # bytes: a cache line, and so any vector

_Interference = dict[str, set[str]]


def overlay(kernel: ir.Kernel) -> ir.Kernel:
    """This comes last, once copies and barriers are where they will stay."""
    on_gpu = any(loop.binding is ir.Binding.THREADS for loop in loops_in(kernel.body))
    touched = touched_arrays(kernel.body)
    buffers = [
        b for b in kernel.buffers if b.space is ir.Space.SHARED and b.size and b.name in touched
    ]
    liveness = _Liveness({buffer.name for buffer in buffers}, on_gpu)
    liveness.walk(kernel.body, set())
    names, pools = Names(kernel), []
    places: dict[str, tuple[str, range]] = {}
    for type in dict.fromkeys(buffer.type for buffer in buffers):
        alike = {buffer.name: buffer for buffer in buffers if buffer.type is type}
        if pooled := [
            b for b in alike.values() if not liveness.interference[b.name] >= alike.keys()
        ]:
            spans = _packed(pooled, liveness.interference)
            pools.append(ir.Buffer(names.fresh("pool"), type, ir.Space.SHARED, _end(spans)))
            places |= {name: (pools[-1].name, span) for name, span in spans.items()}
    if not places:
        return kernel

    def move(array: str, index: ir.Expr) -> tuple[str, ir.Expr]:
        if array not in places:
            return array, index
        return places[array][0], wide("+", index, places[array][1].start)

    copies = (stmt for stmt in statements(kernel.body) if isinstance(stmt, ir.Copy))
    filled_late = {copy.target.array for copy in copies if copy.asynchronous}
    body = liveness.fenced(kernel.body, places, filled_late) if on_gpu else kernel.body
    kept = [buffer for buffer in kernel.buffers if buffer.name not in places]
    return simplify(replace(kernel, body=redirect(body, move), buffers=(*kept, *pools)))


class _Liveness:
    def __init__(self, buffers: Set[str], on_gpu: bool) -> None:
        self.buffers, self.on_gpu = buffers, on_gpu
        self.interference: _Interference = defaultdict(set)

    def spans(self, body: ir.Body) -> dict[str, tuple[int, int]]:
        """The first and the last statement that touch each buffer."""
        found: dict[str, tuple[int, int]] = {}
        for place, stmt in enumerate(body):
            for name in touched_arrays((stmt,)) & self.buffers:
                found[name] = found.get(name, (place,))[0], place
        return found

    def is_one_pass(self, stmt: ir.Stmt) -> bool:
        """Whether a block goes through a body of `stmt` once and as a whole, if at all."""
        if any(arrays_in(expr) for expr in expressions_of(stmt)):
            return False
        if any(loop.binding is ir.Binding.BLOCKS for loop in loops_in((stmt,))):
            return True
        match stmt:
            case ir.For(binding=ir.Binding.THREADS) | ir.For(count=ir.Const(1)):
                return True
            case ir.If():
                return not self.on_gpu or contains((stmt,), ir.Barrier)
        return False

    def walk(self, body: ir.Body, outside: Set[str]) -> None:
        spans = self.spans(body).items()
        for place, stmt in enumerate(body):
            live = {name for name, (first, last) in spans if first <= place <= last} | outside
            if self.is_one_pass(stmt):
                confined = {name for name, span in spans if span == (place, place)} - outside
                for inner in bodies_of(stmt):
                    self.walk(inner, live - confined)
            else:
                for name in live:
                    self.interference[name] |= live

    def fenced(
        self, body: ir.Body, places: Mapping[str, tuple[str, range]], filled_late: Set[str]
    ) -> ir.Body:
        """No thread may fill a buffer while another still uses what was in its place."""
        spans = {name: span for name, span in self.spans(body).items() if name in places}
        done: list[ir.Stmt] = []
        last_barrier = -1  # a barrier has come since all statements before this one
        for place, stmt in enumerate(body):
            coming = [name for name, (first, _) in spans.items() if first == place]
            gone = {
                name: last
                for name, (_, last) in spans.items()
                if last < place and any(_overlap(places[name], places[new]) for new in coming)
            }
            if is_in_flight := not filled_late.isdisjoint(gone):
                done += [ir.CommitCopies(), ir.AwaitCopies()]
            if is_in_flight or any(last >= last_barrier for last in gone.values()):
                done.append(ir.Barrier())
                last_barrier = place
            if isinstance(stmt, ir.Barrier):
                last_barrier = place
            elif self.is_one_pass(stmt):
                stmt = map_bodies(stmt, lambda inner: self.fenced(inner, places, filled_late))
            done.append(stmt)
        return tuple(done)


def _overlap(one: tuple[str, range], other: tuple[str, range]) -> bool:
    return one[0] == other[0] and one[1].start < other[1].stop and other[1].start < one[1].stop


def _packed(buffers: list[ir.Buffer], interference: _Interference) -> dict[str, range]:
    """The best of a few orders. Each may leave gaps, so a pool can exceed what is live at once."""
    by_size = sorted(buffers, key=lambda buffer: -(buffer.size or 0))
    by_degree = sorted(by_size, key=lambda buffer: -len(interference[buffer.name]))
    return min(
        (_first_fit(order, interference) for order in (by_degree, by_size, buffers)), key=_end
    )


def _first_fit(buffers: Iterable[ir.Buffer], interference: _Interference) -> dict[str, range]:
    spans: dict[str, range] = {}
    for buffer in buffers:
        others = (span for name, span in spans.items() if name in interference[buffer.name])
        spans[buffer.name] = first_gap(buffer.size or 0, others, ALIGNMENT // buffer.type.size)
    return spans


def first_gap(size: int, taken: Iterable[range], unit: int = 1) -> range:
    """The lowest place that overlaps nothing, from a multiple of `unit` on."""
    start = 0
    for other in sorted(taken, key=lambda span: span.start):
        if start + size > other.start:
            start = max(start, -(-other.stop // unit) * unit)
    return range(start, start + size)


def _end(spans: Mapping[str, range]) -> int:
    return max(span.stop for span in spans.values())
