"""Arrays of structs of mixed types. A kernel holds one as words, and its user as records."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np

from tilewright.ir import Parameter

DType = np.dtype[Any]


def record_size(parameter: Parameter) -> int:
    return parameter.type.size * parameter.components


def holds_records(dtype: DType, parameter: Parameter) -> bool:
    """Whether `dtype` has each member's type at that member's place. Names don't matter."""
    size = record_size(parameter)
    if not parameter.members or dtype.itemsize == 0 or size % dtype.itemsize:
        return False
    found = {place for at in range(0, size, dtype.itemsize) for place in _numbers(dtype, at)}
    return all(
        (member.offset + count * member.type.size, np.dtype(member.type.value)) in found
        for member in parameter.members
        for count in range(member.count)
    )


def _numbers(dtype: DType, at: int) -> Iterator[tuple[int, DType]]:
    if dtype.fields:
        for inner, offset, *_ in dtype.fields.values():
            yield from _numbers(inner, at + offset)
    elif dtype.subdtype:
        inner, shape = dtype.subdtype
        for count in range(prod(shape)):
            yield from _numbers(inner, at + count * inner.itemsize)
    else:
        yield at, dtype


def layout(parameter: Parameter) -> str:
    """In words, for a message."""
    members = ", ".join(
        f"{member.name or 'a number'} {member.type.value}"
        f"{f'[{member.count}]' * (member.count > 1)} at {member.offset}"
        for member in parameter.members
    )
    return f"records of {record_size(parameter)} bytes ({members})"
