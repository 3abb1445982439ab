from collections import Counter

import pytest
from tilewright.records.layout import TargetFiles
from tilewright.records.results import VariantRow
from tilewright.records.tables import write_table
from tilewright.tune.search.proposals import next_variants
from tilewright.tune.search.rounds import round_totals

# A kind's plan, whether it takes any size, and the planted time of its variants.
KINDS = {"narrow": (0, False, 1.0), "wide": (1, True, 2.0), "setting": (None, False, 9.0)}


def stored(folder, **counts):
    rows = [VariantRow("general", None, "[]", (), {}, 5.0)]
    for kind, count in counts.items():
        plan, any_size, _ = KINDS[kind]
        rows += (
            VariantRow(f"{kind} {n}", plan, "[]", (), {kind: n}, 5.0, any_size)
            for n in range(count)
        )
    files = TargetFiles(folder, "k", "cpu")
    write_table(files.variants, VariantRow, rows, {})
    return files


def tried_with(files, budget, strategy):
    results = {"general": 5.0}
    for total in round_totals(budget):
        for name in next_variants(files, results, total - len(results), 0, strategy, ()):
            results[name] = KINDS[name.split()[0]][2]
    return Counter(name.split()[0] for name in results if name != "general")


@pytest.mark.parametrize("strategy", ["surrogate", "exhaustive", "random"])
@pytest.mark.parametrize(
    ("counts", "budget", "want"),
    [
        ({"wide": 200, "setting": 3}, 21, {"wide": 17, "setting": 3}),
        ({"wide": 40, "setting": 2000}, 31, {"wide": 15, "setting": 15}),
        ({"wide": 4, "setting": 2000}, 31, {"wide": 4, "setting": 26}),
        ({"narrow": 60, "wide": 60, "setting": 500}, 21, {"narrow": 6, "wide": 4, "setting": 10}),
        ({"wide": 40, "setting": 40}, 3, {"wide": 1, "setting": 1}),
        ({"wide": 2, "setting": 3}, 64, {"wide": 2, "setting": 3}),
        ({"setting": 40}, 9, {"setting": 8}),
    ],
)
def test_settings_and_transforms_get_half_or_what_they_can_use(
    tmp_path, strategy, counts, budget, want
):
    assert tried_with(stored(tmp_path, **counts), budget, strategy) == want


def test_both_sides_are_early_in_a_round(tmp_path):
    files = stored(tmp_path, narrow=50, wide=50, setting=50)
    first = next_variants(files, {}, 150, 0, "exhaustive", ())[:8]
    assert Counter(name.split()[0] for name in first) == {"narrow": 2, "wide": 2, "setting": 4}
