"""One job of the graph, and what its stage function can look up from the jobs before it."""

import json
import os
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tilewright.config.spec import KernelSpec, from_json
from tilewright.pipeline.fingerprints import digest
from tilewright.pipeline.workspace import CACHE, RESULTS, WORK, read_json, read_receipt, work_folder
from tilewright.records.layout import TargetFiles
from tilewright.targets import CpuTarget, CudaTarget, DspTarget, Target
from tilewright.tune.rounds import Budget

_KINDS: dict[str, type[Target]] = {"cpu": CpuTarget, "cuda": CudaTarget, "dsp": DspTarget}


class WrongNode(Exception):
    """The job landed on another kind of machine than the probe did. Another node may suit."""

    def __init__(self, found: str, probed: str) -> None:
        super().__init__(
            f"{socket.gethostname()} has {found}, but the sweep was planned for {probed}. "
            "Give probe, benchmark and select the same resources, on one kind of node."
        )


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
        return from_json(json.dumps(fields))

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
        return dict(read_receipt(work_folder(self.kernel) / "parse.done").facts)

    @cached_property
    def probed(self) -> dict[str, Any]:
        """Empty where probing failed."""
        return dict(read_receipt(work_folder(target=self.target) / "probe.done").facts)

    @property
    def machine(self) -> Target:
        return _KINDS[self.target.partition(":")[0]](**self.probed["target"])

    @property
    def problem_key(self) -> str:
        """Changes with the kernel, its headers, its config entry or its inputs. Holds no path."""
        spec = self.request("spec") | {"source": self.request("source")["digest"], "include": None}
        spec["arrays"] = {name: array | {"file": None} for name, array in spec["arrays"].items()}
        return digest(spec, sorted(self.parsed.get("files", {}).values()), self.request("inputs"))

    @property
    def journal_key(self) -> str:
        """Measurements with one key are comparable: the same problem, code and machine."""
        machine = self.probed.get("target"), self.probed.get("toolchain")
        return digest(self.problem_key, read_json(WORK / "code.json"), machine)

    @property
    def provenance(self) -> dict[str, Any]:
        origin: dict[str, Any] = read_json(WORK / "code.json")
        if self.kernel:
            origin |= {"kernel": self.kernel, "sources": self.parsed.get("files", {})}
        if self.target:
            spec, probed = self.request("spec"), self.probed
            origin |= {"spec": spec, "config": self.problem_key, "inputs": self.request("inputs")}
            origin |= {"machine": probed.get("target"), "toolchain": probed.get("toolchain")}
            flags = probed.get("flags", {}).get("relaxed" if spec["relaxed"] else "strict", [])
            origin |= {"compiler": probed.get("compiler", ""), "flags": flags}
        return origin

    def say(self, message: str) -> None:
        """Progress goes to the terminal, and to the job's log."""
        subject = " on ".join(filter(None, [self.kernel or self.group, self.target]))
        line = f"{subject}: {message}\n" if subject else f"{message}\n"
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):  # A closed pipe or a full disk must not fail a kernel here.
                os.write(stream.fileno(), line.encode(errors="replace"))
