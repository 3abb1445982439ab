"""Writes the C header, the launcher and the Makefile that tie the winners of `best/` together."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template
from types import MappingProxyType

from tilewright.emit.printer import literal
from tilewright.ir import Launch, Parameter, Scalar
from tilewright.ir.structs import layout
from tilewright.launcher.defaults import Defaults
from tilewright.launcher.formulas import Dialect
from tilewright.launcher.manifest import Interface, Manifest, Source, Winner
from tilewright.launcher.spelling import identifier, integer_literal, string_literal, variable_names
from tilewright.problem.expressions import names_in, to_c
from tilewright.workers.cxx import cpu_flags, x86_width_flags

_TEMPLATES = Path(__file__).with_name("templates")
SUPPORT = Path(__file__).with_name("support")
Architectures = Mapping[str, Sequence[str]]

_ANY: Architectures = MappingProxyType({})
NUMBERS = "launch_numbers.h"
_LOCALS = ("addresses", "arrays", "devices", "launch", "stream", "winner")
_DIALECT = Dialect("tw::Count", "({left} {symbol} {right})", "tw::Count({})", "tw::real({})")


def function_name(kernel: str, target: str) -> str:
    """The launcher's name in C. Its header and its library are named after it."""
    return f"{identifier(kernel)}_{target}"


