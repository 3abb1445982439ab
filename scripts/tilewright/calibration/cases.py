"""A case is one kernel on one GPU: a sample of recorded runs, each with its work."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from tilewright.backends.cuda.model.timing import Launches
from tilewright.backends.cuda.model.work import Numbers, Work
from tilewright.backends.cuda.target import CudaTarget
from tilewright.calibration.kernels import KernelFile, read_kernel_file
from tilewright.calibration.recordings import (
    Recording,
    Run,
    check_parameters,
    filtered,
    read_recordings,
    shuffled,
)
from tilewright.calibration.works import work_or_cause
from tilewright.diagnostics import ConfigError
from tilewright.preprocessor.sources import SUFFIXES
from tilewright.problem.expressions import nearest
from tilewright.tune.formats.truncated_json import read_json
from tilewright.verify.original.reference import Reference
from tilewright.workers.cxx import COMPILE_SECONDS
from tilewright.workers.errors import Crash, Timeout
from tilewright.workers.pool import WorkerPool
from tilewright.workers.worker import Worker

LEAST_RUNS = 3


@dataclass(frozen=True)
class Selection:
    settings: int
    seed: int
    filters: Mapping[str, str]
    kernel: str | None
    device: str | None


@dataclass(frozen=True)
class Case:
    kernel: str
    recording: Recording
    runs: Sequence[Run]
    works: Sequence[Work]
    left_out: int  # runs that were drawn, but could not be built

    @cached_property
    def ms(self) -> Numbers:
        return np.array([run.ms for run in self.runs])

    @cached_property
    def launches(self) -> Launches:
        return Launches(self.works, self.recording.target)


def cases_of(files: Sequence[Path], selection: Selection, cache: Path, jobs: int) -> list[Case]:
    """Each config or T1 file is followed by its recordings. All are read before any is built."""
    pairs = list(_paired(files, selection, cache))
    recorded = {name for *_, recording in pairs for run in recording.runs for name in run.choices}
    for name in selection.filters.keys() - recorded:
        raise ConfigError(f"--where: no recording sets `{name}`", hint=nearest(name, recorded))
    with closing(WorkerPool(jobs, None)) as pool:
        return [_case(*pair, selection, pool) for pair in pairs]


def _paired(
    files: Sequence[Path], selection: Selection, cache: Path
) -> Iterator[tuple[Reference, Recording]]:
    kernels: KernelFile | None = None
    is_kernel = list(map(_describes_kernels, files))
    for path, describes, is_last in zip(files, is_kernel, [*is_kernel[1:], True], strict=True):
        if describes and is_last:
            raise ConfigError(f"{path} is not followed by a recording of its kernel's times")
        if describes:
            kernels = read_kernel_file(path, cache)
            continue
        if not kernels:
            raise ConfigError(f"{path} must come after its kernel's config or T1 file")
        name = kernels.name_for(path, selection.kernel)
        for whole in read_recordings(path, selection.device):
            recording = filtered(whole, selection.filters)
            check_parameters(recording, kernels.specs[name])
            architecture = recording.target.source_architecture[1]
            yield kernels.reference(name, architecture, cache), recording


def _describes_kernels(path: Path) -> bool:
    if not path.is_file():
        raise ConfigError(f"{path} is {'a folder' if path.is_dir() else 'not there'}")
    if path.suffix.lower() in SUFFIXES:
        hint = f"`tilewright init {path}` prints a config for it."
        raise ConfigError(f"{path} is a source, and not a config or a T1 file", hint=hint)
    if path.suffix.lower() != ".json":
        return path.suffix.lower() in (".yaml", ".yml")
    content, _ = read_json(path)
    return isinstance(content, dict) and not {"cache", "results"} & content.keys()


def _case(
    reference: Reference, recording: Recording, selection: Selection, pool: WorkerPool
) -> Case:
    """Further runs are drawn in place of those that can't be built, up to as many again."""
    waiting = shuffled(recording.runs, selection.seed)[: 2 * selection.settings]
    runs, works, causes = list[Run](), list[Work](), list[str]()
    build = partial(_build, reference, recording.target, reference.key)
    while waiting and (wanted := selection.settings - len(runs)):
        drawn, waiting = waiting[:wanted], waiting[wanted:]
        for run, found in zip(drawn, pool.map(build, drawn), strict=True):
            if isinstance(found, str):
                causes.append(f"{run.variant or dict(run.choices)}: {found}")
            else:
                runs.append(run)
                works.append(found)
    if len(runs) < LEAST_RUNS:
        cause = f"only {len(runs)} of its runs can be predicted, and a ranking needs {LEAST_RUNS}"
        raise ConfigError(f"{recording.path}: {cause}", hint="".join(causes[:1]))
    if causes:
        cause = f"{len(causes)} run(s) can't be built and are left out, such as {causes[0]}"
        print(f"warning: {recording.path}: {cause}", file=sys.stderr)
    if guessed := sorted(frozenset().union(*(work.guessed for work in works))):
        cause = f"addresses or branches depend on {', '.join(guessed)}, whose results are made up"
        print(f"warning: {recording.path}: {cause}", file=sys.stderr)
    return Case(reference.spec.name, recording, runs, works, len(causes))


def _build(
    reference: Reference, target: CudaTarget, key: str, worker: Worker, run: Run
) -> Work | str:
    try:
        return worker.call(work_or_cause, reference, run, target, key, seconds=COMPILE_SECONDS)
    except (Crash, Timeout) as error:
        return str(error)
