"""Declarations, in CUDA C++.

__kernel void k(...)                 ->  __global__ void k(...)
__local float tile[64], *row;        ->  __shared__ float tile[64]; float *row;
struct { int count; float8 sums; }   ->  struct { int count; long :64; ... float8 sums; }
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from tilewright.emulator.usertext.opencl.editor import Editor
from tilewright.emulator.usertext.opencl.types import kind_of, spelt
from tilewright.frontend.memory.inputs import is_local_memory, is_read_only
from tilewright.frontend.syntax import libclang
from tilewright.frontend.syntax.tree import Node

_ATTRIBUTE = ("__attribute__", "__attribute")
_ASSIGNED = "typedef "
_LABELS = ("LABEL_STMT", "CASE_STMT", "DEFAULT_STMT")
_OF_LAYOUT = {"aligned", "packed"}
_LARGEST_ALIGNMENT = 16  # of the vectors in opencl_vectors.h


@dataclass
class _TopLevel:
    """A function's definition, or all that is declared up to one semicolon."""

    first: int
    last: int
    nodes: list[Node] = field(default_factory=list)


def keep_only_kernel(editor: Editor, declared: list[Node], entry: str) -> list[Node]:
    """Erases what the kernel doesn't reach, which need not compile. Returns the rest.

    `entry` may name several kernels, with spaces between.
    """
    parts = _top_level(editor, declared)
    part_at = {place: part for part in parts for place in range(part.first, part.last + 1)}
    wanted = set(entry.split())
    pending = [p for p in parts if any(_is_function(node, wanted) for node in p.nodes)]
    for part in pending:
        editor.put_before(part.first, "__global__ ")
    # Clang's tree doesn't show where a global sampler is used.
    pending += [p for p in parts if kind_of(p.nodes[-1].cursor.type) == "OCLSAMPLER"]
    reached = {part.first for part in pending}
    while pending:
        uses = (use for node in pending.pop().nodes for use in node.descendants())
        for place in (place for use in uses for place in _places_named(editor, use)):
            if (found := part_at.get(place)) and found.first not in reached:
                reached.add(found.first)
                pending.append(found)
    for place in range(len(editor.words)):
        if place not in part_at or part_at[place].first not in reached:
            editor.new[place] = ""
    return [node for part in parts if part.first in reached for node in part.nodes]


def _is_function(node: Node, names: set[str]) -> bool:
    return node.kind == "FUNCTION_DECL" and node.name in names


def _top_level(editor: Editor, declared: list[Node]) -> list[_TopLevel]:
    ending_at = defaultdict(list)
    for node in declared:
        last = editor.last(node)
        is_definition = node.kind == "FUNCTION_DECL" and editor.words[last] == "}"
        end = last if is_definition else editor.next_outside_brackets(last + 1, [";", "{"])
        end = editor.partner.get(end, end) if not is_definition else end
        ending_at[min(end, len(editor.words) - 1)].append(node)
    parts = []
    for last, nodes in ending_at.items():
        first = min(map(editor.first, nodes))
        while first and editor.words[first - 1] not in (";", "}"):  # attributes and qualifiers
            first -= 1
        parts.append(_TopLevel(first, last, nodes))
    return parts


def _places_named(editor: Editor, use: Node) -> list[int]:
    if use.kind not in ("DECL_REF_EXPR", "TYPE_REF"):
        return []
    named = (node for node in (use.referenced, use.definition) if node and not node.is_ours)
    return [editor.place_at(node.cursor.location.offset) for node in named]


def drop_attributes(editor: Editor) -> None:
    """But for those that move a struct's members."""
    for place, word in enumerate(editor.words):
        last = editor.partner.get(place + 1, place) if word in _ATTRIBUTE else place
        if last > place and not _OF_LAYOUT & {it.strip("_") for it in editor.words[place:last]}:
            editor.replace(place, last)


