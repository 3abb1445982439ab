"""Writes `best/`: the checked sources of each device model's winner, and a launcher for them."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tilewright.backends.interface.target import Target
from tilewright.emit.emitted import Emitted, Tuned
from tilewright.export.interface import assumptions_of, interface_of
from tilewright.export.origin import ORIGIN, Origin, stored_origin
from tilewright.export.staleness import MARK, lost_files, winners_in
from tilewright.ir import Kernel
from tilewright.launcher.functions import sources_of
from tilewright.launcher.manifest import (
    MANIFEST,
    WINNER,
    Damaged,
    Interface,
    Manifest,
    Source,
    Version,
    Winner,
    manifest_text,
    read_manifest,
    winner_text,
)
from tilewright.launcher.spelling import identifier, unused
from tilewright.problem.binding import as_spec, bind
from tilewright.problem.spec import KernelSpec
from tilewright.records.ledger import Ledger

_INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)


def export_winner(
    best: Path,
    kernel: Kernel,
    spec: KernelSpec,
    target: Target,
    general: Emitted,
    versions: Sequence[Tuned],
    origin: Origin | None = None,
) -> None:
    """Puts this device's winner in `best`, beside those of other devices for the same problem.

    Their winners for another problem keep their folders, but leave the manifest and the launcher.
    The first of `versions` is the one for the configured scalars.
    """
    ledger, problem = Ledger(best), _problem_hash(kernel, spec)
    interface, suffix = interface_of(kernel, spec, target.kind), target.suffix
    kept = [other for other in winners_in(best) if other.device != target.device]
    kept = [other for other in kept if not lost_files(ledger, other)]
    earlier = stored_origin(best)
    alike = _tuned_alike(best, interface, earlier, origin)
    if origin and origin.architectures:  # Equal kernels here say nothing of another architecture.
        known = earlier.architectures if earlier and alike else {}
        others = [w for w in kept if w.folder in alike and w.architecture in known]
        origin = replace(origin, architectures={**known, **origin.architectures})
    else:
        others = [w for w in kept if w.folder in alike or w.problem == problem]
    bound = bind(kernel, spec)
    stored = tuple(
        Version(
            one.variant,
            _source(f"tuned{number if number > 1 else ''}{suffix}", one.emitted)
            if one.emitted
            else None,
            assumptions_of(bound, spec, one.emitted),
            one.tuned_at,
        )
        for number, one in enumerate(versions, 1)
    )
    winner = Winner(
        folder=unused(identifier(target.device).lower()[:64], {other.folder for other in kept}),
        problem=problem,
        device=target.device,
        architecture=target.source_architecture[0],
        measured=target.has_device,
        variant=versions[0].variant,
        vector_bytes=target.host_vector_bytes,
        general=_source(f"general{suffix}", general),
        versions=stored,
    )
    launcher = target.launcher()
    manifest = Manifest(interface, tuple(launcher.ordered(winner, others)))
    own = _winner_files(
        winner, [general, *(one.emitted for one in versions if one.emitted)], target.headers
    )
    files = {f"{winner.folder}/{name}": text for name, text in own.items()}
    files |= launcher(manifest, origin.architectures if origin else {}).files()
    files |= {MANIFEST: manifest_text(manifest)} | ({ORIGIN: origin.text()} if origin else {})
    folders = {other.folder for other in kept}
    replaced = [name for name in ledger.names if name.partition("/")[0] not in folders]
    replaced += [f"{other.folder}/{MARK}" for other in others]
    encoded = {name: text.encode(errors="surrogateescape") for name, text in files.items()}
    ledger.write(encoded, drop=replaced)


def _source(file: str, emitted: Emitted) -> Source:
    return Source(
        file,
        emitted.entry,
        emitted.formula or (as_spec(emitted.launch) if emitted.launch else None),
        emitted.convention,
    )


def stored_versions(best: Path, device: str) -> Iterator[Tuned]:
    """As they were exported, for a winner that they are to join."""
    winner = read_manifest(best).winner_for(device, "")
    for version in winner.versions:
        emitted = None
        if source := version.source:
            text = (best / winner.folder / source.file).read_text("utf-8", "surrogateescape")
            emitted = Emitted(text, source.entry, None, version.assumes, source.launch)
            emitted = replace(emitted, convention=source.convention)
        yield Tuned(version.variant, emitted)


def _tuned_alike(
    best: Path, interface: Interface, earlier: Origin | None, origin: Origin | None
) -> set[str]:
    """The winners' folders, if the sources and the call are the same. The IR may still differ,
    from one release or architecture to the next."""
    with suppress(Damaged):
        if earlier and origin and earlier.is_same_problem(origin):
            manifest = read_manifest(best)
            if manifest.interface == interface:
                return {winner.folder for winner in manifest.winners}
    return set()


def _problem_hash(kernel: Kernel, spec: KernelSpec) -> str:
    """Holds no path, since devices on different machines may share one results folder."""
    arrays = sorted((name, array.shape, array.tolerance) for name, array in spec.arrays.items())
    parts = kernel, sorted(spec.scalars.items()), spec.launch, arrays, spec.relaxed
    defaults = [(p.name, p.default) for p in kernel.parameters if p.default]
    pointers = sorted((n, a.offset) for n, a in spec.arrays.items() if a.offset or a.absent)
    scratch = sorted(name for name, array in spec.arrays.items() if array.scratch)
    later = sorted(spec.derived.items()), defaults, spec.fixed, spec.cuda_options, pointers, scratch
    since_format_1 = filter(None, later)
    return hashlib.sha256(repr((*parts, *since_format_1)).encode()).hexdigest()[:16]


def _winner_files(winner: Winner, codes: Sequence[Emitted], folder: Path | None) -> dict[str, str]:
    sources = {one.file: code.source for one, code in zip(sources_of(winner), codes, strict=True)}
    headers = _headers("\n".join(sources.values()), folder) if folder else {}
    return sources | headers | {WINNER: winner_text(winner)}


def _headers(source: str, folder: Path) -> dict[str, str]:
    """Each winner keeps its own copy, as it may outlive the release that it was checked with."""
    headers: dict[str, str] = {}
    wanted = _INCLUDE.findall(source)
    while wanted:
        name = wanted.pop()
        if name not in headers:
            headers[name] = (folder / name).read_text(encoding="utf-8")
            wanted += _INCLUDE.findall(headers[name])
    return headers
