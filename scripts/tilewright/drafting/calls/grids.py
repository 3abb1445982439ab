"""Finds the formula by which a caller has most likely worked out its number of blocks.

Tuned code never relies on it, as it is given each call's own launch. The formula lets the launch
follow when the kernel is checked at other sizes, and when the winner is loaded without a launch.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from tilewright.analysis.indices.polynomial import Polynomial, is_size
from tilewright.diagnostics import ConfigError
from tilewright.drafting.accesses import is_of_launch, launch_atom
from tilewright.drafting.extents import Extents
from tilewright.problem.expressions import Number, evaluate_integer

_WARP = 32
_BORDERS = (0, -2, -1, 1, 2)
_FEWEST_BLOCKS = 3  # Fewer equal some argument by chance.


def blocks_formula(
    extents: Extents, axis: int, blocks: int, width: str, names: Mapping[str, Number]
) -> str | None:
    """`width` is the block's, and `names` has the integer arguments and what `width` names."""

    def matching(count: str, per_block: str) -> str | None:
        for text in _roundings(count, per_block):
            with suppress(ConfigError):
                if evaluate_integer(text, names) == blocks:
                    return text
        return None

    guarded = list(_guarded_counts(extents, axis, width))
    for border in _BORDERS:
        for count, per_block in guarded:
            if text := matching((count + border).text(), per_block):
                return text
    if guarded or blocks < _FEWEST_BLOCKS:
        return None
    shares = [width, "1", *[str(warps) for warps in [_warps(width, names)] if warps]]
    found = {matching(name, share) for name in names if name != width for share in shares} - {None}
    return found.pop() if len(found) == 1 else None


def _warps(width: str, names: Mapping[str, Number]) -> int:
    return evaluate_integer(width, names) // _WARP


def _guarded_counts(extents: Extents, axis: int, width: str) -> Iterator[tuple[Polynomial, str]]:
    """What a guard holds the axis to, and how much of that each block takes."""
    unit, count = extents.counts[axis] if axis in extents.axes else ("", None)
    if count is not None and count.terms:
        yield count, width if unit == "threads" else "1"
    block = launch_atom("blockIdx", axis)
    for guard in dict.fromkeys(g for access in extents.accesses.found for g in access.guards):
        step, limit = guard.stride(block), -guard.partition(is_size)[0]
        if not step.terms and step.constant > 0 and limit.terms and not is_of_launch(limit):
            yield limit, str(step.constant)


def _roundings(count: str, per_block: str) -> Iterator[str]:
    if per_block == "1":
        yield count
        return
    whole = count if count.isidentifier() else f"({count})"
    spare = int(per_block) - 1 if per_block.isdecimal() else f"{per_block} - 1"
    yield f"({count} + {spare}) / {per_block}"
    yield f"{whole} / {per_block} + 1"
