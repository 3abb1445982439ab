"""Machine instructions: what each reads and writes, and what the compiler says it waits for."""

import re
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from tilewright.backends.cuda.model.binary.operands import NONE, PREDICATES, TRUE, Operand, operand

INSTRUCTION_BYTES = 16
NO_SCOREBOARD = 7

_LINE = re.compile(r"\s*/\*[0-9a-f]+\*/\s+(?:@(\S+)\s+)?([A-Z][\w.]*)([^;]*);")
_UNIFORM = {"LDCU": "LDC", "VOTEU": "VOTE", "S2UR": "S2R", "CS2UR": "CS2R", "BRXU": "BRX"}
_NO_RESULT = re.compile(r"BRA|BRX|CALL|RET|EXIT|BAR|BSSY|BSYNC|BREAK|WARPSYNC|DEPBAR|NANOSLEEP|NOP")
_ONLY_PREDICATES = re.compile(r"\w*SETP2?|PLOP3|FCHK")
_WITH_CARRY = ("IADD3", "IADD", "IMAD", "LEA", "VOTE")
_ALL_PREDICATES = 0x7F << PREDICATES


@dataclass(frozen=True, slots=True)
class Opcode:
    stem: str  # that of the ordinary instruction, if this is its uniform twin
    modifiers: tuple[str, ...]
    is_uniform: bool
    access_bytes: int
    result_words: int
    source_words: tuple[int, ...]  # the last holds for all further sources


@dataclass(frozen=True, slots=True)
class Instruction:
    opcode: Opcode
    guard: Operand
    results: tuple[Operand, ...]
    sources: tuple[Operand, ...]
    # From its control bits. A scoreboard counts the results that are still on their way.
    stall: int
    waits_for: int  # a bit for each scoreboard
    write_scoreboard: int
    read_scoreboard: int

    @property
    def writes(self) -> int:
        """A bit for each register."""
        bits = _ALL_PREDICATES if self.opcode.stem == "R2P" else 0
        for result in self.results:
            bits |= _bits(result, self.opcode.result_words)
        return bits

    @property
    def reads(self) -> int:
        bits = _bits(self.guard, 1) | (_ALL_PREDICATES if self.opcode.stem == "P2R" else 0)
        words = self.opcode.source_words
        for place, source in enumerate(self.sources):
            bits |= _bits(source, words[min(place, len(words) - 1)])
        return bits

    @property
    def address_reads(self) -> int:
        """Those that decide which lanes access what."""
        bits = _bits(self.guard, 1)
        for source in self.sources:
            bits |= 0 if source.kind == "register" else _bits(source, 1)
        return bits

    @property
    def label(self) -> str:
        return next((it.text for it in self.sources if it.kind == "name"), "")


def read_instructions(
    listing: Iterable[str], code: bytes
) -> tuple[list[Instruction], dict[str, int]]:
    """Also gives the instruction at which each label stands."""
    instructions: list[Instruction] = []
    labels = {}
    for line in listing:
        if found := _LINE.match(line):
            (high,) = struct.unpack_from("<Q", code, len(instructions) * INSTRUCTION_BYTES + 8)
            instructions.append(_instruction(found[1], found[2], found[3], high >> 41))
        elif line.endswith(":"):
            labels[line[:-1]] = len(instructions)
    return instructions, labels


def _instruction(guard: str | None, name: str, rest: str, control: int) -> Instruction:
    opcode = opcode_named(name)
    texts = rest.split() if opcode.stem in ("BRX", "RET") else rest.split(",")
    operands = tuple(operand(text) for text in texts if text.strip())
    count = _result_count(opcode.stem, operands)
    return Instruction(
        opcode,
        operand(guard) if guard else TRUE,
        operands[:count],
        operands[count:],
        stall=control & 15,
        waits_for=control >> 11 & 63,
        write_scoreboard=control >> 5 & 7,
        read_scoreboard=control >> 8 & 7,
    )


def _result_count(stem: str, operands: Sequence[Operand]) -> int:
    """Predicates, a register, and then any carries."""
    if _NO_RESULT.fullmatch(stem):
        return 0
    kinds = [it.kind for it in operands] + ["name"]
    if _ONLY_PREDICATES.fullmatch(stem):
        return 1 + (kinds[1] == "predicate")
    if stem == "VOTE":
        return len(operands) - 1
    count = next(n for n, kind in enumerate(kinds) if kind != "predicate")
    count += kinds[count] == "register"
    while stem in _WITH_CARRY and kinds[count] == "predicate":
        count += 1
    return count


@cache
def opcode_named(name: str) -> Opcode:
    written, *modifiers = name.split(".")
    stem = _UNIFORM.get(written, written.removeprefix("U"))
    sizes = (int(found[1]) for it in modifiers if (found := re.fullmatch(r"[USF]?(\d+)", it)))
    bits = next(sizes, 32)
    result, sources = _words(stem, modifiers, max(bits // 32, 1))
    return Opcode(stem, tuple(modifiers), stem != written, max(bits // 8, 1), result, sources)


def _words(stem: str, modifiers: list[str], sized: int) -> tuple[int, tuple[int, ...]]:
    is_real, is_integer = "F64" in modifiers, "S64" in modifiers or "U64" in modifiers
    match stem:
        case "DADD" | "DMUL" | "DFMA" | "DSETP":
            return 2, (2,)
        case "IMAD":
            return 1 + ("WIDE" in modifiers), (1, 1, 1 + ("WIDE" in modifiers or "HI" in modifiers))
        case "I2F":
            return 1 + is_real, (1 + is_integer,)
        case "F2I":
            return 1 + is_integer, (1 + is_real,)
        case "F2F":
            return sized, (1 + (is_real and sized == 1),)
        case "CS2R":
            return 2 - ("32" in modifiers), (1,)
        case "SHF":
            return 1, (1,)
    return sized, (sized,)


def _bits(it: Operand, words: int) -> int:
    if it.register != NONE:
        return (1 if it.kind == "predicate" else (1 << words) - 1) << it.register
    bits = 0
    for term in it.terms:
        bits |= (1 if term.words == 1 or it.kind == "constant" else 3) << term.register
    return bits
