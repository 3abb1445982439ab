import shutil
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
from report_tables import FAILED, MEASURED, write_results
from tilewright.records.ledger import LEDGER
from tilewright.records.tables import read_table
from tilewright.report.charts.axes import log_ticks
from tilewright.report.charts.series import SearchStep, Speedup
from tilewright.report.charts.speedups import draw_speedups
from tilewright.report.page import write_report


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = write_results(tmp_path_factory.mktemp("results"))
    write_report(folder)
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_each_figure_comes_as_pdf_and_svg_with_its_data(results):
    files = contents(results / "figures")
    names = ("speedup", "roofline", "search", "search_predicted")
    assert set(files) == {f"{name}.{kind}" for name in names for kind in ("pdf", "svg", "parquet")}
    assert b"/FontFile2" in files["speedup.pdf"]
    assert b"Measured time (ms)" in files["search.svg"]
    assert b"Predicted time (ms)" in files["search_predicted.svg"]


def test_measurements_and_predictions_are_in_separate_figures(results):
    figures = results / "figures"
    speedups = read_table(figures / "speedup.parquet", Speedup)
    over = "Tilewright's untuned translation"
    assert speedups == [
        Speedup("blur", "cpu", "Xeon 8488C", 12.5, 11.9, 13.2, over, 9.6, 0.25, False)
    ]
    measured = read_table(figures / "search.parquet", SearchStep)
    assert [step.ms for step in measured] == [120, None, 9.7, None, 30]
    assert [step.best_ms for step in measured] == [120, 120, 9.7, 9.7, 9.7]
    predicted = read_table(figures / "search_predicted.parquet", SearchStep)
    assert {(step.target, step.predicted) for step in predicted} == {("cuda", True)}


def test_the_error_bars_are_the_intervals():
    rows = [
        Speedup("a", "cpu", "x", 3.0, 2.5, 4.0, "z", 1, 0.5, False),
        Speedup("a", "cuda", "y", 0.9, 0.5, 1.2, "z", 1, None, True),
    ]
    _, axes = draw_speedups(pd.DataFrame(rows)).axes
    assert {(2.5, 4.0), (0.5, 1.2)} <= {tuple(line.get_xdata()) for line in axes.lines}
    left, right = axes.get_xlim()
    assert left < 0.5 and right > 4.0


def test_another_process_redraws_a_copy_byte_for_byte(results, tmp_path):
    copy = shutil.copytree(results, tmp_path / "copy", ignore=shutil.ignore_patterns("figures"))
    (tmp_path / "matplotlibrc").write_text("font.size: 30\nlines.linewidth: 9\n")
    script = "import pathlib, tilewright.report.page as p; p.write_report(pathlib.Path('copy'))"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert contents(copy / "figures") == contents(results / "figures")
    assert contents(copy) == contents(results)


def test_a_figure_with_nothing_left_to_show_is_removed(results, tmp_path):
    copy = shutil.copytree(results, tmp_path / "copy")
    write_results(copy, [FAILED, replace(FAILED, kernel="other")])
    write_report(copy)
    assert contents(copy / "figures") == {}


@pytest.mark.parametrize("has_ledger", [True, False])
def test_the_users_own_figures_stay_whatever_their_names(results, tmp_path, has_ledger):
    copy = shutil.copytree(results, tmp_path / "copy")
    if not has_ledger:  # as in format 1
        (copy / LEDGER).unlink()
    own = dict.fromkeys(["speedup.svg", "sharing_1.pdf", "sharing_by_age.png"], b"mine")
    for name, content in own.items():
        (copy / "figures" / name).write_bytes(content)
    (note,) = write_report(copy)
    assert "figures/speedup.svg" in note
    assert (copy / "report.html").read_bytes() == (results / "report.html").read_bytes()
    write_results(copy, [replace(MEASURED, outdated="k.cu has changed")])
    write_report(copy)
    assert {path.name: path.read_bytes() for path in (copy / "figures").iterdir()} == own
    assert "out of date" in (copy / "report.html").read_text()


def test_searches_on_two_devices_name_both(tmp_path):
    write_results(tmp_path, [MEASURED, replace(MEASURED, device="Epyc")])
    write_report(tmp_path)
    svg = (tmp_path / "figures" / "search.svg").read_text()
    assert "Epyc" in svg and "Xeon 8488C" in svg


@pytest.mark.parametrize("low", [1e-6, 0.00999, 1, 1.1, 47, 1e4])
@pytest.mark.parametrize("ratio", [1, 1.01, 9, 100, 1e5, 1e12])
def test_a_few_ticks_enclose_any_range(low, ratio):
    ticks = log_ticks(low, low * ratio)
    assert ticks[0] < low and low * ratio < ticks[-1]
    assert 2 <= len(ticks) <= 7
