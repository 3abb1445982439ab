"""What the instructions on integers and predicates compute."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from tilewright.backends.cuda.model.binary.instructions import Instruction
from tilewright.backends.cuda.model.binary.operands import PREDICATES, Operand
from tilewright.backends.cuda.model.sample.lanes import ZERO, Comparisons, Lanes, Values, joined
from tilewright.ir import WARP_SIZE

Meaning = Callable[[Lanes, Instruction], None]

COMPARISONS = {name: getattr(operator, name.lower()) for name in "LT LE EQ NE GE GT".split()}  # noqa: SIM905
_COMBINATIONS = {"AND": operator.and_, "OR": operator.or_, "XOR": operator.xor}
_MOST_COMPARISONS = 4  # that are remembered for a predicate


def _move(lanes: Lanes, it: Instruction) -> None:
    words = [lanes.word(it.sources[0], place) for place in range(it.opcode.result_words)]
    if (size := it.opcode.access_bytes) < 4:
        words = [extended(words[0], 8 * size, is_signed=f"S{8 * size}" in it.opcode.modifiers)]
    for place, word in enumerate(words):
        lanes.write(it.results[-1], word, place)


def extended(bits: Values, width: int | Values, *, is_signed: bool) -> Values:
    spare = (32 - np.minimum(width, 32)).astype(np.uint32)
    raised: Values = bits << spare
    return raised.view(np.int32) >> spare.view(np.int32) if is_signed else raised >> spare


def _addend(lanes: Lanes, it: Operand) -> Values:
    """A negation is a complement and a carry in, so that minus zero carries out."""
    bits = lanes.word(it)
    return (~bits if it.sign else bits).astype(np.uint64) + (it.sign == "-")


def _has_carry(it: Instruction) -> bool:
    return any(result.register >= PREDICATES for result in it.results)


def _write_sum(lanes: Lanes, it: Instruction, total: Values) -> None:
    for source in it.sources:
        total = total + lanes.predicate(source) if source.kind == "predicate" else total
    lanes.write(it.results[0], total if it.opcode.result_words == 2 else total.astype(np.uint32))
    if _has_carry(it):
        for place, carry in enumerate(it.results[1:]):
            set_predicate(lanes, carry, total >> 32 > place, ())


def _add(lanes: Lanes, it: Instruction) -> None:
    terms = (source for source in it.sources if source.kind != "predicate")
    words, is_carried = it.opcode.result_words, _has_carry(it) and it.opcode.result_words == 1
    values = (_addend(lanes, term) if is_carried else lanes.integer(term, words) for term in terms)
    _write_sum(lanes, it, reduce(operator.add, values))


def _multiply_add(lanes: Lanes, it: Instruction) -> None:
    a, b = lanes.integer(it.sources[0]), lanes.integer(it.sources[1])
    if it.opcode.source_words[-1] == 1:
        _write_sum(lanes, it, a * b + lanes.integer(it.sources[2]))
        return
    product = _typed(it, a).astype(np.int64) * _typed(it, b)
    total = product.view(np.uint64) + (addend := lanes.integer(it.sources[2], 2))
    for carry in it.sources[3:]:
        total = total + lanes.predicate(carry)
    is_wide = it.opcode.result_words == 2
    lanes.write(it.results[0], total if is_wide else (total >> 32).astype(np.uint32))
    for carry in it.results[1:]:
        set_predicate(lanes, carry, total < addend, ())


def _shift_add(lanes: Lanes, it: Instruction) -> None:
    a, b, *rest, shift = (source for source in it.sources if source.kind != "predicate")
    low, modifiers = lanes.word(a), it.opcode.modifiers
    if "HI" not in modifiers:
        shifted = low << shift.number
    elif "SX32" in modifiers:
        shifted = (low.view(np.int32).astype(np.int64) << shift.number >> 32).astype(np.uint32)
    else:
        shifted = (joined(low, lanes.word(rest[0])) << shift.number >> 32).astype(np.uint32)
    term = (~shifted if a.sign else shifted).astype(np.uint64) + (a.sign == "-")
    _write_sum(lanes, it, term + _addend(lanes, b))


def _funnel_shift(lanes: Lanes, it: Instruction) -> None:
    low, shift, high = map(lanes.word, it.sources)
    modifiers, most = it.opcode.modifiers, 8 * it.opcode.access_bytes
    shift = shift & most - 1 if "W" in modifiers else np.minimum(shift, most)
    bits = joined(low, high)
    if "S32" in modifiers or "S64" in modifiers:
        bits = bits.view(np.int64)
    bits = bits << shift if "L" in modifiers else bits >> shift
    lanes.write(it.results[0], (bits >> 32 if "HI" in modifiers else bits).astype(np.uint32))


def _by_table(table: int, inputs: Sequence[Values], nothing: Values) -> Values:
    """The function of three bits whose truth table this is."""
    if table == 0 or table == (1 << (1 << len(inputs))) - 1:
        return ~nothing if table else nothing
    half = 1 << len(inputs) - 1
    unset, if_set = table & (1 << half) - 1, table >> half
    otherwise = _by_table(unset, inputs[1:], nothing)
    if unset == if_set:
        return otherwise
    chosen: Values = otherwise ^ inputs[0] & _by_table(unset ^ if_set, inputs[1:], nothing)
    return chosen


def _logic(lanes: Lanes, it: Instruction) -> None:
    value = _by_table(it.sources[3].number, [lanes.integer(x) for x in it.sources[:3]], ZERO)
    lanes.write(it.results[-1], value)
    for flag in it.results[:-1]:
        set_predicate(lanes, flag, value != 0, ((value, ZERO),))


def _predicate_logic(lanes: Lanes, it: Instruction) -> None:
    inputs = [
        lanes.predicate(x) if x.kind == "predicate" else lanes.word(x).view(np.int32) < 0
        for x in it.sources[:3]
    ]
    behind = sum((lanes.compared.get(x.register, ()) for x in it.sources[:3]), ())
    for result, table in zip(it.results, it.sources[3:], strict=False):
        set_predicate(lanes, result, _by_table(table.number, inputs, ZERO != 0), behind)


def _typed(it: Instruction, bits: Values) -> Values:
    is_unsigned = "U32" in it.opcode.modifiers or "U64" in it.opcode.modifiers
    return bits if is_unsigned else bits.view(f"i{bits.itemsize}")


def _compare(lanes: Lanes, it: Instruction) -> None:
    a, b = (_typed(it, lanes.integer(x, it.opcode.source_words[0])) for x in it.sources[:2])
    holds = COMPARISONS[it.opcode.modifiers[0]](a, b)
    behind: Comparisons = ((a, b),)
    if "EX" in it.opcode.modifiers:  # These are the upper halves, and the lower break a tie.
        holds = np.where(a == b, lanes.predicate(it.sources[3]), holds)
        behind = lanes.compared.get(it.sources[3].register, ())
    else:
        lanes.comparisons[id(it)] = a, b
    combine(lanes, it, holds, behind)


def combine(lanes: Lanes, it: Instruction, holds: Values, behind: Comparisons) -> None:
    """A comparison's results are it and its opposite, each joined to one more predicate."""
    join = next(_COMBINATIONS[x] for x in it.opcode.modifiers if x in _COMBINATIONS)
    other = lanes.predicate(it.sources[2])
    behind += lanes.compared.get(it.sources[2].register, ())
    for result, value in zip(it.results, (holds, ~holds), strict=False):
        set_predicate(lanes, result, join(value, other), behind)


