"""`tune`, and what it leaves behind."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import tilewright
from filelock import FileLock
from project import NO_REPORT, PLANTED_TIMES, ROOT, Project
from tilewright.api.code import code_of
from tilewright.api.shelf import CODE_KEY, Shelf
from tilewright.backends.host.memory import HostMemory

ROWS = """
#ifndef WIDTH
#define WIDTH 32
#endif
__global__ void scale(const float* factor, float* x, int rows, int cols) {
    int j = blockIdx.x * WIDTH + threadIdx.x, i = blockIdx.y;
    if (j < cols) x[i * cols + j] *= factor[i];
}"""


@pytest.fixture(autouse=True)
def _planted_times(monkeypatch):
    monkeypatch.syspath_prepend(PLANTED_TIMES)


def call(rows, cols):
    factor, x = np.arange(rows, dtype=np.float32), np.full((rows, cols), 2, np.float32)
    return (-(-cols // 32), rows), (32,), (factor, x, rows, cols)


def is_scaled(arguments):
    factor, x, *_ = arguments
    return (x == 2 * factor[:, None]).all()


def test_a_tuning_leaves_a_results_folder_that_the_workflow_and_c_can_use(tmp_path, picks, capsys):
    project = Project(tmp_path)
    scale, asked = tilewright.Kernel(ROWS, "scale", results=project.results), call(40, 100)
    table = scale.tune(*asked, budget=2)
    assert list(table["status"]) == ["ok", "ok"] and list(table["won"]) == [False, True]
    assert (asked[2][1] == 2).all() and "scale on cpu: 1 ms" in capsys.readouterr().err
    assert (project.results / "report.html").exists()

    scale(*(other := call(3, 1000)))
    assert is_scaled(other[2]) and (scale.last_path, scale.last_code) == ("tuned", "winner")
    assert not picks

    moved = project.results.rename(tmp_path / "moved")
    run = project.run(moved / "config.yaml", "--results", moved, "--budget", 3, *NO_REPORT)
    assert run.status == 0, run.output
    assert len(pd.read_parquet(moved / "scale" / "cpu" / "measurements.parquet")) == 3
    subprocess.run(
        ["make", "-s", "-j2"], cwd=(best := moved / "scale" / "cpu" / "best"), check=True
    )
    library, (factor, x, *sizes) = np.ctypeslib.load_library("libscale_cpu", best), call(40, 77)[2]
    assert library.scale_cpu(factor.ctypes, x.ctypes, *sizes) == 0 and is_scaled((factor, x))
    tilewright.load(moved, "scale")(*(arguments := call(40, 300)[2]))
    assert is_scaled(arguments)


def test_macros_are_tuned_with_a_launch_that_names_them_and_no_input_is_kept(cache, tmp_path):
    options = "-DMODE=1", f"-I{tmp_path}"
    scale, (_, _, arguments) = tilewright.Kernel(ROWS, "scale", options), call(8, 100)
    launch = ("(cols + WIDTH - 1) / WIDTH", "rows"), ("WIDTH",)
    space = {"parameters": {"WIDTH": [16, 32, 64]}, "constraints": "WIDTH != 64"}
    table = scale.tune(*launch, arguments, budget=3, progress=False, **space)
    assert set(table["WIDTH"]) == {16, 32} and set(table["status"]) == {"ok"}
    again = tilewright.Kernel(ROWS, "scale", options)
    again(*(other := call(8, 100)))
    assert is_scaled(other[2]) and again.last_code == "winner"
    assert not list(cache.rglob("*.npy"))

    results = scale._shelves[HostMemory()].folder / "results"

    def takes_the_winner(text, *options):
        """Even with its own key there, as a capture that no winner followed would leave it."""
        code = code_of(text, "scale", options, "relaxed", is_program=False)
        (results / "scale" / "inputs" / CODE_KEY).write_text(code.key)
        return bool(Shelf(code, "cpu", HostMemory(), results, cache)._in_results())

    assert takes_the_winner(ROWS, *options)
    assert not takes_the_winner(ROWS, "-DMODE=2", options[1])
    assert not takes_the_winner(ROWS, options[0], f"-I{tmp_path / 'other'}")
    assert not takes_the_winner(ROWS.replace("*=", "+="), *options)


def test_a_tuning_of_the_baseline_alone_leaves_the_first_pick_in_use():
    scale = tilewright.Kernel(ROWS, "scale", options="-DALONE")
    assert len(scale.tune(*call(2, 40), budget=1, progress=False)) == 1
    scale(*call(2, 40))
    assert (scale.last_path, scale.last_code) == ("tuned", "first pick")


def test_an_interrupt_keeps_what_was_measured(tmp_path):
    program = f"""
