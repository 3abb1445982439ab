"""Brings `.work/` in line with a run before Snakemake looks at it, so that the right jobs rerun.

Snakemake reruns a job whose request changed, or whose receipt is gone.
"""

import json
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from platform import python_version_tuple
from typing import Any

from tilewright.config.spec import KernelSpec, to_json
from tilewright.diagnostics import ToolError
from tilewright.pipeline.fingerprints import file_digest, report_code_digest, tuning_code_digest
from tilewright.pipeline.groups import refresh_group
from tilewright.pipeline.run import Run
from tilewright.pipeline.workspace import (
    DOUBTED,
    RESULTS,
    WORK,
    read_json,
    read_receipt,
    work_folder,
    write_json,
)
from tilewright.records.files import write_text
from tilewright.records.layout import TargetFiles
from tilewright.targets.probe import toolchain_identity

_LIBRARIES = ("libclang-ng", "highspy", "pulp", "numpy")
_PARSED_WITH = ("source", "entry", "include", "define", "mechanism", "macros")


def write_requests(run: Run) -> None:
    versions = {name: version(name) for name in _LIBRARIES}
    versions["python"] = ".".join(python_version_tuple()[:2])
    write_json(WORK / "code.json", {"code": tuning_code_digest(), "libraries": versions})
    write_json(WORK / "origin.json", {"config": str(run.config_file)})
    for name in run.targets:
        _refresh_target(name, run)
    for kernel in run.kernels:
        _refresh_kernel(run.config.kernels[kernel], run.config.seed)
    search = {"budget": asdict(run.budget), "shards": run.graph.shards}
    search |= {"strategy": run.config.strategy, "priors": list(map(str, run.config.priors))}
    for kernel, name in run.graph.pairs:
        write_json(work_folder(kernel, name) / "search.json", search)
        _refresh_pair(kernel, name)
    for name in run.graph.groups:
        refresh_group(run.config.sharing[name], list(run.targets))
    left_out = [spec for spec in run.config.kernels.values() if spec.name not in run.kernels]
    outdated = [spec.name for spec in left_out if _has_changed(spec, run.config.seed)]
    write_json(WORK / "summary.json", {"kernels": list(run.config.kernels), "outdated": outdated})
    write_json(WORK / "report.json", report_code_digest())
    if not (RESULTS / "figures").exists():
        (WORK / "report.done").unlink(missing_ok=True)


def _refresh_target(name: str, run: Run) -> None:
    """A cluster's nodes can't be seen from here, so a change in what is asked of them counts."""
    folder, target = work_folder(target=name), run.targets[name]
    request: dict[str, Any] = {"target": target and asdict(target), "asked": dict(run.means.probe)}
    with suppress(ToolError):  # A login node may have no compiler.
        request["toolchain"] = target and toolchain_identity(target)
    if name == "cpu":
        request["settings"] = dict(run.config.cpu)
    write_json(folder / "machine.json", request)
    if (folder / DOUBTED).exists():
        (folder / "probe.done").unlink(missing_ok=True)
        (folder / DOUBTED).unlink()
    _retry_failed(folder)


def _kernel_requests(spec: KernelSpec, seed: int) -> dict[Path, Any]:
    folder, fields = work_folder(spec.name), json.loads(to_json(spec))
    source = {key: fields[key] for key in _PARSED_WITH}
    files = {name: file_digest(array.file) for name, array in spec.arrays.items() if array.file}
    return {
        folder / "source.json": source | {"digest": file_digest(spec.source)},
        folder / "spec.json": fields,
        folder / "inputs.json": {"seed": seed, "files": files},
    }


def _refresh_kernel(spec: KernelSpec, seed: int) -> None:
    folder, text = work_folder(spec.name), spec.source_text
    if text is not None and not (
        spec.source.exists() and spec.source.read_bytes() == text.encode()
    ):
        write_text(spec.source, text)
    for path, request in _kernel_requests(spec, seed).items():
        write_json(path, request)
    if _header_changed(spec.name):
        (folder / "parse.done").unlink()
    _retry_failed(folder)


def _refresh_pair(kernel: str, target: str) -> None:
    folder = work_folder(kernel, target)
    if read_receipt(folder / "select.done").failure:
        (folder / "plan.done").unlink(missing_ok=True)
    if not any(TargetFiles(RESULTS, kernel, target).best.glob("*")):
        (folder / "select.done").unlink(missing_ok=True)
    _retry_failed(folder)


def _retry_failed(folder: Path) -> None:
    """The cause may lie in something that no request names: a missing header, a full disk."""
    for path in folder.glob("*.done"):
        if read_receipt(path).failure:
            path.unlink()


def _header_changed(kernel: str) -> bool:
    """Only parsing finds the headers, so they can't be among the rule's inputs."""
    read = read_receipt(work_folder(kernel) / "parse.done").facts.get("files", {})
    return any(file_digest(Path(path)) != then for path, then in read.items())


def _has_changed(spec: KernelSpec, seed: int) -> bool:
    requests = _kernel_requests(spec, seed).items()
    return _header_changed(spec.name) or any(read_json(path) != now for path, now in requests)
