"""Tells the steps that have a template, such as `Wrote out the trips of {loop:loop}.`

A format says what a field names: a `loop`, an `array`, a `site` or an `axis`. `vectors` says how
many run at a time, and any other is a noun to count. Steps that differ only in their loop or their
array share a sentence.
"""

from collections import defaultdict
from collections.abc import Iterator
from string import Formatter
from typing import Any

from tilewright.schedule.changes.programs import launches_saved
from tilewright.schedule.changes.replay import Applied
from tilewright.schedule.changes.scene import Scene, Told
from tilewright.schedule.changes.source import counted
from tilewright.schedule.steps.common import Step

_LISTED = ("loop", "array")


def from_templates(scene: Scene, group: list[Applied[Step]]) -> Iterator[Told]:
    if not (template := group[0].step.change):
        return  # It only serves other steps.
    parts = list(Formatter().parse(template))
    apart = [field for _, field, form, _ in parts if field and form not in _LISTED]
    alike = defaultdict(list)
    for applied in group:
        alike[tuple(getattr(applied.step, field) for field in apart)].append(applied)
    for same in alike.values():
        steps, text = [applied.step for applied in same], ""
        for literal, field, form, _ in parts:
            text += literal
            if field:
                text += _worded(scene, form or "", [getattr(step, field) for step in steps])
        choices = tuple(name.format_map(vars(step)) for step in steps for name in step.choices)
        yield Told(text, choices, launches_saved(scene, same))


def _worded(scene: Scene, form: str, values: list[Any]) -> str:
    first = values[0]
    match form:
        case "":
            return str(first)
        case "loop":
            return scene.loops(values)
        case "array":
            names = [name for it in values for name in ([it] if isinstance(it, str) else it)]
            return scene.source.arrays(names)
        case "site":
            return scene.sites([first])
        case "axis":
            return scene.source.along(scene.origin(first))
        case "vectors":
            return f", {first} vectors at a time" if first > 1 else ""
    return counted(first, form)
