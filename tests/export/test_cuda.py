"""Calls of a loaded `cuda` winner, on the CuPy double and on a GPU where there is one."""

from dataclasses import replace

import numpy as np
import pytest
import tilewright
from exports import NO_GPU, export, gpu_model, marked
from tilewright.backends.cuda.device.dlpack import Loan
from tilewright.backends.cuda.target import probe_gpu
from tilewright.diagnostics import ToolError

RAMP = np.arange(200, dtype=np.float32)


class Tensor:
    """An array of another library, which offers only DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def load(results, *winners):
    for target, tuned in winners:
        export(results, target, tuned)
    return tilewright.load(results, "scale", target="cuda")


def output(scale, n=100, offset=0, wrap=lambda array: array):
    import cupy

    x, y = cupy.asarray(RAMP), cupy.asarray(np.zeros_like(RAMP))
    scale(wrap(x[offset:]), wrap(y), 2, n)
    return y.get()


@pytest.mark.usefixtures("gpu")
def test_a_predicted_winner_runs_with_its_own_launch_or_else_the_general_one(tmp_path):
    scale = load(tmp_path, (NO_GPU, marked(NO_GPU, 1000, shared_bytes=60_000)))
    assert "predicted for sm_90" in repr(scale)
    assert (output(scale)[:100] == 2 * RAMP[:100] + 1000).all()
    assert scale.last_path == "tuned"
    for n, offset in [(0, 0), (1, 0), (131, 0), (100, 1)]:
        y = output(scale, n, offset)
        assert (y[:n] == 2 * RAMP[offset : offset + n]).all() and not y[n:].any()
        assert scale.last_path == "general"


@pytest.mark.usefixtures("gpu")
def test_dlpack_arrays_are_written_in_place(tmp_path):
    scale = load(tmp_path, (NO_GPU, None))
    assert (output(scale, wrap=Tensor)[:100] == 2 * RAMP[:100]).all()
    assert scale.last_path == "tuned"


@pytest.mark.usefixtures("gpu")
def test_an_array_that_its_library_holds_to_be_constant_is_not_written(tmp_path):
    import cupy

    scale, x = load(tmp_path, (NO_GPU, None)), cupy.asarray(RAMP)
    frozen = Tensor(x)
    frozen.__dlpack__ = lambda max_version=None, copy=None, **options: x.__dlpack__(**options)
    frozen.__cuda_array_interface__ = {"data": (x.data.ptr, True)}
    scale(frozen, cupy.asarray(RAMP), 2, 100)
    with pytest.raises(ValueError, match="`y` is read-only"):
        scale(cupy.asarray(RAMP), frozen, 2, 100)
    assert (x.get() == RAMP).all()


@pytest.mark.parametrize("writeable", [True, False])
def test_a_versioned_dlpack_capsule_says_whether_it_is_read_only(writeable):
    array = RAMP.copy()
    array.flags.writeable = writeable
    np.from_dlpack(loan := Loan(array))
    assert loan.is_read_only != writeable


@pytest.mark.usefixtures("gpu_double")
def test_a_call_waits_only_for_the_arrays_of_another_library(tmp_path):
    from cupy._context import log

    scale = load(tmp_path, (NO_GPU, None))
    output(scale)
    assert log[-1] == "scale_general"
    output(scale, wrap=Tensor)
    assert log[-2:] == ["scale_general", "synchronize"]


@pytest.mark.usefixtures("gpu")
def test_bad_arrays_are_refused_by_name(tmp_path):
    import cupy

    scale, good = load(tmp_path, (NO_GPU, None)), cupy.asarray(RAMP)
    for bad, error, words in [
        (RAMP, TypeError, "can't be used on the GPU"),
        ([1.0], TypeError, "DLPack array, not list"),
        (cupy.asarray(np.zeros(100)), TypeError, "not float64"),
        (Tensor(good[::2]), ValueError, "contiguous"),
        (good.reshape(10, 20).T, ValueError, "contiguous"),
        (good[:99], ValueError, "too small"),
    ]:
        with pytest.raises(error, match=f"`y`.*{words}"):
            scale(good, bad, 2, 100)


@pytest.mark.usefixtures("gpu")
def test_a_winner_that_needs_more_shared_memory_than_there_is_gives_way(tmp_path):
    scale = load(tmp_path, (NO_GPU, marked(NO_GPU, 1000, shared_bytes=1 << 20)))
    assert (output(scale)[:100] == 2 * RAMP[:100]).all()
    assert scale.last_path == "general"


@pytest.mark.usefixtures("gpu_double")
def test_the_nearest_winner_is_chosen(tmp_path):
    present = probe_gpu()
    nearer_and_nearer = [
        gpu_model("A first model", "sm_80"),
        NO_GPU,
        replace(present, device="A sibling"),
        present,
    ]
    for mark, target in enumerate(nearer_and_nearer, start=1):
        assert output(load(tmp_path, (target, marked(target, mark))))[0] == mark


def test_without_a_gpu_loading_says_so(tmp_path):
    if probe_gpu():
        pytest.skip("there is a GPU")
    with pytest.raises(ToolError, match="needs a GPU"):
        load(tmp_path, (NO_GPU, None))
