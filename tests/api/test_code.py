import pytest
from tilewright.api.code import code_of
from tilewright.diagnostics import ConfigError

TEXT = "__global__ void k() {}"


def code(options=(), text=TEXT, entry="k"):
    return code_of(text, entry, options, "relaxed", is_program=False)


@pytest.mark.parametrize(
    "options",
    [
        ("-DTILE=8", "-DON", "-Iinclude"),
        ["-D", "TILE=8", "-D ON", "-I include", "-std=c++14", "-O3"],
        "-D TILE=8 -DON -DOFF -UOFF -I 'include' -cl-fast-relaxed-math",
        ("--define-macro=TILE=8", "--define-macro", "ON=1", "--include-path=include"),
    ],
)
def test_options_are_spelt_as_cupy_and_pyopencl_take_them(options, tmp_path, monkeypatch):
    (tmp_path / "include").mkdir()
    monkeypatch.chdir(tmp_path)
    assert code(options).define == (("TILE", "8"), ("ON", "1"))
    assert code(options).include == (tmp_path / "include",)


def test_an_option_that_bears_on_the_result_changes_the_key_or_is_refused():
    keys = {code(it).key for it in [(), ("-DA",), ("--fmad=false",), ("--use_fast_math",)]}
    assert len(keys) == 4 and code(("-lineinfo",)).key in keys and not code("-fmad=false").relaxed
    with pytest.raises(ConfigError, match="--pre-include"):
        code(("--pre-include=own.h",))


@pytest.mark.parametrize(
    ("text", "entry", "name"),
    [
        (TEXT, "ns::k<float, 4>", "ns_k_float_4.cu"),
        ("// once __global__\nkernel void k(global int* x) {}", "k", "k.cl"),
        ('#include "kernel.cuh"', "../figures", "figures_.cu"),
    ],
)
def test_a_text_gets_a_safe_file_name_in_its_language(text, entry, name):
    assert code(text=text, entry=entry).file_name == name
