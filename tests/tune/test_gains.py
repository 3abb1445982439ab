from tilewright.records.changes import Gain
from tilewright.records.measurements import Measurement
from tilewright.records.results import VariantRow
from tilewright.schedule.changes import Told
from tilewright.schedule.recipe import to_json
from tilewright.schedule.steps.common import Jam, Prefetch
from tilewright.tune.gains import with_gains

WINNER = {"axis": "col", "second": "row", "second_copies": 6, "prefetch": 4, "place B[col]": "L2"}
JAM = Told("jammed", ("copies along row",), step="Jam")
PREFETCH = Told("prefetched", ("prefetch",), step="Prefetch")
RECIPE = Jam("row"), Prefetch(4)


def gains(told, *rivals, is_measured=True, recipe=RECIPE):
    """A rival is its time, where the winner's is 1, and the choices in which it differs."""
    variants, trials = {}, []
    for number, (ms, other) in enumerate([(1.0, {}), *rivals]):
        name = str(number)
        variants[name] = VariantRow(name, 0, to_json(recipe), (), WINNER | other, 1.0)
        times = {"median_ms": ms, "low_ms": 0.98 * ms, "high_ms": 1.02 * ms, "samples": 10}
        times = times if is_measured else {"predicted_ms": ms}
        trials.append(Measurement(name, "", "ok", key=name, **times))
    return [change.gain for change in with_gains(told, "0", variants, trials)]


def test_a_gain_goes_to_the_change_whose_choice_differs():
    found = gains([JAM, PREFETCH], (2.0, {"second_copies": 1}))
    assert found == [Gain("second_copies", "1", 2.0, is_measured=True), None]


def test_a_variant_that_differs_in_two_choices_shows_nothing():
    assert gains([JAM, PREFETCH], (2.0, {"second_copies": 1, "prefetch": 0})) == [None, None]


def test_a_change_that_did_nothing_is_not_flattered_by_a_bad_value():
    assert gains([PREFETCH], (1.03, {"prefetch": 0}), (3.0, {"prefetch": 64})) == [None]


def test_a_prediction_is_marked_and_must_be_large():
    (gain,) = gains([PREFETCH], (1.5, {"prefetch": 0}), is_measured=False)
    assert (gain.ratio, gain.is_measured) == (1.5, False)
    assert gains([PREFETCH], (1.05, {"prefetch": 0}), is_measured=False) == [None]


def test_a_choice_that_decides_two_changes_is_credited_to_neither():
    told = [Told(text, ("place B",)) for text in ("one part", "another")]
    assert gains(told[:1], (2.0, {"place B[col]": "cache"})) != [None]
    assert gains(told, (2.0, {"place B[col]": "cache"})) == [None, None]


def test_a_gain_is_joint_if_another_change_is_altered_or_lost():
    rival = 2.0, {"second_copies": 1}
    assert gains([JAM, Told("shared", affected_by=("copies along row",))], rival)[0].is_joint
    assert gains([JAM, PREFETCH], rival, recipe=RECIPE[:1])[0].is_joint
