"""How a launcher in C passes the `__constant__` variables that its caller may leave out."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tilewright.emit.printer import literal
from tilewright.ir import Parameter, Scalar


@dataclass(frozen=True)
class Defaults:
    array_storage: ClassVar[str] = "static const"

    parameters: Sequence[Parameter]  # those that have one
    names: Mapping[str, str]  # in C

    def of(self, parameter: Parameter) -> str:
        return f"tw_default_{self.parameters.index(parameter)}"

    def definitions(self) -> Iterator[str]:
        for parameter in self.parameters:
            values = ", ".join(_literal(value, parameter.type) for value in parameter.default)
            place = "static const"
            if parameter.is_array:
                place = f"{self.array_storage} __attribute__((aligned(64)))"
            text = f"{place} {parameter.type.c_name} {self.of(parameter)}[] = {{{values}}};"
            yield textwrap.fill(text, 100, subsequent_indent="    ", break_on_hyphens=False)

    def left_out(self) -> list[str]:
        """The arguments that ask for the defaults."""
        return ["0" if p.is_array else f"{self.of(p)}[0]" for p in self.parameters]

    def substitutions(self) -> Iterator[str]:
        """Statements that note which parameters are at their defaults, and replace null arrays."""
        for parameter in self.parameters:
            name, default = self.names[parameter.name], self.of(parameter)
            if parameter.is_array:
                same, replacement = self.array_tests(name, default)
            else:
                same, replacement = f"tw_same(&{name}, {default}, sizeof {default})", ""
            yield f"__attribute__((unused)) const bool {default}_holds = {same};"
            yield from filter(None, [replacement])

    def array_tests(self, name: str, default: str) -> tuple[str, str]:
        """Whether an array is at its default, and the statement that replaces a null one."""
        same = f"!{name} || tw_same({name}, {default}, sizeof {default})"
        return same, f"if (!{name}) {name} = {default};"

    def tests(self, assumed: Set[str]) -> list[str]:
        return [f"{self.of(p)}_holds" for p in self.parameters if p.name in assumed]


def _literal(value: int | float, type: Scalar) -> str:
    if type.is_storage:
        return str(np.array(value, type.value).view(np.uint16))
    return literal(value, type)
