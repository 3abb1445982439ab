"""What a kernel is launched with, laid out as the device sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tilewright.ir import Launch, Problem
from tilewright.ir.convention import HANDLE_BYTES, Convention, Record
from tilewright.ir.kernel import as_argument


@dataclass(frozen=True)
class Buffer:
    """An array in global memory. Its `contents` repeat to fill it."""

    contents: NDArray[np.uint8]
    size: int  # in bytes
    offset: int = 0  # the bytes before the address that the kernel gets


# An argument or a global variable: the bytes and the addresses at each of its offsets.
Value = Sequence[tuple[int, bytes | Buffer]]


@dataclass(frozen=True)
class Call:
    launch: Launch
    arguments: Sequence[Value]
    variables: Mapping[str, Value] = field(default_factory=dict)  # by their symbols


def call_of(
    problem: Problem,
    arrays: Mapping[str, NDArray[np.generic]],
    launch: Launch,
    convention: Convention | None,
) -> Call:
    parameters = {parameter.name: parameter for parameter in problem.kernel.parameters}
    convention = convention or Convention(tuple(map(as_argument, parameters.values())))

    def part(name: str, copied_bytes: int) -> bytes | Buffer:
        if not parameters[name].is_array:
            return np.array(problem.scalars[name], parameters[name].type.value).tobytes()
        if name in problem.absent:
            return bytes(HANDLE_BYTES)
        contents = arrays[name].reshape(-1).view(np.uint8)
        if copied_bytes:
            return contents[:copied_bytes].tobytes()
        return Buffer(contents, len(contents), problem.offsets.get(name, 0) * arrays[name].itemsize)

    def value(record: Record) -> Value:
        return [(it.offset, part(it.parameter, it.copied_bytes)) for it in record.fields]

    variables = {record.symbol: value(record) for record in convention.globals}
    return Call(launch, list(map(value, convention.arguments)), variables)
