from types import SimpleNamespace

from originals import reference_for
from tilewright.backends import describe_target
from tilewright.records.changes import Ablation
from tilewright.schedule.steps.common import Bind, Specialise, Split, Vectorise
from tilewright.schedule.variants import Variant
from tilewright.tune.ablation import ablations
from tilewright.tune.evaluate.bench import Bench

TEXT = """__global__ void k(const float* x, float* y, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) y[i] = 2 * x[i];
}"""
RECIPE = Specialise(), Split("i", 4, "block"), Bind(("block",), "blocks"), Vectorise("i", 4)
STEPS = [step.name() for step in RECIPE]


def test_only_a_step_that_the_recipe_can_do_without_is_timed():
    array, launch = {"shape": ["N"]}, {"threads": ["N"], "block": [32]}
    reference = reference_for(
        TEXT, scalars={"N": 64}, launch=launch, arrays={"x": array, "y": array}
    )
    variant, raced = Variant("winner", 0, RECIPE, {}, 1.0), []

    def race(attempts, _):
        raced.extend(attempt.emitted.source for attempt in attempts[1:])
        return [[2.0] * 6, [5.0, 6.0, 6.0, 6.0, 6.0, 8.0]]

    with Bench(reference, describe_target("cpu", 1)) as bench:
        bench.race = race
        found = ablations(bench, variant, SimpleNamespace(), STEPS, build_seconds=1)
        assert ablations(bench, variant, SimpleNamespace(), STEPS, build_seconds=100) == {}
    assert found == {"Vectorise": Ablation(3.0, 2.5, 4.0)}
    assert len(raced) == 1 and "tw::load" not in raced[0]
