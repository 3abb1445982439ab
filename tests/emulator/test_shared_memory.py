import re
import time

import pytest
from tilewright.emulator.shared_memory import hand_over_shared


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


@pytest.mark.parametrize(
    "text",
    ["static " * 50_000, f"__shared__ int {', '.join(f'a{n}' for n in range(20_000))};"],
    ids=len,
)
def test_time_does_not_grow_with_the_square_of_the_text(text):
    start = time.process_time()
    hand_over_shared(text)
    assert time.process_time() - start < 5  # a square takes minutes
