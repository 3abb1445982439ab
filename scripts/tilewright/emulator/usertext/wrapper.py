"""Gives the original the IR's flat parameters, by calling it from a kernel that has those.

    __global__ void k(Box box) { ... weights[i] ... }

becomes, in outline,

    __device__ void k(Box box) { ... (**(decltype(&weights)*)(tw_globals() + 0))[i] ... }
    __global__ void tw_wrapper(int box_n, void* weights) { ...fill in both...; k(box); }

A block keeps the globals' values and addresses in shared memory, so that launching the wrapper is
like launching any other kernel. The emulator runs it, and a GPU only where it can't run the source.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from tilewright.frontend.adapter import Slot, Source
from tilewright.ir.kernel import LOCAL_ALIGNMENT

WRAPPER = "tw_wrapper"
Edits = dict[Path, dict[int, tuple[str, str]]]  # by file and byte: a name, and a form for it

_ALIGNMENT = 16
_TABLE = """
__device__ inline unsigned char* tw_globals() {{
    __shared__ __align__({alignment}) unsigned char tw_table[{size}];
    return tw_table;
}}
"""
_SUPPORT = """
template <int n, class Function> struct tw_Argument;
template <class Result, class First, class... Rest>
struct tw_Argument<0, Result (*)(First, Rest...)> {
    typedef First Type;
};
template <int n, class Result, class First, class... Rest>
struct tw_Argument<n, Result (*)(First, Rest...)> {
    typedef typename tw_Argument<n - 1, void (*)(Rest...)>::Type Type;
};
__device__ inline void tw_copy(unsigned char* tw_to, void* tw_from, int tw_count) {
    for (int tw_at = 0; tw_at < tw_count; tw_at++)
        tw_to[tw_at] = tw_from ? ((unsigned char*)tw_from)[tw_at] : 0;
}
"""


def _globals(slots: Sequence[Slot]) -> list[tuple[Slot, int, int]]:
    """Each with the start and the end of its place in the block's table."""
    found, start = [], 0
    for slot in slots:
        if slot.kind.startswith("global"):
            size = slot.size if slot.kind == "global value" else 8
            found.append((slot, start, end := start + -(-size // _ALIGNMENT) * _ALIGNMENT))
            start = end
    return found


def edits(slots: Sequence[Slot]) -> Edits:
    """No form has a comma, as the name may be in the argument of a macro."""
    found: Edits = defaultdict(dict)
    for slot, start, _ in _globals(slots):
        cast = "*(decltype(&{}))" if slot.kind == "global value" else "**(decltype(&{})*)"
        for file, byte in slot.uses:
            found[file][byte] = slot.name, f"({cast}(tw_globals() + {start}))"
    return dict(found)


def wrapped(
    text: str, kernel_expression: str, slots: Sequence[Slot], signature: Sequence[Source]
) -> str:
    """`text` has had its `edits`. Without a `signature`, the parameters are those of the slots."""
    text = re.sub(r"\b__global__\b", "__device__", text)
    text = re.sub(r"\b(__launch_bounds__|__maxnreg__)\b", "TW_IGNORED", text)
    text = re.sub(r"\b__grid_constant__\b", "", text)
    before = "#define TW_IGNORED(...)\n" + _SUPPORT
    if table := _globals(slots):
        before += _TABLE.format(alignment=_ALIGNMENT, size=table[-1][2])
    sources = signature or [source for slot in slots for source in slot.sources]
    parameters = [f"{source.c_type} tw_in_{source.name}" for source in sources]
    body = "\n    ".join([*_set_globals(slots), *_call(kernel_expression, slots)])
    head = f'extern "C" __global__ void {WRAPPER}({", ".join(parameters)})'
    return f"{before}{text}\n{head} {{\n    {body}\n}}\n"


def wrapped_program(text: str, entry: str, slots: Sequence[Slot]) -> str:
    """The host can reach a global, so it is copied in before the call, and out after it."""
    sources = [source for slot in slots for source in slot.sources]
    parameters = [f"{source.c_type} tw_in_{source.name}" for source in sources]
    before, after = list[str](), list[str]()
    for slot, _, _ in _globals(slots):
        place = f"(unsigned char*)&{slot.name}"
        if slot.kind == "global value":
            before += _filled(slot, place, slot.size)
            continue
        given = f"(void*)tw_in_{slot.sources[0].name}"
        before.append(f"tw_copy_bytes({place}, {given}, sizeof {slot.name});")
        back = f"({given}, {place}, sizeof {slot.name})"
        after.append(f"if (__builtin_memcmp{back}) tw_copy_bytes{back};")
    body = "\n    ".join([*before, *_call(entry, slots), *after])
    head = f'extern "C" void {WRAPPER}({", ".join(parameters)})'
    return f"{_SUPPORT}{text}\n{head} {{\n    {body}\n}}\n"


def _filled(slot: Slot, start: str, size: int) -> Iterator[str]:
    yield f"tw_copy({start}, 0, {size});"
    for source in slot.sources:
        at = f"{start} + {source.offset}"
        if source.copied_bytes:
            yield f"tw_copy({at}, tw_in_{source.name}, {source.copied_bytes});"
        else:
            yield f"*({source.c_type}*)({at}) = tw_in_{source.name};"


def _set_globals(slots: Sequence[Slot]) -> Iterator[str]:
    if table := _globals(slots):
        yield "if ((threadIdx.x | threadIdx.y | threadIdx.z) == 0) {"
        for slot, start, end in table:
            yield from _filled(slot, f"tw_globals() + {start}", end - start)
        yield "}"
        yield "__syncthreads();"


def _call(kernel_expression: str, slots: Sequence[Slot]) -> Iterator[str]:
    if any(slot.kind == "local" for slot in slots):
        yield f"extern __shared__ __align__({LOCAL_ALIGNMENT}) unsigned char tw_local[];"
    arguments, local = [], "tw_local"
    for count, slot in enumerate(slot for slot in slots if not slot.kind.startswith("global")):
        declared = f"tw_Argument<{count}, decltype(&{kernel_expression})>::Type"
        if slot.kind == "struct":
            yield f"__align__(64) unsigned char tw_bytes{count}[{slot.size}];"
            yield from _filled(slot, f"tw_bytes{count}", slot.size)
            arguments.append(f"*({declared}*)tw_bytes{count}")
        elif slot.kind == "local":
            arguments.append(f"({declared})({local})")
            for size in slot.sources:
                local += f" + ((tw_in_{size.name} + {LOCAL_ALIGNMENT - 1}) & -{LOCAL_ALIGNMENT})"
        else:
            arguments.append(f"({declared})tw_in_{slot.sources[0].name}")
    yield f"{kernel_expression}({', '.join(arguments)});"
