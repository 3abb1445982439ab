"""Results folders that earlier releases wrote must open whole. Never change or remake an archive.

format1.tar.gz is from commit eb59289, without its report, logs and cache. It has two kernels that
share the processor, one of them also predicted for `cuda`, and one that failed.
"""

import subprocess
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import tilewright
from project import Project
from tilewright.diagnostics import ConfigError
from tilewright.ir.serialise import NodeRow, kernel_from_rows
from tilewright.records.measurements import Measurement
from tilewright.records.results import PlanRow, SummaryRow, VariantRow
from tilewright.records.sharing import MemberRow, ShareRow
from tilewright.records.tables import FORMAT_VERSION, read_table
from tilewright.schedule.recipe import describe, from_json

ROWS = {"summary": SummaryRow, "ir": NodeRow, "plans": PlanRow, "variants": VariantRow}
ROWS |= {"measurements": Measurement, "shares": ShareRow}
ROWS |= {"plan": MemberRow, "arrangements": MemberRow}


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def project(request, tmp_path):
    archive = Path(__file__).with_name(f"format{request.param}.tar.gz")
    subprocess.run(["tar", "-xzf", archive, "-C", tmp_path], check=True)
    return Project(tmp_path)


def smooths(kernel, count):
    x, y = np.arange(count + 2, dtype=np.float32), np.zeros(count, np.float32)
    kernel(x, y, count)
    return np.allclose(y, x[1:-1])


def test_every_table_is_read_with_all_its_columns_and_rows(project):
    tables = [path for path in project.results.rglob("*.parquet") if ".work" not in path.parts]
    assert {path.stem for path in tables} == set(ROWS)
    for path in tables:
        stored, rows = pq.read_table(path), read_table(path, ROWS[path.stem])
        assert len(rows) == len(stored)
        assert all(set(stored.column_names) <= set(asdict(row)) for row in rows), path


def test_its_kernel_and_recipes_are_understood(project):
    kernel = kernel_from_rows(read_table(project.results / "smooth/ir.parquet", NodeRow))
    assert [parameter.name for parameter in kernel.parameters] == ["x", "y", "N"]
    for path in project.results.glob("smooth/*/variants.parquet"):
        for row in read_table(path, VariantRow):
            assert len(describe(from_json(row.recipe))) == len(row.steps)


def test_its_report_is_drawn(project):
    run = project.run(module=("tilewright", "report"))
    assert run.status == 0, run.output
    page = (project.results / "report.html").read_text(encoding="utf-8")
    for text in (
        "2.34\N{MULTIPLICATION SIGN}",
        "Not measured",
        "out of bounds",
        "total throughput",
    ):
        assert text in page


@pytest.mark.filterwarnings("ignore:.*(tuned |planned |runs unrestricted)")  # on another processor
def test_its_winners_run_alone_and_side_by_side(project):
    assert smooths(tilewright.load(project.results, "smooth"), 4000)
    assert smooths(tilewright.load(project.results, "smooth"), 7)
    with tilewright.share(project.results, "pair").join("short") as short:
        assert smooths(short, 1000)
    subprocess.run(["make", "-s", "-C", project.results / "short/cpu/best"], check=True)


def test_a_new_run_in_it_keeps_the_other_results(project):
    before = project.summary()
    run = project.run("--only", "short", "--target", "cpu", "--budget", 1)
    assert run.status == 0, run.output
    after = project.summary()
    assert after.keys() == before.keys()
    assert after["smooth", "cpu"]["speedup"] == before["smooth", "cpu"]["speedup"]
    assert smooths(tilewright.load(project.results, "smooth"), 4000)
    assert not any(row["outdated"] for row in after.values())
    assert list(project.results.glob("smooth/*/best/origin.json"))
    assert_refused_after_an_edit(project)


def test_its_winners_are_refused_once_their_source_changes(project):
    assert_refused_after_an_edit(project)


def assert_refused_after_an_edit(project):
    project.write("smooth.cu", "// edited")
    with pytest.raises(ConfigError, match=r"smooth\.cu has changed"):
        tilewright.load(project.results, "smooth")
