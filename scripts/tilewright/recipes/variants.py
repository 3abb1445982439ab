"""Turns plans into the variants that may be measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tilewright.ir import Problem
from tilewright.recipes.plans import Plan
from tilewright.recipes.recipe import GENERAL, Recipe
from tilewright.targets import Target


@dataclass(frozen=True)
class Variant:
    name: str
    plan: int | None  # its plan's rank
    recipe: Recipe
    choices: Mapping[str, int | str]  # its coordinates, for the search
    predicted_ms: float


def variants_of(problem: Problem, plans: Sequence[Plan], target: Target) -> list[Variant]:
    return [Variant("general", None, GENERAL, {}, 1.0)]
