"""A sweep through profiles/slurm, on a real Slurm."""

import re
import socket

import pytest
from project import PAUSE, SETTINGS, STRIDED, Project, entry
from slurm import obstacle, running_slurm, wait_for

pytest.importorskip("snakemake_executor_plugin_slurm")

IMPATIENT = ("--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1")


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "kernels")
    project.write("strided.cu", STRIDED)
    return project


def test_a_cancelled_job_is_retried_and_every_variant_is_measured_once(project):
    if reason := obstacle():
        pytest.skip(reason)
    project.write("sitecustomize.py", PAUSE)
    settings = SETTINGS | {"parameters": {"ITEMS": list(range(1, 17))}}
    project.configure({"k": entry("strided.cu", **settings)}, budget=20, strategy="exhaustive")
    with running_slurm() as slurm:
        environment = slurm.environment | {"PYTHONPATH": str(project.folder)}
        with project.start("--profile", "slurm", "--", *IMPATIENT, **environment) as run:
            try:
                wait_for(lambda: project.paused() or run.poll() is not None, 600)
                assert project.paused(), run.stdout.read()
                before, addresses = project.journalled(), slurm.addresses()
                slurm.call("scancel", project.paused())
                output, _ = run.communicate(timeout=600)
            finally:
                run.kill()
        jobs = slurm.jobs("--states=all")
    assert run.returncode == 0, output
    assert addresses == {"127.0.0.1"}
    shards = {number: state for number, state, comment, _ in jobs if "benchmark" in comment}
    assert {cores for _, _, comment, cores in jobs if "benchmark" in comment} == {"8"}
    assert shards.pop(project.paused()) == "CANCELLED"
    assert list(shards.values()) == ["COMPLETED"] * 2

    variants = sorted(row["variant"] for row in project.table("k/cpu/variants.parquet"))
    rows = project.journalled()
    assert len(variants) >= 16
    assert sorted(row.variant for row in rows) == variants
    assert len(before) >= 2
    assert all(row in rows for row in before)
    assert all(row.status == "ok" and row.median_ms and row.anchor_ms for row in rows)
    assert all(socket.gethostname() in row.place.split() for row in rows)
    assert len(project.table("k/cpu/measurements.parquet")) == len(variants)
    assert project.summary()["k", "cpu"]["status"] == "measured"


def test_a_login_node_needs_no_compiler_and_only_jobs_that_use_a_gpu_ask_for_one(project):
    kernels = {"k": entry("strided.cu", **SETTINGS)}
    project.configure(kernels, targets=["cpu", "cuda", "cuda:sm_80"], budget=600)
    run = project.run("--profile", "slurm", "--", "--dry-run", CXX="no-such-compiler")
    assert run.status == 0, run.output
    jobs = re.findall(r"^rule (\w+):\n((?: +.*\n)+)", run.output, re.MULTILINE)
    asking = {
        (rule, re.search(r"target=([\w:]+)", text)[1]) for rule, text in jobs if "gpu=1" in text
    }
    assert asking == {("probe", "cuda"), ("benchmark", "cuda"), ("select", "cuda")}
