"""A launcher in C++, which picks the winner for the device on which it finds itself."""

import textwrap
from abc import abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from tilewright.ir import Parameter
from tilewright.launcher.formulas import Dialect
from tilewright.launcher.functions import Architectures, Launcher, axes_of, sources_of
from tilewright.launcher.manifest import Source, Winner
from tilewright.launcher.spelling import string_literal
from tilewright.problem.binding import as_spec
from tilewright.problem.spec import LaunchSpec
from tilewright.problem.syntax import EXTREMES


def _operation(symbol: str, left: str, right: str) -> str:
    return f"tw::{symbol}({left}, {right})" if symbol in EXTREMES else f"({left} {symbol} {right})"


class DispatchingLauncher(Launcher):
    suffix: ClassVar[str]
    dialect = Dialect(
        "tw::Count", _operation, "tw::Count({})", "tw::real({})", "tw::at_most({}, {})", "{}.value"
    )

    @abstractmethod
    def flags(self) -> dict[str, str]:
        """The Makefile's fields. They hold the flags that the winners were checked with."""

    def sources(self) -> dict[str, str]:
        units = {f"launcher{self.suffix}": self.fill("launcher", **self.fields())}
        for winner in self.winners:
            for source in sources_of(winner):
                text = self.fill("unit", **self.unit_fields(winner, source))
                units[self.unit(winner, source) + self.suffix] = text
        compiled = [name for name in sorted([*units, *self.support]) if name.endswith(self.suffix)]
        objects = " ".join(f"{Path(name).stem}.o" for name in compiled)
        makefile = self.fill("makefile", name=self.function, objects=objects, **self.flags())
        return units | {"Makefile": makefile}

    def unit_fields(self, winner: Winner, source: Source) -> dict[str, str]:
        path = f"{winner.folder}/{source.file}"
        return {"entry": source.entry, "symbol": self.symbol(winner, source), "path": path}

    def fields(self) -> dict[str, str]:
        winners = self.winners
        devices = [map(string_literal, _device(winner, self.right_on)) for winner in winners]
        return self.frame() | {
            "addresses": ", ".join([f"&{name}" for name in self.arguments] or ["nullptr"]),
            "prototypes": "\n".join(self.prototype(w, s) for w in winners for s in sources_of(w)),
            "devices": _lines((f"{_braces(device)}," for device in devices), indent=6),
            "launch": self.launch(self.interface.launch),
            "arrays": _lines(map(self.array, self.arrays), indent=6),
            "cases": _lines((self.case(*pair) for pair in enumerate(winners)), indent=4),
        }

    def whole(self, name: str) -> str:
        return self.dialect.as_whole.format(self.values[name])

    def launch(self, spec: LaunchSpec | None) -> str:
        """None is the user's own, once that is worked out."""
        if spec is None:
            return "launch"
        extent, block = (_braces(map(self.count, axes)) for axes in axes_of(spec))
        maker = "of_threads" if spec.threads else "of_blocks"
        return f"tw::{maker}({extent}, {block}, {self.count(spec.shared_bytes)})"

    def array(self, parameter: Parameter) -> str:
        name, element = parameter.name, str(parameter.type.size * parameter.components)
        shape = ", ".join([element, *map(self.count, self.interface.shapes[name])])
        use = "WRITTEN" if name in self.interface.written else "READ"
        fields = [self.names[name], f"tw::product({shape})", f"tw::{use}"]
        if offset := self.interface.offsets.get(name):
            fields.append(f"tw::product({element}, {self.count(offset)})")
        return f"{_braces(fields)},"

    def case(self, number: int, winner: Winner) -> str:
        variant, device = string_literal(winner.variant), string_literal(winner.device)
        offers, starts = [], []
        for place, version in enumerate(winner.versions):
            assumes, source = version.assumes, version.source or winner.general
            symbol, launch = self.symbol(winner, source), self.launch(source.launch)
            tests = self.argument_tests(assumes, "tw::holds")
            tests += [f"launch == {self.launch(as_spec(assumes.launch))}"] if assumes.launch else []
            tests += [f"tw::aligned(arrays, {assumes.alignment})", "tw::apart(arrays)"]
            offers.append(self.offer(place, version, [*tests, *self.device_tests(symbol, launch)]))
            if version.source:
                start = self.start(source, symbol, launch, "TILEWRIGHT_TUNED")
                starts.append(f"if (tw_chosen.version == {place}) {start}")
        symbol = self.symbol(winner, winner.general)
        outcome = "(tw_chosen.version < 0 ? TILEWRIGHT_GENERAL : TILEWRIGHT_TUNED)"
        general = self.start(winner.general, symbol, "launch", outcome)
        body = _lines([*offers, *starts, general], indent=2)
        return f"case {number}:  // {variant}, {winner.basis} {device}\n{body}"

    def device_tests(self, symbol: str, launch: str) -> list[str]:
        """Whether the device that is present has room for this code."""
        return []

    @abstractmethod
    def start(self, source: Source, symbol: str, launch: str, outcome: str) -> str:
        """The statement that runs this code and returns. Each source has just one."""


def _device(winner: Winner, right_on: Architectures) -> list[str]:
    alike = right_on.get(winner.architecture)
    return [winner.device, winner.architecture, *([f" {' '.join(alike)} "] if alike else [])]


def _braces(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"


def _lines(items: Iterable[str], indent: int) -> str:
    return textwrap.indent("\n".join(items), " " * indent)
