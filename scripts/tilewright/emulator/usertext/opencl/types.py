"""Spells clang's OpenCL types in C++."""

from typing import Any

from tilewright.emulator.usertext.opencl.words import respelt
from tilewright.emulator.usertext.tokens import tokenise
from tilewright.frontend.syntax.datatypes import SCALARS
from tilewright.ir import Scalar

_NAMES = {
    Scalar.BOOL: "bool",
    Scalar.I8: "signed char",
    Scalar.U8: "unsigned char",
    Scalar.I16: "short",
    Scalar.U16: "unsigned short",
    Scalar.I32: "int",
    Scalar.U32: "unsigned",
    Scalar.I64: "long",
    Scalar.U64: "unsigned long",
    Scalar.F32: "float",
    Scalar.F64: "double",
}


def kind_of(clang_type: Any) -> str:
    return str(clang_type.get_canonical().kind.name)


def is_vector(clang_type: Any) -> bool:
    return kind_of(clang_type) == "EXTVECTOR"


def element_of(clang_type: Any) -> Any:
    """Of a vector. A scalar is its own."""
    return clang_type.get_canonical().element_type if is_vector(clang_type) else clang_type


def scalar_in(clang_type: Any) -> Scalar | None:
    return SCALARS.get(kind_of(element_of(clang_type)))


def spelt(clang_type: Any) -> str:
    """Numbers and vectors lose their qualifiers."""
    if is_vector(clang_type):
        count = clang_type.get_canonical().element_count
        return f"tw_cl::Vector<{spelt(element_of(clang_type))}, {count}>"
    if (scalar := scalar_in(clang_type)) in _NAMES:
        return _NAMES[scalar]
    words = respelt([token.text for token in tokenise(clang_type.spelling)])
    return " ".join(filter(None, words))


def has_name(clang_type: Any) -> bool:
    return not any(mark in clang_type.spelling for mark in ("(unnamed", "(anonymous", "__attr"))
