import shutil

from project import Project
from report_tables import write_results
from tilewright.report.page import write_report


def drawn(results):
    paths = [results / "report.html", *(results / "figures").iterdir()]
    return {path.name: path.read_bytes() for path in paths}


def test_a_copied_folder_is_redrawn_byte_for_byte_with_no_compiler(tmp_path):
    first = write_results(tmp_path / "first")
    copy = shutil.copytree(first, tmp_path / "a copy")
    write_report(first)
    run = Project(tmp_path).run(copy, module=("tilewright", "report"), PATH="", CXX="none")
    assert run.status == 0, run.output
    assert drawn(copy) == drawn(first)


def test_a_folder_with_no_results_is_a_wrong_call(tmp_path):
    run = Project(tmp_path).run(module=("tilewright", "report"))
    assert run.status == 2
    assert "summary.parquet" in run.output
