"""Finds small, ragged sizes at which a whole grid can be watched in a moment.

At the configured sizes, tiles often divide the grid exactly and hide mistakes at its edges.
"""

from collections.abc import Collection, Iterator, Mapping, Set
from dataclasses import replace
from itertools import count

from tilewright.diagnostics import ConfigError
from tilewright.problem.expressions import behind, names_in
from tilewright.problem.spec import KernelSpec
from tilewright.verify.cases import Case
from tilewright.verify.inputs import Inputs
from tilewright.verify.original.runner import OriginalRunner, Unsound
from tilewright.verify.room import NoRoom

# Each step is a size and the work that it may take. Spanning two wide tiles is worth more.
_CHEAP, _DEAR = 8_000_000, 100_000_000
_STEPS = (
    *((size, _CHEAP) for size in (600_000, 70_000, 4_200, 1_100)),
    *((size, _DEAR) for size in (270, 130, 66, 34, 16)),
)
_MOST_BYTES = 32 << 20


def small_case(runner: OriginalRunner, full: Inputs, kept: Set[str]) -> Case | None:
    """The largest affordable one in which the original is sound and writes something."""
    for scalars, most_work in _proposals(shrinkable(full.spec, kept)):
        inputs = replace(full, scalars=scalars)
        try:
            if inputs.bytes > _MOST_BYTES or runner.profile(inputs).work > most_work:
                continue
            case = runner.watched_case(inputs)
        except (Unsound, ConfigError, NoRoom):
            continue
        if case.outputs:
            return case
    return None


def sizing_files(spec: KernelSpec, arrays: Collection[str] | None = None) -> set[str]:
    """The scalars that size those of `arrays` that come from files, or all of them."""
    chosen = (it for name, it in spec.arrays.items() if arrays is None or name in arrays)
    axes = (axis for array in chosen if array.file for axis in array.shape)
    return behind(set().union(*map(names_in, axes)), spec.derived)


def unknown_lengths(spec: KernelSpec) -> set[str]:
    """The implied lengths of arrays, where no formula says how they follow the other scalars."""
    launch = {*(spec.launch.grid or ()), *spec.launch.block}
    return set(spec.implied) - launch - spec.derived.keys()


def shrinkable(spec: KernelSpec, kept: Set[str]) -> dict[str, int]:
    """The scalars that size the grid or an array, but no block, and are not `kept`."""
    launch, arrays = spec.launch, spec.arrays.values()
    sizing = [*(launch.threads or launch.grid or ()), *(text for a in arrays for text in a.extents)]
    of_block = behind(set().union(*map(names_in, launch.block)), spec.derived)
    fixed = of_block.union(spec.fixed, kept, unknown_lengths(spec))
    direct = set().union(*map(names_in, sizing))
    whole = {name for name, value in spec.scalars.items() if isinstance(value, int)}
    roots = (behind(direct, spec.derived) & whole) - spec.derived.keys()
    # A name that whole numbers define follows them, as it does in a call.
    names = {name for name in direct if not behind([name], spec.derived) & roots}
    names = (names | roots) - fixed
    return {name: int(value) for name, value in spec.scalars.items() if name in names}


def _proposals(scalars: Mapping[str, int]) -> Iterator[tuple[dict[str, int], int]]:
    """Distinct primes first; then powers of two, for kernels that need whole tiles."""
    for size, most_work in _STEPS:
        pairs = zip(
            (name for name in scalars if scalars[name] > size), primes_from(size), strict=False
        )
        if smaller := {name: prime for name, prime in pairs if prime < scalars[name]}:
            yield smaller, most_work
    for size, most_work in _STEPS:
        power = 1 << size.bit_length() - 1
        if smaller := {name: power for name in scalars if scalars[name] > power}:
            yield smaller, most_work


def primes_from(start: int) -> Iterator[int]:
    return (n for n in count(start) if all(n % factor for factor in range(2, int(n**0.5) + 1)))
