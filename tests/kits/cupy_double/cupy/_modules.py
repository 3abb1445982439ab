"""Builds a text that was meant for a GPU on the emulator, with its globals and textures."""

import ctypes
import mmap
import os
import re
from pathlib import Path

from tilewright.emulator.executor import compile_kernel
from tilewright.preprocessor.provided import OWN_HEADERS

_CLOCK = "static long long ticks;\n#define clock64() (ticks += 100000)\n"
_HANDLES = f"""
#include "{OWN_HEADERS / "tilewright_textures.h"}"
#undef cudaTextureObject_t
#undef cudaSurfaceObject_t
template <class T> struct tw_Handle {{
    const T* address;
    operator const T&() const {{ return *address; }}
}};
typedef tw_Handle<tw_Texture> cudaTextureObject_t;
typedef tw_Handle<tw_Surface> cudaSurfaceObject_t;
"""
# Blocks run in forked processes, so the globals get pages of their own, which are then shared.
_SECTION = '__attribute__((section("tw_globals"), used, aligned(4096)))'
_EXPORTED = 'extern "C" __attribute__((visibility("default")))'
_MAP_FIXED = 0x10
_shared = {}  # the pages and their first contents, by library


def build(text, kernel, symbols):
    """The emulator's kernel, and the address of each of `symbols`. Globals start anew."""
    groups = f'#include "{OWN_HEADERS / "cooperative_groups.h"}"'
    text = re.sub(r"#include <cub/.*>", f'#include "{OWN_HEADERS / "tilewright_cub.h"}"', text)
    text = re.sub(r"#include <cooperative_groups.*>", groups, text)
    start = _CLOCK + _HANDLES * bool(re.search("cuda(Texture|Surface)Object_t", text))
    cache = Path(os.environ["CUPY_DOUBLE_CACHE"])
    if not symbols:
        return compile_kernel(start + text, kernel, cache), []
    names = "|".join(symbol.rpartition(":")[2].removeprefix("&") for symbol in symbols)
    declared = rf"\b__(device|constant)__\b(?=(__align__\(\d+\)|[^;(){{}}])*\b({names})\s*[\[;=,])"
    text = f"{_SECTION} char tw_first[4096];\n{re.sub(declared, _SECTION, text)}"
    text += f"""
    {_SECTION} char tw_last[4096];
    extern "C" char __start_tw_globals[], __stop_tw_globals[];
    {_EXPORTED} void* const tw_places[] = {{__start_tw_globals, __stop_tw_globals,
        {", ".join(f"(void*){symbol}" for symbol in symbols)}}};
    """
    built = compile_kernel(start + text, kernel, cache)
    places = (ctypes.c_size_t * (2 + len(symbols))).in_dll(ctypes.CDLL(built.library), "tw_places")
    first, last, *addresses = places
    contents = _shared.setdefault(built.library, ctypes.string_at(first, last - first))
    flags = mmap.MAP_SHARED | mmap.MAP_ANONYMOUS | _MAP_FIXED
    where = ctypes.c_void_p(first), ctypes.c_size_t(last - first)
    ctypes.CDLL(None).mmap(*where, mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, ctypes.c_long(0))
    ctypes.memmove(first, contents, len(contents))
    return built, addresses
