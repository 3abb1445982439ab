"""The predicted time of one compiled kernel."""

from functools import cache
from pathlib import Path

from tilewright.backends.cuda.model.call import call_of
from tilewright.backends.cuda.model.constants import fitted_constants
from tilewright.backends.cuda.model.timing import Launches
from tilewright.backends.cuda.model.work import Work, work_of
from tilewright.backends.cuda.target import CudaTarget
from tilewright.backends.cuda.toolkit.nvrtc import Cubin
from tilewright.backends.cuda.toolkit.sass import disassembled
from tilewright.backends.interface.compiler import Binary
from tilewright.records.files import content_digest, repr_digest
from tilewright.verify.inputs import Inputs


def sampled(binary: Binary, inputs: Inputs, target: CudaTarget) -> Work:
    """Raises `NoSample`, or `ToolError` without a working `nvdisasm`."""
    cubin: Cubin = binary.image
    call = call_of(inputs.problem, inputs.arrays(repeating=True), binary.launch, cubin.convention)
    return work_of(cubin, disassembled(cubin), call, target)


def predicted_ms(work: Work, target: CudaTarget) -> float:
    return float(Launches([work], target).ms(fitted_constants())[0])


@cache
def model_identity() -> str:
    """Changes with the model's code and its constants."""
    files = (it for it in Path(__file__).parent.rglob("*") if it.suffix in (".py", ".toml"))
    return repr_digest(*map(content_digest, sorted(files)))
