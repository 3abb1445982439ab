from dataclasses import replace

from report_tables import PREDICTED, trials, write_results
from tilewright.records.layout import TargetFiles
from tilewright.records.results import WarpStepRow, warps_path
from tilewright.records.tables import write_table
from tilewright.report.page import write_report


def with_a_spilling_baseline(row):
    needs = {"registers": 255, "spill_bytes": 912}
    return [replace(t, **needs) if t.variant == "general" else t for t in trials(row)]


def test_the_page_shows_work_barriers_and_registers_beside_the_baseline(tmp_path):
    write_results(tmp_path, [PREDICTED], with_a_spilling_baseline)
    steps = [
        WarpStepRow("jammed", "sm_90", 32, 0, ("<fill>",), (40.0, 20.0)),
        WarpStepRow("jammed", "sm_90", 32, 1, ("total",), (0.0, 10.0), 3, (1,), (0,)),
        WarpStepRow("jammed", "another GPU", 32, 0, ("elsewhere",), (1.0, 1.0)),
    ]
    write_table(warps_path(TargetFiles(tmp_path, "blur", "cuda")), WarpStepRow, steps, {})
    write_report(tmp_path)
    page = " ".join((tmp_path / "report.html").read_text().split())
    section = page.partition("Specialised warps")[2]
    expected = ["among 2 warps, in 2 steps", "~70%", ">72<", ">255<", "912", "&lt;fill&gt;"]
    expected += ["Warp 0: ~0 cycles, arrives", "Warp 1: ~10 cycles, waits"]
    places = [section.index(text) for text in expected]
    assert places == sorted(places)
    assert "elsewhere" not in page
