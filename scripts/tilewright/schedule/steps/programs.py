"""Steps that say how a program's launches run. A launch is named by its kernel in normal form."""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.programs.pointers import launches_in
from tilewright.schedule.recipe import describe, from_json
from tilewright.schedule.steps.common import Step
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.sites import rewrite_launches


class TuneLaunch(Step):
    site: str
    recipe: str  # JSON. A later one for the same site stands behind an earlier one.

    def apply(self, kernel: ir.Kernel, problem: ir.Problem) -> ir.Kernel:
        _require_sites(kernel, (self.site,))

        def rule(launch: ir.LaunchKernel) -> ir.Body:
            more = (self.recipe,) * (launch.kernel.name == self.site)
            return (replace(launch, recipes=launch.recipes + more),)

        return rewrite_launches(kernel, rule)

    def describe(self) -> str:
        return f"Tune {self.site}: {' '.join(describe(from_json(self.recipe))[1:])}"


class Wavefront(Step):
    sites: tuple[str, ...]
    launches: int
    band_bytes: int
    folded: tuple[str, ...] = ()

    def apply(self, kernel: ir.Kernel, problem: ir.Problem) -> ir.Kernel:
        _require_sites(kernel, self.sites)
        wave = ir.Wave(self.sites[0], self.launches, self.band_bytes, self.folded)
        return rewrite_launches(
            kernel, lambda it: (replace(it, wave=wave) if it.kernel.name in self.sites else it,)
        )

    def describe(self) -> str:
        text = f"Run up to {self.launches} launches of {', '.join(self.sites)} as one wavefront"
        text += f", in bands of {self.band_bytes // 1024} KiB"
        return (
            f"{text}, with rolling buffers for {', '.join(self.folded)}."
            if self.folded
            else f"{text}."
        )


def _require_sites(program: ir.Kernel, names: tuple[str, ...]) -> None:
    if missing := set(names) - {launch.kernel.name for launch in launches_in(program.body)}:
        raise Illegal(f"the program has no launch of `{min(missing)}`")
