"""The source languages' types, without qualifiers and typedefs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from tilewright.frontend import limits
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax import libclang
from tilewright.ir import Scalar


@dataclass(frozen=True)
class Void:
    size = 1


@dataclass(frozen=True)
class PointerTo:
    """The pointee is read on demand, as a struct may point to itself.

    A lambda counts as a pointer to what it captures, and a function as one to itself. Neither has
    a pointee.
    """

    clang_pointee: Any = field(compare=False)
    size = 8

    @property
    def pointee(self) -> DataType:
        return Void() if self.clang_pointee is None else datatype(self.clang_pointee)


@dataclass(frozen=True)
class Member:
    name: str
    type: DataType
    offset: int  # in bytes
    cursor: Any = field(default=None, compare=False)  # of a field; None for a base class
    is_reference: bool = False  # `type` is then that of the pointer that it is held as
    aliases: tuple[Any, ...] = field(default=(), compare=False)  # other fields that name it


@dataclass(frozen=True)
class Struct:
    """Base classes are the first members. They have no name, like anonymous structs.

    A union's one member is its bytes, as words, and `views` are the members that it declares.
    """

    name: str
    members: tuple[Member, ...]
    size: int
    clang_type: Any = field(compare=False)
    views: tuple[Member, ...] = ()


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
        require_small(self)
        step = self.element.size
        return tuple(Member(str(k), self.element, k * step) for k in range(self.count))


Aggregate = Struct | VectorOf | ArrayOf
DataType = Scalar | Void | PointerTo | Aggregate

SCALARS = {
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
    "HALF": Scalar.F16,
    "OCLEVENT": Scalar.I32,  # Its copy is made at once, so it holds nothing.
    "OCLSAMPLER": Scalar.U32,
    "DOUBLE": Scalar.F64,
    "FLOAT16": Scalar.F16,
}
_VECTOR = "vector of the host"
_INSTEAD = {
    "LONGDOUBLE": "`double`, and constants without the suffix `L`",
    **dict.fromkeys(("INT128", "UINT128"), "two words of 64 bits, and `__umul64hi`"),
    "VARIABLEARRAY": "a constant length",
}


def is_reference(clang_type: Any) -> bool:
    return clang_type.get_canonical().kind.name in ("LVALUEREFERENCE", "RVALUEREFERENCE")


def is_function(clang_type: Any) -> bool:
    return bool(clang_type.get_canonical().kind.name == "FUNCTIONPROTO")


def datatype(clang_type: Any) -> DataType:
    """A reference has the type of what it refers to."""
    canonical = clang_type.get_canonical()
    match canonical.kind.name:
        case kind if kind in SCALARS:
            return SCALARS[kind]
        case "UNEXPOSED" | "BFLOAT16" if canonical.spelling.endswith("__bf16"):
            return Scalar.BF16
        case "OCLIMAGE2DRO" | "OCLIMAGE2DWO" | "OCLIMAGE3DRO" | "OCLIMAGE3DWO" as kind:
            return _image(canonical, axes=2 if "2D" in kind else 3)
        case "VOID":
            return Void()
        case "POINTER" | "NULLPTR":
            return PointerTo(canonical.get_pointee())
        case "LVALUEREFERENCE" | "RVALUEREFERENCE":
            return datatype(canonical.get_pointee())
        case "ENUM":
            return datatype(canonical.get_declaration().enum_type)
        case "CONSTANTARRAY" | "INCOMPLETEARRAY":
            return ArrayOf(datatype(canonical.element_type), max(canonical.get_array_size(), 0))
        case "EXTVECTOR":
            return VectorOf(scalar_of(datatype(canonical.element_type)), canonical.element_count)
        case "RECORD" if is_lambda(canonical.get_declaration()):
            return PointerTo(None)
        case "RECORD":
            # Each use of a struct asks for its type, and so does each struct that holds it.
            known = vars(canonical.translation_unit).setdefault("structs", {})
            if (declaration := canonical.get_declaration()) not in known:
                known[declaration] = _struct(canonical)
            struct: Struct = known[declaration]
            return struct
        case "FUNCTIONPROTO":
            return PointerTo(None)
    instead = _INSTEAD.get(canonical.kind.name, "")
    raise Unsupported(f"the type `{clang_type.spelling}`", instead and f"Use {instead}.")


def _image(clang_type: Any, axes: int) -> Struct:
    names = ("width", "height", "depth")[:axes]
    sizes = (Member(name, Scalar.I32, 8 + 4 * axis) for axis, name in enumerate(names))
    return Struct("tw_Image", (Member("texels", PointerTo(None), 0), *sizes), 8 * axes, clang_type)


def innermost(data: DataType) -> DataType:
    return innermost(data.element) if isinstance(data, ArrayOf) else data


def require_small(data: DataType) -> None:
    """Only what the caller allocates may be of any size."""
    if data.size > limits.ARRAY_SCALARS * max((s.size for s in scalars_in(data)), default=1):
        raise Unsupported(
            f"declaring or copying more than {limits.ARRAY_SCALARS:,} numbers",
            "Pass the array as an argument.",
        )


def is_lambda(declaration: Any) -> bool:
    return str(declaration.spelling).startswith("(lambda")


def _struct(canonical: Any) -> Struct:
    declaration, size = canonical.get_declaration(), canonical.get_size()
    name = declaration.spelling
    if canonical.spelling.removeprefix("const ").startswith("std::vector<"):
        return _vector(canonical)
    if flaw := _flaw(canonical):
        raise Unsupported(f"{flaw} (`{name}`)", "Give the kernel a plain struct of numbers.")
    bases = (
        Member("", datatype(base.type), base.get_base_offsetof(declaration) // 8)
        for base in canonical.get_bases()
    )
    members = (*bases, *map(_field, canonical.get_fields()))
    if sum(_members_in(member.type) for member in members) > limits.STRUCT_MEMBERS:
        raise Unsupported(f"a struct of more than {limits.STRUCT_MEMBERS:,} members (`{name}`)")
    if declaration.kind.name != "UNION_DECL":
        return Struct(name, members, size, canonical)
    if only := _under_several_names(members):
        return Struct(name, (only,), size, canonical)
    word = word_of(min((s.size for m in members for s in scalars_in(m.type)), default=1))
    words = Member("", ArrayOf(word, size // word.size), 0)
    return Struct(name, (words,), size, canonical, members)


def _under_several_names(views: tuple[Member, ...]) -> Member | None:
    """The union of `struct { float x, y; }` and `struct { float re, im; }` is one struct."""
    structs = [it.type for it in views if not it.name and isinstance(it.type, Struct)]
    layouts = {(it.size, *((m.type, m.offset) for m in it.members)) for it in structs}
    are_numbers = all(isinstance(m.type, Scalar) for it in structs for m in it.members)
    if len(structs) < len(views) or len(layouts) != 1 or not are_numbers:
        return None
    alike = zip(*(it.members for it in structs), strict=True)
    members = (replace(first, aliases=tuple(it.cursor for it in rest)) for first, *rest in alike)
    return replace(views[0], type=replace(structs[0], members=tuple(members)))


def _vector(canonical: Any) -> Struct:
    """Only a program's host code has one. frontend/programs/calls/vectors.py has its methods."""
    element = canonical.get_template_argument_type(0)
    if datatype(element) is Scalar.BOOL or is_vector(datatype(element)):
        raise Unsupported(
            f"a `std::vector` of `{element.spelling}`", "Use one flat array of numbers."
        )
    members = Member("data", PointerTo(element), 0), Member("size", Scalar.U64, 8)
    return Struct(_VECTOR, members, canonical.get_size(), canonical)


