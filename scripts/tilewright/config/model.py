"""The config file's keys and their types. workflow/schemas/config.schema.json is made from this:

python -m tilewright.config.model > workflow/schemas/config.schema.json
"""

import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from tilewright.diagnostics import ConfigError
from tilewright.problem.expressions import evaluate, evaluate_integer
from tilewright.problem.spec import Planner, Quantity, Strategy

MAX_BUDGET = 1_000_000
MAX_KERNELS = 1000
MAX_SIZES = 32
MAX_SOURCES = 32


def _number(read: Any) -> BeforeValidator:
    def validate(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        try:
            return read(value, {})
        except ConfigError:
            kind = "a whole number" if read is evaluate_integer else "a number"
            raise ValueError(f"`{value}` is not {kind}") from None

    return BeforeValidator(validate)


def _in_c(value: Any) -> Any:
    """YAML's words for numbers, as expressions spell them."""
    words = {".inf": "inf", "+.inf": "inf", "-.inf": "-inf", ".nan": "nan"}
    words |= {"true": "1", "false": "0"}
    return words.get(value.lower(), value) if isinstance(value, str) else value


_ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_ANY_SCALAR = WithJsonSchema({"type": ["number", "string", "boolean"]})

Expression = Annotated[str, BeforeValidator(_in_c), _ANY_SCALAR]
Axes = Annotated[list[Expression], Field(min_length=1, max_length=3), _ONE_OR_MANY]
Shape = Annotated[list[Expression], Field(min_length=1, max_length=16), _ONE_OR_MANY]
Margin = Annotated[float, Field(ge=0, allow_inf_nan=False), _number(evaluate)]
CacheBytes = Annotated[int, Field(ge=4 << 10, le=64 << 20), _number(evaluate_integer)]
Text = Annotated[str, Field(min_length=1, pattern=r"^[^\x00\n]*$")]
Sources = Annotated[
    list[Text],
    Field(min_length=1, max_length=MAX_SOURCES),
    _ONE_OR_MANY,
    WithJsonSchema({"type": ["string", "array"], "items": {"type": "string"}}),
]
Flags = Annotated[
    list[Annotated[str, Field(pattern=r"^[^\x00]*$")]],
    _ONE_OR_MANY,
    WithJsonSchema({"type": ["string", "array"], "items": {"type": "string"}}),
]
Value = Annotated[Text, _ANY_SCALAR]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), _number(evaluate)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class ToleranceSection(Section):
    """Allows |got - want| <= absolute + relative * |want|."""

    relative: Margin | None = None
    absolute: Margin | None = None
    outliers: Annotated[float, Field(ge=0, lt=1), _number(evaluate)] = 0.0
    """The fraction of elements that may lie outside."""


class ArraySection(Section):
    """An array argument. Its contents come from one of file, fill and range."""

    shape: Shape | None = None
    """Counts elements of the declared type. Only an absent array may have none."""
    offset: Expression | None = None
    """The kernel gets a pointer this many elements into the array, as after a halo."""
    absent: bool = False
    """The kernel gets a null pointer."""
    scratch: bool = False
    """Nobody reads it after the program has run, so its final contents are unspecified."""
    file: Text | None = None
    """A .npy file, relative to the config."""
    fill: Expression | None = None
    range: Annotated[list[Expression], Field(min_length=2, max_length=2)] | None = None
    """Uniform random values from low up to, and without, high."""
    tolerance: ToleranceSection | None = None


class LaunchSection(Section):
    """How the kernel is launched today, x first. Give one of threads and grid."""

    threads: Axes | None = None
    """Threads in all, rounded up to whole blocks."""
    grid: Axes | None = None
    """Blocks."""
    block: Axes
    shared_bytes: Expression = "0"
    """Dynamic shared memory."""


class AgainstSection(Section):
    """What you would otherwise run. It is checked, and timed beside the winner."""

    source: Text
    """A file of C, C++ or Python, relative to the config."""
    entry: Text
    """A function of that file, which takes the kernel's arguments and writes in place."""
    flags: Flags | None = None
    """Replaces the compiler's flags, -O3 -march=native -fopenmp."""


