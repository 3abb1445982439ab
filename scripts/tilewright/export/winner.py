"""Writes `best/`: the checked sources of each device model's winner, and a launcher for them."""

import hashlib
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from tilewright.config.binding import bind
from tilewright.config.spec import KernelSpec
from tilewright.emit.program import INCLUDE_DIRECTORY, Program
from tilewright.export.interface import assumptions_of, interface_of
from tilewright.export.launcher import launcher_files
from tilewright.export.launcher_dsp import dsp_launcher_files
from tilewright.export.manifest import (
    MANIFEST,
    WINNER,
    Damaged,
    Manifest,
    Source,
    Winner,
    manifest_text,
    read_winner,
    winner_text,
)
from tilewright.export.spelling import identifier, unused
from tilewright.ir import Kernel
from tilewright.targets import CpuTarget, CudaTarget, DspTarget, Target

_INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)
_KINDS = {CpuTarget: ("cpu", ".cpp"), CudaTarget: ("cuda", ".cu"), DspTarget: ("dsp", ".c")}


def export_winner(
    best: Path,
    kernel: Kernel,
    spec: KernelSpec,
    target: Target,
    general: Program,
    tuned: Program | None,
    variant: str,
) -> None:
    """Puts this device's winner in `best`, beside those of other devices for the same problem.

    `tuned` is None where nothing beat the general mapping or the original.
    """
    staged, retired = (best.with_name(f".{best.name}.{role}") for role in ("new", "old"))
    _recover(best, staged, retired)
    problem = _problem_hash(kernel, spec)
    others = [w for w in _winners_in(best) if w.problem == problem and w.device != target.device]
    gpu = target if isinstance(target, CudaTarget) else None
    kind, suffix = _KINDS[type(target)]
    winner = Winner(
        folder=unused(identifier(target.device).lower()[:64], {other.folder for other in others}),
        problem=problem,
        device=target.device,
        architecture=gpu.architecture if gpu else "",
        measured=gpu.present if gpu else kind == "cpu",
        variant=variant,
        vector_bytes=target.vector_bytes if isinstance(target, CpuTarget) else None,
        general=Source(f"general{suffix}", general.entry, general.launch),
        tuned=Source(f"tuned{suffix}", tuned.entry, tuned.launch) if tuned else None,
        assumes=assumptions_of(bind(kernel, spec), spec, tuned),
    )
    winners = sorted([winner, *others], key=lambda w: (not w.measured, w.folder))
    if kind == "dsp":  # No DSP can be asked for its model, so the latest winner is the default.
        winners = [winner, *others]
    manifest = Manifest(interface_of(kernel, spec, kind), tuple(winners))

    _write(staged / winner.folder, _winner_files(winner, general, tuned))
    for other in others:
        shutil.copytree(best / other.folder, staged / other.folder)
    launcher = (dsp_launcher_files if kind == "dsp" else launcher_files)(manifest)
    _write(staged, {MANIFEST: manifest_text(manifest), **launcher})
    if best.exists():
        best.rename(retired)
    staged.rename(best)
    shutil.rmtree(retired, ignore_errors=True)


def _recover(best: Path, staged: Path, retired: Path) -> None:
    """Clears up after a killed export. One killed between its two renames left no `best`."""
    if retired.exists() and not (best.exists() and any(best.iterdir())):
        retired.replace(best)
    for leftover in (staged, retired):
        shutil.rmtree(leftover, ignore_errors=True)


def _winners_in(best: Path) -> list[Winner]:
    """Not read from the manifest, which Snakemake deletes before it runs a job again."""
    winners = []
    for path in best.glob(f"*/{WINNER}"):
        with suppress(Damaged):  # It must not block a sound winner. A newer format does.
            winners.append(read_winner(path.parent))
    return winners


def _problem_hash(kernel: Kernel, spec: KernelSpec) -> str:
    """Holds no path, since devices on different machines may share one results folder."""
    arrays = sorted((name, array.shape, array.tolerance) for name, array in spec.arrays.items())
    parts = kernel, sorted(spec.scalars.items()), spec.launch, arrays, spec.relaxed
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _winner_files(winner: Winner, general: Program, tuned: Program | None) -> dict[str, str]:
    sources = {winner.general.file: general.source}
    if winner.tuned and tuned:
        sources[winner.tuned.file] = tuned.source
    return sources | _headers("\n".join(sources.values())) | {WINNER: winner_text(winner)}


def _headers(source: str) -> dict[str, str]:
    """Each winner keeps its own copy, as it may outlive the release that it was checked with."""
    headers: dict[str, str] = {}
    wanted = _INCLUDE.findall(source)
    while wanted:
        name = wanted.pop()
        if name not in headers:
            headers[name] = (INCLUDE_DIRECTORY / name).read_text(encoding="utf-8")
            wanted += _INCLUDE.findall(headers[name])
    return headers


def _write(folder: Path, files: Mapping[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode(errors="surrogateescape"))
