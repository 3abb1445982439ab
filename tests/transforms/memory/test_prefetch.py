import pytest
from small_kernels import Small, all_of_kind, in_blocks
from tilewright.analysis.indices.facts import Facts
from tilewright.ir import Perform
from tilewright.schedule.steps.common import Prefetch, Vectorise

STEPS = (*in_blocks(4), Vectorise("i", 4), Prefetch(4))


def summing(term):
    return Small(f"int s = 0; for (int k = 0; k < 12; k++) s += {term}; out[i] = s;", n=36)


def requests(small):
    """Each prefetch's array, and how many elements it is ahead."""
    calls = (stmt.call for stmt in all_of_kind(Perform, small.after(*STEPS).body))
    places = (call.arguments[0] for call in calls if call.function == "prefetch")
    return [(place.array, Facts().congruent(place.index).constant) for place in places]


@pytest.mark.parametrize(("pitch", "ahead"), [(128, 4 * 128), (32, 1024 // 4)])
def test_it_asks_some_trips_ahead_and_at_least_a_kilobyte(pitch, ahead):
    small = summing(f"a[{pitch} * k + i]")
    assert requests(small) == [("a", ahead)]
    small.assert_agrees(*STEPS)


def test_a_line_is_asked_for_once():
    small = summing("a[128 * k + i] * a[128 * k + i + 1] * a[128 * k + i + 64]")
    assert requests(small) == [("a", 512), ("a", 512 + 64)]


def test_an_address_that_is_loaded_is_not_guessed():
    small = summing("a[128 * k + (pick[k] & 7) + i]")
    assert requests(small) == []
    small.assert_agrees(*STEPS)
