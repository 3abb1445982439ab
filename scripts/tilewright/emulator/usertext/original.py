"""The user's own text: as a GPU runs it, and in a flat form that the emulator can run too."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Literal, TypeVar

from tilewright.diagnostics import KernelError
from tilewright.emulator.usertext import wrapper
from tilewright.emulator.usertext.cuda import header_text, self_contained
from tilewright.emulator.usertext.includes import Inliner
from tilewright.emulator.usertext.macros import expanded_cuda
from tilewright.emulator.usertext.opencl.words import renamed
from tilewright.emulator.usertext.tokens import without_comments
from tilewright.frontend.adapter import Adapter, Source
from tilewright.frontend.entries import as_expression
from tilewright.preprocessor.environment import definitions, macro_names
from tilewright.preprocessor.predefined import DEFAULT_ARCHITECTURE
from tilewright.preprocessor.provided import implied_headers
from tilewright.preprocessor.sources import language_of
from tilewright.workers.seals import kept

Made = TypeVar("Made")

# OpenCL marks neither its helper functions nor its tables as being for the device.
NVRTC_OPTIONS = ("--device-as-default-execution-space",)

_PREPARED = "// The user's kernel, prepared by Tilewright to compile on its own.\n"
_OF_OPENCL = ("opencl_compat.h", "opencl_vectors.h", "opencl_memory.h", "opencl_images.h")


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
    cache: Path | None = field(default=None, compare=False)  # spares later jobs starting clang
    is_program: bool = False  # `entry` is a host function, which the text then keeps
    kernel_sources: tuple[Path, ...] = ()  # a program's other files

    @property
    def kernel_expression(self) -> str:
        """Names the kernel in `text()`."""
        return wrapper.WRAPPER if self.adapter else self.own_expression

    @property
    def own_expression(self) -> str:
        """Names the kernel in `as_written()`."""
        is_cuda = self.language == "cuda"
        return as_expression(self.entry) if is_cuda else f"opencl::{renamed(self.entry)}"

    def text(self) -> str:
        """CUDA C++ with no host code but a program's. It needs no macro, and only CUDA's headers.

        Such a text, saved and taken as a CUDA source, comes back unchanged.
        """
        return self._text(self.adapter, for_gpu=self.with_toolkit)

    def as_written(self) -> str:
        """Of CUDA. It takes the source's own arguments and globals."""
        return self._text((), for_gpu=True)

    def whole_files(self) -> str:
        """A program's CUDA files with nothing cut away, which only nvcc can build."""
        inliner = Inliner(self.language, self.include, {}, self._included_at)
        files = map(inliner.text_of, (*self.kernel_sources, self.source))
        return "\n".join([without_comments(definitions(self.define)), *files])

    def _text(self, slots: Adapter, for_gpu: bool) -> str:
        edits = {} if self.is_program else wrapper.edits(slots)
        inliner = Inliner(self.language, self.include, edits, self._included_at)
        try:
            if self.source.read_bytes().startswith(_PREPARED.encode()):
                return self.source.read_text(encoding="utf-8")
            opencl = [file for file in self.kernel_sources if language_of(file) == "opencl"]
            files = [*(file for file in self.kernel_sources if file not in opencl), self.source]
            text = "\n".join(map(inliner.text_of, files))
            of_opencl = list(map(self._opencl_text, opencl))
        except OSError as error:
            raise KernelError(f"{error.filename}: {error.strerror}") from None
        implied = ("assert.h", *implied_headers(self.source)) if self.language == "cuda" else ()
        implied += ("utility",) * self.is_program  # as under nvcc
        includes = "".join(f"#include <{name}>\n" for name in implied)
        text = without_comments(definitions(self.define)) + includes + text
        start, text = self._prepared(text, for_gpu)
        if of_opencl:
            start += _opencl_headers() + self._launched_from("\n".join(of_opencl), text)
        if slots and self.is_program:
            text = wrapper.wrapped_program(text, self.own_expression, slots)
        elif slots:
            text = wrapper.wrapped(text, self.own_expression, slots, self.signature)
        return _PREPARED + start + text

    def _opencl_text(self, file: Path) -> str:
        inliner = Inliner("opencl", self.include, {}, self._included_at)
        return without_comments(definitions(self.define)) + inliner.text_of(file)

    def _launched_from(self, opencl: str, host: str) -> str:
        def make() -> str:
            from tilewright.emulator.usertext.opencl.launched import kernels_named_in

            return kernels_named_in(opencl, host)

        return self._kept((opencl, host), make)

    def _kept(self, facts: tuple[object, ...], make: Callable[[], Made]) -> Made:
        if self.cache is None:
            return make()
        key = hashlib.sha256(repr((*facts, [*self.define], _own_code())).encode()).hexdigest()
        self.cache.mkdir(parents=True, exist_ok=True)
        return kept(self.cache / f"{key}.text", make)

    def _prepared(self, text: str, for_gpu: bool) -> tuple[str, str]:
        """Our headers, and the user's text."""
        is_cuda = self.language == "cuda"
        make = partial(self._cuda, text, for_gpu) if is_cuda else partial(self._opencl, text)
        facts = text, self.entry, self.language, self.architecture, self.with_toolkit, for_gpu
        return self._kept((*facts, self.is_program), make)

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

    def _cuda(self, text: str, for_gpu: bool) -> tuple[str, str]:
        given = frozenset(macro_names(self.define))
        expanded = expanded_cuda(text, given, self.entry, self.architecture)
        kind = for_gpu, self.with_toolkit, self.is_program
        return self_contained(self.source, expanded, self.entry, *kind)

    def _opencl(self, text: str) -> tuple[str, str]:
        # Imported here, as a machine that only measures a prepared text needs no libclang.
        from tilewright.emulator.usertext.opencl.translation import as_cuda

        return _opencl_headers(), as_cuda(text, self.entry)


def _opencl_headers() -> str:
    return "".join(header_text(name, Path(__file__).parent) for name in _OF_OPENCL)


@cache
def _own_code() -> bytes:
    package = Path(__file__).parents[2]
    folders = ("emulator/usertext", "preprocessor", "frontend/include")
    files = (file for folder in folders for file in sorted((package / folder).rglob("*.*")))
    contents = (file.read_bytes() for file in files if file.suffix in (".py", ".h", ".toml"))
    return hashlib.sha256(b"".join(contents)).digest()
