"""A candidate on its way to a row. Each step either carries it on or settles its row."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.target import Target
from tilewright.emit.emitted import Emitted
from tilewright.ir import Problem
from tilewright.records.files import repr_digest
from tilewright.records.measurements import Measurement, Status
from tilewright.transforms.errors import Illegal
from tilewright.tune.evaluate.candidates import Candidate, compile_emitted, emit
from tilewright.verify.check import Verdict
from tilewright.workers.cxx import COMPILE_SECONDS
from tilewright.workers.errors import CompileError, Crash, Timeout
from tilewright.workers.worker import Worker

_STATUSES: dict[type[Exception], Status] = {
    Illegal: "skipped",
    CompileError: "compile_error",
    Crash: "crash",
    Timeout: "timeout",
}


@dataclass(frozen=True)
class Attempt:
    candidate: Candidate
    row: Measurement  # `ok` until a step says otherwise
    emitted: Emitted | None = None
    binary: Binary | None = None

    @property
    def ok(self) -> bool:
        return self.row.status == "ok"

    def noting(self, **columns: Any) -> "Attempt":
        return replace(self, row=replace(self.row, **columns))

    def failed(self, status: Status, message: str) -> "Attempt":
        return replace(self, row=self.row.failed(status, message))

    def judged(self, verdict: Verdict) -> "Attempt":
        return self if verdict.ok else self.failed("wrong", verdict.message)

    def then(self, step: Callable[["Attempt"], "Attempt"]) -> "Attempt":
        """Takes the step unless the row is settled. A variant's failure becomes its row."""
        try:
            return step(self) if self.ok else self
        except (Illegal, CompileError, Crash, Timeout) as error:
            status = next(name for kind, name in _STATUSES.items() if isinstance(error, kind))
            return self.failed(status, str(error))


class Builder:
    """Emits and compiles candidates for one problem and target.

    Under one `sweep_key`, a name always stands for the same code, so what is emitted is kept.
    """

    def __init__(
        self, problem: Problem, inputs_key: str, target: Target, cache: Path, sweep_key: str = ""
    ) -> None:
        self._problem, self._target, self._cache = problem, target, cache
        self._sweep_key = sweep_key
        paths = sorted(target.headers.iterdir()) if target.headers else []
        headers, flags = [path.read_bytes() for path in paths], target.flags(problem.relaxed)
        tools = target.toolchain() + target.compiler.model_identity()
        self._setting = repr_digest(inputs_key, target, tools, flags, headers)

    def emit(self, worker: Worker, candidate: Candidate) -> Attempt:
        """Gives the attempt its source and key, and prunes a launch that can't be made."""
        key = repr_digest(self._setting, candidate.name)
        attempt = Attempt(candidate, Measurement(candidate.name, self._target.device, "ok", key))
        name = hashlib.sha256(f"{self._sweep_key} {key}".encode()).hexdigest()[:32]
        job = candidate, self._problem, self._cache / f"{name}.emitted" if self._sweep_key else None
        try:
            emitted = worker.call(emit, *job, seconds=COMPILE_SECONDS)
        except Illegal as error:
            return attempt.failed("skipped", str(error))
        except (CompileError, Crash, Timeout) as error:
            return attempt.failed("compile_error", f"it could not be emitted: {error}")
        launch = emitted.launch or self._problem.launch
        code = re.sub(r"^\s*//.*\n", "", emitted.source, flags=re.MULTILINE)
        key = repr_digest(self._setting, code, emitted.entry, launch)
        attempt = replace(attempt, emitted=emitted).noting(key=key, emit_s=worker.spent)
        cause = self._target.compiler.misfit(launch)
        return attempt.failed("skipped", cause) if cause else attempt

    def compile(self, worker: Worker, attempt: Attempt) -> Attempt:
        if not attempt.ok:
            return attempt
        job = attempt.emitted, self._problem, self._target
        try:
            binary = worker.call(compile_emitted, *job, self._cache, seconds=COMPILE_SECONDS)
        except CompileError as error:
            return attempt.failed("compile_error", str(error))
        except (Crash, Timeout) as error:
            return attempt.failed("compile_error", f"the compiler failed: {error}")
        columns, cause = self._target.compiler.resources(binary)
        attempt = replace(attempt, binary=binary).noting(compile_s=worker.spent, **columns)
        return attempt.failed("skipped", cause) if cause else attempt
