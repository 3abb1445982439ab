"""Tuned CUDA reaches an array as the source does: in constant memory, as a texture, or with hints.

__constant__ float weights[9];          stays a global, which the launcher sets
tex2D<float>(image, x, y)               stays a fetch, from a texture that the launcher makes
"""

from dataclasses import dataclass, fields

from tilewright import ir
from tilewright.analysis.effects import touched_arrays, written_arrays
from tilewright.analysis.uniformity import varies, varying_names
from tilewright.emit.names import c_name
from tilewright.ir.convention import FETCHES, Convention, Field, Record, Texture
from tilewright.ir.kernel import as_argument
from tilewright.ir.walk import expressions, rewrite_expressions, statements

_CONSTANT_BYTES = 64 << 10
_WIDEST_BYTES = 16
_LANE = ir.Var("tw_lane", ir.Scalar.U32)
_TEXELS = {"signed char": "char", "unsigned char": "uchar", "unsigned short": "ushort"}
_TEXELS |= {"unsigned": "uint"}


@dataclass(frozen=True)
class Placement:
    """Where the arrays of a kernel that is ready to print lie."""

    constants: dict[str, int]  # parameters and tables, with their bytes
    textures: dict[str, Texture]
    displaced: tuple[str, ...]  # parameters that leave constant memory

    @classmethod
    def of(cls, kernel: ir.Kernel) -> "Placement":
        """Constant memory serves a warp one address at a time, and `cp.async` can't read it."""
        touched, unsuited = touched_arrays(kernel.body), _read_by_lane(kernel)
        wanted = {a.name: a.constant_bytes for a in kernel.gpu_arrays if a.constant_bytes}
        tables = [b for b in kernel.buffers if b.space is ir.Space.CONSTANT and b.name in touched]
        sizes = {table.name: len(table.values) * table.type.size for table in tables}
        room = _CONSTANT_BYTES - sum(sizes[table.name] for table in tables if table.broadcast)
        if kernel.language != "generated":  # which has placed its own tables
            wanted |= {table.name: sizes[table.name] for table in tables if not table.broadcast}
        constants = {}
        for name, size in wanted.items():
            size = -(-size // _WIDEST_BYTES) * _WIDEST_BYTES
            if name in touched - unsuited and size <= room:
                constants[name], room = size, room - size
        displaced = tuple(name for name in wanted if name in touched - {*constants, *sizes})
        fetched = {_texture_of(kernel, call) for call in expressions(kernel.body)}
        textures = {a.name: a.texture for a in kernel.gpu_arrays if a.texture and a.name in fetched}
        return cls(constants, textures, displaced)

    def convention(self, kernel: ir.Kernel, scope: str) -> Convention | None:
        """`scope` is the namespace of the constants. None, if the parameters are passed flat."""
        arguments, constants = [], []
        for parameter in kernel.parameters:
            name = parameter.name
            if size := self.constants.get(name):
                symbol = f"{scope}::{c_name(name)}"
                constants.append(Record(size, (Field(name, copied_bytes=size),), symbol))
            else:
                arguments.append(as_argument(parameter, self.textures.get(name)))
        is_flat = not constants and not self.textures
        return None if is_flat else Convention(tuple(arguments), tuple(constants))


def hints_of(kernel: ir.Kernel) -> tuple[dict[str, str], dict[str, str]]:
    """For loads and for stores. The compiler may move a hinted load past a store."""
    written = written_arrays(kernel.body)
    typed = {p.name for p in kernel.parameters if p.type is not ir.Scalar.BOOL}
    arrays = [array for array in kernel.gpu_arrays if array.name in typed]
    loads = (a for a in arrays if a.load_hint and a.name not in written and not a.constant_bytes)
    stores = (array for array in arrays if array.store_hint)
    return {a.name: a.load_hint for a in loads}, {a.name: a.store_hint for a in stores}


def fetch_text(kernel: ir.Kernel, call: ir.Call, coordinates: str, in_software: bool) -> str:
    name, (_, component, *_) = _texture_of(kernel, call), call.arguments
    assert isinstance(component, ir.Const)
    texels = next(parameter for parameter in kernel.parameters if parameter.name == name)
    texel, handle, member = texels.type.c_name, c_name(name), ""
    if texels.components > 1:
        texel = f"{_TEXELS.get(texel, texel)}{texels.components}"
        member = f".{'xyzw'[int(component.value)]}"
    if in_software:
        texture = next(array.texture for array in kernel.gpu_arrays if array.name == name)
        settings = (getattr(texture, field.name) for field in fields(Texture)[1:])
        members = ", ".join(c_name(setting) if setting else "0" for setting in settings)
        handle = f"tw_Texture{{{handle}, {members}}}"
    return f"{call.function}<{texel}>({handle}, {coordinates}){member}"


def _texture_of(kernel: ir.Kernel, expr: ir.Expr) -> str:
    match expr:
        case ir.Call(function, (ir.Const(number), *_)) if function in FETCHES:
            return kernel.gpu_arrays[int(number)].name
    return ""


def _read_by_lane(kernel: ir.Kernel) -> set[str]:
    """The arrays that a warp may read at several places at once."""

    def as_variable(expr: ir.Expr) -> ir.Expr:
        return _LANE if isinstance(expr, ir.LaunchValue) and expr.name == "threadIdx" else expr

    body = rewrite_expressions(kernel.body, as_variable)
    own = (buffer.name for buffer in kernel.buffers if buffer.space is ir.Space.PRIVATE)
    varying = varying_names(body, [_LANE.name, *own], masked=True)
    places = (e for e in expressions(body) if isinstance(e, ir.Load | ir.Address))
    found = {place.array for place in places if varies(place.index, varying)}
    copies = (stmt for stmt in statements(body) if isinstance(stmt, ir.Copy))
    return found | {copy.source.array for copy in copies if copy.asynchronous}
