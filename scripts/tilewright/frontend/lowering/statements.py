"""Lowers statements. Every loop becomes a `While`, and a `switch` a row of `If`s."""

from dataclasses import dataclass, field, replace

from tilewright.frontend.lowering import calls, exits, operators, ranges
from tilewright.frontend.lowering.arithmetic import binary, unary
from tilewright.frontend.lowering.context import Context
from tilewright.frontend.lowering.conversions import condition, evaluated
from tilewright.frontend.memory import places, pointers, variables
from tilewright.frontend.memory.values import number
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import Void, is_reference
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import FALSE, TRUE, Assign, Atomic, Body, Const, Expr, If, Scalar, While

_CONSTRUCTS = {
    "INDIRECT_GOTO_STMT": ("a computed `goto`", "Use a `switch`."),
    "ASM_STMT": ("inline assembly (`asm`)", "Use CUDA's own function for the instruction."),
    "CXX_TRY_STMT": ("`try`", "Device code has no exceptions."),
}
_LABELS = ("CASE_STMT", "DEFAULT_STMT")


def run(context: Context, node: Node) -> None:
    if node.is_expression:
        _discard(context, node)
        return
    match node.kind:
        case "COMPOUND_STMT" | "NULL_STMT" | "DECL_STMT" | "LABEL_STMT":
            _sequence(context, node.children)
        case "GOTO_STMT":
            exits.leave(context, f"to {node.children[0].name}")
        case "CXX_FOR_RANGE_STMT":
            _range_loop(context, node)
        case "UNEXPOSED_STMT" if node.children:  # after `#pragma unroll` or an attribute
            context.run(node.children[-1])
        case "VAR_DECL":
            variables.declare(context, node)
        case "IF_STMT":
            _if(context, node)
        case "FOR_STMT" | "WHILE_STMT" | "DO_STMT":
            _loop(context, node)
        case "SWITCH_STMT":
            _switch(context, node)
        case "BREAK_STMT" | "CONTINUE_STMT" | "RETURN_STMT":
            for operand in node.operands:
                calls.set_result(context, operand)
            exits.leave(context, node.kind.removesuffix("_STMT").lower())
        case "UNEXPOSED_DECL" if node.name.startswith("["):
            ranges.declare_bindings(context, node)
        case _ if not node.is_declaration:  # types and `using` do nothing at run time
            fallback = f"this kind of statement ({node.kind.lower().replace('_', ' ')})"
            raise Unsupported(*_CONSTRUCTS.get(node.kind, (fallback, "")))


def _sequence(context: Context, nodes: list[Node]) -> None:
    """A `goto` leaves a scope around all that stands before its label."""
    labels = [count for count, node in enumerate(nodes) if node.kind == "LABEL_STMT"]
    start = labels[-1] if labels else 0
    if start:
        with exits.scope(context, f"to {nodes[start].name}"):
            _sequence(context, nodes[:start])
    for node in nodes[start:]:
        context.run(node)


def _discard(context: Context, node: Node) -> None:
    node = node.without_parentheses
    if operators.is_update(node):
        operators.update(context, node, is_used=False)
    elif (node.kind == "BINARY_OPERATOR" and node.operator == ",") or _is_cast_to_void(node):
        for operand in node.operands:
            context.run(operand)
    else:
        before = len(context.block)
        context.discarded.add(node)
        value = context.value(node)
        match context.block[before:][-1:]:
            case [Atomic() as atomic] if atomic.result == value:
                context.block[-1] = replace(atomic, result=None)


def _is_cast_to_void(node: Node) -> bool:
    return node.kind.endswith("CAST_EXPR") and node.type == Void()


def _body(context: Context, nodes: list[Node]) -> Body:
    with context.captured() as block:
        for node in nodes:
            context.run(node)
    return tuple(block)


def _after_declaration(context: Context, node: Node) -> list[Node]:
    """The children of `if (int x = ...)` and the like, once `x` is declared."""
    declared = [child for child in node.children if child.kind == "VAR_DECL"]
    rest = [child for child in node.children if child.kind != "VAR_DECL"]
    if node in context.frame.outline.with_initialiser:
        declared.insert(0, rest.pop(0))
    for declaration in declared:
        context.run(declaration)
    return rest


def _if(context: Context, node: Node) -> None:
    test, then, *otherwise = _after_declaration(context, node)
    holds = condition(context, test)
    if isinstance(holds, Const):
        context.block += _body(context, [then] if holds.value else otherwise)
    else:
        context.emit(If(holds, _body(context, [then]), _body(context, otherwise)))


