"""Short programs, and a comparison of their rewritten forms with their text as g++ built it.

A program is written as host code in which some lines stand for a kernel and its launch:

    grid 1: t[p] = a[p - 1] + a[p + 1];    the pixels `x`, `y` and `p` inside a margin of 1
    flat n - 1: out[p] = t[p + 1];         `p` below that count, where `n` is `h * w`
    block n: total += ...; => sums[0]      a block's sum of `total` goes to that element

Its kernels are `k1`, `k2` and so on. The caller gives `a`, `b`, `out` and the scratch array `work`,
all of `n` times `members` floats. `t`, `u` and `sums` are allocated, and `step` is a variable.
"""

import re
import tempfile
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from originals import scratch, shared_cache
from tilewright.analysis.programs.pointers import allocations_in, launches_in
from tilewright.backends import describe_target
from tilewright.backends.emitting import apply_recipe, emit_recipe
from tilewright.emulator.executor import Schedule
from tilewright.emulator.programs import compile_program
from tilewright.frontend.parse import SourceFile
from tilewright.frontend.programs.kernels import Kernels
from tilewright.frontend.programs.parse import HostFile
from tilewright.problem.binding import bind
from tilewright.problem.spec import ONCE, ArraySpec, KernelSpec
from tilewright.schedule.steps.common import Specialise
from tilewright.transforms.normalise.symbols import widest

SCALARS = {"h": 11, "w": 13, "steps": 3}
GIVEN, OWN = ("a", "b", "out", "work"), ("t", "u", "sums")
_KERNELS = {
    "grid": (
        "int x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 4 + threadIdx.y, p = y * w + x;"
        " if (x < {0} || y < {0} || x >= w - {0} || y >= h - {0}) return; {1}",
        "dim3((w + 7) / 8, (h + 3) / 4), dim3(8, 4)",
    ),
    "flat": (
        "int p = blockIdx.x * 32 + threadIdx.x; if (p >= {0}) return; {1}",
        "({0} + 31) / 32, 32",
    ),
    "block": (
        "__shared__ float part[32]; int i = threadIdx.x, p = blockIdx.x * 32 + i; float total = 0;"
        " if (p < {0}) {{ {1} }} part[i] = total; __syncthreads();"
        " for (int s = 16; s; s /= 2) {{ if (i < s) part[i] += part[i + s]; __syncthreads(); }}"
        " if (i == 0) atomicAdd(&{2}, part[0]);",
        "({0} + 31) / 32, 32",
    ),
}


def as_cuda(name, host, members=1):
    kernels, lines = [], []
    for line in host.strip().splitlines():
        if not (found := re.match(r"\s*(grid|flat|block) (.*?): (.*?)(?: => (.*))?$", line)):
            lines.append(line)
            continue
        body, launch = (text.format(*found.groups()[1:]) for text in _KERNELS[found[1]])
        arrays = [array for array in GIVEN + OWN if re.search(rf"\b{array}\b", body)]
        kernel, numbers = f"k{len(kernels) + 1}", ["h", "w", "n", "step"]
        declared = ", ".join([f"float* {it}" for it in arrays] + [f"int {it}" for it in numbers])
        kernels.append(f"__global__ void {kernel}({declared}) {{ {body} }}")
        lines.append(f"{kernel}<<<{launch}>>>({', '.join(arrays + numbers)});")
    lengths = {"t": f"{members} * n", "u": f"{members} * n", "sums": "steps + 2"}
    allocated = [
        f"float* {array}; cudaMalloc(&{array}, sizeof(float) * ({length}));"
        for array, length in lengths.items()
        if re.search(rf"\b{array}\b", host)
    ]
    given = "".join(f"float* {array}, " for array in GIVEN)
    head = f"void run({given}int h, int w, int steps) {{ int n = h * w, step = 0;"
    return "\n".join([f"namespace {name} {{", *kernels, head, *allocated, *lines, "}}\n"])


class Programs:
    """They share a file, so that clang reads the system's headers once."""

    def __init__(self, hosts, members=1):
        self.texts = {name: as_cuda(name, host, members) for name, host in hosts.items()}
        self.members = members

    @cached_property
    def file(self):
        source = Path(tempfile.mkdtemp(dir=scratch().name)) / "programs.cu"
        source.write_text("".join(self.texts.values()))
        return HostFile(Kernels([SourceFile(source, (), {})]))

    def get(self, name, relaxed=True, fixed=(), **scalars):
        shape = "h", "w", str(self.members)
        spec = KernelSpec(
            name=name,
            source=self.file.path,
            scalars=SCALARS | scalars,
            launch=ONCE,
            arrays={array: ArraySpec(shape, scratch=array == "work") for array in GIVEN},
            relaxed=relaxed,
            fixed=fixed,
            is_program=True,
        )
        return Program(self.texts[name], self.file.parse(f"{name}::run").kernel, spec)


class Program:
    def __init__(self, text, kernel, spec):
        self.text, self.spec, self.problem = text, spec, bind(kernel, spec)

    def recipe(self, steps):
        return Specialise.leaving(widest(self.problem)), *steps

    def after(self, *steps):
        return apply_recipe(self.problem, self.recipe(steps))

    def emitted(self, steps):
        return emit_recipe(self.problem, self.recipe(steps), _gpu())

    def assert_agrees(self, steps, *others, must_admit=True):
        """At the configured scalars and with each of `others`. Races and stray reads are faults."""
        emitted = self.emitted(steps)
        ours = compile_program(*emitted.for_emulator, shared_cache(), watched=True)
        original = compile_program(self.text, f"{self.spec.name}::run", shared_cache())
        for other in ({}, *others):
            if not emitted.specialisation.admits(scalars := self.spec.scalars | other):
                assert not must_admit, (other, emitted.specialisation.limits)
                continue
            problem = bind(self.problem.kernel, self.spec, scalars)
            wanted, got = _arguments(problem), _arguments(problem)
            original.run(wanted)
            ours.run(got, Schedule(backward=True), scratch=problem.scratch)
            for name in problem.sizes.keys() - problem.scratch:
                most = 1e-5 * np.abs(wanted[name]).max(initial=0) * problem.relaxed
                np.testing.assert_allclose(
                    got[name], wanted[name], 0, most, False, f"{name} {other}"
                )


def _arguments(problem):
    rng = np.random.default_rng(0)
    arrays = {name: rng.uniform(1, 2, problem.sizes[name]).astype(np.float32) for name in GIVEN}
    return arrays | {name: np.int32(problem.scalars[name]) for name in SCALARS}


@cache
def _gpu():
    return describe_target("cuda:sm_80", cores=1)


def sites(program):
    return [launch.kernel.name for launch in launches_in(program.body)]


def allocations(program):
    return list(allocations_in(program.body))