def is_vector(data: DataType) -> bool:
    return isinstance(data, Struct) and data.name == _VECTOR


def _members_in(data: DataType) -> int:
    """An array's element counts once."""
    if isinstance(data, ArrayOf):
        return _members_in(data.element)
    members = data.views or data.members if isinstance(data, Struct) else ()
    return max(sum(_members_in(member.type) for member in members), 1)


def _field(cursor: Any) -> Member:
    name = cursor.spelling if cursor.spelling.isidentifier() else ""
    offset = cursor.get_field_offsetof() // 8
    if is_reference(cursor.type):
        held_as = PointerTo(cursor.type.get_canonical().get_pointee())
        return Member(name, held_as, offset, cursor, is_reference=True)
    if is_vector(data := datatype(cursor.type)):
        raise Unsupported(f"a `std::vector` as the member `{name}`", "Use a pointer and a length.")
    return Member(name, data, offset, cursor)


def _flaw(record: Any) -> str:
    """Why a record is more than its members, if it is."""
    if record.get_size() < 0:
        return "a struct without a definition"
    if any(base.is_virtual_base() for base in record.get_bases()):
        return "a struct with a virtual base class"
    if any(member.is_bitfield() for member in record.get_fields()):
        return "a struct with a bit-field"
    return next(filter(None, map(_flaw_of_method, record.get_methods())), "")


