"""The launcher of a `dsp` winner, which is C throughout. A build picks the device, not a call."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from tilewright.backends.dsp.target import DSP_FLAGS
from tilewright.launcher.formulas import Dialect
from tilewright.launcher.functions import Launcher, axes_of, sources_of
from tilewright.launcher.manifest import Winner


def _operation(symbol: str, left: str, right: str) -> str:
    letter = symbol[-1]  # `min` and `max` start alike
    return f"tw_count(&tw_ok, {left}, '{letter}', {right})"


class DspLauncher(Launcher):
    templates = Path(__file__).with_name("templates")
    support = ("launch_dsp.h",)
    dialect = Dialect(
        "long long",
        _operation,
        "tw_whole(&tw_ok, {})",
        "(double){}",
        "(tw_ok = true, {} <= {} && tw_ok)",
    )

    def whole(self, name: str) -> str:
        floats = (p.name for p in self.interface.parameters if p.type.is_float)
        is_real, value = name in {*floats, *self.interface.formulas.reals}, self.values[name]
        return self.dialect.as_whole.format(value) if is_real else f"(long long){value}"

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
    interface, count, spec = code.interface, code.count, code.interface.launch
    extent, block = axes_of(spec)
    arrays = []
    for p in code.arrays:
        size, before = str(p.type.size * p.components), "0"
        if offset := interface.offsets.get(p.name):
            before = f"tw_times(&tw_ok, {size}, {count(offset)})"
        for axis in interface.shapes[p.name]:
            size = f"tw_times(&tw_ok, {size}, {count(axis)})"
        fields = code.names[p.name], size, before, str(int(p.name in interface.written))
        arrays.append(f"      {{{', '.join(fields)}}},\n")
    offers, starts, arguments = [], [], ", ".join([*code.arguments, "launch"])
    for number, version in enumerate(winner.versions):
        tests = code.argument_tests(version.assumes, "tw_holds")
        if launch := version.assumes.launch:
            numbers = (*launch.grid, *launch.block, launch.shared_bytes)
            tests += [f"launch[{place}] == {value}" for place, value in enumerate(numbers)]
        offers.append(
            code.offer(number, version, [*tests, f"tw_apart(arrays, {len(code.arrays)})"])
        )
        call = f"{code.symbol(winner, version.source or winner.general)}({arguments})"
        starts.append(f"if (tw_chosen.version == {number}) return {call}, TILEWRIGHT_TUNED;")
    return code.fill(
        "launcher",
        **code.frame(),
        prototypes="\n".join(code.prototype(winner, source) for source in sources_of(winner)),
        counts=", ".join(map(count, [*extent, *block, spec.shared_bytes])),
        counts_threads="true" if spec.threads else "false",
        arrays="".join(arrays),
        versions=textwrap.indent("\n".join([*offers, *starts]), "  "),
        general=code.symbol(winner, winner.general),
        arguments=arguments,
    )
