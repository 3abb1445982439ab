"""Statements that only our own transforms make: built by NVRTC, and run on the host."""

import numpy as np
import pytest
from originals import shared_cache
from tilewright import ir
from tilewright.analysis.shared_layout import dynamic_shared_bytes
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.emit.cuda import cuda_source
from tilewright.emulator.executor import compile_kernel
from tilewright.ir import Scalar, Space
from tilewright.ir.build import integer
from tilewright.ir.serialise import kernel_from_rows, kernel_to_rows

F32 = Scalar.F32
T = ir.Cast(ir.LaunchValue("threadIdx", 0), Scalar.I32)
FOUR = ir.Binary("*", integer(4), ir.Binary("%", T, integer(32)))
X = ir.Var("x", F32)


def at(array, index=FOUR):
    return ir.Address(array, index, F32)


def element(array, index):
    return ir.Load(array, index, F32)


LOADER = (
    ir.Copy(at("far"), at("a"), 4, asynchronous=True, valid=ir.Binary("<", T, integer(30))),
    ir.CommitCopies(),
    ir.AwaitCopies(),
    ir.NamedBarrier(integer(1), integer(64), waits=False),
)
USER = (
    ir.NamedBarrier(ir.Binary("/", T, integer(32)), integer(64)),
    ir.Copy(at("own", integer(0)), at("far"), 4),
    ir.Store("near", T, ir.Binary("+", element("own", integer(3)), element("table", T))),
    ir.Warp("shuffle_xor", X, element("near", T), integer(1)),
    ir.Store("out", T, ir.Binary("*", X, element("factor", integer(1)))),
    ir.Atomic("max", "out", integer(0), X),
)
KERNEL = ir.Kernel(
    "k",
    "cuda",
    (ir.Parameter("a", F32, True), ir.Parameter("out", F32, True)),
    (
        ir.Buffer("near", F32, Space.SHARED, 12001),
        ir.Buffer("far", F32, Space.SHARED, 12000),
        ir.Buffer("own", F32, Space.PRIVATE, 4),
        ir.Buffer("table", F32, Space.CONSTANT, 20000, tuple(map(float, range(20000)))),
        ir.Buffer("factor", F32, Space.CONSTANT, 2, (1.0, -2.0), broadcast=True),
    ),
    (ir.If(ir.Binary("<", T, integer(32)), LOADER, USER),),
    resident=2,
)
LAUNCH = ir.Launch((1, 1, 1), (64, 1, 1), dynamic_shared_bytes(KERNEL, 0))


def source():
    return cuda_source(KERNEL, "k", [], launch=LAUNCH, alignment=16)


def test_they_run_on_the_host():
    a, out = np.arange(128, dtype=np.float32), np.zeros(64, np.float32)
    kernel = compile_kernel(source(), "k", shared_cache(), watched=True, check_indices=True)
    kernel.launch(LAUNCH, {"a": a, "out": out})
    sums = np.where(np.arange(32) < 30, a[3::4], 0) + np.arange(32, 64)
    assert out.tolist() == [sums.max(), *[0] * 31, *-2 * sums[np.arange(32) ^ 1]]
    assert LAUNCH.shared_bytes == 48016 + 48000


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_they_compile_for_a_gpu(architecture):
    pytest.importorskip("cuda.bindings.nvrtc")
    assert compile_cubin(source(), "k", architecture, relaxed=True).registers


def test_they_are_stored_and_read_back():
    assert kernel_from_rows(kernel_to_rows(KERNEL)) == KERNEL
