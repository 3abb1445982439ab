"""Lowers an expression to its value, or to the place that it names."""

from dataclasses import replace

from tilewright.frontend.lowering import calls, initialisers, lambdas, operators
from tilewright.frontend.lowering.arithmetic import convert, unary
from tilewright.frontend.lowering.context import Context, map_value
from tilewright.frontend.lowering.conversions import converted, evaluated, spreads_true_as_all_bits
from tilewright.frontend.memory import bytewise, members, places, pointers, variables
from tilewright.frontend.memory.values import (
    NOTHING,
    Fixed,
    Function,
    InMemory,
    Parts,
    Place,
    Pointer,
    Value,
    number,
    pointer,
)
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import (
    ArrayOf,
    DataType,
    PointerTo,
    Struct,
    VectorOf,
    Void,
    is_function,
)
from tilewright.frontend.syntax.outline import picked_lanes
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import Const, Scalar, Space

_CASTS = (
    "CSTYLE_CAST_EXPR",
    "CXX_FUNCTIONAL_CAST_EXPR",
    "CXX_STATIC_CAST_EXPR",
    "CXX_REINTERPRET_CAST_EXPR",
    "CXX_CONST_CAST_EXPR",
)
_CONSTANTS = (
    "INTEGER_LITERAL",
    "FLOATING_LITERAL",
    "CHARACTER_LITERAL",
    "CXX_BOOL_LITERAL_EXPR",
    "CXX_UNARY_EXPR",  # sizeof
    "SIZE_OF_PACK_EXPR",
)
_JUMPS = ("RETURN_STMT", "GOTO_STMT", "BREAK_STMT", "CONTINUE_STMT")
_CONSTRUCTS = {
    "CXX_NEW_EXPR": ("`new`", "Use a local array, or pass the memory as an argument."),
    "CXX_DELETE_EXPR": ("`delete`", "Use a local array, or pass the memory as an argument."),
    "CXX_THROW_EXPR": ("`throw`", "Use `assert`."),
}


def value_of(context: Context, node: Node) -> Value:
    if operators.is_update(node):
        return operators.update(context, node, is_used=True)[1]
    if function := _function(context, node):
        return function
    if _names_a_place(context, node):
        return places.read(context.place(node))
    match node.kind:
        case "PAREN_EXPR":
            return context.value(node.operands[0])
        case "UNEXPOSED_EXPR" if len(node.operands) == 1 and not node.has("MEMBER_REF"):
            return _implicit_cast(context, node)
        case "UNEXPOSED_EXPR" if not node.operands and node.type == Void():  # an empty fold
            return NOTHING
        case kind if kind in _CASTS:
            return _cast(context, node, node.operands[-1])
        case "UNARY_OPERATOR":
            return operators.unary_operator(context, node)
        case "BINARY_OPERATOR":
            return operators.binary_operator(context, node)
        case "CONDITIONAL_OPERATOR":
            return operators.conditional(context, node)
        case "CALL_EXPR":
            return calls.call(context, node)
        case "INIT_LIST_EXPR" | "COMPOUND_LITERAL_EXPR":
            braces = node if node.kind == "INIT_LIST_EXPR" else node.operands[-1]
            return initialisers.listed_value(context, node.type, braces)
        case "BUILTIN_BIT_CAST_EXPR":
            return bytewise.bit_cast(context, context.place(node.operands[-1]), node.type)
        case "STRING_LITERAL":
            return variables.characters(node)
        case "StmtExpr":
            return _statement_expression(context, node)
        case "LAMBDA_EXPR":
            return lambdas.closure(context, node)
        case "CXX_THIS_EXPR":
            return places.address_of(_this(context))
        case "CXX_NULL_PTR_LITERAL_EXPR" | "GNU_NULL_EXPR":
            return Pointer(None) if isinstance(node.type, PointerTo) else Const(0, Scalar.I64)
    return _constant(node)


def _statement_expression(context: Context, node: Node) -> Value:
    """NVRTC is given it as a lambda, which no jump can leave."""
    if any(part.kind in _JUMPS for part in node.descendants()):
        raise Unsupported("a jump in a statement expression", "Use a function or a lambda.")
    statements = node.children[0].children
    has_value = node.type != Void()
    for statement in statements[: len(statements) - has_value]:
        context.run(statement)
    return context.value(statements[-1]) if has_value else NOTHING


