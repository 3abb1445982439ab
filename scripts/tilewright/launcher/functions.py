"""The C functions through which a winner is called, and the header that declares them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from string import Template
from typing import ClassVar

from tilewright.emit.emitted import Specialisation
from tilewright.emit.printer import literal
from tilewright.ir import Parameter, Scalar
from tilewright.ir.structs import layout
from tilewright.launcher.defaults import Defaults
from tilewright.launcher.formulas import Dialect
from tilewright.launcher.manifest import Manifest, Source, Version, Winner
from tilewright.launcher.spelling import identifier, integer_literal, string_literal, variable_names
from tilewright.problem.expressions import names_in, sides_of_limit, to_c
from tilewright.problem.spec import LaunchSpec

TEMPLATES = Path(__file__).with_name("templates")
Architectures = Mapping[str, Sequence[str]]

_LOCALS = ("addresses", "arrays", "devices", "launch", "stream", "winner")


class Launcher(ABC):
    """Writes the files that tie the winners of `best/` together.

    Where the kernel tests the architecture, `right_on` has those that each winner's is like.
    """

    templates: ClassVar[Path]  # the backend's own, which are looked for before the common ones
    support: ClassVar[Sequence[str]]  # the files among those that are copied as they are
    stream: ClassVar[str] = ""  # the parameter by which a caller may name a queue
    dialect: ClassVar[Dialect]
    defaults_kind: ClassVar[type[Defaults]] = Defaults

    def __init__(self, manifest: Manifest, right_on: Architectures) -> None:
        self.interface = interface = manifest.interface
        self.winners, self.right_on = manifest.winners, right_on
        # The header and the library are named after the function.
        self.function = f"{identifier(interface.name)}_{interface.target}"
        ours = [*_LOCALS, *(self.function + suffix for suffix in ("", "_on", "_with", "_on_with"))]
        self.names = variable_names([parameter.name for parameter in interface.parameters], ours)
        self.arrays = [parameter for parameter in interface.parameters if parameter.is_array]
        self.arguments = [self.names[parameter.name] for parameter in interface.parameters]
        self.required = [p for p in interface.parameters if not (p.default or p.is_implied)]
        optional = [parameter for parameter in interface.parameters if parameter.default]
        self.defaults = self.defaults_kind(optional, self.names)

    @staticmethod
    def ordered(latest: Winner, others: Sequence[Winner]) -> list[Winner]:
        """The first is for a device that has no winner of its own."""
        return sorted([latest, *others], key=lambda winner: (not winner.measured, winner.folder))

    def files(self) -> dict[str, str]:
        """The text of each, by its path in `best/`."""
        support = {name: self.read(name) for name in ("launch_numbers.h", *self.support)}
        return {f"{self.function}.h": self.header(), **support, **self.sources()}

    @abstractmethod
    def sources(self) -> dict[str, str]:
        """The launcher itself, what it needs to link the winners, and the Makefile."""

    @abstractmethod
    def whole(self, name: str) -> str:
        """The value of a name as a whole number of the dialect."""

    def count(self, text: str) -> str:
        return to_c(
            text, {name: self.whole(name) for name in names_in(text)}, self.dialect.operation
        )

    def read(self, name: str) -> str:
        folder = self.templates if (self.templates / name).exists() else TEMPLATES
        return (folder / name).read_text(encoding="utf-8")

    def fill(self, template: str, **fields: str) -> str:
        return Template(self.read(f"{template}.txt")).substitute(fields)

    def forms(self) -> list[tuple[bool, bool]]:
        """For each function: whether it takes a stream, and values. The last does the work."""
        with_values = [False, True] if self.defaults.parameters else [False]
        on_stream = [False, True] if self.stream else [False]
        return [(stream, values) for values in with_values for stream in on_stream]

    def name_of(self, on_stream: bool, with_values: bool) -> str:
        return f"{self.function}{'_on' * on_stream}{'_with' * with_values}"

    def signature(self, on_stream: bool, with_values: bool) -> str:
        taken = [*self.required, *(self.defaults.parameters if with_values else ())]
        declared = [self.stream] * on_stream
        declared += [f"{c_type(p)} {self.names[p.name]}" for p in taken]
        return f"int {self.name_of(on_stream, with_values)}({', '.join(declared) or 'void'})"

    def forwarder(self, on_stream: bool, with_values: bool) -> str:
        defaults = self.defaults
        passed = ["stream" if on_stream else "nullptr"] * bool(self.stream)
        passed += [self.names[parameter.name] for parameter in self.required]
        given = [self.names[parameter.name] for parameter in defaults.parameters]
        passed += given if with_values else defaults.left_out()
        call = f"{self.name_of(*self.forms()[-1])}({', '.join(passed)})"
        return f"\n{self.signature(on_stream, with_values)} {{\n  return {call};\n}}\n"

    def frame(self) -> dict[str, str]:
        """The fields that every kind of launcher has."""
        *others, last = self.forms()
        formulas = self.interface.formulas.declarations(self.values, self.whole, self.dialect)
        number = self.dialect.as_number.format
        implied = (
            f"{c_type(p)} {self.names[p.name]} = {number(self.whole(p.name))};"
            for p in self.interface.parameters
            if p.is_implied
        )
        refusals = (
            f"if ({self.names[name]} != {integer_literal(size)}) return TILEWRIGHT_BAD_SIZE;"
            for name, size in self.interface.launched_at.items()
        )
        prologue = [*self.defaults.substitutions(), *refusals, *formulas, *implied]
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
        derived = {name: f"tw_derived_{n}" for n, name in enumerate(self.interface.formulas.texts)}
        return {**self.names, **derived, **constants}

    def unit(self, winner: Winner, source: Source) -> str:
        return f"{winner.folder}_{Path(source.file).stem}"

    def symbol(self, winner: Winner, source: Source) -> str:
        return f"{self.function}_{self.unit(winner, source)}"

    def header(self) -> str:
        plain, on_stream = (self.signature(stream, False) for stream in (False, True))
        declarations = self.fill("declarations", plain=plain, on_stream=on_stream)
        if others := [f"{self.signature(*form)};" for form in self.forms() if form[1]]:
            declarations += self.fill("declarations_with", functions="\n".join(others))
        return self.fill(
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
        if offset := self.interface.offsets.get(array.name):
            use += f", and the argument points {' '.join(offset.split())} elements into it"
        if any(array.name in it.assumes.absent for w in self.winners for it in w.versions):
            use += ", and is null on the fast path"
        return f"//   {self.names[array.name]}[{']['.join(shape)}] is {use}\n"

    def origin_comments(self) -> Iterator[str]:
        for parameter in self.interface.parameters:
            name = self.names[parameter.name]
            if parameter.origin and not parameter.is_implied:
                yield f"// {name} stands for {string_literal(parameter.origin)}.\n"
            if parameter.type.is_storage:
                yield f"// {name} holds the bits of {parameter.type.value} numbers.\n"
            if parameter.members:
                yield f"// {name} is cast from a pointer to {string_literal(layout(parameter))}.\n"

    def prototype(self, winner: Winner, source: Source) -> str:
        types = [*map(c_type, self.interface.parameters), "const unsigned*"]
        return f"void {self.symbol(winner, source)}({', '.join(types)});"

    def offer(self, number: int, version: Version, tests: Sequence[str]) -> str:
        """The statement that lets a version run if the tests hold and it is the nearest."""
        ratios = (
            f"tw_ratio({self.names[name]}, {literal(float(value), Scalar.F64)})"
            for name, value in version.tuned_at.items()
        )
        condition = " &&\n    ".join(tests)
        return f"if ({condition})\n  tw_offer(&tw_chosen, {number}, {' * '.join(ratios) or 1});"

    def argument_tests(self, assumes: Specialisation, holds: str) -> list[str]:
        """`holds` names the function that tests an array."""
        tests = [f"{self.names[n]} == {integer_literal(v)}" for n, v in assumes.scalars.items()]
        limits = map(sides_of_limit, assumes.limits)
        tests += (self.dialect.at_most.format(*map(self.count, sides)) for sides in limits)
        for number, array in enumerate(self.arrays):
            if array.name in assumes.lengths:
                size = assumes.lengths[array.name] * array.type.size
                tests.append(f"{holds}(arrays, {number}, {size})")
            if array.name in assumes.offsets:
                offset = self.count(self.interface.offsets[array.name])
                sides = offset, self.count(str(assumes.offsets[array.name] // array.components))
                tests += (self.dialect.at_most.format(*pair) for pair in (sides, sides[::-1]))
        tests += (f"!{self.names[name]}" for name in assumes.absent)
        return tests + self.defaults.tests(assumes.defaults)


def sources_of(winner: Winner) -> list[Source]:
    return [winner.general, *(version.source for version in winner.versions if version.source)]


def c_type(parameter: Parameter) -> str:
    if not parameter.is_array:
        return parameter.type.c_name
    return f"{'const ' * parameter.is_const}{parameter.type.c_name}*"


def axes_of(spec: LaunchSpec) -> list[list[str]]:
    """Three expressions for the threads or the grid, and three for the block."""
    return [[*axes, "1", "1"][:3] for axes in (spec.threads or spec.grid or (), spec.block)]
