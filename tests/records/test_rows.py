import json
from dataclasses import replace

import pytest
from project import ROOT
from tilewright.config.load import load_config
from tilewright.problem.spec import KernelSpec
from tilewright.records.rows import read_record, write_record


@pytest.fixture
def spec(tmp_path):
    first, *_ = load_config(ROOT / "config/config.yaml").kernels.values()
    return replace(first, source=tmp_path / "k.cu", include=(tmp_path / "inc",))


def test_a_record_moves_with_its_folder_and_is_not_written_twice(tmp_path, spec):
    path = tmp_path / "spec.json"
    write_record(path, spec, tmp_path / "results")
    written = path.stat().st_ino
    write_record(path, spec, tmp_path / "results")
    assert path.stat().st_ino == written
    assert str(tmp_path) not in path.read_text()
    assert read_record(path, KernelSpec, tmp_path / "results") == spec
    assert read_record(path, KernelSpec, tmp_path / "new/results").source == tmp_path / "new/k.cu"


@pytest.mark.parametrize(
    "change",
    [{"source": 1}, {"name": None}, {"planner": "?"}, {"launch": {}}, {"define": {"A": []}}],
)
def test_a_record_in_another_form_is_missing(tmp_path, spec, change):
    path = tmp_path / "spec.json"
    write_record(path, spec, tmp_path)
    whole = path.read_text()
    for text in (json.dumps(json.loads(whole) | change), whole[:-9], "[]", "null"):
        path.write_text(text)
        assert read_record(path, KernelSpec, tmp_path) is None
