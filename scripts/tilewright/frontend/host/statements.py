"""Walks host code from `main` to its launches, with symbols in place of its inputs.

Nothing is run. Both sides of each branch are walked and their results merged, and a loop is walked
for its first trip. That suits a draft that the user reads and that the check of the original then
tests. It is not a basis for transforming code.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from tilewright.frontend.host.calls import Calls, Leaving
from tilewright.frontend.host.expressions import Exhausted, element, number
from tilewright.frontend.host.launches import HostLaunch, LaunchedKernel
from tilewright.frontend.host.memory import (
    NULL,
    Cell,
    Changes,
    Value,
    category,
    merged,
    size_of,
)
from tilewright.frontend.host.terms import (
    Operation,
    Term,
    apply,
    is_term,
    parts_of,
    value_of,
    varying,
)
from tilewright.frontend.host.view import HostView, is_for_host
from tilewright.frontend.syntax import libclang
from tilewright.frontend.syntax.tree import Node

_LABELS = ("CASE_STMT", "DEFAULT_STMT")
_JUMPS = {"BREAK_STMT": "break", "CONTINUE_STMT": "continue", "GOTO_STMT": "exit"}
_JUMPS |= {"CXX_THROW_EXPR": "exit"}
_PLAIN = ("DECL_REF_EXPR", "MEMBER_REF_EXPR", "UNEXPOSED_EXPR", "CXX_THIS_EXPR", "PAREN_EXPR")


def launches_in(
    view: HostView, wanted: Collection[LaunchedKernel]
) -> dict[LaunchedKernel, list[HostLaunch]]:
    """Where `main` doesn't lead to a kernel, the functions that nothing calls are walked too."""
    walk = _Walk(view.mended() or view)
    with suppress(Exhausted):
        for function in _starts(walk.view):
            if not walk.entered[function]:
                walk.start(function)
            if walk.launches.keys() >= set(wanted):
                break
    return {kernel: walk.launches[kernel] for kernel in wanted if kernel in walk.launches}


def _starts(view: HostView) -> Iterator[Node]:
    yield from (it for it in view.functions if it.name == "main" and it.body)
    for_host = [it for it in view.functions if it.body and is_for_host(it)]
    calls = (it for function in for_host for it in function.descendants() if it.kind == "CALL_EXPR")
    called = {it.referenced.definition for it in calls if it.referenced}
    yield from sorted(for_host, key=called.__contains__)


@dataclass(frozen=True)
class _Side:
    condition: Term | None
    value: Value
    changes: Changes
    leaving: str  # how, if it does


