"""Fixtures for code that needs a GPU.

`gpu_double` puts the double of `cupy_double/` in the place of CuPy and the driver, in child
processes too.
`gpu` runs a test twice: on the double, and with the `gpu` marker on a real GPU.
Both give the GPU's target.
"""

import ctypes
import os
import re
import sys
from pathlib import Path

import pytest
from tilewright.backends.cuda.target import probe_gpu

DOUBLE = Path(__file__).with_name("cupy_double")
_NOT_FOR_MEASURING = re.compile(r"No module named '(?!tilewright|cupy|cuda)[\w.]+'")


@pytest.fixture
def gpu_double(monkeypatch, tmp_path_factory):
    yield from _with_double(monkeypatch, tmp_path_factory)


@pytest.fixture(params=["double", pytest.param("real", marks=pytest.mark.gpu)])
def gpu(request, monkeypatch, tmp_path_factory):
    if request.param == "double":
        yield from _with_double(monkeypatch, tmp_path_factory)
    else:
        yield probe_gpu() or pytest.skip("there is no GPU")


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """With `-m gpu`, skips the modules that need what a machine for measuring need not have."""
    report = yield
    missing = report.failed and _NOT_FOR_MEASURING.search(str(report.longrepr))
    if missing and collector.config.option.markexpr == "gpu":
        report.outcome, report.longrepr = "skipped", (str(collector.path), 1, missing[0])
    return report


def _with_double(monkeypatch, tmp_path_factory):
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    monkeypatch.setenv("CUPY_DOUBLE_CACHE", str(tmp_path_factory.getbasetemp() / "cupy_double"))
    monkeypatch.setenv("PYTHONPATH", str(DOUBLE), prepend=os.pathsep)
    monkeypatch.syspath_prepend(DOUBLE)
    from libcuda_double import LIBRARY, Driver
    from traced_nvrtc import replacements

    monkeypatch.setitem(vars(ctypes.cdll), LIBRARY, Driver())
    monkeypatch.setenv("NVCC", "")  # What it builds would look for the real driver.
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    for name, function in replacements().items():
        monkeypatch.setattr(nvrtc, name, function)
    real = _forget_cupy()
    yield probe_gpu()
    _forget_cupy()
    sys.modules.update(real)


def _forget_cupy():
    names = [name for name in sys.modules if name.partition(".")[0] == "cupy"]
    return {name: sys.modules.pop(name) for name in names}
