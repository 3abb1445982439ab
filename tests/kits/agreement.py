"""Checks a recipe against the original text, for any test."""

import atexit
from functools import cache

from libraries import build_cpu_library, build_dsp_library
from originals import reference_for
from tilewright.backends import describe_target
from tilewright.backends.cpu.target import CpuTarget
from tilewright.backends.dsp.target import DspTarget
from tilewright.backends.emitting import emit_recipe
from tilewright.backends.host.native import load_entry
from tilewright.schedule.recipe import GENERAL
from tilewright.verify.check import check
from tilewright.verify.emitted_cuda import check_whole_grid
from tilewright.verify.inputs import as_passed
from tilewright.workers.worker import Worker


def assert_agrees(
    text, *, scalars, launch, arrays, recipe=GENERAL, target="cpu", language="cuda", relaxed=True
):
    """Compares the whole grid at exactly these sizes. `target` is a name or a `Target`."""
    reference = reference_for(
        text, scalars=scalars, launch=launch, arrays=arrays, language=language, relaxed=relaxed
    )
    target = _target(target) if isinstance(target, str) else target
    assert_code_agrees(emit_recipe(reference.problem, recipe, target), target, reference)


def assert_code_agrees(emitted, target, reference):
    """The code may have been emitted for other sizes than the reference has."""
    if isinstance(target, CpuTarget):
        library = build_cpu_library(emitted, reference.spec.relaxed, reference.cache)
        verdict = library_verdict(reference, library, emitted.entry)
    elif isinstance(target, DspTarget):
        library = build_dsp_library(emitted.source, reference.cache)
        verdict = library_verdict(reference, library, emitted.entry)
    else:
        verdict = check_whole_grid(reference.full_case_at_any_cost(), emitted, reference.cache)
    assert verdict.ok, f"{verdict.message} at {reference.spec.scalars}\n\n{emitted.source}"


def library_verdict(reference, library, entry):
    return _worker().call(_check_library, reference, library, entry, seconds=60)


def _check_library(reference, library, entry):
    case = reference.full_case_at_any_cost()
    kernel = load_entry(library, entry, case.problem.kernel.parameters)
    return check(case, lambda given: kernel.bind(as_passed(given), case.problem.launch)())


@cache
def _worker():
    """Wrong code may crash, which must fail only its own test. Idle threads must not spin."""
    worker = Worker(cores=2, environment={"OMP_PROC_BIND": "false", "OMP_WAIT_POLICY": "passive"})
    atexit.register(worker.close)
    return worker


@cache
def _target(name):
    return describe_target(name, cores=2)
