"""Counts what a GPU would do for a kernel's text, from a sample of blocks at the problem's size."""

from collections.abc import Mapping
from pathlib import Path

from tilewright.emit.emitted import Emitted, Parts
from tilewright.emulator.executor import HostKernel, Schedule, compile_kernel
from tilewright.emulator.memory import Array, allocate
from tilewright.emulator.traffic import Traffic
from tilewright.ir import Launch, Problem
from tilewright.verify.emitted_cuda import compile_emitted
from tilewright.verify.inputs import arguments_of, constant_arrays
from tilewright.verify.launches import typical_launches
from tilewright.verify.sampling import scattered

_WORK = 10_000_000  # accesses; two blocks run in any case


def count_traffic(
    problem: Problem, emitted: Emitted, cache: Path, arrays: Mapping[str, Array] | None = None
) -> Traffic:
    """Raises `CompileError`, or `Fault`: the blocks are watched too.

    Without `arrays`, all hold zeros. Where contents steer the kernel, give
    `Inputs.arrays(repeating=True)`.
    """
    return _count(*compile_emitted(emitted, problem, cache), problem, arrays)


def count_launches(
    problem: Problem, parts: Parts, cache: Path, arrays: Mapping[str, Array]
) -> list[tuple[float, Traffic]]:
    """As `count_traffic` for a program: that of a few launches, and how many each stands for."""
    return [
        (it.count, count_traffic(it.problem, it.emitted, cache, it.arrays_from(arrays)))
        for it in typical_launches(problem, parts)
    ]


def count_original(
    problem: Problem,
    text: str,
    kernel_expression: str,
    cache: Path,
    arrays: Mapping[str, Array] | None = None,
) -> Traffic:
    """As `count_traffic`, for `Original.text()`."""
    kernel = compile_kernel(text, kernel_expression, cache, watched=True, whole_accesses=True)
    return _count(kernel, problem.launch, problem, arrays)


def _count(
    kernel: HostKernel, launch: Launch, problem: Problem, arrays: Mapping[str, Array] | None
) -> Traffic:
    arrays = arrays or {
        p.name: allocate((problem.sizes[p.name],), p.type.value)
        for p in problem.kernel.parameters
        if p.is_array
    }
    schedule = Schedule(scattered(launch), _WORK, counted=True, trusted=True)
    trace = kernel.launch(launch, arguments_of(problem, arrays), schedule, constant_arrays(problem))
    assert trace.traffic
    return trace.traffic