class KernelSection(Section):
    """Give one of source, source_text and mechanism."""

    source: Sources | None = None
    """A file of CUDA, HIP or OpenCL, relative to the config. A program may have several."""
    source_text: Annotated[str, Field(min_length=1)] | None = None
    """The text of a CUDA or OpenCL kernel."""
    entry: Text | None = None
    """The kernel's name in the source, where that has several, or a program's host function."""
    include: Annotated[list[Text], _ONE_OR_MANY] = []
    define: dict[str, Annotated[str, Field(pattern=r"^[^\x00\n]*$"), _ANY_SCALAR] | None] = {}
    scalars: dict[str, Expression] = {}
    """Scalar arguments, and any other name that expressions use."""
    sizes: Annotated[list[dict[str, Expression]], Field(max_length=MAX_SIZES)] = []
    """More values of the scalars to tune for. The launcher picks the nearest one's winner."""
    fixed: Annotated[list[Text], _ONE_OR_MANY] = []
    """Scalars that never change, so that the tuned code may assume them."""
    implied: Annotated[list[Text], _ONE_OR_MANY] = []
    """Scalars that are no arguments, but that a call implies by its launch or its arrays."""
    launch: LaunchSection | None = None
    """A kernel needs one. A program has none, as its host function makes the launches."""
    arrays: dict[str, ArraySection] = {}
    against: AgainstSection | None = None
    math: Literal["relaxed", "strict"] = "relaxed"
    cuda_options: Annotated[list[Text], _ONE_OR_MANY] = []
    """Options with which you compile the kernel for a GPU, such as --use_fast_math."""
    planner: Planner | None = None
    """Replaces the config's planner for this kernel."""
    parameters: dict[str, Annotated[list[Value], Field(min_length=1), _ONE_OR_MANY]] = {}
    """Macros that the kernel has, each with the values to try. `launch` may use them."""
    constraints: Annotated[list[Text], _ONE_OR_MANY] = []
    """Conditions that the parameters must meet."""
    transforms: bool = True
    """False tunes the parameters alone."""
    mechanism: Text | None = None
    """A Cantera YAML or CHEMKIN file, relative to the config."""
    thermo: Text | None = None
    """A CHEMKIN mechanism's thermodynamic file."""
    transport: Text | None = None
    """A CHEMKIN mechanism's transport file."""
    phase: Text | None = None
    """The phase of a YAML mechanism. The default is its first."""
    quantity: Quantity | None = None
    quasi_steady: Annotated[list[Text], _ONE_OR_MANY] = []
    """Species that are taken to be in a quasi-steady state."""


class SharingSection(Section):
    """Kernels that run side by side on one device."""

    kernels: Annotated[list[Text], Field(min_length=2, max_length=8)]
    max_slowdown: Annotated[Positive, Field(ge=1)] | None = None
    """How many times longer than alone any of them may take."""
    weights: dict[str, Positive] = {}
    """What each kernel's throughput counts for. The default is 1."""


class CpuSection(Section):
    """Replaces what is read from the machine."""

    vector_bytes: Annotated[Literal[16, 32, 64], _number(evaluate_integer)] | None = None
    """No wider than the processor's. Wider instructions are then left unused."""
    vector_registers: Annotated[int, Field(ge=8, le=64), _number(evaluate_integer)] | None = None
    l1_bytes: CacheBytes | None = None
    """Of data, per core."""
    l2_bytes: CacheBytes | None = None
    """Per core."""
    l3_bytes: Annotated[int, Field(ge=0, le=2**40), _number(evaluate_integer)] | None = None
    """Shared; 0 for none."""


class DspSection(Section):
    description: Text | None = None
    """A TOML file with the machine's sizes, relative to the config."""


class ConfigFile(Section):
    """A Tilewright config."""

    targets: Annotated[list[Text], Field(min_length=1), _ONE_OR_MANY] | None = None
    """cpu, cuda, dsp, or an architecture such as cuda:sm_80. The default is cpu and cuda."""
    budget: Annotated[int, Field(ge=1, le=MAX_BUDGET), _number(evaluate_integer)] = 64
    """The most variants tried per kernel and target."""
    seed: Annotated[int, Field(ge=0, lt=2**63), _number(evaluate_integer)] = 0
    seconds: Positive | None = None
    """The most time spent trying variants, per kernel and target."""
    strategy: Strategy = "surrogate"
    priors: Annotated[list[Text], _ONE_OR_MANY] = []
    """Results folders of other devices or sizes, from which the search starts."""
    planner: Planner = "ilp"
    cpu: CpuSection = CpuSection()
    dsp: DspSection = DspSection()
    kernels: Annotated[dict[str, KernelSection], Field(min_length=1, max_length=MAX_KERNELS)]
    sharing: dict[str, SharingSection] = {}


def json_schema() -> str:
    return json.dumps(ConfigFile.model_json_schema(), indent=2)


if __name__ == "__main__":
    print(json_schema())
