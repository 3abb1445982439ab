"""A results folder, and the records in its private part, `.work/`.

.work/kernels/KERNEL/[TARGET/]     requests (*.json), receipts (*.done), logs, journals
.work/targets/TARGET/              the same for a target's probe
.work/sharing/GROUP/[TARGET/]      and for kernels that share a device
.work/places/                      where the user's distant files lie; see `records.places`
.work/cache/                       binaries, and reference cases until a run ends
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from tilewright.diagnostics import ToolError
from tilewright.export.origin import Origin
from tilewright.pipeline import requests
from tilewright.pipeline.graph import Graph
from tilewright.pipeline.receipts import FACTS, Failure, Receipt
from tilewright.problem.spec import KernelSpec, SharingSpec
from tilewright.records.layout import TargetFiles
from tilewright.records.rows import decode, read_record, write_record

WORK = ".work"

_REQUESTS: dict[type, str] = {
    Graph: "graph.json",
    requests.Versions: "code.json",
    requests.ConfigFile: "origin.json",
    requests.SummaryRequest: "summary.json",
    requests.ReportRequest: "report.json",
    requests.ProbeRequest: "machine.json",
    requests.ParseRequest: "source.json",
    requests.Inputs: "inputs.json",
    requests.SearchRequest: "search.json",
    requests.SizesRequest: "sizes.json",
    requests.AgainstRequest: "against.json",
    KernelSpec: "spec.json",
    Origin: "origin.json",
    SharingSpec: "group.json",
}
_STAGES = {facts: stage for stage, facts in FACTS.items()}

Record = TypeVar("Record")


@dataclass(frozen=True)
class Folder:
    """The private records of a kernel, a target, a pair of them, a group or the whole run."""

    path: Path
    results: Path  # Paths in records are stored relative to it.

    @property
    def earlier_rows(self) -> Path:
        """The journal as it was before a round, for its shards."""
        return self.path / "earlier.parquet"

    def find(self, kind: type[Record], *numbers: int) -> Record | None:
        """A request, or a receipt's facts. None if it is absent or damaged, or the stage failed."""
        if kind in _REQUESTS:
            found = read_record(self.path / _REQUESTS[kind], kind, self.results)
        else:
            receipt = read_receipt(self.receipt(_STAGES[kind], *numbers), self.results)
            found = receipt and receipt.facts
        return found if isinstance(found, kind) else None

    def read(self, kind: type[Record], *numbers: int) -> Record:
        if (found := self.find(kind, *numbers)) is None:
            hint = "Running Tilewright again makes it anew."
            raise ToolError(f"{self.path} lacks its record `{kind.__name__}`", hint=hint)
        return found

    def write(self, request: object) -> None:
        # The order of a config's keys must not decide anything, as a new order reruns nothing.
        is_spec = isinstance(request, KernelSpec)
        write_record(self.path / _REQUESTS[type(request)], request, self.results, sort_keys=is_spec)

    def receipt(self, stage: str, *numbers: int) -> Path:
        """`numbers` are the round and the shard, where the stage has them."""
        return self.path / f"{'-'.join([stage, *map(str, numbers)])}.done"

    def failures(self) -> dict[Path, Failure]:
        receipts = {path: read_receipt(path, self.results) for path in self.path.glob("*.done")}
        return {path: one.failure for path, one in receipts.items() if one and one.failure}

    def invalidate(self, *stages: str) -> None:
        """Makes them run again. A name may be a pattern."""
        for stage in stages:
            for receipt in self.path.glob(f"{stage}.done"):
                receipt.unlink()


@dataclass(frozen=True)
class Workspace:
    results: Path  # absolute, with no links
    scratch: Path | None = None  # A dry run writes here instead, in a copy of `.work/`.

    @property
    def writable(self) -> Path:
        return self.scratch or self.results

    @property
    def work(self) -> Path:
        return self.writable / WORK

    @property
    def cache(self) -> Path:
        return self.work / "cache"

    def folder(self, kernel: str = "", target: str = "", group: str = "") -> Folder:
        if kernel:
            return Folder(self.work / "kernels" / kernel / target, self.results)
        if group:
            return Folder(self.work / "sharing" / group / target, self.results)
        return Folder(self.work / "targets" / target if target else self.work, self.results)

    def files(self, kernel: str, target: str) -> TargetFiles:
        return TargetFiles(self.results, kernel, target)

    def reprobe_flag(self, target: str) -> Path:
        """Exists after a job has met another machine than the probed one."""
        return self.folder(target=target).path / "reprobe"


def read_receipt(path: Path, results: Path) -> Receipt | None:
    """None where the job has not run, or must again as its receipt is damaged or in an old form."""
    receipt: Receipt | None = read_record(path, Receipt, results)
    kind = FACTS.get(path.stem.partition("-")[0])
    if not receipt or receipt.failure or not kind:
        return receipt
    with suppress(TypeError, ValueError):
        return replace(receipt, facts=decode(kind, receipt.facts, results))
    return None
