"""A chemistry kernel in the making: its arguments, its arrays and its loops."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TypeVar

from tilewright.chemistry.formulas import Lines, Real, Table, at_least, log
from tilewright.chemistry.rolling import alike, rolled
from tilewright.ir import (
    Assign,
    Binary,
    Buffer,
    Const,
    If,
    Kernel,
    LaunchValue,
    Load,
    Parameter,
    Scalar,
    Space,
    Var,
)
from tilewright.ir.build import cast, scaled

Item = TypeVar("Item")

_POINT, _COUNT = Var("point", Scalar.I64), Var("N", Scalar.I32)
_PARAMETERS = (
    *(Parameter(name, Scalar.F64, is_array=True, is_const=True) for name in "TPY"),
    Parameter("out", Scalar.F64, is_array=True),
    Parameter(_COUNT.name, Scalar.I32),
)


class Writer(Lines):
    """What one point does. Its state is read or computed ahead of the first loop that uses it."""

    def __init__(self) -> None:
        super().__init__()
        self._buffers: list[Buffer] = []
        self._loops: Counter[str] = Counter()

    @cached_property
    def temperature(self) -> Real:
        return self.let("temperature", _element("T"))

    @cached_property
    def log_temperature(self) -> Real:
        return self.let("log_temperature", log(self.temperature))

    @cached_property
    def inverse_temperature(self) -> Real:
        return self.let("inverse_temperature", 1 / self.temperature)

    @cached_property
    def pressure(self) -> Real:
        return self.let("pressure", _element("P"))

    @cached_property
    def log_pressure(self) -> Real:
        return self.let("log_pressure", log(self.pressure))

    def mass(self, lines: Lines, species: int) -> Real:
        """A mass fraction before it is normalised. Cantera's setter takes a negative one as 0."""
        return at_least(lines.let("given", _element("Y", species)), 0)

    def out(self, species: int | None = None) -> Real:
        return _element("out", species)

    def table(self, name: str, size: int) -> Table:
        if size:
            self._buffers.append(Buffer(name, Scalar.F64, Space.PRIVATE, size))
        return Table(name)

    def each(self, name: str, items: Iterable[Item], write: Callable[[Lines, Item], None]) -> None:
        """A loop for each group of items whose statements are alike, so in no certain order."""

        def run(item: Item) -> Lines:
            write(lines := Lines(), item)
            return lines

        runs = (tuple(run(item).statements) for item in items)
        for shape, trips in alike(filter(None, runs)).items():
            self._loops[name] += 1
            suffix = self._loops[name] if self._loops[name] > 1 else ""
            loop, tables = rolled(f"{name}{suffix}", shape, trips)
            self.statements.append(loop)
            self._buffers += tables

    def kernel(self, name: str) -> Kernel:
        number = scaled(
            LaunchValue("blockIdx", 0), LaunchValue("blockDim", 0), LaunchValue("threadIdx", 0)
        )
        guarded = If(Binary("<", _POINT, cast(_COUNT, Scalar.I64)), tuple(self.statements))
        body = (Assign(_POINT, number), guarded)
        return Kernel(name, "generated", _PARAMETERS, tuple(self._buffers), body)


def _element(array: str, species: int | None = None) -> Real:
    index = _POINT if species is None else scaled(Const(species, Scalar.I64), _COUNT, _POINT)
    return Real(Load(array, index, Scalar.F64))
