"""The rounds of a search, on planted times."""

from dataclasses import replace

import pytest
from project import Project
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.journals import journal_of, latest, writer_name
from tilewright.pipeline.jobs.supervise import Task
from tilewright.pipeline.prepare.run import Options, Resources, plan_run
from tilewright.pipeline.prepare.start import begin
from tilewright.pipeline.receipts import GenerateFacts, Proposal
from tilewright.records.measurements import Measurement
from tilewright.records.results import VariantRow
from tilewright.records.tables import write_table
from tilewright.tune.search.rounds import Budget

COPY = "__global__ void k(const float* x, float* y) { y[threadIdx.x] = x[threadIdx.x]; }"
ENTRY = {
    "source": "k.cu",
    "launch": {"threads": [64], "block": [64]},
    "arrays": {"x": {"shape": [64]}, "y": {"shape": [64]}},
}


@pytest.fixture
def job(tmp_path, monkeypatch):
    project = Project(tmp_path)
    project.write("k.cu", COPY)
    project.configure({"k": ENTRY})
    run = plan_run(Options(project.folder / "config.yaml", project.results), Resources(cores=1))
    begin(run)
    job = Job(run.workspace, "k", "cpu")
    Task("probe", replace(job, kernel="")).run()
    Task("parse", replace(job, target="")).run()
    names = ["general", *map(str, range(200))]
    rows = (VariantRow(name, 0, "[]", (), {"n": n}, 1.0, True) for n, name in enumerate(names))
    write_table(job.files.variants, VariantRow, rows, {})
    facts = GenerateFacts(len(names), ())
    monkeypatch.setattr("tilewright.pipeline.stages.generate.run", lambda _: facts)
    Task("generate", job).run()
    return job


def tried_with(job, budget, strategy="surrogate"):
    job.folder.write(replace(job.search, budget=budget, strategy=strategy))
    for round_ in range(budget.rounds):
        Task("propose", own := replace(job, round=round_)).run()
        writer = writer_name(own)
        for name in job.folder.read(Proposal, round_).shards[0]:
            journal_of(job).append(writer, Measurement(name, "cpu", "ok", name, median_ms=1.0))
    return len(latest(journal_of(job)))


def test_a_search_says_once_that_it_stops_and_a_larger_budget_goes_on(job, capfd):
    assert tried_with(job, Budget(64)) == 26
    assert capfd.readouterr().out.count("stopped after 26 variants") == 1
    assert tried_with(job, Budget(104)) == 52
    assert tried_with(job, Budget(104, learns=False), "random") == 104
