"""Has libclang read a source, with the macros that the target's own compiler would give it."""

import ctypes
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from clang import cindex

from tilewright.diagnostics import KernelError
from tilewright.preprocessor import stand_ins
from tilewright.preprocessor.directives import blank_comments, read_bytewise
from tilewright.preprocessor.headers import BUNDLED, of_user, with_all_headers
from tilewright.preprocessor.isolation import CLANG_BYTES, CLANG_SECONDS, ChildFailed, in_child
from tilewright.preprocessor.predefined import DEFAULT_ARCHITECTURE, Language
from tilewright.preprocessor.provided import OWN_HEADERS
from tilewright.preprocessor.stand_ins import CLANG_HEADERS, StandIns
from tilewright.preprocessor.standard import library_folders
from tilewright.workers.toolchain import system_header_folders

NOT_FOUND = re.compile(r"'(.*)' file not found")

_REDEFINED = re.compile(r"(typedef|type alias) redefinition with different types")
_CALLS_HOST = re.compile(r"(call|reference) to __host__ function")
_ALL_FOR_DEVICE = b"#pragma clang force_cuda_host_device begin\n"
_HOST_PRELUDE = stand_ins.FOLDER / "tilewright_host_prelude.h"
_AS_ON_HOST = "#pragma clang system_header\n#undef __CUDA_ARCH__\n"
_KEEP_GOING = 0x200  # without it, a missing header ends the parse
_RECORD_PREPROCESSING = 0x1
_COMMON_FLAGS = "-nostdinc -nobuiltininc -ferror-limit=0 -fno-spell-checking -fbracket-depth=256"
_FLAGS = {
    "cuda": "-x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_80 -std=c++17"
    " --cuda-path=/nonexistent -ffreestanding -Wno-c++11-narrowing -Wno-register"
    " -Wno-reserved-user-defined-literal",
    "opencl": "-x cl -cl-std=CL1.2 -target spir64 -cl-no-stdinc -Xclang -fdeclare-opencl-builtins"
    " -Wno-error=incompatible-pointer-types",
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
    # For a program's host function: the text that follows our headers, as the host's pass sees it.
    host_prelude: str | None = None
    is_isolated: bool = False  # The caller is `in_child` already.
    has_doubles: bool = True  # Some OpenCL, such as `log2(n)`, compiles only for a device without.


@dataclass(frozen=True)
class Translation:
    unit: Any
    texts: Mapping[str, str]  # of the source and the user's headers: bytewise, with no comments
    own_types: frozenset[str]  # such as `uint64_t`, if they define it in another way than we do
    # The device calls a function with no mark. All such are then its own, as they are under CuPy.
    is_all_for_device: bool = False

    @cached_property
    def missing(self) -> dict[tuple[str, int], str]:
        """The headers that were not found, in their quotes or angles, by file and byte."""
        found = {}
        for diagnostic in self.unit.diagnostics:
            if header := NOT_FOUND.fullmatch(diagnostic.spelling):
                found[str(diagnostic.location.file), diagnostic.location.offset] = header[1]
        for read in self.unit.get_includes():
            if (name := _stood_in_for(read.include.name)) and str(read.location.file) in self.texts:
                found[str(read.location.file), read.location.offset] = name
        return {
            (file, byte): f"<{name}>"
            if self.texts.get(file, "").startswith("<", byte)
            else f'"{name}"'
            for (file, byte), name in found.items()
        }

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
    asked = request.language, request.define, request.architecture, request.with_host_code
    headers, own_types = StandIns(request.source, *asked), set[str]()
    # With those of the headers too, one reading is mostly enough.
    expected = with_all_headers(texts[source], request.source, request.include)
    made = headers.files(expected, own_types)
    libraries = tuple(f"{folder}/" for folder in _library_folders(request))
    is_all_for_device, prelude = False, str(stand_ins.PRELUDE)
    while True:
        files = given | made | {prelude: made[prelude] + _ALL_FOR_DEVICE * is_all_for_device}
        unit = _parse(request, files, _RECORD_PREPROCESSING if record else 0)
        read = dict.fromkeys([source, *(found.include.name for found in unit.get_includes())])
        for name in read:
            if name not in texts and not name.startswith(libraries):
                texts[name] = blank_comments(read_bytewise(Path(name)))
        own_types |= set(_redefined_types(unit, texts))
        # A header that a macro names may ask about more.
        unexpected = [text for text in texts.values() if text not in expected]
        made, before = headers.files([*expected, *unexpected], own_types), made
        if made != before:
            continue
        if is_all_for_device or request.with_host_code or not _device_calls_host(unit):
            in_order = {name: texts[name] for name in read if name in texts}
            return Translation(unit, in_order, frozenset(own_types), is_all_for_device)
        is_all_for_device = True


def _device_calls_host(unit: Any) -> bool:
    """Not if a header is missing, which may have had the function that was meant."""
    errors = [it for it in unit.diagnostics if it.severity >= it.Error]
    said = [it.spelling for error in errors for it in (error, *error.children)]
    return any(map(_CALLS_HOST.search, said)) and not any(map(NOT_FOUND.match, said))


def _redefined_types(unit: Any, texts: Mapping[str, str]) -> Iterator[str]:
    """Kernels for NVRTC often define `uint64_t` and the like themselves, and not as we do."""
    for error in unit.diagnostics:
        if _REDEFINED.match(error.spelling) and (text := texts.get(str(error.location.file))):
            at = error.location.offset
            is_of_ours = any(is_ours(str(note.location.file)) for note in error.children)
            yield from re.findall(r"^\w+", text[at : at + 100]) if is_of_ours else ()


def is_ours(file: str) -> bool:
    return file.startswith(_own_folders())


@cache
def _own_folders() -> tuple[str, ...]:
    return tuple(f"{folder}/" for folder in (OWN_HEADERS, CLANG_HEADERS, *library_folders()))


def _library_folders(request: Request) -> list[Path]:
    """C++'s headers wrap the compiler's, which wrap C's."""
    system = system_header_folders() if request.with_host_code else ()
    of_cxx = [folder for folder in system if "c++" in folder.parts]
    of_c = [folder for folder in system if folder not in of_cxx]
    return [stand_ins.FOLDER, OWN_HEADERS, *library_folders(), *of_cxx, CLANG_HEADERS, *of_c]


def _stood_in_for(file: str) -> str:
    """The header, if the file has only those of its macros that we know."""
    name = file.removeprefix(f"{stand_ins.FIRST_FOLDER}/").removeprefix(f"{stand_ins.FOLDER}/")
    is_real = name == file or any((it / name).is_file() for it in (OWN_HEADERS, CLANG_HEADERS))
    return "" if is_real else name


def _parse(request: Request, files: Mapping[str, bytes], options: int) -> Any:
    arguments = [*_FLAGS[request.language].split(), *_COMMON_FLAGS.split()]
    if request.language == "opencl":
        arguments += [
            "-Xclang",
            "-cl-ext=-cl_khr_fp16" + ",-cl_khr_fp64" * (not request.has_doubles),
        ]
    if request.with_host_code:
        arguments.remove("-ffreestanding")
        arguments.append("-DTW_WITH_HOST_CODE")
    for folder in _library_folders(request):
        arguments += ["-isystem", str(folder)]  # as two words, or libclang-ng adds its libc++
    arguments += ["-include", str(stand_ins.PRELUDE)]
    if request.host_prelude is not None:
        files = {**files, str(_HOST_PRELUDE): f"{_AS_ON_HOST}{request.host_prelude}".encode()}
        arguments += ["-include", str(_HOST_PRELUDE)]
    searched = stand_ins.FIRST_FOLDER, *of_user(request.include), BUNDLED
    arguments += [f"-I{folder}" for folder in searched]
    arguments += [f"-D{name}={value}" for name, value in request.define.items()]
    # With `excludeDecls`, the top level also lists each function that clang instantiated.
    lists_instances = request.with_host_code and request.host_prelude is None
    index, source = cindex.Index.create(excludeDecls=lists_instances), str(request.source)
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
