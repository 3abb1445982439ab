from pathlib import Path

import pytest
from originals import shared_cache
from tilewright.cli import app
from tilewright.config.load import load_config
from tilewright.diagnostics import ConfigError, KernelError
from tilewright.emulator.usertext.original import Original
from tilewright.frontend.parse import parse_kernel
from tilewright.problem.binding import shapes
from tilewright.verify.original.reference import Reference
from typer.testing import CliRunner

STENCIL = """
__kernel void figures(__global const float* no, __global float* on, int W, int H, float y) {
    int c = get_global_id(0), r = get_global_id(1);
    if (c >= W || r >= H) return;
    on[r * W + c] = y * (no[r * (W + STEP) + c] + no[(r + 1) * (W + STEP) + c + STEP]);
}
__kernel void prints(int n) { printf("%d", n); }
"""


def init(folder, name, text, *options):
    (folder / name).write_text(text)
    result = CliRunner().invoke(app, ["init", name, *options], catch_exceptions=False)
    Path("config.yaml").write_text(result.stdout)
    return result.stdout


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_config_loads_and_the_original_runs_soundly_on_it(tmp_path):
    text = init(tmp_path, "my #1: kernels.cl", STENCIL, "-D", "STEP=2")
    assert "# prints is refused" in text
    (spec,) = load_config(tmp_path / "config.yaml").kernels.values()
    kernel = parse_kernel(spec.source, spec.entry, spec.include, spec.define).kernel
    assert shapes(kernel, spec, {"W": 7, "H": 5}) == {"no": (6, 9), "on": (5, 7)}
    original = Original(spec.source, spec.entry, "opencl", define=spec.define)
    Reference(original, kernel, spec, 0, shared_cache()).validate()


def test_what_is_unknown_is_a_blank_with_a_question(tmp_path):
    text = init(tmp_path, "k.cu", "__global__ void k(float* x, int* at) { x[at[blockIdx.x]] = 0; }")
    blanks = [line for line in text.splitlines() if "FILL_IN" in line]
    assert [line.split(":")[0].strip() for line in blanks] == ["blocks_x", "x", "at"]
    assert all("?" in line for line in blanks)
    with pytest.raises(ConfigError, match="FILL_IN"):
        load_config(tmp_path / "config.yaml")


def test_a_file_with_no_accepted_kernel_gives_the_reason(tmp_path):
    with pytest.raises(KernelError, match="`goto`"):
        init(tmp_path, "k.cu", "__global__ void k() { again: goto again; }")
