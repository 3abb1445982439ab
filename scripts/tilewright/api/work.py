"""What a session's own process does for one call: parse, draft, and then pick or tune."""

import shutil
import sys
import uuid
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from tilewright.analysis.effects import written_arrays
from tilewright.api.capture import Declared, array_file
from tilewright.api.orders import Kind, Order, Picked
from tilewright.backends import describe_target
from tilewright.diagnostics import ConfigError, KernelError
from tilewright.drafting.calls.entry import draft_of
from tilewright.drafting.calls.facts import CallFacts, Draft
from tilewright.emit.emitted import Specialisation
from tilewright.emulator.usertext.original import Original
from tilewright.export.winner import export_winner
from tilewright.frontend.parse import Parsed, parse_kernel
from tilewright.problem.binding import with_implied
from tilewright.problem.expressions import Number, nearest
from tilewright.problem.macros import at_architecture, read_source
from tilewright.problem.spec import ONCE, KernelSpec, MacroSpec, Tolerance
from tilewright.records.files import content_digest
from tilewright.tune.first.checks import SampledReference, ShortenedReference
from tilewright.tune.first.pick import Picker
from tilewright.verify.original.reference import Reference
from tilewright.workers.cores import granted_cores
from tilewright.workers.user_cache import adopt_libraries
from tilewright.workers.worker import Worker
from tilewright.workers.worker_loop import tell

Files = Mapping[Path, str]  # a hash of each that was read or looked for
AnyReference = TypeVar("AnyReference", bound=Reference)


