"""Builds a variant, whose recipe may start by setting the kernel's own macros."""

from collections.abc import Iterable
from dataclasses import replace

from tilewright.config.binding import launch_of
from tilewright.config.macros import names_bearing_on_settings
from tilewright.config.spec import KernelSpec
from tilewright.diagnostics import UserError
from tilewright.emit.printer import comment
from tilewright.emit.program import Program, Specialisation
from tilewright.ir import Problem
from tilewright.recipes.build import build_at_launch, build_program
from tilewright.recipes.macro_steps import AsText, SetMacros
from tilewright.recipes.macros import problem_at, spec_at
from tilewright.recipes.recipe import Recipe
from tilewright.runtime.original import Original
from tilewright.targets import CudaTarget, Target
from tilewright.transforms.errors import Illegal
from tilewright.transforms.specialise import sizes_of
from tilewright.tune.own_text import exportable_text


def build_variant(
    problem: Problem, recipe: Recipe, target: Target, spec: KernelSpec, original: Original
) -> Program:
    """Raises `Illegal` if a step refuses, or if the kernel can't take the setting."""
    if not recipe or not isinstance(first := recipe[0], SetMacros):
        return build_program(problem, recipe, target)
    if not first.values:
        entry = f"{problem.kernel.name}_general"
        return Program(exportable_text(original, problem.kernel, entry), entry, None, None)
    shaping: Iterable[str]
    if len(recipe) == 1 and isinstance(target, CudaTarget) and original.language == "cuda":
        # The user's own text keeps what the IR drops, such as `#pragma unroll UNROLL`.
        program = _own_text(problem, spec_at(first.setting, spec, problem), original)
        shaping = problem.scalars if isinstance(first, AsText) else sizes_of(problem)
    else:
        changed = problem_at(first.setting, spec, problem)
        program = build_at_launch(changed, recipe[1:], target)
        shaping = sizes_of(changed)
    # A setting is checked at these sizes alone: it may well need them to be multiples of a tile.
    pinned = {*shaping, *names_bearing_on_settings(spec)}
    values = {n: v for n, v in problem.scalars.items() if n in pinned and isinstance(v, int)}
    own = program.specialisation or Specialisation({}, problem.launch, 1)
    return replace(
        program,
        source="\n".join([*comment([first.describe()]), program.source]),
        specialisation=replace(own, scalars=values, launch=problem.launch),
    )


def _own_text(problem: Problem, spec: KernelSpec, original: Original) -> Program:
    assert spec.macros
    is_templated = "<" in (spec.entry or "")
    entry = spec.entry if spec.entry and is_templated else original.entry
    try:
        launch = launch_of(spec.launch, spec.scalars)
    except UserError as error:
        raise Illegal(f"with this setting: {error}") from None
    name = f"{problem.kernel.name}_tuned"
    changed = replace(original, entry=entry, define=spec.define)
    return Program(exportable_text(changed, problem.kernel, name), name, launch, None)
