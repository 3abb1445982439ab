import pytest
from small_kernels import Small, in_blocks, trips
from tilewright.schedule.steps.common import Split
from tilewright.transforms.errors import Illegal

SUM = Small("for (int k = 0; k < 10; k++) out[i] += k * a[i + k];")


@pytest.mark.parametrize(("shorten", "inner"), [(False, 4), (True, None)])
def test_a_ragged_last_run_is_guarded_or_shortened(shorten, inner):
    step = Split("k", 4, "run", shorten)
    assert trips(SUM.after(step)) == [("i", 37), ("run", 3), ("k", inner)]
    SUM.assert_agrees(*in_blocks(8), step)


@pytest.mark.parametrize(
    ("body", "step", "reason"),
    [
        (SUM.body, Split("k", 4, "out"), "can't be split"),
        (SUM.body, Split("j", 4, "run"), "no loop"),
        ("for (int k = 0; k < pick[i] % 8; k++) out[i]++;", Split("k", 4, "run"), "sizes alone"),
        ("for (int k = 0; k < 9 && a[k] > i; k++) out[i]++;", Split("k", 4, "run"), "end early"),
    ],
)
def test_refusals(body, step, reason):
    with pytest.raises(Illegal, match=reason):
        Small(body).after(step)