def revise_declaration(editor: Editor, node: Node) -> None:
    match node.kind:
        case "COMPOUND_STMT":
            _revise_variables(editor, node)
        case "STRUCT_DECL" | "UNION_DECL" if node.cursor.is_definition():
            _pad(editor, node)
        case "TYPEDEF_DECL":
            _own_vector_type(editor, node)


def _revise_variables(editor: Editor, block: Node) -> None:
    labels = [place for place, it in enumerate(block.children) if it.kind in _LABELS]
    for place, statement in enumerate(block.children):
        if statement.kind != "DECL_STMT":
            continue
        variables = [child for child in statement.children if child.kind == "VAR_DECL"]
        may_be_skipped = bool(labels) and place < labels[-1]
        marks = [_storage(editor, variable, may_be_skipped) for variable in variables]
        if any(marks):
            _declare_apart(editor, statement, variables, marks)


def _storage(editor: Editor, variable: Node, may_be_skipped: bool) -> str:
    """C++ allows no jump past an initialiser, so such a variable is assigned to instead."""
    if is_local_memory(variable.cursor.type):
        return "__shared__ "
    if not may_be_skipped or variable.initialiser is None:
        return ""
    if is_read_only(variable.cursor.type) and libclang.evaluate(variable.cursor) is not None:
        return "static "
    if kind_of(variable.cursor.type).endswith("ARRAY"):
        return ""
    place = editor.place_at(variable.cursor.location.offset)
    name, editor.new[place] = editor.new[place], f"tw_type_{place}"
    equals = editor.first(variable.initialiser) - 1
    editor.new[equals] = f"; tw_cl::Mutable<tw_type_{place}>::Type {name}; {name} ="
    return _ASSIGNED


def _declare_apart(
    editor: Editor, statement: Node, variables: list[Node], marks: list[str]
) -> None:
    first, name = editor.first(statement), editor.place_at(variables[0].cursor.location.offset)
    specifiers = " ".join(
        editor.new[first : min(name, editor.next_outside_brackets(first, ["*", ";"]))]
    )
    record = statement.children[0]
    if record.kind in ("STRUCT_DECL", "UNION_DECL") and editor.words[editor.last(record)] == "}":
        specifiers = f"tw_record_{first}"
        editor.put_before(first, "typedef ")
        editor.put_before(editor.last(record) + 1, f" {specifiers}; {marks[0]}{specifiers} ")
    else:
        editor.put_before(first, marks[0])
    for variable, (mark, following) in zip(variables, pairwise(marks), strict=False):
        if mark != following or mark == _ASSIGNED:
            comma = editor.next_outside_brackets(editor.last(variable) + 1, [","])
            editor.new[comma] = f"; {following}{specifiers} "


def _pad(editor: Editor, record: Node) -> None:
    """Bit-fields without names take no part in an initialiser."""
    layout = record.cursor.type
    if layout.get_align() <= _LARGEST_ALIGNMENT:
        return
    if record.kind == "UNION_DECL":
        editor.new[editor.last(record)] = f"char tw_bytes[{layout.get_size()}]; }}"
        return
    members = list(layout.get_fields())
    starts = [*(member.get_field_offsetof() // 8 for member in members), layout.get_size()]
    for member, (start, following) in zip(members, pairwise(starts), strict=True):
        if (gap := following - start - member.type.get_size()) >= _LARGEST_ALIGNMENT:
            end = editor.next_outside_brackets(editor.last(record.node_for(member)) + 1, [";"])
            editor.new[end] += " long :64;" * (gap // 8)


def _own_vector_type(editor: Editor, typedef: Node) -> None:
    first = editor.first(typedef)
    end = editor.next_outside_brackets(first, [";"])
    if "ext_vector_type" in editor.words[first:end]:
        name = editor.new[editor.place_at(typedef.cursor.location.offset)]
        editor.replace(first, end - 1, f"typedef {spelt(typedef.cursor.type)} {name}")