def _loop(context: Context, node: Node) -> None:
    start = test = step = None
    body = node.children[-1]
    if node.kind == "FOR_STMT":
        start, test, step = context.frame.outline.for_parts(node)
    elif node.kind == "DO_STMT":
        body = node.children[0]
    if start:
        context.run(start)
    with exits.scope(context, "break"):
        with context.captured() as iteration:
            if node.kind == "WHILE_STMT":
                test = _after_declaration(context, node)[0]
            holds = _repeats(context, test) if test else TRUE
            if iteration:
                _break_unless(context, holds)
                holds = TRUE
            with exits.scope(context, "continue"):
                context.run(body)
            if step:
                context.run(step)
            repeats = _repeats(context, node.children[1]) if node.kind == "DO_STMT" else TRUE
            if repeats != FALSE:
                _break_unless(context, repeats)
        if repeats == FALSE:  # a macro's `do { } while (0)`
            context.block += iteration
        else:
            context.emit(While(holds, tuple(iteration)))


def _repeats(context: Context, test: Node) -> Expr:
    before = context.volatile_uses
    holds = condition(context, test)
    if context.volatile_uses > before:
        raise Unsupported(
            "a loop that waits on volatile memory",
            "Threads may exchange values only across a barrier or through atomics.",
        )
    return holds


def _range_loop(context: Context, node: Node) -> None:
    variable, source, body = node.children
    start, count, element = ranges.elements_of(context, source, variable.name)
    index = context.assigned("index", Const(0, Scalar.I32))
    if variable.type != element and not isinstance(element, Scalar):
        raise Unsupported("a range-based `for` that converts structs")
    with exits.scope(context, "break"):
        with context.captured() as iteration:
            place = places.pointed_at(pointers.moved(start, index, element), element)
            if not is_reference(variable.cursor.type) or variable.type != element:
                place = places.holding(context, variable.name, variable.type, places.read(place))
            context.frame.places[variable] = place
            with exits.scope(context, "continue"):
                context.run(body)
            context.emit(Assign(index, binary("+", index, 1)))
        context.emit(While(binary("<", index, count), tuple(iteration)))


def _break_unless(context: Context, holds: Expr) -> None:
    if holds != TRUE:
        with context.captured() as leaving:
            exits.leave(context, "break")
        context.emit(If(unary("!", holds), tuple(leaving)))


@dataclass
class _Arm:
    """The statements after some labels. None is `default`."""

    labels: list[Const | None] = field(default_factory=list)
    statements: list[Node] = field(default_factory=list)


def _arms(body: Node) -> list[_Arm]:
    """The first has no label: it may declare variables, and nothing in it runs."""
    arms = [_Arm()]
    for node in body.children if body.kind == "COMPOUND_STMT" else [body]:
        if node.kind in _LABELS:
            arms.append(_Arm())
        while node.kind in _LABELS:
            *label, node = node.children
            if len(label) > 1:
                raise Unsupported("a range in a `case`")
            arms[-1].labels.append(evaluated(label[0]) if label else None)
        if _has_label(node):
            raise Unsupported("a `case` inside another statement of its `switch`")
        arms[-1].statements.append(node)
    return arms


def _has_label(node: Node) -> bool:
    inner = [] if node.kind == "SWITCH_STMT" or node.is_expression else node.children
    return node.kind in _LABELS or any(map(_has_label, inner))


def _switch(context: Context, node: Node) -> None:
    test, body = _after_declaration(context, node)
    selector = context.saved(number(context.value(test)), "selector")
    preamble, *arms = _arms(body)
    context.block += _body(context, [n for n in preamble.statements if n.kind == "DECL_STMT"])
    cases = [label for arm in arms for label in arm.labels if label]
    entered: list[Expr] = []  # by the labels that fall through to here
    with exits.scope(context, "break") as way_out:
        for arm in arms:
            entered += [_matches(selector, label, cases) for label in arm.labels]
            block = _body(context, arm.statements)
            if exits.always_leaves(block):
                context.emit(If(_any(entered), exits.without_last_leave(block, way_out.label)))
                entered = []
            else:
                context.emit(If(_any(entered), block))


def _matches(selector: Expr, label: Const | None, cases: list[Const]) -> Expr:
    if label:
        return binary("==", selector, label)
    return unary("!", _any([binary("==", selector, case) for case in cases]))


def _any(tests: list[Expr]) -> Expr:
    """A balanced tree, so that hundreds of labels don't nest deeply."""
    if len(tests) < 2:
        return tests[0] if tests else FALSE
    half = len(tests) // 2
    return binary("||", _any(tests[:half]), _any(tests[half:]))
