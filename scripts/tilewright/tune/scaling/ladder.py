"""Chooses the sizes at which a winner is timed. All the data's sizes move by one factor.

N = 512 in a matrix product gives 32, 67, 128, 257, 512, 727 and 1024.
"""

from collections.abc import Iterable
from dataclasses import replace
from math import gcd, inf, log2

from tilewright.diagnostics import ConfigError
from tilewright.ir import For, While
from tilewright.ir.walk import statements
from tilewright.problem.expressions import behind, names_in
from tilewright.schedule.versions import SMALL
from tilewright.verify.inputs import Inputs
from tilewright.verify.original.program_sizes import ProgramSizes
from tilewright.verify.original.small_sizes import (
    primes_from,
    shrinkable,
    sizing_files,
    unknown_lengths,
)
from tilewright.verify.stress.flow import Flow

Sizes = dict[str, int]
Rung = list[Sizes]  # Later ones stand in where the kernel is unsound at the first.

# Each is a share of the tuned size's bytes, and whether its sizes are primes.
SMALLER = ((1 / 4, True), (1 / 16, False), (1 / 64, True), (1 / 256, False))
LARGER = ((2, True), (4, False))
_INNER = 16  # A size this many times below the largest is a width, and no size of the data.
_KEPT_UNIT = 16  # Round sizes stay multiples of this, as wide accesses need.


class Ladder:
    """`assumed` are the scalars that the winner fixes, such as the width of a halo."""

    def __init__(self, inputs: Inputs, assumed: Iterable[str] = ()) -> None:
        self._inputs = inputs
        lengths = {name: n for name, n in _lengths(inputs).items() if n > SMALL}
        lengths = {name: lengths[name] for name in lengths if name not in set(assumed)} or lengths
        order = sorted(lengths, key=lambda name: -lengths[name])
        self.tuned = {n: lengths[n] for n in order if lengths[n] * _INNER >= lengths[order[0]]}

    def rungs(self, steps: Iterable[tuple[float, bool]], *, may_be_ragged: bool) -> list[Rung]:
        halved = self.bytes_at({name: n // 2 for name, n in self.tuned.items()})
        axes = max(log2(self._inputs.bytes / halved), 1) if 0 < halved < inf else 1
        found = []
        for share, is_ragged in steps:
            factor = share ** (1 / axes)
            ragged = [self._primes(factor)] if is_ragged and may_be_ragged else []
            found.append([*ragged, self._round(factor)])
        return found

    def bytes_at(self, sizes: Sizes) -> float:
        try:
            return replace(self._inputs, scalars=sizes).bytes
        except ConfigError:  # No call can have them.
            return inf

    def _primes(self, factor: float) -> Sizes:
        """Equal sizes stay equal, as a kernel may take its matrices to be square."""
        return {n: next(primes_from(max(round(v * factor), 2))) for n, v in self.tuned.items()}

    def _round(self, factor: float) -> Sizes:
        def scaled(size: int) -> int:
            exact = max(int(size * 2 ** round(log2(factor))), 1)
            return exact - exact % gcd(size, _KEPT_UNIT) or exact

        return {name: scaled(size) for name, size in self.tuned.items()}


def _lengths(inputs: Inputs) -> Sizes:
    """The arguments that size the arrays and the work, and that a call may change."""
    spec, kernel = inputs.spec, inputs.kernel
    grid = spec.launch.threads or spec.launch.grid or ()
    if unknown_lengths(spec) or set(grid).intersection(spec.implied) - spec.derived.keys():
        return {}  # Nothing says how those would follow.
    flow = Flow(kernel)
    kept = _of_stored_indices(inputs, flow)
    if kernel.is_program:
        free = ProgramSizes(inputs).lengths
    else:
        # With a grid and loops that ignore it, larger arrays would bring no more work.
        working = set().union(*map(names_in, grid)) | _of_loops(inputs, flow)
        working = behind(working, spec.derived)
        free = {name: n for name, n in shrinkable(spec, kept).items() if name in working}
    return {p.name: free[p.name] for p in kernel.parameters if p.name in free.keys() - kept}


def _of_loops(inputs: Inputs, flow: Flow) -> set[str]:
    loops = (it for it in statements(inputs.kernel.body) if isinstance(it, While | For))
    return flow.behind(it.condition if isinstance(it, While) else it.count for it in loops)


def _of_stored_indices(inputs: Inputs, flow: Flow) -> set[str]:
    """Indices from a file suit only the sizes that they were made for."""
    spec, indexing = inputs.spec, flow.indexing()
    if not any(array.file and name in indexing for name, array in spec.arrays.items()):
        return set()
    indexed = flow.indexed_by_data()
    axes = (axis for name, it in spec.arrays.items() if name in indexed for axis in it.extents)
    return sizing_files(spec) | behind(set().union(*map(names_in, axes)), spec.derived)
