"""Undoes many samples, and compares them with their originals in one build for each way to run."""

import re
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from batches import one_core_target, one_core_worker
from originals import scratch, shared_cache
from tilewright.backends.cpu.target import CpuTarget, cpu_flags
from tilewright.backends.emitting import emit_recipe
from tilewright.backends.host.native import load_entry
from tilewright.emulator.executor import compile_kernel
from tilewright.emulator.faults import Fault
from tilewright.emulator.memory import allocate_copy
from tilewright.frontend.parse import SourceFile
from tilewright.ir import Binding, Problem
from tilewright.problem.binding import bind
from tilewright.problem.spec import ArraySpec, KernelSpec, LaunchSpec
from tilewright.schedule.steps import common as steps
from tilewright.schedule.versions import open_version
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import perfect_nest
from tilewright.transforms.normalise.specialise import findings, specialise
from tilewright.workers.cxx import build_library

from random_schedules import LARGEST, Miss, Sample

# Each kernel is undone at the first.
SIZES = [{"n": n, "m": m} for n, m in ((307, 19), (1, 1), (256, 8), (523, 2))]
DTYPES = {"int": np.int32, "unsigned": np.uint32, "float": np.float32, "double": np.float64}


@dataclass
class Outcome:
    sample: Sample
    problems: list[Problem]  # at each of the sizes
    wanted: list = field(default_factory=list)  # the original's `out` or fault, at those that ran
    undone: set[str] = field(default_factory=set)
    compared: int = 0
    differences: list[str] = field(default_factory=list)


def outcomes(samples, planned=()):
    """The samples that `planned` names also run the planner's first recipe for what is undone."""
    file = Path(tempfile.mkdtemp(dir=scratch().name)) / "batch.cu"
    file.write_text("".join(sample.text for sample in samples))
    source = SourceFile(file, (), {})
    found = [Outcome(sample, _problems(sample, source, file)) for sample in samples]
    # Only a text that names its file counts as a user's, and may rely on lockstep.
    text = f'#line 1 "{file}"\n{file.read_text()}'
    run = _emulated(text, [(it.sample.name, it.sample.type) for it in found])
    on_cpu, on_cuda = [], []
    for which, outcome in enumerate(found):
        problem, *others = outcome.problems
        outcome.wanted = [run(which, outcome.sample, problem, problem.launch)]
        symbols = replace(open_version(problem), undone=True)
        try:
            kernel = specialise(problem, symbols)
        except Illegal:
            continue
        outcome.undone = {"copy", "reduction", "scan"} & findings(problem, symbols)
        if isinstance(outcome.wanted[0], Fault):
            continue
        outcome.wanted += (run(which, outcome.sample, it, it.launch) for it in others)
        recipe = _plain_recipe(kernel, symbols, on_threads=False)
        on_cpu.append((outcome, emit_recipe(problem, recipe, one_core_target("cpu"))))
        on_cpu += _first_planned(outcome) if outcome.sample.name in planned else []
        recipe = _plain_recipe(kernel, symbols, on_threads=True)
        on_cuda.append((outcome, emit_recipe(problem, recipe, one_core_target("cuda:sm_90"))))
    if on_cpu:
        _compare_on_cpu(on_cpu)
        _compare_as_cuda(on_cuda)
    return found


def _problems(sample, source, file):
    spec = KernelSpec(
        name=sample.name,
        source=file,
        scalars=SIZES[0],
        launch=LaunchSpec(**sample.launch),
        arrays={name: ArraySpec((length,)) for name, length in sample.lengths.items()},
        relaxed=sample.miss is not Miss.STRICT,
    )
    kernel = source.parse(sample.name).kernel
    return [bind(kernel, spec, sizes) for sizes in SIZES]


def _plain_recipe(kernel, symbols, on_threads):
    axes = tuple(loop.counter.name for loop in perfect_nest(kernel.body, Binding.ITEMS)[0])
    first = steps.Specialise.leaving(symbols)
    if not on_threads:
        return first, steps.Bind(axes, "blocks")
    blocks = (
        steps.Split(axes[-1], 32, "warp_number"),
        steps.Bind((*axes[:-1], "warp_number"), "blocks"),
    )
    return first, *blocks, steps.Bind(axes[-1:], "threads")


