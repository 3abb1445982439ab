"""Only what we wrote is replaced or deleted."""

import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tilewright.records.files import InTheWay
from tilewright.records.ledger import LEDGER, Ledger
from tilewright.records.results import SummaryRow
from tilewright.records.tables import read_table, table_state, write_table

TEXT = b"".join(b"line %d\n" % number for number in range(500))
ROWS = [SummaryRow("k", "cpu", "d", "failed")]


def test_a_file_is_ours_when_cut_short_and_the_users_when_edited(tmp_path):
    Ledger(tmp_path).write({"a/b.txt": TEXT})
    path, draw = tmp_path / "a/b.txt", random.Random(0)
    for length in (0, 1, len(TEXT) - 1, *draw.sample(range(len(TEXT)), 30)):
        for padding in (b"", bytes(len(TEXT) - length)):
            path.write_bytes(TEXT[:length] + padding)
            assert Ledger(tmp_path).state("a/b.txt") == "damaged"
    edits = [b"mine", TEXT + b"\n", TEXT.replace(b"499", b"abc"), TEXT.replace(b"line 400\n", b"")]
    for edited in edits:
        path.write_bytes(edited)
        with pytest.raises(InTheWay, match=r"b\.txt"):
            Ledger(tmp_path).write({"c": b"new", "a/b.txt": b"new"})
        assert not (tmp_path / "c").exists()
    Ledger(tmp_path).clear()
    assert path.read_bytes() == edits[-1]


def test_clearing_leaves_the_users_files_and_links(tmp_path):
    folder, outside = tmp_path / "best", tmp_path / "outside"
    Ledger(folder).write({"kept/ours": TEXT, "gone/ours": TEXT, "linked": TEXT})
    (folder / "kept/notes").write_text("mine")
    (folder / "linked").rename(outside)
    (folder / "linked").symlink_to(outside)
    Ledger(folder).clear()
    left = {str(path.relative_to(folder)) for path in folder.rglob("*")}
    assert (left, outside.read_bytes()) == ({"kept", "kept/notes", "linked"}, TEXT)


def test_a_ledger_from_elsewhere_cannot_name_files_outside_its_folder(tmp_path):
    Ledger(tmp_path / "best").write({"file": TEXT})
    (tmp_path / "file").write_bytes(TEXT)
    ledger = tmp_path / "best" / LEDGER
    ledger.write_text(ledger.read_text().replace('"file"', '"../file"'))
    Ledger(tmp_path / "best").clear()
    assert (tmp_path / "file").exists()


def test_after_a_kill_among_the_renames_old_and_new_files_are_both_ours(tmp_path, monkeypatch):
    Ledger(tmp_path).write({"a": b"old a", "b": b"old b"})
    rename = Path.replace

    def die_at_a(scratch, path):
        if path.name == "a":
            raise KeyboardInterrupt
        return rename(scratch, path)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", die_at_a)
        Ledger(tmp_path).write({"a": b"new a", "b": b"new b"})
    assert [(tmp_path / name).read_bytes() for name in "ab"] == [b"old a", b"new b"]
    assert Ledger(tmp_path).is_torn
    Ledger(tmp_path).write({"a": b"last", "b": b"last"})
    assert not Ledger(tmp_path).is_spoilt()


def test_figures_that_were_emptied_with_their_ledger_are_still_ours(tmp_path):
    (tmp_path / "figures").mkdir()
    for name in (LEDGER, "summary.parquet", "figures/search.parquet", "figures/search.pdf"):
        (tmp_path / name).touch()
    (tmp_path / "figures/search.svg").write_text("mine")
    states = [Ledger(tmp_path).state(f"figures/search.{kind}") for kind in ("pdf", "svg")]
    assert states == ["whole", "foreign"]
    assert Ledger(tmp_path).is_spoilt()


def test_a_table_replaces_only_a_table_of_ours(tmp_path):
    path = tmp_path / "summary.parquet"
    write_table(path, SummaryRow, ROWS, {})
    whole = path.read_bytes()
    for length in (0, 2, 500, len(whole) - 1):
        path.write_bytes(whole[:length])
        assert table_state(path) == "damaged"
        write_table(path, SummaryRow, ROWS, {})
        assert read_table(path, SummaryRow) == ROWS
    for write_own in (lambda: path.write_text("mine"), lambda: pq.write_table(pa.table({}), path)):
        write_own()
        own = path.read_bytes()
        with pytest.raises(InTheWay):
            write_table(path, SummaryRow, ROWS, {})
        assert path.read_bytes() == own
