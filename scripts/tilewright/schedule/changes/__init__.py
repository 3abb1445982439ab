"""Says what a recipe did to one kernel, in the names and lines of the user's source.

The recipe is applied again, and each kind of step that changed something is told: by a function of
this package if that takes analysis, and otherwise by the step's own template.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from tilewright.ir import Problem
from tilewright.schedule.changes import loops, memory, points, programs, work
from tilewright.schedule.changes.replay import Applied
from tilewright.schedule.changes.scene import Scene, Teller, Told, subject_of
from tilewright.schedule.changes.templates import from_templates
from tilewright.schedule.recipe import Recipe, from_json
from tilewright.schedule.steps.common import Step
from tilewright.schedule.steps.programs import TuneLaunch
from tilewright.transforms.programs.sites import sites_of

__all__ = ["Told", "changes_in", "subject_of"]

_LAUNCHES_IN_FULL = 3  # A recipe has its heaviest first.


def changes_in(problem: Problem, recipe: Recipe) -> list[Told]:
    """In the recipe's order. `problem` is as the target sees it, with any macros already set."""
    return list(_told(Scene(problem, recipe))) if recipe else []


def _told(scene: Scene) -> Iterator[Told]:
    kinds: dict[type[Step], list[Applied[Step]]] = defaultdict(list)
    for applied in scene.applied:
        kinds[type(applied.step)].append(applied)
    for kind, group in kinds.items():
        teller = TELLERS.get(kind, from_templates)
        yield from (replace(told, step=kind.name()) for told in teller(scene, group))


def _launches(scene: Scene, group: list[Applied[TuneLaunch]]) -> Iterator[Told]:
    """A site's later recipes are only for other sizes."""
    recipes: dict[str, str] = {}
    for applied in group:
        recipes.setdefault(applied.step.site, applied.step.recipe)
    names, sites = list(recipes), sites_of(group[0].before, scene.problem)
    for name in names[:_LAUNCHES_IN_FULL]:
        own = Scene(sites[name].problem, from_json(recipes[name]), scene.source.file)
        if texts := [f"{told.text} {told.count}".strip() for told in _told(own)]:
            yield Told(f"In {scene.sites([name])}: {' '.join(texts)}")
    if others := names[_LAUNCHES_IN_FULL:]:
        yield Told(f"Also tuned {scene.sites(others)}, as the recipe shows.")


TELLERS: dict[type[Step], Teller] = {
    **work.TELLERS,
    **loops.TELLERS,
    **memory.TELLERS,
    **points.TELLERS,
    **programs.TELLERS,
    TuneLaunch: _launches,
}
