"""Kernels of any number of loop nests, each of which works through tables of its own.

Nest n scores a point against the rows of a table, with scales that are the point's own, and has a
table of weights in common with each neighbouring nest. All nests read the point.
"""

from pathlib import Path

from tilewright.problem.spec import ArraySpec, KernelSpec, LaunchSpec


def many_nests(folder: Path, nests: int, points: int, rows: int, width: int) -> KernelSpec:
    """It has `3 * nests` arrays, and writes its source into `folder`."""
    lengths = [rows + rows // 4 * (n % 3) for n in range(nests)]
    tables = {f"a{n}": str(length) for n, length in enumerate(lengths)}
    tables |= {f"b{n}": "N" for n in range(nests)}
    tables |= {f"w{n}": str(max(lengths)) for n in range(nests - 2)}
    shapes: dict[str, tuple[str, ...]] = {name: (length, "D") for name, length in tables.items()}
    shapes |= {"x": ("D", "N"), "out": ("N",)}
    parameters = ", ".join(f"const float* {name}" for name in [*tables, "x"])
    lines = [
        f"__global__ void nests({parameters}, float* out, int N, int D) {{",
        "    int p = blockIdx.x * blockDim.x + threadIdx.x;",
        "    if (p >= N) return;",
        "    float level = 0.0f;",
    ]
    for n, length in enumerate(lengths):
        weights = [f"w{m}[k * D + d]" for m in (n - 1, n) if 0 <= m < nests - 2] or ["0.5f"]
        lines += [
            f"    float top{n} = -1.0e30f;",
            f"    for (int k = 0; k < {length}; k++) {{",
            "        float score = level;",
            "        for (int d = 0; d < D; d++)",
            f"            score += (x[d * N + p] - a{n}[k * D + d]) * b{n}[p * D + d]"
            f" * {' * '.join(weights)};",
            f"        top{n} = fmaxf(top{n}, score);",
            "    }",
            f"    level = 0.5f * top{n};",
        ]
    source = folder / "nests.cu"
    source.write_text("\n".join([*lines, "    out[p] = level;", "}", ""]), encoding="utf-8")
    return KernelSpec(
        name="nests",
        source=source,
        scalars={"N": points, "D": width},
        launch=LaunchSpec(threads=("N",), block=("256",)),
        arrays={name: ArraySpec(shape) for name, shape in shapes.items()},
    )
