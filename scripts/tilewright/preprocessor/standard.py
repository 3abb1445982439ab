"""C++'s library in device code. It is libcu++, the toolkit's own, for every compiler.

    std::numeric_limits<T>::max()

makes these lines go before the text:

    #include <cuda/std/limits>
    namespace std { using ::cuda::std::numeric_limits; }

NVRTC has no other, and this way all four compilers read the same code. Only the headers that a text
calls for are read, as each takes a tenth of a second or more.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from tilewright.preprocessor.directives import words_in

_TRAITS = (
    "is_(same|void|integral|floating_point|arithmetic|signed|unsigned|array|enum|class|union"
    "|pointer|([lr]value_)?reference|fundamental|scalar|const|volatile|pod|trivial|empty|base_of"
    "|standard_layout|trivially_copyable|convertible|(default_)?constructible|invocable|function)"
    "|(add|remove)_(cv|const|volatile|pointer)|remove_(cvref|reference|extent|all_extents)"
    "|add_[lr]value_reference|make_(un)?signed|enable_if|conditional|decay|common_type"
    "|underlying_type|invoke_result|aligned_storage|alignment_of|conjunction|disjunction|negation"
)
_NAMES = {
    "std/type_traits": rf"({_TRAITS})(_[tv])?|(integral|bool)_constant|(true|false)_type|void_t",
    "std/limits": "numeric_limits",
    "std/cstddef": "byte|nullptr_t|max_align_t",
    "std/initializer_list": "initializer_list",
    "std/utility": "pair|make_pair|swap|move|forward|declval|exchange"
    "|(make_)?(index|integer)_sequence",
    "std/array": "array",
    "std/tuple": "tuple|make_tuple|tie|get|tuple_(size|element)(_[tv])?",
    "std/functional": "plus|minus|multiplies|divides|(less|greater)(_equal)?|(not_)?equal_to"
    "|(bit|logical)_(and|or)|bit_xor",
    "std/bit": "bit_cast|popcount|count[lr]_zero|rot[lr]",
    "std/complex": "complex",
    "std/cmath": "",
    "__functional/maximum.h": "maximum",
    "__functional/minimum.h": "minimum",
}
_OF_COMPLEX = ("real", "imag", "arg", "norm", "conj", "polar", "proj")
# `std` has these for real numbers already, and libcu++'s would make a call ambiguous.
_FOR_COMPLEX_TOO = re.compile(r"abs|exp|log|log10|pow|sqrt|a?(sin|cos|tan)h?")
_FORWARDED = (
    "template <class Z, class... More, class = typename Z::value_type>\n"
    "__device__ auto {0}(const Z& z, More... more) {{ return ::cuda::std::{0}(z, more...); }}"
)
_QUALIFIED = re.compile(r"\b(cuda\s*::\s*std|cuda|std|thrust)\s*::\s*(?=(\w+))")
_OPENED = re.compile(r"\busing\s+namespace\s+(?:::\s*)?(std|thrust)\s*;")
_THRUSTS_COMPLEX = ("thrust", "complex")  # which tilewright_thrust.h has, with its functions
_WIDE_INTEGERS = ("int64_t", "uint64_t", "intptr_t", "uintptr_t")


@cache
def library_folders() -> tuple[Path, ...]:
    """Of libcu++, and of the headers that let a host's compiler read it."""
    nvidia = find_spec("nvidia")
    places = (nvidia and nvidia.submodule_search_locations) or ()
    found = (Path(place, "cu13", "include", "cccl") for place in places)
    return Path(__file__).with_name("include"), *filter(Path.is_dir, found)


@dataclass(frozen=True)
class Library:
    """What a text takes from libcu++."""

    headers: tuple[str, ...]
    names: tuple[tuple[str, str], ...]  # each with the namespace in which the text expects it

    @classmethod
    def of(cls, text: str, included: Collection[str]) -> "Library":
        """`text` has no comments. `included` are the names in its `#include`s."""
        asked = {(re.sub(r"\s", "", space), name) for space, name in _QUALIFIED.findall(text)}
        stems = {Path(name).stem for name in included}
        for space in set(_OPENED.findall(text)):
            named = ((word, _header_of(word)) for word in words_in(text))
            asked |= {(space, word) for word, header in named if header[4:] in stems}
        headers = {_header_of(name) for _, name in asked - {_THRUSTS_COMPLEX}} - {""}
        headers |= _NAMES.keys() & {name.removeprefix("cuda/") for name in included}
        names = sorted(it for it in asked if it[0] in ("std", "thrust"))
        return cls(tuple(sorted(headers)), tuple(names))

    @property
    def has_thrusts_complex(self) -> bool:
        return _THRUSTS_COMPLEX in self.names

    def includes(self, of_toolkit: Iterable[str] = ()) -> str:
        """`of_toolkit` are other headers, which only a GPU's compiler can read."""
        others = "".join(f"#include <{name}>\n" for name in of_toolkit)
        own = "".join(f"#include <cuda/{name}>\n" for name in self.headers)
        if own:
            own = f"{_on_host('freestanding')}{own}{_on_host('freestanding_end')}"
        return _with_our_integers(own + others) if own or others else ""

    def imports(self, spaces: Collection[str] = ("std", "thrust")) -> str:
        lines = (
            f"namespace {space} {{ {declaration} }}\n"
            for space, name in self.names
            if space in spaces
            for declaration in self._import(space, name)
        )
        return "".join(lines)

    def _import(self, space: str, name: str) -> Iterator[str]:
        if (space, name) == _THRUSTS_COMPLEX:
            return
        has_complex = space == "std" and "std/complex" in self.headers
        if (header := _header_of(name)) or (has_complex and name in _OF_COMPLEX):
            yield f"using ::cuda::{'' if header.startswith('__') else 'std::'}{name};"
        elif has_complex and _FOR_COMPLEX_TOO.fullmatch(name):
            yield _FORWARDED.format(name)
        elif space == "thrust" and name in ("min", "max"):
            yield f"using ::std::{name};"


@cache
def _header_of(name: str) -> str:
    return next((header for header, names in _NAMES.items() if re.fullmatch(names, name)), "")


def _on_host(header: str) -> str:
    return f"#ifdef TW_FREESTANDING\n#include <tilewright_{header}.h>\n#endif\n"


def _with_our_integers(includes: str) -> str:
    """Under NVRTC, libcu++ makes them `long long`, where nvcc's and ours are `long`."""
    hide = "".join(f"#define {name} tw_{name}\n" for name in _WIDE_INTEGERS)
    show = "".join(f"#undef {name}\n" for name in _WIDE_INTEGERS)
    show += f"namespace cuda::std {{ using {', '.join(f'::{it}' for it in _WIDE_INTEGERS)}; }}\n"
    return f"#ifdef __CUDACC_RTC__\n{hide}#endif\n{includes}#ifdef __CUDACC_RTC__\n{show}#endif\n"
