"""The user's own text: as a GPU runs it, and in a flat form that the emulator can run too."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tilewright.diagnostics import KernelError
from tilewright.emulator.usertext import macros, wrapper
from tilewright.emulator.usertext.includes import SHARED_HEADERS, Inliner, line_directive
from tilewright.emulator.usertext.opencl.words import renamed
from tilewright.emulator.usertext.pruning import only_device_code
from tilewright.emulator.usertext.tokens import without_comments
from tilewright.frontend.adapter import Adapter, Source
from tilewright.preprocessor.environment import definitions, macro_names
from tilewright.preprocessor.libraries import library_macros
from tilewright.preprocessor.predefined import DEFAULT_ARCHITECTURE

# OpenCL marks neither its helper functions nor its tables as being for the device.
NVRTC_OPTIONS = ("--device-as-default-execution-space",)

_PREPARED = "// The user's kernel, prepared by Tilewright to compile on its own.\n"
_TEXTURES = re.compile(r"\b(texture\s*<|cuda(Texture|Surface)Object_t|CU(tex|surf)Object)")
_HALF_HEADERS = r"cuda_(fp|bf)16\.h"
_TOOLKIT_HEADERS = rf"{_HALF_HEADERS}|mma\.h|cuda_(pipeline|fp8)\.h|cooperative_groups.*|cuda/.*"


@dataclass(frozen=True)
class Original:
    source: Path
    entry: str  # as C++ names it, such as `ns::k<float, 4>`
    language: Literal["cuda", "opencl"]
    include: tuple[Path, ...] = ()
    define: Mapping[str, str] = field(default_factory=dict)
    adapter: Adapter = ()  # as parsed
    with_toolkit: bool = False  # for NVRTC alone, so it may use all of CUDA's device headers
    architecture: int = DEFAULT_ARCHITECTURE
    signature: tuple[Source, ...] = ()  # the flat parameters, if the adapter uses only some

    @property
    def kernel_expression(self) -> str:
        """Names the kernel in `text()`."""
        return wrapper.WRAPPER if self.adapter else self._own_expression

    @property
    def _own_expression(self) -> str:
        return f"opencl::{renamed(self.entry)}" if self.language == "opencl" else self.entry

    def text(self) -> str:
        """CUDA C++ with no host code, that needs no macro and no header but CUDA's own.

        Such a text, saved and taken as a CUDA source, comes back unchanged.
        """
        return self._text(self.adapter, for_gpu=self.with_toolkit)

    def as_written(self) -> str:
        """Of CUDA. It takes the source's own arguments and globals, and `entry` names it."""
        return self._text((), for_gpu=True)

    def _text(self, slots: Adapter, for_gpu: bool) -> str:
        inliner = Inliner(self.language, self.include, wrapper.edits(slots), self._included_at)
        try:
            if self.source.read_bytes().startswith(_PREPARED.encode()):
                return self.source.read_text(encoding="utf-8")
            text = without_comments(definitions(self.define)) + inliner.text_of(self.source)
        except OSError as error:
            raise KernelError(f"{error.filename}: {error.strerror}") from None
        is_cuda = self.language == "cuda"
        start, text = self._cuda(text, inliner.dropped, for_gpu) if is_cuda else self._opencl(text)
        if slots:
            text = wrapper.wrapped(text, self._own_expression, slots, self.signature)
        return _PREPARED + start + _without_traces(text)

    def _included_at(self) -> dict[tuple[Path, int], Path]:
        """The header that the `#include` in each file and line reads, as only clang can tell."""
        from tilewright.preprocessor.translation import Request, translate

        asked = self.source, self.source.read_bytes(), self.language, self.include, self.define
        unit = translate(Request(*asked, self.architecture)).unit
        return {
            (Path(found.source.name).resolve(), found.location.line): Path(found.include.name)
            for found in unit.get_includes()
            if found.source
        }

    def _cuda(self, whole: str, headers: list[str], for_gpu: bool) -> tuple[str, str]:
        libraries = library_macros(whole, macro_names(self.define))
        whole = libraries.at_start + libraries.in_place_of_includes(whole)
        branches = macros.Branches(whole, _header("c_library.h"), self.architecture)
        text = only_device_code(branches.with_shared_spelt_out(), self.entry)
        kept = _TOOLKIT_HEADERS if self.with_toolkit else _HALF_HEADERS
        included = [name for name in headers if re.fullmatch(kept, name)]
        has_groups = "cooperative_groups" in text
        if has_groups and for_gpu:
            parts = (name for name in headers if name.startswith("cooperative_groups"))
            included = list(dict.fromkeys([*included, "cooperative_groups.h", *parts]))
        start = "".join(f"#include <{name}>\n" for name in included)
        start += "#define TW_WITH_TOOLKIT\n" * (self.with_toolkit or (has_groups and for_gpu))
        start += _header("c_library.h")
        wanted = ["tilewright_traits.h"] * bool(re.search(r"\bstd\b", text))
        wanted += ["cuComplex.h"] * any(re.match("cuComplex|cufft", name) for name in headers)
        if not for_gpu:
            wanted += ["tilewright_textures.h"] * bool(_TEXTURES.search(text))
            wanted += ["cooperative_groups.h"] * has_groups
        start += "".join(_header(name, SHARED_HEADERS) for name in wanted)
        start += branches.room_for_own_integers()
        end = macros.end_of_macros(text, self.entry, start + libraries.at_start)
        return start, macros.with_targets_macros(text, self.architecture) + end

    def _opencl(self, text: str) -> tuple[str, str]:
        # Imported here, as a machine that only measures a prepared text needs no libclang.
        from tilewright.emulator.usertext.opencl.translation import as_cuda

        start = "".join(map(_header, ("opencl_compat.h", "opencl_vectors.h")))
        return start, as_cuda(text, self.entry)


def _without_traces(text: str) -> str:
    """Of comments and host code, as far as the lines keep their numbers."""
    text = re.sub(r"(?m)(?<!\\\n)^(?:[ \t]*\\\n)+", lambda it: "\n" * it[0].count("\n"), text)
    return re.sub(r"(?<!\n)\n\n\n+(?=#line )", "\n\n", text)


def _header(name: str, folder: Path = Path(__file__).parent) -> str:
    return line_directive(1, name) + (folder / name).read_text(encoding="utf-8")
