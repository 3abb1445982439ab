"""Takes a call apart in the caller's process: its facts, and copies of its arrays."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from tilewright.api.calls import Call
from tilewright.backends.interface.memory import HostArray, Memory
from tilewright.drafting.calls.facts import CallFacts, Draft, Extent
from tilewright.export.arguments import Signature
from tilewright.export.call import overlap
from tilewright.export.values import as_raw_kernels_see_it, scalar, typed
from tilewright.ir import Parameter
from tilewright.problem.binding import count

_LEFT_OUT = object()


@dataclass(frozen=True)
class Declared:
    """What parsing has found."""

    name: str
    parameters: Sequence[Parameter]
    arguments: Sequence[str]
    written: frozenset[str]


class Capture:
    """Raises `TypeError` and `ValueError` as any call does."""

    def __init__(self, declared: Declared, call: Call, memory: Memory) -> None:
        self._memory, self._arrays = memory, dict[str, tuple[Parameter, Any]]()
        defaults = {p.name: _LEFT_OUT for p in declared.parameters if p.default}
        signature = Signature(declared.name, declared.parameters, declared.arguments, defaults)
        values = signature.flattened(call.arguments, call.named)
        scalars, extents, spans = {}, dict[str, Extent | None](), {}
        for parameter, value in zip(declared.parameters, values, strict=True):
            name = parameter.name
            if value is _LEFT_OUT:
                continue
            if not parameter.is_array:
                scalars[name] = scalar(parameter, value)
            elif value is None:
                extents[name] = None
            else:
                array, address = memory.array(name, value, name in declared.written)
                array = typed(parameter, as_raw_kernels_see_it(parameter, array), address)
                element = parameter.type.size * parameter.components
                before = memory.room_before(array) or 0
                extents[name] = Extent(array.nbytes // element, before // element)
                self._arrays[name], spans[name] = (
                    (parameter, array),
                    (address, address + array.nbytes),
                )
        shared = call.shared_bytes
        if isinstance(shared, int):
            shared = max(shared, signature.local_bytes(call.arguments))
        self.facts = CallFacts(scalars, extents, call.grid, call.block, shared)
        self.overlaps = overlap(spans, declared.written)

    def files(self, draft: Draft) -> Iterator[tuple[str, memoryview]]:
        """The name and the contents of a .npy file for each array, in the draft's shape."""
        for name, (parameter, array) in self._arrays.items():
            spec, lanes = draft.arrays[name], parameter.components
            shape = [count(axis, draft.scalars) for axis in spec.shape]
            before = count(spec.offset or "0", draft.scalars)
            values = self._memory.contents(array, before * lanes, prod(shape) * lanes)
            np.save(file := io.BytesIO(), _as_declared(parameter, values, shape))
            yield array_file(draft, name), file.getbuffer()


def array_file(draft: Draft, name: str) -> str:
    """It is numbered, as names may differ only in case."""
    return f"{list(draft.arrays).index(name)}-{name}.npy"


def _as_declared(parameter: Parameter, words: HostArray, shape: list[int]) -> HostArray:
    if not parameter.members:
        return words.reshape(shape + [parameter.components] * (parameter.components > 1))
    members = parameter.members
    layout = {
        "names": [f"f{number}" for number in range(len(members))],
        "formats": [(member.type.value, (member.count,)) for member in members],
        "offsets": [member.offset for member in members],
        "itemsize": parameter.type.size * parameter.components,
    }
    return words.view(np.dtype(layout)).reshape(shape)  # type: ignore[call-overload]
