"""Turns a T1 file, the format in which autotuners exchange tuning problems, into a config."""

import json
import os
import re
from collections.abc import Mapping
from math import ceil
from pathlib import Path
from typing import Any

import yaml

from tilewright.config.cuda_options import cuda_option
from tilewright.config.spellings import MacroSpellings
from tilewright.diagnostics import ConfigError
from tilewright.drafting.t1.fitting import fitted, warn
from tilewright.drafting.t1.python_to_c import condition_to_c, size_to_c
from tilewright.drafting.t1.python_values import NotConstant, constant, parse_python
from tilewright.problem.expressions import BLANK, evaluate_integer, names_in, number_in
from tilewright.problem.spaces import build_space

MAX_BYTES = 16 << 20

_STRATEGIES = {"brute_force": "exhaustive", "random_sample": "random", "random": "random"}
_DEFINE_OR_INCLUDE = re.compile(r"(?:^|\s)-([DI])\s*(\S+)")
_LONG_SPELLINGS = {"--define-macro": "-D", "--include-path": "-I"}
_FOR_PTXAS = r"(?<!\S)(-Xptxas|--ptxas-options)[=\s]+"  # It takes `-maxrregcount` too.
_FROM_OPENCL = {
    "cl-fast-relaxed-math": "use_fast_math",
    "cl-denorms-are-zero": "ftz=true",
    "cl-nv-maxrregcount": "maxrregcount",
}
# The dialect, the architecture, warnings and so on, which Tilewright chooses for itself.
_WITHOUT_EFFECT = r"(cl-)?std|O[23]|w|W.*|v|lineinfo|arch|gpu-architecture|gencode|cl-mad-enable"


def config_from_t1(path: Path) -> str:
    config = read_t1(path)
    config["kernels"] = {name: fitted(entry) for name, entry in config["kernels"].items()}
    return yaml.safe_dump(config, sort_keys=False, default_flow_style=None, width=100)


