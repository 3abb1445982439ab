from dataclasses import replace
from itertools import combinations

import pandas as pd
import pytest
from report_tables import MEASURED, PREDICTED
from tilewright.report.charts.roofline import chart_of, draw_rooflines


def test_a_point_follows_from_the_counts_and_the_measured_times():
    point = chart_of(MEASURED).point
    assert (point.intensity, point.baseline_rate, point.rate) == (24, 4, 50)
    assert (point.rate_low, point.rate_high) == pytest.approx((4 * 11.9, 4 * 13.2))


def test_a_prediction_has_roofs_but_no_point():
    assert chart_of(PREDICTED).point is None
    assert chart_of(PREDICTED).roof_at(1) == 20


def test_a_kernel_with_no_arithmetic_has_no_chart():
    assert chart_of(replace(MEASURED, roofline=replace(MEASURED.roofline, operations=0))) is None


def test_each_precision_has_its_panel_and_crowded_names_do_not_overlap():
    first = chart_of(MEASURED).point
    crowd = [replace(first, kernel=f"kernel{n}", intensity=24 + n) for n in range(5)]
    points = pd.DataFrame([*crowd, replace(first, precision="float64")])
    singles, doubles = draw_rooflines(points).axes
    assert (len(singles.texts), len(doubles.texts)) == (5, 1)
    boxes = [text.get_window_extent() for text in singles.texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
