"""Compares random programs, under random recipes, with their own text in the emulator."""

import tempfile
import traceback
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
from batches import one_core_target
from originals import scratch
from tilewright.backends.emitting import emit_recipe
from tilewright.emit.emitted import Emitted
from tilewright.frontend.programs.parse import parse_program
from tilewright.ir import Problem
from tilewright.problem.binding import bind
from tilewright.problem.spec import ONCE, ArraySpec, KernelSpec
from tilewright.schedule.recipe import GENERAL, describe, from_json
from tilewright.schedule.steps.programs import TuneLaunch
from tilewright.transforms.errors import Illegal

from random_programs import recipes, running
from random_programs.hosts import Sample, random_program, random_sizes

CPU, CUDA = "cpu", "cuda:sm_80"
SHARE_ON_CUDA = 0.5
TURNS, GENERAL_TURN, PLANNED_TURN = 25, 12, 24  # of the seeds
MOST_DRAWS = 66  # which keeps tiny sizes within the cells that totals allow
# Where the planner has cause to fuse. The code is still called at small sizes.
BEYOND_CACHES = {
    1: {"nx": 9_000_001},
    2: {"ny": 3001, "nx": 2999},
    3: {"nz": 301, "ny": 151, "nx": 211},
}
KINDS_OF_SIZE = ("ragged", "ragged", "ragged", "tiny", "tiny", "tiny")


@dataclass
class Trial:
    """One program on one target."""

    seed: int
    sample: Sample
    target: str
    problem: Problem | None = None
    recipe: tuple = ()
    emitted: Emitted | None = None
    refusal: str = ""  # why the code is the general mapping after all
    calls: int = 0  # that the code's guard admitted, and that were compared
    faults: list = field(default_factory=list)

    @property
    def applied(self):
        """The names of the steps that shaped the code."""
        names = {step.name() for step in self.recipe}
        launches = (step for step in self.recipe if isinstance(step, TuneLaunch))
        names |= {step.name() for it in launches for step in from_json(it.recipe)} & {"SweepRows"}
        if "Wavefront" in names and "tw_program.queue(" not in self.emitted.source:
            names.remove("Wavefront")
        return names - {"Specialise"}

    def __str__(self):
        lines = [f"seed {self.seed} on {self.target}", *self.faults, *describe(self.recipe)]
        return "\n  ".join(lines)

    @contextmanager
    def noting(self, where):
        """One fault must not hide the others of a batch."""
        try:
            yield
        except Exception:
            self.faults.append(f"{where}: {traceback.format_exc(-4)[-1500:]}")


def trials_of(seeds):
    """Each program runs on `cpu`. On `cuda` do those with overlapped tiles, and a few others."""
    trials = [trial for seed in seeds for trial in _with_code(seed)]
    samples = {trial.seed: trial.sample for trial in trials}
    originals = running.Originals(samples.values())
    ready = [trial for trial in trials if trial.emitted]
    sources = {trial.seed: trial.emitted.source for trial in ready if trial.target == CPU}
    libraries = running.cpu_libraries(sources)
    for trial in ready:
        with trial.noting("building the code"):
            if trial.target == CPU:
                call = partial(_call_on_cpu, trial, libraries[trial.seed])
            else:
                call = partial(_call_on_host, trial, running.emulated(*trial.emitted.for_emulator))
            _try_sizes(trial, originals, call)
    return trials


