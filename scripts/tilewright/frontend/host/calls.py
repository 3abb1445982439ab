"""Follows the calls of host code into the user's functions, and notes each launch of a kernel."""

from abc import ABC
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from tilewright.frontend.host.expressions import Expressions, Result, loaded, number
from tilewright.frontend.host.instances import definition_of, instance_of
from tilewright.frontend.host.launches import Allocation, Argument, HostLaunch, LaunchedKernel
from tilewright.frontend.host.library import Call, meaning_of
from tilewright.frontend.host.memory import (
    NULL,
    Cell,
    Element,
    Place,
    Pointer,
    Record,
    Value,
    cell_at,
    element_size,
    load,
    member_of,
    merged,
    plain_type,
)
from tilewright.frontend.host.terms import Term, apply, is_term, value_of
from tilewright.frontend.host.view import HostView, is_kernel
from tilewright.frontend.syntax.tree import Node

Arguments = list[tuple[Result, Node]]

_CONFIGURATIONS = ("cudaConfigureCall", "__cudaPushCallConfiguration")
_ENDINGS = ("exit", "_Exit", "abort", "__assert_fail", "terminate")
_MOST_CALLS = 300  # of one function, as calls may double at each level
_MOST_LAUNCHES = 8  # of one kernel
_MOST_ASSUMPTIONS = 32


class Leaving(Exception):
    """Its argument is `break`, `continue`, `return` or `exit`."""


class Calls(Expressions, ABC):
    def __init__(self, view: HostView) -> None:
        super().__init__(view)
        self.launches: dict[LaunchedKernel, list[HostLaunch]] = defaultdict(list)
        self.assumptions: list[Term | None] = []  # the conditions that lead here
        self.entered = Counter[Node]()
        self._active: list[Node] = []
        self._returns: list[tuple[list[Term | None], Result]] = []

    def call(self, node: Node) -> Result:
        operands, callee = node.operands, node.referenced
        if len(operands) > 1 and operands[1].name in _CONFIGURATIONS:
            settings = [self.value(it) for it in operands[1].arguments]
            self._launch(node, self.value(operands[0]), settings, self._given(node.arguments))
            return None
        if callee is None or callee.kind in ("VAR_DECL", "PARM_DECL", "FIELD_DECL"):
            pointed_at = self.value(operands[0]) if operands else None
            callee = pointed_at if isinstance(pointed_at, Node) else None
        owner, written = None, node.arguments
        if callee and callee.kind in ("CXX_METHOD", "CONVERSION_FUNCTION") and operands:
            if written and written[0] is operands[0]:  # an operator
                owner, written = self.object(written[0]), written[1:]
            elif operands[0].kind == "MEMBER_REF_EXPR":
                owner = self.owner(operands[0])
        arguments = self._given(written)
        if callee is None:
            self.escape([loaded(*it) for it in arguments])
            return None
        return self._called(Call(self.memory, node, callee, arguments, owner))

    def _given(self, written: list[Node]) -> Arguments:
        return [(self.evaluate(it), it) for it in written]

    def _called(self, call: Call) -> Result:
        callee, definition = call.callee, call.callee.definition or call.callee
        is_users = self.view.is_users(definition) and not definition.cursor.is_default_method()
        if callee.kind == "CONSTRUCTOR" and (is_users or not meaning_of(callee)):
            return self._constructed(call, definition if is_users else None)
        held = cell_at(call.owner).value if call.owner else None
        if is_users and definition.body:
            owner = None if isinstance(held, Node) else call.owner  # a lambda keeps its `this`
            return self.enter(definition, call.arguments, owner)
        if isinstance(held, Node) and callee.name == "operator()":
            return self.enter(held.definition or held, call.arguments, None)
        if meaning := meaning_of(callee):
            return meaning(call)
        if callee.name in _ENDINGS:
            raise Leaving("exit")
        if callee.name == "operator=" and call.owner:
            self.memory.store(call.owner, call.value(0))
            return call.owner
        if callee.name.endswith(("LaunchKernel", "LaunchCooperativeKernel")):
            self._launch_by_list(call)
            return 0
        self._unseen(call)
        return None

    def _unseen(self, call: Call) -> None:
        """It may write through each pointer or reference that is not to a constant."""
        types = [it.cursor.type.get_canonical() for it in call.callee.arguments]
        for place, (result, node) in enumerate(call.arguments):
            declared = types[place] if place < len(types) else None
            if declared is not None and declared.get_pointee().is_const_qualified():
                continue
            is_reference = declared is not None and declared.kind.name == "LVALUEREFERENCE"
            if is_reference and isinstance(result, Place) and not call.callee.is_ours:
                self.memory.forget(result)
            else:
                self.escape([loaded(result, node)])

    def _constructed(self, call: Call, constructor: Node | None) -> Value:
        cursor = call.callee.cursor
        if not constructor and (cursor.is_copy_constructor() or cursor.is_move_constructor()):
            return call.value(0)
        made = Cell(cursor.semantic_parent.spelling, Record())
        is_known = self.view.is_users(call.callee) or call.callee.is_ours
        fields = map(call.node.node_for, cursor.semantic_parent.type.get_fields())
        for field in fields if is_known else ():
            if field.initialiser:
                self.memory.store(member_of(made, field.name), self.value(field.initialiser))
        if constructor:
            self.enter(constructor, call.arguments, made)
        return made.value

    def enter(self, function: Node, arguments: Arguments, owner: Place | None) -> Result:
        self.entered[function] += 1
        if function in self._active or self.entered[function] > _MOST_CALLS or not function.body:
            return None
        parameters = [it for it in function.children if it.kind == "PARM_DECL"]
        for parameter, given in zip(function.arguments or parameters, arguments, strict=False):
            self.bind(parameter, *given)
        outer, known = (self.this, self._returns), len(self.assumptions)
        self.this, self._returns = owner or self.this, []
        self._active.append(function)
        try:
            self._initialise_members(function)
            self.run(function.body)
        except Leaving as leaving:
            if leaving.args == ("exit",):
                raise
        finally:
            returns, (self.this, self._returns) = self._returns, outer
            del self._active[-1], self.assumptions[known:]
        return _returned([(conditions[known:], value) for conditions, value in returns])

    def _initialise_members(self, function: Node) -> None:
        for name, given in pairwise(function.children if function.kind == "CONSTRUCTOR" else ()):
            if name.kind == "MEMBER_REF" and given.is_expression:
                self.memory.store(member_of(self.this, name.name), self.value(given))
            elif given.is_expression and isinstance(base := self.value(given), Record):
                self.memory.store(self.this, base)

    def give_back(self, written: Node | None) -> None:
        result = self.evaluate(written) if written else None
        function = self._active[-1]
        if written and function.cursor.result_type.get_canonical().kind.name != "LVALUEREFERENCE":
            result = loaded(result, written)
        self._returns.append((list(self.assumptions), result))
        raise Leaving("return")

    def _launch_by_list(self, call: Call) -> None:
        """As in `cudaLaunchKernel(kernel, grid, block, addresses, bytes, stream)`."""
        kernel, addresses = call.value(0), call.value(3)
        if not isinstance(kernel, Node) or not isinstance(addresses, Pointer):
            return
        arguments: Arguments = []
        for place, parameter in enumerate(kernel.arguments):
            at = addresses.moved(place, element_size(call.arguments[3][1]))
            address = cell_at(Element(at)).value
            arguments.append(
                (Element(address) if isinstance(address, Pointer) else None, parameter)
            )
        settings = [call.value(1), call.value(2), call.value(4)]
        self._launch(call.node, kernel, settings, arguments)

    def _launch(self, at: Node, kernel: Value, settings: list[Value], arguments: Arguments) -> None:
        if not isinstance(kernel, Node) or not is_kernel(kernel := kernel.definition or kernel):
            return
        values = list(zip(kernel.arguments, (loaded(*it) for it in arguments), strict=False))
        given = [(parameter.name, value) for parameter, value in values]
        given += [
            (f"::{variable.name}", cell_at(place).value)
            for variable, place in self.variables.items()
            if variable.has("CUDACONSTANT_ATTR") or variable.has("CUDADEVICE_ATTR")
        ]
        found = self.launches[definition_of(kernel), instance_of(kernel).arguments]
        if len(found) < _MOST_LAUNCHES:
            flat = {path: it for name, value in given for path, it in _flattened(name, value)}
            known = tuple(it for it in self.assumptions[-_MOST_ASSUMPTIONS:] if it is not None)
            grid, block = map(_axes, settings[:2])
            found.append(HostLaunch(at.position, grid, block, number(settings[2]), flat, known))
        for parameter, value in values:
            _note_output(parameter, value)


