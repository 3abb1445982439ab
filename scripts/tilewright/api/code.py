"""A kernel or a program as its caller names it: a text or a file, and a compiler's options."""

import hashlib
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tilewright.config.cuda_options import cuda_option
from tilewright.diagnostics import ConfigError
from tilewright.drafting.flags.options import flags_in
from tilewright.preprocessor.sources import SUFFIXES, language_of, read_limited
from tilewright.records.files import repr_digest
from tilewright.records.layout import RESERVED_NAMES

Source = str | bytes | os.PathLike[str]
Options = str | Sequence[str]

_COMMENT = re.compile(rb"//.*|/\*[\s\S]*?\*/")
_OF_OPENCL = re.compile(rb"\b(__kernel|kernel\s+void|__global|get_global_id|get_local_id)\b")
_OF_PREPROCESSOR = re.compile(r"(-[DIU]|--(?:define-macro|undefine-macro|include-path))[=\s]*(.*)")
# They change how a GPU's own compiler works, but not what the kernel means.
_IGNORED = re.compile(
    r"--?(std|cl-[\w-]+|O\d|G|g|w|W[\w-]*|lineinfo|generate-line-info|device-debug|dopt|arch"
    r"|gpu-architecture|gencode|rdc|dc|relocatable-device-code|device-c|default-device|diag-\w+"
    r"|device-as-default-execution-space|disable-warnings|expt-[\w-]+|Xptxas|ptxas-options)([=\s].*)?"
)
_FUSING = re.compile(r"--?fmad[=\s]+(true|false)", re.IGNORECASE)


@dataclass(frozen=True)
class Code:
    text: bytes
    file: Path | None  # where the text was read from
    entry: str | None
    is_program: bool
    include: tuple[Path, ...]
    define: tuple[tuple[str, str], ...]
    cuda_options: tuple[str, ...]
    relaxed: bool

    @property
    def name(self) -> str:
        """Its name in a results folder, as in `axpy_float_4` for `axpy<float, 4>`."""
        given = self.entry or (self.file.stem if self.file else "")
        name = "_".join(re.findall(r"\w+", given, re.ASCII))[:60] or "kernel"
        return name + "_" * (name.casefold() in RESERVED_NAMES)

    @property
    def file_name(self) -> str:
        if self.file:
            return self.file.name
        text = _COMMENT.sub(b" ", self.text)
        is_opencl = b"__global__" not in text and _OF_OPENCL.search(text)
        return self.name + (".cl" if is_opencl else ".cu")

    @property
    def folders(self) -> tuple[Path, ...]:
        """Where a copy of the text must look for its headers."""
        return tuple(
            dict.fromkeys([self.file.parent, *self.include] if self.file else self.include)
        )

    @property
    def digest(self) -> str:
        """As `content_digest` would give for a file with the text."""
        return hashlib.sha256(self.text).hexdigest()[:16]

    @property
    def key(self) -> str:
        """It holds no path, so that a results folder may move."""
        meaning = self.entry, self.is_program, self.define, self.cuda_options, self.relaxed
        return repr_digest(self.text, *meaning)


def code_of(
    source: Source, entry: str | None, options: Options, math: str, *, is_program: bool
) -> Code:
    if math not in ("relaxed", "strict"):
        raise ValueError(f"`math` must be 'relaxed' or 'strict', not {math!r}")
    if not isinstance(entry, str | None):
        raise TypeError(f"the name must be a string, not {type(entry).__name__}")
    text, file = _read(source)
    words = iter(shlex.split(options) if isinstance(options, str) else map(os.fspath, options))
    flags, for_cuda, relaxed = [], [], math == "relaxed"
    for word in filter(None, map(str.strip, words)):
        if own := _OF_PREPROCESSOR.fullmatch(word):
            flags += [own[1], own[2] or next(words, "")]
        elif fusing := _FUSING.fullmatch(word):
            relaxed &= fusing[1].lower() == "true"
        elif not _IGNORED.fullmatch(word):
            for_cuda.append(cuda_option(word))
    found = flags_in(flags, Path.cwd() if flags else Path(), lambda _: "")
    include, define = tuple(it.resolve() for it in found.include), tuple(found.define.items())
    return Code(text, file, entry, is_program, include, define, tuple(for_cuda), relaxed)


def _read(source: Source) -> tuple[bytes, Path | None]:
    if isinstance(source, bytes):
        return source, None
    if isinstance(source, str) and not _names_a_file(source):
        return source.encode(errors="surrogateescape"), None
    if not isinstance(source, str | os.PathLike):
        raise ConfigError(f"the source must be a text or a Path, not {type(source).__name__}")
    file = Path(source).absolute()
    language_of(file)
    return read_limited(file), file.parent.resolve() / file.name


def _names_a_file(text: str) -> bool:
    return text.lower().endswith(SUFFIXES) and not re.search(r"[\n{#]", text)
