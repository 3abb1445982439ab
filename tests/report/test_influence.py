from report_tables import MEASURED
from tilewright.records.measurements import Measurement
from tilewright.records.results import VariantRow
from tilewright.report.findings import Finding
from tilewright.report.influence import Influence, influences


def test_a_choice_matters_by_the_best_time_that_each_of_its_values_allows():
    times = {(4, "a"): 2.0, (4, "b"): 2.02, (1, "a"): 6.0, (1, "b"): 9.0, (8, "a"): 50.0}
    variants = {
        str(point): VariantRow(str(point), 0, "[]", (), {"rows": point[0], "order": point[1]}, 1.0)
        for point in times
    }
    trials = tuple(Measurement(str(p), "", "ok", median_ms=ms) for p, ms in times.items())
    assert influences(Finding(MEASURED, (), variants, trials)) == [Influence("rows", 4, 1, 3.0)]


def test_a_choice_that_some_variants_lack_keeps_its_integers():
    points = [({"rows": 4}, 1.0), ({}, 2.0), ({"rows": 1}, 3.0), ({"rows": 1}, 4.0)]
    variants = {str(ms): VariantRow(str(ms), 0, "[]", (), choices, 1.0) for choices, ms in points}
    trials = tuple(Measurement(str(ms), "", "ok", median_ms=ms) for _, ms in points)
    (found,) = influences(Finding(MEASURED, (), variants, trials))
    assert (str(found.best), str(found.worst), found.ratio) == ("4", "1", 3.0)