def _returned(returns: list[tuple[list[Term | None], Result]]) -> Result:
    result = returns[-1][1] if returns else None
    for conditions, value in reversed(returns[:-1]):
        if not isinstance(result, Place) and not isinstance(value, Place):
            condition = conditions[0] if conditions else None
            for further in conditions[1:]:
                condition = apply("&&", condition, further)
            result = merged(condition, value, result)
    return result


def _axes(value: Value) -> tuple[Term | None, ...]:
    """Of a `dim3`, or of a number that stands for one."""
    if is_term(value):
        return value, 1, 1
    members = value.members if isinstance(value, Record) else {}
    return tuple(number(load(members[a], "integer")) if a in members else None for a in "xyz")


def _flattened(path: str, value: Value) -> Iterator[tuple[str, Argument]]:
    if is_term(value):
        yield path, value
    elif isinstance(value, Pointer):
        yield path, Allocation(value.block.bytes, value.offset, value.block.span, value is NULL)
    elif isinstance(value, Record):
        for name, member in value.members.items():
            yield from _flattened(f"{path}.{name}", member.value)


def _note_output(parameter: Node, value: Value) -> None:
    """An array that was merely cleared for a kernel holds that kernel's results from here on."""
    if not isinstance(value, Pointer) or not (span := value.block.span):
        return
    is_input = plain_type(parameter.cursor.type).get_pointee().is_const_qualified()
    if not is_input and value_of(apply("==", *span)):
        value.block.overwrite(None)
