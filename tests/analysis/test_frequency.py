import pytest
from small_kernels import Small
from tilewright.analysis.accesses import accesses
from tilewright.analysis.work import runs_of


@pytest.mark.parametrize(
    ("test", "share"),
    [
        ("k < 16", 0.25),
        ("k % 8 == 3", 0.125),
        ("k < 16 || k >= 48", 0.5),
        ("i < 256", 0.25),
        ("i % 2 == 0", None),  # neighbours run in step, so all pay for both sides
        ("a[k] > 3", 0.5),
    ],
)
def test_each_side_of_a_branch_counts_as_often_as_it_is_taken(test, share):
    sides = f"if ({test}) s += more[k]; else s -= pick[k];"
    small = Small(f"int s = 0; for (int k = 0; k < 64; k++) {{ {sides} }} out[i] = s;", n=1024)
    runs = {access.array: runs_of(access.around) for access in accesses(small.after().body)}
    expected = (64 * share, 64 * (1 - share)) if share else (64, 64)
    assert (runs["more"], runs["pick"]) == pytest.approx(expected)
