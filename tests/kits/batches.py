"""Compares many kernels with their originals, in one compilation for each way to run them."""

import atexit
import re
import tempfile
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from originals import scratch, shared_cache
from random_language import SIGNATURE, SIZES
from tilewright.backends import describe_target
from tilewright.backends.cpu.target import CpuTarget, cpu_flags
from tilewright.backends.emitting import emit_recipe
from tilewright.backends.host.native import load_entry
from tilewright.emulator.executor import compile_kernel
from tilewright.emulator.faults import Fault
from tilewright.frontend.parse import SourceFile
from tilewright.ir import Binding, Problem
from tilewright.schedule.recipe import GENERAL
from tilewright.schedule.steps import common as steps
from tilewright.transforms.nests import perfect_nest
from tilewright.transforms.normalise.specialise import specialise
from tilewright.workers.cxx import build_library
from tilewright.workers.worker import Worker

OUTPUTS = ("out", "real", "bins")


def disagreements(samples, tuned, lanes):
    """Gives a line a difference.

    `samples` maps a kernel's name to its text, launch and scalars. Those in `tuned` are tuned too.
    """
    file = Path(tempfile.mkdtemp(dir=scratch().name)) / "batch.cu"
    file.write_text("".join(text for text, _, _ in samples.values()))
    source = SourceFile(file, (), {})
    problems = {
        name: Problem(source.parse(name).kernel, scalars, SIZES, launch, relaxed=False)
        for name, (_, launch, scalars) in samples.items()
    }
    originals = [(text, name, None, problems[name]) for name, (text, _, _) in samples.items()]
    wanted = dict(zip(problems, _on_host(originals), strict=True))
    found = [f"{name}: the original {w}" for name, w in wanted.items() if isinstance(w, Fault)]
    for target in ("cpu", "cuda:sm_90"):
        runs = []
        for name, problem in problems.items():
            recipes = [_plain_recipe(problem, target, lanes)] if name in tuned else []
            for recipe in (GENERAL, *recipes):
                emitted = emit_recipe(problem, recipe, one_core_target(target))
                runs.append((emitted.source, emitted.entry, emitted.launch, problem))
        results = _on_cpu(runs) if target == "cpu" else _on_host(runs)
        for (_, entry, _, problem), got in zip(runs, results, strict=True):
            if complaint := _difference(got, wanted[problem.kernel.name]):
                found.append(f"{entry} on {target}: {complaint}")
    return found


def _plain_recipe(problem, target, lanes):
    """Vectors on a CPU, and threads on a GPU."""
    blocks, inside = perfect_nest(specialise(problem).body, Binding.BLOCKS)
    axes = tuple(loop.counter.name for loop in perfect_nest(inside, Binding.ITEMS)[0])
    if not axes:
        return GENERAL
    if not blocks:
        split = steps.Split(axes[-1], lanes, "run"), steps.Bind((*axes[:-1], "run"), "blocks")
        last = (
            steps.Vectorise(axes[-1], lanes)
            if target == "cpu"
            else steps.Bind(axes[-1:], "threads")
        )
        return steps.Specialise(), *split, last
    if target != "cpu":
        return steps.Specialise(), steps.Bind(axes, "threads")
    split = steps.SplitAtBarriers(), steps.Split(axes[-1], lanes, "run")
    return steps.Specialise(), *split, steps.Vectorise(axes[-1], lanes)


def _arguments(problem):
    rng = np.random.default_rng(1)
    return {
        "a": rng.integers(0, 2**32, SIZES["a"], np.uint32),
        "f": rng.uniform(-9, 9, SIZES["f"]).astype(np.float32),
        "out": np.zeros(SIZES["out"], np.uint64),
        "real": np.zeros(SIZES["real"]),
        "bins": np.zeros(SIZES["bins"], np.uint32),
        **{name: np.int32(problem.scalars[name]) for name in ("n", "r")},
    }


def _on_host(runs):
    given = "a, f, out, real, bins, n, r"
    cases = "".join(f"case {n}: return {run[1]}({given});\n" for n, run in enumerate(runs))
    chooser = f"__global__ void chosen({SIGNATURE}, int which) {{ switch (which) {{\n{cases}}} }}"
    text = "\n".join(dict.fromkeys(run[0] for run in runs)) + chooser
    kernel = compile_kernel(
        f'#pragma GCC optimize("O0")\n{text}', "chosen", shared_cache(), watched=True
    )
    for which, (_, _, launch, problem) in enumerate(runs):
        arguments = _arguments(problem) | {"which": np.int32(which)}
        try:
            kernel.launch(launch or problem.launch, arguments, read_only=("a", "f"))
            yield arguments
        except Fault as fault:
            yield fault


def _on_cpu(runs):
    # Quick to build. At -Og, g++ 12 crashes on some of these for newer AVX-512 processors.
    flags = [*cpu_flags(relaxed=False), "-O1", "-w", f"-I{CpuTarget.headers}"]
    by_width = defaultdict(dict)  # A unit has vectors of one width.
    for source, *_ in runs:
        by_width[tuple(re.findall(r"#define TW_LANES (\d+)", source))][source] = None
    units = ["\n".join(sources) for sources in by_width.values()]
    library = build_library(units, flags, shared_cache(), seconds=1200)
    for _, entry, _, problem in runs:
        bare = replace(problem, kernel=replace(problem.kernel, body=()))
        yield one_core_worker().call(_run_library, library, entry, bare, seconds=60)


def _run_library(library, entry, problem):
    arguments = _arguments(problem)
    kernel = load_entry(library, entry, problem.kernel.parameters)
    kernel.bind(list(arguments.values()), problem.launch)()
    return {name: arguments[name] for name in OUTPUTS}


def _difference(got, wanted):
    if isinstance(got, Fault) or isinstance(wanted, Fault):
        return isinstance(got, Fault) and str(got)
    for name in OUTPUTS:
        both_nan = (got[name] != got[name]) & (wanted[name] != wanted[name])
        for index in np.flatnonzero((got[name] != wanted[name]) & ~both_nan):
            return f"{name}[{index}] is {got[name][index]}, not {wanted[name][index]}"
    return None


@cache
def one_core_worker():
    worker = Worker(cores=1, environment={"OMP_PROC_BIND": "false"})
    atexit.register(worker.close)
    return worker


@cache
def one_core_target(name):
    return describe_target(name, cores=1)
