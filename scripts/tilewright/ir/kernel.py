"""A kernel, and the problem that it is tuned for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from math import prod
from typing import Literal

from tilewright.ir.convention import HANDLE_BYTES, Convention, Field, GpuArray, Record, Texture
from tilewright.ir.expressions import Expr
from tilewright.ir.statements import Body, Located
from tilewright.ir.types import Scalar

MAX_THREADS_PER_BLOCK = 1024
LOCAL_ALIGNMENT = 16  # bytes: each `__local` argument starts at a multiple
IMPLIED = "implied"  # the `origin` of a parameter that the source lacks: see `with_implied`

Triple = tuple[int, int, int]


@dataclass(frozen=True)
class Member:
    """Numbers that lie side by side in a struct, `offset` bytes from its start."""

    name: str  # as in `box.low.x`
    type: Scalar
    offset: int
    count: int = 1


@dataclass(frozen=True)
class Parameter:
    """An argument. `const float4* body` is an array of F32 with four components."""

    name: str
    type: Scalar
    is_array: bool = False
    components: int = 1
    is_const: bool = False
    origin: str = ""  # unless it is a whole argument: `p.low.x`, `::table` or `sizeof tile`
    members: tuple[Member, ...] = ()  # of structs of mixed types, which the array holds as words
    # A `__constant__` variable's initialiser, flat. It stands unless the caller gives a value.
    default: tuple[int | float, ...] = field(default=(), repr=False)

    @property
    def is_implied(self) -> bool:
        return self.origin == IMPLIED


def as_argument(parameter: Parameter, texture: Texture | None = None) -> Record:
    size = HANDLE_BYTES if parameter.is_array else parameter.type.size
    return Record(size, (Field(parameter.name, texture=texture),))


class Space(Enum):
    SHARED = "shared"  # one per block
    PRIVATE = "private"  # one per work-item
    SCALAR = "scalar"  # one per block, in the scratchpad of a DSP's scalar unit
    CONSTANT = "constant"  # a table with `values`


@dataclass(frozen=True)
class Buffer:
    """An array that the kernel declares. `size` counts scalars; None is dynamic shared memory."""

    name: str
    type: Scalar
    space: Space
    size: int | None
    values: tuple[int | float, ...] = ()
    broadcast: bool = False  # a table that a warp reads at one index: for constant memory
    volatile: bool = False  # a shared array whose values must not be kept in registers as well
    # In place of `size`, for a tile that grows with the sizes. Only a CPU has room for one.
    open_size: Expr | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Kernel(Located):
    """From a front end, `body` is what one work-item does. Transforms add the grid's loops.

    The body of a program is its host function, which runs once. A `Load` or a `Store` there moves
    one number from or to any array, after all earlier launches.
    """

    name: str  # a C identifier
    language: Literal["cuda", "opencl", "generated"]  # the last: see `transforms.loops.points`
    parameters: tuple[Parameter, ...]
    buffers: tuple[Buffer, ...]
    body: Body
    arguments: tuple[str, ...] = ()  # the source's names, where `parameters` are not just those
    resident: int = 0  # blocks that must fit a GPU's multiprocessor, which caps their registers
    # Once it is specialised: each array argument's length by its shape, and the bytes of dynamic
    # shared memory that the user's launch gives.
    lengths: tuple[tuple[str, Expr], ...] = field(default=(), repr=False)
    shared_bytes: Expr | None = field(default=None, repr=False)
    # Arrays whose indices then count from this many scalars before the argument.
    offsets: tuple[tuple[str, Expr], ...] = field(default=(), repr=False)
    # The source's own, if its arguments are not just `parameters` and a GPU can be given them.
    convention: Convention | None = field(default=None, repr=False)
    gpu_arrays: tuple[GpuArray, ...] = field(default=(), repr=False)
    # The same kernel with `GPU_FUNCTIONS`, where `body` has to spell some of them out.
    on_gpu: "Kernel | None" = field(default=None, repr=False)

    is_program: bool = field(default=False, repr=False)

    @property
    def implied(self) -> set[str]:
        return {parameter.name for parameter in self.parameters if parameter.is_implied}

    def buffers_in(self, space: Space) -> set[str]:
        return {buffer.name for buffer in self.buffers if buffer.space is space}


@dataclass(frozen=True)
class Launch:
    """Blocks and threads per axis, x first, and bytes of dynamic shared memory."""

    grid: Triple
    block: Triple
    shared_bytes: int = 0

    @property
    def blocks(self) -> int:
        return prod(self.grid)

    @property
    def threads_per_block(self) -> int:
        return prod(self.block)


@dataclass(frozen=True)
class Geometry:
    """How a call's launch and its arrays' lengths follow from its integer arguments."""

    grid: tuple[Expr, ...]
    block: tuple[Expr, ...]
    shared_bytes: Expr
    lengths: tuple[tuple[str, Expr], ...]
    offsets: tuple[tuple[str, Expr], ...] = ()


@dataclass(frozen=True)
class Problem:
    """A kernel with the numbers of one launch."""

    kernel: Kernel
    scalars: Mapping[str, int | float]  # each scalar parameter's value, in its type
    sizes: Mapping[str, int]  # each array parameter's length, in scalars
    launch: Launch
    relaxed: bool = True  # `math: relaxed`
    # All that the config's expressions may use.
    names: Mapping[str, int | float] = field(default_factory=dict, compare=False)
    defaulted: frozenset[str] = frozenset()  # the parameters that the config leaves at `default`
    geometry: Geometry | None = None  # without one, tuned code is for these sizes alone
    fixed: frozenset[str] = frozenset()  # the scalars that the user never changes
    cuda_options: tuple[str, ...] = ()  # with which the user compiles it for a GPU
    # For an argument that points into its array: how many of its `sizes` lie before the pointer.
    offsets: Mapping[str, int] = field(default_factory=dict)
    absent: frozenset[str] = frozenset()  # the arrays that are null pointers, and have the size 0
    scratch: frozenset[str] = frozenset()  # a program's arrays that nobody reads afterwards
    # Integers that a program changes between launches. No proof may assume anything of them.
    varying: frozenset[str] = frozenset()
    lane_bytes: int = 0  # of a CPU's vectors, where a program's kernels must agree on that
