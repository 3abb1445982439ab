"""Reads `hardware.toml`: the multiprocessors of each architecture, and particular GPUs."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from tilewright.backends.cuda.target import CudaTarget, architectures, describe_architecture


@dataclass(frozen=True)
class Multiprocessor:
    l1_kib: int
    shared_kib: Sequence[int]
    access_bytes: int


def multiprocessor_of(target: CudaTarget) -> Multiprocessor:
    known = _tables()["multiprocessors"]
    nearest = max((it for it in known if int(it) <= target.capability), key=int)
    return Multiprocessor(**known[nearest])


def device_names() -> list[str]:
    return [*_tables()["devices"], *architectures()]


def device_named(name: str) -> CudaTarget | None:
    """By the driver's name, the start of a listed one (`A100`), or an architecture."""
    if (architecture := name.removeprefix("cuda:")) in architectures():
        return architectures()[architecture]
    wanted, devices = _words(name), _tables()["devices"]
    same = [it for it in devices if _words(it) == wanted]
    begun = [it for it in devices if _words(it)[: len(wanted)] == wanted]
    if not wanted or not (found := same or begun):
        return None
    architecture, multiprocessors, clock_ghz, gb_per_s, l2_mib = devices[found[0]]
    return replace(
        describe_architecture(architecture),
        device=found[0],
        multiprocessors=multiprocessors,
        clock_ghz=clock_ghz,
        memory_gb_per_s=gb_per_s,
        l2_bytes=int(l2_mib * 2**20),
    )


def _words(name: str) -> list[str]:
    words = re.findall(r"[a-z0-9]+", name.lower())
    return [word for word in words if word not in ("nvidia", "geforce", "tesla", "rtx")]


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("hardware.toml").read_text())
