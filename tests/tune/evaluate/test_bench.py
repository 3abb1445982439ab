from dataclasses import replace

import pytest
from bench_kit import TRIPS, baselines, open_bench, refuse, stumble, variant
from tilewright.backends import describe_target
from tilewright.backends.cuda.target import architectures
from tilewright.tune.evaluate.candidates import Candidate

HOPPER = architectures()["sm_90"]
FAULTS = {
    "off-by-one": "wrong",
    "no-barrier": "wrong",
    "right": "ok",
    "writes-nothing": "wrong",  # just after a right one has filled the array
    "one-too-many": "wrong",
    "no-compile": "compile_error",
    "crash": "crash",
    "also-right": "ok",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("a bench")


@pytest.fixture
def cpu():
    return describe_target("cpu", 2)


@pytest.fixture
def absent_gpu():
    pytest.importorskip("cuda.bindings")
    return HOPPER


def rows_of(bench, candidates, known=()):
    return {row.variant: row for row in bench.try_candidates(candidates, known)}


def sweep_through_faults(folder, target, faults=FAULTS):
    with open_bench(folder, target) as bench:
        rows = rows_of(bench, [variant(bench, name) for name in faults])
    assert {name: row.status for name, row in rows.items()} == faults
    assert all(row.message and row.median_ms is None for row in rows.values() if row.status != "ok")
    assert "`out[" in rows["writes-nothing"].message
    assert "nonsense" in rows["no-compile"].message
    return rows["also-right"]


def sweep_through_a_hang(folder, target):
    with open_bench(folder, target) as bench:
        hanging = variant(bench, "hang")
        # The first sweep builds the reference, so that the limit can be short.
        assert rows_of(bench, [variant(bench, "right")])["right"].status == "ok"
        bench.hang_seconds = 0.5
        assert rows_of(bench, [hanging])["hang"].status == "timeout"
        bench.hang_seconds = 60.0
        assert rows_of(bench, [variant(bench, "also-right")])["also-right"].status == "ok"


def test_faults_become_rows_on_cpu(folder, cpu):
    row = sweep_through_faults(folder, cpu, {"undefined": "compile_error"} | FAULTS)
    assert 0 < row.low_ms <= row.median_ms <= row.high_ms
    assert (row.predicted_ms, row.registers, row.device) == (None, None, cpu.device)


def test_faults_become_rows_on_a_gpu(folder, gpu):
    # A real GPU may happen to survive a race. The finals catch it, on the host.
    faults = {k: v for k, v in FAULTS.items() if k != "no-barrier" or "double" in gpu.device}
    row = sweep_through_faults(folder, gpu, faults)
    assert row.median_ms > 0
    assert (row.predicted_ms, row.shared_bytes, row.occupancy > 0) == (None, 256, True)


def test_faults_become_rows_with_no_gpu(folder, absent_gpu):
    # The host sees the wild write coming, and says where it goes.
    faults = {"divides-by-zero": "crash"} | FAULTS | {"crash": "wrong"}
    row = sweep_through_faults(folder, absent_gpu, faults)
    assert (row.median_ms, row.samples) == (None, 0)
    assert 0.001 < row.predicted_ms < 0.01  # about a launch: from the binary, not the plan's 1
    assert (row.registers > 0, row.spill_bytes, row.occupancy) == (True, 0, 1.0)


def test_a_hang_is_a_row_on_cpu(folder, cpu):
    sweep_through_a_hang(folder, cpu)


def test_a_hang_is_a_row_on_a_gpu(folder, gpu):
    sweep_through_a_hang(folder, gpu)


def test_a_hang_is_a_row_with_no_gpu(folder, absent_gpu):
    sweep_through_a_hang(folder, absent_gpu)


def test_a_variant_that_needs_too_much_memory_is_a_row(folder, cpu, monkeypatch):
    monkeypatch.setattr("tilewright.tune.evaluate.bench._SPARE_MEMORY_BYTES", 300 << 20)
    hoard = """unsigned sleep(unsigned); volatile char* held = new char[1 << 29];
               for (int at = 0; at < 1 << 29; at += 4096) held[at] = 1;
               sleep(600);"""
    with open_bench(folder, cpu) as bench:
        greedy = variant(bench, "greedy", edit=("/* first */", hoard))
        rows = rows_of(bench, [greedy, variant(bench, "right")])
    assert (rows["greedy"].status, rows["right"].status) == ("crash", "ok")
    assert "more than 300 MiB of memory" in rows["greedy"].message


def sweep_over_an_array_that_is_updated(folder, target):
    """`visits` starts below 9, and each run adds one."""
    edit = "visits[i] += 1;", "if (++visits[i] > 9) *(volatile int*)(8 * (long long)n) = 1;"
    with open_bench(folder, target) as bench:
        (row,) = bench.try_candidates([variant(bench, "counting", edit=edit)])
    assert (row.status, row.samples > 0) == ("ok", True), row.message


def test_every_run_on_cpu_starts_from_the_inputs(folder, cpu):
    sweep_over_an_array_that_is_updated(folder, cpu)


def test_every_run_on_a_gpu_starts_from_the_inputs(folder, gpu):
    sweep_over_an_array_that_is_updated(folder, gpu)


def test_a_refused_or_broken_recipe_is_a_row(folder, cpu):
    with open_bench(folder, cpu) as bench:
        rows = rows_of(bench, [Candidate("refused", refuse), Candidate("broken", stumble)])
    assert (rows["refused"].status, rows["broken"].status) == ("skipped", "compile_error")
    assert "dependence" in rows["refused"].message


def test_the_same_code_is_run_once_and_a_known_row_never(folder, cpu):
    with open_bench(folder, cpu) as bench:
        rows = rows_of(bench, [variant(bench, name) for name in ("right", "commented")])
    assert rows["commented"] == replace(rows["right"], variant="commented")
    known = replace(rows["right"], median_ms=123.0)
    with open_bench(folder, cpu) as bench:
        assert rows_of(bench, [variant(bench, "right")], [known])["right"] == known
    with open_bench(folder, replace(cpu, l2_bytes=1)) as bench:
        assert rows_of(bench, [variant(bench, "right")], [known])["right"].median_ms != 123.0


def test_on_cuda_the_original_is_a_candidate(folder, absent_gpu):
    with open_bench(folder, absent_gpu) as bench:
        rows = list(bench.try_candidates(baselines(bench)))
    found = [(row.variant, row.status, row.predicted_ms) for row in rows]
    # Not the planner's 10 ms: the binaries show a chain of multiply-adds, of 4 cycles each.
    chain_ms = pytest.approx(4 * TRIPS / absent_gpu.clock_ghz / 1e6, rel=0.1)
    assert found == [(name, "ok", chain_ms) for name in ("original", "general")]


def test_shared_memory_past_the_limit_is_pruned(folder, gpu):
    limit, static = gpu.shared_per_block, 256
    with open_bench(folder, gpu) as bench:
        sizes = limit - static, limit - static + 1, limit + 1
        fits, over, far = bench.try_candidates([variant(bench, "right", 1, n) for n in sizes])
    assert (fits.status, fits.shared_bytes) == ("ok", limit)
    assert (over.status, far.status, far.compile_s) == ("skipped", "skipped", None)
    assert f"{limit + 1} bytes" in over.message
