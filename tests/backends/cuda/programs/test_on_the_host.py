"""Emitted CUDA programs where there is no GPU: their checks, their traffic and their times."""

from dataclasses import replace

import pytest
from gpu_programs import SM_80, program_reference, relax, tuned_relax
from originals import shared_cache
from tilewright.backends import describe_target
from tilewright.backends.own_text import own_text
from tilewright.diagnostics import KernelError
from tilewright.emulator.executor import Schedule
from tilewright.emulator.programs import compile_program
from tilewright.tune.evaluate.counts import columns_of
from tilewright.verify.emitted_cuda import check_on_host
from tilewright.verify.inputs import arguments_of

SHRINKING = """
__global__ void add(const float* from, float* to, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] += from[i];
}
void run(const float* a, float* b, int n, int steps) {
    float* own;
    cudaMalloc(&own, n * sizeof(float));
    cudaMemset(own, 0, n * sizeof(float));
    for (int t = 0; t < steps; t++) {
        int left = n / steps * (steps - t);
        add<<<(left + 255) / 256, 256>>>(a, own, left);
    }
    add<<<(n + 255) / 256, 256>>>(own, b, n);
}
"""


def with_mistake(right, wrong):
    text, entry = tuned_relax().for_emulator
    assert right in text
    return replace(tuned_relax(), flat=(text.replace(right, wrong), entry))


def test_a_tuned_program_agrees_with_its_original():
    verdict = check_on_host(relax(), lambda _: tuned_relax(), is_finalist=True)
    assert verdict.ok, verdict.message
    assert "in two orders" in verdict.message


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [("next = spare;", "next = u;", "race"), ("(spare, ", "(spare, -1 + ", "`spare`")],
)
def test_a_mistake_in_the_host_function_is_found(right, wrong, cause):
    verdict = check_on_host(relax(), lambda _: with_mistake(right, wrong))
    assert not verdict.ok
    assert cause in verdict.message


def test_sampled_launches_add_up_to_the_traffic_of_the_whole_original():
    reference = program_reference(SHRINKING, {"n": 30720, "steps": 30}, {"a": "n", "b": "n"})
    problem, cache = reference.problem, shared_cache()
    binary = SM_80.compiler.compile(own_text(reference.original, reference.kernel), problem, cache)
    columns = columns_of(SM_80, binary, True, reference, with_traffic=True)
    whole = compile_program(SHRINKING, "run", cache, watched=True)
    trace = whole.run(arguments_of(problem, reference.inputs.arrays()), Schedule(counted=True))
    assert columns["compulsory_sectors"] == pytest.approx(
        trace.traffic.compulsory_sectors, rel=0.05
    )
    launch_ms = columns["predicted_ms"] / trace.launches
    assert 0.001 < launch_ms < 0.02


def test_the_dsp_refuses_a_program():
    with pytest.raises(KernelError, match="`run` is a program, and `dsp` runs only single kernels"):
        describe_target("dsp", cores=1).scheduler.plans(relax().problem)
