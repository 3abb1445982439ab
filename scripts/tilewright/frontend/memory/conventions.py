"""How host code gives a CUDA kernel its arguments and globals, and how the kernel reaches them."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import fields

from tilewright.frontend.lowering.context import Input, Leaf
from tilewright.frontend.memory.values import Array
from tilewright.frontend.syntax.datatypes import ArrayOf, DataType, Struct, scalars_in
from tilewright.ir import Scalar
from tilewright.ir.convention import (
    HANDLE_BYTES,
    SURFACE,
    Convention,
    Field,
    GpuArray,
    Record,
    Texture,
)

HANDLES = ("tw_Texture", "tw_Surface")  # as tilewright_textures.h spells them out


class _NotOnGpu(Exception):
    """No host code could give a GPU this, as it stands."""


def convention_of(inputs: Sequence[Input], written: Set[str]) -> Convention | None:
    try:
        records = [_record(given, written) for given in inputs]
    except _NotOnGpu:
        return None
    arguments = tuple(record for record in records if not record.symbol)
    globals = tuple(record for record in records if record.symbol and record.fields)
    return Convention(arguments, globals)


def gpu_arrays_of(inputs: Sequence[Input], has_textures: bool) -> Iterator[GpuArray]:
    for given in inputs:
        for leaf in given.leaves:
            if isinstance(array := leaf.held, Array):
                size = _copied_bytes(given, leaf) * given.is_constant
                texture = _texture(given, leaf) if has_textures and leaf.is_texture else None
                texture = None if texture and texture.fetch == SURFACE else texture
                found = GpuArray(leaf.name, size, array.load_hint, array.store_hint, texture)
                if found != GpuArray(leaf.name):
                    yield found


def _record(given: Input, written: Set[str]) -> Record:
    data = given.data
    is_reference = isinstance(data, Struct) and data.name == "texture"  # CUDA 12 removed those.
    if given.symbol and (is_reference or not data.size):
        raise _NotOnGpu
    handles = list(_handles(data, 0))

    def on_gpu(offset: int) -> int:
        return offset - sum(size - HANDLE_BYTES for at, size in handles if at < offset)

    found = []
    for leaf in given.leaves:
        if not any(at < leaf.offset < at + size for at, size in handles):  # a texture's settings
            texture = _texture(given, leaf) if leaf.is_texture else None
            copied = _copied_bytes(given, leaf)
            is_written = leaf.name in written and bool(copied or texture)
            found.append(Field(leaf.name, on_gpu(leaf.offset), copied, texture, is_written))
    return Record(on_gpu(data.size), tuple(found), given.symbol, bool(given.initial))


def _copied_bytes(given: Input, leaf: Leaf) -> int:
    return given.data.size if given.slot.kind == "global memory" else leaf.copied_bytes


def _handles(data: DataType, start: int) -> Iterator[tuple[int, int]]:
    """The place and size of each texture. What follows one moves up, if its alignment allows."""
    if isinstance(data, Struct) and data.name in HANDLES:
        yield start, data.size
    elif isinstance(data, Struct):
        members = data.views or data.members
        found = [one for m in members for one in _handles(m.type, start + m.offset)]
        alignment = data.clang_type.get_align()
        if any(data.views or (size - HANDLE_BYTES) % alignment for _, size in found):
            raise _NotOnGpu
        yield from found
    elif isinstance(data, ArrayOf) and any(_handles(data.element, 0)):
        yield from (one for m in data.members for one in _handles(m.type, start + m.offset))


def _texture(given: Input, leaf: Leaf) -> Texture | None:
    assert isinstance(leaf.held, Array)
    if not leaf.held.fetches:  # The kernel only passes it around.
        return None
    (fetch, texel), *others = leaf.held.fetches
    scalars = list(scalars_in(texel))
    is_format = len(set(scalars)) == 1 and scalars[0] is not Scalar.BOOL and scalars[0].size <= 4
    if others or not is_format or texel.size // scalars[0].size not in (1, 2, 4):
        raise _NotOnGpu
    owner, names = leaf.origin.removesuffix("texels"), {o.origin: o.name for o in given.leaves}
    if fetch == SURFACE:
        return Texture(fetch, names[f"{owner}row_bytes"])
    return Texture(fetch, *(names.get(owner + field.name, "") for field in fields(Texture)[1:]))
