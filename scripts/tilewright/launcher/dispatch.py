"""A launcher in C++, which picks the winner for the device on which it finds itself."""

import textwrap
from abc import abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from tilewright.ir import Launch, Parameter
from tilewright.launcher.formulas import Dialect
from tilewright.launcher.functions import Architectures, Launcher, sources_of
from tilewright.launcher.manifest import Winner
from tilewright.launcher.spelling import string_literal
from tilewright.problem.expressions import names_in, to_c

_DIALECT = Dialect("tw::Count", "({left} {symbol} {right})", "tw::Count({})", "tw::real({})")


class DispatchingLauncher(Launcher):
    suffix: ClassVar[str]

    @abstractmethod
    def flags(self) -> dict[str, str]:
        """The Makefile's fields. They hold the flags that the winners were checked with."""

    def sources(self) -> dict[str, str]:
        units = {f"launcher{self.suffix}": self.fill("launcher", **self.fields())}
        for winner in self.winners:
            for source in sources_of(winner):
                names = {"entry": source.entry, "symbol": self.symbol(winner, source)}
                text = self.fill("unit", **names, path=f"{winner.folder}/{source.file}")
                units[self.unit(winner, source) + self.suffix] = text
        compiled = [name for name in sorted([*units, *self.support]) if name.endswith(self.suffix)]
        objects = " ".join(f"{Path(name).stem}.o" for name in compiled)
        makefile = self.fill("makefile", name=self.function, objects=objects, **self.flags())
        return units | {"Makefile": makefile}

    def fields(self) -> dict[str, str]:
        winners = self.winners
        devices = [map(string_literal, _device(winner, self.right_on)) for winner in winners]
        return self.frame(self.whole, _DIALECT) | {
            "addresses": ", ".join([f"&{name}" for name in self.arguments] or ["nullptr"]),
            "prototypes": "\n".join(self.prototype(w, s) for w in winners for s in sources_of(w)),
            "devices": _lines((f"{_braces(device)}," for device in devices), indent=6),
            "launch": self.launch(),
            "arrays": _lines(map(self.array, self.arrays), indent=6),
            "cases": _lines((self.case(*pair) for pair in enumerate(winners)), indent=4),
        }

    def whole(self, name: str) -> str:
        return _DIALECT.as_whole.format(self.values[name])

    def count(self, text: str) -> str:
        return to_c(text, {name: self.whole(name) for name in names_in(text)})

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
        return self.fill(
            "case",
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


def _launch(launch: Launch | None) -> str:
    if launch is None:
        return "launch"
    grid, block = (_braces(map(str, axes)) for axes in (launch.grid, launch.block))
    return f"tw::of_blocks({grid}, {block}, {launch.shared_bytes})"


def _braces(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"


def _lines(items: Iterable[str], indent: int) -> str:
    return textwrap.indent("\n".join(items), " " * indent)
