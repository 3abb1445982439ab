"""Counts for code whose arithmetic and bytes can be worked out by hand."""

import platform
from collections import Counter
from dataclasses import replace

import pytest
from originals import reference_for
from roofline_jobs import count, measure
from tilewright.backends.cpu.roofline import work as counting
from tilewright.backends.cpu.roofline.instructions import Instruction, Operation, Routine
from tilewright.backends.cpu.roofline.roofs import mix_of
from tilewright.backends.cpu.target import probe_cpu
from tilewright.backends.emitting import emit_recipe
from tilewright.schedule.recipe import GENERAL
from tilewright.verify.demand import Footprint
from tilewright.workers.worker import Worker

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="It reads x86 assembly.")

N = 1 << 16
TEXT = """__global__ void k(const float* x, float* y, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= N) return;
    %s
}"""
FUSED, MULTIPLY, DIVIDE = (Operation(kind, 4) for kind in ("fused", "multiply", "divide"))
# For each element: its arithmetic, and the bytes that are read, written and updated.
BODIES = {
    "y[i] += x[i] * 3;": ({FUSED: 1}, (4, 0, 4)),
    "float v = x[i]; y[i] = (v * 3) / (v * 3);": ({MULTIPLY: 1, DIVIDE: 1}, (4, 4, 0)),
    "y[i] = x[(i * 7919) & (N / 4 - 1)];": ({}, (1, 4, 0)),
    "if (i / 1024 % 2) y[i] = x[i] / 0.3;": ({Operation("divide", 8): 0.5}, (2, 2, 0)),
}


@pytest.fixture(scope="module")
def worker():
    with Worker(2, {"OMP_PROC_BIND": "false", "OMP_WAIT_POLICY": "passive"}) as worker:
        yield worker


def built(body, vector_bytes=None):
    launch, array = {"threads": ["N"], "block": [256]}, {"shape": ["N"], "range": [1, 2]}
    given = {"scalars": {"N": N}, "launch": launch, "arrays": {"x": array, "y": array}}
    reference, cpu = reference_for(TEXT % body, **given), probe_cpu(2)
    cpu = cpu.with_settings({"vector_bytes": min(vector_bytes or 64, cpu.vector_bytes)})
    emitted = emit_recipe(reference.problem, GENERAL, cpu)
    return cpu.compiler.compile(emitted, reference.problem, reference.cache), reference, cpu


@pytest.mark.parametrize(
    ("body", "vector_bytes"),
    [*zip(BODIES, [64] * 4, strict=True), *((it, 32) for it in [*BODIES][2:])],
)
def test_what_the_machine_code_does_is_counted(worker, body, vector_bytes):
    work, is_right = worker.call(count, *built(body, vector_bytes), seconds=60)
    arithmetic, sizes = BODIES[body]
    assert is_right
    assert work.arithmetic == Counter({what: N * times for what, times in arithmetic.items()})
    found = work.footprint.read, work.footprint.written, work.footprint.updated
    # A line at the end of a run of elements counts whole.
    assert found == pytest.approx([N * size for size in sizes], rel=0.02, abs=64)


def test_a_library_call_costs_its_own_time_and_the_working_set_picks_the_level(worker):
    binary, reference, cpu = built("y[i] = tgammaf(x[i]);")
    cpu = replace(cpu, cores=1, l1_bytes=1 << 15, l2_bytes=1 << 20)
    finalist, *_ = built("y[i] = x[i] / 3;")  # which lost to `binary`
    roofline = worker.call(measure, finalist, binary, reference, cpu, seconds=60)
    assert (roofline.operations, roofline.level) == (N, "L2")
    assert roofline.bytes == pytest.approx(8 * N, abs=128)
    assert roofline.limit == "arithmetic"


def test_other_processors_get_the_counts_of_the_text(monkeypatch):
    binary, reference, cpu = built("y[i] += x[i] * 3;")
    monkeypatch.setattr(counting, "native_macros", lambda _: "#define __aarch64__ 1")
    work = counting.work_of(binary, cpu.runner(reference), cpu)
    assert (work.operations(4), work.footprint.moved, work.is_own) == (2 * N, 12 * N, False)


@pytest.mark.parametrize(
    ("line", "work"),
    [
        ("\tvfnmadd231pd\t(%rax){1to8}, %zmm1, %zmm0{%k1}", (Operation("fused", 8), 8)),
        ("\tvrsqrt14ps\t%ymm0, %ymm1", (Operation("estimate", 4), 8)),
        ("\tsubss\t%xmm0, %xmm1", (Operation("add", 4), 1)),
        ("\tcall\t_ZGVdN4v_erf@PLT", (Routine("_ZGVdN4v_erf", 8, 4), 4)),
        ("\tcall\tsincosf@PLT", (Routine("sinf", 4, 1), 1)),
        ("\tcall\tGOMP_parallel@PLT", None),
        ("\tvpaddd\t%zmm0, %zmm1, %zmm2", None),
    ],
)
def test_an_instruction_is_read(line, work):
    assert Instruction.of(line).arithmetic() == work


@pytest.mark.parametrize(
    ("footprint", "mix"),
    [((800, 400, 0), (4, 2, 0)), ((4000, 4, 0), (4, 0, 0)), ((0, 0, 9), (0, 0, 4))],
)
def test_the_streaming_loop_has_the_winners_mix(footprint, mix):
    assert mix_of(Footprint(*footprint)) == mix
