"""Random programs give exactly what their own text gives, under random recipes, at many sizes."""

import os

import pytest
from random_programs.trials import trials_of

# `TILEWRIGHT_TEST_PROGRAMS=0:1000 pytest ...` makes a long run.
LONG_RUN = os.environ.get("TILEWRIGHT_TEST_PROGRAMS")
SEEDS = range(*map(int, LONG_RUN.split(":"))) if LONG_RUN else (3, 5, 7, 14, 19)
BATCH = 20


@pytest.mark.parametrize("first", range(0, len(SEEDS), BATCH))
def test_random_programs_agree_with_their_originals(first):
    trials = trials_of(SEEDS[first : first + BATCH])
    assert not (faulty := [trial for trial in trials if trial.faults]), "\n".join(map(str, faulty))
    if not LONG_RUN:  # A transform that refused everything would agree too.
        applied = {name for trial in trials if trial.calls for name in trial.applied}
        assert applied >= {"Wavefront", "OverlapTiles", "Recompute", "FuseLaunches"}
