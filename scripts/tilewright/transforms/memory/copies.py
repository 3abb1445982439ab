"""Vectorises the copies that staging made, on a CPU.

    together: for x < 32 { tile[x] = A[x] }
becomes
    together: for x < 2 { store(&tile[16 * x], load(&A[16 * x])) }

Rows that are contiguous on both sides move as vectors, or past the caches when they are only
written. A copy that changes the fastest dimension moves squares, transposed in registers.
Small structs are read and written as whole vectors, and permuted.
"""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.indices.spelling import at_least_zero, narrowed
from tilewright.ir.build import Names, all_of, guarded, integer
from tilewright.transforms.memory.strided import StridedCopy, recognised_copy
from tilewright.transforms.nests import facts_inside, nested, rewrite_knowing, tiles_of
from tilewright.transforms.simd.vectorise import vectorised
from tilewright.transforms.simplify.propagation import folded, simplify

# Below this, gathering the elements one by one beats transposing a mostly empty square.
MIN_TRANSPOSED_SIDE = 3
MAX_FIELDS = 8  # of a struct that `transpose_structs` takes apart


def vectorise_copies(kernel: ir.Kernel, lanes: int, *, streaming: bool) -> ir.Kernel:
    lowering = _Lowering(kernel, lanes, streaming)

    def rule(stmt: ir.Stmt, facts: Facts) -> ir.Body | None:
        if not isinstance(stmt, ir.Collective):
            return None
        return (
            ir.Collective(tuple(new for nest in stmt.body for new in lowering.nest(nest, facts))),
        )

    return simplify(rewrite_knowing(kernel, rule))


class _Lowering:
    def __init__(self, kernel: ir.Kernel, lanes: int, streaming: bool) -> None:
        self.names, self.lanes, self.streaming = Names(kernel), lanes, streaming
        self.arguments = {parameter.name for parameter in kernel.parameters}

    def nest(self, nest: ir.Stmt, facts: Facts) -> ir.Body:
        copy = recognised_copy(nest, facts)
        written, read = (copy.unit(0), copy.unit(1)) if copy else (None, None)
        if not copy or not written or not read:
            return (nest,)
        if written != read:
            sides = copy.extents[written].example, copy.extents[read].example
            is_narrow = min(sides) < MIN_TRANSPOSED_SIDE and not _has_structs(copy, written, read)
            return (nest,) if is_narrow else self.squares(copy, written, read)
        rising = any(test.coefficient(read) not in (0, -1) for test in copy.forms[2:])
        if self.streaming and copy.to.array in self.arguments and not rising:
            return self.streamed_rows(copy, read)
        return self.rows(copy, read, facts)

    def loops(self, copy: StridedCopy) -> list[ir.For]:
        """In the order of the user's array, which is the side that misses the cache."""
        far = copy.forms[0 if copy.to.array in self.arguments else 1]
        order = sorted(copy.extents, key=lambda counter: -abs(far.stride(counter).example))
        return [ir.For(counter, narrowed(copy.extents[counter]), ()) for counter in order]

    def in_vectors(
        self, copy: StridedCopy, counter: ir.Var
    ) -> tuple[StridedCopy, ir.Var, Polynomial]:
        """`counter` now counts vectors. Also gives the lane, and how many elements are left."""
        lane = self.names.variable(f"{counter.name}_lane", ir.Scalar.I32)
        length = copy.extents[counter]
        moved = Polynomial({counter: self.lanes - 1, lane: 1})
        extents = copy.extents | {counter: tiles_of(length, self.lanes)}
        left = Polynomial({counter: -self.lanes}) + length
        forms = tuple(form + moved * form.stride(counter) for form in copy.forms)
        return replace(copy, forms=forms, extents=extents), lane, left

    def rows(self, copy: StridedCopy, along: ir.Var, facts: Facts) -> ir.Body:
        copy, lane, left = self.in_vectors(copy, along)
        copy = replace(copy, forms=(*copy.forms, left - Polynomial.of(lane) - 1))
        loops = self.loops(copy)
        facts = facts_inside(loops, facts)
        items = ir.For(lane, integer(self.lanes), copy.element(), ir.Binding.ITEMS)
        (row,) = folded((items,), facts)
        assert isinstance(row, ir.For)
        return nested(loops, vectorised(row, self.lanes, facts, self.names, relaxed=False))

    def streamed_rows(self, copy: StridedCopy, along: ir.Var) -> ir.Body:
        ends = [test for test in copy.forms[2:] if test.coefficient(along)]
        others = [test for test in copy.forms[2:] if not test.coefficient(along)]
        length = _least(copy.extents[along], *(end + Polynomial.of(along) + 1 for end in ends))
        start = copy.at_start_of(along)
        row = ir.Perform(ir.Call("stream", (*start.addresses(), length), ir.Scalar.BOOL))
        rows = nested(self.loops(start), guarded(all_of(map(at_least_zero, others)), (row,)))
        return (*rows, ir.Perform(ir.Call("finish_streaming", (), ir.Scalar.BOOL)))

    def squares(self, copy: StridedCopy, written: ir.Var, read: ir.Var) -> ir.Body:
        to_pitch, source_pitch = copy.forms[0].stride(read), copy.forms[1].stride(written)
        routine = "transpose_structs" if _has_structs(copy, written, read) else "transpose"
        copy, row, rows_left = self.in_vectors(copy, written)
        copy, column, columns_left = self.in_vectors(copy, read)
        rows, columns = _least(self.lanes, rows_left), _least(self.lanes, columns_left)
        corner = copy.at_start_of(row, column)
        to, source = corner.addresses()
        arguments = (to, sum_of(to_pitch), source, sum_of(source_pitch), rows, columns)
        square: ir.Body = (ir.Perform(ir.Call(routine, arguments, ir.Scalar.BOOL)),)
        worst = [
            sum(
                (
                    Polynomial({side: 1}, -1) * min(test.coefficient(lane), 0)
                    for lane, side in ((row, rows), (column, columns))
                ),
                at_corner,
            )
            for test, at_corner in zip(copy.forms[2:], corner.forms[2:], strict=True)
        ]
        if (whole := all_of(map(at_least_zero, worst))) != ir.TRUE:
            one_by_one = nested(
                [ir.For(row, rows, ()), ir.For(column, columns, ())], copy.element()
            )
            square = (ir.If(whole, square, one_by_one),)
        return nested(self.loops(copy), square)


def _has_structs(copy: StridedCopy, written: ir.Var, read: ir.Var) -> bool:
    """Whether the rows of one side are so short that a vector holds several."""
    pitches = copy.forms[0].stride(read), copy.forms[1].stride(written)
    return any(not pitch.terms and 1 < pitch.constant <= MAX_FIELDS for pitch in pitches)


def _least(most: Polynomial | int, *forms: Polynomial) -> ir.Expr:
    least = sum_of(Polynomial.of(most))
    for form in forms:
        least = ir.Call("min", (least, sum_of(form)), ir.Scalar.I64)
    return least
