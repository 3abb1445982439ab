"""What a cubin's ELF file says of a kernel, which the disassembler's listing doesn't."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

_PARAMETER_BANK, _PARAMETER, _JUMP_TABLES, _LARGE_PARAMETER = 0x0A, 0x17, 0x34, 0x45
_SIZED = 4  # the format of an attribute that has a payload
_ADDRESS_BANK = 4
_INITIALISED = ".nv.global.init"
_HEADER = (("<Q", 0x28), ("<HHH", 0x3A))  # where the sections' headers are, and their sizes


@dataclass(frozen=True)
class Image:
    code: bytes
    banks: dict[int, bytes]  # of constant memory, as the compiler filled them
    parameters: list[tuple[int, int]]  # each argument's offset in bank 0, and its size
    constants: dict[str, tuple[int, int]]  # each `__constant__` variable's in bank 3
    addresses: dict[int, str]  # the offsets in bank 4 that point to `__device__` variables
    tables: dict[str, bytes]  # the initial contents of such variables
    jumps: dict[int, tuple[int, ...]]  # where each indirect branch may go


def read_image(data: bytes, kernel: str) -> Image:
    names, sections = _sections(data)
    symbols = [
        (_name(sections[".strtab"], name), section, value, size)
        for name, _, _, section, value, size in struct.iter_unpack("<IBBHQQ", sections[".symtab"])
    ]
    banks = {
        int(found[1]): content
        for name, content in sections.items()
        if (found := re.fullmatch(rf"\.nv\.constant(\d+)(\.{re.escape(kernel)})?", name))
    }
    constants = {
        name: (value, size)
        for name, section, value, size in symbols
        if size and names[section : section + 1] == [".nv.constant3"]
    }
    tables = {
        name: sections[_INITIALISED][value : value + size]
        for name, section, value, size in symbols
        if names[section : section + 1] == [_INITIALISED]
    }
    addresses = {
        offset: symbols[symbol][0]
        for kind, layout in (("rel", "<QII"), ("rela", "<QII8x"))
        for offset, _, symbol in struct.iter_unpack(
            layout, sections.get(f".{kind}.nv.constant{_ADDRESS_BANK}", b"")
        )
    }
    attributes = list(_attributes(sections[f".nv.info.{kernel}"]))
    parameters, jumps = _parameters(attributes), dict(_jumps(attributes))
    code = sections[f".text.{kernel}"]
    return Image(code, banks, parameters, constants, addresses, tables, jumps)


def _sections(data: bytes) -> tuple[list[str], dict[str, bytes]]:
    (start,), (size, count, table) = (struct.unpack_from(f, data, at) for f, at in _HEADER)
    headers = [struct.unpack_from("<I20xQQ", data, start + n * size) for n in range(count)]
    contents = [data[offset : offset + length] for _, offset, length in headers]
    names = [_name(contents[table], name) for name, _, _ in headers]
    return names, dict(zip(names, contents, strict=True))


def _name(table: bytes, start: int) -> str:
    return table[start : table.index(0, start)].decode(errors="replace")


def _attributes(info: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at + 4 <= len(info):
        form, kind, size = struct.unpack_from("<BBH", info, at)
        size *= form == _SIZED
        yield kind, info[at + 4 : at + 4 + size]
        at += 4 + size


def _parameters(attributes: list[tuple[int, bytes]]) -> list[tuple[int, int]]:
    base, found = 0, {}
    for kind, payload in attributes:
        if kind == _PARAMETER_BANK:
            (base,) = struct.unpack_from("<H", payload, 4)
        elif kind in (_PARAMETER, _LARGE_PARAMETER):
            ordinal, offset, flags = struct.unpack_from("<HHI", payload, 4)
            found[ordinal] = offset, flags >> 18 if kind == _PARAMETER else flags & 0xFFFF
    return [(base + offset, size) for _, (offset, size) in sorted(found.items())]


def _jumps(attributes: list[tuple[int, bytes]]) -> Iterator[tuple[int, tuple[int, ...]]]:
    for payload in (payload for kind, payload in attributes if kind == _JUMP_TABLES):
        words = struct.unpack(f"<{len(payload) // 4}I", payload)
        while words:
            branch, _, count = words[:3]
            yield branch, words[3 : 3 + count]
            words = words[3 + count :]
