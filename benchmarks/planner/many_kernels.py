"""Programs of any number of kernels, no two of them alike.

Each stage smooths the stage before it over a few rows, and mixes in an earlier one. So the rows
that a group must keep grow with its length, and unevenly.
"""

import random
from pathlib import Path

from tilewright.problem.spec import ONCE, ArraySpec, KernelSpec

_KERNEL = """
__global__ void stage{n}(const float* a, const float* b, float* out, int rows, int cols) {{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= cols || y >= rows) return;
    int up = max(y - {reach}, 0), down = min(y + {reach}, rows - 1);
    out[y * cols + x] = {weight:.3f}f * (a[up * cols + x] + a[down * cols + x])
        + {rest:.3f}f * b[y * cols + x];
}}"""


def many_kernels(
    folder: Path, kernels: int, reach: int, rows: int, cols: int, steps: int = 0
) -> KernelSpec:
    """It writes its source into `folder`. With `steps`, the chain is the body of a time loop."""
    draw = random.Random(kernels)
    arrays = ["image", *(f"t{n}" for n in range(kernels - 1)), "image" if steps else "result"]
    lines, launches = [], []
    for n in range(kernels):
        weight = 0.2 + 0.2 * n / kernels
        own = {"reach": draw.randint(1, reach), "weight": weight, "rest": 1 - 2 * weight}
        lines.append(_KERNEL.format(n=n, **own))
        earlier = arrays[max(n - draw.randint(1, 4), min(n, 1))]
        arguments = f"{arrays[n]}, {earlier}, {arrays[n + 1]}, rows, cols"
        launches.append(f"stage{n}<<<grid, block>>>({arguments});")
    temporaries = arrays[1:-1]
    lines += [
        "void chain(float* image, float* result, int rows, int cols, int steps) {",
        "    dim3 block(32, 8), grid((cols + 31) / 32, (rows + 7) / 8);",
        *(
            f"    float* {it}; cudaMalloc(&{it}, sizeof(float) * rows * cols);"
            for it in temporaries
        ),
        *["    for (int step = 0; step < steps; step++) {"] * bool(steps),
        *(f"    {launch}" for launch in launches),
        *["    }"] * bool(steps),
        *(f"    cudaFree({it});" for it in temporaries),
        "}",
    ]
    source = folder / f"chain_{kernels}_{reach}_{steps}.cu"
    source.write_text("\n".join([*lines, ""]), encoding="utf-8")
    return KernelSpec(
        name=f"chain{kernels}",
        source=source,
        entry="chain",
        scalars={"rows": rows, "cols": cols, "steps": steps},
        launch=ONCE,
        arrays=dict.fromkeys(("image", "result"), ArraySpec(("rows", "cols"))),
        is_program=True,
    )
