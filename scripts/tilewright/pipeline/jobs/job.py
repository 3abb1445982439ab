"""One job of the graph, and what its stage function can look up from the jobs before it."""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tilewright.backends import target_class
from tilewright.backends.interface.target import Target
from tilewright.export.origin import Origin, contents_by_name, users_file
from tilewright.pipeline.fingerprints import PACKAGE, digest
from tilewright.pipeline.graph import reads_own_text
from tilewright.pipeline.workspace import CACHE, RESULTS, WORK, read_json, read_receipt, work_folder
from tilewright.problem.macros import at_architecture
from tilewright.problem.spec import KernelSpec, from_json
from tilewright.records.files import ABSENT
from tilewright.records.layout import TargetFiles
from tilewright.records.places import Places, located
from tilewright.records.rows import Row
from tilewright.tune.search.rounds import Budget


@dataclass(frozen=True)
class Job:
    kernel: str = ""
    target: str = ""
    round: int = 0
    shard: int = 0
    cores: int = 1
    group: str = ""  # of kernels that share a device

    @property
    def folder(self) -> Path:
        return work_folder(self.kernel, self.target)

    @property
    def files(self) -> TargetFiles:
        return TargetFiles(RESULTS, self.kernel, self.target)

    @property
    def cache(self) -> Path:
        return CACHE.absolute()

    def request(self, name: str) -> Any:
        return read_json(work_folder(self.kernel) / f"{name}.json")

    @cached_property
    def spec(self) -> KernelSpec:
        fields = self.request("spec")
        fields["scalars"] |= self.parsed.get("scalars", {})
        stored = asdict(from_json(json.dumps(fields)))
        spec = from_json(json.dumps(stored, default=lambda path: str(located(path, Path.cwd()))))
        if not self.reading.target:
            return spec
        return at_architecture(spec, self.machine.source_architecture[1])

    @cached_property
    def reading(self) -> "Job":
        """Whose IR and original this job uses: its kernel's, unless that tests the architecture."""
        is_own = reads_own_text(self.target) and self.request("source").get("by_architecture")
        return Job(self.kernel, self.target if is_own else "")

    @cached_property
    def places(self) -> Places:
        """Names files from the folder of the kernel's source."""
        results = Path.cwd()
        config = located((read_json(WORK / "origin.json") or {}).get("config", "."), results)
        folders = [config.parent, PACKAGE.parent, Path(sys.prefix)]
        if not (self.kernel and (fields := self.request("spec"))):
            return Places(results, results, tuple(folders))
        spec = from_json(json.dumps(fields))
        folders += [located(folder, results) for folder in spec.include]
        folders += [located(a.file, results).parent for a in spec.arrays.values() if a.file]
        return Places(results, located(users_file(spec), results).parent, tuple(folders))

    @property
    def origin(self) -> Origin:
        """The source's own hash is from the start of the run, like the config's."""
        asked = Origin(**self.request("origin"))
        paths = {located(name, Path.cwd()): then for name, then in self.parsed["files"].items()}
        paths.pop(self.spec.source, None)
        files = {self.places.remember(path): then for path, then in paths.items()}
        architectures = self.parsed.get("architectures", {})
        return replace(asked, files=files | dict(asked.files), architectures=architectures)

    @property
    def seed(self) -> int:
        return int(self.request("inputs")["seed"])

    @cached_property
    def search(self) -> dict[str, Any]:
        return dict(read_json(self.folder / "search.json"))

    @property
    def limits(self) -> Budget:
        return Budget(**self.search["budget"])

    @property
    def budget(self) -> int:
        return self.limits.variants

    @cached_property
    def parsed(self) -> dict[str, Any]:
        """Empty where parsing failed."""
        return dict(read_receipt(self.reading.folder / "parse.done").facts)

    @cached_property
    def probed(self) -> dict[str, Any]:
        """Empty where probing failed."""
        return dict(read_receipt(work_folder(target=self.target) / "probe.done").facts)

    @property
    def machine(self) -> Target:
        return target_class(self.target)(**self.probed["target"])

    @property
    def sources(self) -> dict[str, str]:
        """A hash of each file that was read."""
        tried, results = self.parsed.get("files", {}), Path.cwd()
        return {str(located(name, results)): then for name, then in tried.items() if then != ABSENT}

    @property
    def problem_key(self) -> str:
        """Changes with the kernel, its headers, its config entry or its inputs. Holds no path."""
        entry = self.request("origin")["entry"] | {"planner": self.request("spec")["planner"]}
        return digest(entry, contents_by_name(self.sources), self.request("inputs"))

    @property
    def journal_key(self) -> str:
        """Measurements with one key are comparable: the same problem, code and machine."""
        machine = self.probed.get("target"), self.probed.get("toolchain")
        return digest(self.problem_key, read_json(WORK / "code.json"), machine)

    @property
    def provenance(self) -> dict[str, Any]:
        origin: dict[str, Any] = read_json(WORK / "code.json")
        if self.kernel:
            origin |= {"kernel": self.kernel, "sources": self.sources}
        if self.target:
            spec, probed = self.request("origin")["entry"], self.probed
            origin |= {"spec": spec, "config": self.problem_key, "inputs": self.request("inputs")}
            origin |= {"machine": probed.get("target"), "toolchain": probed.get("toolchain")}
            flags = probed.get("flags", {}).get("relaxed" if spec["relaxed"] else "strict", [])
            origin |= {"compiler": probed.get("compiler", ""), "flags": flags}
        return origin

    def publish(
        self,
        path: Path,
        row_type: type[Row],
        rows: Iterable[Row],
        provenance: dict[str, Any] | None = None,
    ) -> None:
        """Writes a table that may be passed on, so with no absolute path."""
        from tilewright.records.tables import write_table

        scrub = self.places.scrub
        write_table(path, row_type, map(scrub, rows), scrub(provenance or self.provenance))

    def say(self, message: str) -> None:
        """Progress goes to the terminal, and to the job's log."""
        subject = " on ".join(filter(None, [self.kernel or self.group, self.target]))
        line = f"{subject}: {message}\n" if subject else f"{message}\n"
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):  # A closed pipe or a full disk must not fail a kernel here.
                os.write(stream.fileno(), line.encode(errors="replace"))
