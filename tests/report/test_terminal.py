from dataclasses import replace

import pytest
from report_tables import AGAINST, FAILED, MEASURED, write_results
from tilewright.report.terminal import print_summary
from tilewright.report.wording import number


@pytest.fixture(autouse=True)
def plain_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)


def test_the_table_tells_measured_predicted_and_failed_apart(tmp_path, capsys):
    print_summary(write_results(tmp_path))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "blur cpu measured 9.60 25% 12.5x 11.9 to 13.2 ours" in lines
    assert "blur cuda predicted ~0.111 not measured" in lines
    assert f"broken failed on cpu: {FAILED.message}" in lines
    assert any("over Tilewright's own untuned code" in line for line in lines)
    assert "Measured on Xeon 8488C." in lines
    assert f"Report: {tmp_path / 'report.html'}" in lines


def test_the_users_own_function_and_noise_are_named(tmp_path, capsys):
    print_summary(write_results(tmp_path, [replace(AGAINST, noise="others ran")]))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "blur cpu measured 9.60* 25% 2.40x 2.20 to 2.60 against" in lines
    assert "blur is set against plain.c: blur, which takes 23.0 ms." in lines
    assert "* blur is noisy: others ran" in lines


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
