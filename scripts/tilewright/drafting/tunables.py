"""Proposes the macros of a kernel that look as if they changed its speed and not its result.

Structure can't tell a tile's width from a row's, so a macro must have both the use and the name of
a tile or a block. `run` still checks each setting against the present one.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import prod

from tilewright.analysis.effects import closure, target_of
from tilewright.drafting.extents import Extents
from tilewright.drafting.inspecting.attempts import Attempt
from tilewright.drafting.macro_uses import MacroUses
from tilewright.frontend.parse import Parsed
from tilewright.ir import MAX_THREADS_PER_BLOCK, Kernel, LaunchValue, Load, Space, Store, Var, Warp
from tilewright.ir.walk import nodes_of, statements, subexpressions

_UNROLLS = (1, 2, 4, 8)
_SHARED_BYTES = 48 << 10
_WARP = 32


@dataclass(frozen=True)
class Tunables:
    values: Mapping[str, tuple[int, ...]]
    constraints: tuple[str, ...] = ()
    block: tuple[str, ...] = ()  # in terms of the macros, where the kernel shows that


def proposed_lines(attempt: Attempt) -> list[str]:
    """Comments for the kernel's entry in a config, which are YAML once their `# ` is removed."""
    found = tunables_of(attempt)
    if not found.values:
        return []
    values = ", ".join(f"{name}: {list(it)}" for name, it in found.values.items())
    lines = ["## These macros look tunable. If the launch depends on one, write it in its terms."]
    if found.block:
        lines.append(f"## Here that means `block: [{', '.join(found.block)}]`.")
    lines.append(f"# parameters: {{{values}}}")
    if found.constraints:
        lines.append(f"""# constraints: ["{'", "'.join(found.constraints)}"]""")
    return lines


def tunables_of(attempt: Attempt) -> Tunables:
    parsed = attempt.finding.outcome
    assert isinstance(parsed, Parsed)
    text = MacroUses(parsed, attempt.flags.define)
    unrolls = {name: it for name, it in text.numbers.items() if text.only_unrolls(name)}
    tiles = {
        name: value
        for name, value in text.numbers.items()
        if name not in unrolls and text.is_tile(name) and not _depends_on_block(parsed.kernel)
    }
    block = _block(parsed.kernel, tiles, text)
    values = {name: tuple(sorted({*_UNROLLS, value})) for name, value in unrolls.items()}
    values |= {name: _values(name, tiles, block, text, parsed.kernel) for name in tiles}
    values = {name: it for name, it in values.items() if len(it) > 1}
    constraints = list(text.divisions(tiles.keys() & values.keys()))
    if len(values.keys() & set(block)) > 1:
        constraints.append(f"{' * '.join(block)} <= {MAX_THREADS_PER_BLOCK}")
    is_shown = values.keys() >= set(block) and not any(map(text.is_stepped_through, tiles))
    return Tunables(values, tuple(dict.fromkeys(constraints)), block * is_shown)


def _depends_on_block(kernel: Kernel) -> bool:
    """Whether it stores one result for each block, or one that threads computed together."""
    shared = kernel.buffers_in(Space.SHARED)
    inputs = defaultdict[str, set[str]](set)
    for stmt in statements(kernel.body):
        if isinstance(stmt, Store):
            inputs[stmt.array] |= _names(subexpressions(stmt.value))
        elif target := target_of(stmt):
            inputs[target.name] |= _names(nodes_of(stmt)) | (
                {"warp."} if isinstance(stmt, Warp) else set()
            )

    def behind(names: set[str]) -> set[str]:
        return closure(names, lambda name: inputs.get(name, ()))

    together = {"warp.", *(name for name in shared if behind(inputs[name]) & shared)}
    outputs = {parameter.name for parameter in kernel.parameters}
    for store in (
        it for it in statements(kernel.body) if isinstance(it, Store) and it.array in outputs
    ):
        place = behind(_names(subexpressions(store.index)))
        if behind(_names(subexpressions(store.value))) & together or (
            "blockIdx." in place and "threadIdx." not in place
        ):
            return True
    return False


def _names(nodes: Iterator[object]) -> set[str]:
    """Of variables and arrays. That of a launch value ends in a dot, which no other can."""
    found = set()
    for node in nodes:
        if isinstance(node, Var | LaunchValue):
            found.add(node.name + "." * isinstance(node, LaunchValue))
        elif isinstance(node, Load):
            found.add(node.array)
    return found


def _block(kernel: Kernel, tiles: Mapping[str, int], text: MacroUses) -> tuple[str, ...]:
    """Each axis as the macro that it equals, or else as a number."""
    extents, block = Extents(kernel), []
    for axis in extents.axes:
        equal = [name for name, value in tiles.items() if value == extents.required_block.get(axis)]
        equal.sort(key=lambda name: axis not in text.block_axes(name))
        block.append(equal[0] if equal else str(extents.block[axis]))
    return tuple(block)


def _values(
    name: str, tiles: Mapping[str, int], block: tuple[str, ...], text: MacroUses, kernel: Kernel
) -> tuple[int, ...]:
    """Those near the present one that keep a block within a GPU's limits."""
    present = tiles[name]
    shared = (it for it in kernel.buffers if it.space is Space.SHARED)
    used = sum((it.size or 0) * it.type.size for it in shared)

    def fits(value: int) -> bool:
        threads = prod(value if it == name else tiles.get(it) or int(it) for it in block)
        is_block = name not in block or _WARP <= threads <= MAX_THREADS_PER_BLOCK
        return is_block and used * (value / present) ** text.array_axes(name) <= _SHARED_BYTES

    halves = [present // factor for factor in (4, 2) if present % factor == 0]
    halves = [value for value in halves if value >= text.threads_needed(name)]
    return tuple(sorted({present, *filter(fits, [*halves, 2 * present, 4 * present])}))
