"""Makes neighbouring threads of the general mapping the lanes of vectors.

    for thread_x < blockDim.x { f(thread_x) }

becomes

    for run < (blockDim.x + 7) / 8 { f(8 * run + lane), for the lanes that are threads }

A GPU may run a block's threads in step as well, so this assumes nothing of sizes or arrays.
"""

from contextlib import suppress
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.survey.widths import lane_bytes
from tilewright.analysis.waiting import waits_in
from tilewright.analysis.work import sites
from tilewright.ir.build import Names, guarded, integer, scaled, wide
from tilewright.ir.walk import loops_in, statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.loops.fission import split_at_barriers
from tilewright.transforms.nests import rewrite_loops, trips_at
from tilewright.transforms.simd.extremes import with_extremes
from tilewright.transforms.simd.vectorise import vectorise
from tilewright.transforms.simplify.propagation import simplify

FEWEST_THREADS = 4  # along the axis of the lanes
MOST_STATEMENTS = 2000  # More take too long to compile as vectors.


def in_vectors(
    kernel: ir.Kernel, problem: ir.Problem, vector_bytes: int
) -> tuple[ir.Kernel, int | None]:
    """Split at its barriers, with the number of lanes. That is None if it stays scalar."""
    axis = next(
        (a for a, n in zip("xyz", problem.launch.block, strict=True) if n >= FEWEST_THREADS), ""
    )
    threads = (
        loop.counter.name for loop in loops_in(kernel.body) if loop.binding is ir.Binding.ITEMS
    )
    name = next((name for name in threads if axis and name.startswith(f"thread_{axis}")), "")
    if not name or waits_in(problem.kernel) or len(list(statements(kernel.body))) > MOST_STATEMENTS:
        return split_at_barriers(kernel), None
    lanes = vector_bytes // (problem.lane_bytes or lane_bytes(sites(kernel.body), lambda _: True))
    split = split_at_barriers(simplify(kernel))  # A thread's ids must not become loaded values.
    run = Names(split).variable("run", ir.Scalar.I32)

    def in_runs(old: ir.For) -> ir.Body:
        thread = scaled(run, lanes, old.counter)
        body = guarded(wide("<", thread, old.count), trips_at(old, [thread]))
        runs = wide("/", wide("+", old.count, lanes - 1), lanes)
        return (ir.For(run, runs, (replace(old, count=integer(lanes), body=body),), old.binding),)

    with suppress(Illegal):
        vectors = vectorise(
            rewrite_loops(split, name, in_runs), name, lanes, relaxed=problem.relaxed
        )
        return with_extremes(vectors), lanes
    return split, None
