"""Builds a variant, whose recipe may start by setting the kernel's own macros."""

from collections.abc import Iterable
from dataclasses import replace

from tilewright.backends.emitting import build_at_launch, emit_recipe
from tilewright.backends.interface.target import Target
from tilewright.backends.own_text import own_text_at, runs_as_written
from tilewright.emit.emitted import Emitted, Specialisation
from tilewright.emit.printer import comment
from tilewright.emulator.usertext.original import Original
from tilewright.ir import Problem
from tilewright.problem.macros import names_bearing_on_settings
from tilewright.problem.spec import KernelSpec
from tilewright.schedule.macros import problem_at, spec_at
from tilewright.schedule.recipe import Recipe
from tilewright.schedule.steps.macros import AsText, SetMacros
from tilewright.transforms.normalise.symbols import sizes_of


def build_variant(
    problem: Problem, recipe: Recipe, target: Target, spec: KernelSpec, original: Original
) -> Emitted:
    """Raises `Illegal` if a step refuses, or if the kernel can't take the setting."""
    if not recipe or not isinstance(first := recipe[0], SetMacros):
        return emit_recipe(problem, recipe, target)
    shaping: Iterable[str]
    if len(recipe) == 1 and target.runs_original and runs_as_written(original, problem.kernel):
        # The user's own text keeps what the IR drops, such as `#pragma unroll UNROLL`.
        emitted = own_text_at(spec_at(first.setting, spec, problem), original, problem.kernel)
        shaping = problem.scalars if isinstance(first, AsText) else sizes_of(problem)
    else:
        changed = problem_at(first.setting, spec, problem)
        emitted = build_at_launch(changed, recipe[1:], target)
        shaping = sizes_of(changed)
    # A setting is checked at these sizes alone: it may well need them to be multiples of a tile.
    pinned = {*shaping, *names_bearing_on_settings(spec)}
    values = {n: v for n, v in problem.scalars.items() if n in pinned and isinstance(v, int)}
    own = emitted.specialisation or Specialisation({}, problem.launch, 1)
    return replace(
        emitted,
        source="\n".join([*comment([first.describe()]), emitted.source]),
        specialisation=replace(own, scalars=values, launch=problem.launch),
    )
