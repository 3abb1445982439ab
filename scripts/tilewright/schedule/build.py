"""Applies a recipe to a problem and prints the result."""

from dataclasses import replace

from tilewright.analysis.effects import synchronises, touched_arrays
from tilewright.backends import CpuTarget, CudaTarget, DspTarget, Target
from tilewright.backends.cpu.printer import cpu_source
from tilewright.backends.dsp.printer import dsp_source
from tilewright.emit.cuda import cuda_source
from tilewright.emit.emitted import Emitted, Specialisation
from tilewright.ir import Binding, Body, For, Kernel, Launch, Problem, Scalar, Space
from tilewright.ir.walk import statements
from tilewright.schedule.obstacles import why_only_general
from tilewright.schedule.recipe import Recipe, describe
from tilewright.schedule.steps.common import Specialise
from tilewright.transforms.errors import Illegal
from tilewright.transforms.gpu.breaks import with_breaks
from tilewright.transforms.gpu.threads import launch_on_gpu
from tilewright.transforms.grid import with_block_loops
from tilewright.transforms.loops.fission import split_at_barriers
from tilewright.transforms.loops.points import unrolled_if_short
from tilewright.transforms.nests import grid_of, perfect_nest
from tilewright.transforms.normalise.givens import tested_for_null
from tilewright.transforms.normalise.jumps import remove_jumps
from tilewright.transforms.normalise.specialise import readable_parts_of, sizes_of, specialise
from tilewright.transforms.simd.extremes import with_extremes
from tilewright.transforms.simplify.tidy import without_single_trips

# CUDA's allocators give 256 bytes; a view that has less takes the general path.
GPU_ALIGNMENT = 16


def emit_recipe(problem: Problem, recipe: Recipe, target: Target) -> Emitted:
    """Raises `Illegal` if a step refuses."""
    if not recipe:
        return _general(problem.kernel, target)
    kernel = without_single_trips(apply_recipe(problem, recipe))
    is_open = _is_open(recipe)
    entry = f"{kernel.name}_tuned"
    assumes = Specialisation({}, problem.launch, 1, True) if is_open else _assumptions(problem)
    fixed = "".join(f"{name} = {value}, " for name, value in assumes.scalars.items())
    fixed += "".join(f"{name} as initialised, " for name in sorted(assumes.defaults))
    heading = [
        f"{kernel.name}: tuned by Tilewright for {target.device}.",
        f"Needs {fixed}arrays that don't overlap. The recipe:",
        *(f"  {number}. {text}" for number, text in enumerate(describe(recipe), 1)),
    ]
    if isinstance(target, CpuTarget):
        _require_cpu_form(kernel)
        lanes = {getattr(step, "lanes", 0) for step in recipe} - {0}
        if len(lanes) > 1:
            raise Illegal("all vectors of a kernel have the same number of lanes")
        source = cpu_source(
            with_extremes(kernel) if lanes else kernel,
            entry,
            heading,
            lanes=max(lanes, default=None),
            restrict=True,
            strict=not problem.relaxed,
        )
        return Emitted(source, entry, None, assumes)
    if isinstance(target, DspTarget):
        _require_dsp_form(kernel, recipe, target, problem.launch.shared_bytes)
        source = dsp_source(kernel, entry, heading, target, scratchpads=True)
        return Emitted(source, entry, None, assumes)
    kernel, launch = launch_on_gpu(kernel, problem.launch.shared_bytes)
    alignment = Scalar.F64.size if is_open else GPU_ALIGNMENT
    source = cuda_source(with_breaks(kernel), entry, heading, launch=launch, alignment=alignment)
    return Emitted(source, entry, launch, replace(assumes, alignment=alignment))


def _assumptions(problem: Problem) -> Specialisation:
    needed = touched_arrays(specialise(problem).body) | tested_for_null(problem.kernel)
    parts = readable_parts_of(problem)
    lengths = {name: part.length for name, part in parts.items() if name in needed}
    sizes = sizes_of(problem)
    return Specialisation(sizes, problem.launch, 1, lengths=lengths, defaults=problem.defaulted)


