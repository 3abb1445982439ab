"""Which of our headers stand for those of the CUDA toolkit and of HIP."""

import re
from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tilewright.preprocessor.directives import (
    blank_comments,
    directives_in,
    macro_bodies,
    read_bytewise,
    words_in,
)

OWN_HEADERS = Path(__file__).parents[1] / "frontend" / "include"


@dataclass(frozen=True)
class Provided:
    name: str  # in `OWN_HEADERS`
    brought_by: str  # a pattern for the real headers that have its contents, or that include those
    needed_by: str  # a pattern for the words of a text that may use it
    is_portable: bool = False  # every compiler can read it, so it becomes a part of the user's text

    @property
    def path(self) -> Path:
        return OWN_HEADERS / self.name


_LIBRARIES = r"cu(blas|sparse|solver)\w*\.h|hip(blas|sparse|solver)\b.*|(torch|ATen|c10)/.+"
_CUB = r"(hip)?cub/.+"
_BFLOAT16 = rf"cuda_(bf16|fp[468])\.h(pp)?|mma\.h|nccl\.h|hip/hip_bf16\.h|{_CUB}|{_LIBRARIES}"
_HALF = rf"cuda_fp16\.h(pp)?|hip/hip_fp16\.h|cudnn\.h|{_BFLOAT16}"
_COMPLEX = rf"cuComplex\.h|cufft\w*\.h|hip/hip_complex\.h|hipfft\b.*|{_LIBRARIES}"

HIP = Provided("tilewright_hip.h", r"hip(/hip_.+|(cub|blas|fft|rand|sparse)\b.*)", "", True)
HALF = Provided("cuda_fp16.h", _HALF, "half|Half|bfloat16")
BFLOAT16 = Provided("cuda_bf16.h", _BFLOAT16, "bfloat16")
GROUPS = Provided("cooperative_groups.h", r"(hip/hip_)?cooperative_groups.*", "cooperative_groups")
CUB = Provided("tilewright_cub.h", _CUB, r"\b(hip)?cub\b")
CUB_OPERATORS = Provided("tilewright_cub_operators.h", _CUB, CUB.needed_by)
COMPLEX = Provided("cuComplex.h", _COMPLEX, "Complex|(cu|hip)(C|fft)", True)
PROVIDED = (HIP, HALF, BFLOAT16, GROUPS, CUB, CUB_OPERATORS, COMPLEX)


def provided_for(headers: Iterable[str], text: str) -> list[Provided]:
    """Those that the real `headers` bring, and that the text may use."""
    return [
        provided
        for provided in PROVIDED
        if any(re.fullmatch(provided.brought_by, header) for header in headers)
        and re.search(provided.needed_by, text)
    ]


def implied_headers(source: Path) -> list[str]:
    """Those that its compiler includes unasked, beyond what nvcc does."""
    return ["hip/hip_runtime.h"] * (source.suffix.lower() == ".hip")


def unaffected_by(macros: Iterable[str], text: str) -> str:
    names = sorted(macros)
    hide = "".join(f'#pragma push_macro("{name}")\n#undef {name}\n' for name in names)
    restore = "".join(f'#pragma pop_macro("{name}")\n' for name in names)
    return f"{hide}{text}\n{restore}"


def harmful(macros: Set[str]) -> set[str]:
    """Those of a user's macros that would change one of our headers."""
    return _words_of_own_headers().intersection(macros)


@cache
def _words_of_own_headers() -> set[str]:
    """Less the macros that they need."""
    text = blank_comments("\n".join(map(read_bytewise, OWN_HEADERS.rglob("*.h"))))
    words = words_in(text) - macro_bodies(directives_in(text)).keys()
    return {word for word in words if not re.fullmatch(r"(FLT|DBL)_\w+|\w+_M(IN|AX)", word)}
