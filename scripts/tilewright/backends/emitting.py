"""Applies a recipe to a problem and prints the result, with all that its proofs have assumed."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from tilewright.analysis.effects import touched_arrays
from tilewright.analysis.indices.assumptions import condensed, recording
from tilewright.analysis.indices.sizes import arguments_in, sizes_in
from tilewright.backends.interface.compiler import Compiler, Unit
from tilewright.backends.interface.target import Target
from tilewright.emit.emitted import Emitted, Specialisation
from tilewright.emit.printer import comment
from tilewright.emit.sizes import with_whole_multiples
from tilewright.ir import Const, Kernel, Launch, Problem, Size
from tilewright.ir.walk import expressions
from tilewright.schedule.obstacles import why_only_general
from tilewright.schedule.recipe import Recipe, describe
from tilewright.schedule.steps.common import Specialise
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.givens import tested_for_null
from tilewright.transforms.normalise.symbols import Symbols, sizes_of
from tilewright.transforms.programs.normalise import normal_form
from tilewright.transforms.simplify.tidy import without_single_trips


def emit_recipe(
    problem: Problem, recipe: Recipe, target: Target, compiler: Compiler[Any] | None = None
) -> Emitted:
    """Raises `Illegal` if a step refuses. `compiler` prints in place of the target's own."""
    compiler = compiler or target.compiler
    if not recipe:
        return _general(problem, compiler)
    problem = target.native(problem)
    with recording() as assumed:
        kernel = without_single_trips(apply_recipe(problem, recipe))
        assert isinstance(recipe[0], Specialise)
        symbols = recipe[0].symbols
        units = symbols.multiples_in(problem)
        unit = Unit(with_whole_multiples(kernel, units), f"{kernel.name}_tuned", [])
        if kernel.is_program:
            emitted = compiler.program(unit, problem, _fixed(problem, symbols))
        else:
            emitted = compiler.tuned(unit, problem, recipe, _fixed(problem, symbols))
    assert emitted.specialisation
    limits = [f"{name} % {unit} <= 0" for name, unit in units.items()]
    limits += [f"0 <= {name}" for name in units]
    limits += (assumption.text() for assumption in condensed(assumed))
    limits += emitted.specialisation.limits
    assumes = replace(emitted.specialisation, limits=tuple(dict.fromkeys(limits)))
    if not assumes.admits(problem.scalars):
        raise Illegal("what it assumes of the sizes is too much for a launcher to test")
    needs = [*assumes.needs(), *(f"{name} as initialised" for name in sorted(assumes.defaults))]
    heading = [
        f"{kernel.name}: tuned by Tilewright for {target.device}. It needs:",
        *(f"  {text}" for text in [*needs, "arrays that don't overlap"]),
        "The recipe:",
        *(f"  {number}. {text}" for number, text in enumerate(describe(recipe), 1)),
    ]
    source = "\n".join([*comment(heading), emitted.source])
    return replace(emitted, source=source, specialisation=assumes, tiles=_tiles(kernel))


def _fixed(problem: Problem, symbols: Symbols) -> Specialisation:
    """What holds before any proof."""
    kernel = Specialise.leaving(symbols).apply(problem.kernel, problem)
    needed = (touched_arrays(kernel.body) | tested_for_null(problem.kernel)) - problem.absent
    lengths = {
        name: 0 if symbols.open else n for name, n in problem.sizes.items() if name in needed
    }
    scalars = {name: value for name, value in sizes_of(problem).items() if name not in symbols.open}
    launch, offsets = (None, {}) if symbols.open else (problem.launch, problem.offsets)
    absent = tuple(sorted(problem.absent))
    return Specialisation(scalars, launch, 1, lengths, problem.defaulted, (), absent, offsets)


def _tiles(kernel: Kernel) -> dict[str, tuple[int, ...]]:
    found: dict[str, set[int]] = defaultdict(set)
    for size in {
        size
        for expr in expressions(kernel.body)
        if isinstance(expr, Size)
        for size in sizes_in(expr)
    }:
        if size.op == "/" and isinstance(length := size.parts[1], Const):
            for name in arguments_in(size):
                found[name].add(int(length.value))
    return {name: tuple(sorted(lengths)) for name, lengths in sorted(found.items())}


def build_at_launch(problem: Problem, recipe: Recipe, target: Target) -> Emitted:
    """As `emit_recipe`, but the code has the problem's launch whatever its caller's is."""
    problem = replace(problem, kernel=target.compiler.at_launch(problem))
    if recipe:
        return emit_recipe(problem, recipe, target)
    return _general(problem, target.compiler, problem.launch)


def apply_recipe(problem: Problem, recipe: Recipe) -> Kernel:
    if not isinstance(recipe[0], Specialise):
        raise Illegal("a recipe starts by specialising")
    if reason := why_only_general(problem.kernel):
        raise Illegal(reason)
    kernel = problem.kernel
    for step in recipe:
        kernel = step.apply(kernel, problem)
    return kernel


def _general(problem: Problem, compiler: Compiler[Any], launch: Launch | None = None) -> Emitted:
    kernel = problem.kernel
    entry = f"{kernel.name}_{'tuned' if launch else 'general'}"
    scope = "at a fixed launch" if launch else "right for any arguments and launch"
    heading = [f"{kernel.name}: Tilewright's general mapping, {scope}."]
    if kernel.is_program:
        return compiler.program(Unit(normal_form(kernel), entry, heading), problem, None)
    return compiler.general(Unit(kernel, entry, heading), problem, launch)
