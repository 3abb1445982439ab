"""Statements: structured, with no control-flow graph.

Variables are not declared. Each has one type and a name that is unique in its kernel. One that
is assigned inside a parallel loop is private to an iteration of that loop. Arguments are never
assigned.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Literal

from tilewright.diagnostics import Position
from tilewright.ir.expressions import TRUE, Address, Call, Const, Expr, Var
from tilewright.ir.types import Scalar

if TYPE_CHECKING:
    from tilewright.ir.kernel import Kernel

WARP_SIZE = 32
FULL_MASK = Const(2**WARP_SIZE - 1, Scalar.U32)
NAMED_BARRIERS = 16
_FULL_WIDTH = Const(WARP_SIZE, Scalar.I32)


class Binding(Enum):
    """What runs the iterations of a loop."""

    SERIAL = "serial"
    UNROLLED = "unrolled"
    ITEMS = "items"  # independent work-items of one block, not yet given to hardware
    THREADS = "threads"  # the GPU threads of one block
    BLOCKS = "blocks"  # GPU blocks, or tasks for CPU cores

    @property
    def is_parallel(self) -> bool:
        return self not in (Binding.SERIAL, Binding.UNROLLED)


@dataclass(frozen=True)
class Located:
    position: Position | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Assign(Located):
    target: Var
    value: Expr
    unset: bool = field(default=False, compare=False, repr=False)  # the 0 of a bare declaration


@dataclass(frozen=True)
class Store(Located):
    array: str
    index: Expr
    value: Expr


AtomicOp = Literal[
    "add", "min", "max", "and", "or", "xor", "exchange", "cas", "inc", "dec",
    "add_half", "add_bfloat16",  # only emitters make these, of an `add` on such values
]  # fmt: skip
AtomicScope = Literal["block", "device", "system"]


@dataclass(frozen=True)
class Atomic(Located):
    """An update with CUDA's meaning. `result` gets the old value; `cas` compares to `expected`.

    It is indivisible for the threads of `scope`. A transform may widen that, but never narrow it.
    """

    op: AtomicOp
    array: str
    index: Expr
    value: Expr
    expected: Expr | None = None
    result: Var | None = None
    scope: AtomicScope = "device"


@dataclass(frozen=True)
class Perform(Located):
    """A call of a SIMD routine that writes memory. Only transforms make these."""

    call: Call


@dataclass(frozen=True)
class Print(Located):
    """C's `printf`. A work-item's prints keep their number and their order.

    `format` has a character for each byte, and converts numbers only, each of its value's size.
    """

    format: str
    values: tuple[Expr, ...] = ()


@dataclass(frozen=True)
class Stop(Located):
    """Ends the launch and reports a failed assertion, or without a `condition` a trap."""

    condition: str  # as written, with a character for each byte
    file: str
    line: int


@dataclass(frozen=True)
class Barrier(Located):
    """Waits for the block's work-items that are still running."""


@dataclass(frozen=True)
class If(Located):
    condition: Expr
    then: Body
    otherwise: Body = ()


@dataclass(frozen=True)
class While(Located):
    """Front ends write every loop as this; normalisation finds the counted ones."""

    condition: Expr
    body: Body


@dataclass(frozen=True)
class For(Located):
    """`for (counter = 0; counter < count && proceed; counter++)`.

    The body changes neither `counter` nor `count`, and `counter` means nothing after the loop.
    """

    counter: Var
    count: Expr
    body: Body
    binding: Binding = Binding.SERIAL
    proceed: Expr = TRUE
    unroll: int = 1  # 1 leaves it to the compiler, and 0 keeps the loop rolled

    @property
    def fixed_trips(self) -> int | None:
        """The trip count, if it is a constant and the loop never ends early."""
        if isinstance(self.count, Const) and self.proceed == TRUE:
            return int(self.count.value)
        return None


@dataclass(frozen=True)
class Scope(Located):
    """A body that `Leave` can end early. Labels are unique in a kernel.

    `break` leaves a scope around the loop, `continue` one around the loop's body without its
    increment, and `return` one around the kernel or the inlined function.
    """

    label: str
    body: Body


@dataclass(frozen=True)
class Leave(Located):
    label: str


@dataclass(frozen=True)
class Collective(Located):
    """Work that a block does once, between two barriers. Only transforms make these."""

    body: Body


WarpOp = Literal[
    "shuffle", "shuffle_up", "shuffle_down", "shuffle_xor",
    "ballot", "any", "all", "match_any", "active", "sync",
]  # fmt: skip


