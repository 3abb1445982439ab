import json

from tilewright.schedule.recipe import from_json, purposes, to_json
from tilewright.schedule.steps.common import STEPS, Bind, Jam, Unroll


def test_every_step_states_its_purpose():
    assert purposes(to_json((Jam("x"),)))  # This loads them all.
    assert [name for name, step in STEPS.items() if not hasattr(step, "purpose")] == []


def test_each_purpose_is_given_once_and_in_order():
    recipe = Jam("x"), Bind(("y",), "blocks"), Unroll("k", 2), Jam("y")
    assert purposes(to_json(recipe)) == [Jam.purpose, Unroll.purpose]


def test_a_step_of_a_later_release_is_passed_over():
    assert purposes(json.dumps([{"step": "Levitate"}, {"step": "Jam"}])) == [Jam.purpose]


def test_a_mechanism_s_recipe_of_format_1_leaves_its_points_open():
    first, second = from_json('[{"step": "ThreadPoints", "threads": 64}]')
    assert (first.open, second.threads) == (("N",), 64)
