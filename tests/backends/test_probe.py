import platform
import shutil
import sys

import pytest
from tilewright.backends import describe_target
from tilewright.backends.cpu.target import CpuTarget
from tilewright.backends.cuda.target import describe_architecture
from tilewright.backends.host.processor import linux_caches, linux_model, vector_unit
from tilewright.diagnostics import ConfigError, ToolError
from tilewright.workers.cores import allowed_cores


@pytest.fixture
def no_gpu(monkeypatch):
    pytest.importorskip("cuda.bindings")
    monkeypatch.setattr("tilewright.backends.cuda.target.probe_gpu", lambda: None)


def test_the_cpu_has_no_more_cores_than_are_granted_or_allowed():
    assert describe_target("cpu", 1).cores == 1
    target = describe_target("cpu", 10_000)
    assert 1 <= target.cores <= len(allowed_cores())
    assert target.device
    assert 8 << 10 <= target.l1_bytes < target.l2_bytes


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the flag is x86's")
def test_the_vector_width_follows_the_compiler(monkeypatch):
    before = describe_target("cpu", 1).toolchain()
    monkeypatch.setenv("CXX", "c++ -mno-avx")
    target = describe_target("cpu", 1)
    assert (target.vector_bytes, target.vector_registers) == (16, 16)
    assert target.toolchain() != before


@pytest.mark.parametrize(
    ("macros", "unit"),
    [("__AVX2__ __AVX512F__", (64, 32)), ("__AVX2__", (32, 16)), ("__aarch64__", (16, 32))],
)
def test_vector_units(macros, unit):
    assert vector_unit("".join(f"#define {name} 1\n" for name in macros.split())) == unit


def test_model_names():
    x86 = "model\t\t: 85\nmodel name\t: Xeon  6148\n\nmodel name\t: other\n"
    arm = "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd40\n"
    assert linux_model(x86) == "Xeon 6148"
    assert linux_model(arm) == "AArch64 implementer 0x41 part 0xd40"


def test_instruction_caches_are_left_out(tmp_path):
    caches = [(1, "Data", "48K"), (1, "Instruction", "32K"), (2, "Unified", "2048K")]
    for index, values in enumerate(caches):
        folder = tmp_path / "cache" / f"index{index}"
        folder.mkdir(parents=True)
        for name, value in zip(("level", "type", "size"), values, strict=True):
            (folder / name).write_text(f"{value}\n")
    assert linux_caches(tmp_path) == {1: 48 << 10, 2: 2 << 20}


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("no-such-c++", "`no-such-c..` was not found"), ("true", "does not work"), ("'", "CXX is")],
)
def test_a_bad_compiler_is_named(monkeypatch, setting, cause):
    monkeypatch.setenv("CXX", setting)
    with pytest.raises(ToolError, match=cause):
        describe_target("cpu", 1)


def test_missing_openmp_is_named(monkeypatch, tmp_path):
    wrapper = tmp_path / "plain c++"
    wrapper.write_text(
        '#!/bin/sh\ncase "$*" in *-fopenmp*) echo "unsupported option" >&2; exit 1;; esac\n'
        f'exec {shutil.which("c++")} "$@"\n'
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("CXX", str(wrapper))
    with pytest.raises(ToolError, match="OpenMP: unsupported option"):
        describe_target("cpu", 1)


def test_cuda_without_a_gpu_is_hopper(no_gpu):
    target = describe_target("cuda", 1)
    assert (target.architecture, target.present) == ("sm_90", False)
    assert describe_target("cuda:sm_86", 1).shared_per_block == 99 << 10


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:sm_60", "cpu:avx2"])
def test_unknown_targets_are_refused(no_gpu, name):
    with pytest.raises(ConfigError, match="Known"):
        describe_target(name, 1)


def test_an_unknown_architecture_is_refused_without_a_probe():
    with pytest.raises(ConfigError, match="unknown CUDA architecture `sm_60`"):
        describe_architecture("sm_60")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings", None)
    with pytest.raises(ToolError, match=r"tilewright\[cuda\]"):
        describe_target("cuda", 1)


@pytest.mark.parametrize(("per_task", "cores"), [("3", 3), ("64", 8), ("", 5)])
def test_slurms_grant_limits_the_cores(monkeypatch, per_task, cores):
    monkeypatch.setattr("tilewright.workers.cores.allowed_cores", lambda: list(range(8)))
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", per_task)
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "5")
    assert describe_target("cpu", 100).cores == cores


def test_settings_replace_what_was_probed():
    wide = CpuTarget("Chip", 2, 64, 32, 48 << 10, 1 << 20, 32 << 20)
    narrow = wide.with_settings({"vector_bytes": 32, "l3_bytes": 0})
    assert narrow == CpuTarget("Chip", 2, 32, 16, 48 << 10, 1 << 20, 0)
    assert wide.with_settings({"vector_bytes": 32, "vector_registers": 24}).vector_registers == 24
    with pytest.raises(ConfigError, match="have 32 bytes"):
        narrow.with_settings({"vector_bytes": 64})
