"""Runs libclang, and binds the few functions that its Python package leaves out."""

import ctypes
import faulthandler
import os
import resource
import signal
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

from clang import cindex

from tilewright.diagnostics import KernelError
from tilewright.frontend import limits

Language = Literal["cuda", "opencl"]

OWN_HEADERS = Path(__file__).parent / "include"
CLANG_HEADERS = Path(cindex.__file__).parent / "native" / "resource" / "include"

_KEEP_GOING = 0x200  # without it, a missing header ends the parse
_COMMON_FLAGS = "-nostdinc -ferror-limit=0 -fno-spell-checking -Wundef -fbracket-depth=256"
_FLAGS = {
    "cuda": "-x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_80 -std=c++17"
    " --cuda-path=/nonexistent -ffreestanding -Wno-c++11-narrowing -Wno-register"
    " -Wno-reserved-user-defined-literal",
    "opencl": "-x cl -cl-std=CL1.2 -target spir64 -cl-no-stdinc -Xclang -fdeclare-opencl-builtins",
}
_INTEGER_RESULT, _FLOAT_RESULT = 1, 2
_UNARY_OPERATORS = ("", "x++", "x--", "++x", "--x", "&", "*", "+", "-", "~", "!")


_NULL_CURSOR_KIND = 70

# The package asks these two on every access to a cursor, which took a third of a file's time.
cindex.Cursor.is_null = lambda cursor: cursor._kind_id == _NULL_CURSOR_KIND
_from_id: Any = cache(lambda kinds, number: kinds(number))
cindex.BaseEnumeration.from_id = classmethod(_from_id)


@cache
def kind_of(number: int) -> tuple[str, bool, bool]:
    """A cursor kind's name, and whether it is a declaration's and an expression's."""
    kind = cindex.CursorKind.from_id(number)
    return kind.name, bool(kind.is_declaration()), bool(kind.is_expression())


def translate(
    source: Path,
    text: bytes,
    language: Language,
    include: Sequence[Path],
    define: Mapping[str, str],
) -> Any:
    """The translation unit of `text`, read as if it were the file `source`."""
    arguments = [*_FLAGS[language].split(), *_COMMON_FLAGS.split()]
    arguments += ["-isystem", str(OWN_HEADERS), "-isystem", str(CLANG_HEADERS)]
    arguments += ["-include", str(OWN_HEADERS / f"tilewright_{language}.h")]
    arguments += [f"-I{folder}" for folder in include]
    arguments += [f"-D{name}={value}" for name, value in define.items()]
    index = cindex.Index.create()
    parse = partial(index.parse, str(source), arguments, [(str(source), text)], _KEEP_GOING)
    if not _survives(parse):
        raise KernelError(
            f"{source}: clang failed on this file, or took more than {limits.CLANG_SECONDS} s",
            hint="Look for very deep nesting, or for macros that expand to a huge text.",
        )
    return parse()


def _survives(parse: Callable[[], object]) -> bool:
    """Tries it in a child first, as some texts overflow clang's stack or keep it busy for hours."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, limits.CLANG_SECONDS)
        parse()
        os._exit(0)
    finally:
        os._exit(1)


def is_ours(file: str) -> bool:
    return file.startswith((str(OWN_HEADERS), str(CLANG_HEADERS)))


@cache
def _function(name: str, argument: Any, result: Any) -> Any:
    function = cindex.conf.lib[f"clang_{name}"]
    function.argtypes, function.restype = [argument], result
    return function


def evaluate(cursor: Any) -> int | float | None:
    """A constant expression's value. Clang ignores side effects here, so there must be none."""
    handle = ctypes.c_void_p
    result = _function("Cursor_Evaluate", cindex.Cursor, handle)(cursor)
    if not result:
        return None
    kind = _function("EvalResult_getKind", handle, ctypes.c_int)(result)
    value = None
    if kind == _FLOAT_RESULT:
        value = _function("EvalResult_getAsDouble", handle, ctypes.c_double)(result)
    elif kind == _INTEGER_RESULT:
        value = _function("EvalResult_getAsLongLong", handle, ctypes.c_longlong)(result)
    _function("EvalResult_dispose", handle, None)(result)
    return value


def spelt_at(cursor: Any) -> tuple[str, int]:
    """The file and byte of the cursor's token, which may be in the definition of a macro."""
    file, byte = cindex.c_object_p(), ctypes.c_uint()
    locate = cindex.conf.lib["clang_getSpellingLocation"]
    locate.argtypes, locate.restype = [cindex.SourceLocation, *[ctypes.c_void_p] * 4], None
    locate(cursor.location, ctypes.byref(file), None, None, ctypes.byref(byte))
    return cindex.File(file).name if file else "", byte.value


def unary_operator(cursor: Any) -> str:
    """`x++`, `++x`, `-` and so on; empty for GNU's `__real` and the like."""
    kind: int = _function("getCursorUnaryOperatorKind", cindex.Cursor, ctypes.c_int)(cursor)
    return _UNARY_OPERATORS[kind] if kind < len(_UNARY_OPERATORS) else ""


def is_invalid(cursor: Any) -> bool:
    return bool(_function("isInvalidDeclaration", cindex.Cursor, ctypes.c_uint)(cursor))


def has_static_storage(cursor: Any) -> bool:
    has = _function("Cursor_hasVarDeclGlobalStorage", cindex.Cursor, ctypes.c_int)
    return bool(has(cursor) == 1)


def initialiser(cursor: Any) -> Any:
    found = _function("Cursor_getVarDeclInitializer", cindex.Cursor, cindex.Cursor)(cursor)
    return cindex.Cursor.from_result(found, cursor)


def pretty_printed(cursor: Any) -> str:
    """A declaration as clang understood it, with its macros expanded."""
    return str(cursor.pretty_printed(cindex.PrintingPolicy.create(cursor)))
