"""The source languages' types, without qualifiers and typedefs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from tilewright.frontend import limits
from tilewright.frontend.refusal import Unsupported
from tilewright.ir import Scalar


@dataclass(frozen=True)
class Void:
    size = 1


@dataclass(frozen=True)
class PointerTo:
    """The pointee is read on demand, as a struct may point to itself."""

    clang_pointee: Any = field(compare=False)
    size = 8

    @property
    def pointee(self) -> DataType:
        return datatype(self.clang_pointee)


@dataclass(frozen=True)
class Member:
    name: str
    type: DataType
    offset: int  # in bytes


@dataclass(frozen=True)
class Struct:
    name: str
    members: tuple[Member, ...]
    size: int
    clang_type: Any = field(compare=False)


@dataclass(frozen=True)
class VectorOf:
    """OpenCL's `float4` and kin. CUDA's are plain structs."""

    element: Scalar
    count: int

    @property
    def size(self) -> int:
        return self.element.size * (4 if self.count == 3 else self.count)

    @property
    def members(self) -> tuple[Member, ...]:
        names = "xyzw" if self.count <= 4 else [f"s{lane:x}" for lane in range(16)]
        step = self.element.size
        return tuple(Member(names[lane], self.element, lane * step) for lane in range(self.count))


@dataclass(frozen=True)
class ArrayOf:
    element: DataType
    count: int  # 0 where the declaration gives none

    @property
    def size(self) -> int:
        return self.element.size * self.count

    @property
    def members(self) -> tuple[Member, ...]:
        step = self.element.size
        return tuple(Member(str(k), self.element, k * step) for k in range(self.count))


Aggregate = Struct | VectorOf | ArrayOf
DataType = Scalar | Void | PointerTo | Aggregate

_SCALARS = {
    "BOOL": Scalar.BOOL,
    **dict.fromkeys(("CHAR_S", "SCHAR"), Scalar.I8),
    **dict.fromkeys(("CHAR_U", "UCHAR"), Scalar.U8),
    "SHORT": Scalar.I16,
    "USHORT": Scalar.U16,
    "INT": Scalar.I32,
    "UINT": Scalar.U32,
    **dict.fromkeys(("LONG", "LONGLONG"), Scalar.I64),
    **dict.fromkeys(("ULONG", "ULONGLONG"), Scalar.U64),
    "FLOAT": Scalar.F32,
    "DOUBLE": Scalar.F64,
}


def is_reference(clang_type: Any) -> bool:
    return clang_type.get_canonical().kind.name in ("LVALUEREFERENCE", "RVALUEREFERENCE")


def datatype(clang_type: Any) -> DataType:
    """A reference has the type of what it refers to."""
    canonical = clang_type.get_canonical()
    match canonical.kind.name:
        case kind if kind in _SCALARS:
            return _SCALARS[kind]
        case "VOID":
            return Void()
        case "POINTER" | "NULLPTR":
            return PointerTo(canonical.get_pointee())
        case "LVALUEREFERENCE" | "RVALUEREFERENCE":
            return datatype(canonical.get_pointee())
        case "ENUM":
            return datatype(canonical.get_declaration().enum_type)
        case "CONSTANTARRAY" | "INCOMPLETEARRAY":
            return _array(canonical)
        case "EXTVECTOR":
            return VectorOf(scalar_of(datatype(canonical.element_type)), canonical.element_count)
        case "RECORD":
            return _struct(canonical)
        case "FUNCTIONPROTO":
            raise Unsupported("a function pointer")
    raise Unsupported(f"the type `{clang_type.spelling}`")


def _array(canonical: Any) -> ArrayOf:
    array = ArrayOf(datatype(canonical.element_type), max(canonical.get_array_size(), 0))
    if array.size > limits.ARRAY_SCALARS * scalar_of(array).size:
        raise Unsupported(f"an array of more than {limits.ARRAY_SCALARS:,} numbers")
    return array


def _struct(canonical: Any) -> Struct:
    declaration = canonical.get_declaration()
    name = declaration.spelling
    if flaw := _flaw(canonical):
        raise Unsupported(f"{flaw} (`{name}`)")
    members = tuple(
        Member(member.spelling, datatype(member.type), member.get_field_offsetof() // 8)
        for member in canonical.get_fields()
    )
    return Struct(name, members, canonical.get_size(), canonical)


def _flaw(record: Any) -> str:
    """Why a record is more than its members, if it is."""
    declaration = record.get_declaration()
    if declaration.kind.name == "UNION_DECL":
        return "a union"
    if declaration.spelling.startswith("(lambda"):
        return "a lambda"
    if record.get_size() < 0:
        return "a struct without a definition"
    if any(True for _ in record.get_bases()):
        return "a struct with a base class"
    for member in record.get_fields():
        if member.is_bitfield() or is_reference(member.type):
            return "a struct with a bit-field or a reference"
        if not member.spelling.isidentifier():
            return "a struct with an unnamed member"
    if any(_is_special(method) for method in record.get_methods()):
        return "a struct with virtual methods, a destructor or its own copying"
    return ""


def _is_special(method: Any) -> bool:
    return bool(
        method.is_virtual_method()
        or (
            not method.is_default_method()
            and not method.is_deleted_method()
            and (
                method.kind.name == "DESTRUCTOR"
                or method.is_copy_constructor()
                or method.is_move_constructor()
                or method.is_copy_assignment_operator_method()
                or method.is_move_assignment_operator_method()
            )
        )
    )


def scalars_in(data: DataType) -> list[Scalar]:
    """The number types that `data` is made of, in order. An array's element counts once."""
    match data:
        case Scalar():
            return [data]
        case VectorOf() | ArrayOf():
            return scalars_in(data.element)
        case Struct() if data.members:
            return [scalar for member in data.members for scalar in scalars_in(member.type)]
        case PointerTo():
            raise Unsupported("an array that holds pointers")
    raise Unsupported("an array of `void` or of empty structs")


def scalar_of(data: DataType) -> Scalar:
    """The type of the flat array that holds values of `data`."""
    return scalars_in(data)[0]
