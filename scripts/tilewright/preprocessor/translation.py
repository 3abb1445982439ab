"""Has libclang read a source, with the macros that the target's own compiler would give it."""

import ctypes
import faulthandler
import os
import re
import resource
import signal
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import psutil
from clang import cindex

from tilewright.diagnostics import KernelError
from tilewright.preprocessor.directives import (
    blank_comments,
    directives_in,
    macro_bodies,
    read_bytewise,
    words_in,
)
from tilewright.preprocessor.environment import as_directives, corrections, definitions, macro_names
from tilewright.preprocessor.headers import is_installed
from tilewright.preprocessor.libraries import library_macros
from tilewright.preprocessor.predefined import DEFAULT_ARCHITECTURE, Language

CLANG_SECONDS = 5  # of processor time, for one file
CLANG_WALL_SECONDS = 300  # as a header that is a pipe takes no processor time
CLANG_BYTES = 2 << 30

OWN_HEADERS = Path(__file__).parents[1] / "frontend" / "include"
CLANG_HEADERS = Path(cindex.__file__).parent / "native" / "resource" / "include"

NOT_FOUND = re.compile(r"'(.*)' file not found")

_MADE = OWN_HEADERS / "made"  # a folder that exists in clang's memory only
_PRELUDE = _MADE / "tilewright_prelude.h"
_KEEP_GOING = 0x200  # without it, a missing header ends the parse
_RECORD_PREPROCESSING = 0x1
_COMMON_FLAGS = "-nostdinc -ferror-limit=0 -fno-spell-checking -fbracket-depth=256"
_FLAGS = {
    "cuda": "-x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_80 -std=c++17"
    " --cuda-path=/nonexistent -ffreestanding -Wno-c++11-narrowing -Wno-register"
    " -Wno-reserved-user-defined-literal",
    "opencl": "-x cl -cl-std=CL1.2 -target spir64 -cl-no-stdinc -Xclang -fdeclare-opencl-builtins",
}


@dataclass(frozen=True)
class Request:
    """`text` is read as if it were the file `source`."""

    source: Path
    text: bytes
    language: Language
    include: Sequence[Path]
    define: Mapping[str, str]
    architecture: int = DEFAULT_ARCHITECTURE


@dataclass(frozen=True)
class Translation:
    unit: Any
    texts: Mapping[str, str]  # of the source and the user's headers: bytewise, with no comments

    @cached_property
    def missing(self) -> dict[tuple[str, int], str]:
        """The headers that were not found, in their quotes or angles, by file and byte."""
        found = {}
        for diagnostic in self.unit.diagnostics:
            if header := NOT_FOUND.fullmatch(diagnostic.spelling):
                file, byte = str(diagnostic.location.file), diagnostic.location.offset
                is_angled = self.texts.get(file, "").startswith("<", byte)
                found[file, byte] = f"<{header[1]}>" if is_angled else f'"{header[1]}"'
        for read in self.unit.get_includes():
            if (name := _stood_in_for(read.include.name)) and str(read.location.file) in self.texts:
                found[str(read.location.file), read.location.offset] = f"<{name}>"
        return found

    def skipped(self, file: str) -> list[tuple[int, int]]:
        """The bytes that `#if` left out, in order. This needs the record."""
        get = cindex.conf.lib["clang_getSkippedRanges"]
        get.argtypes, get.restype = [cindex.TranslationUnit, cindex.File], ctypes.POINTER(_Ranges)
        found = get(self.unit, self.unit.get_file(file))
        ranges = [(it.start.offset, it.end.offset) for it in found[0].ranges[: found[0].count]]
        cindex.conf.lib["clang_disposeSourceRangeList"](found)
        return sorted(ranges)

    def predefined(self) -> set[str]:
        """The macros that no text of the user's defines. This needs the record."""
        macros = (
            it for it in self.unit.cursor.get_children() if it.kind.name == "MACRO_DEFINITION"
        )
        return {it.spelling for it in macros if str(it.location.file) not in self.texts}


class _Ranges(ctypes.Structure):
    _fields_ = (("count", ctypes.c_uint), ("ranges", ctypes.POINTER(cindex.SourceRange)))


def translate(request: Request, *, record: bool = False) -> Translation:
    """With `record`, clang keeps a record of what its preprocessor did."""
    source = str(request.source)
    texts = {source: blank_comments(request.text.decode("latin-1"))}
    given = {source: request.text}
    made = _made_headers(request, texts.values())
    while True:
        unit = _parse(request, given | made, _RECORD_PREPROCESSING if record else 0)
        read = dict.fromkeys([source, *(found.include.name for found in unit.get_includes())])
        for name in read:
            if name not in texts and not is_ours(name):
                texts[name] = blank_comments(read_bytewise(Path(name)))
        # A header may ask about a macro that the source doesn't.
        made, before = _made_headers(request, texts.values()), made
        if made == before:
            return Translation(unit, {name: texts[name] for name in read if name in texts})


