"""Checks a recipe against the original text, for any test."""

import atexit
from functools import cache

from originals import reference_for
from tilewright.recipes.build import build_program
from tilewright.recipes.recipe import GENERAL
from tilewright.runtime.cxx import build_dsp_library, build_program_library
from tilewright.runtime.native import load_entry
from tilewright.runtime.worker import Worker
from tilewright.targets.machines import CpuTarget, DspTarget
from tilewright.targets.probe import describe_target
from tilewright.verify.check import check
from tilewright.verify.emitted_cuda import check_whole_grid


def assert_agrees(
    text, *, scalars, launch, arrays, recipe=GENERAL, target="cpu", language="cuda", relaxed=True
):
    """Compares the whole grid at exactly these sizes. `target` is a name or a `Target`."""
    reference = reference_for(
        text, scalars=scalars, launch=launch, arrays=arrays, language=language, relaxed=relaxed
    )
    case = reference.full_case_at_any_cost()
    target = _target(target) if isinstance(target, str) else target
    program = build_program(case.problem, recipe, target)
    if isinstance(target, CpuTarget):
        library = build_program_library(program, relaxed, reference.cache)
        verdict = library_verdict(reference, library, program.entry)
    elif isinstance(target, DspTarget):
        library = build_dsp_library(program.source, reference.cache)
        verdict = library_verdict(reference, library, program.entry)
    else:
        verdict = check_whole_grid(case, program, reference.cache)
    assert verdict.ok, f"{verdict.message}\n\n{program.source}"


def library_verdict(reference, library, entry):
    return _worker().call(_check_library, reference, library, entry, seconds=60)


def _check_library(reference, library, entry):
    case = reference.full_case_at_any_cost()
    kernel = load_entry(library, entry, case.problem.kernel.parameters)
    return check(case, lambda given: kernel.bind(list(given.values()), case.problem.launch)())


@cache
def _worker():
    """Wrong code may crash, which must fail only its own test. Idle threads must not spin."""
    worker = Worker(cores=2, environment={"OMP_PROC_BIND": "false", "OMP_WAIT_POLICY": "passive"})
    atexit.register(worker.close)
    return worker


@cache
def _target(name):
    return describe_target(name, cores=2)
