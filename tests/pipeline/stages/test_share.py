import pytest
import tilewright
from tilewright.diagnostics import ConfigError
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.supervise import Task
from tilewright.pipeline.receipts import Failure
from tilewright.pipeline.requests import Versions
from tilewright.pipeline.stages import share
from tilewright.pipeline.workspace import Workspace
from tilewright.problem.spec import SharingSpec
from tilewright.records.sharing import MemberRow, arrangements_path, plan_path
from tilewright.records.tables import read_table, write_table


def test_a_failed_rerun_keeps_the_measured_sharing_plan_and_marks_it(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.folder().write(Versions("any", {}))
    workspace.folder(group="pair").write(SharingSpec("pair", ("a", "b"), None, {}))
    facts = {"target": "cpu", "status": "measured", "chosen": True, "total": 1.5}
    measured = [MemberRow(kernel=kernel, **facts) for kernel in "ab"]
    write_table(path := arrangements_path(tmp_path, "pair", "cpu"), MemberRow, measured, {})
    Task("corun", Job(workspace, target="cpu", group="pair")).pass_on(Failure("a crashed"))
    share.run(Job(workspace, group="pair"))
    assert read_table(path, MemberRow) == measured
    assert [row.total for row in read_table(plan_path(tmp_path, "pair"), MemberRow)] == [1.5, 1.5]
    with pytest.raises(ConfigError, match=r"Out of date: .*a crashed"):
        tilewright.share(tmp_path, "pair")
