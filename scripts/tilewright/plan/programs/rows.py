"""Writes a solution as a row of plans.parquet, with a reason for each temporary's place."""

from collections.abc import Iterator
from dataclasses import replace

from tilewright.analysis.effects import read_arrays, written_arrays
from tilewright.plan.programs.offers import GONE, MEMORY
from tilewright.plan.programs.solutions import Form, Group, Solution
from tilewright.records.results import GroupRow, LaunchRow, Placement, ProgramRow
from tilewright.schedule.plans import Plan
from tilewright.schedule.recipe import to_json
from tilewright.transforms.normalise.symbols import widest


def plan_of(solution: Solution, in_order: Solution, obstacles: tuple[str, ...]) -> Plan:
    form = solution.form
    groups = tuple(map(_group, solution.groups))
    rewrites, before = to_json(form.rewrites), _launches(in_order.form)
    written = {launch.site: launch.position for launch in before}
    after = tuple(replace(it, position=written.get(it.site, it.position)) for it in _launches(form))
    return Plan(
        rank=0,
        shape=_shape(solution),
        placements=tuple(_temporaries(solution, in_order.form)),
        predicted_ms=solution.ms,
        solver_status=solution.status,
        gap=solution.gap,
        general_ms=in_order.ms,
        regions=tuple(str(site.launch.position or "") for site in form.survey.sites.values()),
        capacities={group.level: group.capacity for group in groups if group.kind},
        any_size=True,
        program=ProgramRow(before, rewrites, after, groups, obstacles),
    ).leaving_open(widest(form.survey.problem))


def _shape(solution: Solution) -> dict[str, int | str]:
    """The plan's coordinates, for the search. Those of a group are the heaviest one's."""
    found: dict[str, int | str] = {"groups": len(solution.groups)}
    kinds = [step.name() for step in solution.form.rewrites]
    found |= {kind: kinds.count(kind) for kind in kinds}
    if main := solution.heaviest:
        found |= {"depth": main.depth, "level": main.level, **main.choices}
    held = sum(len(group.holds) for group in solution.groups)
    return found | {"held": held} if held else found


def _group(group: Group) -> GroupRow:
    offer = group.offer
    return GroupRow(
        sites=offer.sites,
        kind=offer.kind,
        depth=offer.depth,
        level=offer.level,
        bytes=group.bytes,
        capacity=offer.capacity,
        predicted_ms=group.ms,
        moved_bytes=group.moved_bytes,
        choices=offer.choices,
        tuning=offer.tuning,
        rewrites=to_json(offer.rewrites(group.held)),
        last_steps=to_json(offer.last_steps(group.held)),
    )


def _launches(form: Form) -> tuple[LaunchRow, ...]:
    alone = {offer.sites[0]: offer for offer in form.offers if not offer.kind}
    rows = []
    for name, site in form.survey.sites.items():
        body = site.launch.kernel.body
        reads, writes = (
            tuple(
                sorted(
                    {
                        a
                        for it in named & site.problem.sizes.keys()
                        for a in site.pointers.arrays(it)
                    }
                )
            )
            for named in (read_arrays(body), written_arrays(body))
        )
        position, offer = str(site.launch.position or ""), alone[name]
        rows.append(
            LaunchRow(name, position, site.runs, reads, writes, offer.ms, offer.moved_bytes)
        )
    return tuple(rows)


def _temporaries(solution: Solution, written: Form) -> Iterator[Placement]:
    survey = solution.form.survey
    places = {name: place for place, name in enumerate(survey.sites)}
    holds = {hold.array: hold for group in solution.groups for hold in group.holds}
    for array in dict.fromkeys([*written.survey.temporaries, *survey.temporaries]):
        if not (users := survey.users[array]):
            if written.survey.users[array]:
                yield Placement(array, array, GONE, 0, "after the rewrites, no launch touches it")
            continue
        life = places[users[0]], places[users[-1]]
        if hold := holds.get(array):
            why = "it is written and used up within one group, which keeps only the part in use"
            yield Placement(array, array, hold.level, hold.bytes + hold.counted_bytes, why, *life)
        else:
            size = survey.array_bytes[array]
            yield Placement(array, array, MEMORY, size, _why_in_memory(array, solution), *life)


def _why_in_memory(array: str, solution: Solution) -> str:
    survey = solution.form.survey
    own = [it for it in solution.groups if not set(it.offer.sites).isdisjoint(survey.users[array])]
    if array in survey.host_arrays:
        return "the host reads or writes it"
    if len(own) > 1:
        return f"it passes from `{survey.users[array][0]}` to launches that don't run with it"
    for hold in (hold for hold in own[0].offer.holds if hold.array == array):
        is_tight = own[0].bytes + hold.bytes > own[0].offer.capacity
        return (
            f"{own[0].offer.level} has no room for it" if is_tight else "holding it saves nothing"
        )
    if not own[0].offer.kind:
        return f"only `{own[0].offer.sites[0]}` uses it, and that runs on its own"
    return "Tilewright found no way to keep only a part of it within its group"
