"""Applies a recipe to a problem and prints the result."""

from dataclasses import replace

from tilewright.analysis.effects import touched_arrays
from tilewright.backends.interface.compiler import Unit
from tilewright.backends.interface.target import Target
from tilewright.emit.emitted import Emitted, Specialisation
from tilewright.ir import Kernel, Launch, Problem
from tilewright.schedule.obstacles import why_only_general
from tilewright.schedule.recipe import Recipe, describe
from tilewright.schedule.steps.common import Specialise
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.givens import tested_for_null
from tilewright.transforms.normalise.specialise import readable_parts_of, sizes_of, specialise
from tilewright.transforms.simplify.tidy import without_single_trips


def emit_recipe(problem: Problem, recipe: Recipe, target: Target) -> Emitted:
    """Raises `Illegal` if a step refuses."""
    if not recipe:
        return _general(problem.kernel, target)
    kernel = without_single_trips(apply_recipe(problem, recipe))
    entry = f"{kernel.name}_tuned"
    is_open = _is_open(recipe)
    assumes = Specialisation({}, problem.launch, 1, True) if is_open else _assumptions(problem)
    fixed = "".join(f"{name} = {value}, " for name, value in assumes.scalars.items())
    fixed += "".join(f"{name} as initialised, " for name in sorted(assumes.defaults))
    heading = [
        f"{kernel.name}: tuned by Tilewright for {target.device}.",
        f"Needs {fixed}arrays that don't overlap. The recipe:",
        *(f"  {number}. {text}" for number, text in enumerate(describe(recipe), 1)),
    ]
    return target.compiler.tuned(Unit(kernel, entry, heading), problem, recipe, assumes)


def _assumptions(problem: Problem) -> Specialisation:
    needed = touched_arrays(specialise(problem).body) | tested_for_null(problem.kernel)
    parts = readable_parts_of(problem)
    lengths = {name: part.length for name, part in parts.items() if name in needed}
    sizes = sizes_of(problem)
    return Specialisation(sizes, problem.launch, 1, lengths=lengths, defaults=problem.defaulted)


def _is_open(recipe: Recipe) -> bool:
    """Whether its code is for any sizes and launch."""
    return getattr(recipe[0], "open_sized", False)


def build_at_launch(problem: Problem, recipe: Recipe, target: Target) -> Emitted:
    """As `emit_recipe`, but the code has the problem's launch whatever its caller's is."""
    problem = replace(problem, kernel=target.compiler.at_launch(problem))
    if recipe:
        return emit_recipe(problem, recipe, target)
    return _general(problem.kernel, target, problem.launch)


def apply_recipe(problem: Problem, recipe: Recipe) -> Kernel:
    if not (isinstance(recipe[0], Specialise) or _is_open(recipe)):
        raise Illegal("a recipe starts by specialising")
    if reason := why_only_general(problem.kernel):
        raise Illegal(reason)
    kernel = problem.kernel
    for step in recipe:
        kernel = step.apply(kernel, problem)
    return kernel


def _general(kernel: Kernel, target: Target, launch: Launch | None = None) -> Emitted:
    entry = f"{kernel.name}_{'tuned' if launch else 'general'}"
    scope = "at a fixed launch" if launch else "right for any arguments and launch"
    heading = [f"{kernel.name}: Tilewright's general mapping, {scope}."]
    return target.compiler.general(Unit(kernel, entry, heading), launch)
