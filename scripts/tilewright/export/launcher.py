"""Writes the C header, the launcher and the Makefile that tie the winners of `best/` together."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

from tilewright.config.expressions import to_c
from tilewright.export.manifest import Interface, Manifest, Source, Winner
from tilewright.export.spelling import identifier, integer_literal, string_literal, variable_names
from tilewright.ir import Launch, Parameter
from tilewright.runtime.cxx import program_flags, x86_width_flags
from tilewright.runtime.structs import layout

_TEMPLATES = Path(__file__).with_name("templates")
SUPPORT = Path(__file__).with_name("support")
_LOCALS = ("addresses", "arrays", "devices", "launch", "stream", "winner")


def function_name(kernel: str, target: str) -> str:
    """The launcher's name in C. Its header and its library are named after it."""
    return f"{identifier(kernel)}_{target}"


def launcher_files(manifest: Manifest) -> dict[str, str]:
    """The text of each file at the top of `best/`, by name."""
    interface, winners = manifest.interface, manifest.winners
    code = Code.of(manifest)
    kind, suffix = ("cuda", ".cu") if interface.is_cuda else ("cpu", ".cpp")
    units = {
        code.unit(winner, source) + suffix: code.unit_text(winner, source)
        for winner in winners
        for source in sources_of(winner)
    }
    units[f"launcher{suffix}"] = fill(f"launcher_{kind}", **code.launcher_fields(winners))
    support = ["launch.hpp", "launch_cuda.hpp" if interface.is_cuda else "processor.cpp"]
    files = units | {name: (SUPPORT / name).read_text(encoding="utf-8") for name in support}
    objects = [f"{Path(name).stem}.o" for name in sorted(files) if name.endswith(suffix)]
    files["Makefile"] = fill(
        f"makefile_{kind}", name=code.function, objects=" ".join(objects), **_flags(manifest)
    )
    files[f"{code.function}.h"] = code.header(kind)
    return files


