from dataclasses import fields

import pytest
from tilewright.schedule.recipe import _known_steps
from tilewright.schedule.steps.common import Bind

SAMPLES = {str: "shared", tuple[str, ...]: ("a", "b"), tuple[tuple[str, int], ...]: (("a", 4),)}


@pytest.mark.parametrize("step", _known_steps().values())
def test_every_step_describes_itself(step):
    assert step(*(SAMPLES.get(field.type, 1) for field in fields(step))).describe().endswith(".")


def test_a_summary_lists_the_names_of_a_tuple():
    assert Bind(("y", "x"), "threads").describe() == "Run y, x as parallel threads."
