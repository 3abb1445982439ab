"""Writes a call into a results folder, as an ordinary config with its inputs.

DIR/config.yaml                 an entry for each kernel that has been captured there
DIR/KERNEL/inputs/              its source, and a .npy file for each array
"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from tilewright.api.wishes import Wishes
from tilewright.problem.spec import ArraySpec, KernelSpec, Tolerance
from tilewright.records.files import InTheWay
from tilewright.records.ledger import Ledger
from tilewright.records.places import relative

CONFIG = "config.yaml"

_HEADING = """\
# Tilewright wrote this from calls in Python. To tune them further, from this folder:
#     tilewright run config.yaml --results . --budget 256
"""


class _Verbatim(str):
    """It is quoted, so that the config takes no word of it as YAML's."""


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(
    _Verbatim, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"')
)


def write_entry(results: Path, spec: KernelSpec, target: str, wishes: Wishes) -> Path:
    """Beside those of other kernels. Gives the config's path."""
    earlier = earlier_config(results)
    kernels = {**earlier.get("kernels", {}), spec.name: _entry(spec, results, wishes)}
    for entry in kernels.values():
        _quote_macros(entry)
    content = {"targets": sorted({*earlier.get("targets", ()), target}), "kernels": kernels}
    text = yaml.dump(content, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=100)
    Ledger(results).update({CONFIG: _HEADING + text})
    return results / CONFIG


def earlier_config(results: Path) -> dict[str, Any]:
    """Raises `InTheWay` if it is the user's."""
    if (state := Ledger(results).state(CONFIG)) == "foreign":
        raise InTheWay(results / CONFIG)
    return yaml.safe_load((results / CONFIG).read_bytes()) if state == "whole" else {}


def _entry(spec: KernelSpec, results: Path, wishes: Wishes) -> dict[str, Any]:
    launch = spec.launch
    own: dict[str, Any] = {"grid": _plain(launch.grid or ()), "block": _plain(launch.block)}
    own |= {"shared_bytes": launch.shared_bytes} if launch.shared_bytes != "0" else {}
    entry = {
        "source": relative(spec.source, results),
        "entry": spec.entry,
        "include": [relative(folder, results) for folder in spec.include],
        "define": dict(spec.define),
        "math": None if spec.relaxed else "strict",
        "cuda_options": list(spec.cuda_options),
        "parameters": {name: list(values) for name, values in wishes.parameters.items()},
        "constraints": list(wishes.constraints),
        "scalars": {name: spec.derived.get(name, it) for name, it in spec.scalars.items()},
        "implied": list(spec.implied),
        "launch": None if spec.is_program else own,
        "arrays": {name: _array(array, results) for name, array in spec.arrays.items()},
    }
    return {key: value for key, value in entry.items() if value}


def _array(array: ArraySpec, results: Path) -> dict[str, Any]:
    if not array.file:
        return {"absent": True}
    usual, given = asdict(Tolerance()), asdict(array.tolerance or Tolerance())
    tolerance = {key: value for key, value in given.items() if value != usual[key]}
    fields: dict[str, Any] = {
        "shape": _plain(array.shape),
        "offset": array.offset,
        "scratch": array.scratch,
    }
    fields |= {"file": relative(array.file, results), "tolerance": tolerance}
    return {key: value for key, value in fields.items() if value}


def _plain(texts: Sequence[str]) -> list[int | str]:
    return [int(text) if text.isdecimal() else text for text in texts]


def _quote_macros(entry: dict[str, Any]) -> None:
    for name, value in entry.get("define", {}).items():
        entry["define"][name] = _Verbatim(value)
    for name, values in entry.get("parameters", {}).items():
        entry["parameters"][name] = list(map(_Verbatim, values))