def _function(context: Context, node: Node) -> Value | None:
    """`f`, `&f` and `*f` are all the same."""
    if node.kind == "DECL_REF_EXPR" and node.referenced and node.referenced.kind == "FUNCTION_DECL":
        return Pointer(Function(node.referenced))
    if node.kind == "DECL_REF_EXPR" and node.operands and isinstance(node.type, PointerTo):
        return context.value(node.operands[0])  # a template's argument
    is_unary = node.kind == "UNARY_OPERATOR" and node.operator in "&*"
    if is_unary and any(map(is_function, (node.cursor.type, node.operands[0].cursor.type))):
        return context.value(node.operands[0])
    return None


def _constant(node: Node) -> Const:
    """Literals, `sizeof`, enumerators, template arguments, `float()` and traits."""
    is_leaf = node.kind == "UNEXPOSED_EXPR" and not node.operands
    if (node.kind in (*_CONSTANTS, "DECL_REF_EXPR") or is_leaf) and (value := evaluated(node)):
        return value
    if node.has("MEMBER_REF"):
        raise Unsupported("a designated initialiser", "List the members in order, or assign them.")
    fallback = f"this kind of expression ({node.kind.lower().replace('_', ' ')})"
    raise Unsupported(*_CONSTRUCTS.get(node.kind, (fallback, "")))


def _implicit_cast(context: Context, node: Node) -> Value:
    """Clang also leaves a few built-ins unexposed. Those have text of their own."""
    operand = node.operands[0]
    if node.cursor.extent != operand.cursor.extent:
        return _constant(node)
    return _cast(context, node, operand)


def _cast(context: Context, node: Node, operand: Node) -> Value:
    if isinstance(operand.type, ArrayOf) and isinstance(node.type, PointerTo):
        array = context.place(operand)
        if not isinstance(array, InMemory):
            raise Unsupported("indexing an array inside a constant struct")
        return places.address_of(array)
    are_aggregates = all(isinstance(n.type, Struct | VectorOf) for n in (node, operand))
    if are_aggregates and operand.type != node.type:
        if not members.base_path(operand.type, node.type):
            raise Unsupported("a cast between different structs or vectors")
        return places.read(members.as_base(context.place(operand), node.type))
    value = context.value(operand)
    if isinstance(node.type, VectorOf) and spreads_true_as_all_bits(node, context.open_nodes[-2]):
        value = unary("-", convert(number(value), Scalar.I32))
    if isinstance(operand.type, PointerTo) and isinstance(node.type, PointerTo):
        value = _within_hierarchy(pointer(value), node, operand.type, node.type)
    return converted(context, value, node.type)


def _within_hierarchy(address: Pointer, cast: Node, old: PointerTo, new: PointerTo) -> Pointer:
    """A pointer to a derived class moves when it becomes one to a base."""
    pointees = old.clang_pointee, new.clang_pointee
    are_records = all(p is not None and p.get_canonical().kind.name == "RECORD" for p in pointees)
    if not are_records or address.target is None or not _is_upcast(cast, old.pointee, new.pointee):
        return address
    return places.address_of(members.as_base(places.pointed_at(address, old.pointee), new.pointee))


def _is_upcast(cast: Node, old: DataType, new: DataType) -> bool:
    if cast.kind == "CXX_REINTERPRET_CAST_EXPR":
        return False
    if members.base_path(new, old):
        raise Unsupported("a cast from a base class to a derived one")
    return bool(members.base_path(old, new))


def _names_a_place(context: Context, node: Node) -> bool:
    match node.kind:
        case "DECL_REF_EXPR" | "MEMBER_REF_EXPR":
            declaration = node.referenced
            kinds = ("VAR_DECL", "PARM_DECL", "FIELD_DECL", "UNEXPOSED_DECL")  # the last: a binding
            return declaration is not None and declaration.kind in kinds
        case "UNARY_OPERATOR":
            return node.operator == "*"
        case "UNEXPOSED_EXPR":
            return context.swizzle(node) is not None
        case "CALL_EXPR":
            return calls.returns_reference(node)
        case kind if kind in _CASTS:
            return _is_reference_cast(context, node)
    return node.kind == "ARRAY_SUBSCRIPT_EXPR"


def _is_reference_cast(context: Context, node: Node) -> bool:
    """A cast of a value has the read of its operand as a node in between. `(int&)x` has none."""
    is_cxx = context.language == "cuda"
    return is_cxx and node.type != Void() and _is_lvalue(context, node.operands[-1])


