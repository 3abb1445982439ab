"""Each launch statement of a program as a problem of its own, and a loop nest as a launch again."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce

from tilewright import ir
from tilewright.analysis.effects import assigned, is_free, variables_in, written_arrays
from tilewright.analysis.programs.pointers import Pointers, allocations_in, launches_in, pointers_at
from tilewright.analysis.programs.trace import Event, Trace, trace_of, value_of
from tilewright.analysis.survey.widths import lane_bytes
from tilewright.analysis.work import sites as work_sites
from tilewright.ir.build import all_of, cast, guarded, integer, scaled, wide
from tilewright.ir.walk import bodies_of, map_all_expressions, map_operands, rewrite_each
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import perfect_nest
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.normalise.symbols import sizes_of, widest
from tilewright.transforms.programs.normalise import ONE, closed_launch

_BLOCKS = {1: (256,), 2: (32, 8), 3: (32, 4, 1)}


@dataclass(frozen=True)
class Site:
    """A launch statement of a program in normal form."""

    launch: ir.LaunchKernel
    # At a typical launch. Whatever its proofs assume must be tested at every launch.
    problem: ir.Problem
    runs: int  # at the configured scalars
    around: tuple[ir.If | ir.While, ...]  # outermost first
    pointers: Pointers
    varying: frozenset[str]  # its scalars that are no arguments of the program

    @property
    def name(self) -> str:
        return self.launch.kernel.name

    @property
    def may_alias(self) -> bool:
        """Whether two of its arrays may be one, which it writes."""
        arrays = self.problem.sizes.keys()
        written = written_arrays(self.launch.kernel.body) & arrays
        return any(self.pointers.may_alias(a, b) for a in written for b in arrays - {a})

    def nest(self, *, undone: bool = False) -> ir.Kernel:
        """Its plain computation, as loops over work-items.

        Only the program's own arguments are sizes, so its launcher can test all that is assumed.
        """
        problem = replace(self.problem, varying=self.varying)
        if self.may_alias or self.varying & set().union(*map(variables_in, self.launch.block)):
            raise Illegal(f"the arrays or the block of `{self.name}` change between launches")
        counts = set().union(*map(variables_in, (*self.launch.grid, self.launch.shared_bytes)))
        if others := counts - sizes_of(problem).keys():
            raise Illegal(f"the grid of `{self.name}` follows `{min(others)}`, which is no size")
        symbols = widest(problem)
        if len(symbols.open) < len(widest(replace(problem, geometry=_any_block(problem))).open):
            raise Illegal(f"the block of `{self.name}` follows the sizes")
        if not is_free(problem.kernel):
            with suppress(Illegal):
                return specialise(problem, replace(symbols, undone=True))
            raise Illegal(f"the threads of `{self.name}` cooperate")
        return specialise(problem, replace(symbols, undone=undone))


def _any_block(problem: ir.Problem) -> ir.Geometry | None:
    return problem.geometry and replace(problem.geometry, block=(ONE, ONE, ONE))


def sites_of(
    program: ir.Kernel, problem: ir.Problem, trace: Trace | None = None
) -> dict[str, Site]:
    """In source order. `program` is the normal form of the problem's, after any transforms."""
    work = (one for it in launches_in(problem.kernel.body) for one in work_sites(it.kernel.body))
    problem = replace(problem, lane_bytes=lane_bytes(work, lambda _: True))
    trace, at = trace or trace_of(program, problem.scalars), pointers_at(program.body)
    events: dict[str, list[Event]] = defaultdict(list)
    for event in trace.events:
        events[event.site].append(event)
    changing, lengths = assigned(program.body).keys(), lengths_of(program, problem)
    sites = {}
    for launch, around in _in_context(program.body, ()):
        own = events[name := launch.kernel.name]
        typical = own[len(own) // 2] if own else trace.untaken[name]
        pointers = at[id(launch)]
        varying = frozenset(p.name for p in launch.kernel.parameters if p.name in changing)
        inner = _problem(launch, problem, typical, pointers, lengths)
        runs = round(sum(event.weight for event in own))
        sites[name] = Site(launch, inner, runs, around, pointers, varying)
    return sites


def _in_context(
    body: ir.Body, around: tuple[ir.If | ir.While, ...]
) -> Iterator[tuple[ir.LaunchKernel, tuple[ir.If | ir.While, ...]]]:
    for stmt in body:
        if isinstance(stmt, ir.LaunchKernel):
            yield stmt, around
        elif isinstance(stmt, ir.If | ir.While):
            for inner in bodies_of(stmt):
                yield from _in_context(inner, (*around, stmt))


def lengths_of(program: ir.Kernel, problem: ir.Problem) -> dict[str, ir.Expr]:
    """Those that the program's arguments decide, of arrays that start at their pointers."""
    found = dict(problem.geometry.lengths if problem.geometry else ())
    found = {name: length for name, length in found.items() if name not in problem.offsets}
    changing = assigned(program.body).keys()
    for name, allocation in allocations_in(program.body).items():
        if changing.isdisjoint(variables_in(allocation.count)):
            found[name] = cast(allocation.count, ir.Scalar.I64)
    return found


def _least(arrays: set[str], lengths: Mapping[str, ir.Expr]) -> ir.Expr:
    if not arrays <= lengths.keys():
        return ir.Const(0, ir.Scalar.I64)  # Nothing of it may be read ahead of need.
    unlike = dict.fromkeys(lengths[name] for name in sorted(arrays))
    return reduce(lambda one, other: ir.Call("min", (one, other), ir.Scalar.I64), unlike)


def _problem(
    launch: ir.LaunchKernel,
    outer: ir.Problem,
    event: Event,
    pointers: Pointers,
    known: Mapping[str, ir.Expr],
) -> ir.Problem:
    def count(expr: ir.Expr) -> int:
        return max(int(value_of(expr, event.values)), 0)

    def triple(axes: tuple[ir.Expr, ...]) -> ir.Triple:
        x, y, z = (max(count(axis), 1) for axis in axes)
        return x, y, z

    kernel = launch.kernel
    arrays = {p.name: pointers.arrays(p.name) for p in kernel.parameters if p.is_array}
    lengths = tuple((name, _least(named, known)) for name, named in arrays.items())
    more = set().union(*(variables_in(length) for _, length in lengths))
    more -= {parameter.name for parameter in kernel.parameters}
    extra = tuple(ir.Parameter(p.name, p.type) for p in outer.kernel.parameters if p.name in more)
    parameters = kernel.parameters + extra
    on_gpu = kernel.on_gpu and replace(kernel.on_gpu, parameters=parameters)
    names = {parameter.name for parameter in parameters}
    return ir.Problem(
        replace(kernel, parameters=parameters, on_gpu=on_gpu),
        {p.name: event.values.get(p.name, 1) for p in parameters if not p.is_array},
        {name: count(length) for name, length in lengths},
        ir.Launch(triple(launch.grid), triple(launch.block), count(launch.shared_bytes)),
        outer.relaxed,
        defaulted=outer.defaulted & names,
        geometry=ir.Geometry(launch.grid, launch.block, launch.shared_bytes, lengths),
        lane_bytes=outer.lane_bytes,
        fixed=outer.fixed & names,
        cuda_options=outer.cuda_options,
        absent=outer.absent & names,
    )


def rewrite_launches(program: ir.Kernel, rule: Callable[[ir.LaunchKernel], ir.Body]) -> ir.Kernel:
    return replace(program, body=rewrite_each(ir.LaunchKernel, program.body, rule))


def launch_of(program: ir.Kernel, nest: ir.Kernel) -> ir.LaunchKernel:
    """The inverse of `Site.nest`, for up to three loops over work-items.

    `program` must already allocate every array that the nest names.
    """
    loops, body = perfect_nest(map_all_expressions(nest.body, without_sizes), ir.Binding.ITEMS)
    if len(loops) not in _BLOCKS:
        raise Illegal(f"`{nest.name}` has {len(loops)} axes, and a launch has one to three")
    grid: list[ir.Expr] = [ONE] * 3
    block, places, tests = [ONE] * 3, [], []
    for axis, (loop, threads) in enumerate(zip(loops[::-1], _BLOCKS[len(loops)], strict=True)):
        grid[axis] = wide("/", wide("+", loop.count, threads - 1), threads)
        block[axis] = integer(threads)
        place = scaled(ir.LaunchValue("blockIdx", axis), threads, ir.LaunchValue("threadIdx", axis))
        places.append(ir.Assign(loop.counter, cast(place, loop.counter.type)))
        tests.append(wide("<", place, loop.count))
    body = (*places, *guarded(all_of(tests), body))
    kernel = ir.Kernel(nest.name, "cuda", (), nest.buffers, body, position=nest.position)
    launch = ir.LaunchKernel(
        kernel, tuple(grid), tuple(block), integer(0), (), position=nest.position
    )
    return closed_launch(program, launch)


def without_sizes(expr: ir.Expr) -> ir.Expr:
    """With the program's arguments in place of sizes."""
    if not isinstance(expr, ir.Size):
        return map_operands(expr, without_sizes)
    if not expr.op:
        return ir.Var(expr.name, expr.type)
    sides = tuple(cast(without_sizes(part), ir.Scalar.I64) for part in expr.parts)
    is_call = expr.op in ("min", "max")
    whole = ir.Call(expr.op, sides, ir.Scalar.I64) if is_call else wide(expr.op, *sides)
    return cast(whole, expr.type)
