"""Where a thread's cells lie: in its block's window, in shared memory and in the grid.

A warp lies along the innermost axis, so its global accesses coalesce and its shared ones have no
bank conflicts. A thread's own cells, its *points*, lie along the outermost.
"""

from collections.abc import Iterable, Sequence
from functools import partial, reduce
from math import prod

from tilewright import ir
from tilewright.analysis.effects import used
from tilewright.analysis.indices.assumptions import assume, assume_room
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial, is_size
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.indices.spelling import expression_of, narrowed
from tilewright.analysis.indices.subscripts import flattened
from tilewright.ir.build import Names, all_of, any_of, cast, integer, wide
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.common.view import MOST_BLOCKS
from tilewright.transforms.programs.overlap.stencils.stages import Box
from tilewright.transforms.programs.overlap.tiling import Tiling
from tilewright.transforms.simplify.fold import fold

INT = ir.Scalar.I32


class Frame:
    def __init__(self, tiling: Tiling, names: Names) -> None:
        self.tiling, self.halo, group = tiling, tiling.fusion.halo, tiling.fusion.group
        self.space, self.rings = group.anywhere.space, group.rings
        axes = self.space.axes
        self.starts = [names.variable(f"first_{axis.name}", INT) for axis in axes]
        self.threads = [names.variable(f"thread_{axis.name}", INT) for axis in axes]
        self.point = names.variable("point", INT)
        # Along a single axis, a thread's cells must lie apart for a warp's to lie together.
        steps = (tiling.points, 1) if len(axes) > 1 else (1, tiling.threads[0])
        first = Polynomial({self.threads[0]: steps[0], self.point: steps[1]})
        self.within = [first, *map(Polynomial.of, self.threads[1:])]  # the window
        self.pitches = [prod(tiling.window[n + 1 :]) for n in range(len(axes))]
        reach = max(tiling.window)
        ranges: dict[ir.Expr, tuple[int, int]] = {self.point: (0, tiling.points - 1)}
        ranges |= {it: (0, n - 1) for it, n in zip(self.threads, tiling.threads, strict=True)}
        ranges |= dict.fromkeys((*axes, *self.starts), (-reach, INT.limits[1] - 2 * reach))
        self.facts = Facts(ranges)

    def grid(self) -> list[ir.Expr]:
        """The number of tiles along each axis. It assumes the room that `facts` rely on."""
        found, reach = list[ir.Expr](), max(self.tiling.window)
        for n, (extent, tile) in enumerate(zip(self.space.extents, self.tiling.tile, strict=True)):
            has_blocks = n == len(self.halo) - 1 or assume(-extent + MOST_BLOCKS * tile)
            if not has_blocks or not assume_room(Facts().magnitude(extent) + 3 * reach, INT):
                raise Illegal("the grid has too many tiles for one launch")
            if n in self.rings and not assume(extent - 1 - max(map(abs, self.halo[n]))):
                raise Illegal("a halo would go round the grid more than once")
            found.append(ir.Binary("/", cast(narrowed(extent + (tile - 1)), INT), integer(tile)))
        return found

    def setup(self) -> ir.Body:
        found: list[ir.Stmt] = []
        for n, (start, thread) in enumerate(zip(self.starts, self.threads, strict=True)):
            axis = len(self.starts) - 1 - n
            block = cast(ir.LaunchValue("blockIdx", axis), INT)
            first = ir.Binary("*", integer(self.tiling.tile[n]), block)
            if before := -self.halo[n][0]:
                first = ir.Binary("-", first, integer(before))
            found += [ir.Assign(start, first)]
            found += [ir.Assign(thread, cast(ir.LaunchValue("threadIdx", axis), INT))]
        inner = (self._coordinate(n, at_edge=True) for n in range(1, len(self.starts)))
        return *found, *(stmt for own in inner for stmt in own)

    def _coordinate(self, n: int, *, at_edge: bool) -> ir.Body:
        axis, extent = self.space.axes[n], cast(narrowed(self.space.extents[n]), INT)
        plain = ir.Assign(axis, ir.Binary("+", self.starts[n], self.spelt(self.within[n])))
        if not at_edge or n not in self.rings:
            return (plain,)
        lowered = ir.Select(ir.Binary("<", axis, extent), axis, ir.Binary("-", axis, extent))
        is_before = ir.Binary("<", axis, integer(0))
        return plain, ir.Assign(axis, ir.Select(is_before, ir.Binary("+", axis, extent), lowered))

    def each(self, body: ir.Body, *, at_edge: bool) -> ir.Stmt:
        """For each of the thread's points."""
        if self.space.axes[0].name in used(body):
            body = *self._coordinate(0, at_edge=at_edge), *body
        return ir.For(self.point, integer(self.tiling.points), body, ir.Binding.UNROLLED)

    def spelt(self, form: Polynomial) -> ir.Expr:
        return cast(expression_of(form, self.facts) or sum_of(form), INT)

    def holding(self, forms: Iterable[Polynomial]) -> ir.Expr:
        return all_of(fold(_test(form), self.facts) for form in forms)

    def is_interior(self) -> ir.Expr:
        corners = []
        for limit in self.tiling.fusion.group.interior.space.limits:
            for n, axis in enumerate(self.space.axes):
                farthest = (self.tiling.window[n] - 1) * (limit.coefficient(axis) < 0)
                limit = limit.where(axis, Polynomial.of(self.starts[n]) + farthest)
            corners.append(limit)
        return self.holding(corners)

    def place(self, distances: Sequence[ir.Expr] = ()) -> ir.Expr:
        """In shared memory, of the point or of its neighbour."""
        form, varying = flattened(self.within, [*map(Polynomial.of, self.pitches)]), []
        for distance, pitch in zip(distances, self.pitches, strict=False):
            if isinstance(distance, ir.Const):
                form += int(distance.value) * pitch
            else:
                varying.append(ir.Binary("*", integer(pitch), distance) if pitch > 1 else distance)
        return reduce(partial(ir.Binary, "+"), varying, self.spelt(form))

    def in_region(self, region: Box, *, at_edge: bool) -> ir.Expr:
        """On a ring, the last tile ends where the grid does."""
        forms = []
        for n, (within, (low, high)) in enumerate(zip(self.within, region, strict=True)):
            start = -self.halo[n][0]
            forms += [within - (start + low), -within + (start + self.tiling.tile[n] - 1 + high)]
            if at_edge and n in self.rings:
                forms += [self.space.extents[n] - 1 + high - Polynomial.of(self.starts[n]) - within]
        return self.holding(forms)

    def has_neighbours(self, reach: Box) -> tuple[ir.Expr, ir.Expr]:
        """Whether the window holds all within `reach`: a test for the thread, and one for a point.

        Once the points are unrolled, the second is left only at a thread's first and last ones.
        """
        tests = []
        for within, (low, high), length in zip(self.within, reach, self.tiling.window, strict=True):
            tests.append(
                [self.holding([within + low]), self.holding([-within + length - 1 - high])]
            )
        (low, high), point = reach[0], Polynomial.of(self.point)
        is_far = point + low, -point + self.tiling.points - 1 - high
        ends = (
            any_of([self.holding([it]), test]) for it, test in zip(is_far, tests[0], strict=True)
        )
        return all_of(t for own in tests[1:] for t in own), fold(all_of(ends), self.facts)

    def in_grid(self, extents: Sequence[Polynomial], *, at_edge: bool) -> ir.Expr:
        pairs = enumerate(zip(map(Polynomial.of, self.space.axes), extents, strict=True))
        ends = [(axis, n - 1 - axis) for k, (axis, n) in pairs if at_edge and k not in self.rings]
        return self.holding(form for both in ends for form in both)


def _test(form: Polynomial) -> ir.Expr:
    """That it is at least 0, with the sizes and the constant on the right."""
    moving, rest = form.partition(lambda monomial: not is_size(monomial))
    if any(coefficient > 0 for coefficient in moving.terms.values()):
        return wide(">=", sum_of(moving), sum_of(-rest))
    return wide("<", sum_of(-moving), sum_of(rest + 1))
