"""What a line of x86-64 assembly, in AT&T syntax, computes and which memory it touches."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tilewright.ir.functions import FUNCTIONS

Kind = Literal["fused", "multiply", "add", "divide", "root", "estimate"]

_KINDS: dict[Kind, str] = {
    "fused": r"fn?m(add|sub|addsub|subadd)\d*",
    "multiply": "mul",
    "add": "add|sub|addsub",
    "divide": "div",
    "root": "sqrt",
    "estimate": r"(rcp|rsqrt)\d*",
}
_REGISTER_BYTES = {"x": 16, "y": 32, "z": 64}
_NO_ACCESS = re.compile(r"lea|nop|prefetch|call|jmp|notrack")
_ONLY_STORES = re.compile(r"[vk]?p?(mov|extr|maskmov|scatter|compress|cvtps2ph)|set|fi?st")
_ONLY_LOADS = re.compile(r"cmp[bwlq]$|test|bt[wlq]?$|push|i?div|i?mul|f|v?ldmxcsr")
_ADDRESS = re.compile(r"(?P<start>[^(%*]*)\((?P<base>%\w+)?(,(?P<index>%\w+)(,(?P<scale>\d))?)?\)")
_VECTOR_FUNCTION = re.compile(r"_ZGV[b-e]N(?P<lanes>\d+)v+_(?P<name>\w+)")
_MATH = {function.libm for function in FUNCTIONS.values()} - {""}


class Operation(NamedTuple):
    kind: Kind
    element_bytes: int


class Routine(NamedTuple):
    """A math function of the C library."""

    symbol: str
    element_bytes: int
    lanes: int


@dataclass(frozen=True)
class Access:
    start: str  # the displacement
    base: str
    index: str  # a vector register, in a gather or a scatter
    scale: str
    loads: bool
    stores: bool


@dataclass(frozen=True)
class Instruction:
    mnemonic: str
    operands: tuple[str, ...]

    @staticmethod
    def of(line: str) -> "Instruction | None":
        """None for a label, a directive or a comment."""
        found = re.fullmatch(r"\s+(?:lock |\{\w+\} )?([a-z]\w*)\s*([^#]*).*", line)
        if not found:
            return None
        return Instruction(found[1], tuple(re.split(r",\s+", found[2].strip())))

    @property
    def leaves_block(self) -> bool:
        return self.mnemonic.startswith(("j", "call", "ret", "notrack"))

    def arithmetic(self) -> tuple[Operation | Routine, int] | None:
        """What it does, and to how many numbers."""
        if self.mnemonic.startswith(("call", "jmp")):
            return self._routine()
        for kind, stem in _KINDS.items():
            if found := re.fullmatch(rf"v?(?:{stem})(?P<form>[ps])(?P<type>[sd])", self.mnemonic):
                size = 4 if found["type"] == "s" else 8
                lanes = register_bytes(self.operands[-1]) // size if found["form"] == "p" else 1
                return Operation(kind, size), lanes
        return None

    def _routine(self) -> tuple[Routine, int] | None:
        symbol = self.operands[0].lstrip("*").partition("@")[0]
        vector = _VECTOR_FUNCTION.fullmatch(symbol)
        name, lanes = (vector["name"], int(vector["lanes"])) if vector else (symbol, 1)
        if name.startswith("sincos"):  # It takes pointers, and is no quicker than a sine.
            symbol = name = name.replace("sincos", "sin")
        if name not in _MATH and name.removesuffix("f") not in _MATH:
            return None
        return Routine(symbol, 8 if name in _MATH else 4, lanes), lanes

    def access(self) -> Access | None:
        """None unless it may touch an argument's array."""
        if _NO_ACCESS.match(self.mnemonic):
            return None
        for place, operand in enumerate(self.operands, 1):
            found = _ADDRESS.match(operand)
            if found and found["base"] not in ("%rip", "%rsp"):
                stores = place == len(self.operands) and not _ONLY_LOADS.match(self.mnemonic)
                loads = not (stores and _ONLY_STORES.match(self.mnemonic))
                parts = (found[part] or "" for part in ("start", "base", "index"))
                start, base, index = parts
                return Access(start, base, index, found["scale"] or "1", loads, stores)
        return None

    def mask_to_rcx(self) -> str:
        """Code that makes %rcx zero if the access has no active lane. Empty if it has no mask."""
        if found := re.search(r"\{(%k[1-7])\}", "".join(self.operands)):
            return f"kmovq {found[1]}, %rcx"
        if "maskmov" in self.mnemonic or "gather" in self.mnemonic:
            return f"vmovmskps {self.operands['maskmov' in self.mnemonic]}, %ecx"
        return ""

    def index_lanes(self, index: str) -> tuple[int, int]:
        """Of a gather or a scatter: how many indices it uses, and the bytes of each."""
        found = re.search(r"(?:gather|scatter)([dq])p?(\w)", self.mnemonic)
        assert found
        index_bytes = 4 if found[1] == "d" else 8
        is_wide = found[2] == ("q" if self.mnemonic.startswith("vp") else "d")
        data = self.operands[0 if "scatter" in self.mnemonic else -1]
        elements = register_bytes(data) // (8 if is_wide else 4)
        return min(register_bytes(index) // index_bytes, elements), index_bytes


def register_bytes(operand: str) -> int:
    return _REGISTER_BYTES[operand[1]]
