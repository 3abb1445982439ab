"""What the checks make of an array at an offset, and of an absent one."""

import pytest
from agreement import assert_code_agrees
from originals import reference_for
from tilewright.backends.cuda.target import describe_architecture
from tilewright.backends.emitting import emit_recipe
from tilewright.diagnostics import ConfigError, KernelError
from tilewright.schedule.steps.common import Bind, Jam, Specialise, Split
from tilewright.schedule.steps.gpu import Widen

TEXT = """__global__ void k(const float* a, const int* extra, float* out, int how, int by, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (how == 0) out[i] = a[i - by];
    if (how == 1) out[i] = a[i] + extra[i];
    if (how == 2) out[i] = ((const float2*)a)[i / 2].y;
}"""


def reference(how=0, by=1, offset=1):
    arrays = {
        "a": {"shape": ["n + 4"], "offset": offset},
        "extra": {"shape": ["n"], "absent": True},
        "out": {"shape": ["n"]},
    }
    launch = {"threads": ["n"], "block": [32]}
    return reference_for(
        TEXT, scalars={"how": how, "by": by, "n": 256}, launch=launch, arrays=arrays
    )


def test_a_kernel_may_reach_back_to_the_start_of_the_allocation():
    case = reference(by=3, offset=3).full_case()
    assert case.outputs["out"].values.tolist() == case.inputs["a"][:256].tolist()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"by": 4, "offset": 3}, "element -1 of `a`.* index -4 from the kernel's pointer"),
        ({"how": 1}, "`extra` is absent and so a null pointer"),
        ({"how": 2, "offset": 1}, "misaligned access at `a"),
    ],
)
def test_a_fault_of_the_original_names_the_array(config, message):
    with pytest.raises(KernelError, match=message):
        reference(**config).full_case()


def test_wide_loads_are_aligned_in_the_allocation():
    """The emulator faults a misaligned load, as a GPU does."""
    recipe = (
        *(Specialise(), Split("i", 128, "block"), Split("i", 4, "thread")),
        *(Bind(("block",), "blocks"), Bind(("thread",), "threads"), Jam("i"), Widen()),
    )
    own, target = reference(by=0, offset=1), describe_architecture("sm_80")
    emitted = emit_recipe(own.problem, recipe, target)
    assert "copy<uint4>(&a_held" in emitted.source
    assert_code_agrees(emitted, target, own)


def test_atomics_reach_before_the_pointer_in_any_order():
    text = "__global__ void k(int* votes) { atomicAdd(&votes[(int)threadIdx.x % 3 - 2], 1); }"
    arrays = {"votes": {"shape": [4], "offset": 2, "fill": 0}}
    made = reference_for(text, scalars={}, launch={"grid": [1], "block": [8]}, arrays=arrays)
    assert made.full_case().outputs["votes"].values.tolist() == [3, 3, 2, 0]


def test_only_a_pointer_can_have_an_offset():
    text = "__constant__ float taps[4]; __global__ void k(float* out) { out[0] = taps[0]; }"
    arrays = {"taps": {"shape": [4], "offset": 1}, "out": {"shape": [1]}}
    made = reference_for(text, scalars={}, launch={"grid": [1], "block": [1]}, arrays=arrays)
    with pytest.raises(ConfigError, match="`taps` is a table or a texture"):
        made.validate()