def _is_lvalue(context: Context, node: Node) -> bool:
    is_comma = node.kind == "BINARY_OPERATOR" and node.operator == ","
    if is_comma or node.kind in ("PAREN_EXPR", "CONDITIONAL_OPERATOR"):
        return _is_lvalue(context, node.operands[-1])
    if operators.is_update(node):
        return not node.operator.startswith("x")
    return _names_a_place(context, node)


def place_of(context: Context, node: Node) -> Place:
    place = _place_of(context, node)
    is_seen_by_others = isinstance(place, InMemory) and place.array.space is not Space.PRIVATE
    if is_seen_by_others and node.cursor.type.get_canonical().is_volatile_qualified():
        assert isinstance(place, InMemory)
        context.volatile_uses += 1
        return replace(place, is_volatile=True)
    return place


def _place_of(context: Context, node: Node) -> Place:
    if operators.is_update(node) and not node.operator.startswith("x"):
        return operators.update(context, node, is_used=True)[0]
    if not _names_a_place(context, node):
        return _unnamed_place(context, node)
    match node.kind:
        case "DECL_REF_EXPR":
            return variables.find(context, node)
        case "MEMBER_REF_EXPR":
            return _member(context, node)
        case "ARRAY_SUBSCRIPT_EXPR":
            return _subscript(context, node)
        case "UNEXPOSED_EXPR":
            return _swizzle(context, node)
        case "UNARY_OPERATOR":
            return places.pointed_at(pointer(context.value(node.operands[0])), node.type)
        case "CALL_EXPR":
            return places.pointed_at(pointer(calls.call(context, node)), node.type)
    source = context.place(node.operands[-1])
    if _is_upcast(node, source.type, node.type):
        return members.as_base(source, node.type)
    return places.pointed_at(places.address_of(source), node.type)


def _unnamed_place(context: Context, node: Node) -> Place:
    """Looks through parentheses and added qualifiers. Any other value gets a temporary."""
    is_wrapper = node.kind in ("PAREN_EXPR", "UNEXPOSED_EXPR") and len(node.operands) == 1
    if is_wrapper and node.operands[0].type == node.type:
        return context.place(node.operands[0])
    if is_wrapper and members.base_path(node.operands[0].type, node.type):
        return members.as_base(context.place(node.operands[0]), node.type)
    if node.kind == "BINARY_OPERATOR" and node.operator == ",":
        context.run(node.operands[0])
        return context.place(node.operands[1])
    if node.kind == "STRING_LITERAL":
        return variables.string(context, node)
    key = f"?: at {node.position}" if node.kind == "CONDITIONAL_OPERATOR" else ""
    if key in context.required.changed and _is_lvalue(context, node):
        return places.pointed_at(operators.chosen_address(context, node), node.type)
    value = context.value(node)
    if key or isinstance(value, Const):
        return Fixed(map_value(value, context.saved), node.type, key)
    return places.holding(context, "temporary", node.type, value)


def _this(context: Context) -> Place:
    assert context.frame.this is not None
    return context.frame.this


def _member(context: Context, node: Node) -> Place:
    if node.referenced and node.referenced.kind == "VAR_DECL":
        for operand in node.operands:
            context.run(operand)
        return variables.find(context, node)
    owner = calls.object_of(context, node.operands[0]) if node.operands else _this(context)
    assert node.referenced is not None
    return members.field_of(owner, node.referenced)


def _subscript(context: Context, node: Node) -> Place:
    if isinstance(node.operands[0].type, VectorOf):
        vector, lane = context.place(node.operands[0]), evaluated(node.operands[1])
        context.run(node.operands[1])
        lanes = places.parts_of(vector)
        if lane is None or not 0 <= lane.value < len(lanes):
            raise Unsupported("a vector's subscript that is not a constant within the vector")
        return lanes[int(lane.value)]
    start, index = context.values(node.operands)
    if isinstance(index, Pointer):
        start, index = index, start
    return places.pointed_at(pointers.moved(pointer(start), number(index), node.type), node.type)


def _swizzle(context: Context, node: Node) -> Place:
    lanes = places.parts_of(calls.object_of(context, node.operands[0]))
    indices = picked_lanes(context.swizzle(node) or "", len(lanes))
    if len(lanes) in indices:
        lanes.append(places.holding(context, "padding", lanes[0].type, places.zero(lanes[0].type)))
    picked = [lanes[index] for index in indices]
    return Parts(tuple(picked), node.type) if isinstance(node.type, VectorOf) else picked[0]
