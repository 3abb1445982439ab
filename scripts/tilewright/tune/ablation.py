"""What each kind of step gained: the winner is built without it, and timed in turns with that."""

from collections.abc import Sequence
from dataclasses import replace

from tilewright.measure.sampling import compare
from tilewright.records.changes import Ablation
from tilewright.schedule.variants import Variant
from tilewright.tune.evaluate.attempts import Attempt
from tilewright.tune.evaluate.bench import Bench

_BUILD_SECONDS = 12.0  # for all of them, by what the winner took
_RACE_MS = 600.0


def ablations(
    bench: Bench, variant: Variant, winner: Attempt, steps: Sequence[str], build_seconds: float
) -> dict[str, Ablation]:
    """By the name of the step. One that the rest of the recipe can't do without is left out."""
    affordable = steps[: int(_BUILD_SECONDS / max(build_seconds, 0.1))]
    without = [
        replace(variant, name=name, recipe=tuple(s for s in variant.recipe if s.name() != name))
        for name in affordable
        if name != variant.recipe[0].name()
    ]
    built = (bench.check(attempt) for attempt in bench.build(bench.candidates(without)))
    if not (passed := [attempt for attempt in built if attempt.ok]):
        return {}
    own, *others = bench.race([winner, *passed], _RACE_MS)
    speedups = {
        it.candidate.name: compare(times, own) for it, times in zip(passed, others, strict=True)
    }
    return {name: Ablation(it.ratio, it.low, it.high) for name, it in speedups.items()}
