"""The launcher of a `cpu` winner, which knows a processor by its model's name."""

from pathlib import Path

from tilewright.backends.cpu.target import cpu_flags, x86_width_flags
from tilewright.launcher.dispatch import DispatchingLauncher
from tilewright.launcher.manifest import Source


class CpuLauncher(DispatchingLauncher):
    templates = Path(__file__).with_name("templates")
    support = ("launch.hpp", "processor.cpp")
    suffix = ".cpp"

    def start(self, source: Source, symbol: str, launch: str, outcome: str) -> str:
        return f"return {symbol}({', '.join([*self.arguments, 'launch.numbers'])}), {outcome};"

    def flags(self) -> dict[str, str]:
        widest = max(winner.vector_bytes or 0 for winner in self.winners)
        narrowing = " ".join(x86_width_flags(widest))
        return {"flags": " ".join(cpu_flags(self.interface.relaxed)), "x86_flags": narrowing}
