"""Applies a recipe again, and keeps the kernel before and after each step that changed it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from tilewright import ir
from tilewright.analysis.effects import variables_in
from tilewright.ir.walk import rewrite_each
from tilewright.schedule.recipe import Recipe
from tilewright.schedule.steps.common import Peel, Step

S = TypeVar("S", bound=Step, covariant=True)


@dataclass(frozen=True)
class Applied(Generic[S]):
    step: S
    before: ir.Kernel
    after: ir.Kernel


def replay(problem: ir.Problem, recipe: Recipe) -> Iterator[Applied[Step]]:
    """Steps after a `Peel` see only the interior. The edges would take most of the time."""
    kernel = problem.kernel
    for number, step in enumerate(recipe):
        after = step.apply(kernel, problem)
        if after != kernel or not number:
            yield Applied(step, kernel, after)
        kernel = _interior(after, step) if isinstance(step, Peel) else after


def is_interior_test(stmt: ir.Stmt, peel: Peel) -> bool:
    """The user's own branches have a position."""
    if not isinstance(stmt, ir.If) or stmt.position or not (stmt.then and stmt.otherwise):
        return False
    return not variables_in(stmt.condition).isdisjoint(peel.axes)


def _interior(kernel: ir.Kernel, peel: Peel) -> ir.Kernel:
    def rule(branch: ir.If) -> ir.Body:
        return (replace(branch, otherwise=()) if is_interior_test(branch, peel) else branch,)

    return replace(kernel, body=rewrite_each(ir.If, kernel.body, rule))
