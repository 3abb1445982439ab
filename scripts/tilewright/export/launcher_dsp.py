"""The launcher of a `dsp` winner, which is C throughout. A build picks the device, not a call."""

from pathlib import Path

from tilewright.config.expressions import to_c
from tilewright.export.launcher import SUPPORT, Code, fill, sources_of
from tilewright.export.manifest import Manifest, Winner
from tilewright.export.spelling import integer_literal
from tilewright.runtime.cxx import DSP_FLAGS

_SUPPORT_HEADER = "launch_dsp.h"


def dsp_launcher_files(manifest: Manifest) -> dict[str, str]:
    """The text of each file at the top of `best/`, by name."""
    code = Code.of(manifest)
    files = {
        f"{code.function}.h": code.header("dsp"),
        _SUPPORT_HEADER: (SUPPORT / _SUPPORT_HEADER).read_text(encoding="utf-8"),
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
    operands = {name: integer_literal(value) for name, value in interface.constants.items()}
    for p in interface.parameters:
        name = code.names[p.name]
        operands[p.name] = f"tw_whole(&tw_ok, {name})" if p.type.is_float else f"(long long){name}"

    def count(text: str) -> str:
        return to_c(text, operands, "tw_count(&tw_ok, {left}, '{symbol[0]}', {right})")

    spec = interface.launch
    extent, block = code.axes()
    arrays = []
    for p in (p for p in interface.parameters if p.is_array):
        size = str(p.type.size * p.components)
        for axis in interface.shapes[p.name]:
            size = f"tw_times(&tw_ok, {size}, {count(axis)})"
        arrays.append(
            f"      {{{code.names[p.name]}, {size}, {int(p.name in interface.written)}}},\n"
        )
    numbers = (*assumes.launch.grid, *assumes.launch.block, assumes.launch.shared_bytes)
    tests = code.scalar_tests(winner)
    tests += [f"launch[{place}] == {number}" for place, number in enumerate(numbers)]
    return fill(
        "launcher_dsp",
        function=code.function,
        parameters=", ".join(code.parameters()) or "void",
        prototypes="\n".join(code.prototype(winner, source) for source in sources_of(winner)),
        counts=", ".join(map(count, [*extent, *block, spec.shared_bytes])),
        counts_threads="true" if spec.threads else "false",
        arrays="".join(arrays),
        tests=" && ".join(tests),
        tuned=code.symbol(winner, winner.tuned or winner.general),
        general=code.symbol(winner, winner.general),
        arguments=", ".join([*code.names.values(), "launch"]),
    )
