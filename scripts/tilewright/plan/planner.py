"""Finds the best plans for a problem."""

from tilewright.ir import Problem
from tilewright.recipes.plans import Plan
from tilewright.targets import Target


def best_plans(problem: Problem, target: Target) -> list[Plan]:
    return []
