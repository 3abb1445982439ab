from tilewright.schedule.ordering import varied_first
from tilewright.schedule.steps.common import Specialise
from tilewright.schedule.variants import Variant


def ordered(*rows):
    variants = [
        Variant(name, plan, (Specialise(),), choices, ms, name.isupper())
        for plan, (name, ms, choices) in enumerate(rows)
    ]
    return "".join(variant.name for variant in varied_first(variants))


def test_another_idea_comes_before_another_block_unless_it_is_hopeless():
    best, alike = ("a", 1.0, {"tiles": 4}), ("b", 1.01, {"tiles": 16})
    other = {"tiles": 4, "axis": "y", "aligned": "out"}
    assert ordered(best, alike, ("c", 1.05, other)) == "acb"
    assert ordered(best, alike, ("c", 2.0, other)) == "abc"


def test_versions_and_the_leader_of_a_rewritten_kernel_keep_their_places():
    rows = [("a", 1.0, {}), ("b", 9.0, {"rewritten": 1}), ("c", 1.1, {"tiles": 4}), ("D", 0.5, {})]
    assert ordered(*rows) == "abcD"
