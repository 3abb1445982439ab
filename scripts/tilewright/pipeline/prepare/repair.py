"""Before a run: finds the files that were lost or cut short, and those of the user's in its way.

A job runs again when its receipt is gone. Public files are no declared outputs, as Snakemake would
delete those before their successors exist. In a rehearsal the current folder is not `run.results`.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from tilewright.diagnostics import ToolError
from tilewright.pipeline.groups import group_folder, shared_targets
from tilewright.pipeline.jobs.outcomes import (
    DeviceOutcome,
    known_pairs,
    read_outcomes,
    write_outcomes,
)
from tilewright.pipeline.jobs.outdated import unmarked
from tilewright.pipeline.prepare.run import Run
from tilewright.pipeline.workspace import RESULTS, WORK, read_json, work_folder
from tilewright.records.files import InTheWay
from tilewright.records.layout import TargetFiles, ir_path, original_path, report_path, summary_path
from tilewright.records.ledger import Ledger
from tilewright.records.results import SummaryRow
from tilewright.records.sharing import arrangements_path, ladder_path, plan_path, stored_variants
from tilewright.records.tables import read_table, table_state
from tilewright.records.warps import warps_path


def refuse_what_is_in_the_way(run: Run) -> None:
    """Now, rather than after the tuning."""
    results = run.results
    listed = [report_path(results), *(original_path(results, *one) for one in _readings(run))]
    tables = list(_tables_of_run(run))
    folders = {results / "figures", *(TargetFiles(results, *pair).best for pair in run.graph.pairs)}
    folders |= {folder for path, _ in tables for folder in path.parents if folder > results}
    for folder in sorted(folders):
        if (folder.exists() or folder.is_symlink()) and not folder.is_dir():
            raise InTheWay(folder)
    for path in listed:
        if Ledger(path.parent).state(path.name) == "foreign":
            raise InTheWay(path)
    for path, receipt in tables:
        if table_state(path, was_ours=(results / receipt).exists()) == "foreign":
            raise InTheWay(path)


def mend(run: Run) -> None:
    for receipt in WORK.rglob("*.done"):
        if not isinstance(read_json(receipt), dict):
            receipt.unlink()
    _recover_outcomes(run.results)
    for path, receipt in _tables_of_run(run):
        if not _keeps_table(run, path, receipt):
            receipt.unlink(missing_ok=True)
    for path, receipt in _other_tables(run):
        if path.exists() and not _keeps_table(run, path, receipt):
            receipt.unlink(missing_ok=True)
    for kernel, target in _readings(run):
        original = original_path(run.results, kernel, target)
        if Ledger(original.parent).is_spoilt() or not original.exists():
            (work_folder(kernel, target) / "reference.done").unlink(missing_ok=True)
    for pair in {*run.graph.pairs, *known_pairs()}:
        _mend_pair(TargetFiles(run.results, *pair))
    if Ledger(run.results).is_spoilt() or not (run.results / "figures").exists():
        (WORK / "report.done").unlink(missing_ok=True)


def _mend_pair(files: TargetFiles) -> None:
    folder = work_folder(files.kernel, files.target)
    has_table = files.measurements.exists()  # If not, the journal may have lost rows as well.
    if not has_table or table_state(folder / "earlier.parquet", was_ours=True) == "damaged":
        for receipt in (*folder.glob("propose-*.done"), *folder.glob("benchmark-*.done")):
            receipt.unlink()
    best = Ledger(files.best)
    if best.is_spoilt() or not best.names or not read_outcomes(files.kernel, files.target):
        (folder / "select.done").unlink(missing_ok=True)
    stored = [Ledger(path) for path in stored_variants(files).glob("*") if path.is_dir()]
    if not any(one.names for one in stored) or any(one.is_spoilt() for one in stored):
        (folder / "ladder.done").unlink(missing_ok=True)


def _keeps_table(run: Run, path: Path, receipt: Path) -> bool:
    """Deletes one that is damaged, so that no job stumbles on it."""
    state = table_state(path, was_ours=(run.results / receipt).exists())
    if state == "damaged":
        (RESULTS / path.relative_to(run.results)).unlink(missing_ok=True)
        (WORK / "summarise.done").unlink(missing_ok=True)
    return state not in ("absent", "damaged")


def _recover_outcomes(results: Path) -> None:
    """The summary has the rows of earlier runs too, where `.work/` has lost them."""
    if table_state(summary_path(results)) != "whole":
        return
    by_pair = defaultdict(list)
    for row in read_table(summary_path(results), SummaryRow):
        if {"/", "\0"} & set(row.kernel + row.target) or ".." in (row.kernel, row.target):
            raise ToolError(f"{summary_path(results)} names a folder outside the results")
        by_pair[row.kernel, row.target].append(DeviceOutcome(unmarked(row)))
    for pair, outcomes in by_pair.items():
        if not read_outcomes(*pair):
            write_outcomes(*pair, outcomes)


def _readings(run: Run) -> list[tuple[str, str]]:
    return sorted({run.graph.reading(*pair) for pair in run.graph.pairs})


def _tables_of_run(run: Run) -> Iterator[tuple[Path, Path]]:
    """Each that this run must leave, with the receipt of the job that writes it."""
    results, graph = run.results, run.graph
    yield summary_path(results), WORK / "summarise.done"
    for reading in {*_readings(run), *((kernel, "") for kernel in run.kernels)}:
        yield ir_path(results, *reading), work_folder(*reading) / "parse.done"
    for pair in graph.pairs:
        yield from _tables_of_pair(TargetFiles(results, *pair))
    for group, kernels in graph.groups.items():
        yield plan_path(results, group), group_folder(group) / "share.done"
        for target in shared_targets(graph.targets):
            receipt = group_folder(group) / target / "corun.done"
            yield arrangements_path(results, group, target), receipt
            for kernel in kernels:
                files = TargetFiles(results, kernel, target)
                yield ladder_path(files), work_folder(kernel, target) / "ladder.done"


def _other_tables(run: Run) -> Iterator[tuple[Path, Path]]:
    """Those that the report reads if they are there."""
    results, in_run = run.results, set(run.graph.pairs)
    for kernel, target in known_pairs():
        files, folder = TargetFiles(results, kernel, target), work_folder(kernel, target)
        yield warps_path(files), folder / "select.done"
        yield ladder_path(files), folder / "ladder.done"
        if (kernel, target) not in in_run:
            yield from _tables_of_pair(files)
            yield ir_path(results, kernel), work_folder(kernel) / "parse.done"
            yield ir_path(results, kernel, target), folder / "parse.done"
    for folder in group_folder("").glob("*"):
        yield plan_path(results, folder.name), folder / "share.done"
        for receipt in folder.glob("*/corun.done"):
            yield arrangements_path(results, folder.name, receipt.parent.name), receipt


def _tables_of_pair(files: TargetFiles) -> Iterator[tuple[Path, Path]]:
    folder = work_folder(files.kernel, files.target)
    yield files.plans, folder / "plan.done"
    yield files.variants, folder / "generate.done"
    yield files.measurements, folder / "select.done"
