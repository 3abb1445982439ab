"""Finds the kernels that a results folder has generated `cuda` variants for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tilewright.diagnostics import ConfigError, KernelError
from tilewright.pipeline.graph import Graph
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.receipts import GenerateFacts
from tilewright.pipeline.workspace import Workspace, read_receipt
from tilewright.problem.spec import SharingSpec
from tilewright.records.files import content_digest
from tilewright.records.layout import kernel_behind
from tilewright.tune.gpu_benchmark.pack import can_be_packed

_PLAN_AGAIN = "Give `tilewright pack` the config instead, or plan it again."


@dataclass(frozen=True)
class Planned:
    jobs: Sequence[Job]
    groups: Sequence[SharingSpec]


def planned_in(results: Path, target: str | None, only: Sequence[str]) -> Planned:
    """The folder's last run decides. Without a `target`, that must have had one for `cuda`."""
    workspace = Workspace(results.resolve())
    if not (graph := workspace.folder().find(Graph)):
        cause = f"{results} is not a results folder with its `.work`"
        raise ConfigError(cause, hint="Give `tilewright pack` a config, or such a folder.")
    on_gpus = [name for name in graph.targets if can_be_packed(name)]
    chosen = [name for name in on_gpus if target in (None, name)]
    if len(chosen) > 1:
        raise ConfigError(f"{results} has {', '.join(chosen)}", hint="Choose one with --target.")
    if not chosen:
        raise ConfigError(f"{results} has no variants for `{target or 'cuda'}`", hint=_PLAN_AGAIN)
    names = [name for name in graph.kernels if not only or kernel_behind(name) in only]
    groups = (workspace.folder(group=name).read(SharingSpec) for name in graph.groups)
    return Planned([Job(workspace, name, chosen[0]) for name in names], list(groups))


def require_generated(job: Job) -> None:
    """Raises `KernelError` unless it has variants, made from the files as they are now."""
    folders = job.ir_folder, job.folder, job.workspace.folder(target=job.target)
    failures = (failure for folder in folders for failure in folder.failures().values())
    validated = read_receipt(job.ir_folder.receipt("reference"), job.results)
    if not (job.folder.find(GenerateFacts) and validated and not validated.failure):
        failure = next(failures, None)
        raise KernelError(failure.message if failure else "its variants have not been generated")
    for path, then in job.parsed.files.items():
        if content_digest(path) != then:
            raise KernelError(f"{path} has changed since it was planned", hint=_PLAN_AGAIN)
