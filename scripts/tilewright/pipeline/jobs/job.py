"""One job of the graph, and what its stage function can look up from the jobs before it."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from tilewright.backends import target_class
from tilewright.backends.interface.target import Target
from tilewright.export.origin import Origin, contents_by_name, users_file
from tilewright.pipeline.fingerprints import PACKAGE, digest
from tilewright.pipeline.graph import has_architectures
from tilewright.pipeline.jobs.provenance import KernelProvenance, TargetProvenance, metadata
from tilewright.pipeline.receipts import ParseFacts, ProbeFacts
from tilewright.pipeline.requests import (
    AgainstRequest,
    ConfigFile,
    Inputs,
    ParseRequest,
    SearchRequest,
    Versions,
)
from tilewright.pipeline.workspace import Folder, Workspace
from tilewright.problem.macros import at_architecture
from tilewright.problem.spec import AgainstSpec, KernelSpec
from tilewright.records.files import ABSENT
from tilewright.records.layout import TargetFiles
from tilewright.records.places import Places
from tilewright.records.rows import Row

# A killed job's processes don't all end at once. A death is blamed on the kernel only after this.
GRACE_SECONDS = 0.5


@dataclass(frozen=True)
class Job:
    workspace: Workspace
    kernel: str = ""
    target: str = ""
    round: int = 0
    shard: int = 0
    cores: int = 1
    group: str = ""  # of kernels that share a device
    with_report: bool = True  # It can take seconds to measure, and only the report shows it.

    @property
    def results(self) -> Path:
        return self.workspace.results

    @property
    def folder(self) -> Folder:
        return self.workspace.folder(self.kernel, self.target, self.group)

    @property
    def files(self) -> TargetFiles:
        return self.workspace.files(self.kernel, self.target)

    @property
    def _kernel_folder(self) -> Folder:
        return self.workspace.folder(self.kernel)

    @cached_property
    def ir_target(self) -> str:
        """As `Graph.ir_target`."""
        may_differ = has_architectures(self.target)
        is_own = may_differ and self._kernel_folder.read(ParseRequest).by_architecture
        return self.target if is_own else ""

    @property
    def ir_folder(self) -> Folder:
        return self.workspace.folder(self.kernel, self.ir_target)

    @cached_property
    def spec(self) -> KernelSpec:
        spec, parsed = self._kernel_folder.read(KernelSpec), self.ir_folder.find(ParseFacts)
        if parsed and parsed.notes.scalars:
            spec = replace(spec, scalars={**spec.scalars, **parsed.notes.scalars})
        if not self.ir_target:
            return spec
        return at_architecture(spec, self.machine.source_architecture[1])

    @cached_property
    def places(self) -> Places:
        """Names files from the folder of the kernel's source."""
        file = self.workspace.folder().find(ConfigFile)
        folders = [(file.config if file else self.results).parent, PACKAGE.parent, Path(sys.prefix)]
        if not (spec := self._kernel_folder.find(KernelSpec)):
            return Places(self.results, self.results, tuple(folders))
        folders += [*spec.include, *(a.file.parent for a in spec.arrays.values() if a.file)]
        return Places(self.results, users_file(spec).parent, tuple(folders))

    @property
    def origin(self) -> Origin:
        """The source's own hash is from the start of the run, like the config's."""
        asked, parsed = self._kernel_folder.read(Origin), self.parsed
        others = {path: then for path, then in parsed.files.items() if path != self.spec.source}
        files = {self.places.remember(path): then for path, then in others.items()}
        return replace(asked, files=files | dict(asked.files), architectures=parsed.architectures)

    @cached_property
    def inputs(self) -> Inputs:
        return self._kernel_folder.read(Inputs)

    @cached_property
    def search(self) -> SearchRequest:
        return self.folder.read(SearchRequest)

    @cached_property
    def against(self) -> AgainstSpec | None:
        return (self.folder.find(AgainstRequest) or AgainstRequest()).spec

    @cached_property
    def parsed(self) -> ParseFacts:
        return self.ir_folder.read(ParseFacts)

    @cached_property
    def probed(self) -> ProbeFacts | None:
        """None where probing failed."""
        return self.workspace.folder(target=self.target).find(ProbeFacts)

    @cached_property
    def machine(self) -> Target:
        probed = self.workspace.folder(target=self.target).read(ProbeFacts)
        return target_class(self.target)(**probed.target)

    @property
    def _sources(self) -> dict[str, str]:
        """A hash of each file that was read. Empty where parsing failed."""
        tried = parsed.files if (parsed := self.ir_folder.find(ParseFacts)) else {}
        return {str(path): then for path, then in tried.items() if then != ABSENT}

    @property
    def _problem_key(self) -> str:
        """Changes with the kernel, its headers, its config entry or its inputs. Holds no path."""
        folder = self._kernel_folder
        entry = {**folder.read(Origin).entry, "planner": folder.read(KernelSpec).planner}
        return digest(entry, contents_by_name(self._sources), asdict(self.inputs))

    @property
    def journal_key(self) -> str:
        """Measurements with one key are comparable: the same problem, code and machine."""
        machine = self.probed and (self.probed.target, self.probed.toolchain)
        return digest(self._problem_key, asdict(self.workspace.folder().read(Versions)), machine)

    @property
    def provenance(self) -> list[object]:
        """The records that each of this job's tables carries, with no absolute path."""
        parts: list[object] = [self.workspace.folder().read(Versions)]
        if self.kernel:
            parts.append(KernelProvenance(self.kernel, self._sources))
        if self.target:
            parts.append(self._target_provenance())
        return self.places.scrub(parts)

    def _target_provenance(self) -> TargetProvenance:
        entry = self._kernel_folder.read(Origin).entry
        problem = entry, self._problem_key, self.inputs
        if not (probed := self.probed):
            return TargetProvenance(*problem, None, None, "", ())
        flags = probed.relaxed_flags if entry["relaxed"] else probed.strict_flags
        return TargetProvenance(*problem, probed.target, probed.toolchain, probed.compiler, flags)

    def publish(self, path: Path, row_type: type[Row], rows: Iterable[Row]) -> None:
        """Writes a table that may be passed on, so with no absolute path."""
        from tilewright.records.tables import write_table

        write_table(path, row_type, map(self.places.scrub, rows), metadata(*self.provenance))

    def say(self, message: str) -> None:
        """Progress goes to the terminal, and to the job's log."""
        subject = " on ".join(filter(None, [self.kernel or self.group, self.target]))
        line = f"{subject}: {message}\n" if subject else f"{message}\n"
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):  # A closed pipe or a full disk must not fail a kernel here.
                os.write(stream.fileno(), line.encode(errors="replace"))
