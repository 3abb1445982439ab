"""Evaluates the expressions of host code. What it doesn't understand is an unknown value."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache

from tilewright.frontend.host.macros import MacroNames
from tilewright.frontend.host.memory import (
    NULL,
    Block,
    Category,
    Cell,
    Element,
    Memory,
    Place,
    Pointer,
    Record,
    Value,
    address_of,
    category,
    element_size,
    load,
    member_of,
    plain_type,
    size_of,
)
from tilewright.frontend.host.terms import Symbol, Term, apply, is_term
from tilewright.frontend.host.view import HostView
from tilewright.frontend.syntax import libclang
from tilewright.frontend.syntax.tree import FUNCTION_KINDS, Node

Result = Place | Value

_MOST_STEPS = 150_000
_LONGEST_LIST = 256  # initialisers that are read one by one


class Exhausted(Exception):
    """The walk has taken all the steps that it may."""


def number(value: Result) -> Term | None:
    return value if is_term(value) else None


class Expressions(ABC):
    def __init__(self, view: HostView) -> None:
        self.view, self.memory = view, Memory()
        self.variables: dict[Node, Place] = {}  # one table serves, as recursion is not followed
        self.this: Place = Cell("this")
        self._macros = MacroNames(view.texts)
        self._steps = 0

    @abstractmethod
    def call(self, node: Node) -> Result: ...

    @abstractmethod
    def run(self, statement: Node) -> None: ...

    @abstractmethod
    def either(
        self, condition: Term | None, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value: ...

    def value(self, node: Node) -> Value:
        return loaded(self.evaluate(node), node)

    def evaluate(self, node: Node) -> Result:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise Exhausted
        operands = node.operands
        match node.kind:
            case "CALL_EXPR":
                return self.call(node)
            case "DECL_REF_EXPR" | "MEMBER_REF_EXPR":
                return self._named(node)
            case "PAREN_EXPR" if operands:
                return self._as_macro(node, self.evaluate(operands[0]))
            case "BINARY_OPERATOR" | "COMPOUND_ASSIGNMENT_OPERATOR" if len(operands) == 2:
                return self._as_macro(node, self._binary(node.operator, *operands))
            case "UNARY_OPERATOR" if operands:
                return self._unary(node.operator, operands[0])
            case "CONDITIONAL_OPERATOR" if len(operands) == 3:
                test, then, otherwise = operands
                condition = number(self.value(test))
                return self.either(
                    condition, lambda: self.value(then), lambda: self.value(otherwise)
                )
            case "ARRAY_SUBSCRIPT_EXPR" if len(operands) == 2:
                array, index = map(self.value, operands)
                return element(array, number(index), size_of(node.cursor.type), operands[0].name)
            case "INIT_LIST_EXPR":
                return self._listed(node)
            case "CXX_NEW_EXPR":
                return self._new(node)
            case "CXX_THIS_EXPR":
                return address_of(self.this)
            case "CXX_NULL_PTR_LITERAL_EXPR":
                return NULL
            case "GNU_NULL_EXPR":
                return 0
            case "LAMBDA_EXPR":
                return node
            case kind if kind.endswith("CAST_EXPR") and operands:
                return self._converted(operands[-1], category(node))
            case "UNEXPOSED_EXPR" if len(operands) == 1:
                return self._converted(operands[0], category(node))
            case "UNEXPOSED_EXPR" if operands:  # what clang kept of an expression with an error
                self.escape([self.value(operand) for operand in operands])
                return None
        return self._as_macro(node, _constant(node))

    def escape(self, values: list[Value]) -> None:
        """They are handed to code that can't be seen."""
        for value in values:
            if isinstance(value, Pointer):
                self.memory.forget(Element(value))

    def declare(self, variable: Node) -> Place:
        initialiser = variable.initialiser
        given = self.evaluate(initialiser) if initialiser else None
        if given is None and category(variable) == "array":
            given = Pointer(Block(self._bytes_of(variable)))
        return self.bind(variable, given, initialiser or variable)

    def bind(self, variable: Node, given: Result, source: Node) -> Place:
        is_reference = variable.cursor.type.get_canonical().kind.name.endswith("REFERENCE")
        if not (is_reference and isinstance(given, Place)):
            cell = Cell(variable.name or "value")
            with self.memory.trial() as initial:  # which no branch around it is to undo
                self.memory.store(cell, loaded(given, source))
            for each, value in initial.items():
                each.value = value
            given = cell
        self.variables[variable] = given
        return given

    def _bytes_of(self, array: Node) -> Term | None:
        """By the lengths as they are written, which may be macros or variables."""
        lengths, element_type = array.operands, plain_type(array.cursor.type)
        total: Term | None = 1
        for length in lengths if not array.initialiser else ():
            if element_type.kind.name.endswith("ARRAY"):
                total = apply("*", total, number(self.value(length)))
                element_type = element_type.element_type
        is_sized = element_type.kind.name not in ("INCOMPLETEARRAY", "VARIABLEARRAY")
        return apply("*", total, size_of(element_type)) if is_sized else None

    def _as_macro(self, node: Node, result: Result) -> Result:
        return self._macros.named(node, result) if isinstance(result, int) else result

    def _named(self, node: Node) -> Result:
        declaration = node.referenced
        if declaration is None:
            return _constant(node)
        if declaration.kind in FUNCTION_KINDS:
            return declaration
        if declaration.kind == "FIELD_DECL":
            owner = self.owner(node)
            return member_of(owner, declaration.name) if declaration.name else owner
        declaration = declaration.definition or declaration
        if declaration in self.variables:
            return self.variables[declaration]
        if declaration.kind not in ("VAR_DECL", "PARM_DECL") or not self.view.is_users(declaration):
            value = _constant(node)
            if declaration.kind != "ENUM_CONSTANT_DECL":
                return value
            self.variables[declaration] = Cell(node.name, Symbol(node.name, value))
            return self.variables[declaration]
        self.variables[declaration] = Cell(declaration.name)
        if libclang.has_static_storage(declaration.cursor):
            self.declare(declaration)
        return self.variables[declaration]

    def owner(self, member: Node) -> Place:
        """The object in `a.b`, `a->b`, or a plain `b` inside a method."""
        if not member.operands:
            return self.this
        return self.object(member.operands[0])

    def object(self, node: Node) -> Place:
        result = self.evaluate(node)
        if category(node) in ("pointer", "array"):
            pointer = loaded(result, node)
            return Element(pointer, node.name) if isinstance(pointer, Pointer) else Cell("value")
        return result if isinstance(result, Place) else Cell("value", result)

    def _converted(self, operand: Node, wanted: Category) -> Result:
        result, given = self.evaluate(operand), category(operand)
        if wanted == given or wanted in ("record", "other") or given in ("record", "other"):
            return result
        value = loaded(result, operand)
        if wanted in ("pointer", "array"):
            return NULL if value == 0 else None if is_term(value) else value
        if isinstance(value, Pointer):
            is_known = wanted == "bool" and (value is NULL or value.block.bytes is not None)
            return int(value is not NULL) if is_known else None
        if wanted == "bool":
            return apply("!=", number(value), 0)
        if "float" in (wanted, given):
            return apply("float" if wanted == "float" else "int", number(value))
        return value

    def _binary(self, operator: str, left: Node, right: Node) -> Result:
        if operator == ",":
            self.evaluate(left)
            return self.evaluate(right)
        if operator in ("&&", "||"):
            first = number(self.value(left))
            if first == int(operator == "||"):
                return first
            return apply(operator, first, number(self.value(right)))
        second = self.value(right)
        result = self.evaluate(left)
        if not operator.endswith("=") or operator in ("<=", ">=", "==", "!="):
            return _combined(operator, loaded(result, left), second, left, right)
        if operator != "=":
            second = _combined(operator[:-1], loaded(result, left), second, left, right)
            if (category(left), category(right)) == ("integer", "float"):
                second = apply("int", number(second))
        if isinstance(result, Place):
            self.memory.store(result, second)
        return result

    def _unary(self, operator: str, operand: Node) -> Result:
        result = self.evaluate(operand)
        if operator == "&" and category(operand) != "array":
            return address_of(result) if isinstance(result, Place) else result
        value = loaded(result, operand)
        if operator == "*":
            return value if isinstance(value, Node) else element(value, 0, 0, operand.name)
        if "x" in operator and isinstance(result, Place):
            self.memory.store(result, _combined(operator[1], value, 1, operand, operand))
            return value if operator.startswith("x") else result
        if operator == "!":
            return apply("==", number(value), 0)
        if operator in ("-", "~"):
            return apply("-", -int(operator == "~"), number(value))
        return value

    def _listed(self, node: Node) -> Value:
        own, given = plain_type(node.cursor.type), node.operands
        if own.spelling.removeprefix("const ").startswith("std::array<"):
            is_nested = len(given) == 1 and category(given[0]) == "array"
            size = size_of(own.get_template_argument_type(0))
            return self.value(given[0]) if is_nested else self._array(node, size)
        if category(node) == "array":
            return self._array(node, element_size(node))
        if category(node) != "record":
            return self.value(given[0]) if given else 0 if category(node) == "integer" else None
        record = Record()
        for field, part in zip(own.get_fields(), given, strict=False):
            designators = [it.name for it in part.children if it.kind == "MEMBER_REF"]
            name = designators[0] if designators else field.spelling
            record.members[name] = Cell(name, self.value(part))
        return record

    def _array(self, node: Node, size: int) -> Pointer:
        array = Pointer(Block(size_of(node.cursor.type)))
        for index, part in enumerate(node.operands[:_LONGEST_LIST]):
            self.memory.store(Element(array.moved(index, size)), self.value(part))
        if len(node.operands) > _LONGEST_LIST:
            array.block.note(None)
        return array

    def _new(self, node: Node) -> Pointer:
        """The tree doesn't tell `new int[n]` from the rare `new int(n)`."""
        counts = [it for it in node.operands if category(it) == "integer"]
        count = number(self.value(counts[0])) if counts else 1
        pointer = Pointer(Block(apply("*", count, element_size(node))))
        if not counts and node.operands:
            self.memory.store(Element(pointer), self.value(node.operands[-1]))
        return pointer


def loaded(result: Result, node: Node) -> Value:
    return load(result, category(node)) if isinstance(result, Place) else result


def element(array: Value, index: Term | None, size: int, name: str) -> Element | None:
    """A row of an array of arrays is an allocation of its own here."""
    if not isinstance(array, Pointer) or array is NULL:
        return None
    return Element(array.moved(index, size), name or "value")


def _combined(operator: str, first: Value, second: Value, left: Node, right: Node) -> Value:
    if not isinstance(first, Pointer) and not isinstance(second, Pointer):
        return apply(operator, number(first), number(second))
    if not isinstance(first, Pointer):
        return _combined(operator, second, first, right, left) if operator == "+" else None
    if not isinstance(second, Pointer):
        if operator not in ("+", "-") or category(left) not in ("pointer", "array"):
            return None
        return first.moved(apply(operator, 0, number(second)), element_size(left))
    is_known = all(it is NULL or it.block.bytes is not None for it in (first, second))
    if operator in ("==", "!=") and NULL in (first, second) and is_known:
        return int((first is second) == (operator == "=="))
    return None


@cache
def _constant(node: Node) -> int | float | None:
    is_number = category(node) in ("bool", "integer", "float")
    return libclang.evaluate(node.cursor) if is_number else None
