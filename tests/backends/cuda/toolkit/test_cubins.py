import pytest
from tilewright.backends.cuda.toolkit import cubins, nvrtc

TEXT = 'extern "C" __global__ void one(float* x) { *x = *x * 3 + VALUE; }'


def test_a_cubin_is_compiled_once_for_each_source_flag_and_compiler(tmp_path, monkeypatch):
    pytest.importorskip("cuda.bindings")
    compiled, real = [], nvrtc.compile_cubin
    monkeypatch.setattr(nvrtc, "compile_cubin", lambda *a: compiled.append(a) or real(*a))

    def build(text=TEXT, architecture="sm_80", relaxed=True, value=1):
        options = [f"-DVALUE={value}"]
        return cubins.cached_cubin(text, "one", architecture, relaxed, options, tmp_path).image

    first = build()
    assert (build(), len(compiled)) == (first, 1)
    others = build(TEXT.replace("3", "5")), build(architecture="sm_90")
    assert len({first, *others, build(relaxed=False), build(value=2)}) == 5
    monkeypatch.setattr(cubins, "nvrtc_identity", lambda: "another")
    build()
    assert len(compiled) == 6
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:100])
    assert build() == first