def is_ours(file: str) -> bool:
    return file.startswith((str(OWN_HEADERS), str(CLANG_HEADERS)))


def _stood_in_for(file: str) -> str:
    """The header, if the file has only those of its macros that we know."""
    name = file.removeprefix(f"{_MADE}/")
    is_real = name == file or any((it / name).is_file() for it in (OWN_HEADERS, CLANG_HEADERS))
    return "" if is_real else name


def _made_headers(request: Request, texts: Iterable[str]) -> dict[str, bytes]:
    """The prelude; our optional headers, safe from the user's macros; and stand-ins for nvcc's."""
    text = "\n".join([definitions(request.define), *texts])
    directives = list(directives_in(text))
    given = macro_names(request.define)
    changes = corrections(text, request.language, request.architecture)
    prelude = _unaffected_by(given, OWN_HEADERS / f"tilewright_{request.language}.h")
    prelude += as_directives({name: it for name, it in changes.items() if name not in given})
    if request.language == "opencl":
        return {str(_PRELUDE): prelude.encode()}
    if "NDEBUG" in given and "assert" not in given:
        prelude += "#define assert(condition) ((void)0)\n"
    libraries = library_macros(text, given)
    made = {_PRELUDE: prelude + libraries.at_start}
    harmful = macro_bodies(directives).keys() & _words_of_own_headers()
    for directive in directives:
        for name in (header[1:-1] for header in directive.headers if is_installed(header[1:-1])):
            brought = libraries.at_include.get(name, "")
            if (OWN_HEADERS / name).is_file():
                made[_MADE / name] = _unaffected_by(harmful, OWN_HEADERS / name) + brought
            elif (CLANG_HEADERS / name).is_file():
                made[_MADE / name] = f"#include_next <{name}>\n{brought}"
            elif brought or directive.kind != "include":  # `__has_include` must find it
                made[_MADE / name] = f"{brought}\n"
    return {str(path): text.encode() for path, text in made.items()}


def _unaffected_by(macros: Iterable[str], header: Path) -> str:
    names = sorted(macros)
    hide = "".join(f'#pragma push_macro("{name}")\n#undef {name}\n' for name in names)
    restore = "".join(f'#pragma pop_macro("{name}")\n' for name in names)
    return f'#pragma clang system_header\n{hide}#include "{header}"\n{restore}'


@cache
def _words_of_own_headers() -> set[str]:
    """Less the macros that they need."""
    text = blank_comments("\n".join(map(read_bytewise, OWN_HEADERS.rglob("*.h"))))
    words = words_in(text) - macro_bodies(directives_in(text)).keys()
    return {word for word in words if not re.fullmatch(r"(FLT|DBL)_\w+|\w+_M(IN|AX)", word)}


def _parse(request: Request, files: Mapping[str, bytes], options: int) -> Any:
    arguments = [*_FLAGS[request.language].split(), *_COMMON_FLAGS.split()]
    for folder in (_MADE, OWN_HEADERS, CLANG_HEADERS):
        arguments += ["-isystem", str(folder)]  # as two words, or libclang-ng adds its libc++
    arguments += ["-include", str(_PRELUDE)]
    arguments += [f"-I{folder}" for folder in request.include]
    arguments += [f"-D{name}={value}" for name, value in request.define.items()]
    index, source = cindex.Index.create(), str(request.source)
    parse = partial(index.parse, source, arguments, list(files.items()), _KEEP_GOING | options)
    if not _survives(parse):
        limits = f"{CLANG_SECONDS} s or {CLANG_BYTES >> 30} GiB"
        raise KernelError(
            f"{source}: clang failed on this file, or took more than {limits}",
            hint="Look for very deep nesting, or for macros that expand to a huge text.",
        )
    return parse()


def _survives(parse: Callable[[], object]) -> bool:
    """Tries it in a child first, as some texts overflow clang's stack or keep it busy for hours."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        faulthandler.disable()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
            most = psutil.Process().memory_info().vms + CLANG_BYTES
            resource.setrlimit(resource.RLIMIT_AS, (most, most))
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, CLANG_SECONDS)
        signal.alarm(CLANG_WALL_SECONDS)
        parse()
        os._exit(0)
    finally:
        os._exit(1)