def _with_code(seed):
    sample, rng = random_program(seed), Random(seed)
    on_cpu, on_cuda = Trial(seed, sample, CPU), Trial(seed, sample, CUDA)
    if seed % TURNS == PLANNED_TURN:
        trial = rng.choice([on_cpu, on_cpu, on_cuda])
        with trial.noting("planning"):
            trial.problem = problem_of(sample, rng, BEYOND_CACHES[sample.space.rank])
            _emit(trial, recipes.planned(trial.problem, one_core_target(trial.target), rng))
        return [trial]
    if seed % TURNS == GENERAL_TURN:
        for trial in (on_cpu, on_cuda):
            with trial.noting("making the code"):
                trial.problem = on_cpu.problem or problem_of(sample, rng, {})
                _emit(trial, GENERAL)
        return [on_cpu, on_cuda]
    fixed = ("nz", "ny", "nx") * (seed % 5 == 1)  # as where the sizes are macros
    with on_cpu.noting("making the code"):
        problem = on_cpu.problem = on_cuda.problem = problem_of(sample, rng, {}, fixed)
        start, program = recipes.rewritten(problem, rng)
        _emit(on_cpu, (*start, *recipes.on_cpu(problem, program, one_core_target(CPU), rng)))
    if on_cpu.faults or rng.random() > SHARE_ON_CUDA:
        return [on_cpu]
    with on_cuda.noting("making the code"):
        if rng.random() < 0.6:
            start, program = start[:1], start[0].apply(problem.kernel, problem)
        if (tiles := recipes.on_cuda(problem, program, rng)) or rng.random() < 0.2:
            _emit(on_cuda, (*start, *tiles))
    return [on_cpu, on_cuda] if on_cuda.emitted or on_cuda.faults else [on_cpu]


def _try_sizes(trial, originals, call):
    rng, assumes = Random(trial.seed), trial.emitted.specialisation
    parameters = trial.problem.kernel.parameters
    tables = {p.name: np.array(p.default, p.type.value) for p in parameters if p.default}
    for kind in KINDS_OF_SIZE:
        # Where the guard turns tiny sizes away, those that it just admits are the ones to try.
        draws = (random_sizes(trial.sample.space, rng, kind, n) for n in range(MOST_DRAWS))
        draws = (it | dict(assumes.scalars if assumes else ()) for it in draws)
        sizes = next((it for it in draws if not assumes or assumes.admits(it)), None)
        threads = rng.randint(1, 5)
        if sizes and not trial.faults:
            with trial.noting(f"at {sizes} with {threads} threads"):
                got = call(running.arguments_for(trial.sample, sizes) | tables, threads)
                _compare(trial.sample, got, originals(trial.sample, sizes))
                trial.calls += 1


def _call_on_cpu(trial, library, arguments, threads):
    entry, parameters = trial.emitted.entry, trial.problem.kernel.parameters
    return running.on_threads(library, entry, parameters, arguments, threads)


def _call_on_host(trial, program, arguments, threads):
    return running.on_host(program, trial.sample, arguments, backward=bool(threads % 2))


def problem_of(sample, rng, sizes, fixed=()):
    source = Path(tempfile.mkdtemp(dir=scratch().name)) / f"{sample.name}.cu"
    source.write_text(sample.text)
    shape = tuple(f"n{axis}" for axis in sample.space.axes)
    shapes = dict.fromkeys("abcw", shape) | {"record": ("steps + 1",)}
    arrays = {
        name: ArraySpec(own, range=("0", "256"), scratch=name in sample.scratch)
        for name, own in shapes.items()
    }
    spec = KernelSpec(
        name=sample.name,
        source=source,
        is_program=True,
        scalars=random_sizes(sample.space, rng, "ragged") | sizes,
        fixed=fixed,
        launch=ONCE,
        arrays=arrays,
        relaxed=rng.random() < 0.8,
    )
    return bind(parse_program(source, sample.name).kernel, spec)


def _emit(trial, recipe):
    problem, target = trial.problem, one_core_target(trial.target)
    try:
        trial.recipe = recipe
        trial.emitted = emit_recipe(problem, recipe, target)
    except Illegal as refusal:
        trial.recipe, trial.refusal = GENERAL, str(refusal)
        trial.emitted = emit_recipe(problem, GENERAL, target)


def _compare(sample, got, wanted):
    for name in (name for name in running.ARRAYS if name not in sample.scratch):
        wrong = np.flatnonzero(got[name] != wanted[name])
        for index in wrong[:1]:
            found = f"{name}[{index}] is {got[name][index]}, not {wanted[name][index]}"
            raise AssertionError(f"{found}; {len(wrong)} elements differ")
