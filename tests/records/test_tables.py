from dataclasses import dataclass

import pyarrow.parquet as pq
import pytest
from tilewright.diagnostics import ConfigError
from tilewright.records import tables
from tilewright.records.results import Placement, PlanRow, SummaryRow
from tilewright.records.tables import read_provenance, read_table, write_table

PLAN = PlanRow(0, {"x": 4, "axis": "y"}, (Placement("A[i]", "A", "L1", 64, "é"),), 1.5, "ok", 0)


def test_rows_and_provenance_come_back(tmp_path):
    path = tmp_path / "a b" / "plans.parquet"
    write_table(path, PlanRow, [PLAN], {"seed": 3})
    assert read_table(path, PlanRow) == [PLAN]
    assert read_provenance(path)["seed"] == 3
    assert pq.read_schema(path).metadata[b"tilewright.format_version"] == b"1"


def test_a_column_of_nulls_keeps_its_type(tmp_path):
    write_table(tmp_path / "s", SummaryRow, [SummaryRow("k", "cpu", "d", "failed")], {})
    assert str(pq.read_schema(tmp_path / "s").field("best_ms").type) == "double"


def test_an_older_file_opens_and_a_newer_one_is_refused(tmp_path, monkeypatch):
    @dataclass
    class Older:
        kernel: str = "k"
        target: str = "cpu"
        device: str = "d"
        status: str = "failed"

    write_table(tmp_path / "older", Older, [Older()], {})
    with monkeypatch.context() as patch:
        patch.setattr(tables, "FORMAT_VERSION", 7)
        assert read_table(tmp_path / "older", SummaryRow) == [SummaryRow("k", "cpu", "d", "failed")]
        write_table(tmp_path / "newer", Older, [Older()], {})
    with pytest.raises(ConfigError, match=r"version 7.* version 1"):
        read_table(tmp_path / "newer", SummaryRow)


def test_a_write_that_fails_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(table, file):
        file.write(b"PAR1")
        raise OSError("No space left on device")

    write_table(tmp_path / "plans", PlanRow, [PLAN], {})
    monkeypatch.setattr(pq, "write_table", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        write_table(tmp_path / "plans", PlanRow, [], {})
    assert read_table(tmp_path / "plans", PlanRow) == [PLAN]
    assert [path.name for path in tmp_path.iterdir()] == ["plans"]


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "plans").write_text("not Parquet")
    with pytest.raises(ConfigError, match="plans can't be read"):
        read_table(tmp_path / "plans", PlanRow)
