from dataclasses import replace

import pytest
from report_tables import MEASURED, write_results
from tilewright.records.changes import Change, Gain
from tilewright.report.page import write_report


@pytest.fixture(autouse=True)
def without_figures(monkeypatch):
    """They would take most of the time."""
    monkeypatch.setattr("tilewright.report.page.figures_of", lambda _: {})


def section(folder, *changes):
    write_report(write_results(folder, [replace(MEASURED, changes=changes)]))
    page = (folder / "report.html").read_text()
    return page[page.index("What was changed, and why") :].partition("</details>")[0]


def test_changes_stay_text_and_a_prediction_is_marked(tmp_path):
    text = section(
        tmp_path,
        Change("Set `T` to `a<b>`.", "It has 2 loads.", Gain("macro T", "<i>", 2.0, True)),
        Change("Prefetched.", gain=Gain("prefetch", "0", 1.5, is_measured=False)),
    )
    first, second = text.split("<li>")[1:3]
    assert "<code>a&lt;b&gt;</code>" in first
    assert "macro T = &lt;i&gt;" in first
    assert "Measured: <strong>2.00" in first
    assert "~1.50" in second
    assert "Measured" not in second
    assert "<details>" in text


def test_a_summary_without_changes_shows_the_steps(tmp_path):
    text = section(tmp_path)
    assert "<details open>" in text
    assert "Run 4 rows together." in text
