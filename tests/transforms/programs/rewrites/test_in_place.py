import pytest
from rewritten import Programs, allocations
from tilewright.schedule.steps.rewrites import RecomputeInPlace, offers_for
from tilewright.transforms.errors import Illegal

LOOP = """
    for (; step < steps; step++) {
    grid 1: t[p] = a[p - 1] + a[p + w]; u[p] = b[p - w] - a[p];
    grid 1: %s
    flat w: a[p] = a[w + p];
    }"""
ILLEGAL = {
    "data_decide": ("if (t[p] > u[p]) a[p] = 0;", "don't each store to one element"),
    "reads_its_store": ("a[p] = t[p]; if (u[p] > 0) a[p] = 1; out[p] = a[p];", "after it has"),
}
PROGRAMS = Programs(
    {"legal": LOOP % "a[p] += 0.1f * t[p]; b[p] = u[p];"}
    | {name: LOOP % text for name, (text, _) in ILLEGAL.items()}
)
STEP = RecomputeInPlace(("t", "u"))


def test_the_update_takes_turns_between_two_arrays():
    program = PROGRAMS.get("legal")
    (offer,) = (it for it in offers_for(program.after(), program.problem).legal if it.step == STEP)
    assert allocations(offer.program) == ["a_spare", "b_spare"]
    program.assert_agrees([STEP], {"h": 3, "w": 3}, {"steps": 0}, {"w": 4, "steps": 2})


@pytest.mark.parametrize("name", ILLEGAL)
def test_a_near_miss_is_refused(name):
    with pytest.raises(Illegal, match=ILLEGAL[name][1]):
        PROGRAMS.get(name).after(STEP)