def launcher_files(manifest: Manifest, right_on: Architectures = _ANY) -> dict[str, str]:
    """The text of each file at the top of `best/`, by name.

    Where the kernel tests the architecture, `right_on` has those that each winner's is like.
    """
    interface, winners = manifest.interface, manifest.winners
    code = Code.of(manifest)
    kind, suffix = ("cuda", ".cu") if interface.is_cuda else ("cpu", ".cpp")
    units = {
        code.unit(winner, source) + suffix: code.unit_text(winner, source)
        for winner in winners
        for source in sources_of(winner)
    }
    units[f"launcher{suffix}"] = fill(f"launcher_{kind}", **code.launcher_fields(winners, right_on))
    support = [NUMBERS, "launch.hpp", "launch_cuda.hpp" if interface.is_cuda else "processor.cpp"]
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
    names: Mapping[str, str]  # of arguments and derived scalars, in C

    @staticmethod
    def of(manifest: Manifest) -> "Code":
        interface = manifest.interface
        function = function_name(interface.name, interface.target)
        arguments = [parameter.name for parameter in interface.parameters]
        ours = [*_LOCALS, *(function + suffix for suffix in ("", "_on", "_with", "_on_with"))]
        names = variable_names(arguments, ours)
        names |= {name: f"tw_derived_{n}" for n, name in enumerate(interface.formulas.texts)}
        return Code(interface, function, names)

    @property
    def arrays(self) -> list[Parameter]:
        return [parameter for parameter in self.interface.parameters if parameter.is_array]

    @property
    def arguments(self) -> list[str]:
        return [self.names[parameter.name] for parameter in self.interface.parameters]

    @property
    def defaults(self) -> Defaults:
        optional = [parameter for parameter in self.interface.parameters if parameter.default]
        return Defaults(optional, self.names, self.interface.is_cuda)

    def forms(self) -> list[tuple[bool, bool]]:
        """For each function: whether it takes a stream, and values. The last does the work."""
        with_values = [False, True] if self.defaults.parameters else [False]
        on_stream = [False, True] if self.interface.is_cuda else [False]
        return [(stream, values) for values in with_values for stream in on_stream]

    def name_of(self, on_stream: bool, with_values: bool) -> str:
        return f"{self.function}{'_on' * on_stream}{'_with' * with_values}"

    def signature(self, on_stream: bool, with_values: bool) -> str:
        taken = [*self.required, *(self.defaults.parameters if with_values else ())]
        declared = ["struct CUstream_st* stream"] * on_stream
        declared += [f"{_type(p)} {self.names[p.name]}" for p in taken]
        return f"int {self.name_of(on_stream, with_values)}({', '.join(declared) or 'void'})"

    @property
    def required(self) -> list[Parameter]:
        return [parameter for parameter in self.interface.parameters if not parameter.default]

    def forwarder(self, on_stream: bool, with_values: bool) -> str:
        defaults = self.defaults
        passed = ["stream" if on_stream else "nullptr"] * self.interface.is_cuda
        passed += [self.names[parameter.name] for parameter in self.required]
        given = [self.names[parameter.name] for parameter in defaults.parameters]
        passed += given if with_values else defaults.left_out()
        call = f"{self.name_of(*self.forms()[-1])}({', '.join(passed)})"
        return f"\n{self.signature(on_stream, with_values)} {{\n  return {call};\n}}\n"

    def frame(self, whole: Callable[[str], str], dialect: Dialect) -> dict[str, str]:
        """The fields that every kind of launcher has."""
        *others, last = self.forms()
        formulas = self.interface.formulas.declarations(self.values, whole, dialect)
        prologue = [*self.defaults.substitutions(), *formulas]
        return {
            "function": self.function,
            "signature": self.signature(*last),
            "defaults": "".join(f"{text}\n\n" for text in self.defaults.definitions()),
            "prologue": "".join(f"  {line}\n" for line in prologue),
            "forwarders": "".join(self.forwarder(*form) for form in others),
        }

    @property
    def values(self) -> dict[str, str]:
        """Of each name that an expression may use."""
        constants = {
            name: literal(value, Scalar.F64) if isinstance(value, float) else integer_literal(value)
            for name, value in self.interface.constants.items()
        }
        return {**self.names, **constants}

    def unit(self, winner: Winner, source: Source) -> str:
        return f"{winner.folder}_{Path(source.file).stem}"

    def symbol(self, winner: Winner, source: Source) -> str:
        return f"{self.function}_{self.unit(winner, source)}"

    def unit_text(self, winner: Winner, source: Source) -> str:
        path = f"{winner.folder}/{source.file}"
        return fill("unit", entry=source.entry, symbol=self.symbol(winner, source), path=path)

    def header(self, kind: str) -> str:
        plain, on_stream = (self.signature(stream, False) for stream in (False, True))
        declarations = fill(f"declarations_{kind}", plain=plain, on_stream=on_stream)
        if others := [f"{self.signature(*form)};" for form in self.forms() if form[1]]:
            declarations += fill("declarations_with", functions="\n".join(others))
        return fill(
            "header",
            kernel=string_literal(self.interface.name),
            guard=f"TILEWRIGHT_{self.function}_H",
            arrays="".join([*map(self.array_comment, self.arrays), *self.origin_comments()]),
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
            if parameter.type.is_storage:
                yield f"// {name} holds the bits of {parameter.type.value} numbers.\n"
            if parameter.members:
                yield f"// {name} is cast from a pointer to {string_literal(layout(parameter))}.\n"

    def launcher_fields(self, winners: Sequence[Winner], right_on: Architectures) -> dict[str, str]:
        devices = [map(string_literal, _device(winner, right_on)) for winner in winners]
        return self.frame(self.whole, _DIALECT) | {
            "addresses": ", ".join([f"&{name}" for name in self.arguments] or ["nullptr"]),
            "prototypes": "\n".join(self.prototype(w, s) for w in winners for s in sources_of(w)),
            "devices": _lines((f"{_braces(device)}," for device in devices), indent=6),
            "launch": self.launch(),
            "arrays": _lines(map(self.array, self.arrays), indent=6),
            "cases": _lines((self.case(*pair) for pair in enumerate(winners)), indent=4),
        }

    def prototype(self, winner: Winner, source: Source) -> str:
        types = [_type(parameter) for parameter in self.interface.parameters]
        if self.interface.is_cuda:
            return f"__global__ void {self.symbol(winner, source)}({', '.join(types)});"
        return f"void {self.symbol(winner, source)}({', '.join([*types, 'const unsigned*'])});"

    def whole(self, name: str) -> str:
        return _DIALECT.as_whole.format(self.values[name])

    def count(self, text: str) -> str:
        return to_c(text, {name: self.whole(name) for name in names_in(text)})

    def axes(self) -> list[list[str]]:
        """Three expressions for the threads or the grid, and three for the block."""
        spec = self.interface.launch
        return [[*axes, "1", "1"][:3] for axes in (spec.threads or spec.grid or (), spec.block)]

    def argument_tests(self, winner: Winner, holds: str) -> list[str]:
        """`holds` names the function that tests an array."""
        assumes = winner.assumes
        tests = [f"{self.names[n]} == {integer_literal(v)}" for n, v in assumes.scalars.items()]
        for number, array in enumerate(self.arrays):
            if array.name in assumes.lengths:
                size = assumes.lengths[array.name] * array.type.size
                tests.append(f"{holds}(arrays, {number}, {size})")
        return tests + self.defaults.tests(assumes.defaults)

    def launch(self) -> str:
        spec = self.interface.launch
        extent, block = (_braces(map(self.count, axes)) for axes in self.axes())
        maker = "of_threads" if spec.threads else "of_blocks"
        return f"tw::{maker}({extent}, {block}, {self.count(spec.shared_bytes)})"

    def array(self, parameter: Parameter) -> str:
        name, element = parameter.name, str(parameter.type.size * parameter.components)
        shape = ", ".join([element, *map(self.count, self.interface.shapes[name])])
        use = "WRITTEN" if name in self.interface.written else "READ"
        return f"{{{self.names[name]}, tw::product({shape}), tw::{use}}},"

    def case(self, number: int, winner: Winner) -> str:
        assumes = winner.assumes
        variant, device = string_literal(winner.variant), string_literal(winner.device)
        tests = self.argument_tests(winner, "tw::holds")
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
            arguments=", ".join([*self.arguments, "launch.numbers"]),
        ).rstrip()


def _device(winner: Winner, right_on: Architectures) -> list[str]:
    alike = right_on.get(winner.architecture)
    return [winner.device, winner.architecture, *([f" {' '.join(alike)} "] if alike else [])]


def _flags(manifest: Manifest) -> dict[str, str]:
    """Those that the winners were checked with."""
    relaxed = manifest.interface.relaxed
    if not manifest.interface.is_cuda:
        widest = max(winner.vector_bytes or 0 for winner in manifest.winners)
        narrowing = " ".join(x86_width_flags(widest))
        return {"flags": " ".join(cpu_flags(relaxed)), "x86_flags": narrowing}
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
