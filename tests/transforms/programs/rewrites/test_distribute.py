import pytest
from rewritten import Programs, sites
from tilewright.schedule.steps.rewrites import DistributeLaunch, offers_for
from tilewright.transforms.errors import Illegal

ILLEGAL = {
    "old_value": ("flat w: float old = a[p]; a[p] = 0; a[n - w + p] = old;", "from before"),
    "old_test": ("flat w: if (a[p] > 1.5f) { a[p] = 0; a[n - w + p] = 1; }", "from before"),
    "both_sides": ("flat h: a[p * w] = 0; a[p * w + w - 1] = 1;", "distant edges"),
    "no_edge": ("grid 0: if (y == 0) a[x] = 0; else a[p] += 1;", "distant edges"),
}
PERIODIC = """
    for (; step < steps; step++) {
    flat w: float k = out[p]; a[p] = a[n - 2 * w + p]; b[p] = k; a[n - w + p] = k * a[w + p];
    }"""
PROGRAMS = Programs({"periodic": PERIODIC} | {name: text for name, (text, _) in ILLEGAL.items()})


def test_each_edge_gets_a_launch():
    program = PROGRAMS.get("periodic")
    (offer,) = offers_for(program.after(), program.problem).legal
    assert offer.is_sure
    assert sites(offer.program) == ["k1", "k1_part2"]
    program.assert_agrees([offer.step], {"h": 2, "w": 3})


@pytest.mark.parametrize("name", ILLEGAL)
def test_a_near_miss_is_refused(name):
    with pytest.raises(Illegal, match=ILLEGAL[name][1]):
        PROGRAMS.get(name).after(DistributeLaunch("k1"))