@dataclass(frozen=True)
class Code:
    """Spells the parts of one kernel's launcher."""

    interface: Interface
    function: str
    names: Mapping[str, str]  # of arguments and constants, in C

    @staticmethod
    def of(manifest: Manifest) -> "Code":
        interface = manifest.interface
        function = function_name(interface.name, interface.target)
        arguments = [parameter.name for parameter in interface.parameters]
        ours = [*_LOCALS, function, f"{function}_on"]
        return Code(interface, function, variable_names(arguments, ours))

    def unit(self, winner: Winner, source: Source) -> str:
        return f"{winner.folder}_{Path(source.file).stem}"

    def symbol(self, winner: Winner, source: Source) -> str:
        return f"{self.function}_{self.unit(winner, source)}"

    def unit_text(self, winner: Winner, source: Source) -> str:
        path = f"{winner.folder}/{source.file}"
        return fill("unit", entry=source.entry, symbol=self.symbol(winner, source), path=path)

    def header(self, kind: str) -> str:
        arrays = [parameter for parameter in self.interface.parameters if parameter.is_array]
        declarations = fill(
            f"declarations_{kind}",
            function=self.function,
            parameters=", ".join(self.parameters()) or "void",
            stream_parameters=", ".join(["struct CUstream_st* stream", *self.parameters()]),
        )
        return fill(
            "header",
            kernel=string_literal(self.interface.name),
            guard=f"TILEWRIGHT_{self.function}_H",
            arrays="".join([*map(self.array_comment, arrays), *self.origin_comments()]),
            declarations=declarations,
        )

    def array_comment(self, array: Parameter) -> str:
        shape = [" ".join(axis.split()) for axis in self.interface.shapes[array.name]]
        shape += [str(array.components)] * (array.components > 1)
        use = "written" if array.name in self.interface.written else "read"
        return f"//   {self.names[array.name]}[{']['.join(shape)}] is {use}\n"

    def origin_comments(self) -> Iterator[str]:
        for parameter in self.interface.parameters:
            name = self.names[parameter.name]
            if parameter.origin:
                yield f"// {name} stands for {string_literal(parameter.origin)}.\n"
            if parameter.members:
                yield f"// {name} is cast from a pointer to {string_literal(layout(parameter))}.\n"

    def parameters(self) -> list[str]:
        return [f"{_type(p)} {self.names[p.name]}" for p in self.interface.parameters]

    def launcher_fields(self, winners: Sequence[Winner]) -> dict[str, str]:
        arguments = list(self.names.values())
        devices = [(string_literal(w.device), string_literal(w.architecture)) for w in winners]
        return {
            "function": self.function,
            "parameters": ", ".join(self.parameters()),
            "stream_parameters": ", ".join(["cudaStream_t stream", *self.parameters()]),
            "stream_arguments": ", ".join(["nullptr", *arguments]),
            "addresses": ", ".join([f"&{name}" for name in arguments] or ["nullptr"]),
            "prototypes": "\n".join(self.prototype(w, s) for w in winners for s in sources_of(w)),
            "devices": _lines((f"{_braces(device)}," for device in devices), indent=6),
            "launch": self.launch(),
            "arrays": _lines(map(self.array, self.interface.shapes), indent=6),
            "cases": _lines((self.case(*pair) for pair in enumerate(winners)), indent=4),
        }

    def prototype(self, winner: Winner, source: Source) -> str:
        types = [_type(parameter) for parameter in self.interface.parameters]
        if self.interface.is_cuda:
            return f"__global__ void {self.symbol(winner, source)}({', '.join(types)});"
        return f"void {self.symbol(winner, source)}({', '.join([*types, 'const unsigned*'])});"

    def count(self, text: str) -> str:
        values = {name: integer_literal(value) for name, value in self.interface.constants.items()}
        operands = {name: f"tw::Count({value})" for name, value in {**self.names, **values}.items()}
        return to_c(text, operands)

    def axes(self) -> list[list[str]]:
        """Three expressions for the threads or the grid, and three for the block."""
        spec = self.interface.launch
        return [[*axes, "1", "1"][:3] for axes in (spec.threads or spec.grid or (), spec.block)]

    def scalar_tests(self, winner: Winner) -> list[str]:
        pinned = winner.assumes.scalars.items()
        return [f"{self.names[name]} == {integer_literal(value)}" for name, value in pinned]

    def launch(self) -> str:
        spec = self.interface.launch
        extent, block = (_braces(map(self.count, axes)) for axes in self.axes())
        maker = "of_threads" if spec.threads else "of_blocks"
        return f"tw::{maker}({extent}, {block}, {self.count(spec.shared_bytes)})"

    def array(self, name: str) -> str:
        parameter = next(p for p in self.interface.parameters if p.name == name)
        element = str(parameter.type.size * parameter.components)
        shape = ", ".join([element, *map(self.count, self.interface.shapes[name])])
        use = "WRITTEN" if name in self.interface.written else "READ"
        return f"{{{self.names[name]}, tw::product({shape}), tw::{use}}},"

    def case(self, number: int, winner: Winner) -> str:
        assumes = winner.assumes
        variant, device = string_literal(winner.variant), string_literal(winner.device)
        tests = self.scalar_tests(winner)
        tests += [f"launch == {_launch(assumes.launch)}"] * (not assumes.any_launch)
        tests += [f"tw::aligned(arrays, {assumes.alignment})", "tw::apart(arrays)"]
        return fill(
            "case_cuda" if self.interface.is_cuda else "case_cpu",
            number=str(number),
            remark=f"{variant}, {winner.basis} {device}",
            tests=" &&\n      ".join(tests),
            tuned=self.symbol(winner, winner.tuned or winner.general),
            tuned_launch=_launch((winner.tuned or winner.general).launch),
            general=self.symbol(winner, winner.general),
            arguments=", ".join([*self.names.values(), "launch.numbers"]),
        ).rstrip()


def _flags(manifest: Manifest) -> dict[str, str]:
    """Those that the winners were checked with."""
    relaxed = manifest.interface.relaxed
    if not manifest.interface.is_cuda:
        widest = max(winner.vector_bytes or 0 for winner in manifest.winners)
        narrowing = " ".join(x86_width_flags(widest))
        return {"flags": " ".join(program_flags(relaxed)), "x86_flags": narrowing}
    numbers = sorted({re.sub("^sm_", "", winner.architecture) for winner in manifest.winners})
    return {
        "flags": f"-std=c++17 -O3 --fmad={'true' if relaxed else 'false'}",
        "architectures": " ".join(numbers),
    }


def sources_of(winner: Winner) -> list[Source]:
    return [winner.general, winner.tuned] if winner.tuned else [winner.general]


def _type(parameter: Parameter) -> str:
    if not parameter.is_array:
        return parameter.type.c_name
    return f"{'const ' * parameter.is_const}{parameter.type.c_name}*"


def _launch(launch: Launch | None) -> str:
    if launch is None:
        return "launch"
    grid, block = (_braces(map(str, axes)) for axes in (launch.grid, launch.block))
    return f"tw::of_blocks({grid}, {block}, {launch.shared_bytes})"


def _braces(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"


def _lines(items: Iterable[str], indent: int) -> str:
    return textwrap.indent("\n".join(items), " " * indent)


def fill(template: str, **fields: str) -> str:
    text = (_TEMPLATES / f"{template}.txt").read_text(encoding="utf-8")
    return Template(text).substitute(fields)
