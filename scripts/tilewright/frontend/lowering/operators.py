"""Lowers the built-in operators: on scalars, on pointers, and lane by lane on OpenCL's vectors."""

from dataclasses import replace
from functools import partial

from tilewright.frontend.lowering import arithmetic
from tilewright.frontend.lowering.arithmetic import (
    binary,
    convert,
    is_predicate,
    type_of,
    unary,
    wide,
)
from tilewright.frontend.lowering.context import Context, changed_by, map_value
from tilewright.frontend.lowering.conversions import condition, converted, truth
from tilewright.frontend.memory import places, pointers
from tilewright.frontend.memory.values import (
    NOTHING,
    Array,
    Place,
    Pointer,
    Value,
    number,
    numbers,
    pointer,
)
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import DataType, PointerTo, VectorOf, Void
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import (
    COMPARISONS,
    FALSE,
    TRUE,
    Assign,
    Binary,
    Call,
    Const,
    Expr,
    If,
    Scalar,
    Select,
)

DISTANCE = "distance"  # in bytes, between two pointers of a program
STEPS = {"x++": "+", "++x": "+", "x--": "-", "--x": "-"}
_ARITHMETIC = {"+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "&&", "||", *COMPARISONS}


def is_update(node: Node) -> bool:
    """An assignment of any kind, `++` or `--`."""
    if node.kind == "UNARY_OPERATOR":
        return node.operator in STEPS
    return node.kind == "COMPOUND_ASSIGNMENT_OPERATOR" or (
        node.kind == "BINARY_OPERATOR" and node.operator == "="
    )


def update(context: Context, node: Node, *, is_used: bool) -> tuple[Place, Value]:
    """Performs an update. Its place and value hold afterwards only if `is_used`."""
    target, op = node.operands[0], node.operator
    right = Const(1, Scalar.I32) if op in STEPS else context.value(node.operands[1])
    place, right = place_after(context, target, right)
    if is_used:
        place = places.pinned(context, place, "target")
    old = NOTHING if op == "=" else places.read(place)
    if is_used and op.startswith("x"):
        old = map_value(old, partial(context.saved, name="old"))
    if op != "=":
        right = _apply(context, STEPS.get(op, op[:-1]), old, right, target.type, target.type)
    new = converted(context, right, target.type)
    if is_used and not op.startswith("x"):
        new = map_value(new, context.saved)
    places.write(context, place, new)
    return place, old if op.startswith("x") else new


def place_after(context: Context, target: Node, right: Value) -> tuple[Place, Value]:
    """C++ evaluates the right of an assignment before its left."""
    with context.captured() as effects:
        place = context.place(target)
    right = context.kept_from(changed_by(effects), right)
    context.block += effects
    return place, right


def unary_operator(context: Context, node: Node) -> Value:
    op, (operand,) = node.operator, node.operands
    if op == "&":
        return places.address_of(context.place(operand))
    if op not in ("+", "-", "~", "!"):
        raise Unsupported("this GNU operator")
    value = context.value(operand)
    if isinstance(node.type, VectorOf):
        return tuple(_lane(unary(op, lane), node.type, op == "!") for lane in numbers(value))
    return converted(context, unary(op, truth(value) if op == "!" else number(value)), node.type)


def binary_operator(context: Context, node: Node) -> Value:
    op, (first, second) = node.operator, node.operands
    if op == ",":
        context.run(first)
        return context.value(second)
    if op not in _ARITHMETIC:
        raise Unsupported(f"the operator `{op}`")
    if op in ("&&", "||") and not isinstance(node.type, VectorOf):
        return converted(context, _short_circuit(context, op, first, second), node.type)
    left, right = context.values(node.operands)
    source = second.type if isinstance(second.type, PointerTo) and op == "+" else first.type
    return converted(context, _apply(context, op, left, right, source, node.type), node.type)


def _apply(
    context: Context, op: str, left: Value, right: Value, source: DataType, result: DataType
) -> Value:
    if isinstance(source, PointerTo):
        return on_pointers(op, left, right, source)
    if isinstance(result, VectorOf):
        lanes = zip(lanes_of(context, left, result), lanes_of(context, right, result), strict=True)
        bits = 8 * result.element.size
        return tuple(
            _lane(_on_numbers(context, op, a, b, bits), result, is_predicate(op)) for a, b in lanes
        )
    bits = 8 * type_of(arithmetic.promote(number(left))).size
    return _on_numbers(context, op, number(left), number(right), bits)


def lanes_of(context: Context, value: Value, vector: VectorOf) -> list[Expr]:
    """A scalar among vectors goes to every lane."""
    if isinstance(value, tuple):
        return numbers(value)
    return [context.cheap(number(value))] * vector.count


def _lane(expr: Expr, vector: VectorOf, is_truth: bool) -> Expr:
    """In a vector, true is -1."""
    return convert(unary("-", expr) if is_truth else expr, vector.element)


def _on_numbers(context: Context, op: str, left: Expr, right: Expr, bits: int) -> Expr:
    if op in ("<<", ">>") and context.language == "opencl":
        right = (
            replace(right, value=int(right.value) % bits)
            if isinstance(right, Const)
            else binary("&", right, bits - 1)
        )
    return context.contraction.applied(context.open_nodes[-1], binary(op, left, right))


def on_pointers(op: str, left: Value, right: Value, source: PointerTo) -> Value:
    if not isinstance(left, Pointer):
        left, right = right, left
    assert isinstance(left, Pointer)
    if not isinstance(right, Pointer):
        return pointers.moved(left, number(right), source.pointee, -1 if op == "-" else 1)
    if op in ("==", "!=") and None in (left.target, right.target):
        return Binary(op, convert(truth(left), Scalar.I32), convert(truth(right), Scalar.I32))
    left, right = (pointers.in_group(pointers.whole(p, source.pointee)) for p in (left, right))
    if not isinstance(left.target, Array) or left.target is not right.target:
        hint = "Let the host compare them, and pass the answer."
        raise Unsupported("comparing or subtracting pointers that are not into one array", hint)
    if any(array.space is None for array in left.target.choices):
        raise Unsupported("comparing or subtracting pointers that may be into different arguments")
    result: Expr = Binary(op, wide(left.offset), wide(right.offset))
    if op != "-":
        return result
    if left.target.is_flat:  # Its difference must not look like a pointer that has moved.
        result = Call(DISTANCE, (wide(left.offset), wide(right.offset)), Scalar.I64)
    stride = pointers.scalars_per(left.target, source.pointee, source.pointee.size)
    return result if stride == 1 else binary("/", result, stride)


def _short_circuit(context: Context, op: str, first: Node, second: Node) -> Expr:
    left = condition(context, first)
    if left == (FALSE if op == "&&" else TRUE):
        return left
    with context.captured() as effects:
        right = truth(context.value(second))
    if not effects:
        return Binary(op, left, right)
    outcome = context.assigned("holds", left)
    effects.append(Assign(outcome, right, position=context.position))
    context.emit(If(outcome if op == "&&" else unary("!", outcome), tuple(effects)))
    return outcome


def conditional(context: Context, node: Node) -> Value:
    test, *arms = node.operands
    if isinstance(test.type, VectorOf):
        return _conditional_by_lane(context, node)
    holds = condition(context, test)
    if isinstance(holds, Const):
        return converted(context, context.value(arms[0 if holds.value else 1]), node.type)
    blocks, values = [], []
    for arm in arms:
        with context.captured() as effects:
            values.append(converted(context, context.value(arm), node.type))
        blocks.append(effects)
    if not any(blocks):
        return _chosen(context.cheap(holds) if isinstance(values[0], tuple) else holds, *values)
    result = None if node.type == Void() else places.new_variable(context, "chosen", node.type)
    for effects, value in zip(blocks, values, strict=True):
        with context.captured() as assignment:
            if result:
                places.write(context, result, value)
        effects += assignment
    context.emit(If(holds, tuple(blocks[0]), tuple(blocks[1])))
    return places.read(result) if result else NOTHING


def chosen_address(context: Context, node: Node) -> Pointer:
    """Of a `?:` that is assigned to."""
    test, *arms = node.operands
    holds = context.saved(condition(context, test))
    with context.captured() as effects:
        then, otherwise = (places.address_of(context.place(arm)) for arm in arms)
    if effects:
        raise Unsupported("assigning to a `?:` whose sides have effects", "Use `if` and `else`.")
    return pointer(_chosen(holds, then, otherwise))


def _chosen(holds: Expr, then: Value, otherwise: Value) -> Value:
    if isinstance(then, tuple) and isinstance(otherwise, tuple):
        return tuple(_chosen(holds, a, b) for a, b in zip(then, otherwise, strict=True))
    if isinstance(then, Pointer) and isinstance(otherwise, Pointer):
        if then.target is not otherwise.target:
            then, otherwise = pointers.in_group(then), pointers.in_group(otherwise)
        exist = [FALSE if side.target is None else side.exists for side in (then, otherwise)]
        bytes_agree = then.bytes == otherwise.bytes
        return Pointer(
            pointers.one_target(then, otherwise),
            Select(holds, wide(then.offset), wide(otherwise.offset)),
            then.may_be_null or otherwise.may_be_null,
            then.bytes if bytes_agree else Select(holds, wide(then.bytes), wide(otherwise.bytes)),
            TRUE if exist == [TRUE, TRUE] else Select(holds, *exist),
        )
    return Select(holds, number(then), number(otherwise))


def _conditional_by_lane(context: Context, node: Node) -> Value:
    assert isinstance(node.type, VectorOf)
    test, *arms = context.values(node.operands)
    then, otherwise = (numbers(converted(context, arm, node.type)) for arm in arms)
    lanes = zip(numbers(test), then, otherwise, strict=True)
    return tuple(Select(arithmetic.top_bit(mask), a, b) for mask, a, b in lanes)
