"""The benchmark on a pack of variants that are written out here, so that it needs no planner."""

import json
import os
import sys
import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
from tilewright.backends.cuda.device.routines import Routines
from tilewright.backends.cuda.target import CudaTarget
from tilewright.emit.emitted import Emitted
from tilewright.ir import Kernel, Parameter, Scalar
from tilewright.ir.convention import Convention, Field, Record
from tilewright.ir.kernel import as_argument
from tilewright.problem.spec import ArraySpec, KernelSpec, LaunchSpec, SharingSpec
from tilewright.records.gpu_benchmark import BenchmarkFiles
from tilewright.records.measurements import Measurement
from tilewright.tune.gpu_benchmark import finals, on_device
from tilewright.tune.gpu_benchmark.__main__ import main
from tilewright.tune.gpu_benchmark.machine import Machine, OutOfTime
from tilewright.tune.gpu_benchmark.pack import CONTENTS, Pack, PackedKernel, PackedVariant
from tilewright.verify.inputs import Inputs
from tilewright.verify.original.outline import Outline

TEXT = """extern "C" __global__ void %s(const float* x, float* y, int N) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < N) %s;
}"""
RIGHT = "y[i] = 2 * x[i]"
SLOW = """{ int j = i;  // A chain of loads, which takes a GPU far longer than a launch does.
  for (int k = 0; k < N; ++k) j = i + (((volatile float*)x)[j] > 2);
  y[i] = 2 * x[j]; }"""
BODIES = {
    "original": SLOW,
    "fast": RIGHT,
    "ragged": "if (i < N / 128 * 128) y[i] = 2 * x[i]",  # right at full size alone
    "once": "y[i] = y[i] != y[i] ? 2 * x[i] : 0",  # right on poison alone
    "crash": "y[i + (1ll << 40)] = 0",
    "broken": "y[i] = z",
    "twin": RIGHT,
}
SANITIZER = """#!/bin/sh
tool=$2
shift 8
case $tool in
    memcheck) "$@" && echo "========= ERROR SUMMARY: 0 errors" ;;
    racecheck) echo "The kernel has ended."; echo "========= RACECHECK SUMMARY: 1 hazard" ;;
    *) echo "========= ERROR SUMMARY: 0 errors" ;;
esac
"""


def kernel_of(name, variants):
    arrays = [Parameter(array, Scalar.F32, is_array=True) for array in "xy"]
    kernel = Kernel(name, "cuda", (*arrays, Parameter("N", Scalar.I32)), (), ())
    launch, shapes = LaunchSpec(("128",), threads=("N",)), dict.fromkeys("xy", ArraySpec(("N",)))
    spec = KernelSpec(name=name, source=Path(), scalars={"N": 1024}, launch=launch, arrays=shapes)
    outlines = (
        Outline(Inputs(kernel, spec, (0, 0), scalars), frozenset("y"), frozenset("y"))
        for scalars in ({}, {"N": 131})
    )
    packed = []
    for variant in variants:
        entry = "fast" if variant == "twin" else variant
        emitted = Emitted(TEXT % (entry, BODIES[variant]), entry, None, None)
        row = Measurement(variant, "", "ok", f"{name} {variant}")
        packed.append(PackedVariant(row, "original" if entry == "original" else "plain", emitted))
    return PackedKernel(name, tuple(outlines), frozenset(), tuple(packed), 1024, 8192)


def write_pack(folder, *kernels, groups=()):
    folder.mkdir(exist_ok=True)
    (folder / CONTENTS).write_bytes(Pack("sm_90", kernels, groups).to_bytes())
    return folder


def run(pack, out, *arguments):
    return main([str(pack), "--out", str(out), "--jobs", "1", *map(str, arguments)])


@pytest.fixture(autouse=True)
def planted_times(monkeypatch):
    times = {"original": 400, "fast": 100, "copy": 200, "matmul": 300}
    monkeypatch.setenv("CUPY_DOUBLE_MS", json.dumps(times))


@pytest.fixture
def in_process(gpu_double, monkeypatch):
    """The GPU's work is done in the test's own process, where it sees what the test patches."""
    monkeypatch.setattr(Machine, "call", lambda _, function, *given, seconds: function(*given))
    monkeypatch.setattr(on_device, "loaded", {})
    monkeypatch.setattr(on_device, "_routines", cache(Routines))


def test_faults_become_rows_and_a_later_command_resumes(gpu, tmp_path, monkeypatch, capsys):
    pack = write_pack(tmp_path / "pack", kernel_of("a", BODIES), kernel_of("b", ["original"]))
    first, second = BenchmarkFiles(tmp_path / "first"), BenchmarkFiles(tmp_path / "second")
    real, turns = finals.Finals.result, []

    def two_turns(*arguments):
        if len(turns) == 2:
            raise OutOfTime
        turns.append(real(*arguments))
        return turns[-1]

    with monkeypatch.context() as patch:
        patch.setattr(finals.Finals, "result", two_turns)
        assert run(pack, first.folder, "measure") == 1
    assert [(row.kernel, row.tried) for row in first.kernels.read()] == [("a", 2), ("b", 0)]
    assert "Unfinished: a." in capsys.readouterr().out
    rows = {tried.measurement.variant: tried.measurement for tried in first.measurements.read()}
    assert {name: row.status for name, row in rows.items()} == {
        "original": "ok",
        "fast": "ok",
        "ragged": "wrong",
        "once": "wrong",
        "crash": "crash",
        "broken": "compile_error",
        "twin": "skipped",
    }
    assert rows["ragged"].message == "at N=131: `y[128]` was left unwritten"
    assert rows["once"].message.startswith("after it was timed")

    assert run(pack, second.folder, "measure", "--resume", first.folder) == 1
    assert "Rejected: a/ragged, a/once, a/crash, a/broken" in capsys.readouterr().out
    assert second.measurements.read() == first.measurements.read()
    *earlier, last = second.kernels.read()
    assert (earlier, last.variant, last.tried, last.rejected) == (turns, "fast", 6, 4)
    assert 1 < last.speedup_low <= last.speedup <= last.speedup_high
    copy, product = (row.value for row in second.yardsticks.read()[2:])
    assert last.of_copy == pytest.approx(8192 / (last.best_ms / 1e3) / (copy * 1e9))
    assert last.of_product == pytest.approx(1024 / (last.best_ms / 1e3) / (product * 1e12))