def _is_open(recipe: Recipe) -> bool:
    """Whether its code is for any sizes and launch."""
    return getattr(recipe[0], "open_sized", False)


def build_at_launch(problem: Problem, recipe: Recipe, target: Target) -> Emitted:
    """As `emit_recipe`, but the code has the problem's launch whatever its caller's is."""
    if not isinstance(target, CudaTarget):
        problem = replace(problem, kernel=_with_sized_buffers(problem))
    if recipe:
        return emit_recipe(problem, recipe, target)
    return _general(problem.kernel, target, problem.launch)


def _with_sized_buffers(problem: Problem) -> Kernel:
    room = problem.launch.shared_bytes
    buffers = (
        replace(buffer, size=max(room // buffer.type.size, 1)) if buffer.size is None else buffer
        for buffer in problem.kernel.buffers
    )
    return replace(problem.kernel, buffers=tuple(buffers))


def apply_recipe(problem: Problem, recipe: Recipe) -> Kernel:
    if not (isinstance(recipe[0], Specialise) or _is_open(recipe)):
        raise Illegal("a recipe starts by specialising")
    if reason := why_only_general(problem.kernel):
        raise Illegal(reason)
    kernel = problem.kernel
    for step in recipe:
        kernel = step.apply(kernel, problem)
    return kernel


def _require_cpu_form(kernel: Kernel) -> None:
    blocks, body = perfect_nest(grid_of(kernel), Binding.BLOCKS)
    if kernel.body and not blocks:
        raise Illegal("no loop is shared among the cores")
    _require_split(body)


def _require_dsp_form(kernel: Kernel, recipe: Recipe, target: DspTarget, shared_bytes: int) -> None:
    _require_split(kernel.body)
    if {getattr(step, "lanes", target.lanes) for step in recipe} != {target.lanes}:
        raise Illegal(f"the vector unit has {target.lanes} lanes")
    free = {"vector": target.vector_scratchpad_bytes, "scalar": target.scalar_scratchpad_bytes}
    touched = touched_arrays(kernel.body)
    for buffer in kernel.buffers:
        if buffer.name in touched and buffer.space is not Space.CONSTANT:
            size = shared_bytes if buffer.size is None else buffer.size * buffer.type.size
            free["scalar" if buffer.space is Space.SCALAR else "vector"] -= target.room_for(size)
    for pad, left in free.items():
        if left < 0:
            raise Illegal(f"its buffers are {-left} bytes too large for the {pad} scratchpad")


def _require_split(body: Body) -> None:
    for stmt in statements(body):
        if isinstance(stmt, For) and stmt.binding is Binding.ITEMS and synchronises(stmt.body):
            raise Illegal("the loops over work-items were not split at barriers")


def _general(kernel: Kernel, target: Target, launch: Launch | None = None) -> Emitted:
    entry = f"{kernel.name}_{'tuned' if launch else 'general'}"
    scope = "at a fixed launch" if launch else "right for any arguments and launch"
    heading = [f"{kernel.name}: Tilewright's general mapping, {scope}."]
    kernel = remove_jumps(unrolled_if_short(kernel) if isinstance(target, CudaTarget) else kernel)
    if isinstance(target, CpuTarget | DspTarget):
        kernel = split_at_barriers(with_block_loops(kernel, launch, Binding.ITEMS))
    if isinstance(target, CpuTarget):
        source = cpu_source(kernel, entry, heading, lanes=None, restrict=False, strict=False)
    elif isinstance(target, DspTarget):
        source = dsp_source(kernel, entry, heading, target, scratchpads=False)
    else:
        source = cuda_source(with_breaks(kernel), entry, heading, launch=None, alignment=1)
    return Emitted(source, entry, launch if isinstance(target, CudaTarget) else None, None)
