from dataclasses import replace

import pytest
from report_tables import FAILED, MEASURED, write_results
from tilewright.report.terminal import print_summary
from tilewright.report.wording import number


@pytest.fixture(autouse=True)
def plain_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)


def test_the_table_tells_measured_predicted_and_failed_apart(tmp_path, capsys):
    print_summary(write_results(tmp_path))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "blur cpu measured 120 9.60 12.5x 11.9 to 13.2" in lines
    assert "blur cuda predicted ~0.444 ~0.111 not measured" in lines
    assert f"broken failed on cpu: {FAILED.message}" in lines
    assert "Measured on Xeon 8488C." in lines
    assert f"Report: {tmp_path / 'report.html'}" in lines


def test_users_text_is_neither_markup_nor_an_escape_code(tmp_path, capsys):
    rows = [replace(MEASURED, kernel="[red]:smile:"), replace(FAILED, message="a[/i] \x1b[2J")]
    print_summary(write_results(tmp_path, rows))
    output = capsys.readouterr().out
    assert "[red]:smile:" in output and "a[/i]" in output
    assert "\x1b" not in output


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.000123456, "0.000123"), (1, "1.00"), (9.996, "10.0"), (816.4, "816"), (12345.6, "12,346")],
)
def test_numbers_keep_three_digits(value, text):
    assert number(value) == text
