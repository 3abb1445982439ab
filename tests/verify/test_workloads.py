"""The references of the benchmark workloads, against their float64 NumPy definitions."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from originals import shared_cache
from tilewright.config.load import load_config
from tilewright.emulator.usertext.original import Original
from tilewright.frontend.parse import parse_kernel
from tilewright.verify.inputs import arguments_of
from tilewright.verify.original.reference import Reference

WORKLOADS = Path(__file__).parents[2] / "benchmarks" / "workloads"
CONFIGS = [WORKLOADS / "config.yaml", WORKLOADS / "config-twin.yaml"]
SPECS = [spec for config in CONFIGS for spec in load_config(config).kernels.values()]


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.source.name)
def test_the_small_reference_agrees_with_numpy(spec):
    parsed = parse_kernel(spec.source)
    original = Original(spec.source, parsed.entry, parsed.kernel.language)
    case = Reference(original, parsed.kernel, spec, 0, shared_cache()).small_case()
    wide = {
        name: value.astype(f"{value.dtype.kind}8") if value.ndim else value.item()
        for name, value in arguments_of(case.problem, case.inputs).items()
    }
    expected = runpy.run_path(str(WORKLOADS / "reference.py"))[spec.name](**wide)
    assert expected.keys() == case.outputs.keys()
    for name, want in expected.items():
        output = case.outputs[name]
        slack = 2e-4 if output.values.dtype.kind == "f" else 0
        close = np.abs(output.values - want) <= slack * (np.abs(want) + np.abs(want).mean())
        assert (~close).mean() <= output.allowance.outliers
