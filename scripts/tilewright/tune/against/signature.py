"""Reads the types of a C or C++ function, and converts the kernel's arguments to them.

The kernel's `int n` and `float a` may be the function's `size_t n` and `double a`. An array can't
be converted, so a `double*` for the kernel's `float*` is refused.
"""

import ctypes
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from clang import cindex

from tilewright.ir import Parameter
from tilewright.tune.against.function import Against

POINTER = "tilewright_against"  # the variable that holds the function's address

_KINDS = dict.fromkeys(("FLOAT", "DOUBLE", "LONGDOUBLE"), "f") | {"BOOL": "u", "ENUM": "i"}
_KINDS |= dict.fromkeys(("CHAR_S", "SCHAR", "SHORT", "INT", "LONG", "LONGLONG"), "i")
_KINDS |= dict.fromkeys(("CHAR_U", "UCHAR", "USHORT", "UINT", "ULONG", "ULONGLONG"), "u")
_ADDRESSES = ("POINTER", "LVALUEREFERENCE")
_KEEP_GOING = 0x200  # Clang doesn't know all that another compiler's headers use.

Converter = Callable[[Any], Any]


def converters(
    against: Against, expanded: Path, parameters: Sequence[Parameter]
) -> list[Converter]:
    """`expanded` is the preprocessed text, which defines `POINTER`."""
    function = _function_type(against, expanded)
    has_prototype = function.kind.name == "FUNCTIONPROTO"
    types = [it.get_canonical() for it in function.argument_types()] if has_prototype else []
    hint = f"The kernel's arguments are ({', '.join(map(_declaration, parameters))})."
    if len(types) != len(parameters):
        raise against.error(f"takes {len(types)} argument(s), not {len(parameters)}", hint)
    if function.get_result().get_canonical().kind.name == "RECORD":
        raise against.error("returns an object, but must write its results in place")
    found = []
    for number, (parameter, taken) in enumerate(zip(parameters, types, strict=True), 1):
        fit = _array_converter if parameter.is_array else partial(_scalar_converter, against)
        if not (converter := fit(parameter, taken)):
            given = _declaration(parameter)
            cause = f"takes `{taken.spelling}` as argument {number}, where the kernel has `{given}`"
            raise against.error(cause, hint)
        found.append(converter)
    return found


def _function_type(against: Against, expanded: Path) -> Any:
    language = against.spec.language
    standard = "-std=gnu2x" if language == "c" else "-std=gnu++20"
    options = cindex.TranslationUnit.PARSE_SKIP_FUNCTION_BODIES | _KEEP_GOING
    flags = ["-x", language, standard, "-nostdinc", "-ferror-limit=0", "-w"]
    unit = cindex.Index.create().parse(str(expanded), flags, options=options)
    last = list(unit.cursor.get_children())[-1]
    last = last if last.spelling == POINTER else next(last.get_children(), last)  # extern "C"
    function = last.type.get_canonical().get_pointee()
    if not function.kind.name.startswith("FUNCTION"):
        raise against.error("is not a function whose arguments can be read")
    return function


def _declaration(parameter: Parameter) -> str:
    return f"{parameter.type.c_name}{'*' * parameter.is_array} {parameter.name}"


def _dtype(c_type: Any) -> np.dtype[Any] | None:
    kind = _KINDS.get(c_type.kind.name)
    return np.dtype(f"{kind}{c_type.get_size()}") if kind else None


def _array_converter(parameter: Parameter, taken: Any) -> Converter | None:
    if taken.kind.name not in _ADDRESSES:
        return None
    element = taken.get_pointee()
    while element.kind.name.endswith("ARRAY"):  # as in `float a[][64]`
        element = element.get_array_element_type()
    if element.kind.name == "POINTER":
        return None
    # What a struct or a `void` holds is the function's own affair, and the check will tell.
    if (dtype := _dtype(element)) is not None and not parameter.members:
        is_float = parameter.type.is_float and not parameter.type.is_storage
        if (dtype.itemsize, dtype.kind == "f") != (parameter.type.size, is_float):
            return None
    return _address


def _address(array: Any) -> Any:
    return ctypes.c_void_p(None) if array is None else array.ctypes.data_as(ctypes.c_void_p)


def _scalar_converter(against: Against, parameter: Parameter, taken: Any) -> Converter | None:
    is_reference = taken.kind.name == "LVALUEREFERENCE"
    dtype = _dtype(taken.get_pointee() if is_reference else taken)
    if dtype is None or (parameter.type.is_float and dtype.kind != "f"):
        return None

    def convert(value: Any) -> Any:
        number = value.item()
        converted = np.ctypeslib.as_ctypes_type(dtype)(number)
        if dtype.kind != "f" and converted.value != number:
            cause = f"takes `{parameter.name}` as `{taken.spelling}`, which can't hold {number}"
            raise against.error(cause)
        return ctypes.byref(converted) if is_reference else converted

    return convert
