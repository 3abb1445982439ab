"""A case: inputs, and what the original made of them."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from tilewright.emulator.memory import Array, is_float
from tilewright.ir import Kernel, Problem, Scalar
from tilewright.problem.binding import bind
from tilewright.problem.spec import KernelSpec
from tilewright.verify.tolerance import Allowance

_POISON = 0xA5A5_A5A5_A5A5_A5A5
_NAN_BITS = {2: 0x7FC0, 4: 0x7FC0_0000, 8: 0x7FF8_0000_0000_0000}


@dataclass(frozen=True)
class Output:
    """An array that the original writes."""

    values: Array  # after the original has run on the case's inputs
    written: Array  # bool; the other elements must stay as they were
    allowance: Allowance
    margins: Array | None = None  # what each element may be off by, beyond the allowance
    authority: str = "the original"  # who gave the values
    settled: Array | None = None  # bool; if only some blocks ran, the rest is unknown


@dataclass(frozen=True)
class SecondLook:
    """What further runs of the original show. Only a result that has missed pays for them."""

    allowances: Mapping[str, Allowance]  # in place of the outputs' own
    is_stable: bool  # rounding moves the original's own results by no more than those
    is_fair: bool  # if not, nothing is held against a result


@dataclass(frozen=True)
class Case:
    problem: Problem
    inputs: Mapping[str, Array]  # every array, poisoned where the original writes without reading
    outputs: Mapping[str, Output]
    scalars: Mapping[str, int]  # those that differ from the config's; none at full size
    flush: bool = False  # arrays end at an unreadable page, so that even a read past one crashes
    data: str = ""  # what the inputs are, unless they are as configured
    fraction: float = 1.0  # of the original's blocks that ran
    second_look: Callable[[], SecondLook] | None = None

    @property
    def size_name(self) -> str:
        return size_name(self.scalars) + (f", on {self.data}" if self.data else "")


def size_name(scalars: Mapping[str, int]) -> str:
    return ", ".join(f"{name}={value}" for name, value in scalars.items()) or "full size"


def bits(array: Array) -> Array:
    """A flat view in which equal means identical, also for NaN and -0."""
    return array.reshape(-1).view(f"u{array.itemsize}")


def poison(array: Array) -> np.generic:
    """The bits of a value that no kernel is likely to compute: for floats, a NaN of our own."""
    pattern = _POISON % (1 << 8 * array.itemsize)
    pattern |= _NAN_BITS[array.itemsize] if is_float(array) else 0
    value: np.generic = bits(array).dtype.type(pattern)
    return value


def save_case(case: Case, folder: Path) -> None:
    """Files are named by the array's position, as names may differ only in case."""
    for number, (name, array) in enumerate(case.inputs.items()):
        _save(folder / f"{number}-input.npy", array)
        if name in case.outputs:
            _save(folder / f"{number}-output.npy", case.outputs[name].values)
            if not case.outputs[name].written.all():
                _save(folder / f"{number}-written.npy", case.outputs[name].written)
            if (margins := case.outputs[name].margins) is not None:
                _save(folder / f"{number}-margins.npy", margins)
    allowances = {name: asdict(output.allowance) for name, output in case.outputs.items()}
    facts = {"scalars": case.scalars, "arrays": list(case.inputs), "allowances": allowances}
    facts["authorities"] = {name: output.authority for name, output in case.outputs.items()}
    (folder / "case.json").write_text(json.dumps(facts))


def _save(file: Path, array: Array) -> None:
    """`np.save` would not say that the disk is full."""
    array = np.ascontiguousarray(array).reshape(array.shape)
    with file.open("wb") as stream:
        npy.write_array_header_1_0(stream, npy.header_data_from_array_1_0(array))
        stream.write(bits(array).data)


def load_case(folder: Path, kernel: Kernel, spec: KernelSpec) -> Case:
    """The arrays are mapped, so that workers share them."""
    facts = json.loads((folder / "case.json").read_text())
    inputs, outputs = {}, {}
    for number, name in enumerate(facts["arrays"]):
        inputs[name] = _mapped(folder / f"{number}-input.npy")
        if name in facts["allowances"]:
            mask, margins = (folder / f"{number}-{part}.npy" for part in ("written", "margins"))
            outputs[name] = Output(
                values=_mapped(folder / f"{number}-output.npy"),
                written=_mapped(mask) if mask.exists() else everywhere(inputs[name]),
                allowance=Allowance(**facts["allowances"][name]),
                margins=_mapped(margins) if margins.exists() else None,
                authority=facts["authorities"][name],
            )
    return Case(bind(kernel, spec, facts["scalars"]), inputs, outputs, facts["scalars"])


def everywhere(array: Array) -> Array:
    """A mask of all its elements that takes no memory."""
    return np.broadcast_to(True, array.shape)


def with_its_type(array: Array) -> Array:
    """A .npy file has no name for bfloat16, and gives it back as pairs of bytes."""
    return array.view(Scalar.BF16.value) if array.dtype == np.dtype("V2") else array


def _mapped(file: Path) -> Array:
    return with_its_type(np.asarray(np.load(file, mmap_mode="r")))
