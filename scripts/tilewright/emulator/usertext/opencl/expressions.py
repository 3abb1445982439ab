"""Expressions that C++ has no syntax for, or gives another meaning.

(complex)(a, b)         ->  Vector<float, 2>{a, b}
v.xy = w.hi.yx          ->  v.set<0, 1>() = w.get<3, 2>()
v > 0 ? v : w           ->  choose(v > Vector<float, 4>(0), v, w)
bits << n               ->  bits << (n & 31)
convert_int4_sat(v)     ->  convert<int, true, Rounding::rtz>(v)
"""

import re
from collections.abc import Callable

from tilewright.emulator.usertext.opencl import types
from tilewright.emulator.usertext.opencl.editor import Editor
from tilewright.emulator.usertext.opencl.types import is_vector, kind_of, spelt
from tilewright.frontend.builtins.opencl_memory import points_to_local_memory
from tilewright.frontend.lowering.conversions import spreads_true_as_all_bits
from tilewright.frontend.lowering.operators import is_update
from tilewright.frontend.syntax import libclang
from tilewright.frontend.syntax.outline import picked_lanes, pointee_of
from tilewright.frontend.syntax.tree import Node

_CONVERSION = re.compile(r"convert_[a-z]+\d*(_sat)?(?:_(rt[ezpn]))?")
_OF_HALVES = re.compile(r"(vload|vstore)(a?)_half(\d*)(?:_(rt[ezpn]))?")
_PADDING = -1  # the lane that `.hi` and `.odd` of three lanes lack
_PLACES = ("DECL_REF_EXPR", "MEMBER_REF_EXPR", "ARRAY_SUBSCRIPT_EXPR", "UNARY_OPERATOR")


