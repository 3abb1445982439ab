"""Prints a kernel as C for a DSP, if it fits the scratchpads."""

from tilewright.analysis.effects import touched_arrays
from tilewright.analysis.indices.assumptions import assume
from tilewright.analysis.indices.facts import Facts
from tilewright.backends.dsp.printer import dsp_source
from tilewright.backends.dsp.target import DspTarget
from tilewright.backends.host.compiler import HostCompiler, require_split
from tilewright.backends.interface.compiler import Unit
from tilewright.emit.emitted import Emitted, Specialisation
from tilewright.ir import Kernel, Problem, Space
from tilewright.schedule.recipe import Recipe
from tilewright.transforms.errors import Illegal
from tilewright.transforms.loops.fission import split_at_barriers


class DspCompiler(HostCompiler[DspTarget]):
    def general_source(self, unit: Unit, problem: Problem) -> str:
        split = unit._replace(kernel=split_at_barriers(unit.kernel))
        return dsp_source(*split, self.target, scratchpads=False)

    def tuned(
        self, unit: Unit, problem: Problem, recipe: Recipe, assumes: Specialisation
    ) -> Emitted:
        require_split(unit.kernel.body)
        lanes = self.target.lanes
        if {getattr(step, "lanes", lanes) for step in recipe} != {lanes}:
            raise Illegal(f"the vector unit has {lanes} lanes")
        assert unit.kernel.shared_bytes
        assume(-Facts().polynomial(unit.kernel.shared_bytes) + problem.launch.shared_bytes)
        self._require_room(unit.kernel, problem.launch.shared_bytes)
        return Emitted(dsp_source(*unit, self.target, scratchpads=True), unit.entry, None, assumes)

    def _require_room(self, kernel: Kernel, shared_bytes: int) -> None:
        dsp, touched = self.target, touched_arrays(kernel.body)
        free = {"vector": dsp.vector_scratchpad_bytes, "scalar": dsp.scalar_scratchpad_bytes}
        for buffer in kernel.buffers:
            if buffer.open_size:
                raise Illegal("a scratchpad has no room for a tile that grows with the sizes")
            if buffer.name in touched and buffer.space is not Space.CONSTANT:
                size = shared_bytes if buffer.size is None else buffer.size * buffer.type.size
                free["scalar" if buffer.space is Space.SCALAR else "vector"] -= dsp.room_for(size)
        for pad, left in free.items():
            if left < 0:
                raise Illegal(f"its buffers are {-left} bytes too large for the {pad} scratchpad")
