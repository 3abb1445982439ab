"""Prints one version of one of a program's kernels, to be called inside its parallel region."""

from collections.abc import Mapping, Set

from tilewright import ir
from tilewright.analysis.effects import has_loop
from tilewright.backends.cpu.compiler import CpuCompiler
from tilewright.backends.cpu.printer import CpuPrinter
from tilewright.backends.cpu.programs.bands import Bands, bands_of
from tilewright.backends.cpu.programs.footprints import footprint_lines, may_wrap
from tilewright.backends.cpu.target import CpuTarget
from tilewright.backends.interface.compiler import Unit
from tilewright.emit.names import c_name
from tilewright.emit.printer import comment
from tilewright.schedule.recipe import Recipe
from tilewright.transforms.nests import perfect_nest
from tilewright.transforms.programs.sites import Site

BRIEF_THREADS = 1 << 17


class PartCompiler(CpuCompiler):
    """`changing` are the arrays that anything in the program writes."""

    def __init__(self, target: CpuTarget, site: Site, changing: Set[str]) -> None:
        super().__init__(target)
        self.site = site
        arrays = site.problem.sizes
        self.changing = {a for a in arrays if not changing.isdisjoint(site.pointers.arrays(a))}
        self.widths: set[int] = set()
        self.banded: set[str] = set()  # the entries that run a band of rows at a time

    def source(self, unit: Unit, problem: ir.Problem, lanes: int | None, recipe: Recipe) -> str:
        self.widths |= {lanes} if lanes else set()
        lane_bytes = self.target.vector_bytes // (lanes or 1)
        bands = bands_of(unit.kernel, problem, recipe) if self.site.launch.wave else None
        printer = _PartPrinter(unit.kernel, lane_bytes, restrict=bool(recipe))
        printer.keeps_shares = _is_brief(self.site)
        printer.lines += comment(unit.heading)
        if bands:
            self.banded.add(unit.entry)
            printer.in_bands(unit.entry, bands, self.changing)
        else:
            printer.on_one_core(unit.entry)
        return "\n".join(printer.lines) + "\n"


def _is_brief(site: Site) -> bool:
    """Whether it is repeated, and finding its data where it left them matters more than balance."""
    launch = site.problem.launch
    is_small = launch.blocks * launch.threads_per_block <= BRIEF_THREADS
    return is_small and site.runs > 1 and not has_loop(site.launch.kernel.body)


class _PartPrinter(CpuPrinter):
    bands: Bands | None = None

    def in_bands(self, entry: str, bands: Bands, changing: Set[str]) -> None:
        """The kernel for a band of rows, and the record of one launch that the wavefront takes."""
        self.bands = bands
        self.on_one_core(entry, "tw::Rows tw_band")
        parameters = self.kernel.parameters
        arrays = {p.name: n for n, p in enumerate(p for p in parameters if p.is_array)}
        given = (
            f"({p.type.c_name}*)tw_at[{arrays[p.name]}]" if p.is_array else c_name(p.name)
            for p in parameters
        )
        axes = ", ".join(
            f"{{{self.arguments([it.items, it.count])}, {it.length}, {it.slack}}}"
            for it in bands.axes
        )
        self.line("")
        with self.braces(f"struct {entry}_bands"):
            self.line(f"void* tw_arrays[{max(len(arrays), 1)}];")
            for parameter in (p for p in parameters if not p.is_array):
                self.line(f"{parameter.type.c_name} {c_name(parameter.name)};")
            self.line(f"static constexpr bool tw_wraps = {str(may_wrap(bands)).lower()};")
            self.line(f"static constexpr double tw_work_of_row = {bands.work_of_row:.0f};")
            self.line(f"tw::Shape tw_shape() const {{ return {{{axes}}}; }}")
            with self.braces("void tw_run(void* const* tw_at, tw::Rows tw_band) const"):
                self.line(f"{entry}({''.join(f'{it}, ' for it in given)}tw_band);")
            boxes = "tw::Span tw_outer, tw::Span tw_inner, tw::Footprint& tw_out"
            with self.braces(f"void tw_touch({boxes}) const"):
                for text in footprint_lines(bands, arrays, changing, self.text):
                    self.line(text)
        self.lines[-1] += ";"

    def share_among_cores(self, loop: ir.For, owned: Mapping[str, ir.Var]) -> None:
        if not self.bands:
            return super().share_among_cores(loop, owned)
        loops, body = perfect_nest((loop,), ir.Binding.BLOCKS)
        rows, rest = loops[: len(self.bands.axes)], loops[len(self.bands.axes) :]
        for other in rest:  # What neighbouring rows share is then used again sooner.
            self.line(self.loop_header(other))
        header = "long long tw_row = tw_band.first; tw_row < tw_band.end; tw_row++"
        values = ["tw_row"]
        if len(rows) > 1:
            header = f"tw::Panels tw_row(tw_band, {self.text(rows[1].count)}); tw_row.next();"
            values = ["tw_row.outer", "tw_row.inner"]
        with self.braces(f"for ({header})"):
            for counter, value in zip((row.counter for row in rows), values, strict=True):
                self.line(f"const {self.type_name(counter.type)} {self.text(counter)} = {value};")
            self.block(body, owned)
        return None