def _flaw_of_method(method: Any) -> str:
    if method.is_virtual_method():
        return "a struct with a virtual method"
    if method.is_default_method() or method.is_deleted_method():
        return ""
    if method.kind.name == "DESTRUCTOR" and not does_nothing(method):
        return "a struct with a destructor that is not empty"
    if _copies(method) and not copies_plainly(method):
        return "a struct whose copy constructor does more than copy each member"
    return ""


def _copies(method: Any) -> bool:
    return bool(method.is_copy_constructor() or method.is_move_constructor())


def copies_plainly(method: Any) -> bool:
    """Whether it is a copy constructor that does what the compiler's own would."""
    if not _copies(method):
        return False
    definition = method.get_definition() or (method.specialized_template or method).get_definition()
    owner = method.semantic_parent.type
    if definition is None or any(owner.get_bases()):
        return False
    other = re.escape(next(definition.get_arguments()).spelling)
    text = re.sub(r"\s|this->", "", libclang.pretty_printed(definition))
    plain = rf"(?P<a>\w+)[({{]{other}\.(?P=a)[)}}],?|(?P<b>\w+(?:\[\d+\])?)={other}\.(?P=b);"
    found = re.fullmatch(rf"[^{{]*?&{other}\)(?:noexcept)?:?((?:{plain}|\{{)*)\}}", text)
    copied = {"".join(names) for names in re.findall(plain, found[1])} if found else set()
    return bool(found) and all(
        field.spelling in copied
        or copied >= {f"{field.spelling}[{n}]" for n in range(max(field.type.get_array_size(), 1))}
        for field in owner.get_fields()
    )


def does_nothing(method: Any) -> bool:
    """Whether a constructor or destructor is written as `{}`, with no initialisers."""
    definition = method.get_definition()
    parts = [] if definition is None else list(definition.get_children())
    code = [part for part in parts if part.kind.is_statement() or part.kind.is_expression()]
    return [part.kind.name for part in code] == ["COMPOUND_STMT"] and not [*code[0].get_children()]


def word_of(size: int) -> Scalar:
    return Scalar[f"U{8 * size}"]


def scalars_in(data: DataType) -> list[Scalar]:
    """The number types that `data` is made of, in order. An array's element counts once."""
    match data:
        case Scalar():
            return [data]
        case VectorOf() | ArrayOf():
            return scalars_in(data.element)
        case Struct():
            return [scalar for member in data.members for scalar in scalars_in(member.type)]
    return [word_of(data.size)] if isinstance(data, PointerTo) else []


def scalar_of(data: DataType) -> Scalar:
    """The type of the flat array that holds values of `data`, until a use needs a narrower one.

    Numbers of mixed types are held as words.
    """
    scalars = scalars_in(data)
    if not scalars:
        raise Unsupported("an array of `void` or of empty structs")
    if len(set(scalars)) == 1:
        return scalars[0]
    sizes = {scalar.size for scalar in scalars}
    return word_of(4 if 4 in sizes and data.size % 4 == 0 else min(sizes))


def runs_in(data: DataType, name: str = "", at: int = 0) -> Iterator[tuple[str, Scalar, int, int]]:
    """The name, type, byte offset and count of each number, or array of numbers."""
    if isinstance(data, Scalar):
        yield name, data, at, 1
    elif isinstance(data, ArrayOf) and isinstance(data.element, Scalar):
        yield name, data.element, at, data.count
    elif isinstance(data, Aggregate):
        for member in data.members:
            yield from runs_in(member.type, member_path(name, member), at + member.offset)


def numbers_in(data: DataType) -> Iterator[tuple[Scalar, int]]:
    """The type and byte offset of each number."""
    for _, type, start, count in runs_in(data):
        yield from ((type, start + type.size * place) for place in range(count))


def member_path(owner: str, member: Member) -> str:
    """`p.low.x`, or `p.rows.2`. The inside of `__half` and the like is not the user's to name."""
    is_hidden = not member.name or member.name.startswith("__")
    return owner if is_hidden else f"{owner}.{member.name}".lstrip(".")
