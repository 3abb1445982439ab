"""Answers that a Slurm of one node with no database can't give, to the plugin's own check."""

import asyncio
import contextlib
import logging
from types import SimpleNamespace

import pytest
from tilewright.pipeline.workflow.slurm import mend

plugin = pytest.importorskip("snakemake_executor_plugin_slurm")


class Job(SimpleNamespace):
    def __init__(self, receipt, **resources):
        super().__init__(output=[receipt], resources=resources)


@pytest.fixture
def executor(monkeypatch):
    """One that asks `sacct`, and notes what it reports."""
    monkeypatch.setattr(plugin, "set_gres_string", plugin.set_gres_string)  # to undo the mending
    settings = plugin.ExecutorSettings(status_command="sacct", status_attempts=1)
    executor = object.__new__(plugin.Executor)
    counters = ("calls", "failures", "total_seconds", "min_seconds", "max_seconds")
    vars(executor).update(
        {f"_status_query_{name}": 0 for name in counters},
        _status_query_cycle_rows=[],
        _next_seconds_between_status_checks=1,
        _preemption_warning=False,
        workflow=SimpleNamespace(executor_settings=settings),
        logger=logging.getLogger(__name__),
        status_rate_limiter=contextlib.nullcontext(),
        run_uuid="run",
        reports=(reports := []),
        run_jobs=lambda jobs: None,
        report_job_success=lambda job: reports.append("success"),
        report_job_error=lambda job, **_: reports.append("error"),
    )
    mend(executor)
    return executor


@pytest.fixture
def outcome(executor, monkeypatch, tmp_path):
    """What becomes of job 7, given the lines of shell that stand for the two commands."""
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    async def check(job):
        submitted = SimpleNamespace(job=job, external_jobid="7", aux={})
        return ["active" async for _ in executor.check_active_jobs([submitted])]

    def outcome(job, sacct, squeue):
        for name, line in {"sacct": sacct, "squeue": squeue, "scontrol": "exit 1"}.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
            (tmp_path / name).chmod(0o755)
        (only,) = asyncio.run(check(job)) + executor.reports
        return only

    return outcome


@pytest.mark.parametrize(
    ("sacct", "squeue", "expected"),
    [
        ("echo '7|CANCELLED by 1000'", "echo '7|CANCELLED'", "error"),
        ("echo '7|TIMEOUT'", "echo '7|TIMEOUT'", "error"),  # and only once
        ("echo '7|PREEMPTED'", "echo '7|PENDING'", "active"),  # It was requeued.
        ("echo '7|SUSPENDED'", "echo '7|SUSPENDED'", "active"),
        ("true", "echo '7|REVOKED'; echo '7|RUNNING'", "active"),  # in a federation
        ("exit 1", "exit 1", "active"),
        ("exit 1", "true", "error"),
    ],
)
def test_a_job_is_given_up_only_once_it_has_ended(outcome, tmp_path, sacct, squeue, expected):
    assert outcome(Job(tmp_path / "absent"), sacct, squeue) == expected


def test_a_job_is_sought_on_its_cluster_and_past_the_users_filters(outcome, monkeypatch, tmp_path):
    monkeypatch.setenv("SQUEUE_PARTITION", "other")
    squeue = """case "$SQUEUE_PARTITION$*" in --*--clusters=far) echo '7|RUNNING';; esac"""
    assert outcome(Job(tmp_path / "absent", clusters="far"), "true", squeue) == "active"


@pytest.mark.parametrize(("has_run", "expected"), [(True, "success"), (False, "error")])
def test_only_its_own_receipt_speaks_for_a_forgotten_job(
    executor, outcome, tmp_path, has_run, expected
):
    job = Job(receipt := tmp_path / "receipt")
    receipt.touch()
    executor.run_jobs([job])
    if has_run:
        receipt.touch()
    assert outcome(job, "true", "true") == expected
