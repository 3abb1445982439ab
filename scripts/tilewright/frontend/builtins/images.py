"""OpenCL's images, as arrays with four lanes a pixel, of the type that the kernel reads or writes.

A read is sampled as the specification says. A write outside the image is dropped, as on GPUs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from tilewright.frontend.builtins.call import Call
from tilewright.frontend.builtins.formulas import DIRECT, apply, like
from tilewright.frontend.lowering.arithmetic import binary, constant, convert, select, type_of, wide
from tilewright.frontend.lowering.context import Context, map_value
from tilewright.frontend.lowering.conversions import evaluated
from tilewright.frontend.memory import places, pointers
from tilewright.frontend.memory.values import NOTHING, Place, Value, number, numbers, pointer
from tilewright.frontend.syntax.datatypes import DataType, VectorOf, scalar_of
from tilewright.ir import FALSE, TRUE, Const, Expr, If, Scalar
from tilewright.ir.build import all_of

# The fields of a sampler, with clang's values: each is a mask, and what its bits then are.
_NORMALIZED, _LINEAR = (0x1, 0x1), (0x30, 0x20)
_BORDER, _REPEAT, _MIRROR = (0xE, 0x4), (0xE, 0x6), (0xE, 0x8)
_NEAREST_EDGE = constant(0x12, Scalar.U32)  # for a read without a sampler


def _chosen(holds: Expr, then: Expr, otherwise: Expr) -> Expr:
    if isinstance(holds, Const):
        return then if holds.value else otherwise
    return select(holds, then, otherwise)


class _Image:
    def __init__(self, image: Value, pixel: DataType) -> None:
        assert isinstance(image, tuple)
        self.texels, self.sizes, self.pixel = pointer(image[0]), numbers(image[1:]), pixel

    def place(self, at: Sequence[Expr]) -> Place:
        index = wide(at[-1])
        for along, size in zip(at[-2::-1], self.sizes[-2::-1], strict=True):
            index = binary("+", binary("*", index, size), along)
        return places.pointed_at(pointers.moved(self.texels, index, self.pixel), self.pixel)

    def holds(self, at: Sequence[Expr]) -> Expr:
        pairs = zip(at, self.sizes, strict=True)
        return all_of(it for i, size in pairs for it in (binary(">=", i, 0), binary("<", i, size)))


@dataclass(frozen=True)
class _Sampler:
    context: Context
    bits: Expr
    image: _Image

    def has(self, field: tuple[int, int]) -> Expr:
        if isinstance(self.bits, Const):
            return TRUE if int(self.bits.value) & field[0] == field[1] else FALSE
        return binary("==", binary("&", self.bits, field[0]), field[1])

    def in_pixels(self, x: Expr, size: Expr) -> Expr:
        """Far coordinates are brought to just outside the image, so that they fit an integer."""
        repeated = binary("-", x, apply("floor", x))
        mirrored = apply("fabs", binary("-", x, binary("*", apply("rint", binary("/", x, 2)), 2)))
        x = _chosen(self.has(_REPEAT), repeated, _chosen(self.has(_MIRROR), mirrored, x))
        x, length = self.context.cheap(x), convert(size, Scalar.F32)
        x = _chosen(self.has(_NORMALIZED), binary("*", x, length), x)
        return self.context.saved(DIRECT["clamp"](x, like(x, -2), binary("+", length, 2)), "pixel")

    def addressed(self, i: Expr, size: Expr) -> Expr:
        i, last = self.context.cheap(i), binary("-", size, 1)
        wrapped = select(binary("<", i, 0), last, select(binary(">", i, last), like(i, 0), i))
        inside = _chosen(self.has(_REPEAT), wrapped, DIRECT["clamp"](i, like(i, 0), last))
        return self.context.saved(_chosen(self.has(_BORDER), i, inside), "texel")

    def fetched(self, at: Sequence[Expr]) -> list[Expr]:
        lanes = numbers(places.read(self.image.place(at)))
        is_inside = _chosen(self.has(_BORDER), self.image.holds(at), TRUE)
        return [_chosen(is_inside, lane, like(lane, 0)) for lane in lanes]

    def nearest(self, at: Sequence[Expr]) -> list[Expr]:
        whole = (convert(apply("floor", x), Scalar.I32) if type_of(x).is_float else x for x in at)
        return self.fetched([*map(self.addressed, whole, self.image.sizes)])

    def linear(self, at: Sequence[Expr], fixed: tuple[Expr, ...] = ()) -> list[Expr]:
        if not at:
            return self.fetched(fixed)
        x, size = self.context.saved(binary("-", at[0], 0.5)), self.image.sizes[len(fixed)]
        first = self.context.saved(apply("floor", x), "first")
        weight = self.context.saved(binary("-", x, first), "weight")
        taps = (self.addressed(binary("+", convert(first, Scalar.I32), n), size) for n in (0, 1))
        low, high = (self.linear(at[1:], (*fixed, tap)) for tap in taps)
        rest = binary("-", like(weight, 1), weight)
        pairs = zip(low, high, strict=True)
        return [binary("+", binary("*", rest, a), binary("*", weight, b)) for a, b in pairs]


def _read(call: Call) -> Value:
    context, (given, *bits, coordinates) = call.context, call.cheap()
    image = _Image(given, call.result)
    known = next(map(evaluated, call.node.arguments[1].operands), None) if bits else _NEAREST_EDGE
    sampler = _Sampler(context, known or number(bits[0]), image)
    at = numbers(coordinates)[: len(image.sizes)]
    if not type_of(at[0]).is_float:
        return map_value(tuple(sampler.nearest(at)), context.saved)
    at = [*map(sampler.in_pixels, at, image.sizes)]
    is_linear = sampler.has(_LINEAR) if scalar_of(call.result).is_float else FALSE
    result = places.new_variable(context, "sampled", call.result)
    with context.captured() as nearest:
        places.write(context, result, tuple(sampler.nearest(at)))
    if is_linear == FALSE:
        context.block += nearest
    else:
        with context.captured() as linear:
            places.write(context, result, tuple(sampler.linear(at)))
        context.emit(If(is_linear, tuple(linear), tuple(nearest)))
    return places.read(result)


def _write(call: Call) -> Value:
    given, coordinates, colour = call.cheap()
    image = _Image(given, call.node.arguments[2].type)
    at = numbers(coordinates)[: len(image.sizes)]
    with call.context.captured() as write:
        places.write(call.context, image.place(at), colour)
    call.context.emit(If(image.holds(at), tuple(write)))
    return NOTHING


def _size(axis: int, call: Call) -> Value:
    return _Image(call.values[0], call.result).sizes[axis]


def _dimensions(call: Call) -> Value:
    assert isinstance(call.result, VectorOf)
    sizes = _Image(call.values[0], call.result).sizes
    return (*sizes, constant(0, Scalar.I32))[: call.result.count]


BY_PATTERN: dict[str, Callable[[Call], Value]] = {
    r"read_image(f|i|ui)": _read,
    r"write_image(f|i|ui)": _write,
    **{f"get_image_{n}": partial(_size, a) for a, n in enumerate(("width", "height", "depth"))},
    r"get_image_dim": _dimensions,
}
