"""Brings `.work/` in line with a run, so that the right jobs rerun.

A job runs again when its request has changed, or its receipt is gone.
"""

from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import PackageNotFoundError, version
from platform import python_version_tuple

from tilewright.backends import target_class
from tilewright.diagnostics import ToolError
from tilewright.export.origin import origin_of
from tilewright.pipeline import requests
from tilewright.pipeline.fingerprints import file_digest, report_code_digest, tuning_code_digest
from tilewright.pipeline.jobs.outcomes import read_outcomes
from tilewright.pipeline.prepare.against import against_request
from tilewright.pipeline.prepare.origins import (
    has_current_winner,
    input_digests,
    outdated_left_out,
    refresh_origins,
)
from tilewright.pipeline.prepare.repair import repair
from tilewright.pipeline.prepare.run import Run
from tilewright.pipeline.receipts import ParseFacts
from tilewright.pipeline.workspace import Folder, Workspace, read_receipt
from tilewright.problem.spec import KernelSpec, SharingSpec
from tilewright.records.files import content_digest
from tilewright.records.layout import ir_path, original_path
from tilewright.records.ledger import Ledger
from tilewright.records.tables import table_state

_LIBRARIES = ("libclang-ng", "highspy", "pulp", "numpy")


def refresh(run: Run) -> None:
    workspace, top = run.workspace, run.workspace.folder()
    repair(workspace, run.graph)
    if not workspace.scratch:  # A dry run only reads the results folder.
        refresh_origins(run)
        _write_texts(run)
    for receipt in workspace.work.rglob("*.done"):  # Only now, as the above read older forms.
        if not read_receipt(receipt, workspace.results):
            receipt.unlink()
    libraries = {name: version(name) for name in _LIBRARIES}
    libraries["python"] = ".".join(python_version_tuple()[:2])
    top.write(requests.Versions(tuning_code_digest(), libraries))
    for target in run.targets:
        _refresh_target(run, target)
    for kernel in run.graph.kernels:
        _refresh_kernel(run, run.config.spec(kernel))
    for pair in run.graph.pairs:
        _refresh_pair(run, *pair)
    for group in run.graph.groups:
        _refresh_group(run, run.config.sharing[group])
    top.write(requests.SummaryRequest(tuple(run.config.kernels), outdated_left_out(run)))
    top.write(requests.ReportRequest(report_code_digest()))
    top.write(requests.ConfigFile(run.config_file))


def _write_texts(run: Run) -> None:
    """What jobs read and no rule depends on, and the kernels that are in no file of the user's."""
    for spec in map(run.config.spec, run.graph.kernels):
        origin = origin_of(spec, run.config_file, run.workspace.results)
        run.workspace.folder(spec.name).write(replace(origin, inputs=input_digests(spec)))
        if spec.source_text is not None:
            folder = run.workspace.results / spec.name
            Ledger(folder).update({spec.source.relative_to(folder).as_posix(): spec.source_text})
    for pair in run.graph.pairs:
        if not run.graph.ir_target(*pair):
            _drop_own_ir(run.workspace, *pair)


def _drop_own_ir(workspace: Workspace, kernel: str, target: str) -> None:
    """The kernel no longer tests the architecture."""
    if table_state(ir := ir_path(workspace.results, kernel, target)) in ("whole", "damaged"):
        original = original_path(workspace.results, kernel, target)
        Ledger(original.parent).write({}, drop=[original.name])
        ir.unlink()
    workspace.folder(kernel, target).invalidate("parse", "reference")


def _refresh_target(run: Run, name: str) -> None:
    """A cluster's nodes can't be seen from here, so a change in what is asked of them counts."""
    folder, target, toolchain = run.workspace.folder(target=name), run.targets[name], None
    with suppress(ToolError):  # A login node may have no compiler.
        toolchain = target.toolchain() if target else None
    fields = asdict(target) if target else None
    folder.write(requests.ProbeRequest(fields, toolchain, run.resources.probe, run.settings[name]))
    if (flag := run.workspace.reprobe_flag(name)).exists():
        folder.invalidate("probe")
        flag.unlink()
    _retry_failed(folder)


def _refresh_kernel(run: Run, spec: KernelSpec) -> None:
    folder, cantera = run.workspace.folder(spec.name), None
    with suppress(PackageNotFoundError):
        cantera = version("cantera") if spec.mechanism else None
    asked = spec.source, spec.entry, spec.include, spec.define, spec.mechanism, spec.macros
    text = spec.source_text or content_digest(spec.source)
    if spec.is_program:
        text += "".join(("\nprogram", *map(content_digest, spec.kernel_sources)))
    if spec.implied:  # Their types follow from the launch.
        text += f"\n{spec.implied}{spec.launch}"
    by_architecture = spec.name in run.graph.by_architecture
    folder.write(requests.ParseRequest(*asked, text, by_architecture, cantera))
    folder.write(spec)
    folder.write(requests.Inputs(run.config.seed, input_digests(spec)))
    _reparse_if_changed(folder)
    _retry_failed(folder)


def _refresh_pair(run: Run, kernel: str, target: str) -> None:
    folder = run.workspace.folder(kernel, target)
    search = run.budget, run.graph.shards, run.config.strategy, run.config.priors
    folder.write(requests.SearchRequest(*search, _prior_digests(run, kernel, target)))
    if any(outcome.has_failed for outcome in read_outcomes(folder)):
        folder.invalidate("plan")  # The whole search is taken up again.
    sizes = requests.SizesRequest(tuple(run.graph.sizes_of(kernel)))
    if not has_current_winner(run, kernel, target) or sizes != (folder.find(type(sizes)) or sizes):
        folder.invalidate("select")
    folder.write(sizes)
    against = against_request(run, kernel)
    if against != (folder.find(requests.AgainstRequest) or requests.AgainstRequest()):
        folder.invalidate("select")
        folder.write(against)
    _reparse_if_changed(folder)
    _retry_failed(folder)


def _refresh_group(run: Run, group: SharingSpec) -> None:
    folder = run.workspace.folder(group=group.name)
    if folder.find(SharingSpec) != group:
        folder.invalidate("*/corun")
    folder.write(group)
    for target in run.graph.divisible_targets:
        _retry_failed(run.workspace.folder(target=target, group=group.name))


def _retry_failed(folder: Folder) -> None:
    """The cause may lie in something that no request names: a missing header, a full disk."""
    for receipt in folder.failures():
        receipt.unlink()


def _reparse_if_changed(folder: Folder) -> None:
    """Only parsing finds the files that it reads or misses, so they can't be the rule's inputs."""
    parsed = folder.find(ParseFacts)
    if parsed and any(content_digest(path) != then for path, then in parsed.files.items()):
        folder.invalidate("parse")


def _prior_digests(run: Run, kernel: str, target: str) -> tuple[str, ...]:
    """This folder's own tables change with every run, and so don't count."""
    folders = [folder for folder in run.config.priors if folder.resolve() != run.workspace.results]
    pattern = f"{kernel}/{target_class(target).kind}*/*.parquet"
    return tuple(file_digest(table) for folder in folders for table in sorted(folder.glob(pattern)))
