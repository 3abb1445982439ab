"""Finds the instructions that an address or a branch depends on. Only those need be computed."""

from collections.abc import Mapping

from tilewright.backends.cuda.model.binary.flow import END, Block
from tilewright.backends.cuda.model.binary.instructions import Instruction
from tilewright.backends.cuda.model.binary.operands import REGISTER_COUNT, TRUE

# Each of the two memories counts as one more register, which a store never wholly replaces.
_SHARED, _LOCAL = 1 << REGISTER_COUNT, 2 << REGISTER_COUNT
_LOADS = {"LDS": _SHARED, "LDL": _LOCAL, "LD": _SHARED | _LOCAL, "ATOMS": _SHARED}
_STORES = {"STS": _SHARED, "LDGSTS": _SHARED, "STL": _LOCAL, "ST": _SHARED | _LOCAL}


def relevant(blocks: Mapping[int, Block]) -> dict[int, list[bool]]:
    """For each instruction of each block. This is strong liveness, backwards to a fixed point."""
    effects = {at: list(map(_effect, block.instructions)) for at, block in blocks.items()}
    after_calls = [block.successors[0] for block in blocks.values() if block.callee is not None]
    live_in = dict.fromkeys([*blocks, END], 0)
    live_out: dict[int, int] = {}
    found: dict[int, list[bool]] = {}
    is_changing = True
    while is_changing:
        is_changing = False
        for at, block in reversed([*blocks.items()]):
            live = block.last.reads if len(block.successors) > 1 else 0
            returns = after_calls if block.last.opcode.stem == "RET" else ()
            for successor in (*block.successors, *returns, block.callee or END):
                live |= live_in[successor]
            if live_out.get(at) != live:
                live_out[at], is_changing = live, True
                live_in[at], found[at] = _backwards(effects[at], live)
    return found


def _effect(instruction: Instruction) -> tuple[int, int, int, int]:
    """What it writes, what of that it replaces, and what it reads for that and in any case."""
    stem, writes = instruction.opcode.stem, instruction.writes
    replaced = writes if instruction.guard is TRUE and stem != "R2P" else 0
    is_access = any(source.terms or source.kind == "address" for source in instruction.sources)
    always = instruction.address_reads if is_access else 0
    return writes | _STORES.get(stem, 0), replaced, instruction.reads | _LOADS.get(stem, 0), always


def _backwards(effects: list[tuple[int, int, int, int]], live: int) -> tuple[int, list[bool]]:
    marks = []
    for writes, replaced, reads, always in reversed(effects):
        marks.append(is_needed := bool(writes & live))
        live = (live & ~replaced | reads if is_needed else live) | always
    return live, marks[::-1]
