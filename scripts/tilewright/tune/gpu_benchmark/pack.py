"""A pack: emitted variants, and all else that measuring them takes besides NumPy, CuPy and NVRTC.

    __main__.py, tilewright/      the part of the package that the benchmark runs
    contents.pickle.xz            a `Pack`
    data/                         the arrays that configs give as files

It is a pickle because it is only ever read by the code that travels with it, or by its checkout.
"""

import lzma
import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from tilewright.backends import target_class
from tilewright.backends.cuda.target import CudaTarget
from tilewright.diagnostics import ConfigError
from tilewright.emit.emitted import Emitted
from tilewright.problem.spec import SharingSpec
from tilewright.records.measurements import Measurement
from tilewright.verify.original.outline import Outline

CONTENTS = "contents.pickle.xz"

# The user's text; that at another block size; one of ours; one of ours with specialised warps.
Kind = Literal["original", "block", "plain", "warps"]


def can_be_packed(target: str) -> bool:
    return target_class(target) is CudaTarget


@dataclass(frozen=True)
class PackedVariant:
    row: Measurement  # as emitting left it
    kind: Kind
    emitted: Emitted | None  # None unless the row is `ok`
    recipe: str = ""  # this and the next as in `variants.parquet`
    choices: Mapping[str, int | str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.row.variant

    @property
    def is_as_written(self) -> bool:
        return self.kind in ("original", "block")


@dataclass(frozen=True)
class PackedKernel:
    name: str
    outlines: tuple[Outline, ...]  # at full size, and at a small ragged one if there is one
    in_place: frozenset[str]  # the arrays that it reads and writes
    variants: tuple[PackedVariant, ...]  # the original, and then in the order to try them in
    float32_operations: int = 0  # this and the next are of one launch, and 0 where unknown
    bytes: int = 0


@dataclass(frozen=True)
class Pack:
    architecture: str  # that it was planned for
    kernels: tuple[PackedKernel, ...]
    groups: tuple[SharingSpec, ...] = ()

    def to_bytes(self) -> bytes:
        return lzma.compress(pickle.dumps(self), preset=3)


def read_pack(folder: Path) -> Pack:
    path = folder / CONTENTS
    if not path.is_file():
        is_results = any(folder.glob("*/*/variants.parquet"))
        source = folder if is_results else "CONFIG"
        raise ConfigError(
            f"{folder} is {'a results folder, ' * is_results}not a pack: it has no {CONTENTS}",
            hint=f"Where Tilewright is installed, make one with: tilewright pack {source}",
        )
    try:
        pack: Pack = pickle.loads(lzma.decompress(path.read_bytes()))
    except (lzma.LZMAError, pickle.UnpicklingError, EOFError):
        raise ConfigError(f"{path} is cut short or damaged", hint="Copy it again.") from None
    except (ImportError, AttributeError) as error:
        hint = f"Run it with its own code: python3 {folder}"
        raise ConfigError(f"{path} is from another Tilewright: {error}", hint=hint) from None
    kernels = (
        replace(kernel, outlines=tuple(_within(folder, one) for one in kernel.outlines))
        for kernel in pack.kernels
    )
    return replace(pack, kernels=tuple(kernels))


def _within(folder: Path, outline: Outline) -> Outline:
    spec = outline.inputs.spec
    arrays = {
        name: replace(array, file=array.file and folder.absolute() / array.file)
        for name, array in spec.arrays.items()
    }
    return replace(outline, inputs=replace(outline.inputs, spec=replace(spec, arrays=arrays)))
