"""Builds a kernel as a shared library, in which one core runs a whole block."""

from abc import abstractmethod
from dataclasses import replace
from pathlib import Path

from tilewright.analysis.effects import synchronises
from tilewright.backends.interface.compiler import Binary, Compiler, Unit
from tilewright.backends.interface.target import T, Target
from tilewright.emit.emitted import Emitted
from tilewright.ir import Binding, Body, For, Kernel, Launch, Problem
from tilewright.ir.walk import statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.grid import Grid, with_block_loops
from tilewright.transforms.normalise.decisions import cut_long_decisions
from tilewright.transforms.normalise.jumps import remove_jumps
from tilewright.workers.cxx import build_library


class HostCompiler(Compiler[T]):
    @abstractmethod
    def general_source(self, unit: Unit, problem: Problem) -> str:
        """Of a kernel whose blocks and work-items are loops."""

    def general(self, unit: Unit, problem: Problem, launch: Launch | None) -> Emitted:
        kernel = remove_jumps(cut_long_decisions(unit.kernel))
        looped = with_block_loops(kernel, Grid.of(launch) if launch else None, Binding.ITEMS)
        source = self.general_source(unit._replace(kernel=looped), problem)
        return Emitted(source, unit.entry, None, None)

    def at_launch(self, problem: Problem) -> Kernel:
        room = problem.launch.shared_bytes
        buffers = (
            replace(buffer, size=max(room // buffer.type.size, 1))
            if buffer.size is None
            else buffer
            for buffer in problem.kernel.buffers
        )
        return replace(problem.kernel, buffers=tuple(buffers))

    def compile(self, emitted: Emitted, problem: Problem, cache: Path) -> Binary:
        library = host_library(self.target, emitted.source, problem.relaxed, cache / "libraries")
        return Binary(emitted, emitted.launch or problem.launch, library)


def require_split(body: Body) -> None:
    for stmt in statements(body):
        if isinstance(stmt, For) and stmt.binding is Binding.ITEMS and synchronises(stmt.body):
            raise Illegal("the loops over work-items were not split at barriers")


def host_library(target: Target, source: str, relaxed: bool, cache: Path) -> Path:
    return build_library([source], [*target.flags(relaxed), f"-I{target.headers}"], cache)
