"""The code that is stored for one kernel on one device, and the choice among it for a call.

    CACHE/kernels/NAME-KEY/KIND-BYTES-TIME/     laid out like `best/`, and never changed
    CACHE/kernels/NAME-KEY/results/             where `tune` works, unless it is given a folder

KEY is a hash of the source, the options, the device's model and Tilewright's own code. BYTES are
those of the arrays that the entry was made for.
"""

import json
import os
import re
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from math import log
from pathlib import Path
from typing import NamedTuple, cast

from tilewright.api.calls import Call
from tilewright.api.code import Code
from tilewright.api.orders import Kind
from tilewright.api.shortcuts import Shortcuts
from tilewright.backends.interface.memory import Memory
from tilewright.diagnostics import UserError
from tilewright.export.call import Misfit, Start, TunedKernel, overlap
from tilewright.export.loading import checked_manifest, unbuilt
from tilewright.export.origin import stored_origin
from tilewright.export.staleness import change_in
from tilewright.launcher.manifest import MANIFEST, read_manifest
from tilewright.pipeline.fingerprints import tuning_code_digest
from tilewright.records.files import content_digest, repr_digest, write_text
from tilewright.records.layout import TargetFiles, captured_folder
from tilewright.records.measurements import GENERAL_VARIANT, ORIGINAL_VARIANT
from tilewright.records.places import Places
from tilewright.workers.user_cache import KERNELS

Outcome = tuple[str, str]  # `last_path` and `last_code`
CODE_KEY = "code.key"  # beside a captured call: the `Code.key` that it was made with

_FILES = "files.json"  # in an entry: a hash of each file that was read or looked for
_NAME = re.compile(r"(winner|first|open|general)-(\d+)-(\d+)")
_MOST_WINNERS = 16
# A pick that was planned for far smaller arrays is planned again, once that can matter.
_MOST_GROWTH, _BYTES_THAT_MATTER = 64, 1 << 20

_release = cache(tuning_code_digest)


@dataclass
class Entry:
    best: Path
    kind: Kind
    bytes: int
    made: int

    @cached_property
    def kernel(self) -> TunedKernel | None:
        """None if it is damaged, or another process has deleted it."""
        with suppress(UserError, OSError):
            return unbuilt(self.best, checked_manifest(self.best))
        return None

    def rank(self, call_bytes: int) -> tuple[bool, float, int]:
        distance = abs(log((call_bytes + 1) / (self.bytes + 1))) if self.bytes >= 0 else -1
        return self.kind != "winner", distance, -self.made

    def is_outgrown(self, call_bytes: int) -> bool:
        most = max(_MOST_GROWTH * self.bytes, _BYTES_THAT_MATTER)
        return self.kind in ("first", "open") and call_bytes > most


class Found(NamedTuple):
    kernel: TunedKernel
    start: Start
    kind: Kind

    @property
    def outcome(self) -> Outcome:
        if self.kind == "winner":
            return self.start.path, "winner"
        is_general = self.kernel.device.winner.variant == GENERAL_VARIANT
        return "general" if is_general else "tuned", "first pick"


