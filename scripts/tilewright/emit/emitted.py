"""Source text that is ready to compile, with what a caller must know about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tilewright.ir import Launch


@dataclass(frozen=True)
class Specialisation:
    """What tuned code assumes, besides that no written array overlaps another array."""

    scalars: Mapping[str, int]  # arguments that must have these values
    launch: Launch  # the user's launch must be this one
    alignment: int  # of every array, in bytes
    any_launch: bool = False  # the code finds its own way over the work, so `launch` may differ
    # Arrays that must not be null, each with the scalars that it must have at least.
    lengths: Mapping[str, int] = field(default_factory=dict)
    defaults: frozenset[str] = frozenset()  # parameters that must be at their defaults


@dataclass(frozen=True)
class Emitted:
    """One translation unit with one `extern "C"` function.

    On `cpu` it includes the backend's headers, and the function is
    `void entry(the original's arguments..., const unsigned* launch)`, where `launch` holds the
    user's grid (3 numbers), block (3) and dynamic shared bytes. Every array is a pointer to its
    scalar type. It runs on as many threads as OpenMP gives it.

    On `cuda` it includes nothing, and the function is a kernel with the original's arguments.

    On `dsp` it is C, and the function has the same arguments as on `cpu`.
    """

    source: str
    entry: str
    launch: Launch | None  # of the tuned CUDA kernel; None means the user's own
    specialisation: Specialisation | None  # None for the general mapping, which is always right
