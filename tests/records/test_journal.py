from tilewright.records.journal import Journal
from tilewright.records.measurements import Measurement


def test_a_row_torn_at_any_byte_costs_only_itself(tmp_path):
    first, torn, later = (Measurement(name, "é", "ok", median_ms=1.5) for name in "abc")
    journal, path = Journal(tmp_path, Measurement), tmp_path / "writer.jsonl"
    journal.append("writer", first)
    whole = path.stat().st_size
    journal.append("writer", torn)
    written = path.read_bytes()
    for end in range(whole, len(written), 7):
        path.write_bytes(written[:end])
        journal.append("writer", later)
        assert journal.read() == [first, later]
