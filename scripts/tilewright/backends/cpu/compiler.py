"""Prints a kernel as C++ with OpenMP and SIMD vectors."""

from tilewright.backends.cpu.batches import with_batches
from tilewright.backends.cpu.even_blocks import EvenPrinter, block_instructions
from tilewright.backends.cpu.general import in_vectors
from tilewright.backends.cpu.printer import CpuPrinter, preamble
from tilewright.backends.cpu.shared_products import with_products_shared
from tilewright.backends.cpu.target import CpuTarget
from tilewright.backends.host.compiler import HostCompiler, require_split
from tilewright.backends.interface.compiler import Unit
from tilewright.emit.emitted import Emitted, Specialisation
from tilewright.emit.printer import comment
from tilewright.ir import Binding, Kernel, Problem
from tilewright.schedule.recipe import GENERAL, Recipe
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import grid_of, perfect_nest
from tilewright.transforms.simd.extremes import with_extremes
from tilewright.transforms.simplify.angles import with_paired_angles
from tilewright.transforms.simplify.invariants import with_calls_hoisted
from tilewright.transforms.simplify.reciprocals import with_reciprocals


class CpuCompiler(HostCompiler[CpuTarget]):
    def general_source(self, unit: Unit, problem: Problem) -> str:
        kernel, lanes = in_vectors(unit.kernel, problem, self.target.vector_bytes)
        unit = unit._replace(kernel=with_paired_angles(kernel) if problem.relaxed else kernel)
        return self.source(unit, problem, lanes, GENERAL)

    def tuned(
        self, unit: Unit, problem: Problem, recipe: Recipe, assumes: Specialisation
    ) -> Emitted:
        blocks, body = perfect_nest(grid_of(unit.kernel), Binding.BLOCKS)
        if unit.kernel.body and not blocks:
            raise Illegal("no loop is shared among the cores")
        require_split(body)
        widths = {getattr(step, "lanes", 0) for step in recipe} - {0}
        if len(widths) > 1:
            raise Illegal("all vectors of a kernel have the same number of lanes")
        lanes = max(widths, default=None)
        unit = unit._replace(kernel=with_extremes(unit.kernel)) if lanes else unit
        if lanes and problem.relaxed:
            unit = unit._replace(kernel=self._with_quick_arithmetic(unit.kernel, lanes))
        return Emitted(self.source(unit, problem, lanes, recipe), unit.entry, None, assumes)

    def program(self, unit: Unit, problem: Problem, assumes: Specialisation | None) -> Emitted:
        from tilewright.backends.cpu.programs.source import program_source  # It imports this.

        return program_source(unit, problem, assumes, self.target)

    def _with_quick_arithmetic(self, kernel: Kernel, lanes: int) -> Kernel:
        width = self.target.vector_bytes
        kernel = with_reciprocals(with_calls_hoisted(kernel), width)
        return with_batches(with_products_shared(with_paired_angles(kernel)), width // lanes)

    def source(self, unit: Unit, problem: Problem, lanes: int | None, recipe: Recipe) -> str:
        lane_bytes = self.target.vector_bytes // (lanes or 1)
        printer: CpuPrinter
        if recipe and (instructions := block_instructions(unit.kernel)):
            printer = EvenPrinter(unit.kernel, lane_bytes, instructions)
        else:
            printer = CpuPrinter(unit.kernel, lane_bytes, restrict=bool(recipe))
        printer.lines += [*comment(unit.heading), *preamble(lanes, strict=not problem.relaxed), ""]
        printer.function(unit.entry)
        return "\n".join(printer.lines) + "\n"
