"""A chemistry kernel in the making: its arguments, its arrays and its loops."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TypeVar

from tilewright import ir
from tilewright.chemistry.formulas import Lines, Real, Table, at_least, log
from tilewright.chemistry.rolling import alike, rolled
from tilewright.ir.build import cast, scaled

Item = TypeVar("Item")

_POINT, _COUNT = ir.Var("point", ir.Scalar.I64), ir.Var("N", ir.Scalar.I32)
_PARAMETERS = (
    *(ir.Parameter(name, ir.Scalar.F64, is_array=True, is_const=True) for name in "TPY"),
    ir.Parameter("out", ir.Scalar.F64, is_array=True),
    ir.Parameter(_COUNT.name, ir.Scalar.I32),
)


class Writer(Lines):
    """What one point does. Its state is read or computed ahead of the first loop that uses it."""

    def __init__(self) -> None:
        super().__init__()
        self._buffers: list[ir.Buffer] = []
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
            self._buffers.append(ir.Buffer(name, ir.Scalar.F64, ir.Space.PRIVATE, size))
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

    def kernel(self, name: str) -> ir.Kernel:
        number = scaled(
            ir.LaunchValue("blockIdx", 0),
            ir.LaunchValue("blockDim", 0),
            ir.LaunchValue("threadIdx", 0),
        )
        guarded = ir.If(ir.Binary("<", _POINT, cast(_COUNT, ir.Scalar.I64)), tuple(self.statements))
        body = (ir.Assign(_POINT, number), guarded)
        return ir.Kernel(name, "generated", _PARAMETERS, tuple(self._buffers), body)


def _element(array: str, species: int | None = None) -> Real:
    index = _POINT if species is None else scaled(ir.Const(species, ir.Scalar.I64), _COUNT, _POINT)
    return Real(ir.Load(array, index, ir.Scalar.F64))