class Shelf:
    def __init__(
        self, code: Code, target: str, memory: Memory, results: Path | None, cache: Path
    ) -> None:
        self.code, self.target, self.memory, self.results = code, target, memory, results
        key = repr_digest(code, target, memory.model, _release())
        self.folder = cache / KERNELS / f"{code.name}-{key}"
        self.shortcuts = Shortcuts[Outcome]()
        self._entries: list[Entry] = []

    def refresh(self) -> None:
        """Finds what any process has stored since, and drops what a header has outdated."""
        known = {(entry.best, entry.made): entry for entry in self._entries}
        found = [*self._in_results(), *self._in_cache()]
        entries = [known.get((entry.best, entry.made), entry) for entry in found]
        # A results folder is read now, as another tuning may replace what it holds.
        entries = [entry for entry in entries if entry.bytes >= 0 or entry.kernel]
        if entries != self._entries:
            self._entries = entries
            self.shortcuts.forget()
        with suppress(OSError):
            os.utime(self.folder)  # The cache deletes what was used longest ago.

    def find(self, call: Call) -> Found | Kind:
        """The code for this call, or else the kind of entry that it needs."""
        size, general, plain = call.bytes(), None, None
        wanted: Kind = "first"
        for entry in sorted(self._entries, key=lambda entry: entry.rank(size)):
            if entry.is_outgrown(size) or not (kernel := entry.kernel):
                continue
            launch = call.launch(kernel.signature.local_bytes(call.arguments))
            try:
                start = kernel.start(call.arguments, call.named, launch)
            except Misfit:
                continue
            if start.path == "tuned" and entry.kind != "general":
                found = Found(kernel, start, entry.kind)
                if found.outcome[0] == "tuned":
                    return found
                plain = plain or found  # Nothing could be planned for its call, which was odd.
            if entry.kind in ("winner", "general"):  # Only they have checked the general version.
                general = general or Found(kernel, start, entry.kind)
            if entry.kind in ("winner", "open") or overlap(start.spans, kernel.interface.written):
                wanted = "general"
            elif entry.kind == "first" and wanted == "first":
                wanted = "open"
        return plain or (general if general and wanted == "general" else wanted)

    def add(self, staged: Path, kind: Kind, call_bytes: int, files: Mapping[Path, str]) -> None:
        """Moves in a folder that is laid out like `best/`."""
        write_text(staged / _FILES, json.dumps({str(path): it for path, it in files.items()}))
        staged.rename(self.folder / f"{kind}-{call_bytes}-{time.time_ns()}")
        winners = sorted((it for it in self._in_cache() if it.kind == "winner"), key=_age)
        for old in winners[_MOST_WINNERS:]:
            shutil.rmtree(old.best, ignore_errors=True)
        self.refresh()

    def build_winners(self) -> None:
        """Now, so that no later process has to."""
        for entry in self._entries:
            if entry.kind == "winner" and entry.kernel:
                entry.kernel.device.build_all()

    def _in_cache(self) -> list[Entry]:
        names = (_NAME.fullmatch(path.name) for path in sorted(self.folder.glob("*")))
        found = (
            Entry(self.folder / it[0], cast(Kind, it[1]), int(it[2]), int(it[3]))
            for it in names
            if it
        )
        return [entry for entry in found if _is_current(entry.best)]

    def _in_results(self) -> list[Entry]:
        """It may have been tuned elsewhere since the call was captured."""
        if self.results:
            files = TargetFiles(self.results, self.code.name, self.target)
            with suppress(UserError, OSError):
                key = (captured_folder(self.results, self.code.name) / CODE_KEY).read_text()
                made = (files.best / MANIFEST).stat().st_mtime_ns
                if key == self.code.key and _is_made_of(self.code, files) and not change_in(files):
                    return [Entry(files.best, kind_of_tuned(files), -1, made)]
        return []


def kind_of_tuned(files: TargetFiles) -> Kind:
    """A baseline that no variant has raced must not take the place of the first pick."""
    winners = read_manifest(files.best).winners
    if any(version.source for winner in winners for version in winner.versions):
        return "winner"
    from tilewright.records.tables import read_columns  # It would slow every start.

    tried = set(read_columns(files.measurements, ["variant"])["variant"].to_pylist())
    return "winner" if tried - {GENERAL_VARIANT, ORIGINAL_VARIANT} else "general"


def _is_made_of(code: Code, files: TargetFiles) -> bool:
    """The key names no folder of headers, and what was captured may have been edited since."""
    if not (origin := stored_origin(files.best)):
        return False
    entry, macros = origin.entry, origin.entry["macros"] or {}
    tuned = dict(macros.get("parameters", ()))
    then, now = (
        {name: value for name, value in define if name not in tuned}
        for define in (entry["define"].items(), code.define)
    )
    name = Places(files.results, captured_folder(files.results, code.name)).name
    folders = [folder for folder in entry["include"] if folder != "."]  # less the copy's own
    return (
        origin.files.get(origin.source) == code.digest
        and code.entry in (None, macros.get("entry") or entry["entry"])
        and then == now
        and set(entry["cuda_options"]) == set(code.cuda_options)
        and (code.relaxed or not entry["relaxed"])
        and folders in ([*map(name, code.include)], [*map(name, code.folders)])
    )


def _age(entry: Entry) -> int:
    return -entry.made


def _is_current(best: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        files = json.loads((best / _FILES).read_bytes())
        return all(content_digest(Path(path)) == then for path, then in files.items())
    return False
