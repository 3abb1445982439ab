from dataclasses import replace

from report_tables import MEASURED, PLANS, write_results
from tilewright.records.layout import TargetFiles
from tilewright.records.results import Placement, PlanRow, Suggestion
from tilewright.records.tables import write_table
from tilewright.report.page import write_report
from tilewright.report.plans import drawings_of, line_of


def test_sections_that_take_turns_are_drawn_side_by_side_on_those_that_stay():
    placements = (
        Placement("A in nest 1", "A", "shared", 300, "", 0, 0),
        Placement("B in nest 2", "B", "shared", 200, "", 1, 1),
        Placement("C", "C", "shared", 100, "", 0, 1),
        Placement("D", "D", "cache", 0, "", 0, 1),
    )
    regions = ("c:/k.cu:3:5", "c:/k.cu:8:5")
    plan = PlanRow(0, {}, placements, 1, "optimal", 0, regions=regions, capacities={"shared": 512})
    (drawing,) = drawings_of(plan)
    assert (drawing.level, drawing.peak, drawing.capacity) == ("shared", 400, 512)
    boxes = {b.placement.array: (b.left, b.width, b.bottom, b.height) for b in drawing.bars}
    assert boxes == {"C": (0, 100, 0, 25), "A": (0, 50, 25, 75), "B": (50, 50, 25, 50)}
    assert [line_of(region) for region in regions] == ["3", "8"]


def test_the_page_draws_every_plan_and_gives_suggestions_as_text(tmp_path):
    suggestion = Suggestion("fuse", ("j", "k"), 0, "<b>.cu:3:5", "Fuse `j`.", 0.2, "", True)
    plans = [replace(plan, suggestions=(suggestion,)) for plan in PLANS]
    write_results(tmp_path, [MEASURED])
    write_table(TargetFiles(tmp_path, "blur", "cpu").plans, PlanRow, plans, {})
    write_report(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count('<figure class="memory">') == len(PLANS)
    assert "&lt;b&gt;.cu:3:5" in page and "This plan has it." in page
