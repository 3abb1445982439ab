"""Fetches from textures and surfaces. Only a GPU has hardware for them."""

from tilewright.frontend.lowering.context import Context
from tilewright.frontend.memory import places
from tilewright.frontend.memory.conventions import HANDLES
from tilewright.frontend.memory.values import Array, Value, number, pointer
from tilewright.frontend.syntax.datatypes import Struct, Void, datatype, scalar_of
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import Call
from tilewright.ir.build import integer
from tilewright.ir.convention import FETCHES, SURFACE


def fetched(context: Context, function: Node, values: list[Value]) -> Value | None:
    """None where the function of tilewright_textures.h must do it, or for any other function."""
    fetch = function.name.removeprefix("tw_")
    if not function.is_ours or not (fetch in FETCHES or fetch.startswith(SURFACE)):
        return None
    texel = datatype(function.cursor.result_type)
    at = int(fetch == f"{SURFACE}write")
    handle = function.arguments[at].type
    if not (isinstance(handle, Struct) and handle.name in HANDLES):
        return None  # It calls another that takes one.
    texels = places.parts_of(places.pointed_at(pointer(values[at]), handle))[0]
    if not isinstance(array := pointer(places.read(texels)).target, Array):
        return None
    texel = function.arguments[0].type if texel == Void() else texel
    for one in array.choices or [array]:
        one.fetches.add((fetch if fetch in FETCHES else SURFACE, texel))
    context.has_gpu_functions |= fetch in FETCHES
    known = [it.name if it.texture else "" for it in context.gpu_arrays or ()]
    if array.name not in known:
        return None
    texture = integer(known.index(array.name))
    coordinates = [context.cheap(number(value)) for value in values[1:]]
    scalar = scalar_of(texel)
    parts = tuple(
        Call(fetch, (texture, integer(component), *coordinates), scalar)
        for component in range(texel.size // scalar.size)
    )
    return parts if isinstance(texel, Struct) else parts[0]
