"""A sweep through profiles/slurm, on a real Slurm."""

import re
import shutil
import signal
import socket

import pytest
import yaml
from project import NO_REPORT, PAUSE, ROOT, SETTINGS, STRIDED, Project, entry
from slurm import obstacle, running_slurm, wait_for

pytest.importorskip("snakemake_executor_plugin_slurm")

IMPATIENT = ("--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1")
# For the two Snakemakes that each job starts.
QUICK_START = "import gc; gc.set_threshold(50_000)\n"
# Each job says what it was granted, and then waits until the file `go` exists.
HOLD = """
import os, pathlib, time
if job := os.environ.get("SLURM_JOB_ID"):
    folder = pathlib.Path(__file__).parent
    (folder / f"gpus-{job}").write_text(os.environ.get("CUDA_VISIBLE_DEVICES", ""))
    while not (folder / "go").exists():
        time.sleep(0.1)
"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "kernels")
    project.write("strided.cu", STRIDED)
    return project


def copy_profile(project):
    """With a model of GPU, as docs/cluster.md advises."""
    profile = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())
    for resources in profile["set-resources"].values():
        resources["gpu_model"] = "pretend"
    (project.folder / "mine").mkdir()
    project.write("mine/config.yaml", yaml.safe_dump(profile))
    return "--profile", "mine"


def environment_with(project, slurm, **preludes):
    """Each of these commands of Slurm's first runs a line of shell."""
    folder = project.folder / "bin"
    folder.mkdir()
    for name, line in preludes.items():
        (folder / name).write_text(f'#!/bin/sh\n{line}\nexec {shutil.which(name)} "$@"\n')
        (folder / name).chmod(0o755)
    path = f"{folder}:{slurm.environment['PATH']}"
    return slurm.environment | {"PATH": path, "PYTHONPATH": str(project.folder)}


def test_a_cancelled_job_is_retried_and_every_variant_is_measured_once(project):
    if reason := obstacle():
        pytest.skip(reason)
    project.write("sitecustomize.py", QUICK_START + PAUSE)
    settings = SETTINGS | {"parameters": {"ITEMS": list(range(1, 17))}}
    project.configure({"k": entry("strided.cu", **settings)}, budget=20, strategy="exhaustive")
    with running_slurm() as slurm:
        environment = environment_with(project, slurm, sbatch='echo "$@" >> "$0.log"')
        with project.start(*copy_profile(project), *NO_REPORT, *IMPATIENT, **environment) as run:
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
    assert "--gpus" not in (project.folder / "bin/sbatch.log").read_text()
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


def test_a_gpu_job_outlasts_a_silent_slurm_preemption_and_being_forgotten(project):
    if reason := obstacle():
        pytest.skip(reason)
    project.write("sitecustomize.py", QUICK_START + HOLD)
    project.configure({"k": entry("strided.cu", **SETTINGS)}, targets=["cuda"])
    arguments = *copy_profile(project), "--", "--until", "probe", *IMPATIENT
    # All six questions of the first check go unanswered.
    silent = 'echo >> "$0.log"; [ "$(wc -l < "$0.log")" -gt 6 ] || exit 1'

    with running_slurm(remembered_seconds=3) as slurm:
        environment = environment_with(project, slurm, squeue=silent, sbatch='echo "$@" > "$0.log"')
        with project.start(*arguments, **environment) as run:

            def await_file(name):
                wait_for(lambda: (project.folder / name).exists() or run.poll() is not None, 300)
                assert run.poll() is None, run.stdout.read()

            try:
                await_file("gpus-1")
                await_file("bin/squeue.log")
                slurm.call("sbatch", "-p", "urgent", "-c", "16", "-o", "/dev/null", "--wrap=true")
                wait_for(lambda: slurm.jobs("--states=PREEMPTED"))
                await_file("gpus-3")
                run.send_signal(signal.SIGSTOP)
                project.write("go", "")
                wait_for(lambda: not slurm.jobs("--states=all"), 300)
                run.send_signal(signal.SIGCONT)
                output, _ = run.communicate(timeout=300)
            finally:
                run.kill()
    assert run.returncode == 0, output
    assert "job 1 was preempted or lost" in output
    granted = {path.name: path.read_text() for path in project.folder.glob("gpus-*")}
    assert granted == {"gpus-1": "0", "gpus-3": "0"}
    asked = (project.folder / "bin/sbatch.log").read_text().split()
    assert {"--nodes=1", "--gpus=pretend:1"} <= set(asked)
    assert set(project.receipts()) == {"cuda/probe"}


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
