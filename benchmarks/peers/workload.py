"""One kernel or program of a suite: its inputs, and what it should compute.

A suite is a folder with config.yaml. A kernel's peers are NAME.c, NAME.cl and its function in
library.py, where those exist. Its answer comes from reference.py, or without that from NAME.c.
"""

import runpy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from tilewright.config.load import load_config
from tilewright.pipeline.stages.parse import parse_spec
from tilewright.problem.binding import count
from tilewright.problem.spec import Tolerance
from tilewright.tune.against.function import parameters_for
from tilewright.verify.inputs import Inputs, arguments_of

from peers.plain_c import ANSWER_FLAGS, load_c

Arrays = Mapping[str, Any]

_SEED = (20261225,)  # not the tuner's, so a winner is checked on inputs that it has not seen
_ROUNDING = {"float32": 3e-4, "float64": 1e-10}
_UNWRITTEN = 123  # in integer outputs, where a zero could pass for a result


@dataclass(frozen=True)
class Workload:
    suite: Path
    inputs: Inputs

    @staticmethod
    def of(suite: Path, name: str) -> "Workload":
        spec = load_config(suite / "config.yaml").kernels[name]
        return Workload(suite, Inputs(parse_spec(spec)[0].kernel, spec, _SEED, {}))

    def resized(self, scalars: Mapping[str, int]) -> "Workload":
        spec = replace(self.inputs.spec, scalars={**self.inputs.spec.scalars, **scalars})
        return replace(self, inputs=replace(self.inputs, spec=spec))

    def other_sizes(self) -> Mapping[str, int] | None:
        path = self.suite / "other-sizes.yaml"
        return yaml.safe_load(path.read_bytes()).get(self.name) if path.exists() else None

    @property
    def name(self) -> str:
        return self.inputs.spec.name

    def file(self, suffix: str) -> Path:
        return self.suite / f"{self.name}{suffix}"

    def definitions(self, file: str) -> dict[str, Any]:
        path = self.suite / file
        return runpy.run_path(str(path)) if path.exists() else {}

    def threads(self) -> list[int]:
        spec, launch = self.inputs.spec, self.inputs.problem.launch
        if spec.launch.threads:
            return [count(text, spec.scalars) for text in spec.launch.threads]
        return [blocks * size for blocks, size in zip(launch.grid, launch.block, strict=True)]

    def arguments(self) -> dict[str, Any]:
        """Arrays are copied to where NumPy puts them, so they are aligned as a user's are."""
        arrays = {name: np.array(array) for name, array in self.inputs.arrays().items()}
        for parameter in filter(self.inputs.is_left_open, self.inputs.parameters):
            arrays[parameter.name][...] = _UNWRITTEN
        given = arguments_of(self.inputs.problem, arrays)
        return {p.name: given[p.name] for p in parameters_for(self.inputs.kernel, self.inputs.spec)}

    def expected(self, arguments: Arrays | None = None) -> Arrays:
        """The arrays that it writes. `arguments` saves drawing them again, and is not changed."""
        arguments = arguments or self.arguments()
        if reference := self.definitions("reference.py").get(self.name):
            wide = {
                name: value.astype(f"{value.dtype.kind}8") if value.ndim else value.item()
                for name, value in arguments.items()
            }
            outputs: Arrays = reference(**wide)
            return outputs
        written = {
            p.name: arguments[p.name].copy()
            for p in self.inputs.parameters
            if not (p.is_const or p.default)
        }
        load_c(self.file(".c"), ANSWER_FLAGS)(*{**arguments, **written}.values())
        scratch = self.inputs.problem.scratch
        return {name: array for name, array in written.items() if name not in scratch}

    def judge(self, expected: Arrays) -> Callable[[Arrays], list[str]]:
        """A function that names the wrong outputs. The bounds are worked out once for all."""
        types = {p.name: p.type.value for p in self.inputs.parameters}
        bounds = {name: _bounds(want, types[name]) for name, want in expected.items()}

        def agrees(name: str, got: Any) -> bool:
            (low, high), got = bounds[name], got.reshape(-1)
            outside = got.size - np.count_nonzero((low <= got) & (got <= high))
            tolerance = self.inputs.spec.arrays[name].tolerance or Tolerance()
            return bool(outside <= tolerance.outliers * got.size)

        return lambda got: [name for name in bounds if not agrees(name, got[name])]

    def wrong_outputs(self, got: Arrays, expected: Arrays) -> list[str]:
        return self.judge(expected)(got)


def _bounds(want: Any, kind: str) -> tuple[Any, Any]:
    want = want.astype(kind, order="C", copy=False).reshape(-1)
    if kind not in _ROUNDING:
        return want, want
    margin = abs(want)
    margin += margin.mean()
    margin *= _ROUNDING[kind]
    return want - margin, want + margin
