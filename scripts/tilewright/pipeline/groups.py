"""The private files of groups that share a device: `.work/sharing/GROUP/[TARGET/]`."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from tilewright.config.spec import SharingSpec
from tilewright.pipeline.workspace import (
    RESULTS,
    WORK,
    read_json,
    read_receipt,
    work_folder,
    write_json,
)
from tilewright.records.layout import TargetFiles
from tilewright.records.sharing import arrangements_path, ladder_path, stored_variants


def group_folder(group: str) -> Path:
    return WORK / "sharing" / group


def shared_targets(targets: Iterable[str]) -> list[str]:
    return [target for target in targets if target != "dsp"]


def refresh_group(group: SharingSpec, targets: Sequence[str]) -> None:
    """Marks what must run again: what failed, was asked otherwise, or has lost its files."""
    folder = group_folder(group.name)
    request = asdict(group) | {"kernels": list(group.kernels)}
    if read_json(folder / "group.json") != request:
        for receipt in folder.glob("*/corun.done"):
            receipt.unlink()
    write_json(folder / "group.json", request)
    for target in shared_targets(targets):
        receipt = folder / target / "corun.done"
        planned = arrangements_path(RESULTS, group.name, target).exists()
        if read_receipt(receipt).failure or not planned:
            receipt.unlink(missing_ok=True)
        for kernel in group.kernels:
            files = TargetFiles(RESULTS, kernel, target)
            if not (ladder_path(files).exists() and stored_variants(files).exists()):
                (work_folder(kernel, target) / "ladder.done").unlink(missing_ok=True)
