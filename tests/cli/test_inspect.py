import json

import pytest
from tilewright.cli import app
from tilewright.diagnostics import ConfigError
from typer.testing import CliRunner

KERNELS = """
__global__ void scale(const float4* in, float* out, real* unused, int n) {
    if (threadIdx.x + blockIdx.x * blockDim.x < n) out[0] += in[0].x * FACTOR;
}
__global__ void warp(int* a) { asm("exit;"); }
template <int N> __global__ void used(int* a) { a[0] = N; }
template <int N> __global__ void never_used(int* a) { a[0] = N; }
#if 0
__global__ void __launch_bounds__(64) disabled(int* a) {}
#endif
// __global__ void commented(int* a) {}
int main() { used<4><<<1, 1>>>(0); }
"""


def inspect(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture
def source(tmp_path):
    (tmp_path / "headers").mkdir()
    (tmp_path / "headers" / "real.h").write_text("typedef double real;")
    (tmp_path / "k.cu").write_text("#include <real.h>" + KERNELS)
    return tmp_path / "k.cu"


def test_json_lists_every_kernel_in_the_text(source):
    listed = json.loads(
        inspect(source.parent, "--json", "-I", source.parent / "headers", "-DFACTOR=2")
    )
    found = {kernel["kernel"]: kernel for kernel in listed}
    assert {name: kernel["accepted"] for name, kernel in found.items()} == {
        "scale": True,
        "warp": False,
        "used": True,
        "never_used": False,
        "disabled": False,
    }
    assert {kernel["file"] for kernel in listed} == {str(source)}
    assert found["warp"]["reason"].startswith(f"{source}:5:32: inline assembly")
    assert found["disabled"]["reason"].startswith(f"{source}:9:")
    assert found["used"]["entry"] == "used<4>"
    uses = [(a["name"], a["read"], a["written"]) for a in found["scale"]["arguments"][:3]]
    assert uses == [("in", True, False), ("out", True, True), ("unused", False, False)]


def test_text_shows_arguments_and_refusals(source):
    words = " ".join(inspect(source, "-I", source.parent / "headers", "-D", "FACTOR").split())
    assert "in float32x4[1] read: broadcast out float32[1] read and written" in words
    assert "inline assembly" in words
    assert words.endswith("2 of 5 kernels accepted")


def test_a_kernel_that_needs_its_includer_is_listed_once(tmp_path):
    (tmp_path / "kernel.cu").write_text("__global__ void k(int* a) { a[0] = SIZE; }")
    (tmp_path / "main.cu").write_text('#define SIZE 4\n#include "kernel.cu"')
    (kernel,) = json.loads(inspect(tmp_path, "--json"))
    assert (kernel["accepted"], kernel["source"]) == (True, str(tmp_path / "main.cu"))


def test_a_header_is_found_elsewhere_in_the_folder(source):
    scale = json.loads(inspect(source.parent, "--json", "-DFACTOR=2"))[0]
    assert (scale["accepted"], scale["include"]) == (True, [str(source.parent / "headers")])


def test_template_arguments_are_followed_through_the_host_code(tmp_path):
    (tmp_path / "k.cu").write_text("""
        template <class T, int N> __global__ void named(T* a) { a[0] = N; }
        template <class T> __global__ void deduced(T* a) { a[0] = 1; }
        template <class T> void start(Missing stream, T* a) {
            const int width = 16;
            named<T, width><<<1, 1, 0, stream>>>(a);
            deduced<<<1, 1>>>(a);
        }
        template void start<double>(Missing, double*);""")
    entries = [kernel.get("entry") for kernel in json.loads(inspect(tmp_path, "--json"))]
    assert entries == ["named<double, 16>", "deduced<double>"]


def test_patterns_and_obstacles(tmp_path):
    (tmp_path / "k.cu").write_text("""
        __global__ void k(float* out, float* rows, float* x, int* at, int N) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            for (int j = 0; j < N; j++) out[i] += rows[i * N + j] * x[j];
            while (out[i] > 1) out[i] /= x[at[i / 3]];
        }""")
    (kernel,) = json.loads(inspect(tmp_path, "--json"))
    assert [argument["patterns"] for argument in kernel["arguments"][:4]] == [
        ["contiguous"],
        ["stride N"],
        ["broadcast", "indirect"],
        ["irregular"],
    ]
    loop, gather = kernel["obstacles"]
    assert "k.cu:5:" in loop and "no counter" in loop and "`x` is indexed by data" in gather


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(ConfigError, match="absent does not exist"):
        inspect(tmp_path / "absent")
