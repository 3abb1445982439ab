from dataclasses import replace
from io import BytesIO

import pyarrow.parquet as pq
import pytest
from report_tables import MEASURED, PLANS, trials, write_results
from tilewright.records.layout import TargetFiles
from tilewright.records.results import Placement, PlanRow, SizeTime
from tilewright.records.tables import write_table
from tilewright.report import page
from tilewright.report.charts.sizes import draw_sizes, size_figure
from tilewright.report.findings import read_findings

TIMES = (
    SizeTime({"<N>": 67, "M": 37}, "general", 0.5, 0.4, 0.6, False, 0.5, 0.4, 0.6),
    SizeTime({"<N>": 512, "M": 256}, "jammed", 9.6, 9.0, 10.0, True, 120.0, 110.0, 130.0, 30.0),
    SizeTime({"<N>": 1024, "M": 512}, "jammed", 40.0, 39.0, 45.0),
)
SCALED = replace(MEASURED, size_times=TIMES)


@pytest.fixture
def html(monkeypatch):
    def written(results):
        page.write_report(results)
        return (results / "report.html").read_text(encoding="utf-8").partition("<body>")[2]

    monkeypatch.setattr(page, "figures_of", lambda findings: {})  # They take seconds.
    return written


def test_the_page_draws_each_series_and_names_the_baseline_as_ours(tmp_path, html):
    text = html(write_results(tmp_path, [SCALED]))
    chart = text.partition('class="chart sizes"')[2].partition("</figure>")[0]
    assert chart.count("<circle") == 3 + 2 + 1 and chart.count('<circle class="general"') == 1
    for words in ("Tilewright&#39;s untuned translation", "your own function", "was left out"):
        assert words in chart
    assert "&lt;N&gt; (M in proportion)" in chart and "<N>" not in text


def test_the_figure_has_its_data_and_marks_the_tuned_size(tmp_path):
    files = size_figure(read_findings(write_results(tmp_path, [SCALED])))
    assert files.keys() == {"sizes.pdf", "sizes.svg", "sizes.parquet"}
    rows = pq.read_table(BytesIO(files["sizes.parquet"])).to_pandas()
    lines = {line.get_label(): line for line in draw_sizes(rows).axes[0].lines}
    assert lines["the winner"].get_xydata().tolist() == [[67, 0.5], [512, 9.6], [1024, 40]]
    assert list(lines["Tilewright's untuned translation"].get_ydata()) == [0.5, 120]
    assert list(lines["tuned size"].get_xdata()) == [512, 512]


def test_sections_with_nothing_in_them_are_left_out(tmp_path, html):
    headings = "Memory plan", "The fastest variants", "A cross did not pass", "Variants tried<"
    text = html(write_results(tmp_path, [MEASURED]))
    assert all(words in text for words in headings)
    write_results(tmp_path, [MEASURED], lambda row: trials(row)[2:3])
    left = (Placement("in", "in", "cache", 0, "a copy would gain nothing"),)
    plans = [replace(plan, placements=left) for plan in PLANS]
    write_table(TargetFiles(tmp_path, "blur", "cpu").plans, PlanRow, plans, {})
    text = html(tmp_path)
    assert not [words for words in (*headings, "At other sizes") if words in text]
    assert not size_figure(read_findings(tmp_path))
