"""The contents of constant, global, shared and local memory."""

import struct
from collections.abc import Sequence

import numpy as np

from tilewright.backends.cuda.model.binary.elf import Image
from tilewright.backends.cuda.model.call import Buffer, Call, Value
from tilewright.backends.cuda.model.sample.lanes import ZERO, Values, scrambled

ARRAY_BITS = 40  # An address has the number of its array above these.
_BANK_BYTES = 1 << 16
_FIRST_WITH_LATE_SIZES, _LATE_SIZES = 100, 0x360  # where `blockDim` is in bank 0, if not first
_UNKNOWN = Buffer(np.zeros(0, np.uint8), 0)


class Memory:
    """What the host has set up. A store to global memory changes nothing."""

    def __init__(self, image: Image, call: Call, capability: int) -> None:
        self.arrays = [_UNKNOWN]
        self._banks = {
            number: bytearray(image.banks.get(number, b"").ljust(_BANK_BYTES, b"\0"))
            for number in {0, 3, 4, *image.banks}
        }
        at = _LATE_SIZES if capability >= _FIRST_WITH_LATE_SIZES else 0
        layout = "<3I4x3I" if at else "<6I"
        struct.pack_into(layout, self._banks[0], at, *call.launch.block, *call.launch.grid)
        for place, value in zip(image.parameters, call.arguments, strict=False):
            self._set(self._banks[0], *place, value)
        for name, place in image.constants.items():
            self._set(self._banks[3], *place, call.variables.get(name, ()))
        for offset, name in image.addresses.items():
            value = [(0, image.tables.get(name, b"")), *call.variables.get(name, ())]
            self._set(self._banks[4], offset, 8, [(0, self._variable(value))])
        self._words = {n: np.frombuffer(bank, np.uint32) for n, bank in self._banks.items()}

    def _set(self, bank: bytearray, start: int, size: int, value: Value) -> None:
        for offset, part in value:
            if isinstance(part, Buffer):
                self.arrays.append(part)
                part = struct.pack("<Q", (len(self.arrays) - 1 << ARRAY_BITS) + part.offset)
            part = part[: max(size - offset, 0)]
            bank[start + offset : start + offset + len(part)] = part

    def _variable(self, value: Value) -> Buffer:
        ends = (at + (8 if isinstance(it, Buffer) else len(it)) for at, it in value)
        contents = bytearray(max(ends, default=0))
        self._set(contents, 0, len(contents), value)
        return Buffer(np.frombuffer(contents, np.uint8), len(contents))

    def constant(self, bank: int, addresses: Values) -> Values:
        words = self._words.get(bank, ZERO)
        found: Values = words.take(addresses >> 2, mode="wrap")
        return found >> (8 * (addresses & 3)).astype(np.uint32)

    def load(self, addresses: Values, size: int, array: int) -> Values:
        """Up to four bytes at each address of an array."""
        contents = self.arrays[array].contents if 0 <= array < len(self.arrays) else ZERO[:0]
        if len(contents) < size:
            return scrambled(addresses) & 31
        elements = contents[: len(contents) // size * size].view(f"u{size}")
        offsets = addresses & (1 << ARRAY_BITS) - 1
        found: Values = elements[offsets // size % len(elements)].astype(np.uint32, copy=False)
        return found


class Scratch:
    """Shared memory, of which each block owns a part, or local memory, where each lane does."""

    def __init__(self, owners: Values, size: int) -> None:
        self._size = size // 16 * 16 + 16
        self._starts = owners.astype(np.int64) * self._size
        self._bytes = np.zeros(self._starts[-1] + self._size, np.uint8)
        self._is_written = np.zeros(len(self._bytes) // 4, bool)
        self._latest = ZERO

    def store(self, addresses: Values, size: int, words: Sequence[Values], on: Values) -> None:
        unit = min(size, 4)
        for place, word in enumerate(words):
            at = (self._starts + (addresses + 4 * place) % self._size)[on]
            values = word if len(word) == 1 else word[on]
            self._bytes.view(f"u{unit}")[at // unit] = values
            self._is_written[at >> 2], self._latest = True, values

    def load(self, addresses: Values, size: int) -> Values:
        """What a skipped trip of a loop would have stored is made up from what others did."""
        at = self._starts + addresses % self._size
        found = self._bytes.view(f"u{size}")[at // size]
        made_up: Values = self._latest[at // 4 % len(self._latest)]
        return np.asarray(np.where(self._is_written[at >> 2], found, made_up))
