from types import SimpleNamespace

from report_tables import MEASURED, write_results
from tilewright.pipeline.jobs.obstacles import obstacles_of
from tilewright.pipeline.receipts import GenerateFacts
from tilewright.records.layout import TargetFiles


def test_the_obstacles_are_those_of_the_winners_plan(tmp_path):
    facts = GenerateFacts(3, ("first",), (("first",), ("second",)))
    files = TargetFiles(write_results(tmp_path, [MEASURED]), "blur", "cpu")
    job = SimpleNamespace(files=files, folder=SimpleNamespace(read=lambda _: facts))
    assert obstacles_of(job, "jammed") == ("second",)
    assert obstacles_of(job, "general") == obstacles_of(job, "original") == ("first",)
