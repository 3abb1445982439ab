"""What the instructions on floating-point numbers compute, though not to the last bit."""

import re
from collections.abc import Callable

import numpy as np

from tilewright.backends.cuda.model.binary.instructions import Instruction
from tilewright.backends.cuda.model.binary.operands import Operand
from tilewright.backends.cuda.model.sample.integers import (
    COMPARISONS,
    Meaning,
    combine,
    extended,
    set_predicate,
)
from tilewright.backends.cuda.model.sample.lanes import YES, ZERO, Lanes, Values, joined

_FUNCTIONS: dict[str, Callable[[Values], Values]] = {
    "RCP": np.reciprocal,
    "RSQ": lambda x: 1 / np.sqrt(x),
    "SQRT": np.sqrt,
    "EX2": np.exp2,
    "LG2": np.log2,
    "SIN": lambda turns: np.sin(2 * np.pi * turns),
    "COS": lambda turns: np.cos(2 * np.pi * turns),
    "TANH": np.tanh,
}
_ROUNDINGS = {"TRUNC": np.trunc, "FLOOR": np.floor, "CEIL": np.ceil}


def _arithmetic(function: Callable[..., Values]) -> Meaning:
    def meaning(lanes: Lanes, it: Instruction) -> None:
        words = it.opcode.result_words
        value = function(*(lanes.real(x, words) for x in it.sources if x.kind != "predicate"))
        value = value.astype(f"f{4 * words}", copy=False)
        lanes.write(it.results[0], value.clip(0, 1) if "SAT" in it.opcode.modifiers else value)

    return meaning


def _choose(lanes: Lanes, it: Instruction) -> None:
    a, b = map(lanes.real, it.sources[:2])
    if it.opcode.stem == "FMNMX":
        a, b = np.fmin(a, b), np.fmax(a, b)
    lanes.write(it.results[0], np.where(lanes.predicate(it.sources[2]), a, b))


def _holds(lanes: Lanes, it: Instruction) -> Values:
    a, b = (lanes.real(x, it.opcode.source_words[0]) for x in it.sources[:2])
    test = next(x for x in it.opcode.modifiers if x != "BF")
    test = {"MIN": "LT", "MAX": "GT"}.get(test, test)
    is_unordered: Values = np.isnan(a) | np.isnan(b)
    if test in ("NAN", "NUM"):
        return is_unordered ^ (test == "NUM")
    return np.where(is_unordered, test.endswith("U"), COMPARISONS[test[:2]](a, b))


def _set(lanes: Lanes, it: Instruction) -> None:
    lanes.write(it.results[0], _holds(lanes, it).astype(np.float32))


def _function(lanes: Lanes, it: Instruction) -> None:
    name, (source,) = it.opcode.modifiers[0], it.sources
    if not name.endswith("64H"):
        lanes.write(it.results[0], _FUNCTIONS[name](lanes.real(source)))
        return
    is_literal = source.kind == "real"
    x = lanes.real(source, 2) if is_literal else joined(ZERO, lanes.word(source)).view(np.float64)
    lanes.write(it.results[0], (_FUNCTIONS[name[:3]](x).view(np.uint64) >> 32).astype(np.uint32))


def _integer_type(it: Instruction) -> np.dtype[np.integer]:
    name = next((x for x in it.opcode.modifiers if re.fullmatch(r"[US]\d+", x)), "S32")
    return np.dtype(f"{'u' if name[0] == 'U' else 'i'}{int(name[1:]) // 8}")


def _from_integer(lanes: Lanes, it: Instruction) -> None:
    kind, source = _integer_type(it), it.sources[0]
    bits = lanes.integer(source, it.opcode.source_words[0])
    if part := re.fullmatch(r"\.([BH])(\d)", source.text):
        bits = bits >> int(part[2]) * (8 if part[1] == "B" else 16)
    lanes.write(it.results[0], bits.astype(kind).astype(f"f{4 * it.opcode.result_words}"))


def _rounded(lanes: Lanes, it: Instruction) -> Values:
    rounding = next((_ROUNDINGS[x] for x in it.opcode.modifiers if x in _ROUNDINGS), np.rint)
    value: Values = rounding(lanes.real(it.sources[0], it.opcode.source_words[0]))
    return value


def _to_integer(lanes: Lanes, it: Instruction) -> None:
    kind = _integer_type(it)
    limits = np.iinfo(kind)
    inside = np.fmin(np.fmax(_rounded(lanes, it), np.float64(limits.min)), limits.max)
    value = inside.astype(kind)
    lanes.write(it.results[0], value if kind.itemsize >= 4 else value.astype(np.int32))


def _convert(lanes: Lanes, it: Instruction) -> None:
    value = lanes.real(it.sources[0], it.opcode.source_words[0])
    value = value.astype(f"f{it.opcode.access_bytes}")
    lanes.write(it.results[0], value.view(np.uint16).astype("u4") if value.itemsize == 2 else value)


def _half_literal(lanes: Lanes, it: Instruction) -> None:
    """The compiler moves a constant as 0 * 0 + two halves. Other uses are not followed."""
    high, low = (x.real for x in it.sources[2:4] if x.kind == "real")
    if it.sources[1] != Operand("register"):
        raise ValueError("it is no constant")
    lanes.write(it.results[0], np.array([low, high], np.float16).view(np.uint32))


def _from_half(lanes: Lanes, it: Instruction) -> None:
    """Adding zero is how a half becomes a float."""
    if "F32" not in it.opcode.modifiers:
        raise ValueError("it is no conversion")
    source = it.sources[1]
    bits = extended(lanes.word(source) >> 16 * ("H1" in source.text), 16, is_signed=False)
    lanes.write(it.results[0], bits.astype(np.uint16).view(np.float16).astype(np.float32))


REALS: dict[str, Meaning] = {
    **dict.fromkeys(("FADD", "DADD"), _arithmetic(np.add)),
    **dict.fromkeys(("FMUL", "DMUL"), _arithmetic(np.multiply)),
    **dict.fromkeys(("FFMA", "DFMA"), _arithmetic(lambda a, b, c: a.astype(np.float64) * b + c)),
    **dict.fromkeys(("FSEL", "FMNMX"), _choose),
    **dict.fromkeys(("FSETP", "DSETP"), lambda on, it: combine(on, it, _holds(on, it), (None,))),
    **dict.fromkeys(("I2F", "I2FP"), _from_integer),
    "FSET": _set,
    "FCHK": lambda lanes, it: set_predicate(lanes, it.results[0], ~YES, ()),
    "MUFU": _function,
    "F2I": _to_integer,
    "F2F": _convert,
    "FRND": lambda lanes, it: lanes.write(it.results[0], _rounded(lanes, it)),
    "HFMA2": _half_literal,
    "HADD2": _from_half,
}
