"""A user's kernels whose work-items each have arrays of their own, for warp specialisation."""

import random

from originals import reference_for

POINTS = 45  # a whole warp, and a ragged one


def _table(type, name, values):
    return f"__constant__ {type} {name}[{len(values)}] = {{{', '.join(map(repr, values))}}};\n"


def network(seed):
    """Flows along random edges, a chain of updates, and all pairs of nodes, in a random order."""
    draw = random.Random(seed)
    nodes, edges, links = draw.randint(9, 21), draw.randint(20, 70), draw.randint(5, 30)
    lengths = [draw.randint(0, 4) for _ in range(edges)]
    starts = [sum(lengths[:edge]) for edge in range(edges + 1)]

    def picks(name, count):
        return _table("int", name, [draw.randrange(nodes) for _ in range(count)])

    def numbers(name, count):
        return _table("double", name, [round(draw.uniform(0.1, 1), 3) for _ in range(count)])

    tables = picks("tail", edges) + picks("head", edges) + picks("target", starts[-1])
    tables += picks("from", links) + picks("to", links) + _table("int", "start", starts)
    tables += numbers("speed", 3 * edges) + numbers("share", starts[-1])
    tables += numbers("pull", nodes * nodes)
    parts = [
        f"""for (int e = 0; e < {edges}; e++) {{
            int a = tail[e];
            double flow = speed[3 * e] * exp(-speed[3 * e + 1] * t) * x[a];
            if (t > speed[3 * e + 2]) flow *= x[head[e]];
            for (int n = start[e]; n < start[e + 1]; n++) y[target[n]] += share[n] * flow;
            if (a != head[e]) y[a] += flow * flow;
        }}""",
        f"for (int c = 0; c < {links}; c++) x[to[c]] = 0.5 * (x[to[c]] + x[from[c]] * t);",
        f"""for (int k = 0; k < {nodes}; k++) {{
            double own = x[k], near = 0;
            for (int j = 0; j < {nodes}; j++) near += pull[k * {nodes} + j] / (own + x[j]);
            y[k] += near;
            total += near * own;
        }}""",
        f"for (int k = 0; k < {nodes}; k++) x[k] = x[k] / total + 0.25;",
        "{ double old = x[1]; x[1] = x[2] + total; x[2] = old; t += 0.1 * old; }",
        f"for (int k = 0; k < {nodes}; k++) t = fmax(t, 0.3 * x[k]);",
    ]
    draw.shuffle(parts)
    text = f"""{tables}
    __global__ void network(const double* in, const double* time, double* out, int N) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= N) return;
        double x[{nodes}], y[{nodes}], t = time[i], total = 1;
        for (int k = 0; k < {nodes}; k++) {{ x[k] = in[k * N + i]; y[k] = 0; total += x[k]; }}
        {" ".join(parts)}
        for (int k = 0; k < {nodes}; k++) out[k * N + i] = y[k] + total + t;
        for (int k = 0; k < {nodes}; k++) out[({nodes - 1} - k) * N + i] += x[k];
    }}"""
    return reference(text, nodes)


def reference(text, rows, *, relaxed=True, points=POINTS):
    """For a kernel with the arguments of `network`."""
    positive = {"range": [0.1, 1]}
    arrays = {
        "in": {"shape": [rows, "N"], **positive},
        "time": {"shape": ["N"], **positive},
        "out": {"shape": [rows, "N"]},
    }
    launch = {"block": [64], "threads": ["N"]}
    return reference_for(text, scalars={"N": points}, launch=launch, arrays=arrays, relaxed=relaxed)


def with_body(body, rows=12, **options):
    text = f"""__global__ void own(const double* in, const double* time, double* out, int N) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < N) {{
            double x[{rows}];
            for (int k = 0; k < {rows}; k++) x[k] = in[k * N + i];
            {body}
        }}
    }}"""
    return reference(text, rows, **options)