def set_predicate(lanes: Lanes, result: Operand, value: Values, behind: Comparisons) -> None:
    if result.register >= PREDICATES:
        lanes.write(result, value)
        lanes.compared[result.register] = behind[:_MOST_COMPARISONS]


def _select(lanes: Lanes, it: Instruction) -> None:
    a, b = (lanes.integer(x, it.opcode.result_words) for x in it.sources[:2])
    lanes.write(it.results[0], np.where(lanes.predicate(it.sources[2]), a, b))


def _extreme(lanes: Lanes, it: Instruction) -> None:
    numbers = [x for x in it.sources if x.kind != "predicate"]
    values = [_typed(it, lanes.integer(x, it.opcode.result_words)) for x in numbers]
    if it.opcode.stem == "VIADDMNMX":
        values = [values[0] + values[1], values[2]]
    wants_least = lanes.predicate(it.sources[len(numbers)])
    value = np.where(wants_least, reduce(np.minimum, values), reduce(np.maximum, values))
    lanes.write(it.results[-1], np.maximum(value, 0) if "RELU" in it.opcode.modifiers else value)


def _permute(lanes: Lanes, it: Instruction) -> None:
    low, choice, high = map(lanes.word, it.sources)
    source, value = joined(low, high), ZERO
    for place in range(4):
        nibble = choice >> 4 * place
        byte = (source >> 8 * (nibble & 7) & 0xFF).astype(np.uint32)
        value = value | np.where(nibble & 8, (byte >> 7) * 0xFF, byte) << 8 * place
    lanes.write(it.results[0], value)


