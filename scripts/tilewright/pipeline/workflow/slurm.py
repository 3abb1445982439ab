"""Mends Snakemake's Slurm plugin 2.8 in the running process.

The plugin waits for ever for a job that was preempted, that has left the queue, or that `sacct`
calls "CANCELLED by 1000". When Slurm does not answer, it forgets its jobs and waits for ever too.
"""

import os
import re
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import Any

PLUGIN = "snakemake_executor_plugin_slurm"
_ENDED = (
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT"),
)
_ANSWER_SECONDS = 60


def mend(executor: Any) -> None:
    """Leaves any other executor as it is."""
    if type(executor).__module__ == PLUGIN:
        _omit_requests_for_no_gpu(sys.modules[PLUGIN])
        _Watch(executor).install()


def _omit_requests_for_no_gpu(plugin: Any) -> None:
    """With a `gpu_model`, the plugin would ask for `--gpus=MODEL:0`."""
    options_of = plugin.set_gres_string
    plugin.set_gres_string = lambda job: re.sub(r" --gpus=\S+:0$", "", options_of(job))


class _Watch:
    """Settles, by their outputs, the ended jobs that the plugin leaves unsettled."""

    def __init__(self, executor: Any) -> None:
        self._executor = executor
        self._submit, self._check = executor.run_jobs, executor.check_active_jobs
        self._settled: set[str] = set()

    def install(self) -> None:
        executor = self._executor
        executor.run_jobs, executor.check_active_jobs = self._submit_afresh, self._still_active
        executor.report_job_success = self._noting(executor.report_job_success)
        executor.report_job_error = self._noting(executor.report_job_error)

    def _noting(self, report: Callable[..., None]) -> Callable[..., None]:
        def note_and_report(submitted: Any, *arguments: Any, **options: Any) -> None:
            self._settled.add(submitted.external_jobid)
            report(submitted, *arguments, **options)

        return note_and_report

    def _submit_afresh(self, jobs: Sequence[Any]) -> None:
        """Snakemake removes old outputs only once the job runs, which a lost job may never do."""
        for job in jobs:
            for output in job.output:
                Path(output).unlink(missing_ok=True)
        self._submit(jobs)

    async def _still_active(self, active: Sequence[Any]) -> AsyncIterator[Any]:
        # Asked first, so that the plugin sees each job end before we do.
        clusters = {_cluster_of(submitted.job) for submitted in active}
        queues = {name: _unfinished(self._executor.run_uuid, name) for name in clusters}
        async for _ in self._check(active):
            pass
        for submitted in active:
            number, queue = submitted.external_jobid, queues[_cluster_of(submitted.job)]
            if number in self._settled:
                continue
            if queue is None or number in queue:
                yield submitted
            elif all(Path(output).exists() for output in submitted.job.output):
                self._executor.report_job_success(submitted)
            else:
                message = f"Slurm job {number} was preempted or lost before it finished. "
                self._executor.report_job_error(submitted, msg=message)
        self._settled.clear()


def _cluster_of(job: Any) -> str:
    names = (job.resources.get(key) for key in ("cluster", "clusters", "slurm_cluster"))
    return str(next(filter(None, names), ""))


def _unfinished(name: str, cluster: str) -> set[str] | None:
    """The numbers of a run's jobs that have not ended. None if Slurm does not answer."""
    command = ["squeue", "--all", "--array", "--noheader", "--states=all", "--format=%i|%T"]
    command += [f"--name={name}", *([f"--clusters={cluster}"] if cluster else [])]
    # A user's filters for `squeue` would hide jobs that still run.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("SQUEUE_")}
    try:
        answer = subprocess.check_output(
            command, env=environment, stderr=subprocess.DEVNULL, text=True, timeout=_ANSWER_SECONDS
        )
    except (OSError, subprocess.SubprocessError):
        return None
    rows = (line.strip().partition("|") for line in answer.splitlines())
    return {number for number, _, state in rows if state not in _ENDED}
