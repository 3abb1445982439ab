from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

from originals import reference_for
from tilewright.backends import describe_target
from tilewright.tune.first.checks import SampledReference
from tilewright.tune.first.pick import Picker
from tilewright.workers.worker import Worker

TWICE = """__global__ void twice(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = 2 * x[i];
}"""
_FAULTS = {"crashes": "*(volatile int*)0 = 0;", "wrong at other sizes": "if (n < 4096) return;"}


class Spoiling(Picker):
    def _emit(self, variant):
        emitted = super()._emit(variant)
        if variant.name not in _FAULTS:
            return emitted
        start = emitted.source.index("{\n", emitted.source.index('extern "C"')) + 1
        text = emitted.source[:start] + _FAULTS[variant.name] + emitted.source[start:]
        return replace(emitted, source=text)


def test_a_variant_that_crashes_or_is_wrong_at_other_sizes_is_passed_over():
    arrays, launch = (
        {"x": {"shape": ["n"]}, "y": {"shape": ["n"]}},
        {"threads": ["n"], "block": [64]},
    )
    whole = reference_for(TWICE, scalars={"n": 4096}, launch=launch, arrays=arrays)
    reference = SampledReference(whole.original, whole.kernel, whole.spec, 0, whole.cache)
    target = describe_target("cpu", 1)
    (sound,) = islice(target.scheduler.first_picks(reference.problem, True), 1)
    variants = [*(replace(sound, name=name) for name in _FAULTS), sound]
    with Worker() as worker, ThreadPoolExecutor(1) as thread:
        pick = Spoiling(reference, target, worker, thread).first_of(variants)
    assert pick.tuned.variant == sound.name
