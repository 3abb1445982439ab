"""Prints a program as C++: the versions of its kernels, and a host function that calls them."""

from collections.abc import Mapping

from tilewright import ir
from tilewright.analysis.effects import written_arrays
from tilewright.analysis.programs.pointers import allocations_in
from tilewright.backends.cpu.printer import LAUNCH, CpuPrinter, preamble
from tilewright.backends.cpu.programs.parts import PartCompiler
from tilewright.backends.cpu.target import CpuTarget
from tilewright.backends.interface.compiler import Unit
from tilewright.backends.programs import Version, versions_of, with_limits
from tilewright.emit.emitted import Emitted, Specialisation
from tilewright.emit.host import HostPrinter
from tilewright.emit.names import c_name
from tilewright.emit.printer import comment
from tilewright.ir.walk import expressions_of
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.sites import Site, sites_of


def program_source(
    unit: Unit, problem: ir.Problem, assumes: Specialisation | None, target: CpuTarget
) -> Emitted:
    sites, changing = sites_of(unit.kernel, problem), written_arrays(unit.kernel.body)
    compilers = {name: PartCompiler(target, site, changing) for name, site in sites.items()}
    versions = {name: versions_of(sites[name], compilers[name]) for name in sites}
    if len(widths := set[int]().union(*(it.widths for it in compilers.values()))) > 1:
        raise Illegal("all vectors of a program have the same number of lanes")
    banded = set[str]().union(*(it.banded for it in compilers.values()))
    everything = [version for own in versions.values() for version in own]
    printer = _Host(unit.kernel, sites, versions, banded)
    printer.lines += comment(unit.heading)
    printer.lines += preamble(max(widths, default=None), strict=not problem.relaxed)
    printer.lines += [f'#include "tilewright_{"wavefront" if banded else "program"}.h"', ""]
    printer.lines += ["namespace {", "namespace tw_kernels {", ""]
    printer.lines += [*(version.emitted.source for version in everything), "}", "}", ""]
    printer.function(unit.entry)
    source = "\n".join(printer.lines) + "\n"
    return Emitted(source, unit.entry, None, with_limits(assumes, everything))


class _Host(HostPrinter, CpuPrinter):
    def __init__(
        self,
        program: ir.Kernel,
        sites: Mapping[str, Site],
        versions: Mapping[str, list[Version]],
        banded: set[str],
    ) -> None:
        super().__init__(program, 1, restrict=False)
        self.sites, self.versions, self.banded = sites, versions, banded
        self.on_host = {name for name, it in allocations_in(program.body).items() if it.on_host}
        waves = list(dict.fromkeys(it.launch.wave for it in sites.values() if it.launch.wave))
        self.waves = {wave: number for number, wave in enumerate(waves)}

    def function(self, entry: str) -> None:
        kind = "Wavefronts" if self.banded else "Program"
        with self.braces(f'extern "C" void {entry}({", ".join([*self.declared, LAUNCH])})'):
            self.line(f"tw::{kind} tw_program;")
            with self.braces("tw_program.run([&]"):
                self.host_function()
            self.lines[-1] += ");"

    def launch(self, stmt: ir.LaunchKernel) -> None:
        *guarded, last = self.versions[stmt.kernel.name]
        for number, version in enumerate(guarded):
            tests = [f"{c_name(one)} != {c_name(other)}" for one, other in version.distinct]
            tests += [self.text(version.guard, 2)] * (version.guard != ir.TRUE)
            self.line(f"{'else ' * bool(number)}if ({' && '.join(tests)})")
            self.line(f"    {self.start(stmt, version)}")
        self.line(f"{'else ' * bool(guarded)}{self.start(stmt, last)}")

    def start(self, stmt: ir.LaunchKernel, version: Version) -> str:
        parameters = self.sites[stmt.kernel.name].problem.kernel.parameters
        entry = version.emitted.entry
        if stmt.wave and entry in self.banded:
            wave = f"{{{self.waves[stmt.wave]}, {stmt.wave.launches}, {stmt.wave.band_bytes}}}"
            arrays = ", ".join(f"(void*){c_name(p.name)}" for p in parameters if p.is_array)
            scalars = ", ".join(c_name(p.name) for p in parameters if not p.is_array)
            return (
                f"tw_program.queue({wave}, tw_kernels::{entry}_bands{{{{{arrays}}}, {scalars}}});"
            )
        sizes = expressions_of(stmt)[:7]
        numbers = ", ".join(f"(unsigned)({self.text(size)})" for size in sizes)
        # To a kernel, a prefetch counts as a write.
        given = "".join(
            f"{f'({p.type.c_name}*)' * (p.name in self.constant)}{c_name(p.name)}, "
            for p in parameters
        )
        call = f"tw_kernels::{entry}({given}launch)"
        return f"tw_program.launch({{{numbers}}}, [&]({LAUNCH}) {{ {call}; }});"

    def allocation(self, stmt: ir.Allocate) -> str:
        may_fold = any(stmt.array in wave.folded for wave in self.waves)
        count = self.text(stmt.count)
        return f"tw_program.allocate<{stmt.type.c_name}>({count}{', true' * may_fold})"

    def free(self, stmt: ir.Free) -> None:
        self.line(f"tw_program.release({c_name(stmt.array)});")

    def transfer(self, stmt: ir.Memcpy | ir.Memset) -> None:
        self.line("tw_program.finish();")
        routine = "copy" if isinstance(stmt, ir.Memcpy) else "fill"
        self.line(f"tw::{routine}({self.arguments(expressions_of(stmt))});")

    def statement(self, stmt: ir.Stmt, owned: Mapping[str, ir.Var]) -> None:
        if isinstance(stmt, ir.Report):
            self.line("tw_program.finish();")
        super().statement(stmt, owned)

    def text(self, expr: ir.Expr, context: int = 0) -> str:
        if isinstance(expr, ir.Load) and expr.array not in self.on_host:
            return f"tw_program.finished({c_name(expr.array)})[{self.text(expr.index)}]"
        return super().text(expr, context)
