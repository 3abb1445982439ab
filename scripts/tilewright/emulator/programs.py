"""Builds a text whose entry is a host function that launches kernels, and runs it on NumPy arrays.

    step<T><<<grid, block>>>(u, n);

becomes, on the same line,

    tw_host::launcher([=](auto... a) { step<T>(a...); }, grid, block)(u, n);

`include/cuda_runtime.h` has the rest of what the host function may call.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tilewright.emulator.executor import HostKernel, Schedule, Trace, compile_kernel
from tilewright.emulator.launches import Arguments
from tilewright.emulator.usertext.tokens import code_tokens, partners, without_comments
from tilewright.ir import Launch

ONE_THREAD = Launch((1, 1, 1), (1, 1, 1))

_INCLUDE = Path(__file__).with_name("include")
_HEADERS = [f"-include{_INCLUDE / name}" for name in ("cuda_runtime.h", "host_library.h")]
_WHOLE_PROGRAM = Schedule()
# Otherwise they could hide a kernel that is called `copy`.
_OF_CONTAINERS = re.compile(r"\bvector\s*<|\bstd\s*::\s*(fill|copy|accumulate|m.._element)")
_OF_HIP = re.compile(r"\bhip(?=[A-Z])")


@dataclass(frozen=True)
class HostProgram(HostKernel):
    """To its callers it is a kernel of one thread. Its time limit is for the whole run."""

    is_program: bool = True

    def run(
        self,
        arguments: Arguments,
        schedule: Schedule = _WHOLE_PROGRAM,
        read_only: Collection[str] = (),
        scratch: Collection[str] = (),
    ) -> Trace:
        """Writes in place, or raises `Fault`. Undefined values may end in the `scratch` arrays."""
        program = replace(self, scratch=frozenset(scratch))
        return program.launch(ONE_THREAD, arguments, schedule, read_only)


def compile_program(
    text: str,
    entry: str,
    cache: Path,
    *,
    watched: bool = False,
    check_indices: bool = False,
    whole_accesses: bool = False,
    rounding: int = 0,
    rough_lockstep: bool = False,
) -> HostProgram:
    """As `compile_kernel`, where `entry` names the host function.

    With `rounding` of 1 or -1, it rounds as another right version might: multiplications and
    additions fuse, atomic sums lose their bias, and what the host reads errs a little to that side.
    """
    flags = [*_HEADERS, "-gdwarf-4", "-g1", *(() if watched else ("-DTW_SHARES_VARIABLES",))]
    flags += [f"-DTW_ROUNDS_OTHERWISE={rounding}", "-ffp-contract=fast"] if rounding else []
    flags += [f"-include{_INCLUDE / 'host_containers.h'}"] * bool(_OF_CONTAINERS.search(text))
    built = compile_kernel(
        with_plain_launches(text),
        entry,
        cache,
        watched=watched,
        check_indices=check_indices,
        whole_accesses=whole_accesses,
        more_flags=flags,
        rough_lockstep=rough_lockstep,
    )
    return HostProgram(built.library, watched)


def with_plain_launches(text: str) -> str:
    """Lines keep their numbers. To throw is to fail an assertion, and HIP's calls are CUDA's."""
    text = _OF_HIP.sub("cuda", without_comments(text))
    tokens = code_tokens(text)
    words = [token.text for token in tokens]
    partner, pieces, copied = partners(words), [], 0
    for place in range(len(words) - 2):
        if words[place] == "throw" and words[place + 1] not in ("(", ";"):
            pieces += [text[copied : tokens[place].start], "tw_assertion_failed(),"]
            copied = tokens[place].end
        if words[place : place + 3] != ["<"] * 3 or words[place - 1] == "operator":
            continue
        last = place + 3
        while last < len(words) and words[last : last + 4] != [">", ">", ">", "("]:
            last = max(last, partner.get(last, last)) + 1
        if last == len(words):
            continue
        start = tokens[_start_of_kernel(words, partner, place - 1)].start
        kernel = text[start : tokens[place].start]
        launch = text[tokens[place + 2].end : tokens[last].start]
        call = f"[=](auto... tw_arguments) {{ {kernel}(tw_arguments...); }}"
        pieces += [text[copied:start], f"tw_host::launcher({call}, {launch})"]
        copied = tokens[last + 2].end
    return "".join(pieces) + text[copied:]


def _start_of_kernel(words: Sequence[str], partner: dict[int, int], last: int) -> int:
    """Of `(k)`, `table[i]` or `space::k<int, (2 > 1)>`, given its last token."""
    place, angles = last, 0
    while place > 0:
        word = words[place]
        angles += (word == ">") - (word == "<")
        place = partner.get(place, place) if word in (")", "]") else place
        before = words[place - 1]
        is_qualified = before == "::" or (word == "::" and before not in ("else", "return", "do"))
        is_qualified &= word != "::" or before.isidentifier() or before == ">"
        if not (angles or word in ("<", "]") or is_qualified):
            break
        place -= 1
    return place
