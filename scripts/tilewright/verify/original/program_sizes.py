"""The other sizes and numbers of steps at which a program is checked.

Each function gives the scalars that differ from the config's. The original may be unsound at any.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

from tilewright.diagnostics import ConfigError
from tilewright.ir import LaunchKernel, Parameter
from tilewright.ir.walk import statements
from tilewright.verify.inputs import Inputs
from tilewright.verify.original.small_sizes import primes_from, shrinkable, sizing_files
from tilewright.verify.stress.flow import Flow

Sizes = dict[str, int]

_LENGTHS = (70_000, 4_200, 1_100, 270, 130, 66, 34, 16, 6)
_FEW_STEPS = 5
_LEAST_SHARE = 1e-4
_MOST_MIDDLE_STEPS, _MOST_MIDDLE_BYTES = 41, 8 << 20


class ProgramSizes:
    """`steps` count the trips of host loops and shape no grid. `lengths` are the other sizes."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs, spec, flow = inputs, inputs.spec, Flow(inputs.kernel)
        launches = (it for it in statements(inputs.kernel.body) if isinstance(it, LaunchKernel))
        of_grids = flow.behind(axis for launch in launches for axis in launch.grid)
        # Any integer of a file may be an index, which would not suit other sizes.
        has_indices = any(inputs.given(p.name).file for p in inputs.parameters if _is_whole(p))
        of_files = sizing_files(spec) if has_indices else set()
        counts = flow.loop_control() - of_grids - of_files.union(spec.fixed, spec.derived)
        scalars = inputs.problem.scalars.items()
        self.steps = {name: n for name, n in scalars if name in counts and isinstance(n, int)}
        lengths = shrinkable(spec, of_files).items()
        self.lengths = {name: n for name, n in lengths if name not in self.steps}

    def with_steps(self, most: int) -> Sizes:
        return {name: most for name, n in self.steps.items() if n > most}

    def small(self) -> Iterator[Sizes]:
        """Largest first. Distinct primes; then powers of two, for those that need whole tiles."""
        found = chain(map(self._primes, _LENGTHS), map(self._powers, _LENGTHS))
        distinct = {tuple(sizes.items()): sizes | self.with_steps(_FEW_STEPS) for sizes in found}
        return filter(None, distinct.values())

    def middle(self, small: Mapping[str, int]) -> Sizes:
        """Large enough for wavefronts to engage, and as ragged as the `small` ones.

        Nothing watches its run, so no scalar exceeds the configured one.
        """
        steps = {
            name: min(n - 1 + n % 2, _MOST_MIDDLE_STEPS) for name, n in self.steps.items() if n
        }
        most_bytes, share = min(_MOST_MIDDLE_BYTES, self._inputs.bytes // 3), 0.7
        while True:
            lengths = {
                name: min(n, _like(small[name], max(int(n * share) + 12 * number, small[name])))
                for number, (name, n) in enumerate(self.lengths.items())
                if name in small
            }
            if share < _LEAST_SHARE or self.bytes_at(lengths | steps) <= most_bytes:
                return lengths | steps
            share *= 0.8

    def edges(self) -> list[Sizes]:
        """No step, one and a few; arrays of a few elements; and one short axis at a time."""
        few = self.with_steps(3)
        found = [self._primes(34) | dict.fromkeys(self.steps, n) for n in (0, 1, 2, 4, 11)]
        found += [self._powers(64) | dict.fromkeys(self.steps, n) for n in (0, 1, 2)]
        found += [dict.fromkeys(self.lengths, n) | few for n in (1, 2, 3)]
        found += [self._primes(5) | few]
        found += [self._primes(66) | few | {name: n} for name in self.lengths for n in (1, 3)]
        return list({tuple(sizes.items()): sizes for sizes in found if sizes}.values())

    def bytes_at(self, sizes: Sizes) -> float:
        try:
            return replace(self._inputs, scalars=sizes).bytes
        except ConfigError:  # No call can have them.
            return float("inf")

    def _primes(self, least: int) -> Sizes:
        names = (name for name, n in self.lengths.items() if n > least)
        pairs = zip(names, primes_from(least), strict=False)
        return {name: prime for name, prime in pairs if prime < self.lengths[name]}

    def _powers(self, most: int) -> Sizes:
        power = 1 << most.bit_length() - 1
        return {name: power for name, n in self.lengths.items() if n > power}


def _is_whole(array: Parameter) -> bool:
    return not all(part.type.is_float for part in array.members or (array,))


def _like(model: int, size: int) -> int:
    """A power of two if the model is one, and else a prime."""
    return 1 << size.bit_length() - 1 if model.bit_count() == 1 else next(primes_from(size))
