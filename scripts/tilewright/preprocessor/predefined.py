"""The macros that a target's own compiler defines. The parser and the reference both use them."""

import platform
import re
import tomllib
from collections.abc import Set
from functools import cache
from pathlib import Path
from typing import Any, Literal

Language = Literal["cuda", "opencl"]

DEFAULT_ARCHITECTURE = 800  # `__CUDA_ARCH__` where the target is no GPU
ARCHITECTURE_MACROS = ("__CUDA_ARCH__", "__CUDA_ARCH_LIST__")

# What clang, g++, NVRTC or a header of ours may define, though the target's compiler doesn't.
_RESERVED = r"_\w+|TW_\w+"
_FOREIGN = {
    "cuda": re.compile(_RESERVED),
    "opencl": re.compile(
        rf"{_RESERVED}|cl(es)?_\w+|CUDA\w+|cuda[A-Z]\w+|linux|unix|assert|HALF_\w+|M_\w+_H"
        r"|U?LLONG_M(IN|AX)|U?INT(8|16|32|64)_M(IN|AX)|SIZE_MAX"
    ),
}
# Those of the reserved names that each compiler must define in its own way.
_BUILT_IN = (
    r"__(FILE|LINE|DATE|TIME|COUNTER|VA_ARGS|VA_OPT|STDC|STDC_HOSTED)__|_Pragma|__builtin_\w+"
    r"|__has_(include(_next)?|(cpp_)?attribute|builtin)|__ATOMIC_[A-Z_]+|__\w+_TYPE__"
    r"|__(FLT|DBL|U?INT\w+|PTRDIFF)_(MIN|MAX|EPSILON|DENORM_MIN)__"
)
_OWN_WAY = {
    "cuda": re.compile(
        rf"{_BUILT_IN}|__cplusplus|__(host|device|global|shared|constant|managed|grid_constant"
        r"|forceinline|noinline|inline_hint|launch_bounds|align)__"
    ),
    "opencl": re.compile(_BUILT_IN),
}


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("predefined.toml").read_text(encoding="utf-8"))


def predefined_macros(language: Language, architecture: int) -> dict[str, str]:
    """A macro with parameters has them in its name."""
    tables = _tables()
    macros: dict[str, str] = tables["both"] | tables[language]
    if language == "cuda":
        macros |= tables["host"].get(platform.machine(), {})
        macros |= dict.fromkeys(ARCHITECTURE_MACROS, str(architecture))
    return macros


def is_foreign(name: str, language: Language) -> bool:
    """Whether a name that is not among `predefined_macros` must be hidden from the source."""
    return bool(_FOREIGN[language].fullmatch(name)) and not _OWN_WAY[language].fullmatch(name)


def needs_header(name: str) -> bool:
    """Whether nvcc lacks it until a header is included, though our own headers may have it."""
    return any(re.fullmatch(group["names"], name) for group in _tables()["included"])


def macros_of_header(header: str, tested: Set[str], used: Set[str]) -> dict[str, str | None]:
    """What follows each name in its `#define`, or None where our own headers define it."""
    macros: dict[str, str | None] = {}
    for group in _tables()["included"]:
        if re.fullmatch(group["headers"], header):
            macros |= {name: None for name in tested if re.fullmatch(group["names"], name)}
            macros |= {
                name: f" {it}" for name, it in group.get("values", {}).items() if name in used
            }
    return macros
