"""Importing pandas takes longer than most jobs of a small run, so only the report may do it."""

import subprocess
import sys
import tarfile

import pytest
from project import ROOT
from tilewright.pipeline.jobs.supervise import STAGES
from tilewright.pipeline.requests import SummaryRequest, Versions
from tilewright.pipeline.workspace import Workspace


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(ROOT / "tests" / "released" / "format1.tar.gz") as archive:
        archive.extractall(folder)
    return folder


def imports_pandas(folder, *lines):
    script = "\n".join([*lines, "import sys", "print('pandas' in sys.modules)"])
    output = subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True)
    return output.endswith("True\n")


def test_only_the_reports_stage_imports_pandas(folder):
    lines = {stage: f"import tilewright.pipeline.stages.{stage}" for stage in STAGES}
    assert imports_pandas(folder, lines.pop("report"))
    assert not imports_pandas(folder, "import tilewright.cli", *lines.values())


def test_loading_a_winner_does_not(folder):
    assert not imports_pandas(folder, "import tilewright", "tilewright.load('results', 'smooth')")


def test_the_table_that_ends_a_run_does_not(folder):
    assert not imports_pandas(
        folder,
        "from pathlib import Path",
        "from tilewright.report.terminal import print_summary",
        "print_summary(Path('results'))",
    )


def test_a_job_that_writes_a_table_does_not(tmp_path):
    top = Workspace(tmp_path).folder()
    top.write(Versions("code", {}))
    top.write(SummaryRequest((), {}))
    job = "-m", "tilewright.pipeline", "summarise", "--receipt", top.receipt("summarise")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *job], capture_output=True, text=True
    )
    assert (tmp_path / "summary.parquet").exists(), done.stderr
    assert "pyarrow.parquet" in done.stderr
    assert "pandas.core" not in done.stderr
