"""Each file in sources/ is lowered, emitted, and compared with its own text, compiled as it is.

`INT(e)` and `REAL(e)` record a value in the thread's next cell, so a wrong cell names its cause.
`p`, `q` are random integers and `y`, `z` random floats.
"""

from pathlib import Path

import pytest
from agreement import assert_agrees

SOURCES = sorted((Path(__file__).parents[1] / "sources").iterdir())
CELLS = 50
MACROS = f"""
#define KERNEL ENTRY void k(GLOBAL const int* a, GLOBAL const float* x, GLOBAL int* ints, \\
                            GLOBAL float* reals, int N)
#define START int i = INDEX, p = a[i], q = a[i + 1], next_int = 0, next_real = 0; \\
              float y = x[i], z = x[i + 1]
#define INT ints[i * {CELLS} + next_int++] =
#define REAL reals[i * {CELLS} + next_real++] =
"""
DIALECTS = {
    ".cu": ("cuda", "__global__", "", "blockIdx.x * blockDim.x + threadIdx.x"),
    ".cl": ("opencl", "__kernel", "__global", "get_global_id(0)"),
}


# These test only lowering, and take long to compile as vectors.
ONE_TARGET = {"library.cu": ["cuda:sm_90"], "objects.cu": ["dsp"]}
CASES = [
    pytest.param(source, target, id=f"{source.name}-{target}")
    for source in SOURCES
    for target in ONE_TARGET.get(source.name, ["cpu", "cuda:sm_90", "dsp"])
]


@pytest.mark.parametrize(("source", "target"), CASES)
def test_the_general_mapping_agrees_with_the_original(source, target):
    language, entry, space, index = DIALECTS[source.suffix]
    macros = MACROS.replace("ENTRY", entry).replace("GLOBAL", space).replace("INDEX", index)
    close = {"relative": 1e-5, "absolute": 1e-5}
    assert_agrees(
        macros + source.read_text(),
        language=language,
        target=target,
        relaxed=False,
        scalars={"N": 256},
        launch={"threads": [256], "block": [32], "shared_bytes": 128},
        arrays={
            "a": {"shape": [264], "range": [-1000, 1000]},
            "x": {"shape": [264]},
            "ints": {"shape": [256, CELLS], "fill": 0},
            "reals": {"shape": [256, CELLS], "fill": 0, "tolerance": close},
        },
    )
