"""How a launcher in C passes the `__constant__` variables that its caller may leave out."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np

from tilewright.emit.printer import literal
from tilewright.ir import Parameter, Scalar


@dataclass(frozen=True)
class Defaults:
    parameters: Sequence[Parameter]  # those that have one
    names: Mapping[str, str]  # in C
    on_gpu: bool

    def of(self, parameter: Parameter) -> str:
        return f"tw_default_{self.parameters.index(parameter)}"

    def definitions(self) -> Iterator[str]:
        for parameter in self.parameters:
            values = ", ".join(_literal(value, parameter.type) for value in parameter.default)
            place = "static const"
            if parameter.is_array:
                place = "static __device__" if self.on_gpu else place
                place += " __attribute__((aligned(64)))"
            text = f"{place} {parameter.type.c_name} {self.of(parameter)}[] = {{{values}}};"
            yield textwrap.fill(text, 100, subsequent_indent="    ", break_on_hyphens=False)

    def left_out(self) -> list[str]:
        """The arguments that ask for the defaults."""
        return ["0" if p.is_array else f"{self.of(p)}[0]" for p in self.parameters]

    def substitutions(self) -> Iterator[str]:
        """Statements that note which parameters are at their defaults, and replace null arrays."""
        for parameter in self.parameters:
            name, default = self.names[parameter.name], self.of(parameter)
            same = f"tw_same({'&' * (not parameter.is_array)}{name}, {default}, sizeof {default})"
            if parameter.is_array:  # A GPU's memory can't be compared without waiting for it.
                same = f"!{name}" if self.on_gpu else f"!{name} || {same}"
            yield f"__attribute__((unused)) const bool {default}_holds = {same};"
            if parameter.is_array and self.on_gpu:
                yield f"if (!{name} && !tw::find({name}, {default})) return TILEWRIGHT_CUDA_ERROR;"
            elif parameter.is_array:
                yield f"if (!{name}) {name} = {default};"

    def tests(self, assumed: Set[str]) -> list[str]:
        return [f"{self.of(p)}_holds" for p in self.parameters if p.name in assumed]


def _literal(value: int | float, type: Scalar) -> str:
    if type.is_storage:
        return str(np.array(value, type.value).view(np.uint16))
    return literal(value, type)
