"""Prints a program as CUDA: the versions of each launch, and then one host function.

    extern "C" __global__ void step_tuned(...) { ... }
    extern "C" __global__ void step_general(...) { ... }

    template <class tw_Run> void heat_tuned_host(tw_Run& tw_run, float* u, int n, int steps) {
        while (t < steps) {
            if ((size_t)u % 16 == 0) tw_run.launch(TW_KERNEL(step_tuned), {n / 512}, {128}, 0, u);
            else tw_run.launch(TW_KERNEL(step_general), {(n + 255) / 256}, {256}, 0, u);
        }
    }

The text has no header. Whoever builds it gives it a run: `templates/program_run.hpp` is a GPU's,
and `emulated_run.hpp` is the emulator's.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tilewright import ir
from tilewright.analysis.programs.pointers import allocations_in, pointers_at
from tilewright.backends.cuda.occupancy import grid_misfit
from tilewright.backends.emitting import emit_recipe
from tilewright.backends.interface.compiler import Compiler, Unit
from tilewright.backends.programs import Version, versions_of, with_limits
from tilewright.emit.emitted import Emitted, Parts, Specialisation
from tilewright.emit.host import HostPrinter
from tilewright.emit.names import c_name
from tilewright.emit.printer import comment
from tilewright.ir.build import cast, scalar_of, wide
from tilewright.ir.functions import FUNCTIONS, ROUNDED_OPERATORS
from tilewright.problem.syntax import EXTREMES, Node, Operation, parse
from tilewright.schedule.recipe import GENERAL
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.sites import Site, sites_of

_EMULATED_RUN = Path(__file__).with_name("emulated_run.hpp")
_OPERATORS = {name: op for op, name in ROUNDED_OPERATORS.items()}
_LINE = 100


def emit_program(
    unit: Unit, problem: ir.Problem, assumes: Specialisation | None, compiler: Compiler[Any]
) -> Emitted:
    sites = sites_of(unit.kernel, problem)
    for site in (it for it in sites.values() if assumes and it.runs and not it.launch.recipes):
        if cause := grid_misfit(site.problem.launch.grid, site.problem.launch.block):
            raise Illegal(f"`{site.name}` can't be launched, as {cause}")
    printer = _Printer(unit.kernel, sites, compiler)
    entry = f"{unit.entry}_host"  # A kernel may have the name of its host function.
    printer.function(entry)
    versions = [version for own in printer.versions.values() for version in own]
    kernels = (version.emitted.source for version in versions)
    source = "\n".join(
        [
            *comment(unit.heading),
            *("", "#ifdef __CUDACC__", *kernels, "#endif", ""),
            *("#ifndef __CUDACC_RTC__", *printer.lines, "#endif", ""),
        ]
    )
    emitted = {name: tuple(it.emitted for it in own) for name, own in printer.versions.items()}
    flat = (
        f"{_EMULATED_RUN.read_text(encoding='utf-8')}#line 1\n{source}",
        f"tw_Entry<&{entry}<tw_Emulated>>::call",
    )
    parts = Parts(unit.kernel, {name: it.problem.launch for name, it in sites.items()}, emitted)
    return Emitted(source, entry, None, with_limits(assumes, versions), flat=flat, parts=parts)


class _Printer(HostPrinter):
    printf, flush = "printf", ""

    def __init__(
        self, program: ir.Kernel, sites: Mapping[str, Site], compiler: Compiler[Any]
    ) -> None:
        super().__init__(program)
        self.sites, self.allocations = sites, allocations_in(program.body)
        self.versions = {name: self.versions_for(site, compiler) for name, site in sites.items()}
        on_host = {name for name, it in self.allocations.items() if it.on_host}
        places = pointers_at(program.body).values()
        pairs = {pair for place in places for state in place.states for pair in state}
        elsewhere = {pointer for pointer, array in pairs if array not in on_host}
        self.on_host = on_host | {pointer for pointer, _ in pairs} - elsewhere

    def versions_for(self, site: Site, compiler: Compiler[Any]) -> list[Version]:
        """A GPU may yet turn down the last, for its alignment or its shared memory."""
        versions = versions_of(site, compiler)
        if any(version.emitted.convention for version in versions):
            raise Illegal(f"`{site.name}` needs a texture or a global, which programs can't set")
        if any(self.tests(site, versions[-1])):
            versions.append(Version(emit_recipe(site.problem, GENERAL, compiler.target, compiler)))
        return versions

    def function(self, entry: str) -> None:
        self.line("template <class tw_Run>")
        with self.braces(f"void {entry}({', '.join(['tw_Run& tw_run', *self.parameters('')])})"):
            self.host_function()

    def launch(self, stmt: ir.LaunchKernel) -> None:
        site = self.sites[stmt.kernel.name]
        *tuned, last = self.versions[site.name]
        if not tuned:
            return self.start(site, last.emitted)
        for number, version in enumerate(tuned):
            opening = "} else if (" if number else "if ("
            tests = list(self.tests(site, version))
            is_long = len(" && ".join(tests)) + 4 * self.depth > _LINE
            between = f" &&\n{'    ' * self.depth}{' ' * len(opening)}" if is_long else " && "
            self.line(f"{opening}{between.join(tests)}) {{")
            self.start(site, version.emitted, indent=1)
        self.line("} else {")
        self.start(site, last.emitted, indent=1)
        self.line("}")
        return None

    def tests(self, site: Site, version: Version) -> Iterator[str]:
        emitted = version.emitted
        if not (assumes := emitted.specialisation):
            return
        if version.guard != ir.TRUE:
            yield self.text(version.guard, context=2)
        yield from (f"(const void*){c_name(a)} != {c_name(b)}" for a, b in version.distinct)
        for name in site.problem.sizes if assumes.alignment > 1 else ():
            if not site.pointers.arrays(name) <= self.allocations.keys():
                yield f"(size_t){c_name(name)} % {assumes.alignment} == 0"
        if (shared := _launch_of(site, emitted).shared_bytes) != ir.Const(0, ir.Scalar.I64):
            yield f"tw_run.fits(TW_KERNEL({emitted.entry}), {self.text(shared)})"

    def start(self, site: Site, emitted: Emitted, indent: int = 0) -> None:
        launch, margin = _launch_of(site, emitted), "    " * indent
        shape = (
            f"{self.axes(launch.grid)}, {self.axes(launch.block)}, {self.text(launch.shared_bytes)}"
        )
        names = [c_name(parameter.name) for parameter in site.problem.kernel.parameters]
        self.line(
            f"{margin}tw_run.launch(TW_KERNEL({emitted.entry}), {shape}{',' if names else ');'}"
        )
        if names:
            self.line(f"{margin}              {', '.join(names)});")

    def axes(self, axes: Sequence[ir.Expr]) -> str:
        while len(axes) > 1 and isinstance(last := axes[-1], ir.Const) and last.value == 1:
            axes = axes[:-1]
        signed = (cast(it, ir.Scalar.I64) if it.type is ir.Scalar.U64 else it for it in axes)
        return f"{{{self.arguments(list(signed))}}}"

    def statement(self, stmt: ir.Stmt, owned: Mapping[str, ir.Var]) -> None:
        match stmt:
            case ir.Allocate():
                self.line(f"{self.allocation(stmt)};")
            case ir.Store(array, index, value) if array not in self.on_host:
                place = ir.Address(array, index, scalar_of(value.type))
                self.line(f"tw_run.write({self.arguments([place, value])});")
            case _:
                super().statement(stmt, owned)

    def allocation(self, stmt: ir.Allocate) -> str:
        given = f"{c_name(stmt.array)}, {self.text(stmt.count)}"
        return f"tw_run.allocate{'_on_host' * stmt.on_host}({given})"

    def free(self, stmt: ir.Free) -> None:
        self.line(f"tw_run.release({c_name(stmt.array)});")

    def transfer(self, stmt: ir.Memcpy | ir.Memset) -> None:
        if isinstance(stmt, ir.Memcpy):
            self.line(f"tw_run.copy({self.arguments([stmt.target, stmt.source, stmt.count])});")
            return
        item = ir.Var("tw_item", ir.Scalar.I64)
        store = ir.Store(stmt.target.array, wide("+", stmt.target.index, item), stmt.value)
        self.statement(ir.For(item, cast(stmt.count, item.type), (store,)), {})

    def text(self, expr: ir.Expr, context: int = 0) -> str:
        if isinstance(expr, ir.Load) and expr.array not in self.on_host:
            return f"tw_run.read(&{super().text(expr)})"
        return super().text(expr, context)

    def stop(self, stmt: ir.Stop) -> str:
        return super().stop(stmt).replace("tw_stop", "tw_run.stop", 1)

    def call(self, call: ir.Call) -> str:
        """The host compiler's own built-ins need no header."""
        name, type, given = call.function, scalar_of(call.type), call.arguments
        first, zero = given[0], ir.Const(0, scalar_of(given[0].type))
        spelt: ir.Expr
        if name in FUNCTIONS and (libm := FUNCTIONS[name].libm):
            return f"__builtin_{libm}{'f' * (type is ir.Scalar.F32)}({self.arguments(given)})"
        if name == "bitcast":
            return f"__builtin_bit_cast({type.c_name}, {self.text(first)})"
        if name in _OPERATORS:
            spelt = ir.Binary(_OPERATORS[name], *given)
        elif name in ("min", "max"):
            spelt = ir.Select(ir.Binary("<" if name == "min" else ">", *given), *given)
        elif name == "abs":
            spelt = ir.Select(ir.Binary("<", first, zero), ir.Unary("-", first), first)
        elif name == "rsqrt":
            spelt = ir.Binary("/", ir.Const(1.0, type), ir.Call("sqrt", given, type))
        else:
            raise Illegal(f"the host function needs `{name}`, which only kernels have on `cuda`")
        return f"({self.text(spelt)})"

    def atomic(self, stmt: ir.Atomic) -> str:
        raise Illegal("the host function has an atomic operation")

    def unroll_pragma(self, factor: int) -> str:
        return ""


def _launch_of(site: Site, emitted: Emitted) -> ir.LaunchKernel:
    """The site's own, with the grid and the block of a tuned version."""
    if not (formula := emitted.formula):
        return site.launch
    types = {parameter.name: parameter.type for parameter in site.problem.kernel.parameters}

    def whole(node: Node) -> ir.Expr:
        if isinstance(node, str):
            return cast(ir.Var(node, types[node]), ir.Scalar.I64)
        if not isinstance(node, Operation):
            return ir.Const(int(node), ir.Scalar.I64)
        sides = whole(node.left), whole(node.right)
        is_call = node.symbol in EXTREMES
        return ir.Call(node.symbol, sides, ir.Scalar.I64) if is_call else wide(node.symbol, *sides)

    grid, block = (
        tuple(whole(parse(it)) for it in axes) for axes in (formula.grid or (), formula.block)
    )
    return replace(
        site.launch, grid=grid, block=block, shared_bytes=whole(parse(formula.shared_bytes))
    )
