"""The private files of groups that share a device: `.work/sharing/GROUP/[TARGET/]`."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from tilewright.backends import target_class
from tilewright.backends.interface.divisible import Divisible
from tilewright.pipeline.workspace import WORK, read_json, read_receipt, write_json
from tilewright.problem.spec import SharingSpec


def group_folder(group: str) -> Path:
    return WORK / "sharing" / group


def shared_targets(targets: Iterable[str]) -> list[str]:
    return [target for target in targets if issubclass(target_class(target), Divisible)]


def refresh_group(group: SharingSpec, targets: Sequence[str]) -> None:
    """Marks what must run again: what failed, or was asked otherwise."""
    folder = group_folder(group.name)
    request = asdict(group) | {"kernels": list(group.kernels)}
    if read_json(folder / "group.json") != request:
        for receipt in folder.glob("*/corun.done"):
            receipt.unlink()
    write_json(folder / "group.json", request)
    for target in shared_targets(targets):
        receipt = folder / target / "corun.done"
        if read_receipt(receipt).failure:
            receipt.unlink()
