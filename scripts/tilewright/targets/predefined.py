"""The macros that a target's own compiler defines. The parser and the reference both use them."""

import platform
import re
import tomllib
from collections.abc import Collection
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


def predefined_macros(
    language: Language, architecture: int, headers: Collection[str] = ()
) -> dict[str, str]:
    """For a source that includes `headers`. A macro with parameters has them in its name."""
    tables = _tables()
    macros: dict[str, str] = tables["both"] | tables[language]
    if language == "cuda":
        macros |= tables["host"].get(platform.machine(), {})
        macros |= dict.fromkeys(ARCHITECTURE_MACROS, str(architecture))
        for group in tables["included"]:
            macros |= group.get("values", {}) if _is_included(group, headers) else {}
    return macros


def is_foreign(name: str, language: Language, headers: Collection[str] = ()) -> bool:
    """Whether a name that is not among `predefined_macros` must be hidden from the source."""
    for group in _tables()["included"] if language == "cuda" else ():
        if re.fullmatch(group["names"], name):
            return not _is_included(group, headers)
    return bool(_FOREIGN[language].fullmatch(name)) and not _OWN_WAY[language].fullmatch(name)


def _is_included(group: dict[str, Any], headers: Collection[str]) -> bool:
    return any(re.fullmatch(group["headers"], header) for header in headers)
