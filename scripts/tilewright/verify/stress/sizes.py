"""The other sizes at which a finalist's own code is checked: those where its edges lie."""

from collections.abc import Iterator
from dataclasses import replace

from tilewright.diagnostics import ConfigError
from tilewright.emit.emitted import Emitted
from tilewright.transforms.normalise.symbols import widest
from tilewright.verify.inputs import Inputs
from tilewright.verify.original.small_sizes import primes_from, sizing_files, unknown_lengths
from tilewright.verify.stress.flow import Flow

Sizes = dict[str, int]
MOST_CASES = 12
_FIRST_PRIME = 13
_MOST_BYTES, _MOST_THREADS = 8 << 20, 1 << 20
_UNITS = (1, 2, 4, 8, 16)  # Code for wide accesses takes only multiples.


def other_sizes(inputs: Inputs, emitted: Emitted) -> list[Sizes]:
    """Each gives the scalars that differ from the config's, and the code's guard admits it."""
    search = _Search(inputs, emitted)
    found = (sizes for sizes in search.proposals() if sizes and search.is_cheap(sizes))
    distinct = {tuple(sizes.items()): sizes for sizes in found}
    return list(distinct.values())[:MOST_CASES]


class _Search:
    def __init__(self, inputs: Inputs, emitted: Emitted) -> None:
        self.inputs, self.emitted, self.problem = inputs, emitted, inputs.problem
        spec, assumes = inputs.spec, emitted.specialisation
        # A file is cut to other sizes, but the indices that lead into it would not follow.
        kept = sizing_files(spec, Flow(inputs.kernel).indexed_by_data())
        kept = kept.union(spec.derived, unknown_lengths(spec))
        kept |= set(assumes.scalars if assumes else ())
        types = {parameter.name: parameter.type for parameter in inputs.kernel.parameters}
        names = [n for n in widest(self.problem).open if n not in kept and types[n].is_integer]
        self.configured = {name: int(self.problem.scalars[name]) for name in names}
        self.ranges = {name: types[name].limits for name in names}

    def proposals(self) -> Iterator[Sizes | None]:
        # Sizes keep their order, as a pivot must stay below the order of its matrix.
        primes = dict(
            zip(sorted(set(self.configured.values())), primes_from(_FIRST_PRIME), strict=False)
        )
        small = self.admitted({name: min(n, primes[n]) for name, n in self.configured.items()})
        if not small:
            return
        yield small
        yield self.admitted(dict.fromkeys(small, 1))
        yield from self.around_tiles(small)
        steering = Flow(self.inputs.kernel).loop_control()
        for name, (low, high) in self.ranges.items():
            yield {**small, name: 0} if self.admits({**small, name: 0}) else None
            for end in (low, high):
                last = self.last_admitted(small, name, end)
                yield {**small, name: last} if abs(last) < 1 << 10 or name not in steering else None

    def around_tiles(self, small: Sizes) -> Iterator[Sizes | None]:
        """Each size is once below, at and above a whole tile. All move at once if that is cheap."""
        tiles = {name: lengths[-1] for name, lengths in self.emitted.tiles.items() if name in small}
        for turn in range(3):
            near = {name: tiles[name] + (turn + n) % 3 - 1 for n, name in enumerate(tiles)}
            if (all_at_once := self.admitted(small | near)) and self.is_cheap(all_at_once):
                yield all_at_once
            elif turn < 2:
                yield from (
                    self.admitted({**small, name: n + 2 * turn - 1}) for name, n in tiles.items()
                )

    def admitted(self, sizes: Sizes) -> Sizes | None:
        """These, or else multiples that lie on the same side of a tile."""
        for unit in _UNITS:
            moved = {
                name: _rounded(n, unit) if not self.configured[name] % unit else n
                for name, n in sizes.items()
            }
            if self.admits(moved):
                return moved
        return None

    def last_admitted(self, sizes: Sizes, name: str, end: int) -> int:
        """The guard's own limit, on the way from this size to `end`."""
        good, bad = sizes[name], end
        if self.admits({**sizes, name: end}):
            return end
        while abs(bad - good) > 1:
            middle = (good + bad) // 2
            good, bad = (middle, bad) if self.admits({**sizes, name: middle}) else (good, middle)
        return good

    def admits(self, sizes: Sizes) -> bool:
        try:
            return self.emitted.serves(replace(self.inputs, scalars=sizes).problem, self.problem)
        except ConfigError:  # No call can have them.
            return False

    def is_cheap(self, sizes: Sizes) -> bool:
        inputs = replace(self.inputs, scalars=sizes)
        launch, usual = inputs.problem.launch, self.problem.launch
        most = max(
            _MOST_THREADS, usual.blocks * usual.threads_per_block * (launch.grid == usual.grid)
        )
        return inputs.bytes <= _MOST_BYTES and 0 < launch.blocks * launch.threads_per_block <= most


def _rounded(size: int, unit: int) -> int:
    return (
        size - size % unit if size % unit == unit - 1 and size > unit else -(-size // unit) * unit
    )
