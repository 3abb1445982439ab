"""A first test of the machine: a small kernel is timed, and a wrong variant of it is caught."""

from pathlib import Path

from tilewright.diagnostics import KernelError, ToolError
from tilewright.emit.emitted import Emitted
from tilewright.ir import Kernel, Parameter, Scalar
from tilewright.problem.spec import ArraySpec, KernelSpec, LaunchSpec
from tilewright.records.measurements import ORIGINAL_VARIANT, Measurement
from tilewright.tune.gpu_benchmark.machine import Machine
from tilewright.tune.gpu_benchmark.pack import PackedKernel, PackedVariant
from tilewright.tune.gpu_benchmark.sweep import Sweep
from tilewright.verify.inputs import Inputs
from tilewright.verify.original.outline import Outline

_TEXT = """extern "C" __global__ void smoke(const float* x, float* y, int N) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < N) y[i] = 2 * x[%s];
}"""


def smoke_test(machine: Machine) -> None:
    """Raises `ToolError`."""
    sweep = Sweep(machine, _kernel(), (), lambda _: None)
    try:
        sweep.try_variants(sweep.untried())
    except KernelError as error:
        raise ToolError(f"the smoke test failed: {error}") from None
    if (row := sweep.rows["wrong"]).status != "wrong":
        cause = f"a wrong kernel is reported as `{row.status}`. {row.message}"
        raise ToolError(f"the smoke test failed: {cause.strip()}")


def _kernel() -> PackedKernel:
    arrays = [Parameter(name, Scalar.F32, is_array=True) for name in "xy"]
    kernel = Kernel("smoke", "cuda", (*arrays, Parameter("N", Scalar.I32)), (), ())
    spec = KernelSpec(
        name="smoke",
        source=Path(),
        scalars={"N": 1000},
        launch=LaunchSpec(("128",), threads=("N",)),
        arrays=dict.fromkeys("xy", ArraySpec(("N",))),
    )
    variants = tuple(
        PackedVariant(
            Measurement(name, "", "ok", name), "plain", Emitted(_TEXT % index, "smoke", None, None)
        )
        for name, index in ((ORIGINAL_VARIANT, "i"), ("wrong", "i == N - 1 ? 0 : i"))
    )
    outline = Outline(Inputs(kernel, spec, (0, 0), {}), frozenset("y"), frozenset("y"))
    return PackedKernel("the smoke test", (outline,), frozenset(), variants)