class Expressions:
    """Parents are revised before their children."""

    def __init__(self, editor: Editor, may_fuse_at: Callable[[int], bool]) -> None:
        self.editor, self.may_fuse_at = editor, may_fuse_at
        self._assigned: set[Node] = set()
        self._inner_swizzles: set[Node] = set()

    def revise(self, node: Node, parent: Node) -> list[Node]:
        """Returns the children that are still in the text."""
        editor, data = self.editor, node.cursor.type
        if kind_of(data) == "OCLSAMPLER":  # For a global one, clang gives its initialiser.
            return []
        if is_update(node):
            self._assigned.add(node.operands[0].without_parentheses)
        if (
            node.kind in _PLACES
            and is_vector(data)
            and data.get_canonical().is_volatile_qualified()
        ):
            editor.wrap(node, "tw_cl::plain(", ")")
        match node.kind:
            case "UNEXPOSED_EXPR" if self._is_swizzle(node):
                self._swizzle(node)
            case "UNEXPOSED_EXPR" if len(node.operands) == 1:
                self._conversion(node, parent)
            case "CSTYLE_CAST_EXPR" if is_vector(data):
                editor.wrap(node, "(", ")")  # `(float4)(x).y` is a lane of the vector
                self._spread_true(node, parent)
            case "COMPOUND_LITERAL_EXPR" if is_vector(data):
                opening = editor.partner[editor.first(node)] + 1
                editor.replace(editor.first(node), opening, f"({spelt(data)}{{")
                editor.new[editor.partner[opening]] = "})"
            case "ARRAY_SUBSCRIPT_EXPR" if is_vector(node.operands[0].cursor.type):
                editor.wrap(node.operands[0], "", ".at")
            case "CONDITIONAL_OPERATOR" if is_vector(node.operands[0].cursor.type):
                self._choice_by_lane(node)
            case "BINARY_OPERATOR" | "COMPOUND_ASSIGNMENT_OPERATOR":
                self._operator(node)
            case "CALL_EXPR" if node.name.startswith("__builtin_"):
                return []  # INFINITY and NAN, whose ranges are wrong
            case "CALL_EXPR":
                self._call(node)
            case "CXX_UNARY_EXPR" if (size := libclang.evaluate(node.cursor)) is not None:
                editor.replace(editor.first(node), editor.last(node), f"{size}ul ")
                return []
        return node.children

    def _cast(self, node: Node) -> None:
        if types.has_name(node.cursor.type) or types.scalar_in(node.cursor.type):
            self.editor.wrap(node, f"(({spelt(node.cursor.type)})(", "))")

    def _conversion(self, node: Node, parent: Node) -> None:
        """C++ converts numbers as C does, but for those in braces and for enums."""
        new, old = node.cursor.type, node.operands[0].cursor.type
        kinds = kind_of(new), kind_of(old)
        if kinds == ("POINTER", "POINTER"):
            differs = len({spelt(each.get_canonical().get_pointee()) for each in (new, old)}) > 1
        elif kinds == ("EXTVECTOR", "EXTVECTOR"):
            differs = spelt(new) != spelt(old)
        else:
            is_number_in_braces = parent.kind == "INIT_LIST_EXPR" and types.scalar_in(new)
            is_special = "EXTVECTOR" in kinds or "ENUM" in kinds or is_number_in_braces
            # On a device without `double`, 0.1 is a float.
            is_special = is_special or node.operands[0].kind == "FLOATING_LITERAL"
            differs = kinds[0] != kinds[1] and bool(is_special)
        if differs:
            self._cast(node)
        if is_vector(new):
            self._spread_true(node, parent)

    def _spread_true(self, node: Node, parent: Node) -> None:
        if spreads_true_as_all_bits(node, parent):
            self.editor.wrap(node.operands[-1], "(-int(", "))")

    def _is_swizzle(self, node: Node) -> bool:
        if node.kind != "UNEXPOSED_EXPR" or len(node.operands) != 1:
            return False
        after, last = self.editor.last(node.operands[0]) + 1, self.editor.last(node)
        return after < last and self.editor.words[after:last] in (["."], ["-", ">"])

    def _swizzle(self, node: Node) -> None:
        """A swizzle of a swizzle becomes one, which can be assigned to."""
        if node in self._inner_swizzles:
            return
        chain = [node]
        while self._is_swizzle(inner := chain[-1].operands[0].without_parentheses):
            self._inner_swizzles.add(inner)
            chain.append(inner)
        vector = chain[-1].operands[0].cursor.type.get_canonical()
        is_pointer = not is_vector(vector)
        lanes = list(range((pointee_of(vector) if is_pointer else vector).element_count))
        for swizzle in reversed(chain):
            last = self.editor.last(swizzle)
            picked = picked_lanes(self.editor.words[last], len(lanes))
            lanes = [lanes[lane] if lane < len(lanes) else _PADDING for lane in picked]
            self.editor.replace(self.editor.last(swizzle.operands[0]) + 1, last, "[0]" * is_pointer)
            is_pointer = False
        listed, verb = ", ".join(map(str, lanes)), "set" if node in self._assigned else "get"
        access = f".at[{listed}]" if len(lanes) == 1 else f".{verb}<{listed}>()"
        self.editor.new[self.editor.last(node)] = access

    def _choice_by_lane(self, node: Node) -> None:
        mask, yes, _ = node.operands
        self.editor.wrap(node, "tw_cl::choose(", ")")
        self.editor.new[self.editor.last(mask) + 1] = ", ("
        self.editor.new[self.editor.last(yes) + 1] = "),"

    def _operator(self, node: Node) -> None:
        sign, (left, right), data = node.operator.removesuffix("="), node.operands, node.cursor.type
        scalar = types.scalar_in(data)
        if node.operator in ("<<", ">>", "<<=", ">>=") and not is_vector(data):
            bits = 8 * max(left.cursor.type.get_size(), 4)
            self.editor.wrap(right, "((", f") & {bits - 1})")
        elif sign in ("+", "-", "*") and scalar and scalar.is_float:
            is_free = self.may_fuse_at(self.editor.tokens[self.editor.first(right)].start)
            if not is_free and libclang.evaluate(node.cursor) is None:
                self.editor.wrap(right, f"tw_cl::unfused<{spelt(right.cursor.type)}>(", ")")

    def _call(self, node: Node) -> None:
        """Exact types of arguments make C++ choose the overload that clang did."""
        callee = node.referenced
        if callee is None:
            return
        is_built_in = callee.definition is None or callee.definition.body is None
        if is_built_in:
            place = self.editor.words.index(callee.name, self.editor.first(node))
            self.editor.new[place] = _built_in(callee.name, node)
        if is_built_in or callee.has("UNEXPOSED_ATTR"):
            for argument in node.arguments:
                data = argument.cursor.type
                if types.scalar_in(data) and kind_of(data) not in ("EXTVECTOR", "OCLSAMPLER"):
                    self._cast(argument)


def _built_in(name: str, call: Node) -> str:
    result = call.cursor.type
    if found := _CONVERSION.fullmatch(name):
        scalar = types.scalar_in(result)
        rounding = found[2] or ("rte" if scalar and scalar.is_float else "rtz")
        saturate = "true" if found[1] else "false"
        to = spelt(types.element_of(result))
        return f"tw_cl::convert<{to}, {saturate}, tw_cl::Rounding::{rounding}>"
    if name.startswith("__tw_as_"):
        return f"tw_cl::same_bits<{spelt(result)}>"
    if found := re.fullmatch(r"(vload|vstore)(\d+)", name):
        return f"tw_cl::{found[1]}<{found[2]}>"
    if found := _OF_HALVES.fullmatch(name):
        count = int(found[3] or 1)
        given = f"{count}, {4 if found[2] and count == 3 else count}"
        given += f", tw_cl::Rounding::{found[4] or 'rte'}" * (found[1] == "vstore")
        return f"tw_cl::{found[1]}_half<{given}>"
    if name == "async_work_group_strided_copy":
        return f"tw_cl::{name}<{int(points_to_local_memory(call.arguments[0]))}>"
    if found := re.fullmatch(r"(read|write)_image(f|i|ui)", name):
        element = {"f": "float", "i": "int", "ui": "unsigned"}[found[2]]
        return f"tw_cl::{found[1]}_image<{element}>"
    if name == "wait_group_events":
        return f"tw_cl_{name}"
    if name.endswith(("barrier", "fence")):
        return f"tw_cl_{name.rpartition('_')[2]}"
    return f"tw_cl::{name}"
