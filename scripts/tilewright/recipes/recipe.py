"""A recipe is a list of steps, stored as data."""

import json
from dataclasses import asdict

from tilewright.recipes.steps import STEPS, Step

Recipe = tuple[Step, ...]

# No step at all: the general mapping, which assumes nothing.
GENERAL: Recipe = ()


def to_json(recipe: Recipe) -> str:
    return json.dumps([{"step": step.name(), **asdict(step)} for step in recipe])


def from_json(text: str) -> Recipe:
    steps = []
    for stored in json.loads(text):
        kind = STEPS[stored.pop("step")]
        fields = {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}
        steps.append(kind(**fields))
    return tuple(steps)


def describe(recipe: Recipe) -> list[str]:
    return [step.describe() for step in recipe] or ["The general mapping, with no transform."]
