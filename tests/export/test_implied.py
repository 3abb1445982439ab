"""Winners whose config has `implied` scalars, called without a launch."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
import tilewright
from exports import SCALE, SCALE_SPEC, export
from tilewright.problem.binding import with_implied
from tilewright.problem.spec import LaunchSpec

BAD_SIZE = -1


def test_a_captured_grid_with_no_formula_is_refused_at_other_sizes(tmp_path):
    scalars, launch = {"a": 2.0, "N": 100, "blocks": 4}, LaunchSpec(("32",), grid=("blocks",))
    spec = replace(SCALE_SPEC, scalars=scalars, launch=launch, implied=("blocks",))
    best = export(tmp_path, kernel=with_implied(SCALE, spec), spec=spec)
    scale, x, y = tilewright.load(tmp_path, "scale"), np.ones(200, "f4"), np.zeros(200, "f4")
    scale(x, y, 3, 100)
    with pytest.raises(ValueError, match="captured at `N` = 100"):
        scale(x, y, 5, 200)
    subprocess.run(["make", "-s", "-C", best], check=True)
    in_c = np.ctypeslib.load_library("libscale_cpu", best).scale_cpu
    assert in_c(x.ctypes, y.ctypes, np.ctypeslib.as_ctypes(np.float32(5)), 200) == BAD_SIZE
    assert (y[:100] == 3).all() and not y[100:].any()
