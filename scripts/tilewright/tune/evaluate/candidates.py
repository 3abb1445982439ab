"""Something to try, and its way from a recipe to a binary. The functions run in workers."""

import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.target import Target
from tilewright.backends.own_text import own_text, runs_as_written
from tilewright.diagnostics import UserError
from tilewright.emit.emitted import Emitted
from tilewright.emulator.usertext.original import Original
from tilewright.ir import Launch, Problem
from tilewright.measure.locks import cpu_device, give_way
from tilewright.records.measurements import GENERAL_VARIANT, ORIGINAL_VARIANT
from tilewright.schedule.macros import problem_at
from tilewright.schedule.steps.macros import SetMacros
from tilewright.schedule.variants import Variant
from tilewright.transforms.errors import Illegal
from tilewright.tune.evaluate.macros import build_variant
from tilewright.verify.original.reference import Reference
from tilewright.workers.errors import CompileError
from tilewright.workers.seals import kept


@dataclass(frozen=True)
class Candidate:
    name: str
    build: Callable[[Problem], Emitted]  # can be pickled
    predicted_ms: float | None = None
    is_original: bool = False  # the user's own text
    setting: Callable[[Problem], Problem] | None = None  # the kernel under its other macros
    any_size: bool = False

    def emit(self, problem: Problem) -> Emitted:
        """Raises `Illegal` or `CompileError`: our fault in one recipe must not cost the others."""
        try:
            return self.build(problem)
        except (Illegal, UserError, MemoryError):
            raise
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{Path(place.filename).name}:{place.lineno}"
            raise CompileError(f"internal error at {where}: {error!r}") from None


def candidates_of(
    variants: Iterable[Variant], reference: Reference, target: Target
) -> list[Candidate]:
    """Where the user's own text runs, it goes first, and it is the general version if it can be."""
    candidates, original = [], reference.original
    builder = partial(build_variant, target=target, spec=reference.spec, original=original)
    for variant in variants:
        if variant.name == GENERAL_VARIANT and target.runs_original:
            candidates.append(original_candidate(original, predicted_ms=variant.predicted_ms))
            if runs_as_written(original, reference.kernel):
                candidates.append(replace(candidates[-1], name=GENERAL_VARIANT))
                continue
        build = partial(builder, recipe=variant.recipe)
        first = variant.recipe[0] if variant.recipe else None
        setting = (
            partial(problem_at, first.setting, reference.spec)
            if isinstance(first, SetMacros)
            else None
        )
        candidates.append(
            Candidate(
                variant.name,
                build,
                variant.predicted_ms,
                setting=setting,
                any_size=variant.any_size,
            )
        )
    return candidates


def original_candidate(
    original: Original,
    name: str = ORIGINAL_VARIANT,
    launch: Launch | None = None,
    predicted_ms: float | None = None,
) -> Candidate:
    build = partial(_as_written, original, launch)
    return Candidate(name, build, predicted_ms, is_original=True)


def _as_written(original: Original, launch: Launch | None, problem: Problem) -> Emitted:
    return own_text(original, problem.kernel, launch)


def emit(candidate: Candidate, problem: Problem, kept_in: Path | None = None) -> Emitted:
    give_way(cpu_device())
    return kept(kept_in, partial(candidate.emit, problem)) if kept_in else candidate.emit(problem)


def compile_emitted(emitted: Emitted, problem: Problem, target: Target, cache: Path) -> Binary:
    give_way(cpu_device())
    return target.compiler.compile(emitted, problem, cache)
