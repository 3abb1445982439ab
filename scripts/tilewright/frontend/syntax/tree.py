"""Clang's syntax tree. Each question to libclang is slow, so a node asks it once."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from tilewright.diagnostics import Position
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax import libclang
from tilewright.frontend.syntax.datatypes import SCALARS, DataType, PointerTo, datatype
from tilewright.preprocessor.translation import is_ours

FUNCTION_KINDS = ("FUNCTION_DECL", "CXX_METHOD", "CONSTRUCTOR", "CONVERSION_FUNCTION")
_LEAVES = ("_LITERAL", "_REF")


def position_of(location: Any) -> Position:
    file = location.file
    return Position(file.name if file else "<command line>", location.line, location.column)


class Node:
    """A declaration has one node however it is reached, so nodes serve as keys."""

    def __init__(self, cursor: Any, declarations: dict[Any, Node]) -> None:
        self.cursor = cursor
        self.kind, self.is_declaration, self.is_expression = libclang.kind_of(cursor._kind_id)
        if self.kind == "BUILTIN_BIT_CAST_EXPR":
            self.cursor = libclang.as_expression(cursor)
        self._declarations = declarations

    def node_for(self, cursor: Any) -> Node:
        node = type(self)(cursor, self._declarations)
        return self._declarations.setdefault(cursor, node) if node.is_declaration else node

    @cached_property
    def name(self) -> str:
        return str(self.cursor.spelling)

    @cached_property
    def type(self) -> DataType:
        canonical = self.cursor.type.get_canonical()
        if scalar := SCALARS.get(kind := canonical.kind.name):
            return scalar
        if kind.endswith("ARRAY") and self._is_decayed:
            return PointerTo(canonical.element_type)
        return datatype(self.cursor.type)

    @property
    def _is_decayed(self) -> bool:
        """The parameter `int a[4]` is a pointer, but libclang calls it and `a + 1` arrays."""
        match self.kind:
            case "PARM_DECL":
                return True
            case "VAR_DECL":
                return bool(self.initialiser and isinstance(self.initialiser.type, PointerTo))
            case "DECL_REF_EXPR":
                return bool(self.referenced and isinstance(self.referenced.type, PointerTo))
            case "UNARY_OPERATOR" if self.operator == "*":
                return False
            case kind if kind.endswith(("OPERATOR", "PAREN_EXPR", "UNEXPOSED_EXPR")):
                return any(isinstance(operand.type, PointerTo) for operand in self.operands)
        return False

    @cached_property
    def position(self) -> Position:
        return position_of(self.cursor.location)

    @cached_property
    def is_ours(self) -> bool:
        """From a header of Tilewright's or clang's, or made up by clang: not the user's text."""
        return self.position.line == 0 or is_ours(self.position.file)

    @cached_property
    def children(self) -> list[Node]:
        children = () if self.kind.endswith(_LEAVES) else self.cursor.get_children()
        return [self.node_for(child) for child in children]

    @cached_property
    def operands(self) -> list[Node]:
        return [child for child in self.children if child.is_expression]

    @cached_property
    def arguments(self) -> list[Node]:
        """A call's arguments, or a function's parameters."""
        if self.is_declaration:
            return [self.node_for(parameter) for parameter in self.cursor.get_arguments()]
        count = sum(1 for _ in self.cursor.get_arguments())
        operands = self.operands
        if count and len(operands) == count + 1 and self._is_operator_call:
            return [operands[0], *operands[2:]]
        return operands[len(operands) - count :]

    @property
    def _is_operator_call(self) -> bool:
        """`a + b` lists its callee second, where `f(a, b)` lists it first."""
        second = self.operands[1]
        return second.name.startswith("operator") and second.referenced is self.referenced

    @cached_property
    def referenced(self) -> Node | None:
        cursor = self.cursor.referenced
        return None if cursor is None else self.node_for(cursor)

    @cached_property
    def definition(self) -> Node | None:
        cursor = self.cursor.get_definition()
        return None if cursor is None else self.node_for(cursor)

    @cached_property
    def initialiser(self) -> Node | None:
        """Of a variable or a field; for a parameter, its default."""
        if self.kind == "FIELD_DECL":
            has_one = "=" in self.printed or self.printed.endswith("}")
            return self.operands[-1] if has_one and self.operands else None
        cursor = libclang.initialiser(self.cursor)
        if cursor is None:
            return None
        return self.operands[-1] if self.operands else self.node_for(cursor)

    @cached_property
    def operator(self) -> str:
        return libclang.unary_operator(self.cursor) if self.kind == "UNARY_OPERATOR" else self.name

    @cached_property
    def printed(self) -> str:
        return libclang.pretty_printed(self.cursor)

    @cached_property
    def text(self) -> bytes:
        """Of a string literal, which clang spells with C's escapes."""
        prefix, _, rest = self.name.partition('"')
        if prefix not in ("", "u8"):
            raise Unsupported("a string of wide characters", "Use an array of numbers.")
        return rest[:-1].encode().decode("unicode_escape").encode("latin-1")

    @property
    def body(self) -> Node | None:
        return next((child for child in self.children if child.kind == "COMPOUND_STMT"), None)

    @property
    def without_parentheses(self) -> Node:
        node = self
        while node.kind == "PAREN_EXPR":
            node = node.operands[0]
        return node

    def has(self, kind: str) -> bool:
        return any(child.kind == kind for child in self.children)

    def descendants(self) -> Iterator[Node]:
        """This node and all below it, parents first."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending.extend(reversed(node.children))
