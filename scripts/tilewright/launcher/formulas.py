"""The config's derived scalars, such as `BLOCKS: (N + 255) / 256`, which each call works out anew.

Every name keeps the kind, whole or real, that it has in the config, so `/` divides as it did there.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from math import isfinite

from tilewright.diagnostics import ConfigError
from tilewright.problem.expressions import Number, behind, evaluate, in_order, names_in
from tilewright.problem.spec import KernelSpec
from tilewright.problem.syntax import EXTREMES, Node, Operation, parse

# A `float` argument is not exactly the decimal that was meant. `tw_snapped` in C does the same.
_SNAP = 2.0**-22


@dataclass(frozen=True)
class Dialect:
    """How a launcher spells whole numbers that remember an overflow, and reals."""

    whole_type: str
    operation: Callable[[str, str, str], str]  # on whole numbers, from its symbol and its sides
    as_whole: str
    as_real: str
    at_most: str  # a format for two whole numbers, which is false if either has overflowed
    as_number: str = "{}"  # a whole number as C's own


@dataclass(frozen=True)
class Formulas:
    texts: Mapping[str, str] = field(default_factory=dict)  # each after those that it uses
    reals: frozenset[str] = frozenset()  # among their names and those that they use

    @staticmethod
    def of(spec: KernelSpec, arguments: Set[str], wanted: Iterable[str]) -> "Formulas":
        """Those that depend on an argument, and that the `wanted` names depend on."""
        fixed = {*arguments, *dict(spec.macros.parameters if spec.macros else ())}
        moving: dict[str, str] = {}
        for name in in_order({n: text for n, text in spec.derived.items() if n not in fixed}):
            if any(used in arguments or used in moving for used in names_in(spec.derived[name])):
                moving[name] = spec.derived[name]
        needed = Formulas(moving).behind(wanted)
        reals = {name for name in needed if isinstance(evaluate(name, spec.scalars), float)}
        texts = {name: text for name, text in moving.items() if name in needed}
        return Formulas(texts, frozenset(reals if texts else ()))

    def behind(self, names: Iterable[str]) -> set[str]:
        return behind(names, self.texts)

    def values(self, given: Mapping[str, Number], wanted: Iterable[str]) -> dict[str, Number]:
        """`given`, with as many of the formulas' values as `wanted` needs."""
        values, needed = dict(given), self.behind(wanted)
        for name, text in self.texts.items():
            if name in needed and name not in given:
                operands = {used: self._typed(used, values[used]) for used in names_in(text)}
                values[name] = self._typed(name, _snapped(evaluate(text, operands)))
        return values

    def _typed(self, name: str, value: Number) -> Number:
        if name in self.reals:
            return float(value)
        if isinstance(value, float) and not value.is_integer():
            raise ConfigError(f"`{name}` must be a whole number, but it is {value}")
        return int(value)

    def declarations(
        self, spelling: Mapping[str, str], whole: Callable[[str], str], dialect: Dialect
    ) -> Iterator[str]:
        """C statements. `spelling` gives a name's value, and `whole` that as a whole number."""

        def spell(node: Node) -> tuple[str, bool]:
            """The text, and whether it is real."""
            if isinstance(node, str):
                is_real = node in self.reals
                return f"(double){spelling[node]}" if is_real else whole(node), is_real
            if not isinstance(node, Operation):
                return (node.hex(), True) if isinstance(node, float) else (f"{node}LL", False)
            sides = spell(node.left), spell(node.right)
            if not any(is_real for _, is_real in sides):
                return dialect.operation(node.symbol, sides[0][0], sides[1][0]), False
            left, right = (t if is_real else dialect.as_real.format(t) for t, is_real in sides)
            if node.symbol in EXTREMES:
                return f"tw_{node.symbol}({left}, {right})", True
            return f"({left} {node.symbol} {right})", True

        for name, text in self.texts.items():
            value, is_real = spell(parse(text))
            value = f"tw_snapped({value})" if is_real else value
            if name in self.reals:
                yield f"const double {spelling[name]} = {value};"
            else:
                value = dialect.as_whole.format(value) if is_real else value
                yield f"const {dialect.whole_type} {spelling[name]} = {value};"


def _snapped(value: Number) -> Number:
    is_close = isfinite(value) and abs(value - round(value)) <= abs(value) * _SNAP
    return type(value)(round(value)) if is_close else value
