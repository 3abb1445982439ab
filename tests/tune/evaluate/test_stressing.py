"""Finalists are settings of a kernel's macro, all of which pass on the configured data."""

from contextlib import closing, nullcontext
from dataclasses import replace

import pytest
import yaml
from originals import shared_cache
from tilewright.backends import describe_target
from tilewright.config.load import load_config
from tilewright.emulator.usertext.original import Original
from tilewright.frontend.parse import parse_kernel
from tilewright.problem.spec import ArraySpec
from tilewright.schedule.steps.macros import SetMacros
from tilewright.schedule.variants import Variant
from tilewright.tune.evaluate import stressing
from tilewright.tune.evaluate.bench import Bench
from tilewright.tune.evaluate.candidates import compile_emitted
from tilewright.tune.evaluate.device_worker import DeviceWorker
from tilewright.verify.check import Verdict
from tilewright.verify.original.gpu_only import GpuOnlyReference, with_worst_case_body
from tilewright.verify.original.reference import Reference
from tilewright.verify.stress.changes import Zeroed
from tilewright.verify.stress.datasets import Dataset
from tilewright.workers.devices import Device
from tilewright.workers.errors import Crash

# Each mode but the first two has a mistake. The original crashes where `key[i]` is -1.
TEXT = """__global__ void k(const float* x, const int* key, float* y, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= N) return;
    float v = x[i];
#if MODE == 1
    y[i] = v * v - 1000 / (key[i] + 1) + v;
#else
    y[i] = v * (v + 1) - 1000 / (key[i] + 1);
#endif
    if (MODE == 2 && key[i] == 31337) y[i] = 0;
    if (MODE == 3 && v < -300) y[i] = v;
}"""


def reference_in(folder, size=500, text=TEXT):
    (folder / "k.cu").write_text(text)
    arrays = {"x": {"fill": 2}, "key": {"range": [0, 9]}, "y": {}}
    entry = {
        "source": "k.cu",
        "scalars": {"N": size},
        "launch": {"threads": ["N"], "block": [64]},
        "arrays": {name: {"shape": ["N"], **given} for name, given in arrays.items()},
        "parameters": {"MODE": [0, 1, 2, 3]},
    }
    (folder / "config.yaml").write_text(yaml.safe_dump({"kernels": {folder.name[-9:]: entry}}))
    (spec,) = load_config(folder / "config.yaml").kernels.values()
    kernel = parse_kernel(spec.source, define=spec.define).kernel
    original = Original(spec.source, "k", "cuda", define=spec.define)
    return Reference(original, kernel, spec, 0, shared_cache())


def candidates(bench, *modes):
    recipes = ((SetMacros.to({"MODE": str(mode)}),) for mode in modes)
    return bench.candidates(Variant(str(recipe), None, recipe, {}, 1.0) for recipe in recipes)


def messages(reference, target, *modes):
    with Bench(reference, target, 1) as bench:
        return [attempt.row.message for attempt in bench.confirm(candidates(bench, *modes))]


@pytest.mark.parametrize("target", ["cpu", "cuda:sm_80"])
def test_a_branch_that_only_a_setting_has_is_taken(tmp_path, target):
    if target != "cpu":
        pytest.importorskip("cuda.bindings")
    sound, sly = messages(reference_in(tmp_path), describe_target(target, 1), 1, 2)
    assert not sound
    assert "on data near the values that it is compared with: `y[" in sly


def test_a_setting_that_races_fails_although_cpu_code_hides_the_race(tmp_path):
    text = """__global__ void k(const float* x, const int* key, float* y, int N) {
        __shared__ float tile[64];
        int i = blockIdx.x * 64 + threadIdx.x;
        tile[threadIdx.x] = i < N ? x[i] : 0;
        if (MODE != 2) __syncthreads();
        if (i < N) y[i] = tile[threadIdx.x / 32 * 32];
    }"""
    sound, racing = messages(reference_in(tmp_path, text=text), describe_target("cpu", 1), 1, 2)
    assert not sound
    assert "races on" in racing


def test_a_kernel_that_only_a_gpu_can_run_is_tried_there(tmp_path, gpu):
    parsed = reference_in(tmp_path)
    opaque = with_worst_case_body(parsed.kernel)
    reference = GpuOnlyReference(parsed.original, opaque, parsed.spec, 0, parsed.cache)
    sound, sly = messages(reference, gpu, 1, 3)
    assert not sound
    assert "on data of mixed magnitudes" in sly


def test_a_large_problem_is_tried_small_unless_the_finalist_needs_its_size(tmp_path):
    reference, target = reference_in(tmp_path, 1 << 20), describe_target("cpu", 1)
    with Bench(reference, target, 1) as bench:
        (candidate,) = candidates(bench, 3)
    full = stressing.Build({}, candidate.emit(reference.problem), None)
    stress = stressing.stress_plan_for(reference, candidate, full, target)
    assert stress.small.sizes["N"] < 1 << 20

    def sizes_tried(is_right_when_small):
        def judge(build, _):
            return Verdict(is_right_when_small or not build.sizes, "")

        return stress.trials(judge)[-1][0].sizes

    assert sizes_tried(True) == stress.small.sizes
    assert sizes_tried(False) == {}


@pytest.mark.parametrize("divisor", ["key[i]", "key[i] + !key[i]"])
def test_a_crash_counts_only_where_the_original_has_none(tmp_path, divisor):
    """The crash is in one block, which is past the original's sample."""
    text = f"""__global__ void k(const float* x, const int* key, float* y, int N) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i == 900000) y[i] = x[i] + 1000 / (MODE ? key[i] : {divisor});
        if (i == 0) y[i] = 1;
    }}"""
    reference = reference_in(tmp_path, (1 << 20) + 64, text)
    arrays = {**reference.spec.arrays, "key": ArraySpec(("N",), fill="1")}
    reference = replace(reference, spec=replace(reference.spec, arrays=arrays))
    target, zeros = describe_target("cpu", 1), Dataset("zeros", Zeroed(), frozenset({"key"}))
    with Bench(reference, target, 1) as bench:
        emitted = candidates(bench, 1)[0].emit(reference.problem)
    binary = compile_emitted(emitted, reference.problem, target, reference.cache)
    outcome = nullcontext() if divisor == "key[i]" else pytest.raises(Crash, match="on zeros: ")
    with closing(DeviceWorker(Device(), target, reference, 1 << 31, 600)) as on_device, outcome:
        assert on_device.stress(stressing.Build({}, emitted, binary), zeros, 60).ok
