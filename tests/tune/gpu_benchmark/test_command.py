"""The GPU command, on the CuPy double, from a results folder whose sources are gone."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
from bench_kit import ORIGINAL, mirror, spec_of
from tilewright.ir import Launch, Problem
from tilewright.ir.serialise import NodeRow, kernel_to_rows
from tilewright.problem.spec import to_json
from tilewright.records.gpu_benchmark import BenchmarkFiles
from tilewright.records.layout import TargetFiles, ir_path, original_path
from tilewright.records.results import VariantRow
from tilewright.records.tables import write_table
from tilewright.tune.gpu_benchmark.__main__ import main
from tilewright.tune.gpu_benchmark.sweep import other_block_sizes

ABSENT = ("snakemake", "pulp", "highspy", "clang", "pydantic")


@pytest.fixture
def results(tmp_path):
    folder = tmp_path / "planned elsewhere"
    general = VariantRow("general", None, "[]", (), {}, 1.0)
    write_table(ir_path(folder, "mirror"), NodeRow, kernel_to_rows(mirror()), {})
    write_table(TargetFiles(folder, "mirror", "cuda:sm_90").variants, VariantRow, [general], {})
    write_table(TargetFiles(folder, "broken", "cuda:sm_90").variants, VariantRow, [], {})
    spec = to_json(spec_of(tmp_path / "gone.cu"))
    saved = {"spec": spec, "seed": 0, "entry": "mirror", "text": ORIGINAL}
    original_path(folder, "mirror").write_text(json.dumps(saved))
    return folder


def test_it_measures_without_the_planners_packages(gpu_double, results, tmp_path, monkeypatch):
    for package in ABSENT:
        (tmp_path / f"{package}.py").write_text("raise ImportError('not on this machine')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    output = BenchmarkFiles(tmp_path / "out")
    command = [sys.executable, "-m", "tilewright.tune.gpu_benchmark", results, "--out"]
    done = subprocess.run([*command, output.folder], capture_output=True, text=True)

    assert "Traceback" not in done.stderr, done.stderr
    broken, measured = sorted(output.kernels.read(), key=lambda row: row.kernel)
    assert (done.returncode, broken.status) == (1, "failed"), done.stderr
    assert (measured.status, measured.device, measured.tried) == ("measured", "CuPy double", 1)
    assert measured.speedup == measured.original_ms / measured.best_ms
    rows = [tried.measurement for tried in output.measurements.read()]
    assert [(row.variant, row.status) for row in rows] == [("original", "ok"), ("general", "ok")]
    assert [row.value > 0 for row in output.yardsticks.read()] == [True, True]
    assert "geometric mean of 1" in done.stdout


def test_it_stops_at_its_deadline(gpu_double, results, tmp_path, capsys):
    out = tmp_path / "out"
    assert main([str(results), "--out", str(out), "--seconds", "1", "--only", "mirror"]) == 1
    assert "the deadline came" in capsys.readouterr().out
    assert [row.status for row in BenchmarkFiles(out).kernels.read()] == ["failed"]


def test_a_wrong_call_is_named(gpu_double, results, tmp_path, capsys, monkeypatch):
    def error_of(*arguments):
        assert main([*map(str, arguments), "--out", str(tmp_path / "out")]) == 2
        return capsys.readouterr().err

    assert "no variants for a cuda target" in error_of(tmp_path / "nowhere")
    assert "Known: broken, mirror" in error_of(results, "--only", "mirorr")
    monkeypatch.setattr("tilewright.backends.cuda.target.probe_gpu", lambda: None)
    assert "no GPU" in error_of(results)


def test_other_block_sizes_launch_the_same_threads():
    problem = Problem(mirror(), {}, {}, Launch((8, 3, 1), (16, 16, 1)))
    assert other_block_sizes(None, problem) == []
    free = replace(problem, kernel=replace(mirror(), buffers=(), body=()))
    names = [candidate.name for candidate in other_block_sizes(None, free)]
    assert names == ["original-32x8x1", "original-128x2x1"]
