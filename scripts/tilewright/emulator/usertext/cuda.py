"""From the user's CUDA to a text that the emulator, NVRTC and nvcc can each build on its own."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tilewright.emulator.usertext.lines import closed_up, line_directive
from tilewright.emulator.usertext.macros import ExpandedCuda
from tilewright.preprocessor import provided
from tilewright.preprocessor.directives import words_in
from tilewright.preprocessor.environment import definitions
from tilewright.preprocessor.provided import OWN_HEADERS, provided_for
from tilewright.preprocessor.standard import Library

_TEXTURES = re.compile(r"\b(texture\s*<|cuda(Texture|Surface)Object_t|CU(tex|surf)Object)")
_OF_TOOLKIT = re.compile(r"mma\.h|cuda_(pipeline|fp[468])\.h|cuda/.*")
_OF_CUB = re.compile(
    r"\b(?:(?:Block|Warp)(?:Reduce|Scan|Load|Store|Exchange|MergeSort)"
    r"|Block(?:RadixSort|Histogram|Discontinuity|AdjacentDifference|Shuffle))\b"
)
_OLD_WARP_FUNCTIONS = re.compile(r"\b__(shfl(_up|_down|_xor)?|ballot|any|all)\b")
# nvcc has the host's `std` as well, whose names would clash with those taken from libcu++.
_OWN_STD = """#if defined(__NVCC__) && !defined(__CUDACC_RTC__)
namespace cuda { namespace std {} namespace tw_std = std; }
#define std tw_std
#endif
"""


def self_contained(
    source: Path,
    expanded: ExpandedCuda,
    entry: str,
    for_gpu: bool,
    with_toolkit: bool,
    is_program: bool = False,
) -> tuple[str, str]:
    """Our headers, and the user's text. `for_gpu`, some of the headers are the toolkit's."""
    # Imported here, as a machine that only measures a prepared text needs no libclang.
    from tilewright.emulator.usertext.pruning import only_device_code

    named = " ".join([entry, *expanded.entry_macros.values()])
    code = only_device_code(
        source, expanded.text, expanded.headers, named, with_toolkit, is_program
    )
    text = closed_up(code.text)
    start = "".join(_headers(f"{text} {named}", expanded.headers, for_gpu, with_toolkit))
    start += definitions({name: f"own_{name}" for name in sorted(code.own_types)})
    end = "#undef std\n" * (_OWN_STD in start) + definitions(expanded.entry_macros)
    return start, text + end


def header_text(name: str, folder: Path = OWN_HEADERS) -> str:
    return line_directive(1, name) + (folder / name).read_text(encoding="utf-8")


def _headers(
    text: str, included: Sequence[str], for_gpu: bool, with_toolkit: bool
) -> Iterator[str]:
    ours, words = provided_for(included, text), words_in(text)
    has_library = bool(words & {"std", "cuda", "thrust"})
    library = Library.of(text, included if has_library else ())
    real = [it.name for it in ours if it in (provided.HALF, provided.BFLOAT16)]
    yield from (f"#include <{name}>\n" for name in real)
    yield header_text("c_library.h", Path(__file__).parent) + header_text("tilewright_types.h")
    yield library.includes(_real_headers(text, included, ours, with_toolkit) if for_gpu else ())
    if not for_gpu:
        yield header_text("tilewright_textures.h") * bool(_TEXTURES.search(text))
        yield from (header_text(it.name) for it in ours if it in (provided.GROUPS, provided.CUB))
    yield header_text(provided.CUB_OPERATORS.name) * (provided.CUB_OPERATORS in ours)
    yield header_text("tilewright_pitched.h") * bool(words & {"cudaPitchedPtr", "cudaExtent"})
    if _OLD_WARP_FUNCTIONS.search(text):
        yield header_text("tilewright_old_warps.h")
    yield header_text("tilewright_thrust.h") * library.has_thrusts_complex
    if words & {"std", "thrust"}:
        yield _OWN_STD + header_text("tilewright_std.h") + library.imports()
        yield "namespace thrust {}\n" * ("thrust" in words)


def _real_headers(
    text: str, included: Sequence[str], ours: Sequence[provided.Provided], with_toolkit: bool
) -> Iterator[str]:
    if provided.GROUPS in ours:
        parts = (name for name in included if name.startswith("cooperative_groups/"))
        yield from ("cooperative_groups.h", *parts)
    if provided.CUB in ours:  # NVRTC can't read <cub/cub.cuh>.
        yield "cub/thread/thread_operators.cuh"
        for name in sorted(set(_OF_CUB.findall(text))):
            file = re.sub(r"\B[A-Z]", r"_\g<0>", name).lower()
            yield f"cub/{file.partition('_')[0]}/{file}.cuh"
    yield from filter(_OF_TOOLKIT.fullmatch, included) if with_toolkit else ()