def test_a_group_is_planned_on_its_slots_without_a_solver(in_process, tmp_path, monkeypatch):
    def lane(slots):
        used.add(tuple(slots))
        return SimpleNamespace(run=lambda call: call(), close=lambda: None)

    used, output = set(), BenchmarkFiles(tmp_path / "out")
    partition = SimpleNamespace(sizes=(56, 58), obstacle="", lane=lane)
    monkeypatch.setattr(CudaTarget, "partition", lambda *_: partition)
    monkeypatch.setattr("tilewright.colocate.session._ROUNDS", 1)
    monkeypatch.setattr("tilewright.colocate.timing.time_alone", lambda _, count, __: 5 - count)
    monkeypatch.setitem(sys.modules, "pulp", None)
    kernels = (kernel_of(name, ["original"]) for name in "ab")
    group = SharingSpec("pair", ("a", "b"), None, {"a": 1.0, "b": 1.0})
    pack = write_pack(tmp_path / "pack", *kernels, groups=(group,))
    assert run(pack, output.folder, "share") == 1
    assert run(pack, output.folder, "measure", "share") == 0
    rows = {row.arrangement: row for row in output.sharing.read()}
    assert list(rows) == ["in turn", "together", "plan 1", "plan 2", "plan 3"]
    assert (rows["plan 1"].shares, rows["plan 1"].predicted_total) == ((56, 58), 1.5)
    assert used == {(0,), (1,), (0, 1)}
    assert sum(row.chosen for row in rows.values()) == 1
    assert all(0 < row.over_in_turn <= row.total for row in rows.values())
    assert run(pack, output.folder, "measure", "share") == 0
    assert len(output.sharing.read()) == len(rows)


def test_only_a_whole_run_with_no_finding_is_clean(in_process, tmp_path, monkeypatch, capsys):
    pack, output = write_pack(tmp_path / "pack", kernel_of("b", ["original"])), tmp_path / "out"
    (tmp_path / "compute-sanitizer").write_text(SANITIZER)
    (tmp_path / "compute-sanitizer").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert run(pack, output, "measure", "sanitize") == 1
    rows = BenchmarkFiles(output).sanitized.read()
    assert [(row.tool, row.sizes, row.is_clean) for row in rows] == [
        ("memcheck", ("full size", "N=131"), True),
        ("racecheck", ("N=131",), False),
        ("synccheck", ("N=131",), False),
    ]
    assert "1 of 3 runs are clean" in capsys.readouterr().out


def test_an_original_that_updates_a_global_is_its_own_reference(in_process, tmp_path):
    text = """__device__ float y[1024];
    extern "C" __global__ void original(const float* x, int N) { y[threadIdx.x] += x[N - 1]; }"""
    kernel = kernel_of("a", ["original"])
    x, _, size = kernel.outlines[0].inputs.kernel.parameters
    y = Record(4096, (Field("y", copied_bytes=4096, is_written=True),), "y")
    convention = Convention((as_argument(x), as_argument(size)), (y,))
    emitted = Emitted(text, "original", None, None, convention=convention)
    kernel = replace(
        kernel,
        outlines=(replace(kernel.outlines[0], poisoned=frozenset()),),
        in_place=frozenset("y"),
        variants=(replace(kernel.variants[0], emitted=emitted),),
    )
    assert run(write_pack(tmp_path / "pack", kernel), tmp_path / "out", "measure") == 0


def test_a_call_ends_at_the_deadline(gpu_double):
    with Machine(gpu_double, 1, time.monotonic() + 0.2) as machine, pytest.raises(OutOfTime):
        machine.call(time.sleep, 3600, seconds=3600)


def test_rows_of_other_code_or_another_gpu_are_not_reused(gpu_double):
    variant, other = kernel_of("a", ["original", "fast"]).variants
    with Machine(gpu_double, 1, 0) as here, Machine(replace(gpu_double, device="X"), 1, 0) as there:
        assert len({here.key(variant), here.key(other), there.key(variant)}) == 3


def test_a_wrong_call_is_named(gpu_double, tmp_path, capsys, monkeypatch):
    def error_of(pack, *arguments):
        assert run(pack, tmp_path / "out", *arguments) == 2
        return capsys.readouterr().err

    pack = write_pack(tmp_path / "pack", kernel_of("a", ["original"]))
    (tmp_path / "planned/a/cuda").mkdir(parents=True)
    (tmp_path / "planned/a/cuda/variants.parquet").touch()
    assert f"tilewright pack {tmp_path / 'planned'}" in error_of(tmp_path / "planned")
    assert "Known: a." in error_of(pack, "--only", "b")
    assert "is not the output of a GPU benchmark" in error_of(pack, "--resume", pack)
    monkeypatch.setattr("tilewright.tune.gpu_benchmark.__main__.probe_gpu", lambda: None)
    assert "no GPU" in error_of(pack)
    (pack / CONTENTS).write_bytes((pack / CONTENTS).read_bytes()[:100])
    assert "cut short or damaged" in error_of(pack)
    assert not (tmp_path / "out").exists()