def _of_words(function: Callable[..., Values]) -> Meaning:
    def meaning(lanes: Lanes, it: Instruction) -> None:
        lanes.write(it.results[0], function(*map(lanes.integer, it.sources)).astype(np.uint32))

    return meaning


def _extend(lanes: Lanes, it: Instruction) -> None:
    bits, width = map(lanes.word, it.sources)
    lanes.write(it.results[0], extended(bits, width, is_signed="U32" not in it.opcode.modifiers))


def _leading_one(lanes: Lanes, it: Instruction) -> None:
    place = np.frexp(lanes.integer(it.sources[0]))[1] - 1
    is_shift = "SH" in it.opcode.modifiers
    lanes.write(it.results[0], np.where(is_shift & (place >= 0), 31 - place, place))


def _pack_predicates(lanes: Lanes, it: Instruction) -> None:
    shift = next((8 * int(x[1]) for x in it.opcode.modifiers if x.startswith("B")), 0)
    value, mask = lanes.word(it.sources[1]), it.sources[2].number
    for place in (place for place in range(7) if mask >> place & 1):
        bit = np.uint32(1 << shift + place)
        is_set = lanes.predicate(Operand("predicate", PREDICATES + place))
        value = np.where(is_set, value | bit, value & ~bit)
    lanes.write(it.results[0], value)


def _unpack_predicates(lanes: Lanes, it: Instruction) -> None:
    source, mask = it.sources[1], it.sources[2].number if len(it.sources) > 2 else 0x7F
    bits = lanes.word(source) >> 8 * int(source.text[2:] or 0)
    for place in (place for place in range(7) if mask >> place & 1):
        set_predicate(lanes, Operand("predicate", PREDICATES + place), bits >> place & 1 != 0, ())


def _vote(lanes: Lanes, it: Instruction) -> None:
    on = lanes.on.reshape(-1, WARP_SIZE)
    ayes = (lanes.on & lanes.predicate(it.sources[0])).reshape(on.shape)
    outcome = (ayes == on).all(1) if "ALL" in it.opcode.modifiers else ayes.any(1)
    set_predicate(lanes, it.results[-1], outcome.repeat(WARP_SIZE), (None,))
    for result in it.results[:-1]:
        lanes.write(result, np.packbits(ayes, bitorder="little").view(np.uint32).repeat(WARP_SIZE))


def _shuffle(lanes: Lanes, it: Instruction) -> None:
    value, step, limits = (lanes.word(x).view(np.int32) for x in it.sources)
    lane, segment = lanes.specials["SR_LANEID"].view(np.int32), limits >> 8 & 31
    first, step, mode = lane & segment, step & 31, it.opcode.modifiers[0]
    ways = {"UP": lane - step, "DOWN": lane + step, "BFLY": lane ^ step}
    other, bound = ways.get(mode, first | step & ~segment), first | limits & 31 & ~segment
    is_inside = other >= bound if mode == "UP" else other <= bound
    source = np.arange(lanes.count) + np.where(is_inside, other - lane, 0)
    set_predicate(lanes, it.results[0], is_inside, ())
    lanes.write(it.results[1], lanes.spread(value)[source])


INTEGERS: dict[str, Meaning] = {
    **dict.fromkeys(("MOV", "S2R", "CS2R", "R2UR", "LDC"), _move),
    **dict.fromkeys(("IADD3", "IADD", "VIADD"), _add),
    **dict.fromkeys(("IMNMX", "VIMNMX", "VIMNMX3", "VIADDMNMX"), _extreme),
    "IMAD": _multiply_add,
    "LEA": _shift_add,
    "SHF": _funnel_shift,
    "LOP3": _logic,
    "PLOP3": _predicate_logic,
    "ISETP": _compare,
    "SEL": _select,
    "PRMT": _permute,
    "SGXT": _extend,
    "FLO": _leading_one,
    "IABS": _of_words(lambda bits: np.abs(bits.view(np.int32))),
    "POPC": _of_words(np.bitwise_count),
    "BMSK": _of_words(lambda start, width: (np.uint64(1) << width) - 1 << start),
    "BREV": _of_words(lambda bits: sum(((bits >> n & 1) << 31 - n for n in range(32)), ZERO)),
    "P2R": _pack_predicates,
    "R2P": _unpack_predicates,
    "VOTE": _vote,
    "SHFL": _shuffle,
}
