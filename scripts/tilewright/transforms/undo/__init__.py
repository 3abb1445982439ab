"""Recovers the plain computation from a kernel that its author scheduled for one GPU.

The result is a free kernel, which is planned like any other. `undo` is the list of passes.
"""

from dataclasses import dataclass, replace

from tilewright import ir
from tilewright.analysis.effects import is_free
from tilewright.ir.walk import contains, rewrite_each, statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.grid import without_block_scope
from tilewright.transforms.nests import nested, perfect_nest
from tilewright.transforms.normalise.axes import with_names
from tilewright.transforms.normalise.counting import count_loops
from tilewright.transforms.normalise.recovery import recovered_axes
from tilewright.transforms.normalise.registers import keep_in_registers
from tilewright.transforms.simplify.propagation import simplify
from tilewright.transforms.undo import barriers, guards, merging
from tilewright.transforms.undo.copies import without_copies
from tilewright.transforms.undo.liveness import without_unused_work
from tilewright.transforms.undo.partials import without_partials
from tilewright.transforms.undo.races import require_no_race
from tilewright.transforms.undo.serial import in_turns
from tilewright.transforms.undo.shuffles import without_shuffles
from tilewright.transforms.undo.steps import with_steps_written_out
from tilewright.transforms.undo.threads import in_digits, parts_of, shared_arrays, with_work
from tilewright.transforms.undo.trees import without_trees
from tilewright.transforms.undo.unjam import unjammed


@dataclass(frozen=True)
class Undone:
    kernel: ir.Kernel
    findings: frozenset[str]  # among "copy", "reduction", "scan", "axis" and "turns"


def undo(kernel: ir.Kernel, relaxed: bool) -> Undone:
    """`kernel` has its launch as counted loops. Raises `Illegal` if there is nothing to undo."""
    findings: set[str] = set()
    if not is_free(kernel):
        kernel = _regular(_without_cooperation(kernel, relaxed, findings), relaxed)
    plain = recovered_axes(kernel, relaxed) if "turns" not in findings else kernel
    findings |= {"axis"} if plain != kernel else set()
    if not findings:
        raise Illegal("the kernel has no schedule of its own that can be undone")
    return Undone(plain, frozenset(findings))


def _without_cooperation(kernel: ir.Kernel, relaxed: bool, findings: set[str]) -> ir.Kernel:
    if not parts_of(kernel)[1] or contains(kernel.body, ir.Fence | ir.BlockVote | ir.GpuOnly):
        raise Illegal("fences and votes are not undone")
    own, ordered = shared_arrays(kernel), barriers.ordered_arguments(kernel)
    kernel = in_digits(simplify(without_shuffles(with_steps_written_out(kernel))))
    require_no_race(kernel)
    passed = shared_arrays(kernel) - own
    kernel, totals = without_trees(without_unused_work(kernel), relaxed)
    before = shared_arrays(kernel)
    kernel = simplify(without_copies(simplify(kernel), totals.keys(), passed))
    left = shared_arrays(kernel)
    findings |= {*totals.values(), *["copy"] * bool(before - left)}
    atomics = (stmt for stmt in statements(kernel.body) if isinstance(stmt, ir.Atomic))
    findings |= {"reduction" for stmt in atomics if stmt.array in left}
    if passed & left:
        raise Illegal("a shuffle is neither a copy nor part of a reduction or a scan")

    kernel = barriers.with_independent_threads_apart(kernel, ordered)
    blocks, digits, work = parts_of(kernel)
    findings.add("turns" if digits else "axis")
    if digits:
        sums = {name for name, kind in totals.items() if kind == "reduction"}
        work = barriers.without_needless_barriers(without_partials(work, sums), left | ordered)
        kernel = in_turns(with_work(kernel, work), totals.keys() - sums)
    else:
        axes = [replace(loop, binding=ir.Binding.ITEMS) for loop in blocks]
        kernel = replace(kernel, body=nested(axes, barriers.without_barriers(work)))
    return replace(kernel, body=rewrite_each(ir.Atomic, kernel.body, without_block_scope))


def _regular(kernel: ir.Kernel, relaxed: bool) -> ir.Kernel:
    kernel = guards.with_edges_outside(unjammed(without_unused_work(kernel)))
    kernel = guards.without_idle_trips(merging.with_serial_loops_merged(kernel), relaxed)
    kernel = keep_in_registers(count_loops(merging.with_axes_merged(kernel)))
    axes = (axis.counter.name for axis in reversed(perfect_nest(kernel.body, ir.Binding.ITEMS)[0]))
    return with_names(kernel, {a: f"item_{letter}" for a, letter in zip(axes, "xyz", strict=False)})