def read_t1(path: Path) -> dict[str, Any]:
    """The content of a config. Paths in it are relative to the current folder."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"it is over the limit of {MAX_BYTES >> 20} MiB")
        return _config(json.loads(path.read_bytes()), path.parent)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    except (OSError, ValueError, OverflowError, RecursionError) as error:
        raise ConfigError(f"{path} can't be read as a T1 file: {error}") from None
    except (KeyError, TypeError, AttributeError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else str(error)
        raise ConfigError(f"{path} is not a T1 file: {cause}") from None


def _config(t1: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    space, kernel = t1["ConfigurationSpace"], t1["KernelSpecification"]
    parameters = {item["Name"]: _values(item) for item in space["TuningParameters"]}
    size = kernel.get("ProblemSize", [])
    constants = {"ProblemSize": list(map(_unquoted, size if isinstance(size, list) else [size]))}
    conditions = (item["Expression"] for item in space.get("Conditions", []))
    constraints = [condition_to_c(text, parameters, constants) for text in conditions]
    points = len(next(iter(build_space(parameters, constraints, {}).values()), [0]))
    sizes = _Sizes(parameters, constants)
    source = _source(folder, kernel["KernelFile"])
    entry = {
        "source": os.path.relpath(source),
        "entry": kernel["KernelName"],
        **_compiler_options(kernel.get("CompilerOptions") or [], folder, source),
        "parameters": parameters,
        "constraints": constraints,
        "launch": _launch(kernel, sizes),
        **_arguments(kernel.get("Arguments", []), sizes),
    }
    name = re.sub(r"\W+", "_", kernel["KernelName"], flags=re.ASCII).strip("_")
    return _settings(t1, points) | {"kernels": {name: {k: v for k, v in entry.items() if v}}}


def _source(folder: Path, name: str) -> Path:
    """Of a kernel that is kept as `k.cu` and as `k.cu.hip`, the CUDA is taken."""
    cuda = folder / name.removesuffix(".hip")
    return cuda if cuda.suffix == ".cu" and cuda.is_file() else folder / name


def _values(parameter: Mapping[str, Any]) -> list[int | float | str]:
    """The default comes first, as the first setting is the baseline."""
    name, values = parameter["Name"], parameter["Values"]
    try:
        values = constant(parse_python(values), {}) if isinstance(values, str) else values
    except NotConstant as error:
        raise ConfigError(f"the values of `{name}` use `{error}`, which is not supported") from None
    if not isinstance(values, list) or not all(isinstance(v, int | float | str) for v in values):
        raise ConfigError(f"the values of `{name}` are not a list of numbers or text")
    default = _unquoted(parameter.get("Default"))
    values = sorted(values, key=lambda value: _unquoted(value) != default)
    return [int(value) if isinstance(value, bool) else value for value in values]


def _unquoted(value: Any) -> Any:
    """T1 files put many of their numbers in quotes."""
    number = number_in(value) if isinstance(value, str) else None
    return value if number is None else number


class _Sizes:
    def __init__(self, parameters: Mapping[str, list[Any]], constants: Mapping[str, Any]) -> None:
        self._parameters = parameters
        self._constants = constants
        self.problem: list[Any] = constants["ProblemSize"]

    def __call__(self, python: Any) -> int | str:
        text = size_to_c(str(python), self._parameters, self._constants)
        return text if names_in(text) else evaluate_integer(text, {})

    def of_array(self, python: Any) -> int | str:
        """A shape may name no parameter, so those with one value are written out."""
        size = self(python)
        single = {name: values[0] for name, values in self._parameters.items() if len(values) == 1}
        is_known = isinstance(size, str) and names_in(size) <= single.keys()
        return evaluate_integer(str(size), single) if is_known else size


def _launch(kernel: Mapping[str, Any], sizes: _Sizes) -> dict[str, Any]:
    """As in Kernel Tuner, a problem size and its divisors go before `GlobalSize`."""
    local = [kernel["LocalSize"].get(axis, 1) for axis in "XYZ"]
    launch: dict[str, Any] = {}
    if sizes.problem and any(f"GridDiv{axis}" in kernel for axis in "XYZ"):
        launch["grid"] = []
        for axis, length, block in zip("XYZ", sizes.problem, local, strict=False):
            given = kernel.get(f"GridDiv{axis}") or [block]  # An empty list is as good as none.
            divisor = " * ".join(f"({d})" for d in (given if isinstance(given, list) else [given]))
            launch["grid"].append(sizes(f"ceil(({length}) / ({divisor}))"))
    else:
        in_blocks = kernel.get("GlobalSizeType", kernel["Language"]) != "OpenCL"
        total = [sizes(kernel["GlobalSize"].get(axis, 1)) for axis in "XYZ"]
        launch["grid" if in_blocks else "threads"] = total
    launch["block"] = [sizes(length) for length in local]
    axes = max((n for both in launch.values() for n, x in enumerate(both) if x != 1), default=0) + 1
    launch = {key: [*lengths, 1, 1][:axes] for key, lengths in launch.items()}
    shared = kernel.get("SharedMemory")
    return launch | ({"shared_bytes": sizes(shared)} if shared else {})


def _arguments(arguments: list[Mapping[str, Any]], sizes: _Sizes) -> dict[str, Any]:
    scalars, arrays = {}, {}
    for argument in arguments:
        name, memory = argument["Name"], argument["MemoryType"]
        if memory == "Scalar":
            scalars[name] = _unquoted(argument.get("FillValue", BLANK))
        elif memory != "Local":
            arrays[name] = {"shape": [sizes.of_array(argument["Size"])], **_contents(argument)}
    return {"scalars": scalars, "arrays": arrays}


def _contents(argument: Mapping[str, Any]) -> dict[str, Any]:
    """Data from scripts and binary files is left as a blank, to be given as a .npy file."""
    kind = argument.get("FillType", "Random")
    if kind == "Constant":
        return {"fill": argument.get("FillValue", 0)}
    if kind != "Random":
        return {"file": BLANK}
    is_real = argument["Type"].startswith(("half", "float", "double"))
    return {} if is_real else {"range": [0, BLANK]}


def _compiler_options(options: list[str] | str, folder: Path, source: Path) -> dict[str, Any]:
    text = options if isinstance(options, str) else " ".join(options)
    for long, short in _LONG_SPELLINGS.items():
        text = re.sub(rf"(?<!\S){long}[=\s]", short, text)
    found = _DEFINE_OR_INCLUDE.findall(text)
    macros = (value.partition("=") for flag, value in found if flag == "D")
    define = {name: value if equals else "1" for name, equals, value in macros}
    include = [folder / value for flag, value in found if flag == "I"]
    return {
        **_other_options(_DEFINE_OR_INCLUDE.sub("", text), source),
        "include": list(map(os.path.relpath, include)),
        "define": MacroSpellings(source, None, include).of_all(define),
    }


def _other_options(text: str, source: Path) -> dict[str, Any]:
    """One that may change the code, and that a config can't hold, is left out with a warning."""
    kept: dict[str, None] = {}
    entry: dict[str, Any] = {}
    for option in re.findall(r"-\S+(?:\s+(?!-)\S+)*", re.sub(_FOR_PTXAS, " ", text)):
        name, _, value = re.sub(r"[=\s]+", "=", option.lstrip("-")).partition("=")
        if name == "fmad":
            entry |= {"math": "strict"} if value.lower() == "false" else {}
        elif not re.fullmatch(_WITHOUT_EFFECT, name):
            try:
                kept[cuda_option(_FROM_OPENCL.get(name, name) + f"={value}" * bool(value))] = None
            except ConfigError:
                warn(source, f"the compiler option `{option}` is not supported, and is left out")
    return entry | {"cuda_options": list(kept)}


def _settings(t1: Mapping[str, Any], points: int) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    if strategy := _STRATEGIES.get(t1.get("Search", {}).get("Name", "").lower()):
        settings["strategy"] = strategy
    for budget in t1.get("Budget", []):
        kind, value = budget["Type"], _unquoted(budget["BudgetValue"])
        if kind == "TuningDuration":
            settings["seconds"] = value
        else:
            settings["budget"] = ceil(value * points if kind == "ConfigurationFraction" else value)
    return settings
