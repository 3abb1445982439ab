"""The launcher of a `dsp` winner, which is C throughout. A build picks the device, not a call."""

from pathlib import Path

from tilewright.launcher.formulas import Dialect
from tilewright.launcher.manifest import Manifest, Winner
from tilewright.launcher.text import NUMBERS, SUPPORT, Code, fill, sources_of
from tilewright.problem.expressions import names_in, to_c
from tilewright.workers.cxx import DSP_FLAGS

_SUPPORT_HEADERS = (NUMBERS, "launch_dsp.h")
_DIALECT = Dialect(
    "long long",
    "tw_count(&tw_ok, {left}, '{symbol[0]}', {right})",
    "tw_whole(&tw_ok, {})",
    "(double){}",
)


def dsp_launcher_files(manifest: Manifest) -> dict[str, str]:
    """The text of each file at the top of `best/`, by name."""
    code = Code.of(manifest)
    files = {
        f"{code.function}.h": code.header("dsp"),
        **{name: (SUPPORT / name).read_text(encoding="utf-8") for name in _SUPPORT_HEADERS},
        "Makefile": fill(
            "makefile_dsp",
            name=code.function,
            flags=" ".join(DSP_FLAGS),
            device=manifest.winners[0].folder,
            devices=", ".join(winner.folder for winner in manifest.winners),
        ),
    }
    for winner in manifest.winners:
        files[f"{winner.folder}/launcher.c"] = _launcher(code, winner)
        for source in sources_of(winner):
            renaming = f"#define {source.entry} {code.symbol(winner, source)}"
            unit = f"{winner.folder}/{Path(source.file).stem}_unit.c"
            files[unit] = f'{renaming}\n#include "{source.file}"\n'
    return files


def _launcher(code: Code, winner: Winner) -> str:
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
    return fill(
        "launcher_dsp",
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
