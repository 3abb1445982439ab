"""Has libclang read a source, with the macros that the target's own compiler would give it."""

import ctypes
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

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
from tilewright.preprocessor.headers import is_installed, is_of_system
from tilewright.preprocessor.isolation import CLANG_BYTES, CLANG_SECONDS, ChildFailed, in_child
from tilewright.preprocessor.libraries import library_macros
from tilewright.preprocessor.predefined import DEFAULT_ARCHITECTURE, Language
from tilewright.workers.toolchain import system_header_folders

OWN_HEADERS = Path(__file__).parents[1] / "frontend" / "include"
CLANG_HEADERS = Path(cindex.__file__).parent / "native" / "resource" / "include"

NOT_FOUND = re.compile(r"'(.*)' file not found")

_MADE = OWN_HEADERS / "made"  # a folder that exists in clang's memory only
_PRELUDE = _MADE / "tilewright_prelude.h"
_KEEP_GOING = 0x200  # without it, a missing header ends the parse
_RECORD_PREPROCESSING = 0x1
_COMMON_FLAGS = "-nostdinc -nobuiltininc -ferror-limit=0 -fno-spell-checking -fbracket-depth=256"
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
    with_host_code: bool = False  # The system's own headers are read, which takes a second.
    is_isolated: bool = False  # The caller is `in_child` already.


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
    libraries = tuple(f"{folder}/" for folder in _library_folders(request))
    while True:
        unit = _parse(request, given | made, _RECORD_PREPROCESSING if record else 0)
        read = dict.fromkeys([source, *(found.include.name for found in unit.get_includes())])
        for name in read:
            if name not in texts and not name.startswith(libraries):
                texts[name] = blank_comments(read_bytewise(Path(name)))
        # A header may ask about a macro that the source doesn't.
        made, before = _made_headers(request, texts.values()), made
        if made == before:
            return Translation(unit, {name: texts[name] for name in read if name in texts})


def is_ours(file: str) -> bool:
    return file.startswith((str(OWN_HEADERS), str(CLANG_HEADERS)))


def _library_folders(request: Request) -> list[Path]:
    """C++'s headers wrap the compiler's, which wrap C's."""
    system = system_header_folders() if request.with_host_code else ()
    of_cxx = [folder for folder in system if "c++" in folder.parts]
    return [_MADE, OWN_HEADERS, *of_cxx, CLANG_HEADERS, *(it for it in system if it not in of_cxx)]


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
    if request.with_host_code:  # The system's headers must know the compiler for what it is.
        changes = {name: it for name, it in changes.items() if _is_of_toolkit(name)}
    prelude += as_directives({name: it for name, it in changes.items() if name not in given})
    if request.language == "opencl":
        return {str(_PRELUDE): prelude.encode()}
    if "NDEBUG" in given and "assert" not in given:
        prelude += "#define assert(condition) ((void)0)\n"
    libraries = library_macros(text, given)
    made = {_PRELUDE: prelude + libraries.at_start * (not request.with_host_code)}
    harmful = macro_bodies(directives).keys() & _words_of_own_headers()
    for directive in directives:
        for name in (header[1:-1] for header in directive.headers if is_installed(header[1:-1])):
            if request.with_host_code and is_of_system(name):
                continue
            brought = libraries.at_include.get(name, "")
            if (OWN_HEADERS / name).is_file():
                made[_MADE / name] = _unaffected_by(harmful, OWN_HEADERS / name) + brought
            elif (CLANG_HEADERS / name).is_file():
                made[_MADE / name] = f"#include_next <{name}>\n{brought}"
            elif brought or directive.kind != "include":  # `__has_include` must find it
                made[_MADE / name] = f"{brought}\n"
    return {str(path): text.encode() for path, text in made.items()}


def _is_of_toolkit(macro: str) -> bool:
    return macro.startswith(("CUDA", "__CUDA_", "__CUDACC_", "__NVCC")) and macro != "__CUDA__"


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
    if request.with_host_code:
        arguments.remove("-ffreestanding")
        arguments.append("-DTW_WITH_HOST_CODE")
    for folder in _library_folders(request):
        arguments += ["-isystem", str(folder)]  # as two words, or libclang-ng adds its libc++
    arguments += ["-include", str(_PRELUDE)]
    arguments += [f"-I{folder}" for folder in request.include]
    arguments += [f"-D{name}={value}" for name, value in request.define.items()]
    # With `excludeDecls`, the top level also lists each function that clang instantiated.
    index, source = cindex.Index.create(excludeDecls=request.with_host_code), str(request.source)
    parse = partial(index.parse, source, arguments, list(files.items()), _KEEP_GOING | options)
    if not request.is_isolated:
        try:
            in_child(lambda: bool(parse()))
        except (ChildFailed, cindex.TranslationUnitLoadError):
            raise too_hard_for_clang(request.source) from None
    return parse()


def too_hard_for_clang(source: Path) -> KernelError:
    limits = f"{CLANG_SECONDS} s or {CLANG_BYTES >> 30} GiB"
    return KernelError(
        f"{source}: clang failed on this file, or took more than {limits}",
        hint="Look for very deep nesting, or for macros that expand to a huge text.",
    )