def _first_planned(outcome):
    problem, cpu = outcome.problems[0], one_core_target("cpu")
    for variant in cpu.scheduler.variants(problem, cpu.scheduler.plans(problem)):
        if variant.recipe and variant.recipe[0].undone:
            try:
                emitted = emit_recipe(problem, variant.recipe, cpu)
            except Illegal:
                continue
            entry = f"{emitted.entry}_as_planned"
            source = emitted.source.replace(emitted.entry, entry)
            return [(outcome, replace(emitted, source=source, entry=entry))]
    return []


def _arguments(type, problem):
    rng, least = np.random.default_rng(1), 0 if type == "unsigned" else -LARGEST
    arrays = {
        name: rng.integers(least, LARGEST, problem.sizes[name]).astype(DTYPES[type])
        for name in ("a", "b", "out")
    }
    return arrays | {name: np.int32(problem.scalars[name]) for name in ("n", "m")}


def _emulated(text, entries):
    """Gives a function that runs one of the entries, with every access watched."""
    cases = "".join(
        f"case {which}: return {name}(({type}*)a, ({type}*)b, ({type}*)out, n, m);\n"
        for which, (name, type) in enumerate(entries)
    )
    signature = "int* a, int* b, int* out, int n, int m, int which"
    text += f"__global__ void chosen({signature}) {{ switch (which) {{\n{cases}}} }}"
    text = f'#pragma GCC optimize("O0")\n{text}'
    kernel = compile_kernel(text, "chosen", shared_cache(), watched=True)

    def run(which, sample, problem, launch):
        arguments = _arguments(sample.type, problem)
        words = {name: value.view(np.int32) for name, value in arguments.items()}
        try:
            kernel.launch(launch, words | {"which": np.int32(which)}, read_only=("a", "b"))
        except Fault as fault:
            return fault
        return arguments["out"]

    return run


def _compare_as_cuda(builds):
    """This also finds reads out of bounds, and races between the new work-items."""
    text = "\n".join(emitted.source for _, emitted in builds)
    run = _emulated(text, [(emitted.entry, it.sample.type) for it, emitted in builds])
    for which, (outcome, emitted) in enumerate(builds):
        got = run(which, outcome.sample, outcome.problems[0], emitted.launch)
        _compare(outcome, 0, got, "as CUDA")


def _compare_on_cpu(builds):
    flags = [*cpu_flags(relaxed=False), "-O0", "-w", f"-I{CpuTarget.headers}"]
    by_width = defaultdict(list)  # A unit has vectors of one width.
    for _, emitted in builds:
        by_width[tuple(re.findall(r"#define TW_LANES (\d+)", emitted.source))] += [emitted.source]
    units = ["\n".join(sources) for sources in by_width.values()]
    library = build_library(units, flags, shared_cache(), seconds=1200)
    for outcome, emitted in builds:
        for size, problem in enumerate(outcome.problems):
            is_defined = not isinstance(outcome.wanted[size], Fault)
            if is_defined and emitted.specialisation.admits(problem.scalars):
                bare = replace(problem, kernel=replace(problem.kernel, body=()))
                call = library, emitted.entry, outcome.sample.type, bare
                got = one_core_worker().call(_run_library, *call, seconds=60)
                _compare(outcome, size, got, f"as {emitted.entry} on cpu")


def _run_library(library, entry, type, problem):
    given = _arguments(type, problem).values()
    arguments = [allocate_copy(it, flush=True) if it.ndim else it for it in given]
    load_entry(library, entry, problem.kernel.parameters).bind(arguments, problem.launch)()
    return arguments[2].copy()


def _compare(outcome, size, got, how):
    outcome.compared += 1
    wanted, where = outcome.wanted[size], f"{how} at {SIZES[size]}"
    if isinstance(got, Fault):
        outcome.differences.append(f"{where}, it {got}")
    elif len(wrong := np.flatnonzero((got != wanted) & ((got == got) | (wanted == wanted)))):
        at = wrong[0]
        outcome.differences.append(f"{where}, out[{at}] is {got[at]}, not {wanted[at]}")
