"""A recipe is a list of steps, stored as data."""

import json
from dataclasses import asdict
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from tilewright.schedule import steps
from tilewright.schedule.steps.common import STEPS, Step

Recipe = tuple[Step, ...]

# No step at all: the general mapping, which assumes nothing.
GENERAL: Recipe = ()


def to_json(recipe: Recipe) -> str:
    return json.dumps([{"step": step.name(), **asdict(step)} for step in recipe])


def from_json(text: str) -> Recipe:
    recipe = []
    for stored in _migrated(json.loads(text)):
        kind = _known_steps()[stored.pop("step")]
        recipe.append(kind(**{key: _frozen(value) for key, value in stored.items()}))
    return tuple(recipe)


def describe(recipe: Recipe) -> list[str]:
    return [step.describe() for step in recipe] or ["The general mapping, with no transform."]


def _migrated(stored: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """`Spread` was once only for sums. In format 1, a mechanism's recipe did not specialise."""
    stored = [step | {"step": "Spread"} if step["step"] == "SplitSum" else step for step in stored]
    name = stored[0]["step"] if stored else ""
    if name not in ("TilePoints", "ThreadPoints", "SpecialiseWarpsForPoints"):
        return stored
    second = stored[0] | {"step": name.removesuffix("ForPoints")}
    return [{"step": "Specialise", "open": ["N"]}, second, *stored[1:]]


@cache
def _known_steps() -> dict[str, type[Step]]:
    """A step registers itself when its module is imported."""
    for module in iter_modules(steps.__path__, f"{steps.__name__}."):
        import_module(module.name)
    return STEPS


def _frozen(value: object) -> object:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
