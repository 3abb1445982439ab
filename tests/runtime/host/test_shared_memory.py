import re

import pytest
from tilewright.runtime.host.shared_memory import hand_over_shared


@pytest.mark.parametrize(
    ("declaration", "found"),
    [
        ("__shared__ float a[N][f(1, 2)], b;", [("STATIC", "a"), ("STATIC", "b")]),
        ("static volatile __shared__ unsigned int a;", [("STATIC", "a")]),
        ("__shared__ __align__(16) Pair<int, Box<T>> a[4];", [("STATIC", "a")]),
        ("__shared__ float *a __attribute__((aligned(8)));", [("STATIC", "a")]),
        ("extern __align__(16) __shared__\n char a[];", [("DYNAMIC", "a")]),
        ("// __shared__ float a;", []),
    ],
)
def test_each_declared_name_is_handed_over(declaration, found):
    text = hand_over_shared(declaration)
    assert re.findall(r"TW_(\w+)_SHARED\((\w+)", text) == found
    assert text.count("\n") == declaration.count("\n")
