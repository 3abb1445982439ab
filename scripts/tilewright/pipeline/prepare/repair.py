"""Before a run: finds the files that were lost or cut short, and those of the user's in its way.

A job runs again when its receipt is gone. Public files are no declared outputs, as Snakemake would
delete those before their successors exist.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from tilewright.diagnostics import ToolError
from tilewright.pipeline.graph import Graph
from tilewright.pipeline.jobs.outcomes import (
    DeviceOutcome,
    known_pairs,
    read_outcomes,
    write_outcomes,
)
from tilewright.pipeline.jobs.outdated import unmarked
from tilewright.pipeline.workspace import Workspace
from tilewright.records.files import InTheWay
from tilewright.records.layout import ir_path, original_path, report_path, summary_path
from tilewright.records.ledger import Ledger
from tilewright.records.results import SummaryRow, warps_path
from tilewright.records.sharing import arrangements_path, ladder_path, plan_path, stored_variants
from tilewright.records.tables import read_table, table_state

Tables = Iterator[tuple[Path, Path]]  # each with the receipt of the job that writes it


def refuse_what_is_in_the_way(workspace: Workspace, graph: Graph) -> None:
    """Now, rather than after the tuning."""
    results = workspace.results
    listed = [report_path(results), *(original_path(results, *pair) for pair in graph.ir_pairs)]
    tables = list(_tables_of_run(workspace, graph))
    folders = {results / "figures", *(workspace.files(*pair).best for pair in graph.pairs)}
    folders |= {folder for path, _ in tables for folder in path.parents if folder > results}
    for folder in sorted(folders):
        if (folder.exists() or folder.is_symlink()) and not folder.is_dir():
            raise InTheWay(folder)
    for path in listed:
        if Ledger(path.parent).state(path.name) == "foreign":
            raise InTheWay(path)
    for path, receipt in tables:
        if table_state(path, was_ours=receipt.exists()) == "foreign":
            raise InTheWay(path)


def repair(workspace: Workspace, graph: Graph) -> None:
    results = workspace.results
    _recover_outcomes(workspace)
    for path, receipt in _tables_of_run(workspace, graph):
        _repair_table(workspace, path, receipt)
    for path, receipt in _other_tables(workspace, graph):
        if path.exists():
            _repair_table(workspace, path, receipt)
    for pair in graph.ir_pairs:
        original = original_path(results, *pair)
        if Ledger(original.parent).is_spoilt() or not original.exists():
            workspace.folder(*pair).invalidate("reference")
    for pair in {*graph.pairs, *known_pairs(workspace)}:
        _repair_pair(workspace, *pair)
    if Ledger(results).is_spoilt() or not (results / "figures").exists():
        workspace.folder().invalidate("report")


def _repair_pair(workspace: Workspace, kernel: str, target: str) -> None:
    files, folder = workspace.files(kernel, target), workspace.folder(kernel, target)
    has_table = files.measurements.exists()  # If not, the journal may have lost rows as well.
    if not has_table or table_state(folder.earlier_rows, was_ours=True) == "damaged":
        folder.invalidate("propose-*", "benchmark-*")
    best = Ledger(files.best)
    if best.is_spoilt() or not best.names or not read_outcomes(folder):
        folder.invalidate("select")
    stored = [Ledger(path) for path in stored_variants(files).glob("*") if path.is_dir()]
    if not any(one.names for one in stored) or any(one.is_spoilt() for one in stored):
        folder.invalidate("ladder")


def _repair_table(workspace: Workspace, path: Path, receipt: Path) -> None:
    """Deletes one that is damaged, so that no job stumbles on it."""
    state = table_state(path, was_ours=receipt.exists())
    if state == "damaged":
        (workspace.writable / path.relative_to(workspace.results)).unlink(missing_ok=True)
        workspace.folder().invalidate("summarise")
    if state in ("absent", "damaged"):
        receipt.unlink(missing_ok=True)


def _recover_outcomes(workspace: Workspace) -> None:
    """The summary has the rows of earlier runs too, where `.work/` has lost them."""
    if table_state(summary := summary_path(workspace.results)) != "whole":
        return
    by_folder = defaultdict(list)
    for row in read_table(summary, SummaryRow):
        if {"/", "\0"} & set(row.kernel + row.target) or ".." in (row.kernel, row.target):
            raise ToolError(f"{summary} names a folder outside the results")
        by_folder[workspace.folder(row.kernel, row.target)].append(DeviceOutcome(unmarked(row)))
    for folder, outcomes in by_folder.items():
        if not read_outcomes(folder):
            write_outcomes(folder, outcomes)


def _tables_of_run(workspace: Workspace, graph: Graph) -> Tables:
    """Each that this run must leave."""
    results, folder = workspace.results, workspace.folder
    yield summary_path(results), folder().receipt("summarise")
    for pair in {*graph.ir_pairs, *((kernel, "") for kernel in graph.kernels)}:
        yield ir_path(results, *pair), folder(*pair).receipt("parse")
    for pair in graph.pairs:
        yield from _tables_of_pair(workspace, *pair)
    for group, kernels in graph.groups.items():
        yield plan_path(results, group), folder(group=group).receipt("share")
        for target in graph.divisible_targets:
            receipt = folder(target=target, group=group).receipt("corun")
            yield arrangements_path(results, group, target), receipt
            for kernel in kernels:
                files = workspace.files(kernel, target)
                yield ladder_path(files), folder(kernel, target).receipt("ladder")


def _other_tables(workspace: Workspace, graph: Graph) -> Tables:
    """Those that the report reads if they are there."""
    results, in_run = workspace.results, set(graph.pairs)
    for kernel, target in known_pairs(workspace):
        files, folder = workspace.files(kernel, target), workspace.folder(kernel, target)
        yield warps_path(files), folder.receipt("select")
        yield ladder_path(files), folder.receipt("ladder")
        if (kernel, target) not in in_run:
            yield from _tables_of_pair(workspace, kernel, target)
            yield ir_path(results, kernel), workspace.folder(kernel).receipt("parse")
            yield ir_path(results, kernel, target), folder.receipt("parse")
    for group in (path.name for path in workspace.work.glob("sharing/*")):
        folder = workspace.folder(group=group)
        yield plan_path(results, group), folder.receipt("share")
        for receipt in folder.path.glob("*/corun.done"):
            yield arrangements_path(results, group, receipt.parent.name), receipt


def _tables_of_pair(workspace: Workspace, kernel: str, target: str) -> Tables:
    files, folder = workspace.files(kernel, target), workspace.folder(kernel, target)
    yield files.plans, folder.receipt("plan")
    yield files.variants, folder.receipt("generate")
    yield files.measurements, folder.receipt("select")
