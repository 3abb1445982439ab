"""Makes a winner's assembly count its own work, when it runs on one thread.

                                    tw_count 7
vfmadd231ps (%rax), %ymm1, %ymm0    tw_save; leaq (%rax), %rax; tw_mark tw_loaded; tw_restore
jne .L4                       ->    vfmadd231ps (%rax), %ymm1, %ymm0
                                    jne .L4

What is added changes no register and no flag. It comes after the compiler's own work, so it
counts only what is left of the user's arithmetic, and all that an inline sine adds.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tilewright.backends.cpu.roofline.instructions import (
    Access,
    Instruction,
    Operation,
    Routine,
)

Arithmetic = Counter[Operation | Routine]  # how many numbers each is applied to

_LABEL = re.compile(r"[\w.$]+:")
_BULK = re.compile(r"\b(memcpy|memmove|memset)@PLT")


@dataclass(frozen=True)
class Instrumented:
    assembly: str
    blocks: list[Arithmetic]  # one run of each basic block that has a counter, in their order


def instrumented(assembly: str) -> Instrumented:
    lines = [Path(__file__).with_name("macros.s").read_text()]
    blocks: list[Arithmetic] = []
    is_counted = False
    for line in assembly.splitlines():
        instruction = Instruction.of(line)
        if instruction and (work := instruction.arithmetic()):
            if not is_counted:
                lines.append(f"\ttw_count {len(blocks)}")
                blocks.append(Counter())
            is_counted = True
            blocks[-1][work[0]] += work[1]
        if instruction and (access := instruction.access()):
            lines += _marking(instruction, access, f".Ltw_skip{len(lines)}")
        if _LABEL.match(line) or (instruction and instruction.leaves_block):
            is_counted = False
        lines.append(_BULK.sub(r"tw_marking_\1@PLT", line))
    lines.append(f"\ttw_counters {len(blocks) + 1}")
    return Instrumented("\n".join(lines) + "\n", blocks)


def _marking(instruction: Instruction, access: Access, skip: str) -> Iterator[str]:
    maps = ["tw_loaded"] * access.loads + ["tw_stored"] * access.stores
    is_scattered = "mm" in access.index
    index = "" if is_scattered or not access.index else f",{access.index},{access.scale}"
    address = f"{access.start}({access.base}{index})" if access.base or index else access.start
    yield f"\ttw_save; leaq {address or 0}, %rax"
    if mask := instruction.mask_to_rcx():
        yield f"\t{mask}; tw_skip_if_no_lane {skip}"
    if is_scattered:
        lanes, size = instruction.index_lanes(access.index)
        widen = "movslq" if size == 4 else "movq"
        yield f"\ttw_mark_lanes {maps[0]}, {access.index}, {lanes}, {size}, {widen}, {access.scale}"
    else:
        yield f"\ttw_mark {', '.join(maps)}"
    yield f"{skip}: tw_restore"