import signal, numpy as np, tilewright
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
arguments = np.ones(64, "f4"), np.ones((64, 4096), "f4"), 64, 4096
tilewright.Kernel({ROWS!r}, "scale", results="out").tune((128, 64), (32,), arguments, budget=13)"""
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, process_group=0) as user:
        while user.poll() is None and not any(map(os.path.getsize, tmp_path.rglob("*.jsonl"))):
            time.sleep(0.02)
        os.killpg(user.pid, signal.SIGINT)
        said = user.stderr.read().decode()
    assert "KeyboardInterrupt" in said and "goes on from" in said
    assert "general" in set(
        pd.read_parquet(tmp_path / "out/scale/cpu/measurements.parquet").variant
    )


def test_a_config_of_the_users_own_is_left_alone(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(tilewright.UserError, match=r"config\.yaml is in the way"):
        tilewright.Kernel(ROWS, "scale", results=tmp_path).tune(*call(2, 2), progress=False)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("config.yaml", "mine")
    ]


def test_a_folder_that_another_run_is_using_is_left_alone(tmp_path):
    (work := tmp_path / ".work").mkdir()
    (work / "tilewright").touch()
    with FileLock(work / "lock"), pytest.raises(tilewright.UserError, match="another run"):
        tilewright.Kernel(ROWS, "scale", results=tmp_path).tune(*call(2, 2), progress=False)
    assert list(tmp_path.iterdir()) == [work]


def test_a_program_runs_untuned_and_tuned_at_other_sizes_and_steps():
    text = """
    __global__ void step(const float* from, float* to, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) to[i] = from[i] + (i ? from[i - 1] : 0);
    }
    void pascal(float* row, float* spare, int n, int steps) {
        for (int t = 0; t < steps; t++) {
            step<<<(n + 63) / 64, 64>>>(row, spare, n);
            cudaMemcpy(row, spare, n * sizeof(float), cudaMemcpyDeviceToDevice);
        }
    }"""

    def row_after(steps, n):
        pascal(row := np.eye(1, n, dtype=np.float32)[0], np.zeros(n, np.float32), n, steps)
        return list(row[:6])

    pascal = tilewright.Program(text, "pascal")
    assert row_after(4, 500) == [1, 4, 6, 4, 1, 0] and pascal.last_code == "first pick"
    arrays = np.random.default_rng(0).random((2, 500), np.float32)
    table = pascal.tune(*arrays, 500, 8, budget=2, scratch="spare", progress=False)
    assert list(table["status"]) == ["ok", "ok"]
    assert row_after(5, 131) == [1, 5, 10, 10, 5, 1] and pascal.last_code == "winner"


def test_the_example_notebook_runs_and_shows_its_progress(tmp_path, monkeypatch):
    import nbformat
    from nbclient import NotebookClient

    monkeypatch.setenv("PYTHONPATH", str(PLANTED_TIMES), prepend=os.pathsep)
    notebook = nbformat.read(ROOT / "examples" / "distances.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("\rdistances on cpu: " in output.get("text", "") for output in outputs)
    assert any("median_ms" in output.get("data", {}).get("text/html", "") for output in outputs)
