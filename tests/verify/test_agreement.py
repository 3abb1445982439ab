"""Other tests lean on `assert_agrees`, so it must be able to fail."""

from dataclasses import replace

import agreement
import pytest

TEXT = """__global__ void k(const float* x, float* y, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) y[i] = x[i] + 12345.0f;
}"""
CONFIG = {
    "scalars": {"N": 100},
    "launch": {"threads": ["N"], "block": [32]},
    "arrays": {"x": {"shape": ["N"]}, "y": {"shape": ["N"]}},
}


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_it_passes_right_code_and_fails_wrong_code(target, monkeypatch):
    if target == "cuda":
        pytest.importorskip("cuda.bindings")
    agreement.assert_agrees(TEXT, target=target, **CONFIG)
    build = agreement.emit_recipe

    def miscompile(*arguments):
        emitted = build(*arguments)
        return replace(emitted, source=emitted.source.replace("12345", "12355"))

    monkeypatch.setattr(agreement, "emit_recipe", miscompile)
    with pytest.raises(AssertionError, match=r"`y\[0\]` is 1235"):
        agreement.assert_agrees(TEXT, target=target, **CONFIG)
