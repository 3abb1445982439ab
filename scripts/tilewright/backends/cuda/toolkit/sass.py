"""Lists a compiled GPU kernel with `nvdisasm`, and reads the instruction mix of its main loop."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from tilewright.backends.cuda.toolkit.extras import packaged_program
from tilewright.backends.cuda.toolkit.nvrtc import Cubin
from tilewright.diagnostics import ToolError
from tilewright.workers.errors import Timeout
from tilewright.workers.time_limits import run_within

_SECONDS = 120
_ARITHMETIC = {"FFMA", "FADD", "FMUL", "FMNMX", "MUFU", "DFMA", "DADD", "DMUL", "HFMA2"}
_MEMORY = {"LDG", "STG", "LDS", "STS", "LDL", "STL", "LDGSTS", "ATOMS", "ATOMG", "RED", "REDG"}
# An instruction under `@!PT` never runs.
_INSTRUCTION = re.compile(r"\s*/\*[0-9a-f]+\*/\s+(?:@(?!!PT)!?\w+\s+)?([A-Z][\w.]*)(.*);")
_LABEL = re.compile(r"\.L_x_\d+")


@dataclass(frozen=True)
class Mix:
    """How often each opcode, such as `LDS.128`, stands in a stretch of code."""

    opcodes: Mapping[str, int]

    @property
    def instructions(self) -> int:
        return sum(self.opcodes.values())

    @property
    def arithmetic(self) -> int:
        """On floating-point numbers."""
        return self.count(*_ARITHMETIC)

    @property
    def memory(self) -> int:
        return self.count(*_MEMORY)

    def count(self, *stems: str, suffix: str = "") -> int:
        parts = ((opcode.split("."), times) for opcode, times in self.opcodes.items())
        return sum(n for (stem, *rest), n in parts if stem in stems and suffix in ("", *rest))


def main_loop(cubin: Cubin) -> Mix:
    return main_loop_in(disassembled(cubin))


def disassembled(cubin: Cubin) -> Sequence[str]:
    """The kernel's lines. Raises `ToolError` without a working `nvdisasm`."""
    section = _listing(cubin.image).partition(f"\n.text.{cubin.symbol}:")[2]
    return section.partition(".section")[0].splitlines()


@lru_cache(maxsize=4)
def _listing(image: bytes) -> str:
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(image)
        file.flush()
        command = [_nvdisasm(), "--print-code", "--no-dataflow", file.name]
        try:
            status, output = run_within(command, _SECONDS)
        except (OSError, Timeout) as error:
            raise ToolError(f"nvdisasm can't be run: {error}") from None
    listing = output.decode(errors="replace")
    if status:
        raise ToolError(f"nvdisasm failed: {listing.strip()}")
    return listing


def main_loop_in(listing: Sequence[str]) -> Mix:
    """The loop with the most arithmetic and memory instructions of its own; with none, everything.

    A loop ends in a branch back to an earlier label.
    """
    opcodes: list[str] = []
    labels: dict[str, int] = {}
    ends: dict[int, int] = {}
    for line in listing:
        if label := _LABEL.match(line):
            labels[label[0]] = len(opcodes)
        elif (found := _INSTRUCTION.match(line)) and found[1] != "NOP":
            opcodes.append(found[1])
            target = _LABEL.search(found[2])
            if found[1].startswith("BRA") and target and target[0] in labels:
                ends[labels[target[0]]] = len(opcodes)

    def without_inner_loops(start: int) -> Mix:
        inner = [range(s, end) for s, end in ends.items() if start < s and end <= ends[start]]
        own = (n for n in range(start, ends[start]) if not any(n in loop for loop in inner))
        return Mix(Counter(opcodes[n] for n in own))

    loops = [mix for mix in map(without_inner_loops, ends) if mix.arithmetic + mix.memory]
    return max(
        loops or [Mix(Counter(opcodes))],
        key=lambda mix: (
            mix.arithmetic,
            mix.memory if not mix.arithmetic else 0,
            -mix.instructions,
        ),
    )


@cache
def _nvdisasm() -> str:
    if found := packaged_program("nvidia-cuda-nvdisasm", "nvdisasm") or shutil.which("nvdisasm"):
        return str(found)
    raise ToolError("nvdisasm was not found", hint="Install the `cuda` or `cuda12` extra.")
