"""The private part of a results folder, `.work/`. Jobs run with the results folder as theirs.

    .work/kernels/KERNEL/[TARGET/]     requests (*.json), receipts (*.done), logs, journals
    .work/targets/TARGET/              the same for a target's probe
    .work/places/                      where the user's distant files lie; see `records.places`
    .work/cache/                       binaries, and reference cases until a run ends

A request holds what the user asked of a stage, and is rewritten only when that changes. A receipt
is the last thing that a job writes: what it found, or why the kernel failed. So a failed kernel is
not a failed job, and Snakemake goes on to the report.
"""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tilewright.records.files import write_text
from tilewright.records.places import Places

RESULTS = Path()
WORK = Path(".work")
CACHE = WORK / "cache"
DOUBTED = "doubted"  # in a target's folder: a job met another machine, so the next run probes
# A killed job's processes don't all end at once. A death is blamed on the kernel only after this.
GRACE_SECONDS = 0.5


def work_folder(kernel: str = "", target: str = "") -> Path:
    if kernel:
        return WORK / "kernels" / kernel / target
    return WORK / "targets" / target if target else WORK


def read_json(path: Path) -> Any:
    """None where there is no such file, or where it is damaged and so must be made again."""
    try:
        return json.loads(path.read_bytes()) if path.exists() else None
    except ValueError:
        return None


def write_json(path: Path, content: Any) -> None:
    """Leaves a file alone, with its time stamp, if it says this already."""
    if read_json(path) != content:
        write_text(path, json.dumps(content, indent=1))


@dataclass(frozen=True)
class Failure:
    message: str
    in_config: bool = False  # the config is wrong, not the kernel


@dataclass(frozen=True)
class Receipt:
    facts: Mapping[str, Any] = field(default_factory=dict)
    failure: Failure | None = None


def write_receipt(path: Path, receipt: Receipt) -> None:
    # Snakemake overlooks a newer input whose checksum is unchanged, hence the time.
    write_text(path, json.dumps(asdict(receipt) | {"time": time.time()}, indent=1))


def read_receipt(path: Path) -> Receipt:
    """An empty one where the job has not run."""
    content = read_json(path) or {"facts": {}, "failure": None}
    return Receipt(content["facts"], content["failure"] and Failure(**content["failure"]))


def scrub_log(log: Path, places: Places) -> None:
    """Logs are passed on with the results. In place, as the file may still be open."""
    with suppress(OSError):
        text = log.read_text(encoding="utf-8", errors="replace")
        if (scrubbed := places.scrub(text)) != text:
            log.write_text(scrubbed, encoding="utf-8")
