import os

import pytest
from tilewright.measure import busy
from tilewright.measure.busy import Accounts, read_accounts, share_lost
from tilewright.measure.noise import Repeats, noise_in

START = Accounts(0.0, {0: 0.0, 1: 0.0}, {0: 0.0, 1: 0.0}, 0.0, {7: 0.0})


def after(seconds=1.0, others=0.0, queued=0.0, stolen=0.0):
    """We have used half of one core meanwhile."""
    return Accounts(
        seconds, {0: seconds / 2, 1: others}, {0: 0, 1: stolen}, seconds / 2, {7: queued}
    )


@pytest.mark.parametrize(
    ("accounts", "lost"),
    [
        (after(others=0.5, queued=0.5), 0.5),
        (after(stolen=0.3), 0.3),
        (after(others=1.0), 0),  # They had a core that we did not want.
        (after(queued=0.5), 0),  # Our own threads waited for each other.
        (after(0.004, others=0.01, queued=0.002, stolen=0.01), 0),  # One tick says nothing.
        (Accounts(1.0, {}, {}, 0.0, {}), 0),  # The system keeps no accounts.
    ],
)
def test_only_time_that_others_took_from_us_is_lost(accounts, lost):
    assert share_lost(START, accounts) == pytest.approx(lost)


def test_the_accounts_are_those_of_our_cores_and_processes(tmp_path, monkeypatch):
    (tmp_path / "5/task/6").mkdir(parents=True)
    (tmp_path / "stat").write_text("cpu0 9 9 9 9 9 9 9 9 0 0\ncpu1 1 2 4 8 16 32 64 128 0 0\n")
    (tmp_path / "5/stat").write_text("5 (a) b) R 1 5 5 0 -1 0 900 0 0 0 10 20 0 0 20 0 1")
    (tmp_path / "5/task/6/schedstat").write_text("1 2000000000 3")
    monkeypatch.setattr(busy, "_PROC", tmp_path)
    found, tick = read_accounts([1], [5, 404]), 1 / os.sysconf("SC_CLK_TCK")
    assert (found.worked, found.stolen) == (pytest.approx({1: 7 * tick}), {1: 128 * tick})
    assert (found.own, found.queued) == (30 * tick, {6: 2})


def test_a_wide_spread_is_noise_unless_the_times_are_tiny():
    assert "varied by 67%" in noise_in(0, [[5, 5, 5, 5], [10, 10, 20, 20]]).seen
    assert noise_in(0, [[0.01, 0.01, 0.02, 0.02]]) is None


def tried(repeats, *shares):
    """Each try takes a second, of which it loses its share. Its result is its number."""
    readings = iter([it for lost in shares for it in (START, after(others=lost, queued=lost))])
    numbers = iter(range(len(shares)))
    timed = repeats.until_quiet(lambda: next(numbers), lambda: next(readings), lambda _: [[5, 5]])
    assert next(numbers, None) is None
    return timed.result, timed.noise


def test_a_disturbed_timing_is_repeated_until_it_is_quiet():
    assert tried(Repeats(3, 10, pause=lambda _: None), 0.5, 0.05) == (1, "")


def test_steady_times_beside_a_constant_competitor_stay_marked():
    result, noise = tried(Repeats(3, 10, pause=lambda _: None), 0.5, 0.4, 0.6)
    assert (result, noise) == (1, "other work took the processor for 40% of the time")


def test_repeats_end_when_their_seconds_are_spent():
    repeats = Repeats(9, 3, pause=lambda _: None)
    assert tried(repeats, 0.5, 0.5, 0.5)[1]
    assert tried(repeats, 0.5)[1]
