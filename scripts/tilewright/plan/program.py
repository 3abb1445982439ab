"""The integer program.

    minimise    sum_s ms[s] z[s]  +  sum_{s,a,h} ms[s,a,h] x[s,a,h]
    subject to  sum_s z[s] = 1                                      one shape s
                sum_h x[s,a,h] = z[s]                               one home h per section a
                sum_{a,h in level} bytes x[s,a,h] <= capacity z[s]  for each level
                z[s] <= sum_{a,h per chunk} x[s,a,h]                if s cuts the main loop

Each answer adds cuts, so that the next solve gives the next plan. Shapes enter the program in the
order of their lower bounds, a batch at a time, until none that is left could beat the answer.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf

import pulp

from tilewright.plan.options import Home, Option
from tilewright.recipes.plans import CACHE, Shape

SECONDS_PER_SOLVE = 10
SHAPES_PER_SOLVE = 16
TIE = 1e-9

# Costs are rough, so plans should differ where that matters. These cap how many may be alike.
PLANS_PER_REGISTER_TILE = 4
PLANS_PER_PLACEMENT = 7
PLANS_PER_SECTION = 24


@dataclass(frozen=True)
class Solution:
    option: Option
    homes: Mapping[str, Home]
    ms: float
    status: str  # "optimal", or "feasible" when time ran out
    gap: float


def _register_tile(shape: Shape) -> Hashable:
    return (
        shape.axis,
        shape.lanes,
        shape.copies,
        shape.second_copies,
        shape.slide,
        shape.summed,
        shape.lockstep,
        shape.aligned,
    )


def _family(shape: Shape) -> Hashable:
    """Shapes that differ too little to be worth a plan each."""
    return (
        _register_tile(shape),
        shape.second,
        shape.second_lanes,
        shape.tiles,
        shape.second_tiles,
        shape.chunk,
    )


def solutions(options: Sequence[Option]) -> Iterator[Solution]:
    """The best plan, then the best that the cuts leave, and so on."""
    cuts = _Cuts()
    floors = {place: option.bound for place, option in enumerate(options) if option.bound < inf}
    while floors:
        order = sorted(floors, key=floors.__getitem__)
        batch, rest = order[:SHAPES_PER_SOLVE], order[SHAPES_PER_SOLVE:]
        found = solve([options[place] for place in batch], cuts)
        # Cuts only ever raise costs, so the answer bounds this batch from now on.
        for place in batch:
            floors[place] = max(floors[place], found.ms if found else inf)
        if found and (not rest or found.ms <= floors[rest[0]] * (1 + TIE)):
            yield found
            if worn := cuts.add(found):
                options = [option.leaving(worn) for option in options]
            floors = {n: max(floor, cuts.bound(options[n])) for n, floor in floors.items()}
        floors = {place: floor for place, floor in floors.items() if floor < inf}


class _Cuts:
    """A placement is here the set of sections that leave the cache, with or without chunks."""

    def __init__(self) -> None:
        self.by_family: dict[Hashable, list[frozenset[str]]] = {}
        self.placements: Counter[tuple[frozenset[str], bool]] = Counter()
        self.tiles: Counter[Hashable] = Counter()
        self.sections: Counter[str] = Counter()

    def add(self, solution: Solution) -> set[str]:
        """Returns the sections that have now been staged often enough."""
        staged = frozenset(name for name, home in solution.homes.items() if home.level != CACHE)
        self.by_family.setdefault(_family(solution.option.shape), []).append(staged)
        self.placements[staged, bool(solution.option.shape.chunk)] += 1
        self.tiles[_register_tile(solution.option.shape)] += 1
        self.sections.update(staged)
        return {section for section in staged if self.sections[section] == PLANS_PER_SECTION}

    def excluded(self, shape: Shape) -> list[frozenset[str]]:
        common = [
            staged
            for (staged, chunked), count in self.placements.items()
            if count >= PLANS_PER_PLACEMENT and chunked == bool(shape.chunk)
        ]
        return common + self.by_family.get(_family(shape), [])

    def bound(self, option: Option) -> float:
        """A lower bound on the option's plans that are still allowed."""
        if self.tiles[_register_tile(option.shape)] >= PLANS_PER_REGISTER_TILE:
            return inf
        return option.bound_without(self.excluded(option.shape))


def solve(options: Sequence[Option], cuts: _Cuts | None = None) -> Solution | None:
    """None if no shape has a placement that fits."""
    program = pulp.LpProblem("plan", pulp.LpMinimize)
    unit = min(option.bound for option in options) or 1.0  # keeps the costs near 1
    chosen = [program.add_variable(f"z{n}", cat=pulp.LpBinary) for n in range(len(options))]
    program += pulp.lpSum(chosen) == 1
    objective = [(z, option.ms / unit) for z, option in zip(chosen, options, strict=True)]
    placed = []
    for option, z in zip(options, chosen, strict=True):
        homes = _place(program, option, z, cuts.excluded(option.shape) if cuts else [])
        objective += [(x, home.ms / unit) for x, _, home in homes]
        placed.append(homes)
    program += pulp.LpAffineExpression(objective)
    program.solve(pulp.HiGHS(msg=False, timeLimit=SECONDS_PER_SOLVE, gapRel=0, threads=1))
    # `status` says "Optimal" even at the time limit, and a failed solve leaves stale values.
    status = {pulp.LpSolutionOptimal: "optimal", pulp.LpSolutionIntegerFeasible: "feasible"}
    if program.sol_status not in status:
        return None
    best = max(range(len(options)), key=lambda n: chosen[n].value())
    answer = {section: home for x, section, home in placed[best] if x.value() > 0.5}
    ms = options[best].ms + sum(home.ms for home in answer.values())
    gap = max(float(program.solverModel.getInfo().mip_gap), 0.0)
    return Solution(options[best], answer, ms, status[program.sol_status], gap)


def _place(
    program: pulp.LpProblem, option: Option, chosen: pulp.LpVariable, excluded: list[frozenset[str]]
) -> list[tuple[pulp.LpVariable, str, Home]]:
    """Adds one shape's placement variables and their constraints."""
    homes = []
    for number, (section, places) in enumerate(option.homes.items()):
        own = [
            program.add_variable(f"{chosen.name}_{number}_{n}", cat=pulp.LpBinary)
            for n in range(len(places))
        ]
        program += pulp.lpSum(own) == chosen
        homes += [(x, section, home) for x, home in zip(own, places, strict=True)]
    for level, capacity in option.capacities.items():
        taken = [(x, home.bytes) for x, _, home in homes if home.level == level]
        program += pulp.LpAffineExpression([*taken, (chosen, -capacity)]) <= 0
    if option.shape.chunk and not option.shape.lockstep:
        program += pulp.lpSum(x for x, _, home in homes if home.per_chunk) >= chosen
    for staged in excluded:
        differing = (
            x for x, section, home in homes if (home.level != CACHE) != (section in staged)
        )
        program += pulp.lpSum(differing) >= chosen
    return homes
