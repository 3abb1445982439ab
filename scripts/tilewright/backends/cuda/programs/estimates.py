"""What a compiled program needs of a GPU, and its predicted time: those of its launches."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tilewright.backends.cuda.model.call import call_of
from tilewright.backends.cuda.model.prediction import predicted_ms
from tilewright.backends.cuda.model.work import Work, work_of
from tilewright.backends.cuda.target import CudaTarget
from tilewright.backends.cuda.toolkit.sass import disassembled
from tilewright.backends.interface.compiler import Binary
from tilewright.verify.inputs import Inputs
from tilewright.verify.launches import typical_launches


def kernels_of(binary: Binary) -> Iterator[Binary]:
    """The first version of each launch."""
    parts, kernels = binary.emitted.parts, binary.image.module.kernels
    assert parts
    for site, (first, *_) in parts.versions.items():
        yield Binary(first, first.launch or parts.launches[site], kernels[first.entry])


def greatest_needs(needs: Iterable[tuple[dict[str, Any], str]]) -> tuple[dict[str, Any], str]:
    """Each is as `Compiler.resources` gives it."""
    worst: dict[str, Any] = {}
    first_cause = ""
    for columns, cause in needs:
        first_cause = first_cause or cause
        for name, value in columns.items():
            worst[name] = (min if name == "occupancy" else max)(value, worst.get(name, value))
    return worst, first_cause


def sampled_launches(
    binary: Binary, inputs: Inputs, target: CudaTarget
) -> list[tuple[float, Work]]:
    """Each with the number of launches that it stands for. Raises as `prediction.sampled`."""
    assert binary.emitted.parts
    arrays, found = inputs.arrays(repeating=True), []
    for it in typical_launches(inputs.problem, binary.emitted.parts):
        cubin, launch = (
            binary.image.module.kernels[it.emitted.entry],
            it.emitted.launch_at(it.problem),
        )
        if launch.blocks:
            call = call_of(it.problem, it.arrays_from(arrays), launch, None)
            found.append((it.count, work_of(cubin, disassembled(cubin), call, target)))
    return found


def total_ms(launches: Sequence[tuple[float, Work]], target: CudaTarget) -> float:
    """What the host takes is left out, and so is what one launch leaves in L2 for the next."""
    return sum(count * predicted_ms(work, target) for count, work in launches)
