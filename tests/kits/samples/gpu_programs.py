"""A small program with all that a host function may do, and a recipe for it on a GPU."""

import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from originals import scratch, shared_cache
from tilewright.backends.cuda.target import describe_architecture
from tilewright.backends.emitting import emit_recipe
from tilewright.emit.emitted import Tuned
from tilewright.emulator.usertext.original import Original
from tilewright.export.winner import export_winner
from tilewright.frontend.programs.parse import parse_program
from tilewright.problem.spec import ONCE, ArraySpec, KernelSpec
from tilewright.schedule.recipe import GENERAL, to_json
from tilewright.schedule.steps.common import Specialise
from tilewright.schedule.steps.programs import TuneLaunch
from tilewright.transforms.normalise.symbols import widest
from tilewright.transforms.programs.sites import sites_of
from tilewright.verify.original.programs import ProgramReference

SM_80 = describe_architecture("sm_80")
RELAX = """
__constant__ float WEIGHT[3] = {0.25f, 0.5f, 0.25f};

__global__ void smooth(const float* in, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    out[i] = WEIGHT[0] * in[max(i - 1, 0)] + WEIGHT[1] * in[i] + WEIGHT[2] * in[min(i + 1, n - 1)];
}

__global__ void lift(float* u, float by, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) u[i] += by;
}

void run(float* u, float* note, int n, int steps, bool reports) {
    float* spare;
    cudaMalloc(&spare, n * sizeof(float));
    float *now = u, *next = spare;
    for (int t = 0; t < steps; t++) {
        smooth<<<(n + 63) / 64, 64>>>(now, next, n);
        lift<<<(n + 63) / 64, 64>>>(next, sqrtf(t), n);
        float* kept = now;
        now = next, next = kept;
    }
    if (now != u) cudaMemcpy(u, now, n * sizeof(float), cudaMemcpyDeviceToDevice);
    cudaFree(spare);
    if (reports && n > 1) {
        float ends[2];
        cudaMemcpy(ends, u, sizeof ends, cudaMemcpyDeviceToHost);
        float most = fmaxf(ends[0], ends[1]);
        cudaMemcpy(note, &most, sizeof most, cudaMemcpyHostToDevice);
    }
}
"""


def relaxed(u, steps):
    """What `RELAX` makes of `u`."""
    for t in range(steps):
        u = np.convolve(np.pad(u, 1, "edge"), [0.25, 0.5, 0.25], "valid") + np.sqrt(t)
    return u


def program_reference(text, scalars, arrays):
    """`arrays` gives the length of each."""
    source = Path(tempfile.mkdtemp(dir=scratch().name)) / "program.cu"
    source.write_text(text)
    parsed, shapes = parse_program(source, "run"), {n: ArraySpec((it,)) for n, it in arrays.items()}
    spec = KernelSpec(
        name="run", source=source, scalars=scalars, launch=ONCE, arrays=shapes, is_program=True
    )
    original = Original(source, parsed.entry, "cuda", adapter=parsed.adapter, is_program=True)
    original = replace(original, cache=shared_cache())
    return ProgramReference(original, parsed.kernel, spec, 0, shared_cache())


@cache
def relax():
    scalars = {"n": 4096, "steps": 3, "reports": 1}
    return program_reference(RELAX, scalars, {"u": "n", "note": "1"})


@cache
def tuned_relax():
    """`lift` has wide accesses, which need aligned arrays."""
    problem = relax().problem
    first = Specialise.leaving(widest(problem))
    site = sites_of(first.apply(problem.kernel, problem), problem)["lift"].problem
    for variant in SM_80.scheduler.variants(site, SM_80.scheduler.plans(site))[1:]:
        assumes = emit_recipe(site, variant.recipe, SM_80).specialisation
        if assumes.alignment > 1 and assumes.admits({**site.scalars, "n": 101}):
            return emit_recipe(problem, (first, TuneLaunch("lift", to_json(variant.recipe))), SM_80)
    raise AssertionError("no variant of `lift` has wide accesses at any size")


def export_relax(results, target):
    reference, best = relax(), results / "run" / "cuda" / "best"
    general, versions = emit_recipe(reference.problem, GENERAL, target), [Tuned("v", tuned_relax())]
    export_winner(best, reference.kernel, reference.spec, target, general, versions)
    return best
