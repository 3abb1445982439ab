"""Follows a source's `#include`s under every condition, as a parse sees only one branch."""

import re
from dataclasses import dataclass
from pathlib import Path

from tilewright.preprocessor.sources import language_of
from tilewright.problem.spec import KernelSpec

_MOST_FILES = 10_000
_MOST_BYTES = 32 << 20  # of one file
_NAMED = re.compile(
    rb'(?:#[ \t]*include|__has_include[ \t]*\()[ \t]*(?:"(?P<near>[^"\n\0]+)"|<(?P<far>[^>\n\0]+)>)'
)
_BY_MACRO = re.compile(rb"#[ \t]*include[ \t]+\w")
_ARCHITECTURE = re.compile(rb"CUDA_ARCH|ARCH__|__CUDA_\b")  # `##` may join the name's parts


@dataclass(frozen=True)
class Reach:
    files: tuple[Path, ...]  # every place where a header may be looked for, found or not
    may_test_architecture: bool


def reach_of(spec: KernelSpec) -> Reach:
    if spec.mechanism:
        return Reach((), may_test_architecture=False)
    own = _text(spec.source) if spec.source_text is None else spec.source_text.encode()
    settings = repr((spec.define, spec.entry, spec.macros)).encode()
    pending, tried, read = [(spec.source, own)], dict[Path, None](), {spec.source.resolve()}
    may_test = bool(_ARCHITECTURE.search(settings))
    pending += [(file, _text(file)) for file in spec.kernel_sources]
    while pending and len(read) < _MOST_FILES:
        includer, text = pending.pop()
        may_test |= bool(_ARCHITECTURE.search(text) or _BY_MACRO.search(text))
        for include in _NAMED.finditer(text):
            name = (include["near"] or include["far"]).decode(errors="surrogateescape")
            for folder in (includer.parent, *spec.include) if include["near"] else spec.include:
                tried[header := folder / name] = None
                if _is_file(header):
                    if header.resolve() not in read:
                        read.add(header.resolve())
                        pending.append((header, _text(header)))
                    break
    return Reach(tuple(tried), may_test and language_of(spec.source) == "cuda")


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # The name is too long.
        return False


def _text(path: Path) -> bytes:
    """What can't be read, or is too long, is for the parser to refuse."""
    try:
        with path.open("rb") as file:
            return re.sub(rb"\\\r?\n", b"", file.read(_MOST_BYTES))
    except OSError:
        return b""
