"""Solves a sparse linear balance of species that flow into one another, as straight-line code.

    source[i] + Σ_j flow[i, j] x[j] = (leak[i] + Σ_k flow[k, i]) x[i]

The diagonal is never stored, but summed from what leaves a species (after Grassmann, Taksar and
Heyman, 1985). So nothing is subtracted, and a fast exchange between two species costs no digits.
"""

from collections.abc import Iterator, Mapping, Sequence, Set

from tilewright.chemistry.formulas import Lines, Real, call, choose, real, total

OUTSIDE = -1
Entry = tuple[int, int]  # (to, from). A source comes from `OUTSIDE`, and a leak goes there.

_LEAST_LOSS = 1e-290  # A species that loses less has no steady state, and is given 0.


def eliminate(
    lines: Lines, species: Sequence[int], entries: Mapping[Entry, Real]
) -> dict[int, Real]:
    flows = dict(entries)
    done: list[tuple[int, dict[int, Real], Real]] = []
    for pivot in _least_fill_first(species, flows):
        inflows = {j: flows.pop((i, j)) for i, j in list(flows) if i == pivot}
        outflows = {i: flows.pop((i, j)) for i, j in list(flows) if j == pivot}
        loss = lines.let(f"loss_{pivot}", total(outflows.values()))
        drains = call("fabs", loss) > _LEAST_LOSS
        lifetime = lines.let(f"lifetime_{pivot}", choose(drains, 1 / loss, 0))
        for i, outflow in ({OUTSIDE: real(0)} | outflows).items():
            share = choose(drains, outflow * lifetime, 1) if i == OUTSIDE else outflow * lifetime
            share = lines.let(f"share_{_name(i)}_{pivot}", share)
            for j, inflow in inflows.items():
                if i != j:
                    value = flows[i, j] + share * inflow if (i, j) in flows else share * inflow
                    flows[i, j] = lines.let(f"flow_{_name(i)}_{_name(j)}_via_{pivot}", value)
        done.append((pivot, inflows, lifetime))
    solution: dict[int, Real] = {}
    for pivot, inflows, lifetime in reversed(done):
        gain = total(flow if j == OUTSIDE else flow * solution[j] for j, flow in inflows.items())
        solution[pivot] = lines.let(f"steady_{pivot}", gain * lifetime)
    return solution


def _least_fill_first(species: Sequence[int], flows: Mapping[Entry, Real]) -> Iterator[int]:
    """Looks at `flows` anew for each answer."""
    left = list(species)
    while left:
        left.remove(best := min(left, key=lambda k: _fill(k, flows.keys())))
        yield best


def _fill(species: int, entries: Set[Entry]) -> int:
    return sum(i == species for i, _ in entries) * sum(j == species for _, j in entries)


def _name(species: int) -> str:
    return "out" if species == OUTSIDE else str(species)
