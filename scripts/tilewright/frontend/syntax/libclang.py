"""Binds the few functions of libclang that its Python package leaves out."""

import ctypes
from functools import cache
from typing import Any

from clang import cindex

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
    is_expression = kind.is_expression() or kind.name == "BUILTIN_BIT_CAST_EXPR"
    return kind.name, bool(kind.is_declaration()), bool(is_expression)


def as_expression(cursor: Any) -> Any:
    """Libclang takes a bit cast for a statement, which has no type."""
    cursor._kind_id = cindex.CursorKind.UNEXPOSED_EXPR.value
    return cursor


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
