"""The launcher of a `dsp` winner, which is C throughout. A build picks the device, not a call."""

from collections.abc import Sequence
from pathlib import Path

from tilewright.backends.dsp.target import DSP_FLAGS
from tilewright.launcher.formulas import Dialect
from tilewright.launcher.functions import Launcher, sources_of
from tilewright.launcher.manifest import Winner
from tilewright.problem.expressions import names_in, to_c

_DIALECT = Dialect(
    "long long",
    "tw_count(&tw_ok, {left}, '{symbol[0]}', {right})",
    "tw_whole(&tw_ok, {})",
    "(double){}",
)


class DspLauncher(Launcher):
    templates = Path(__file__).with_name("templates")
    support = ("launch_dsp.h",)

    @staticmethod
    def ordered(latest: Winner, others: Sequence[Winner]) -> list[Winner]:
        """No DSP can be asked for its model, so the latest winner is the default."""
        return [latest, *others]

    def sources(self) -> dict[str, str]:
        folders = [winner.folder for winner in self.winners]
        devices = {"device": folders[0], "devices": ", ".join(folders)}
        makefile = self.fill("makefile", name=self.function, flags=" ".join(DSP_FLAGS), **devices)
        files = {"Makefile": makefile}
        for winner in self.winners:
            files[f"{winner.folder}/launcher.c"] = _launcher(self, winner)
            for source in sources_of(winner):
                renaming = f"#define {source.entry} {self.symbol(winner, source)}"
                unit = f"{winner.folder}/{Path(source.file).stem}_unit.c"
                files[unit] = f'{renaming}\n#include "{source.file}"\n'
        return files


def _launcher(code: Launcher, winner: Winner) -> str:
    interface, assumes = code.interface, winner.assumes
    reals = {p.name for p in interface.parameters if p.type.is_float} | interface.formulas.reals

    def whole(name: str) -> str:
        value = code.values[name]
        return _DIALECT.as_whole.format(value) if name in reals else f"(long long){value}"

    def count(text: str) -> str:
        return to_c(text, {name: whole(name) for name in names_in(text)}, _DIALECT.operation)

    spec = interface.launch
    extent, block = code.axes()
    arrays = []
    for p in code.arrays:
        size = str(p.type.size * p.components)
        for axis in interface.shapes[p.name]:
            size = f"tw_times(&tw_ok, {size}, {count(axis)})"
        arrays.append(
            f"      {{{code.names[p.name]}, {size}, {int(p.name in interface.written)}}},\n"
        )
    numbers = (*assumes.launch.grid, *assumes.launch.block, assumes.launch.shared_bytes)
    tests = code.argument_tests(winner, "tw_holds")
    tests += [f"launch[{place}] == {number}" for place, number in enumerate(numbers)]
    return code.fill(
        "launcher",
        **code.frame(whole, _DIALECT),
        prototypes="\n".join(code.prototype(winner, source) for source in sources_of(winner)),
        counts=", ".join(map(count, [*extent, *block, spec.shared_bytes])),
        counts_threads="true" if spec.threads else "false",
        arrays="".join(arrays),
        tests=" && ".join(tests),
        tuned=code.symbol(winner, winner.tuned or winner.general),
        general=code.symbol(winner, winner.general),
        arguments=", ".join([*code.arguments, "launch"]),
    )
