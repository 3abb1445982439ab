"""Takes the planner's best variants in turn, until one passes its check.

This process plans, emits and compiles. Meanwhile a worker runs the original, and then the check.
"""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tilewright.backends.interface.target import Target
from tilewright.diagnostics import KernelError
from tilewright.emit.emitted import Emitted, Tuned
from tilewright.records.measurements import GENERAL_VARIANT
from tilewright.schedule.recipe import GENERAL
from tilewright.schedule.variants import Variant
from tilewright.transforms.errors import Illegal
from tilewright.tune.evaluate.candidates import candidates_of
from tilewright.tune.first import checks
from tilewright.verify.check import Verdict
from tilewright.verify.original.reference import Reference
from tilewright.verify.original.runner import Unsound
from tilewright.workers.errors import CompileError, Crash, Timeout
from tilewright.workers.worker import Worker

_ORIGINAL_SECONDS = 1200.0  # The user's own kernel may be as slow as it likes.
_COMPILE_SECONDS = 12.0  # for a kernel. A caller who would wait longer can tune.
_GENERAL = Variant(GENERAL_VARIANT, None, GENERAL, {}, 0.0)


class _TooSlowToCompile(Exception):
    pass


@dataclass(frozen=True)
class Pick:
    general: Emitted
    tuned: Tuned  # with no code, if the general version is all that there is
    had_plans: bool
    unchecked: str = ""  # why the original gives nothing to compare with, if so


class Picker:
    """It starts the original at once. `thread` is the one through which `worker` is called."""

    def __init__(
        self, reference: Reference, target: Target, worker: Worker, thread: ThreadPoolExecutor
    ) -> None:
        self._reference, self._target = reference, target
        self._worker, self._thread = worker, thread
        self._patience = None if reference.kernel.is_program else _COMPILE_SECONDS
        self._set_up = self._ask(checks.set_up, reference, target)

    def first_of(self, variants: Iterable[Variant]) -> Pick:
        """Raises `KernelError` if the original is faulty, or even the general version fails."""
        general, fallback = self._emit(_GENERAL), Tuned(GENERAL_VARIANT, None)
        had_plans = False
        try:
            with suppress(_TooSlowToCompile):  # The next would be much the same.
                for variant in variants:
                    had_plans = True
                    with suppress(Illegal, CompileError):
                        if self._judge(emitted := self._emit(variant), self._patience).ok:
                            return Pick(general, Tuned(variant.name, emitted), had_plans)
            if (verdict := self._judge(general, None)).ok:
                return Pick(general, fallback, had_plans)
        except (Illegal, CompileError) as error:
            verdict = Verdict(False, str(error))
        except Unsound as error:
            if error.fault:
                raise
            return Pick(general, fallback, had_plans, error.cause)
        raise KernelError(f"the general mapping failed its check: {verdict.message}")

    def _emit(self, variant: Variant) -> Emitted:
        *_, candidate = candidates_of([variant], self._reference, self._target)
        return candidate.emit(self._reference.problem)

    def _judge(self, emitted: Emitted, seconds: float | None) -> Verdict:
        reference, target = self._reference, self._target
        prepared = self._ask(checks.prepare, emitted)
        if cause := target.compiler.misfit(emitted.launch or reference.problem.launch):
            raise Illegal(cause)
        limit = None if seconds is None else time.monotonic() + seconds
        # A compiler that is left running ends with this process.
        compiling = ThreadPoolExecutor(1).submit(
            target.compiler.compile, emitted, reference.problem, reference.cache
        )
        try:
            self._set_up.result()
            prepared.result()
        except (Crash, Timeout) as error:
            raise KernelError(f"the original can't be run: {error}") from None
        if not wait([compiling], limit and max(limit - time.monotonic(), 0)).done:
            raise _TooSlowToCompile
        binary = compiling.result()
        if cause := target.compiler.resources(binary)[1]:
            raise Illegal(cause)
        try:
            verdict: Verdict = self._ask(checks.check, binary).result()
        except (Crash, Timeout) as error:
            verdict = Verdict(False, str(error))
            with suppress(Crash, Timeout):
                self._ask(checks.require_sound, reference).result()
        if not verdict.ok:  # Wrong code may have written anywhere.
            self._worker.close()
            self._set_up = self._ask(checks.set_up, reference, target)
        return verdict

    def _ask(self, function: Callable[..., Any], *arguments: object) -> Future[Any]:
        call = self._worker.call
        return self._thread.submit(call, function, *arguments, seconds=_ORIGINAL_SECONDS)
