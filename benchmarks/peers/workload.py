"""One kernel of a suite: its inputs, what it should compute, and how much work that is.

A suite is a folder with config.yaml, NAME.cl for each kernel, reference.py and perhaps library.py.
"""

import runpy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from tilewright.config.load import load_config
from tilewright.frontend.parse import parse_kernel
from tilewright.problem.spec import Tolerance
from tilewright.verify.inputs import Inputs, arguments_of

Arrays = Mapping[str, Any]

_SEED = (20261225,)  # not the tuner's, so a winner is checked on inputs that it has not seen
_ROUNDING = {"float32": 2e-4, "float64": 1e-10}
_UNWRITTEN = 123  # in integer outputs, where a zero could pass for a result
_NEGLIGIBLE_WRITES = 0.05


@dataclass(frozen=True)
class Workload:
    suite: Path
    inputs: Inputs

    @staticmethod
    def of(suite: Path, name: str, sizes: Path | None = None) -> "Workload":
        spec = load_config(suite / "config.yaml").kernels[name]
        if sizes:
            spec = replace(
                spec, scalars={**spec.scalars, **yaml.safe_load(sizes.read_bytes())[name]}
            )
        kernel = parse_kernel(spec.source, spec.entry, spec.include, spec.define).kernel
        return Workload(suite, Inputs(kernel, spec, _SEED, {}))

    @property
    def name(self) -> str:
        return self.inputs.spec.name

    @property
    def opencl(self) -> str:
        return (self.suite / f"{self.name}.cl").read_text(encoding="utf-8")

    def definitions(self, file: str) -> dict[str, Any]:
        path = self.suite / file
        return runpy.run_path(str(path)) if path.exists() else {}

    def arguments(self) -> dict[str, Any]:
        """Arrays are copied to where NumPy puts them, so they are aligned as a user's are."""
        arrays = {name: np.array(array) for name, array in self.inputs.arrays().items()}
        for parameter in filter(self.inputs.is_left_open, self.inputs.parameters):
            arrays[parameter.name][...] = _UNWRITTEN
        return arguments_of(self.inputs.problem, arrays)

    def expected(self) -> Arrays:
        wide = {
            name: value.astype(f"{value.dtype.kind}8") if value.ndim else value.item()
            for name, value in self.arguments().items()
        }
        outputs: Arrays = self.definitions("reference.py")[self.name](**wide)
        return outputs

    def wrong_outputs(self, got: Arrays, expected: Arrays) -> list[str]:
        return [name for name, want in expected.items() if not self._agrees(name, got[name], want)]

    def _agrees(self, name: str, got: Any, want: Any) -> bool:
        margin = _ROUNDING.get(got.dtype.name, 0) * (abs(want) + abs(want).mean())
        close = abs(got.reshape(want.shape) - want) <= margin
        return bool(
            (~close).mean() <= (self.inputs.spec.arrays[name].tolerance or Tolerance()).outliers
        )

    def bound(self, written: Arrays) -> dict[str, Any]:
        """The `flops` or `bytes` that reference.py counts, and the `roof` to set them against."""
        counts, scalars = self.definitions("reference.py"), self.inputs.spec.scalars
        outputs = [p for p in self.inputs.parameters if p.name in written]
        if flops := counts.get("FLOPS", {}).get(self.name):
            is_double = any(p.type.value == "float64" for p in outputs)
            roof = "float64_gflops" if is_double else "float32_gflops"
            return {"flops": flops(**scalars), "roof": roof}
        if traffic := counts.get("BYTES", {}).get(self.name):
            stored = sum(written[p.name].size * p.type.size for p in outputs)
            only_reads = stored < _NEGLIGIBLE_WRITES * traffic(**scalars)
            roof = "read_gb_per_s" if only_reads else "copy_gb_per_s"
            return {"bytes": traffic(**scalars), "roof": roof}
        return {}
