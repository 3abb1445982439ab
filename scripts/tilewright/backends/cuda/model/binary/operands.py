"""The operands of machine instructions, as `nvdisasm` prints them.

-|R4|    !UP0    0x1f    1.5    c[0x0][0x160]    desc[UR4][R2.64+0x10]    SR_TID.X
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

# Every register has a number. Those that always read as zero or true have none.
NONE, PREDICATES = -1, 512
_FIRST = {"R": 0, "UR": 256, "P": PREDICATES, "UP": PREDICATES + 8}
REGISTER_COUNT = PREDICATES + 16

_REGISTER = re.compile(r"(U?[RP])(\d+|Z|T)((?:\.\w+)*)")
_BRACKETS = re.compile(r"\[([^\]]*)\]")


@dataclass(frozen=True, slots=True)
class Term:
    """A register in an address."""

    register: int
    scale: int = 1
    words: int = 0  # 0 where the instruction decides


@dataclass(frozen=True, slots=True)
class Operand:
    kind: Literal["register", "predicate", "integer", "real", "constant", "address", "name"]
    register: int = NONE
    number: int = 0  # an integer, or the offset of an address
    real: float = 0.0
    text: str = ""  # a name, or a register's suffix
    sign: str = ""  # "-", "~" or "!"
    absolute: bool = False
    bank: int = 0
    terms: tuple[Term, ...] = ()


TRUE = Operand("predicate")


@lru_cache(maxsize=1 << 16)
def operand(text: str) -> Operand:
    text = text.strip().replace(".reuse", "")
    if re.fullmatch(r"-?0x[0-9a-f]+", text):
        return Operand("integer", number=int(text, 16))
    if re.fullmatch(r"[-+]?(\d[\d.]*(e[-+]?\d+)?|INF|[QS]NAN)", text):
        return Operand("real", real=float(re.sub("[QS]", "", text)))
    sign = text[0] if text.startswith(("-", "~", "!")) else ""
    absolute, text = "|" in text, text.removeprefix(sign).replace("|", "")
    if found := _REGISTER.fullmatch(text):
        kind: Literal["predicate", "register"] = "predicate" if "P" in found[1] else "register"
        return Operand(kind, _number(found), text=found[3], sign=sign, absolute=absolute)
    if not (brackets := _BRACKETS.findall(text)):
        return Operand("name", text=text.strip("`()"))
    offset, terms = _address(brackets[-1])
    if text.startswith("c[0x") and len(brackets) == 2:
        bank = int(brackets[0], 16)
        return Operand("constant", NONE, offset, 0.0, "", sign, absolute, bank, terms)
    return Operand("address", number=offset, terms=terms)


def _number(found: re.Match[str]) -> int:
    return _FIRST[found[1]] + int(found[2]) if found[2].isdigit() else NONE


def _address(text: str) -> tuple[int, tuple[Term, ...]]:
    offset, terms = 0, []
    for part in text.split("+"):
        if not (found := _REGISTER.fullmatch(part)):
            offset += int(part, 16) if re.fullmatch(r"-?0x[0-9a-f]+", part) else 0
        elif (register := _number(found)) != NONE:
            scale = re.search(r"\.X(\d+)", found[3])
            words = 2 if ".64" in found[3] else 1 if ".U32" in found[3] else 0
            terms.append(Term(register, int(scale[1]) if scale else 1, words))
    return offset, tuple(terms)