class _Walk(Calls):
    def __init__(self, view: HostView) -> None:
        super().__init__(view)
        self._objects: dict[str, Cell] = {}  # one for each class, so that its methods share it

    def start(self, function: Node) -> None:
        for parameter in function.arguments:
            self.variables[parameter] = Cell(parameter.name, is_opaque=parameter.name == "argc")
        name = function.cursor.semantic_parent.displayname
        with suppress(Leaving, RecursionError):
            self.enter(function, [], self._objects.setdefault(name, Cell("this")))

    def run(self, statement: Node) -> None:
        parts = statement.children
        match statement.kind:
            case kind if kind in _JUMPS:
                raise Leaving(_JUMPS[kind])
            case "RETURN_STMT":
                self.give_back(parts[0] if parts else None)
            case "VAR_DECL":
                self.declare(statement)
            case "IF_STMT" if statement.operands:
                self._if(statement)
            case "SWITCH_STMT" if statement.operands:
                self._switch(number(self.value(statement.operands[0])), parts[-1].children)
            case "FOR_STMT" | "WHILE_STMT":
                self._loop(parts[:-1], parts[-1])
            case "DO_STMT" if libclang.evaluate(parts[-1].cursor) == 0:
                self._trip(parts[0])
            case "DO_STMT":
                self._loop([], parts[0])
            case "CXX_FOR_RANGE_STMT":
                self._for_each(statement)
            case "CXX_TRY_STMT":
                self.run(parts[0])
            case kind if kind in _LABELS:
                self.run(parts[-1])
            case _ if statement.is_expression:
                self.evaluate(statement)
            case _ if not statement.is_declaration:
                self._each(parts)

    def _each(self, statements: Sequence[Node]) -> None:
        for statement in statements:
            self.run(statement)

    def either(
        self, condition: Term | None, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        if isinstance(condition, int | float):
            return then() if condition else otherwise()
        first, second = (
            self._side(condition, then),
            self._side(apply("==", condition, 0), otherwise),
        )
        staying, gone = sorted((first, second), key=lambda it: (it.leaving == "exit", it.leaving))
        if staying.leaving == gone.leaving:
            for cell in first.changes | second.changes:
                values = (side.changes.get(cell, cell.value) for side in (first, second))
                self.memory.set(cell, merged(condition, *values))
            value = merged(condition, first.value, second.value)
        else:
            self._go_on(staying, gone)
            value = staying.value
        if staying.leaving:
            raise Leaving(staying.leaving)
        return value

    def _side(self, condition: Term | None, walk: Callable[[], Value]) -> _Side:
        known, value, leaving = len(self.assumptions), None, ""
        self.assumptions.append(condition)
        with self.memory.trial() as changes:
            try:
                value = walk()
            except Leaving as jump:
                leaving = jump.args[0]
        del self.assumptions[known:]
        return _Side(condition, value, changes, leaving)

    def _go_on(self, staying: _Side, gone: _Side) -> None:
        """A side that returns early may still be the one that does the work."""
        for cell, value in staying.changes.items():
            self.memory.set(cell, value)
        if staying.condition is not None:
            self.assumptions.append(staying.condition)
        is_taken = value_of(gone.condition)
        for cell, value in gone.changes.items() if gone.leaving != "exit" else ():
            if is_taken or (is_taken is None and (cell.value is None or cell.value is NULL)):
                self.memory.set(cell, value)

    def _if(self, statement: Node) -> None:
        parts = statement.children
        at = parts.index(_test_among(parts[:-1]) or statement.operands[0])
        self._each(parts[:at])
        self.either(
            number(self.value(parts[at])),
            lambda: self._each(parts[at + 1 : at + 2]),
            lambda: self._each(parts[at + 2 :]),
        )

    def _switch(self, selector: Term | None, body: Sequence[Node]) -> None:
        cases, default = list[tuple[Term | None, int]](), len(body)
        for at, label in enumerate(body):
            while label.kind in _LABELS:
                if label.kind == "CASE_STMT":
                    cases.append((apply("==", selector, number(self.value(label.children[0]))), at))
                else:
                    default = at
                label = label.children[-1]

        def from_case(place: int) -> None:
            if place == len(cases):
                self._trip(*body[default:], ends=("break",))
            else:
                test, at = cases[place]
                rest = body[at:]
                self.either(
                    test, lambda: self._trip(*rest, ends=("break",)), lambda: from_case(place + 1)
                )

        from_case(0)

    def _trip(self, *statements: Node, ends: tuple[str, ...] = ("break", "continue")) -> None:
        known = len(self.assumptions)
        try:
            self._each(statements)
        except Leaving as jump:
            if jump.args[0] not in ends:
                raise
        del self.assumptions[known:]

    def _loop(self, head: Sequence[Node], body: Node) -> None:
        """A variable that builds on its own value is unknown after the loop."""
        test = _test_among(head)
        at = head.index(test) if test else sum(it.kind == "DECL_STMT" for it in head)
        self._each(head[:at])
        targets = (self.evaluate(it) for part in (*head[at:], body) for it in _assigned_in(part))
        before = {it: it.value for it in targets if isinstance(it, Cell) and is_term(it.value)}
        for cell, value in before.items():
            self.memory.set(cell, varying(number(value)))
        if test:
            self._test(test, before)
        marked = {cell: cell.value for cell in before}
        self._trip(body)
        self._each(head[at + 1 :])
        for cell, mark in marked.items():
            if cell.value is mark:
                self.memory.set(cell, before[cell])
            elif _builds_on(cell.value, mark):
                self.memory.set(cell, None)

    def _test(self, test: Node, first: Mapping[Cell, Value]) -> None:
        """`i < n` tells how far the counter goes."""
        is_bound = test.kind == "BINARY_OPERATOR" and test.operator in ("<", "<=", ">", ">=", "!=")
        if not is_bound:
            self.evaluate(test)
            return
        left, right = test.operands
        while left.kind == "UNEXPOSED_EXPR" and left.operands:
            left = left.operands[0]
        counter, end = self.evaluate(left), number(self.value(right))
        if isinstance(counter, Cell) and counter in first:
            start, falls = number(first[counter]), test.operator.startswith(">")
            last = apply("+" if falls else "-", end, int(test.operator not in ("<=", ">=")))
            self.memory.set(counter, varying(start, *((last, start) if falls else (start, last))))

    def _for_each(self, loop: Node) -> None:
        variable = next(it for it in loop.children if it.kind == "VAR_DECL")
        items = self.value(loop.operands[0]) if loop.operands else None
        first = element(items, varying(0), size_of(variable.cursor.type), variable.name)
        self.bind(variable, first, variable)
        self._trip(loop.children[-1])


def _test_among(parts: Sequence[Node]) -> Node | None:
    """The tree leaves out the missing parts of a head such as `for (;;)`, but a test is a bool."""
    return next((it for it in parts if it.is_expression and category(it) == "bool"), None)


@cache
def _assigned_in(node: Node) -> list[Node]:
    """The variables and members that it assigns to."""
    found = [target for child in node.children for target in _assigned_in(child)]
    is_assignment = node.kind == "COMPOUND_ASSIGNMENT_OPERATOR" or (
        node.kind in ("BINARY_OPERATOR", "UNARY_OPERATOR")
        and (node.operator == "=" or "x" in node.operator)
    )
    if is_assignment and node.operands:
        target = node.operands[0]
        found += [target] * all(it.kind in _PLAIN for it in target.descendants())
    return found


def _builds_on(value: Value, mark: Value) -> bool:
    if not isinstance(value, Operation) or value is mark:
        return False
    if value.operator == "?":
        return any(_builds_on(side, mark) for side in value.operands[1:])
    return any(part is mark for part in parts_of(value))