@dataclass(frozen=True)
class Warp(Located):
    """The lanes of `mask` (U32) that are still running synchronise, as in CUDA's `_sync` functions.

    A shuffle passes a `value` of any scalar type; `lane` (I32) is its source, distance or xor
    pattern, within groups of `width` (I32). Votes take a bool. `any` and `all` give a bool;
    `ballot`, `match_any` and `active` give a U32. Only `sync` orders memory.
    """

    op: WarpOp
    result: Var | None = None
    value: Expr | None = None
    lane: Expr | None = None
    mask: Expr = FULL_MASK
    width: Expr = _FULL_WIDTH


@dataclass(frozen=True)
class BlockVote(Located):
    """A barrier that also combines a bool. `count` gives an I32, and the others a bool."""

    op: Literal["count", "any", "all"]
    result: Var
    value: Expr


@dataclass(frozen=True)
class NamedBarrier(Located):
    """PTX's `barrier.sync`, or without `waits` its `barrier.arrive`. For GPUs only.

    Whole warps arrive, until there are `threads`. `Barrier` uses number 0.
    """

    number: Expr
    threads: Expr
    waits: bool = True


@dataclass(frozen=True)
class Fence(Located):
    """The threads of `scope` see this work-item's earlier accesses before its later ones."""

    scope: AtomicScope = "device"


@dataclass(frozen=True)
class Copy(Located):
    """Moves `count` scalars as one access of 4, 8 or 16 bytes, aligned at both ends. For GPUs only.

    Where `valid` is false, nothing is read and zeros are written. An `asynchronous` copy goes
    from an argument to shared memory, and lands at the `AwaitCopies` that covers it.
    """

    target: Address
    source: Address
    count: int
    asynchronous: bool = False
    valid: Expr = TRUE


@dataclass(frozen=True)
class CommitCopies(Located):
    """Makes a group of the thread's asynchronous copies since the last commit, even of none."""


@dataclass(frozen=True)
class AwaitCopies(Located):
    """Waits for all but the thread's newest `pending` groups. Other threads need a barrier too."""

    pending: int = 0


@dataclass(frozen=True)
class Wave:
    """On a CPU, launches in a row that have equal waves advance through their rows together."""

    name: str
    launches: int  # at most so many at once
    band_bytes: int  # of all arrays, by which the front advances
    folded: tuple[str, ...] = ()  # allocations of which a core holds only the rows that are live


@dataclass(frozen=True)
class LaunchKernel(Located):
    """`kernel<<<grid, block, shared_bytes>>>(arguments)`, in a program. Launches run in order.

    `grid` and `block` have three integers each, x first. There is an argument for each of the
    kernel's parameters: an `Address` for an array, and else a value of its type. A launch without
    blocks does nothing. The kernel's names are its own, and walks don't enter it.
    """

    kernel: Kernel
    grid: tuple[Expr, ...]
    block: tuple[Expr, ...]
    shared_bytes: Expr
    arguments: tuple[Expr, ...]
    recipes: tuple[str, ...] = ()  # as JSON: the first whose assumptions hold is launched
    wave: Wave | None = None


@dataclass(frozen=True)
class Allocate(Located):
    """Gives a program `count` scalars with undefined contents, until its `Free` or the end.

    Each array is allocated by one statement. If that runs again, the earlier contents are gone.
    """

    array: str
    type: Scalar
    count: Expr
    on_host: bool = False  # kernels never see it


@dataclass(frozen=True)
class Free(Located):
    array: str


@dataclass(frozen=True)
class Point(Located):
    """Makes `pointer` another name for the array that `array` names now. A swap is three of these.

    A pointer is never the name of a parameter or an allocation. An offset is an integer apart.
    """

    pointer: str
    array: str
    type: Scalar


@dataclass(frozen=True)
class Memcpy(Located):
    """Copies `count` scalars between two places of one type that don't overlap."""

    target: Address
    source: Address
    count: Expr


@dataclass(frozen=True)
class Memset(Located):
    """Sets `count` scalars to `value`, which has their type."""

    target: Address
    value: Expr
    count: Expr


BREAK = Leave("the innermost loop")  # needs no `Scope`; only the CUDA printer takes it

Synchronisation = Barrier | Warp | BlockVote | NamedBarrier
GpuOnly = NamedBarrier | Copy | CommitCopies | AwaitCopies
Report = Print | Stop
_Control = If | While | For | Scope | Leave | Collective
HostOnly = LaunchKernel | Allocate | Free | Point | Memcpy | Memset
_Simple = Assign | Store | Atomic | Perform | Report | Fence
Stmt = _Simple | _Control | Synchronisation | GpuOnly | HostOnly
Body = tuple[Stmt, ...]
