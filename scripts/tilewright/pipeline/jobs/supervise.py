"""Runs a stage so that whatever goes wrong in it, even a crash, fails one kernel and no job."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from tilewright.diagnostics import ConfigError, UserError
from tilewright.pipeline.graph import Graph
from tilewright.pipeline.jobs.job import GRACE_SECONDS, Job
from tilewright.pipeline.receipts import Failure, Receipt
from tilewright.pipeline.requests import ConfigFile
from tilewright.pipeline.workspace import read_receipt
from tilewright.records.files import InTheWay
from tilewright.records.layout import kernel_behind
from tilewright.records.rows import write_record
from tilewright.shortages import no_room_in, shortage_in
from tilewright.workers.devices import WrongNode

# Each is a module of `stages`, whose `run(job)` returns the facts for its receipt.
STAGES = (
    *("probe", "parse", "reference", "plan", "generate"),
    *("propose", "benchmark", "select", "ladder", "corun", "share", "summarise", "report"),
)
_WATCH_SECONDS = 0.1


@dataclass(frozen=True)
class Task:
    stage: str
    job: Job

    @property
    def receipt(self) -> Path:
        job = self.job
        numbers = {"propose": [job.round], "benchmark": [job.round, job.shard]}
        return job.folder.receipt(self.stage, *numbers.get(self.stage, []))

    @property
    def is_shared(self) -> bool:
        """Whether it serves the whole run, and so goes ahead whatever failed before."""
        return not (self.job.kernel or self.job.target)

    def run(self) -> None:
        """In this process, and raising whatever the stage does."""
        self.receipt.unlink(missing_ok=True)
        stage = import_module(f"tilewright.pipeline.stages.{self.stage}")
        self._write_receipt(stage.run(self.job), None)

    def attempt(self) -> None:
        threading.Thread(target=_end_with_supervisor, daemon=True).start()
        try:
            self.run()
        except WrongNode as error:  # With no receipt the job fails, and Snakemake may retry it.
            self.job.say(str(error))
            self.job.workspace.reprobe_flag(self.job.target).touch()
        except UserError as error:
            self.fail(Failure(self._located(error), isinstance(error, ConfigError)))
        except (OSError, MemoryError) as error:
            if not (shortage := shortage_in(error)):
                traceback.print_exc()
            self.fail(Failure(shortage or f"{self.stage} was stopped: {error}"))
        except Exception as error:
            traceback.print_exc()
            self.fail(self.internal_error(f"{type(error).__name__}: {error}"))

    def fail(self, failure: Failure) -> None:
        # `reference` tells of a wrong config entry, which each target's `plan` meets as well.
        is_told_twice = failure.in_config and self.stage == "plan"
        if not (is_told_twice or self._is_for_no_target):
            self.job.say(f"failed: {failure.message}")
        message = self.job.places.scrub(failure.message)
        if (kernel := self.job.kernel) != kernel_behind(kernel):  # Its kernel's row will say it.
            message = f"{kernel}: {message}"
        self.pass_on(replace(failure, message=message))

    @property
    def _is_for_no_target(self) -> bool:
        """A kernel has its ir.parquet even where every target parses it for itself."""
        if self.stage != "parse" or self.job.target:
            return False
        graph = self.job.workspace.folder().read(Graph)
        return all(graph.ir_target(self.job.kernel, target) for target in graph.targets)

    def pass_on(self, failure: Failure) -> None:
        if self.is_shared:
            return  # With no receipt, the job fails.
        from tilewright.pipeline.jobs.failures import record_failure

        try:
            record_failure(self.stage, self.job, failure)
            self._write_receipt(None, failure)
        except (OSError, InTheWay) as error:  # With no receipt, the job fails.
            if (message := no_room_in(str(error)) or str(error)) != failure.message:
                self.job.say(message)

    def internal_error(self, cause: str) -> Failure:
        log = self.receipt.with_suffix(".log")
        return Failure(f"internal error in {self.stage}: {cause}\nPlease report it, with {log}")

    def _write_receipt(self, facts: object, failure: Failure | None) -> None:
        write_record(self.receipt, Receipt(facts, failure, time.time()), self.job.results)

    def _located(self, error: UserError) -> str:
        """A mistake in the config that shows only once the kernel is parsed gets its line."""
        if not isinstance(error, ConfigError) or error.position or not self.job.kernel:
            return str(error)
        from tilewright.config.document import read_document
        from tilewright.problem.binding import MismatchError

        document = read_document(self.job.workspace.folder().read(ConfigFile).config)
        key = error.key if isinstance(error, MismatchError) else ()
        key = key if kernel_behind(self.job.kernel) == self.job.kernel else ("sizes",)
        return str(document.locate(("kernels", kernel_behind(self.job.kernel), *key), error))


class NoPandas:
    """pyarrow imports pandas whenever it converts Python values, if it can. That takes longer than
    most jobs do, so their processes are told that there is none."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def supervise(task: Task, inputs: list[Path]) -> None:
    if task.stage != "report":
        sys.meta_path.insert(0, NoPandas())
    receipts = [read_receipt(path, task.job.results) for path in inputs if path.suffix == ".done"]
    failures = [receipt.failure for receipt in receipts if receipt and receipt.failure]
    if failures and not task.is_shared:
        task.pass_on(failures[0])
    elif status := _in_child(task):
        time.sleep(GRACE_SECONDS)
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        killed = Failure(f"{task.stage} was killed, most likely because memory ran out")
        is_killed = status == -signal.SIGKILL
        task.fail(killed if is_killed else task.internal_error(f"its process ended: {cause}"))
    task.job.places.scrub_file(task.receipt.with_suffix(".log"))
    sys.exit(0 if task.receipt.exists() else 1)


def _end_with_supervisor() -> None:
    """A killed job must not go on beside its retry."""
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os._exit(1)


def _in_child(task: Task) -> int | None:
    """The child's exit status. If Snakemake dies, so does all that this job started."""
    snakemake = os.getppid()
    child = multiprocessing.get_context("fork").Process(target=task.attempt)
    child.start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while os.getppid() == snakemake:
            child.join(_WATCH_SECONDS)
            if child.exitcode is not None:
                return child.exitcode
    import psutil

    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    sys.exit(1)
