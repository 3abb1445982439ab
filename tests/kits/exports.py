"""Small exported winners. The tuned code here adds a mark to its output, to show that it ran."""

from dataclasses import replace
from pathlib import Path

from tilewright.backends.cpu.target import CpuTarget
from tilewright.backends.cuda.target import describe_architecture
from tilewright.backends.emitting import emit_recipe
from tilewright.backends.host.processor import processor_model
from tilewright.emit.emitted import Emitted, Specialisation, Tuned
from tilewright.export.winner import export_winner
from tilewright.ir import (
    Assign,
    Binary,
    Cast,
    If,
    Kernel,
    Launch,
    LaunchValue,
    Load,
    Parameter,
    Scalar,
    Store,
    Var,
)
from tilewright.problem.binding import bind
from tilewright.problem.spec import ArraySpec, KernelSpec, LaunchSpec
from tilewright.schedule.recipe import GENERAL

THIS_CPU = CpuTarget(processor_model(), 2, 32, 16, 32 << 10, 512 << 10, 0)
NO_GPU = describe_architecture("sm_90")


def _scale():
    """`if (i < N) y[i] = a * x[i]`, as IR, because a machine with a GPU may have no libclang."""
    i, a, n = Var("i", Scalar.I32), Var("a", Scalar.F32), Var("N", Scalar.I32)
    first = Binary("*", LaunchValue("blockIdx", 0), LaunchValue("blockDim", 0))
    index = Cast(Binary("+", first, LaunchValue("threadIdx", 0)), Scalar.I32)
    store = Store("y", i, Binary("*", a, Load("x", i, Scalar.F32)))
    x, y = Parameter("x", Scalar.F32, True, is_const=True), Parameter("y", Scalar.F32, True)
    parameters = x, y, Parameter("a", Scalar.F32), Parameter("N", Scalar.I32)
    body = Assign(i, index), If(Binary("<", i, n), (store,))
    return Kernel("scale", "cuda", parameters, (), body)


SCALE = _scale()
SCALE_SPEC = KernelSpec(
    name="scale",
    source=Path("scale.cu"),
    scalars={"a": 2.0, "N": 100, "width": 32},
    launch=LaunchSpec(threads=("N",), block=("width",)),
    arrays={"x": ArraySpec(("N",)), "y": ArraySpec(("N",))},
)
_MARKED_CPU = """
extern "C" void scale_tuned(const float* x, float* y, float a, int, const unsigned*) {
  for (int i = 0; i < 100; ++i) y[i] = a * x[i] + MARK;
}
"""
_MARKED_CUDA = """
extern "C" __global__ void scale_tuned(const float* x, float* y, float a, int N) {
  for (int i = 2 * threadIdx.x; i < 2 * threadIdx.x + 2; ++i) y[i] = a * x[i] + MARK;
}
"""


def marked(target, mark, shared_bytes=0):
    assumes = Specialisation({"N": 100}, Launch((4, 1, 1), (32, 1, 1)), alignment=8)
    if isinstance(target, CpuTarget):
        return Emitted(_MARKED_CPU.replace("MARK", str(mark)), "scale_tuned", None, assumes)
    launch = Launch((1, 1, 1), (50, 1, 1), shared_bytes)
    return Emitted(_MARKED_CUDA.replace("MARK", str(mark)), "scale_tuned", launch, assumes)


def gpu_model(model, architecture):
    return replace(describe_architecture(architecture), device=model, present=True)


def general_program(target, kernel=SCALE, spec=SCALE_SPEC):
    return emit_recipe(bind(kernel, spec), GENERAL, target)


def export(results, target=THIS_CPU, tuned=None, kernel=SCALE, spec=SCALE_SPEC):
    """Returns the `best` folder."""
    best = results / spec.name / ("cpu" if isinstance(target, CpuTarget) else "cuda") / "best"
    general = general_program(target, kernel, spec)
    version = Tuned("marked" if tuned else "general", tuned)
    export_winner(best, kernel, spec, target, general, [version])
    return best
