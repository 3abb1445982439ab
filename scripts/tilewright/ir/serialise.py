"""A kernel as a flat table, a row a node, and back.

Rows name the IR's classes and fields, so a field added later with a default still reads old tables.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum
from typing import Any, get_args

from tilewright.diagnostics import Position
from tilewright.ir.convention import Convention, Field, GpuArray, Record, Texture
from tilewright.ir.expressions import Expr
from tilewright.ir.kernel import Buffer, Kernel, Member, Parameter, Space
from tilewright.ir.statements import Binding, Stmt, Wave
from tilewright.ir.types import Scalar, Vector

_NODES = {
    kind.__name__: kind
    for kinds in (
        (Kernel, Parameter, Member, Buffer, Vector, *get_args(Expr), *get_args(Stmt)),
        (Convention, Record, Field, Texture, GpuArray, Wave),
    )
    for kind in kinds
}
_ENUMS: dict[str, type[Enum]] = {
    "type": Scalar,
    "element": Scalar,
    "space": Space,
    "binding": Binding,
}


@dataclass(frozen=True)
class NodeRow:
    """Parents come before their children, and siblings are in order."""

    id: int
    parent: int | None
    role: str  # the parent's field that holds this node
    kind: str
    attributes: str  # JSON: the fields that are not nodes, and [] for each that lists nodes
    file: str | None
    line: int | None
    column: int | None


def kernel_to_rows(kernel: Kernel) -> list[NodeRow]:
    rows: list[NodeRow] = []
    pending: list[tuple[Any, int | None, str]] = [(kernel, None, "")]
    while pending:
        node, parent, role = pending.pop()
        attributes, children = _split(node)
        at = getattr(node, "position", None)
        place = (at.file, at.line, at.column) if at else (None, None, None)
        pending += [(child, len(rows), name) for name, child in reversed(children)]
        rows.append(
            NodeRow(len(rows), parent, role, type(node).__name__, json.dumps(attributes), *place)
        )
    return rows


def _split(node: Any) -> tuple[dict[str, Any], list[tuple[str, Any]]]:
    attributes: dict[str, Any] = {}
    children: list[tuple[str, Any]] = []
    for name in (field.name for field in fields(node) if field.name != "position"):
        value = getattr(node, name)
        if is_dataclass(value):
            children.append((name, value))
        elif isinstance(value, tuple) and value and is_dataclass(value[0]):
            attributes[name] = []
            children += [(name, item) for item in value]
        else:
            attributes[name] = value.value if isinstance(value, Enum) else value
    return attributes, children


def kernel_from_rows(rows: Iterable[NodeRow]) -> Kernel:
    children: dict[int | None, list[tuple[str, Any]]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: -row.id):
        children[row.parent].append((row.role, _node(row, children.pop(row.id, []))))
    ((_, kernel),) = children[None]
    assert isinstance(kernel, Kernel)
    return kernel


def _node(row: NodeRow, children_last_first: list[tuple[str, Any]]) -> Any:
    values = json.loads(row.attributes)
    values |= {name: _ENUMS[name](value) for name, value in values.items() if name in _ENUMS}
    for role, child in reversed(children_last_first):
        if role in values:
            values[role].append(child)
        else:
            values[role] = child
    if row.file is not None and row.line is not None and row.column is not None:
        values["position"] = Position(row.file, row.line, row.column)
    return _NODES[row.kind](
        **{name: tuple(v) if isinstance(v, list) else v for name, v in values.items()}
    )
