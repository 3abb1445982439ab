"""SIGKILL at random moments. TILEWRIGHT_TEST_KILLS=30 makes a longer trial."""

import os
import random
import time
from contextlib import suppress

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest
import tilewright
from project import SETTINGS, STRIDED, Project, entry
from slurm import wait_for

KILLS = int(os.environ.get("TILEWRIGHT_TEST_KILLS", 1))
BUDGET = 14  # two rounds
JOBS = 12


def new_project(folder):
    project = Project(folder)
    project.write("strided.cu", STRIDED)
    project.configure({"k": entry("strided.cu", **SETTINGS)}, budget=BUDGET)
    return project


def steps_done(project):
    return len(project.receipts()) + len(project.journalled())


def kill(run, *, with_its_jobs):
    """With its jobs is as a node's failure, and without as `kill -9` of the command."""
    doomed = [psutil.Process(run.pid)]
    doomed += doomed[0].children(recursive=True) if with_its_jobs else []
    for process in doomed:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.mark.parametrize("number", range(KILLS))
def test_the_same_command_finishes_and_nothing_is_lost_or_doubled(tmp_path, number):
    project, rng = new_project(tmp_path), random.Random(number)
    steps = int((JOBS + BUDGET) * (number + rng.random()) / KILLS)
    with project.start() as killed:
        wait_for(lambda: steps_done(project) >= steps or killed.poll() is not None, 600)
        time.sleep(rng.random() / 2)
        if killed.poll() is None:
            kill(killed, with_its_jobs=number % 2)
        killed.wait()
        finished = project.journalled()
        for table in project.results.rglob("*.parquet"):
            pq.read_table(table)  # None is half written.
        run = project.run()  # at once, while orphans of the killed run may still be ending
    assert run.status == 0, run.output

    journalled = project.journalled()
    assert journalled[: len(finished)] == finished
    assert len({row.variant for row in journalled}) == len(journalled) == BUDGET
    stored = project.table("k/cpu/measurements.parquet")
    assert [row["status"] for row in stored] == ["ok"] * BUDGET
    assert [row["median_ms"] for row in stored] == [row.median_ms for row in journalled]
    x, y = np.arange(1000, dtype=np.float32), np.zeros(1000, np.float32)
    tilewright.load(project.results, "k")(x, y, 1000)
    assert (y == 2 * x).all()
    assert (project.results / "report.html").exists()
    assert not list(project.results.rglob("*.partial"))
