from pathlib import Path

import pytest
import tilewright
from tilewright.diagnostics import ConfigError
from tilewright.pipeline.groups import group_folder
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.stages import share
from tilewright.pipeline.workspace import WORK, Failure, Receipt, write_json, write_receipt
from tilewright.records.sharing import MemberRow, arrangements_path, plan_path
from tilewright.records.tables import read_table, write_table


def test_a_failed_rerun_keeps_the_measured_sharing_plan_and_marks_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_json(WORK / "code.json", {"code": "any"})
    write_json(group_folder("pair") / "group.json", {"kernels": ["a", "b"]})
    facts = {"target": "cpu", "status": "measured", "chosen": True, "total": 1.5}
    measured = [MemberRow(kernel=kernel, **facts) for kernel in "ab"]
    write_table(path := arrangements_path(Path(), "pair", "cpu"), MemberRow, measured, {})
    write_receipt(group_folder("pair") / "cpu/corun.done", Receipt(failure=Failure("a crashed")))
    share.run(Job(group="pair"))
    assert read_table(path, MemberRow) == measured
    assert [row.total for row in read_table(plan_path(Path(), "pair"), MemberRow)] == [1.5, 1.5]
    with pytest.raises(ConfigError, match=r"Out of date: .*a crashed"):
        tilewright.share(tmp_path, "pair")
