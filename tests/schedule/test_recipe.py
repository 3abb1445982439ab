from tilewright.schedule.recipe import from_json


def test_a_mechanism_s_recipe_of_format_1_leaves_its_points_open():
    first, second = from_json('[{"step": "ThreadPoints", "threads": 64}]')
    assert (first.open, second.threads) == (("N",), 64)
