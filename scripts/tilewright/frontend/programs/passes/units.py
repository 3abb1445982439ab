"""Gives each array of a program one number type, and counts its offsets and sizes in those.

    Allocate(a, 4 * n bytes)       Allocate(a, n floats)
    k<<<...>>>(a + 8 bytes)        k<<<...>>>(a + 2)

Arrays that share a pointer, or are copied to each other, have the same type. Where kernels
disagree, the narrowest type wins, and the others are lowered again for it.
"""

from collections import defaultdict
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import closure
from tilewright.frontend.lowering.arithmetic import advance, joined, pieces_of, type_of
from tilewright.frontend.memory.bytewise import repeated
from tilewright.frontend.programs.addresses import position_of
from tilewright.frontend.programs.context import HostContext
from tilewright.frontend.programs.passes.counts import Counts
from tilewright.frontend.programs.passes.folding import fold
from tilewright.frontend.programs.passes.null_tests import with_null_tests
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import word_of
from tilewright.ir.build import integer
from tilewright.ir.walk import (
    expressions,
    map_expressions,
    rewrite,
    rewrite_statements,
    statements,
)

_ONE_TYPE = "Keep each type in its own array."


def in_scalars(context: HostContext, body: ir.Body) -> ir.Body:
    units = _Units(context, body)
    for name, array in context.given_arrays().items():
        array.type = units.of(name)
    return rewrite_statements(body, units.located)


def _passed(launch: ir.LaunchKernel) -> list[tuple[ir.Parameter, ir.Address]]:
    pairs = zip(launch.kernel.parameters, launch.arguments, strict=False)
    return [(parameter, it) for parameter, it in pairs if isinstance(it, ir.Address)]


class _Units:
    def __init__(self, context: HostContext, body: ir.Body) -> None:
        self.context, self.counts = context, Counts(body)
        self.alike: dict[str, set[str]] = defaultdict(set)
        self.uses: list[tuple[str, ir.Scalar]] = []  # the weightiest first
        self.uses += [(n, it.type) for n, it in context.given_arrays().items() if it.type]
        points, launched = [], set()
        for stmt in statements(body):
            match stmt:
                case ir.Point(one, other) | ir.Memcpy(ir.Address(one), ir.Address(other)):
                    self.alike[one].add(other)
                    self.alike[other].add(one)
                    points += [stmt] if isinstance(stmt, ir.Point) else []
                case ir.LaunchKernel():
                    self.uses += [(it.array, parameter.type) for parameter, it in _passed(stmt)]
                    launched |= {it.array for _, it in _passed(stmt)}
        self.uses += [
            (it.array, type_of(it.value)) for it in statements(body) if isinstance(it, ir.Store)
        ]
        self.uses += [(it.array, it.type) for it in expressions(body) if isinstance(it, ir.Load)]
        self.on_device = closure(
            launched, lambda name: (it.array for it in points if it.pointer == name)
        )

    def of(self, array: str) -> ir.Scalar:
        family = closure([array], lambda name: self.alike.get(name, ()))
        wanted = [type for name, type in self.uses if name in family] or [ir.Scalar.U8]
        narrowest = min(wanted, key=lambda type: type.size)
        is_mixed = len(set(wanted)) > 1
        return word_of(1) if is_mixed and narrowest is ir.Scalar.BOOL else narrowest

    def located(self, stmt: ir.Stmt) -> ir.Body:
        try:
            return self.statement(stmt)
        except Unsupported as unsupported:
            raise unsupported.at(position_of(stmt)) from None

    def statement(self, stmt: ir.Stmt) -> ir.Body:
        stmt = map_expressions(stmt, lambda expr: rewrite(expr, self.expression))
        match stmt:
            case ir.Allocate(array, _, size, on_host):
                unit, on_host = self.of(array), on_host and array not in self.on_device
                count = self.counts.at_least(size, unit.size)
                return (replace(stmt, type=unit, count=count, on_host=on_host),)
            case ir.Point(pointer):
                return (replace(stmt, type=self.of(pointer)),)
            case ir.Memcpy(target, _, size):
                return (replace(stmt, count=self.count(size, target.array, "size")),)
            case ir.Memset(target, byte, size):
                count = self.count(size, target.array, "size")
                return (replace(stmt, value=fold(repeated(byte, target.type), {}), count=count),)
            case ir.Store(array, offset, value):
                pieces = pieces_of(value, self.of(array))
                indices = self.indices(array, offset, type_of(value))
                if (
                    len(pieces) > 1
                ):  # The value and the index may read what the first piece changes.
                    raise Unsupported(
                        f"a store into `{array}`, which also holds narrower numbers,",
                        _ONE_TYPE,
                    )
                return (replace(stmt, index=indices[0], value=pieces[0]),)
            case ir.LaunchKernel():
                return (self.launch(stmt),)
        return (stmt,)

    def expression(self, expr: ir.Expr) -> ir.Expr:
        match expr:
            case ir.Address(array, offset):
                return ir.Address(array, self.count(offset, array, "offset"), self.of(array))
            case ir.Load(array, offset, type):
                indices = self.indices(array, offset, type)
                return joined([ir.Load(array, index, self.of(array)) for index in indices], type)
        return expr

    def indices(self, array: str, offset: ir.Expr, type: ir.Scalar) -> list[ir.Expr]:
        first, pieces = self.count(offset, array, "offset"), type.size // self.of(array).size
        return [advance(first, integer(piece), 1) for piece in range(pieces)]

    def count(self, size: ir.Expr, array: str, what: str) -> ir.Expr:
        unit = self.of(array)
        if (count := self.counts.exactly(size, unit.size)) is None:
            construct = (
                f"a {what} in bytes that may not be a whole number of `{unit.c_name}`s of `{array}`"
            )
            hint = f"Write it as a count times `sizeof({unit.c_name})`, in this function."
            raise Unsupported(construct.replace("a offset", "an offset"), hint)
        return count

    def launch(self, launch: ir.LaunchKernel) -> ir.LaunchKernel:
        kernel = launch.kernel
        if any(parameter.type is not it.type for parameter, it in _passed(launch)):
            units = {
                parameter.origin or parameter.name: it.type for parameter, it in _passed(launch)
            }
            kernel = self.context.kernels.lowered(self.context.callees[id(kernel)], units).kernel
        count = len(launch.kernel.parameters)
        own = replace(
            launch,
            kernel=kernel,
            grid=tuple(map(_extent, launch.grid)),
            block=tuple(map(_extent, launch.block)),
            shared_bytes=self.counts.at_least(launch.shared_bytes, 1),
            arguments=launch.arguments[:count],
        )
        is_same = [it.origin for it in kernel.parameters] == [
            it.origin for it in launch.kernel.parameters
        ]
        for parameter, it in _passed(own):
            if parameter.type is not it.type or not is_same:
                raise Unsupported(
                    f"using `{it.array}` as both `{it.type.c_name}` and `{parameter.type.c_name}`",
                    _ONE_TYPE,
                )
        return with_null_tests(own, launch.arguments[count:])


def _extent(axis: ir.Expr) -> ir.Expr:
    """A negative number launches nothing, as no GPU takes what it becomes in a `dim3`."""
    match axis:
        case ir.Const(value):
            return integer(int(value) if value <= ir.Scalar.I32.limits[1] else 0)
        case ir.Cast(operand, ir.Scalar.U32) if operand.type is ir.Scalar.I32:
            return operand
    return axis
