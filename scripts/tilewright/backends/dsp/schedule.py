"""The recipe that carries out a plan on a DSP: a CPU's, with transfers in place of copies."""

from collections.abc import Iterator

from tilewright.backends.cpu.schedule import CpuSchedule
from tilewright.schedule.plans import SCALAR_SCRATCHPAD
from tilewright.schedule.steps import common as steps
from tilewright.schedule.steps.common import Step


class DspSchedule(CpuSchedule):
    def steps(self) -> Iterator[Step]:
        yield from (step for step in super().steps() if not isinstance(step, steps.VectoriseCopies))
        if not any(candidate.sections for candidate in self.moved):
            return
        yield steps.Transfer()
        for candidate in self.moved:
            if self.levels[candidate.name] == SCALAR_SCRATCHPAD:
                yield steps.KeepScalar(candidate.array)
        if self.shape.rotating:
            yield steps.Rotate()
