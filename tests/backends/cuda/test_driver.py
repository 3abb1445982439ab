"""Finding GPUs, and what keeps the packages from using one, against the driver's double."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tilewright
from exports import NO_GPU, export, gpu_model
from tilewright.backends import describe_target
from tilewright.backends.cuda import driver
from tilewright.backends.cuda.target import CudaTarget, probe_gpu
from tilewright.cli.doctor import doctor
from tilewright.diagnostics import ToolError

nvrtc = pytest.importorskip("cuda.bindings.nvrtc")


@pytest.fixture
def machine(gpu_double, monkeypatch, tmp_path):
    from libcuda_double import planted

    monkeypatch.setattr(driver, "DEVICE_FILES", tmp_path)
    return planted()


def test_probing_reads_each_limit_and_opens_no_context(machine):
    machine.taken = {0}
    gpu = describe_target("cuda", 1)
    assert (gpu.device, gpu.architecture, gpu.present) == ("CuPy double", "sm_90", True)
    assert (gpu.multiprocessors, gpu.l2_bytes, gpu.clock_ghz) == (114, 1 << 16, 1.98)
    assert gpu.memory_gb_per_s == pytest.approx(NO_GPU.memory_gb_per_s, rel=0.001)
    limits = [name for name in vars(gpu) if "shared" in name or name.endswith("_multiprocessor")]
    assert [getattr(gpu, name) for name in limits] == [getattr(NO_GPU, name) for name in limits]
    assert len(gpu.devices(1)) == 1
    assert not machine.contexts


def test_a_winner_touches_only_the_gpu_that_it_was_loaded_on(machine, tmp_path):
    import cupy

    machine.models, machine.capabilities, machine.taken = ["First", "Second"], {1: 80}, {0}
    cupy.cuda.Device(1).use()
    for target in (gpu_model("First", "sm_90"), gpu_model("Second", "sm_80")):
        export(tmp_path, target)
    assert CudaTarget.loader().present_architecture() == "sm_80"
    scale = tilewright.load(tmp_path, "scale", target="cuda")
    assert "Second" in repr(scale)
    x, y = (cupy.asarray(np.ones(100, np.float32)) for _ in "xy")
    with ThreadPoolExecutor(1) as thread:
        thread.submit(scale, x, y, 2, 100).result()
    assert (y.get() == 2).all()
    assert machine.contexts == {1}


def with_nvrtc(monkeypatch, major, minor, capabilities):
    monkeypatch.setattr(nvrtc, "nvrtcVersion", lambda: (0, major, minor))
    monkeypatch.setattr(nvrtc, "nvrtcGetSupportedArchs", lambda: (0, capabilities))


def with_cupy(monkeypatch, cuda):
    monkeypatch.setattr("cupy.cuda.driver.get_build_version", lambda: cuda)


def old_driver(machine, monkeypatch):
    machine.version = 12040
    return r"CUDA 12\.4 at most, and the installed NVRTC is for CUDA 13\n.*\[cuda12\]"


def ancient_driver(machine, monkeypatch):
    machine.version = 11080
    return r"CUDA 11\.8 at most\nUpdate the driver"


def wrong_cupy(machine, monkeypatch):
    machine.version = 12040
    with_nvrtc(monkeypatch, 12, 9, [90])
    return r"the installed CuPy is for CUDA 13\n.*\[cuda12\]"


def old_cupy(machine, monkeypatch):
    monkeypatch.setattr("cupy.__version__", "13.6.0")
    return r"CuPy is 13\.6\.0, and 14 is needed"


def no_cupy(machine, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    return r"CuPy double is here, but CuPy is not installed\n.*\[cuda\]"


def no_packages(machine, monkeypatch):
    machine.version = 12040
    monkeypatch.delattr("cuda.bindings.nvrtc")
    monkeypatch.setitem(sys.modules, "cuda.bindings.nvrtc", None)
    assert CudaTarget.missing_extra() == "cuda12"
    return r"needs NVRTC.*\n.*\[cuda12\]"


def volta(machine, monkeypatch):
    machine.capabilities[0] = 70
    return r"NVRTC 13\.0 can't compile for sm_70\n.*\[cuda12\]"


def pascal(machine, monkeypatch):
    machine.capabilities[0] = 60
    return "is sm_60, and Tilewright needs sm_70 or later"


def newer_than_nvrtc(machine, monkeypatch):
    machine.capabilities[0] = 130
    return "can't compile for sm_130\nIt needs a newer"


def broken_driver(machine, monkeypatch):
    machine.status = 803
    return "does not start: CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"


def stub_library(machine, monkeypatch):
    machine.status = 34
    (driver.DEVICE_FILES / "nvidia3").touch()
    return "is a toolkit's stub"


def no_library(machine, monkeypatch):
    monkeypatch.setattr(driver, "LIBRARY", "libabsent.so.1")
    (driver.DEVICE_FILES / "nvidia0").touch()
    return "has an NVIDIA GPU, but its driver's libabsent.so.1 can't be loaded"


MISMATCHES = (
    *(old_driver, ancient_driver, wrong_cupy, old_cupy, no_cupy, no_packages),
    *(volta, pascal, newer_than_nvrtc, broken_driver, stub_library, no_library),
)


@pytest.mark.parametrize("mismatch", MISMATCHES)
def test_a_gpu_that_cant_be_used_is_named_by_run_load_and_doctor(
    machine, monkeypatch, tmp_path, capsys, mismatch
):
    with_nvrtc(monkeypatch, 13, 0, [75, 80, 90, 120])
    export(tmp_path, NO_GPU)
    cause = mismatch(machine, monkeypatch)
    with pytest.raises(ToolError, match=cause):
        describe_target("cuda", 1)
    with pytest.raises(ToolError, match=cause) as refusal:
        tilewright.load(tmp_path, "scale", target="cuda")
    doctor()
    assert f"gpu missing {' '.join(str(refusal.value).split())}" in " ".join(
        capsys.readouterr().out.split()
    )


@pytest.mark.parametrize("mismatch", [old_driver, broken_driver, no_library])
def test_a_prediction_that_was_asked_for_needs_no_driver(machine, monkeypatch, mismatch):
    mismatch(machine, monkeypatch)
    assert describe_target("cuda:sm_80", 1).device == "sm_80"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert describe_target("cuda", 1) == NO_GPU


def test_naming_the_present_architecture_hides_no_mismatch(machine, monkeypatch):
    with pytest.raises(ToolError, match=no_cupy(machine, monkeypatch)):
        describe_target("cuda:sm_90", 1)


@pytest.mark.parametrize("status", [34, 100])  # a toolkit's stub; a job that was granted no GPU
def test_a_driver_with_no_gpu_is_no_mismatch(machine, status):
    machine.status = status
    assert describe_target("cuda", 1) == NO_GPU


@pytest.mark.parametrize("version", [12000, 12090, 13010])
def test_cuda_12_serves_a_v100_on_any_driver_from_12(machine, monkeypatch, version):
    machine.version, machine.capabilities[0] = version, 70
    with_nvrtc(monkeypatch, 12, 9, [70, 90])
    with_cupy(monkeypatch, 12090)
    assert (probe_gpu().architecture, probe_gpu().shared_unit) == ("sm_70", 256)


@pytest.mark.parametrize(
    ("version", "name", "extra"), [((13, 0), "sm_70", "cuda12"), ((12, 9), "sm_120", "cuda")]
)
def test_an_architecture_that_nvrtc_lacks_names_the_other_extra(monkeypatch, version, name, extra):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with_nvrtc(monkeypatch, *version, [75, 90])
    with pytest.raises(ToolError, match=rf"can't compile for {name}\n.*\[{extra}\]"):
        describe_target(f"cuda:{name}", 1)


def test_the_driver_and_cupy_agree(gpu):
    import cupy

    found, device = driver.current_gpu(), cupy.cuda.Device()
    assert found.name == cupy.cuda.runtime.getDeviceProperties(device.id)["name"].decode()
    asked = {name: found.attribute(name) for name in driver.ATTRIBUTES}
    assert all(value == device.attributes.get(name, value) for name, value in asked.items())
    assert found.capability == int(device.compute_capability)
