"""Where a result came from, as its tables' metadata tells it."""

import shlex
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

from tilewright.records.layout import TargetFiles
from tilewright.records.results import SummaryRow
from tilewright.records.tables import read_provenance


def provenance_of(results: Path, row: SummaryRow) -> dict[str, str]:
    """By heading. What an older release did not store is left out."""
    path = TargetFiles(results, row.kernel, row.target).measurements
    stored = read_provenance(path) if path.exists() else {}
    inputs, machine = stored.get("inputs") or {}, stored.get("machine") or {}
    sources = {PurePath(name).name: digest for name, digest in stored.get("sources", {}).items()}
    facts = {
        "Sources, by hash": _listed(sources),
        "Config entry and sources, by hash": stored.get("config", ""),
        "Input files, by hash": _listed(inputs.get("files", {})),
        "Scalars": _listed(stored.get("spec", {}).get("scalars", {}), " = "),
        "Seed": str(inputs.get("seed", "")),
        "Tilewright": " ".join(stored[key] for key in ("tilewright", "code") if key in stored),
        "Libraries": _listed(stored.get("libraries", {})),
    }
    if machine.get("device") == row.device:  # The table has those of the last device to write it.
        facts["Device"] = _listed(machine, " = ")
        facts["Compiler"] = stored.get("compiler", "")
        facts["Flags"] = shlex.join(stored.get("flags", ()))
    return {heading: text for heading, text in facts.items() if text}


def _listed(facts: Mapping[str, Any], joint: str = " ") -> str:
    return ", ".join(f"{name}{joint}{value}" for name, value in facts.items())
