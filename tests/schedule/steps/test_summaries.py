from dataclasses import fields

import pytest
from tilewright.schedule.recipe import _known_steps, to_json
from tilewright.schedule.steps.common import Bind, Jam, Specialise

RECIPE = to_json((Specialise(), Jam("x")))
SAMPLES = {
    tuple[int, ...]: (8, 16),
    str: "shared",
    tuple[str, ...]: ("a", "b"),
    tuple[tuple[str, int], ...]: (("a", 4),),
}


@pytest.mark.parametrize("step", _known_steps().values())
def test_every_step_describes_itself(step):
    values = (RECIPE if it.name == "recipe" else SAMPLES.get(it.type, 1) for it in fields(step))
    assert step(*values).describe().endswith(".")


def test_a_summary_lists_the_names_of_a_tuple():
    assert Bind(("y", "x"), "threads").describe() == "Run y, x as parallel threads."
