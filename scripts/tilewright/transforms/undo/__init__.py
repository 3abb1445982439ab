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
from tilewright.transforms.normalise.axes import fold_grid_stride_loops, with_names
from tilewright.transforms.normalise.bounds import tighten_loops
from tilewright.transforms.normalise.counting import count_loops
from tilewright.transforms.normalise.registers import keep_in_registers
from tilewright.transforms.simplify.propagation import simplify
from tilewright.transforms.undo import barriers, guards, merging
from tilewright.transforms.undo.atomics import without_own_tables
from tilewright.transforms.undo.axes import recovered_axes
from tilewright.transforms.undo.copies import without_copies, without_tiles
from tilewright.transforms.undo.liveness import without_unused_work
from tilewright.transforms.undo.partials import without_partials
from tilewright.transforms.undo.races import require_no_race
from tilewright.transforms.undo.serial import in_turns
from tilewright.transforms.undo.shuffles import without_shuffles
from tilewright.transforms.undo.steps import with_steps_written_out, without_queues
from tilewright.transforms.undo.threads import in_digits, parts_of, with_work
from tilewright.transforms.undo.trees import without_trees
from tilewright.transforms.undo.unjam import unjammed


@dataclass(frozen=True)
class Undone:
    kernel: ir.Kernel
    findings: frozenset[str]  # among "copy", "reduction", "scan", "axis" and "turns"


def undo(kernel: ir.Kernel, relaxed: bool) -> Undone:
    """`kernel` has its launch as counted loops. Raises `Illegal` if there is nothing to undo."""
    if is_free(kernel):
        if (plain := recovered_axes(kernel, relaxed)) == kernel:
            raise Illegal("the kernel has no schedule of its own that can be undone")
        return Undone(plain, frozenset({"axis"}))
    plain, findings = _without_cooperation(kernel, relaxed)
    plain = _regular(plain, relaxed)
    plain = plain if "turns" in findings else recovered_axes(plain, relaxed)
    return Undone(_with_plain_names(plain), frozenset(findings))


def _without_cooperation(kernel: ir.Kernel, relaxed: bool) -> tuple[ir.Kernel, set[str]]:
    if not parts_of(kernel)[1] or contains(kernel.body, ir.Fence | ir.BlockVote | ir.GpuOnly):
        raise Illegal("fences and votes are not undone")
    own, ordered = kernel.buffers_in(ir.Space.SHARED), barriers.ordered_arguments(kernel)
    kernel = without_shuffles(without_queues(with_steps_written_out(kernel)))
    kernel = in_digits(whole := simplify(kernel))
    require_no_race(kernel)
    passed = kernel.buffers_in(ir.Space.SHARED) - own
    if passed and len(parts_of(kernel)[1]) > len(parts_of(whole)[1]) > 1:
        # Warps cut the rows of the block in two, and a tile's halo is then hard to tell.
        kernel = in_digits(simplify(without_tiles(whole)))

    findings = {"copy"} if own - kernel.buffers_in(ir.Space.SHARED) else set()
    kernel, totals = without_trees(without_unused_work(kernel), relaxed)
    findings |= set(totals.values())
    if any(isinstance(s, ir.Atomic) and s.array in own for s in statements(kernel.body)):
        findings.add("reduction")
        kernel = without_own_tables(kernel, relaxed)
    before = kernel.buffers_in(ir.Space.SHARED)
    kernel = simplify(without_copies(simplify(kernel), totals.keys(), passed))
    findings |= {"copy"} if before - kernel.buffers_in(ir.Space.SHARED) else set()
    if passed & kernel.buffers_in(ir.Space.SHARED):
        raise Illegal("a shuffle is neither a copy nor part of a reduction or a scan")

    kernel = barriers.with_independent_threads_apart(kernel, ordered)
    findings.add("turns" if parts_of(kernel)[1] else "axis")
    return _as_work_items(kernel, totals, ordered), findings


def _as_work_items(kernel: ir.Kernel, totals: dict[str, str], ordered: set[str]) -> ir.Kernel:
    blocks, digits, work = parts_of(kernel)
    if digits:
        sums = {name for name, kind in totals.items() if kind == "reduction"}
        meeting = kernel.buffers_in(ir.Space.SHARED) | ordered
        work = barriers.without_needless_barriers(without_partials(work, sums), meeting)
        kernel = in_turns(with_work(kernel, work), totals.keys() - sums)
    else:
        axes = [replace(loop, binding=ir.Binding.ITEMS) for loop in blocks]
        kernel = replace(kernel, body=nested(axes, barriers.without_barriers(work)))
    return replace(kernel, body=rewrite_each(ir.Atomic, kernel.body, without_block_scope))


def _regular(kernel: ir.Kernel, relaxed: bool) -> ir.Kernel:
    kernel = guards.with_edges_outside(unjammed(without_unused_work(kernel)))
    kernel = guards.without_idle_trips(merging.with_serial_loops_merged(kernel), relaxed)
    kernel = fold_grid_stride_loops(merging.with_axes_merged(kernel))
    return keep_in_registers(tighten_loops(count_loops(kernel)))


def _with_plain_names(kernel: ir.Kernel) -> ir.Kernel:
    """Its axes are no longer blocks and threads."""
    axes = (axis.counter.name for axis in reversed(perfect_nest(kernel.body, ir.Binding.ITEMS)[0]))
    return with_names(kernel, {a: f"item_{letter}" for a, letter in zip(axes, "xyz", strict=False)})
