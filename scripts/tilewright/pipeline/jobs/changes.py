"""What the winner changed in this kernel, and what that gained."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from tilewright.ir import Problem
from tilewright.measure.matches import MOST_TRIALS
from tilewright.pipeline.jobs.job import Job
from tilewright.problem.macros import own_setting
from tilewright.records.changes import Ablation, Change
from tilewright.records.measurements import Measurement
from tilewright.records.results import VariantRow
from tilewright.records.tables import read_rows_with
from tilewright.schedule.changes import Told, changes_in
from tilewright.schedule.macros import problem_at
from tilewright.schedule.recipe import Recipe, from_json
from tilewright.schedule.steps.macros import SetMacros
from tilewright.schedule.variants import Variant
from tilewright.tune.ablation import ablations
from tilewright.tune.evaluate.bench import Bench
from tilewright.tune.evaluate.finals import Outcome
from tilewright.tune.gains import with_gains

_FEWEST_TRIALS = 8  # Whoever asks for a shorter search wants no further builds.
_SLOWEST_MS = 200.0


def changes_of(
    job: Job, bench: Bench, final: Outcome, rows: Collection[Measurement]
) -> tuple[Change, ...]:
    """Empty if describing fails, which must not cost the winner. Its steps are then shown."""
    if final.variant == bench.baseline:
        return ()
    try:
        trials = [row for row in rows if row.device == final.device and row.status == "ok"]
        trials.sort(key=lambda row: row.median_ms or row.predicted_ms or 0)
        names = {final.variant, *(row.variant for row in trials[:MOST_TRIALS])}
        found = read_rows_with(job.files.variants, VariantRow, "variant", names)
        variants = {row.variant: row for row in found}
        told = _told(job, bench.problem, from_json(variants[final.variant].recipe))
        changes = with_gains(told, final.variant, variants, trials)
    except Exception as error:
        job.say(f"the winner's changes could not be described: {error!r}")
        return ()
    if len(trials) < _FEWEST_TRIALS or not final.best_ms or final.best_ms > _SLOWEST_MS:
        return changes
    try:
        own = next(row for row in trials if row.variant == final.variant)
        measured = _measured(bench, Variant.of(variants[final.variant]), final, own, told)
    except Exception as error:
        job.say(f"the gain of each change was not measured: {error}")
        return changes
    return tuple(replace(it, without=measured.get(place)) for place, it in enumerate(changes))


def _measured(
    bench: Bench, variant: Variant, final: Outcome, own: Measurement, told: Sequence[Told]
) -> dict[int, Ablation]:
    """By the place of the last change of each kind."""
    steps = Counter(each.step for each in told if each.step)
    seconds = (own.emit_s or 0) + (own.compile_s or 1)
    found = ablations(bench, variant, final.built[final.variant], list(steps), seconds)
    places = {each.step: place for place, each in enumerate(told)}
    return {places[step]: replace(it, changes=steps[step]) for step, it in found.items()}


def _told(job: Job, problem: Problem, recipe: Recipe) -> list[Told]:
    machine = job.machine
    if not recipe or not isinstance(first := recipe[0], SetMacros):
        return changes_in(machine.native(problem), recipe)
    own = own_setting(job.spec)
    told = [
        Told(f"Set `{name}` to `{value}`, in place of `{own[name]}`.", (f"macro {name}",))
        for name, value in first.setting.items()
        if value != own[name]
    ]
    if recipe[1:]:
        problem = problem_at(first.setting, job.spec, problem)
        problem = replace(problem, kernel=machine.compiler.at_launch(problem))
        told += changes_in(machine.native(problem), recipe[1:])
    return told
