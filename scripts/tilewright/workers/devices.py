"""A device that a job was granted, such as one GPU or a set of cores."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

NODE_VARIABLE = "TILEWRIGHT_NODE"  # the host's name, in a job that was sent to a cluster


@dataclass(frozen=True)
class Device:
    """What a worker needs in order to use one device. The default is the job's first."""

    name: str = ""
    environment: Mapping[str, str] = field(default_factory=dict)
    cores: tuple[int, ...] = ()  # to pin it to

    @property
    def place(self) -> str:
        """On a cluster, the job that stores a row puts its node's name before this."""
        return self.name


class WrongNode(Exception):
    """The job landed on another kind of machine than the probe did. Another node may suit."""

    def __init__(self, found: str, probed: str) -> None:
        super().__init__(
            f"{node_name() or 'This machine'} has {found}, but the sweep was planned for {probed}. "
            "Give probe, benchmark and select the same resources, on one kind of node."
        )


def node_name() -> str:
    """Empty outside a cluster run, where it would only tell whose machine it was."""
    return os.environ.get(NODE_VARIABLE, "")
