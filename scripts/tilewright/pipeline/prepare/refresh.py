"""Brings `.work/` in line with a run before Snakemake looks at it, so that the right jobs rerun.

Snakemake reruns a job whose request changed, or whose receipt is gone. Paths in a request are
relative to the results folder.
"""

from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from platform import python_version_tuple
from typing import Any

from tilewright.diagnostics import ToolError
from tilewright.export.origin import origin_of, with_paths
from tilewright.pipeline.fingerprints import file_digest, report_code_digest, tuning_code_digest
from tilewright.pipeline.groups import refresh_group
from tilewright.pipeline.jobs.outcomes import read_outcomes
from tilewright.pipeline.prepare.origins import (
    has_current_winner,
    input_digests,
    outdated_left_out,
    refresh_origins,
)
from tilewright.pipeline.prepare.repair import mend
from tilewright.pipeline.prepare.run import Run
from tilewright.pipeline.workspace import DOUBTED, WORK, read_receipt, work_folder, write_json
from tilewright.problem.spec import KernelSpec
from tilewright.records.files import content_digest
from tilewright.records.layout import ir_path, original_path
from tilewright.records.ledger import Ledger
from tilewright.records.places import located, relative
from tilewright.records.tables import table_state

_LIBRARIES = ("libclang-ng", "highspy", "pulp", "numpy")
_PARSED_WITH = ("source", "entry", "include", "define", "mechanism", "macros")


def write_requests(run: Run, *, is_rehearsal: bool) -> None:
    """Into the current folder's `.work/`. A rehearsal only reads the results folder."""
    mend(run)
    if not is_rehearsal:
        refresh_origins(run)
        _write_texts(run)
    versions = {name: version(name) for name in _LIBRARIES}
    versions["python"] = ".".join(python_version_tuple()[:2])
    write_json(WORK / "code.json", {"code": tuning_code_digest(), "libraries": versions})
    for name in run.targets:
        _refresh_target(name, run)
    for kernel in run.kernels:
        _refresh_kernel(run.config.kernels[kernel], run)
    search = {"budget": asdict(run.budget), "shards": run.graph.shards}
    search |= {"strategy": run.config.strategy}
    search |= {"priors": [relative(folder, run.results) for folder in run.config.priors]}
    for kernel, name in run.graph.pairs:
        priors = {"prior_tables": _prior_digests(run, kernel, name)}
        write_json(work_folder(kernel, name) / "search.json", search | priors)
        _refresh_pair(run, kernel, name)
    for name in run.graph.groups:
        refresh_group(run.config.sharing[name], list(run.targets))
    summary = {"kernels": list(run.config.kernels), "outdated": outdated_left_out(run)}
    write_json(WORK / "summary.json", summary)
    write_json(WORK / "report.json", report_code_digest())
    write_json(WORK / "origin.json", {"config": relative(run.config_file, run.results)})


def _write_texts(run: Run) -> None:
    """What jobs read and no rule depends on, and the kernels that are in no file of the user's."""
    for spec in map(run.config.kernels.__getitem__, run.kernels):
        origin = origin_of(spec, run.config_file, run.results)
        origin = replace(origin, inputs=input_digests(spec))
        write_json(work_folder(spec.name) / "origin.json", asdict(origin))
        if spec.source_text is not None:
            folder = run.results / spec.name
            Ledger(folder).update({spec.source.relative_to(folder).as_posix(): spec.source_text})
    for kernel, target in run.graph.pairs:
        if run.graph.reading(kernel, target) != (kernel, target):
            _drop_own_reading(run.results, kernel, target)


def _drop_own_reading(results: Path, kernel: str, target: str) -> None:
    """The kernel no longer tests the architecture."""
    if table_state(ir := ir_path(results, kernel, target)) in ("whole", "damaged"):
        original = original_path(results, kernel, target)
        Ledger(original.parent).write({}, drop=[original.name])
        ir.unlink()
    for stage in ("parse", "reference"):
        (work_folder(kernel, target) / f"{stage}.done").unlink(missing_ok=True)


def _refresh_target(name: str, run: Run) -> None:
    """A cluster's nodes can't be seen from here, so a change in what is asked of them counts."""
    folder, target = work_folder(target=name), run.targets[name]
    request: dict[str, Any] = {"target": target and asdict(target), "asked": dict(run.means.probe)}
    with suppress(ToolError):  # A login node may have no compiler.
        request["toolchain"] = target and target.toolchain()
    request["settings"] = dict(run.settings[name])
    write_json(folder / "machine.json", request)
    if (folder / DOUBTED).exists():
        (folder / "probe.done").unlink(missing_ok=True)
        (folder / DOUBTED).unlink()
    _retry_failed(folder)


def _refresh_kernel(spec: KernelSpec, run: Run) -> None:
    folder = work_folder(spec.name)
    fields = with_paths(asdict(spec), lambda path: relative(path, run.results))
    source = {key: fields[key] for key in _PARSED_WITH}
    source["text"] = spec.source_text or content_digest(spec.source)
    source["by_architecture"] = spec.name in run.graph.by_architecture
    if spec.mechanism:
        with suppress(PackageNotFoundError):
            source["cantera"] = version("cantera")
    write_json(folder / "source.json", source)
    write_json(folder / "spec.json", fields)
    write_json(folder / "inputs.json", {"seed": run.config.seed, "files": input_digests(spec)})
    _reparse_if_changed(folder, run.results)
    _retry_failed(folder)


def _refresh_pair(run: Run, kernel: str, target: str) -> None:
    folder = work_folder(kernel, target)
    if any(outcome.has_failed for outcome in read_outcomes(kernel, target)):
        (folder / "plan.done").unlink(missing_ok=True)  # The whole search is taken up again.
    if not has_current_winner(run, kernel, target):
        (folder / "select.done").unlink(missing_ok=True)
    _reparse_if_changed(folder, run.results)
    _retry_failed(folder)


def _retry_failed(folder: Path) -> None:
    """The cause may lie in something that no request names: a missing header, a full disk."""
    for path in folder.glob("*.done"):
        if read_receipt(path).failure:
            path.unlink()


def _reparse_if_changed(folder: Path, results: Path) -> None:
    """Only parsing finds the files that it reads or misses, so they can't be the rule's inputs."""
    tried = read_receipt(folder / "parse.done").facts.get("files", {})
    if any(content_digest(located(name, results)) != then for name, then in tried.items()):
        (folder / "parse.done").unlink()


def _prior_digests(run: Run, kernel: str, target: str) -> list[str]:
    """This folder's own tables change with every run, and so don't count."""
    folders = [folder for folder in run.config.priors if folder.resolve() != run.results]
    pattern = f"{kernel}/{target.partition(':')[0]}*/*.parquet"
    return [file_digest(table) for folder in folders for table in sorted(folder.glob(pattern))]
