"""Puts the launch of a tiling in the place of its run. The package's docstring shows the result."""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import assigned, used
from tilewright.analysis.indices.spelling import narrowed
from tilewright.ir.build import Names, guarded, negation
from tilewright.transforms.programs.common.liveness import without_idle_arrays
from tilewright.transforms.programs.common.order import with_statements
from tilewright.transforms.programs.common.uses import swapping
from tilewright.transforms.programs.normalise import closed_launch, names_in
from tilewright.transforms.programs.overlap.kernel import tiled_launch
from tilewright.transforms.programs.overlap.tiling import Fusion, Tiling
from tilewright.transforms.programs.sites import launch_of, without_sizes


def overlap_tiles(tiling: Tiling) -> ir.Kernel:
    """The original launches remain, under their names, where trips can be left over."""
    fusion, group = tiling.fusion, tiling.fusion.group
    program, run, names = group.program, group.run, names_in(group.program)
    names.taken |= {axis.name for axis in group.anywhere.space.axes}
    name = names.fresh(f"{run.launches[0].kernel.name}_tiles")
    twins = _Twins(fusion, names)
    before, after, scalars = _unrolled(fusion, names)
    known = replace(program, body=twins.allocations + twins.pointers + program.body)
    launch = closed_launch(known, tiled_launch(tiling, name, names, scalars, twins.ends))
    if not run.loop:
        new = *before, *twins.allocations, launch, *twins.copies(known), *twins.frees, *after
        return without_idle_arrays(with_statements(program, run.statements, new))
    test = fusion.flow.goes_on
    fused: ir.Body = (
        replace(run.loop, condition=test, body=(*before, launch, *twins.swaps, *after)),
    )
    if fusion.twinned:
        back = ir.If(twins.is_swapped, twins.copies(known))
        fused = guarded(test, (*twins.allocations, *twins.pointers, *fused, back, *twins.frees))
    leftover = () if test == run.loop.condition else (run.loop,)
    return without_idle_arrays(with_statements(program, (run.loop,), fused + leftover))


def _unrolled(
    fusion: Fusion, names: Names
) -> tuple[ir.Body, ir.Body, dict[tuple[int, str], dict[str, ir.Expr]]]:
    """The host's statements before and after the launch, and the scalars that each site saw."""
    run = fusion.group.run
    changing = assigned(run.statements)
    before: list[ir.Stmt] = []
    after: list[ir.Stmt] = []
    scalars: dict[tuple[int, str], dict[str, ir.Expr]] = {}
    for trip, stmt, _ in run.trips(fusion.flow.depth):
        if not isinstance(stmt, ir.LaunchKernel):
            (after if isinstance(stmt, ir.Point | ir.Free) else before).append(stmt)
            continue
        own = scalars[trip, stmt.kernel.name] = {}
        for name in sorted(used((stmt,)) & changing.keys()):
            own[name] = seen = names.variable(f"{name}_{trip}", changing[name].type)
            before.append(ir.Assign(seen, changing[name]))
    return tuple(before), tuple(after), scalars


class _Twins:
    """The second copies of arrays that are updated in place. In a loop, the two take turns."""

    def __init__(self, fusion: Fusion, names: Names) -> None:
        self.fusion, self.names = fusion, names
        self.twins = {array: names.fresh(f"{array}_twin") for array in fusion.twinned}
        self.is_swapped = names.variable("is_swapped", ir.Scalar.BOOL)
        self.ends: dict[str, tuple[str, str]] = {}
        self.allocations: ir.Body = ()
        self.pointers: ir.Body = ()
        self.swaps: ir.Body = ()
        self.frees = tuple(map(ir.Free, self.twins.values()))
        for array, twin in self.twins.items():
            type = fusion.group.types[array]
            self.allocations += (ir.Allocate(twin, type, self.length(array)),)
            self.ends[array] = array, twin
            if fusion.group.run.loop:
                old, new, kept = (names.fresh(f"{array}_{end}") for end in ("in", "out", "kept"))
                self.ends[array] = old, new
                self.pointers += ir.Point(old, array, type), ir.Point(new, twin, type)
                self.swaps += swapping(old, new, kept, type)
        if self.swaps:
            self.pointers += (ir.Assign(self.is_swapped, ir.FALSE),)
            self.swaps += (ir.Assign(self.is_swapped, negation(self.is_swapped)),)

    def length(self, array: str) -> ir.Expr:
        return without_sizes(narrowed(self.fusion.group.layouts[array].length))

    def copies(self, program: ir.Kernel) -> ir.Body:
        found = []
        for array, twin in self.twins.items():
            item = self.names.variable("item", ir.Scalar.I64)
            copy = ir.Store(array, item, ir.Load(twin, item, self.fusion.group.types[array]))
            loop = ir.For(item, self.length(array), (copy,), ir.Binding.ITEMS)
            name = self.names.fresh(f"copy_back_{array}")
            at = self.fusion.group.run.launches[0].position
            found.append(launch_of(program, ir.Kernel(name, "cuda", (), (), (loop,), position=at)))
        return tuple(found)
