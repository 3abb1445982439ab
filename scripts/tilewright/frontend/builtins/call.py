"""One call of a built-in function, with its arguments lowered."""

from dataclasses import dataclass

from tilewright.frontend.builtins.formulas import Formula
from tilewright.frontend.lowering.arithmetic import (
    convert,
)
from tilewright.frontend.lowering.context import Context, map_value
from tilewright.frontend.lowering.conversions import evaluated
from tilewright.frontend.lowering.operators import lanes_of
from tilewright.frontend.memory import places
from tilewright.frontend.memory.values import (
    Place,
    Value,
    number,
    pointer,
)
from tilewright.frontend.syntax.datatypes import (
    DataType,
    PointerTo,
    VectorOf,
    scalar_of,
)
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import (
    Const,
    Expr,
)


@dataclass(frozen=True)
class Call:
    context: Context
    node: Node
    name: str
    values: list[Value]

    @property
    def result(self) -> DataType:
        return self.node.type

    def pointee(self, argument: int) -> DataType:
        data = self.node.arguments[argument].type
        assert isinstance(data, PointerTo)
        return data.pointee

    def target(self, argument: int) -> Place:
        return places.pointed_at(pointer(self.values[argument]), self.pointee(argument))

    def known(self, argument: int) -> Const | None:
        return evaluated(self.node.arguments[argument])

    def lasting(self, argument: int) -> Value:
        """Its value, whatever the call goes on to change."""
        return map_value(self.values[argument], self.context.saved)

    def cheap(self) -> list[Value]:
        return [map_value(value, self.context.cheap) for value in self.values]


def by_lane(call: Call, formula: Formula, values: list[Value], as_result: bool = False) -> Value:
    scalar = scalar_of(call.result)

    def lane(*arguments: Expr) -> Expr:
        if as_result:
            arguments = tuple(convert(argument, scalar) for argument in arguments)
        return convert(formula(*arguments), scalar)

    if not isinstance(call.result, VectorOf):
        return lane(*map(number, values))
    columns = [lanes_of(call.context, value, call.result) for value in values]
    return tuple(lane(*row) for row in zip(*columns, strict=True))
