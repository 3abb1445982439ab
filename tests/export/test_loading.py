import json
import platform
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tilewright
from exports import SCALE, SCALE_SPEC, THIS_CPU, export, marked
from tilewright.backends.emitting import emit_recipe
from tilewright.diagnostics import ConfigError, ToolError
from tilewright.plan.planner import best_plans
from tilewright.problem.binding import bind
from tilewright.schedule.variants import variants_of

# Results as released. Never edit these: a new format gets a new folder beside them.
RELEASED = Path(__file__).with_name("released")


def mark_of(results):
    y = np.zeros(100, np.float32)
    tilewright.load(results, "scale")(np.zeros(100, np.float32), y, 1, 100)
    return y[0]


def test_this_processor_s_winner_is_chosen_and_another_s_runs_without_it(tmp_path):
    export(tmp_path, replace(THIS_CPU, device="A slower one"), marked(THIS_CPU, 1))
    assert mark_of(tmp_path) == 1
    export(tmp_path, THIS_CPU, marked(THIS_CPU, 2))
    assert mark_of(tmp_path) == 2


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 instruction set")
def test_vector_code_for_avx512_runs_without_avx_from_its_own_headers(tmp_path, monkeypatch):
    wide = replace(THIS_CPU, device="A wide one", vector_bytes=64, vector_registers=32)
    problem = bind(SCALE, SCALE_SPEC)
    recipe = variants_of(problem, best_plans(problem, wide.scheduler), wide.scheduler)[1].recipe
    best = export(tmp_path, wide, emit_recipe(problem, recipe, wide))
    assert (best / "a_wide_one" / "tilewright_simd.h").exists()
    monkeypatch.setenv("CXX", "c++ -mno-avx")
    scale, (x, y) = tilewright.load(tmp_path, "scale"), np.arange(200, dtype="f4").reshape(2, 100)
    scale(x, y, 3, 100)
    assert scale.last_path == "tuned" and (y == 3 * x).all()


def test_a_new_winner_is_not_hidden_by_the_cache(tmp_path):
    for mark in (1, 2):
        export(tmp_path, tuned=marked(THIS_CPU, mark))
        assert mark_of(tmp_path) == mark


def test_a_copy_loads_without_being_written_to_or_having_a_cache(tmp_path, monkeypatch):
    export(tmp_path / "first", tuned=marked(THIS_CPU, 3))
    copy = Path(shutil.move(tmp_path / "first", tmp_path / "a [copy] $(x) é"))
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    before = {path: path.stat().st_mtime_ns for path in copy.rglob("*")}
    assert mark_of(copy) == 3
    assert {path: path.stat().st_mtime_ns for path in copy.rglob("*")} == before


@pytest.mark.parametrize("results", sorted(RELEASED.iterdir()), ids=lambda path: path.name)
def test_every_released_format_loads(results):
    assert mark_of(results) == 1000
    y = np.zeros(7, np.float32)
    tilewright.load(results, "scale")(np.ones(7, np.float32), y, 3, 7)
    assert (y == 3).all()


def test_a_newer_format_is_refused_with_both_versions(tmp_path):
    manifest = export(tmp_path) / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(ConfigError, match=r"format 99.*format 4"):
        tilewright.load(tmp_path, "scale")


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}'])
@pytest.mark.parametrize("name", ["manifest.json", "winner.json"])
def test_a_damaged_file_is_named(tmp_path, name, text):
    next(export(tmp_path).rglob(name)).write_text(text)
    with pytest.raises(ConfigError, match=f"{name} can't be read"):
        tilewright.load(tmp_path, "scale")


@pytest.mark.parametrize(
    ("folder", "kernel", "target", "words"),
    [
        ("nowhere", "scale", "cpu", "no results folder"),
        (".", "scael", "cpu", "Did you mean `scale`"),
        (".", "scale", "cuda", "It has one for: cpu"),
        (".", "broken", "cpu", "failed or did not finish"),
        (".", "broken/../scale", "cpu", "no winner"),
    ],
)
def test_a_missing_winner_is_explained(tmp_path, folder, kernel, target, words):
    export(tmp_path)
    (tmp_path / "broken").mkdir()
    with pytest.raises(ConfigError, match=words):
        tilewright.load(tmp_path / folder, kernel, target)


def test_a_missing_compiler_is_named(tmp_path, monkeypatch):
    export(tmp_path)
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(ToolError, match="no-such-compiler"):
        tilewright.load(tmp_path, "scale")


def test_importing_is_free_and_loading_needs_only_numpy(tmp_path):
    export(tmp_path)
    script = """
import sys, tilewright
assert [name for name in sys.modules if name.startswith(("numpy", "tilewright."))] == []
tilewright.load(sys.argv[1], "scale")
heavy = {"clang", "cupy", "jinja2", "pulp", "pyarrow", "pydantic", "rich", "snakemake", "yaml"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
