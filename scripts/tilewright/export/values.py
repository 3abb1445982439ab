"""Checks one argument of a call, and gives it as generated code takes it."""

from typing import Any

import numpy as np

from tilewright.diagnostics import ConfigError
from tilewright.ir import Parameter
from tilewright.ir.structs import holds_records, layout
from tilewright.problem.binding import convert
from tilewright.problem.expressions import Number


def scalar(parameter: Parameter, value: Any) -> Number:
    if isinstance(value, (np.generic, np.ndarray)) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, (int, float)):
        raise TypeError(f"`{parameter.name}` must be a number, not {type(value).__name__}")
    try:
        return convert(parameter, value)
    except ConfigError as error:
        raise ValueError(str(error)) from None
    except OverflowError:
        raise ValueError(f"`{parameter.name}` is too large for {parameter.type.c_name}") from None


def typed(parameter: Parameter, array: Any, address: int) -> Any:
    """An array of the declared type, in one piece. Records become words."""
    name, dtype = parameter.name, np.dtype(parameter.type.value)
    if parameter.members:
        array = _as_words(parameter, array)
    if array.dtype != dtype:
        raise TypeError(f"`{name}` must have dtype {dtype}, not {array.dtype}")
    if not array.flags.c_contiguous:
        raise ValueError(f"`{name}` must be C-contiguous, not a strided or transposed view")
    if address % dtype.itemsize and array.size:
        raise ValueError(f"`{name}` must be aligned to its elements of {dtype.itemsize} bytes")
    return array


def as_raw_kernels_see_it(parameter: Parameter, array: Any) -> Any:
    """CuPy passes only an address. So its users give bits under another name, which mean the same:
    complex numbers for `float2`, `bool` for `char`, and arrays in Fortran's order."""
    flags = array.flags
    if flags.f_contiguous and flags.owndata and not flags.c_contiguous:
        array = array.T
    given, wanted = array.dtype, np.dtype(parameter.type.value)
    if given == wanted or parameter.members or not array.flags.c_contiguous:
        return array
    return array.reshape(-1).view(wanted) if _is_made_of(given, wanted) else array


def _is_made_of(given: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
    if given.fields:
        return all(_is_made_of(field[0].base, wanted) for field in given.fields.values())
    if given.kind == "c":
        return given.isnative and wanted.kind == "f" and given.itemsize == 2 * wanted.itemsize
    are_whole = given.kind in "biuS" and wanted.kind in "iu" and given.isnative
    return given == wanted or (are_whole and given.itemsize == wanted.itemsize)


def _as_words(parameter: Parameter, array: Any) -> Any:
    """Raw bytes will do as well, as most GPU libraries have no records."""
    if array.dtype != np.uint8 and not holds_records(array.dtype, parameter):
        raise TypeError(f"`{parameter.name}` must hold {layout(parameter)}, not {array.dtype}")
    if not array.flags.c_contiguous or array.nbytes % parameter.type.size:
        raise ValueError(f"`{parameter.name}` must be C-contiguous, and hold whole records")
    return array.reshape(-1).view(parameter.type.value)
