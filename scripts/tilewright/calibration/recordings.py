"""Reads which settings or variants were timed on which GPU, and draws a sample of them."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tilewright.backends.cuda.model.hardware import device_named, device_names
from tilewright.backends.cuda.target import CudaTarget
from tilewright.diagnostics import ConfigError
from tilewright.problem.expressions import nearest, number_in
from tilewright.problem.macros import names_bearing_on_settings, read_source
from tilewright.problem.spec import KernelSpec
from tilewright.records.files import repr_digest
from tilewright.records.measurements import ORIGINAL_VARIANT, Measurement
from tilewright.records.tables import read_provenance, read_table
from tilewright.tune.formats.recorded import read_results, read_runs

_FILTER = re.compile(r"\s*(\w+)\s*==?\s*(\S.*?)\s*")


@dataclass(frozen=True)
class Run:
    """Of the user's text at a setting of its macros, or of one of our variants."""

    ms: float
    choices: Mapping[str, Any]
    variant: str = ""
    recipe: str = ""  # JSON


@dataclass(frozen=True)
class Recording:
    path: Path
    target: CudaTarget
    runs: Sequence[Run]


def read_recordings(path: Path, device: str | None) -> Iterator[Recording]:
    """One for each GPU that has times. `device` stands in where the file names no known one."""
    if path.suffix.lower() == ".parquet":
        found = _own_runs(path)
    else:
        found = {
            name: [Run(it.ms, it.choices) for it in points if it.ms]
            for name, points in read_runs(path).items()
        }
    if not found:
        raise ConfigError(f"{path} holds no measured time")
    for name, runs in found.items():
        yield Recording(path, _target(path, name, device), runs)


def _own_runs(path: Path) -> dict[str, list[Run]]:
    found = {
        device: [
            Run(row.median_ms, variant.choices, variant.variant, variant.recipe)
            for variant, row in pairs
            if row.median_ms and not row.outdated
        ]
        for device, pairs in read_results(path).items()
    }
    for row in read_table(path.with_name("measurements.parquet"), Measurement):
        if row.variant == ORIGINAL_VARIANT and row.median_ms and not row.outdated:
            found[row.device].append(Run(row.median_ms, {}, ORIGINAL_VARIANT))
    return found


def _target(path: Path, name: str, otherwise: str | None) -> CudaTarget:
    machine = read_provenance(path).get("machine") if path.suffix.lower() == ".parquet" else None
    if machine and machine.get("device") == name:
        if "multiprocessors" not in machine:
            raise ConfigError(f"{path} has times from {name}, and the model is of NVIDIA's GPUs")
        return replace(CudaTarget(**machine), present=False)
    if found := device_named(name):
        return found
    if otherwise is None:
        cause = f"the GPU `{name}` is not known" if name else "it does not name its GPU"
        hint = "Give an NVIDIA GPU or its architecture with --device, such as A100 or sm_86."
        raise ConfigError(f"{path}: {cause}", hint=hint)
    if found := device_named(otherwise):
        return found
    hint = nearest(otherwise, device_names())
    raise ConfigError(f"--device: the GPU `{otherwise}` is not known", hint=hint)


def read_filters(texts: Sequence[str]) -> dict[str, str]:
    filters = {}
    for text in texts:
        if not (found := _FILTER.fullmatch(text)):
            raise ConfigError(f"--where takes NAME=VALUE, not `{text}`")
        filters[found[1]] = found[2]
    return filters


def filtered(recording: Recording, filters: Mapping[str, str]) -> Recording:
    """A filter on a name that the runs don't have lets them all pass."""

    def passes(run: Run) -> bool:
        given = ((run.choices[name], it) for name, it in filters.items() if name in run.choices)
        return all(value in (it, number_in(it)) for value, it in given)

    if not (runs := list(filter(passes, recording.runs))):
        wanted = " and ".join(f"{name}={it}" for name, it in filters.items())
        raise ConfigError(f"{recording.path} has no measured time where {wanted}")
    return replace(recording, runs=runs)


def shuffled(runs: Sequence[Run], seed: int) -> list[Run]:
    """A setting's place depends on itself alone, so all GPUs are judged on the same ones."""
    names = sorted(_varying(runs))
    return sorted(runs, key=lambda it: repr_digest(seed, it.variant, *map(it.choices.get, names)))


def check_parameters(recording: Recording, spec: KernelSpec) -> None:
    if recording.runs[0].variant:
        return
    recorded = recording.runs[0].choices.keys()
    listed = dict(spec.macros.parameters).keys() if spec.macros else set[str]()
    if not recorded & listed:
        raise ConfigError(
            f"{recording.path} sets {', '.join(recorded) or 'nothing'}, "
            f"but `{spec.name}` has none of these as a parameter"
        )
    text = spec.source_text or read_source(spec.source)
    used = {*re.findall(r"\w+", text), *names_bearing_on_settings(spec)}
    for name in sorted(_varying(recording.runs) - used) if '#include "' not in text else ():
        cause = f"{recording.path} varies `{name}`, which {spec.source.name} does not use"
        print(f"warning: {cause}. Pick its value with --where.", file=sys.stderr)


def _varying(runs: Sequence[Run]) -> set[str]:
    first = runs[0].choices
    return {name for run in runs for name, it in run.choices.items() if first.get(name) != it}
