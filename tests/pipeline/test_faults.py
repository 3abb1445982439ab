"""One kernel's fault stops no other, and a user's mistake is told plainly."""

import pytest
from project import NO_REPORT, ROOT, SCALE, Project, entry

SNAKEMAKE = ("snakemake", "--snakefile", str(ROOT / "Snakefile"), "--cores", "2")
SOUND = entry("scale.cu", define={"FACTOR": 2})
# Faults of our own, planted in every job through Python's start-up hook.
PLANTED = """
import os, sys
from dataclasses import replace
job = set(sys.orig_argv)
if {"plan", "raises"} <= job or {"plan", "aborts"} <= job:
    from tilewright.backends.interface.scheduler import Scheduler
    Scheduler.plans = lambda *_, **__: 1 / 0 if "raises" in job else os.abort()
if {"benchmark", "full"} <= job:
    from tilewright.records.journal import Journal
    def append(*_):
        raise OSError("No space left on device")
    Journal.append = append
if {"benchmark", "idle"} <= job or "EMIT_NOTHING" in os.environ:
    os.environ["EMIT_NOTHING"] = "also in its workers"
    import tilewright.backends.emitting as build
    def emit_nothing(problem, recipe, target, real=build.emit_recipe):
        return real(replace(problem, kernel=replace(problem.kernel, body=())), recipe, target)
    build.emit_recipe = emit_nothing
"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "my kernels")
    project.write("scale.cu", SCALE)
    project.configure({"scale": SOUND})
    return project


def test_failed_kernels_are_rows_and_the_others_finish(project):
    project.write("sitecustomize.py", PLANTED)
    project.write("overrun.cu", SCALE.replace("x[i]", "x[i + 1]"))
    project.write("later.cu", '#include "later.h"\n' + SCALE)
    kernels = {"scale": SOUND, "later": entry("later.cu")}
    faulty = dict.fromkeys(["raises", "aborts", "full", "idle"], SOUND)
    project.configure(kernels | faulty | {"overrun": SOUND | {"source": "overrun.cu"}})
    run = project.run(
        "--configfile",
        "config.yaml",
        module=SNAKEMAKE,
        PYTHONPATH=project.folder,
    )
    assert run.status == 1, run.output
    rows = {kernel: row for (kernel, _), row in project.summary().items()}
    assert rows.pop("scale")["status"] == "measured"
    causes = {"later": "later.cu:", "overrun": "`x`", "raises": "ZeroDivision", "aborts": "Abort"}
    causes |= {"full": "No space left", "idle": "failed (wrong)"}
    assert [row["status"] for row in project.table("idle/cpu/measurements.parquet")] == ["wrong"]
    for kernel, cause in causes.items():
        assert (rows[kernel]["status"], rows[kernel]["speedup"]) == ("failed", None)
        assert cause in rows[kernel]["message"]
        assert cause in run.output
        assert not (project.results / kernel / "cpu" / "best").exists()

    project.write("later.h", "#define FACTOR 2\n")
    project.configure(kernels)
    run = project.run("--cores", 2, *NO_REPORT)
    assert (run.status, run.jobs_of("scale")) == (0, set())
    assert [row["status"] for row in project.summary().values()] == ["measured"] * 2


def test_an_entry_that_does_not_fit_its_kernel_is_a_wrong_config(project):
    project.configure({"scale": SOUND | {"arrays": {"x": {"shape": [9]}, "yy": {"shape": [9]}}}})
    run = project.run()
    line = (project.folder / "config.yaml").read_text().splitlines().index("      yy:") + 1
    assert run.status == 2
    assert f"config.yaml:{line}:" in run.output
    assert "Did you mean `y`?" in run.output


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (["absent.yaml"], {}, "absent.yaml can't be read"),
        (["--only", "sacle"], {}, "Did you mean `scale`?"),
        (["--target", "fpga"], {}, "there is no target `fpga`"),
        (["--budget", "0"], {}, "must be from 1"),
        (["--results", "scale.cu"], {}, "can't be written"),
        ([], {"CXX": "no-such-compiler"}, "`no-such-compiler` was not found"),
        (["--config", "file=scale.cu"], {"module": SNAKEMAKE}, "scale.cu:"),
    ],
)
def test_a_wrong_call_ends_at_once(project, arguments, options, cause):
    run = project.run(*arguments, **options)
    assert run.status == 2
    assert cause in run.output
    assert not project.results.exists()


def test_a_default_target_without_its_extra_is_skipped(project):
    (project.folder / "hidden").mkdir()
    project.write("hidden/sitecustomize.py", "import sys; sys.modules['cuda.bindings'] = None")
    hidden = {"PYTHONPATH": str(project.folder / "hidden")}
    project.configure({"scale": SOUND}, targets=None)
    run = project.run("--", "--dry-run", **hidden)
    assert run.status == 0
    assert "skipping the target cuda" in run.output
    assert "target=cpu" in run.output
    assert "target=cuda" not in run.output
    assert not project.results.exists()
    assert project.run("--target", "cuda", **hidden).status == 2
