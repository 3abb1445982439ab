"""Tunes a kernel for each share of its device, and stores the variants that win on one."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import accumulate
from math import inf

from tilewright.backends.interface.divisible import Divisible
from tilewright.colocate.forecasts import Forecast
from tilewright.colocate.ladder import CARRIED, Ladder, fresh_per_rung
from tilewright.colocate.session import Session
from tilewright.colocate.shares import even_slots
from tilewright.colocate.trials import Trials
from tilewright.diagnostics import KernelError
from tilewright.emit.emitted import Tuned
from tilewright.export.winner import export_winner
from tilewright.launcher.manifest import read_manifest
from tilewright.pipeline.jobs.bench import bench_of
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.stored import kernel_of, reference_of, variants_named
from tilewright.pipeline.receipts import LadderFacts
from tilewright.records.ledger import Ledger
from tilewright.records.measurements import GENERAL_VARIANT, ORIGINAL_VARIANT, Measurement
from tilewright.records.sharing import ShareRow, ladder_path, stored_variants
from tilewright.records.tables import read_table
from tilewright.schedule.plans import Plan
from tilewright.schedule.variants import Variant

# With no times to learn from, more would not change the winners.
CARRIED_WITHOUT_GPU, FRESH_WITHOUT_GPU = 2, 1


def run(job: Job) -> LadderFacts:
    if refusal := job.parsed.notes.refusal:
        raise KernelError(f"only a kernel that can be parsed can share a device: {refusal}")
    tried = read_table(job.files.measurements, Measurement)
    tried = [row for row in tried if row.device == job.machine.device and row.status == "ok"]
    with trials_of(job, tried) as trials:
        forecast, session = trials.forecast, trials.session
        sizes = session.sizes if session else even_slots(forecast.machine)
        leaders = _leaders(job, tried, forecast, CARRIED if session else CARRIED_WITHOUT_GPU)
        is_planned = not job.spec.macros or job.spec.macros.transforms
        ladder = Ladder(len(sizes), forecast.variants if is_planned else lambda _: [], trials.time)
        budget = job.search.budget.variants
        fresh = min(fresh_per_rung(budget), budget - 1) if session else FRESH_WITHOUT_GPU
        winners = ladder.climb(leaders, fresh, job.inputs.seed)
        winners = {name: rung for name, rung in winners.items() if trials.attempts[name].ok}
        if (solo := leaders[0].name) not in winners:
            raise KernelError(f"the winner fails: {trials.attempts[solo].row.message}")
        _store(job, trials, list(winners))
        rows = trials.rows(winners, solo, forecast.machine.copy_gb_per_s(job.workspace.cache))
        job.publish(ladder_path(job.files), ShareRow, rows)
    for folder in stored_variants(job.files).iterdir():
        if folder.is_dir() and folder.name not in winners:
            Ledger(folder).clear()
    job.say(f"{len(winners)} variant(s) win on {len(sizes)} share(s)")
    return LadderFacts(tuple(sizes), session.obstacle if session else "")


@contextmanager
def trials_of(job: Job, tried: list[Measurement]) -> Iterator[Trials]:
    machine = job.machine
    assert isinstance(machine, Divisible)
    with ExitStack() as stack:
        bench, session = stack.enter_context(bench_of(job)), None
        bench.use_fresh_inputs()
        if bench.has_device:
            references = {job.kernel: reference_of(job).fresh()}
            session = stack.enter_context(closing(Session(references, machine)))
        sizes = session.sizes if session else even_slots(machine)
        shares = [*accumulate(sizes[:-1]), machine.units]
        slowest = max((row.median_ms or 0.0 for row in tried), default=0.0)
        forecast = Forecast(bench.problem, machine, shares, job.spec.planner)
        yield Trials(bench, forecast, session, slowest)


def _leaders(job: Job, tried: list[Measurement], forecast: Forecast, count: int) -> list[Variant]:
    """The solo winner, then the best of its rivals. The general mapping stands for the original."""
    winner = read_manifest(job.files.best).winner_for(job.machine.device, "").variant
    ranked = sorted(tried, key=lambda row: row.median_ms or row.predicted_ms or inf)
    names = [winner, *(row.variant for row in ranked)]
    names = [GENERAL_VARIANT if name == ORIGINAL_VARIANT else name for name in names]
    names = list(dict.fromkeys(names))[:count]
    variants = sorted(variants_named(job, set(names)), key=lambda one: names.index(one.name))
    plans = {row.rank: row for row in read_table(job.files.plans, Plan) if not row.macros}
    forecast.plans |= {v.name: plans[v.plan] for v in variants if v.plan in plans}
    return variants


def _store(job: Job, trials: Trials, winners: list[str]) -> None:
    trials.build(variants_named(job, {GENERAL_VARIANT}))
    general, kernel = trials.attempts[GENERAL_VARIANT], kernel_of(job)
    if not general.ok or not general.emitted:
        raise KernelError(f"the general mapping fails: {general.row.message}")
    for name in winners:
        tuned = None if name == GENERAL_VARIANT else trials.attempts[name].emitted
        folder = stored_variants(job.files) / name
        winner = general.emitted, [Tuned(name, tuned)]
        export_winner(folder, kernel, job.spec, job.machine, *winner, job.origin)
