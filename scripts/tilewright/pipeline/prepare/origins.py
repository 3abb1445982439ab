"""Before a run: keeps each winner's `origin.json` pointed at its config, and compares them."""

from contextlib import suppress
from dataclasses import replace

from tilewright.export.origin import (
    ORIGIN,
    Origin,
    changes_since,
    origin_in_format_1,
    origin_of,
    read_origin,
    stored_origin,
)
from tilewright.launcher.manifest import MANIFEST
from tilewright.pipeline.fingerprints import file_digest
from tilewright.pipeline.jobs.outcomes import known_pairs, read_outcomes
from tilewright.pipeline.jobs.outdated import causes_of
from tilewright.pipeline.prepare.run import Run
from tilewright.problem.spec import KernelSpec
from tilewright.records.ledger import Ledger


def input_digests(spec: KernelSpec) -> dict[str, str]:
    return {name: file_digest(array.file) for name, array in spec.arrays.items() if array.file}


def refresh_origins(run: Run) -> None:
    """A winner of format 1 gets its first, before this run overwrites the facts in `.work/`."""
    for kernel, target in known_pairs(run.workspace):
        best = run.workspace.files(kernel, target).best
        origin = stored = stored_origin(best)
        if not (best / ORIGIN).exists() and (best / MANIFEST).exists():
            with suppress(OSError, ValueError, KeyError, TypeError):
                origin = origin_in_format_1(run.workspace.results, kernel, remember=True)
        if origin and (spec := run.config.kernels.get(kernel)):
            now = origin_of(spec, run.config_file, run.workspace.results)
            if (now.config, now.home) != (origin.config, origin.home):
                origin = replace(origin, config=now.config, home=now.home, config_digest="")
        if origin and origin != stored and (ledger := Ledger(best)).state(ORIGIN) != "foreign":
            ledger.write({} if ledger.is_torn else {ORIGIN: origin.text().encode()})


def has_current_winner(run: Run, kernel: str, target: str) -> bool:
    origin = read_origin(run.workspace.results, run.workspace.files(kernel, target).best)
    spec = run.config.spec(kernel)
    return origin is not None and not changes_since(origin, run.workspace.results, spec)


def outdated_left_out(run: Run) -> dict[str, dict[str, str]]:
    """By `KERNEL/TARGET` and device, why each result that this run leaves alone is out of date."""
    found = {}
    for kernel, target in set(known_pairs(run.workspace)) - set(run.graph.pairs):
        files = run.workspace.files(kernel, target)
        inputs = _changed_inputs(read_origin(run.workspace.results, files.best), run, kernel)
        if causes := causes_of(files, read_outcomes(run.workspace.folder(kernel, target)), inputs):
            found[f"{kernel}/{target}"] = causes
    return found


def _changed_inputs(origin: Origin | None, run: Run, kernel: str) -> str:
    """Its times are then for other data, though the winner is still right."""
    if not (origin and (spec := run.config.kernels.get(kernel))):
        return ""
    changed = [name for name, now in input_digests(spec).items() if origin.inputs.get(name) != now]
    return "; ".join(f"the file of `{name}` has changed" for name in changed)