class Work:
    def __init__(
        self, order: Order, beside: Worker, thread: ThreadPoolExecutor, started: float
    ) -> None:
        """`thread` is the one that calls `beside`, and `started` is by `time.monotonic`."""
        code, source, target, wishes = order.code, order.source, order.target, order.wishes
        self._code, self._target_name, self._wishes, self._cache = code, target, wishes, order.cache
        self._beside, self._thread, self._started = beside, thread, started
        self._target = describe_target(target, granted_cores())
        spec = KernelSpec(
            name=code.name,
            source=source,
            entry=code.entry,
            include=code.include,
            define=dict(code.define),
            launch=ONCE,
            relaxed=code.relaxed,
            cuda_options=code.cuda_options,
            is_program=code.is_program,
        )
        _, architecture = self._target.source_architecture
        self._spec = at_architecture(spec, architecture) if architecture else spec
        self._macros: Mapping[str, Number] = {}
        self._parsed_spec = self._spec  # with the macros that it can't be read without
        self._parsed = self._parse_with_parameters() if wishes.parameters else _parse(self._spec)
        tried = {*self._parsed.dependencies, *self._parsed.missed} - {None if code.file else source}
        self._files = {path: content_digest(path) for path in tried}

    def _parse_with_parameters(self) -> Parsed:
        from tilewright.config.baseline import with_baseline

        spec, wishes = self._spec, self._wishes
        parameters = tuple((name, tuple(values)) for name, values in wishes.parameters.items())
        macros = MacroSpec(parameters, tuple(wishes.constraints), spec.entry)
        baseline = with_baseline(replace(spec, macros=macros), read_source(spec.source))
        self._macros = baseline.scalars
        try:
            return _parse(spec)
        except KernelError:  # The source leaves some of them to its caller.
            self._parsed_spec = replace(baseline, macros=None, scalars={})
            return _parse(self._parsed_spec)

    def declared(self) -> Declared:
        kernel = self._parsed.kernel
        written = frozenset(written_arrays(kernel.body))
        return Declared(self._code.name, kernel.parameters, kernel.arguments, written)

    def draft(self, facts: CallFacts) -> Draft:
        self._draft = draft_of(self._parsed, facts, self._macros)
        return self._draft

    def pick(self, inputs: Path, staged: Path, kind: Kind, is_tiny: bool) -> Picked:
        """Exports to `staged`. Code that fixes a small size would gain nothing on a tiny call."""
        spec, target = self._with_call(self._spec, inputs), self._target
        sampled = ShortenedReference if spec.is_program else SampledReference
        reference, any_size = self._reference(sampled, spec), kind == "open" or is_tiny
        try:
            picker = Picker(reference, target, self._beside, self._thread)
            planned = target.scheduler.first_picks(reference.problem, any_size)
            pick = picker.first_of(() if kind == "general" else planned)
        finally:
            shutil.rmtree(reference.folder.parents[1], ignore_errors=True)
        tuned = pick.tuned
        if kind == "first" and not pick.had_plans:  # Perhaps only this call has nothing to do.
            integers = {n: it for n, it in reference.problem.scalars.items() if isinstance(it, int)}
            pinned = replace(pick.general, specialisation=Specialisation(integers, None, 1))
            tuned = replace(tuned, emitted=pinned)
        elif kind == "first" and any_size:
            kind = "open"
        export_winner(staged, reference.kernel, spec, target, pick.general, [tuned])
        return Picked(kind, self._files, pick.unchecked)

    def claim(self, results: Path) -> None:
        """Before anything is written there, so that a refusal leaves an earlier capture whole."""
        from tilewright.api.captured import earlier_config
        from tilewright.pipeline.prepare.start import take_lock
        from tilewright.pipeline.workspace import Workspace

        earlier_config(results)
        take_lock(Workspace(results))

    def capture(self, results: Path, inputs: Path) -> Path:
        """Writes the config for the call whose source and arrays are in `inputs`."""
        from tilewright.api.captured import write_entry
        from tilewright.tune.first.tolerances import needed_tolerances

        code, wishes, spec = self._code, self._wishes, self._with_call(self._spec, inputs)
        self._thread.shutdown()  # The emulator has then been built.
        given = wishes.tolerances
        for name in {*given, *wishes.scratch} - spec.arrays.keys():
            raise ConfigError(f"there is no array `{name}`", hint=nearest(name, spec.arrays))
        needed: dict[str, Tolerance] | None = {}
        if spec.relaxed and not spec.is_program:
            parsed = self._with_call(self._parsed_spec, inputs)
            sample = replace(parsed, scalars={**self._macros, **parsed.scalars})
            needed = needed_tolerances(self._reference(Reference, sample))
        tolerances = {**(needed or {}), **given}
        arrays = {
            name: replace(array, tolerance=tolerances.get(name), scratch=name in wishes.scratch)
            for name, array in spec.arrays.items()
        }
        has_headers = len(self._parsed.dependencies) > 1  # which the copy has not beside it
        include = code.folders if has_headers else code.include
        relaxed = spec.relaxed and (needed is not None or bool(given))
        spec = replace(spec, source=inputs / code.file_name, include=include, arrays=arrays)
        return write_entry(results, replace(spec, relaxed=relaxed), self._target_name, wishes)

    def tune(self, results: Path, config: Path, with_report: bool) -> Files:
        from tilewright.config.model import MAX_BUDGET
        from tilewright.pipeline.in_process import Tuning
        from tilewright.pipeline.jobs.supervise import NoPandas
        from tilewright.pipeline.prepare.run import Options

        sys.meta_path.insert(0, NoPandas())
        budget, seconds = self._wishes.budget, self._wishes.seconds
        budget = MAX_BUDGET if seconds and budget is None else budget
        asked = [self._target_name], [self._code.name], None if budget is None else str(budget)
        tuning = Tuning(Options(config, results, *asked), granted_cores(), self._beside, tell)
        tuning.run(self._started, seconds, with_report=with_report)
        adopt_libraries(tuning.job.workspace.cache, self._cache)
        return self._files

    def _with_call(self, spec: KernelSpec, inputs: Path) -> KernelSpec:
        draft = self._draft
        arrays = {
            name: array if array.absent else replace(array, file=inputs / array_file(draft, name))
            for name, array in draft.arrays.items()
        }
        spec = replace(spec, scalars=draft.scalars, derived=draft.derived, implied=draft.implied)
        return replace(spec, launch=draft.launch, arrays=arrays)

    def _reference(self, kind: type[AnyReference], spec: KernelSpec) -> AnyReference:
        parsed = self._parsed
        original = Original(
            spec.source,
            parsed.entry,
            "opencl" if parsed.kernel.language == "opencl" else "cuda",
            spec.include,
            spec.define,
            parsed.adapter,
            architecture=spec.architecture,
            cache=self._cache,
            is_program=spec.is_program,
        )
        # Its cases are filed by this name, in a cache that other processes share.
        own = replace(spec, name=uuid.uuid4().hex)
        return kind(original, with_implied(parsed.kernel, spec), own, 0, self._cache)


def _parse(spec: KernelSpec) -> Parsed:
    asked = spec.source, spec.entry, spec.include, spec.define, spec.architecture
    if spec.is_program:
        from tilewright.frontend.programs.parse import parse_program

        return parse_program(*asked)
    return parse_kernel(*asked)
