"""Prints a kernel as CUDA, and builds it with NVRTC."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tilewright.analysis.effects import is_ordered, written_arrays
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.shared_layout import dynamic_shared_bytes
from tilewright.backends.cuda.model.prediction import model_identity, predicted_ms, sampled
from tilewright.backends.cuda.model.sample.walk import NoSample
from tilewright.backends.cuda.occupancy import grid_misfit, misfit, occupancy
from tilewright.backends.cuda.programs.estimates import (
    greatest_needs,
    kernels_of,
    sampled_launches,
    total_ms,
)
from tilewright.backends.cuda.programs.images import OwnImage, ProgramImage, build_program
from tilewright.backends.cuda.programs.text import emit_program
from tilewright.backends.cuda.target import CudaTarget
from tilewright.backends.cuda.toolkit.cubins import cached_cubin
from tilewright.backends.cuda.toolkit.nvcc import build_with_nvcc
from tilewright.backends.cuda.toolkit.nvrtc import Cubin
from tilewright.backends.cuda.toolkit.sass import main_loop
from tilewright.backends.emitting import emit_recipe
from tilewright.backends.interface.compiler import Binary, Compiler, Unit
from tilewright.diagnostics import ToolError
from tilewright.emit.cuda import constants_scope, cuda_source
from tilewright.emit.cuda_arrays import Placement
from tilewright.emit.emitted import Emitted, Specialisation
from tilewright.emulator.usertext.original import NVRTC_OPTIONS
from tilewright.ir import Copy, Kernel, Launch, Problem
from tilewright.ir.walk import statements
from tilewright.problem.spec import LaunchSpec
from tilewright.schedule.recipe import GENERAL, Recipe
from tilewright.transforms.errors import Illegal
from tilewright.transforms.gpu.breaks import with_breaks
from tilewright.transforms.gpu.threads import launch_on_gpu
from tilewright.transforms.loops.points import unrolled_if_short
from tilewright.transforms.normalise.jumps import remove_jumps
from tilewright.verify.inputs import Inputs
from tilewright.workers.errors import CompileError

# CUDA's allocators give 256 bytes; a view that has less takes the general path.
_ALIGNMENT = 16
_DISPLACED = "`{}` is read from global memory: constant memory serves a warp one index at a time."


class CudaCompiler(Compiler[CudaTarget]):
    def general(self, unit: Unit, problem: Problem, launch: Launch | None) -> Emitted:
        kernel = with_breaks(remove_jumps(unrolled_if_short(unit.kernel)))
        source = cuda_source(kernel, unit.entry, unit.heading, launch=None, alignment=1)
        return Emitted(source, unit.entry, launch, None)

    def tuned(
        self, unit: Unit, problem: Problem, recipe: Recipe, assumes: Specialisation
    ) -> Emitted:
        if any(buffer.open_size for buffer in unit.kernel.buffers):
            raise Illegal("shared memory has no room for a tile that grows with the sizes")
        kernel, blocks, threads = launch_on_gpu(unit.kernel)
        assert kernel.shared_bytes
        shared = Facts().polynomial(kernel.shared_bytes) + dynamic_shared_bytes(kernel, 0)
        launch = Launch((blocks.example, 1, 1), (threads, 1, 1), shared.example)
        formula = LaunchSpec((str(threads),), grid=(blocks.text(),), shared_bytes=shared.text())
        alignment = _ALIGNMENT if _has_wide_accesses(kernel) else 1
        placement, entry = Placement.of(kernel), unit.entry
        text = partial(cuda_source, with_breaks(kernel), entry, launch=launch, alignment=alignment)
        if is_ordered(problem.kernel.body):
            text = partial(text, exchanged=written_arrays(kernel.body))
        notes = [_DISPLACED.format(name) for name in placement.displaced]
        convention = placement.convention(kernel, constants_scope(entry))
        return Emitted(
            text([*unit.heading, *notes], placement=placement),
            entry,
            launch,
            replace(assumes, alignment=alignment),
            formula,
            convention=convention,
            flat=(text([]), entry) if convention else None,
        )

    def program(self, unit: Unit, problem: Problem, assumes: Specialisation | None) -> Emitted:
        return emit_program(unit, problem, assumes, self)

    def compile(self, emitted: Emitted, problem: Problem, cache: Path) -> Binary:
        kernel = emitted.source, emitted.entry, self.target.architecture, problem.relaxed
        options = *problem.cuda_options, *NVRTC_OPTIONS
        if emitted.parts:
            image = build_program(*kernel, options, cache, for_a_gpu=self.target.present)
            return Binary(emitted, problem.launch, image)
        if problem.kernel.is_program:
            return self._own_program(emitted, problem, cache)
        cubin = cached_cubin(*kernel, options, cache / "cubins", emitted.convention)
        cubin = replace(cubin, is_baseline=emitted.specialisation is None)
        return Binary(emitted, emitted.launch or problem.launch, cubin)

    def _own_program(self, emitted: Emitted, problem: Problem, cache: Path) -> Binary:
        """The general mapping has the same launches, and stands in where nvcc can't build it."""
        cause = "a GPU can't take its OpenCL kernels as they are"
        if self.target.present and emitted.flat:
            try:
                asked = self.target.architecture, problem.relaxed, problem.cuda_options
                library = build_with_nvcc(emitted.source, *asked, cache)
                return Binary(emitted, problem.launch, OwnImage(library))
            except CompileError as error:
                cause = str(error)
        general = emit_recipe(problem, GENERAL, self.target)
        image = self.compile(general, problem, cache).image
        note = f"the general mapping was run in its place, as {cause}" * self.target.present
        return Binary(
            replace(emitted, parts=general.parts), problem.launch, replace(image, note=note)
        )

    def misfit(self, launch: Launch) -> str:
        cause = misfit(self.target, launch.threads_per_block, launch.shared_bytes)
        return cause or grid_misfit(launch.grid, launch.block)

    def resources(self, binary: Binary) -> tuple[dict[str, Any], str]:
        if isinstance(binary.image, OwnImage):
            return {}, ""
        if isinstance(binary.image, ProgramImage):
            needs, cause = greatest_needs(map(self.resources, kernels_of(binary)))
            return needs | {"message": binary.image.note}, cause
        cubin: Cubin = binary.image
        threads = binary.launch.threads_per_block
        shared_bytes = cubin.shared_bytes + binary.launch.shared_bytes
        resident = occupancy(self.target, threads, cubin.registers, shared_bytes, cubin.barriers)
        columns = {
            "registers": cubin.registers,
            "shared_bytes": shared_bytes,
            "occupancy": resident,
        }
        columns |= {"spill_bytes": cubin.spill_bytes, "stack_bytes": cubin.stack_bytes}
        too_many = f"{threads} threads of {cubin.registers} registers don't fit a multiprocessor"
        return columns, "" if resident else misfit(self.target, threads, shared_bytes) or too_many

    def instruction_mix(self, binary: Binary) -> dict[str, int]:
        if not isinstance(binary.image, Cubin):
            return {}
        with suppress(ToolError):
            mix = main_loop(binary.image)
            return {
                "loop_instructions": mix.instructions,
                "loop_arithmetic": mix.arithmetic,
                "loop_memory": mix.memory,
            }
        return {}

    def predictor(self, binary: Binary, inputs: Inputs) -> Callable[[CudaTarget], float] | None:
        with suppress(ToolError, NoSample):
            if binary.emitted.parts:
                return partial(total_ms, sampled_launches(binary, inputs, self.target))
            if isinstance(binary.image, Cubin):
                return partial(predicted_ms, sampled(binary, inputs, self.target))
        return None

    def model_identity(self) -> str:
        return "" if self.target.present else model_identity()


def _has_wide_accesses(kernel: Kernel) -> bool:
    copies = (stmt for stmt in statements(kernel.body) if isinstance(stmt, Copy) and stmt.count > 1)
    arrays = {end.array for copy in copies for end in (copy.target, copy.source)}
    return any(parameter.name in arrays for parameter in kernel.parameters)
