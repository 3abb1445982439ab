"""How a GPU kernel receives the flat parameters, where its arguments are not just those.

__constant__ float weights[9];           a global, which gets a copy of the array `weights`
k(Box box, cudaTextureObject_t image)    a record of `box_n` and `box_cells`, and a texture
"""

from dataclasses import dataclass

SURFACE = "surf2D"
# Each function that reads a texture, with the members that give that texture's extent.
FETCHES = {
    "tex1Dfetch": ("width",),
    "tex1D": ("width",),
    "tex2D": ("width", "height"),
    "tex2DLayered": ("width", "height", "depth"),
    "tex3D": ("width", "height", "depth"),
}
HANDLE_BYTES = 8  # of a pointer, a texture or a surface


@dataclass(frozen=True)
class Texture:
    """Each setting is the name of a scalar parameter, or empty if the kernel can't tell it."""

    fetch: str  # of `FETCHES`, or `SURFACE`
    width: str = ""  # in bytes, for a surface
    height: str = ""
    depth: str = ""
    address_x: str = ""
    address_y: str = ""
    address_z: str = ""
    is_linear: str = ""
    is_normalized: str = ""


@dataclass(frozen=True)
class Field:
    """A parameter's place in a record. An array's address goes there, unless this says more."""

    parameter: str
    offset: int = 0
    copied_bytes: int = 0  # the room for the array's contents
    texture: Texture | None = None  # that is made of the array
    is_written: bool = False  # so the contents or the surface must be copied back


@dataclass(frozen=True)
class Record:
    """An argument or a global. The kernel reads no byte outside the fields."""

    size: int
    fields: tuple[Field, ...]
    symbol: str = ""  # names a global, as C++ would
    is_initialised: bool = False  # with its parameters' defaults


@dataclass(frozen=True)
class Convention:
    arguments: tuple[Record, ...]
    globals: tuple[Record, ...] = ()


@dataclass(frozen=True)
class GpuArray:
    """How the source reaches an array on a GPU, where that is not by plain loads and stores."""

    name: str
    constant_bytes: int = 0  # that it takes of constant memory
    load_hint: str = ""  # a function such as `__ldcs`
    store_hint: str = ""
    texture: Texture | None = None
