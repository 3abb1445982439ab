"""The types of values. Front ends break `float4` and the like into scalars."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property


class Scalar(Enum):
    """A number type. The value is its NumPy name."""

    BOOL = "bool"
    I8 = "int8"
    U8 = "uint8"
    I16 = "int16"
    U16 = "uint16"
    I32 = "int32"
    U32 = "uint32"
    I64 = "int64"
    U64 = "uint64"
    F16 = "float16"
    BF16 = "bfloat16"
    F32 = "float32"
    F64 = "float64"

    __hash__ = object.__hash__  # Enum's own is written in Python, and every expression has a type.

    @property
    def value(self) -> str:
        if self is Scalar.BF16:
            import ml_dtypes  # noqa: F401 (gives NumPy its bfloat16, and is slow to load)
        return str(self._value_)

    @cached_property
    def is_float(self) -> bool:
        return "F" in self.name

    @cached_property
    def is_storage(self) -> bool:
        """Such values are moved, bit-cast and converted to and from F32, but never computed on."""
        return self in (Scalar.F16, Scalar.BF16)

    @cached_property
    def is_integer(self) -> bool:
        return self.name[0] in "IU"

    @cached_property
    def is_signed(self) -> bool:
        return self.name[0] == "I" or self.is_float

    @cached_property
    def size(self) -> int:
        """Bytes in memory."""
        return 1 if self is Scalar.BOOL else int(self.name.lstrip("IUBF")) // 8

    @cached_property
    def unsigned(self) -> "Scalar":
        """The unsigned integer of this size."""
        return Scalar[f"U{8 * self.size}"]

    @cached_property
    def limits(self) -> tuple[int, int]:
        """The least and greatest value of an integer type or of bool."""
        if self is Scalar.BOOL:
            return 0, 1
        count = 1 << 8 * self.size
        return (-count // 2, count // 2 - 1) if self.is_signed else (0, count - 1)

    @cached_property
    def c_name(self) -> str:
        """The spelling in C++ and CUDA, which needs no header."""
        if self.is_storage:
            return "unsigned short"  # its bits
        if not self.is_integer:
            return {"BOOL": "bool", "F32": "float", "F64": "double"}[self.name]
        if self.is_signed:
            return {1: "signed char", 2: "short", 4: "int", 8: "long long"}[self.size]
        return "unsigned" + {1: " char", 2: " short", 4: "", 8: " long long"}[self.size]

    def wrap(self, value: int) -> int:
        """The value that an integer becomes when converted to this integer type."""
        low, high = self.limits
        return (value - low) % (high - low + 1) + low


@dataclass(frozen=True)
class Vector:
    """One `element` per SIMD lane; with bool, a mask. Only `vectorise` makes these."""

    element: Scalar


Type = Scalar | Vector
