"""Runs the workflow's stages for one kernel and target without Snakemake, for `Kernel.tune`."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import reduce

from tilewright.diagnostics import ConfigError, KernelError, ToolError
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.journals import journal_of, latest
from tilewright.pipeline.jobs.supervise import Task
from tilewright.pipeline.prepare.run import Options, Resources, plan_run
from tilewright.pipeline.prepare.start import begin
from tilewright.pipeline.receipts import Failure, Progress, Proposal
from tilewright.pipeline.workspace import Workspace, read_receipt
from tilewright.workers.worker import Worker

_ANY_SECONDS = 1e7  # The stages limit their own work.
_PROGRESS_SECONDS = 0.5
# Of the time that the caller gives. The finals come after the search, however late that is.
_FOR_FINALS, _MOST_FOR_FINALS, _LEAST_FOR_SEARCH = 0.3, 10.0, 0.25


class Tuning:
    """`beside` runs the stages that can overlap this process's own. `say` is told the progress."""

    def __init__(
        self, options: Options, cores: int, beside: Worker, say: Callable[[str], None]
    ) -> None:
        self._run = plan_run(options, Resources(cores))
        begin(self._run)
        ((kernel, target),) = self._run.graph.pairs
        self.job = Job(self._run.workspace, kernel, target, cores=cores)
        self._beside, self._say = beside, say
        self._failure: Failure | None = None

    def run(self, started: float, seconds: float | None, *, with_report: bool) -> None:
        """`seconds` are for all of it, from `started` by `time.monotonic`. Raises `UserError`."""
        job = replace(self.job, with_report=with_report)
        of_ir, whole = replace(job, target=job.ir_target), Job(job.workspace)
        self._say("planning")
        self._stage("probe", replace(job, kernel=""))
        for one in dict.fromkeys([replace(job, target=""), of_ir]):
            self._stage("parse", one)
        with ThreadPoolExecutor(1) as thread:
            reference = thread.submit(self._stage, "reference", of_ir, is_beside=True)
            self._stage("plan", job)
            reference.result()
        self._stage("generate", job)
        if seconds is not None and not self._failure:
            self._limit(seconds, time.monotonic() - started)
        with self._telling_progress():
            self._search()
        self._say("checking and timing the best again")
        self._stage("select", job)
        self._stage("summarise", whole)
        if with_report:
            self._stage("report", whole, is_beside=True)
        if failure := self._failure:
            raise (ConfigError if failure.in_config else KernelError)(failure.message)

    def _limit(self, seconds: float, passed: float) -> None:
        """A budget's seconds count those of earlier runs too, but the caller's start now."""
        job = self.job
        left = seconds - passed - min(_FOR_FINALS * seconds, _MOST_FOR_FINALS)
        spent = sum(row.elapsed_s or 0 for row in latest(journal_of(job)).values())
        budget = replace(job.search.budget, seconds=spent + max(left, _LEAST_FOR_SEARCH * seconds))
        job.folder.write(replace(job.search, budget=budget))
        self.job = replace(job)  # which forgets what it has read

    def _search(self) -> None:
        for round_ in range(self.job.search.budget.rounds):
            self._stage("propose", replace(self.job, round=round_))
            self._stage("benchmark", replace(self.job, round=round_))

    def _stage(self, name: str, job: Job, *, is_beside: bool = False) -> None:
        task = Task(name, replace(job))
        if self._failure and not task.is_shared:
            task.pass_on(self._failure)
            return
        if is_beside:
            self._beside.call(Task.attempt, task, seconds=_ANY_SECONDS)
        else:
            task.attempt()
        if not (receipt := read_receipt(task.receipt, job.results)):
            raise ToolError(f"the stage `{name}` could not finish in {job.results}")
        self._failure = receipt.failure or self._failure

    @contextmanager
    def _telling_progress(self) -> Iterator[None]:
        def tell() -> None:
            while not is_over.wait(_PROGRESS_SECONDS):
                if proposal := self.job.folder.find(Proposal, 0):
                    rows = latest(journal).values()
                    self._say(str(reduce(Progress.after, rows, Progress(proposal.progress.limit))))

        is_over, teller = threading.Event(), threading.Thread(target=tell, daemon=True)
        if not self._failure:
            journal = journal_of(self.job)
            teller.start()
        try:
            yield
        finally:
            is_over.set()
            with suppress(RuntimeError):  # It was never started.
                teller.join()


def keep_what_was_measured(workspace: Workspace, kernel: str, target: str) -> int:
    """After an interrupt, writes the journal's rows to the tables. Gives their number."""
    job = Job(workspace, kernel, target)
    with suppress(ToolError):  # It may have been stopped before it had any.
        if rows := latest(journal_of(job)):
            Task("select", job).pass_on(Failure("the tuning was interrupted"))
            Task("summarise", Job(workspace)).run()
        return len(rows)
    return 0
