"""Kernels that reduce what their threads hold: by trees, shuffles or atomics.

A tree takes each thread's `v`, and leaves the result in `v` of thread 0.
"""

from random_schedules.spelling import Miss

ALL = "0xffffffff"


def _halving(w, first, last="0"):
    if w.miss is Miss.INDEX and w.chance(0.25):
        last += " + 1"
    return f"for ($I d = {first}@; d > {last}; {w.pick('d >>= 1', 'd /= 2')}) {{"


def _in_shared(w, steps):
    return f"{w.shared('s', w.block[0])}\ns[t] = v;\n{steps}\nv = s[0];"


def _sequential(w, op):
    step = f"if (t < d) {op.update('s[t]', 's[t + d@]')}"
    after = f"__syncthreads();\n{_halving(w, '$W / 2')}\n{step}\n__syncthreads();\n}}"
    before = f"{_halving(w, '$W >> 1')}\n__syncthreads();\n{step}\n}}\n__syncthreads();"
    return _in_shared(w, w.pick(after, after, before))


def _interleaved(w, op):
    step = w.pick(
        f"if (t % (2 * d) == 0) {op.update('s[t]', 's[t + d@]')}",
        f"if ((t & (2 * d - 1)) == 0) {op.update('s[t]', 's[t + d@]')}",
        f"$I k = 2 * d * t;\nif (k < $W) {op.update('s[k]', 's[k + d@]')}",
    )
    loop = f"for ($I d = 1; d < $W; {w.pick('d *= 2', 'd <<= 1')}) {{"
    return _in_shared(w, f"__syncthreads();\n{loop}\n{step}\n__syncthreads();\n}}")


def _written_out(w, op):
    steps = (
        f"if (t < {d}@) s[t] = v = {op('v', f's[t + {d}]')};\n__syncthreads();\n"
        for d in (128, 64, 32, 16, 8, 4, 2, 1)
        if d < w.block[0]
    )
    return _in_shared(w, "__syncthreads();\n" + "".join(steps))


def _uneven(w, op):
    w.block = [w.pick(48, 96, 100, 192)]
    steps = f"""__syncthreads();
        {_halving(w, 1 << w.block[0].bit_length() - 1)}
            if (t < d && t + d < $W@) {op.update("s[t]", "s[t + d]")}
            __syncthreads();
        }}"""
    return _in_shared(w, steps)


def _last_warp(w, op):
    w.block = [max(w.block[0], 64)]
    distances = 32, 16, 8, 4, 2, 1
    # Each operand is read once, as the lanes must stay in step.
    unrolled = "\n".join(
        f"{{ $T x = u[t], y = u[t + {d}@]; u[t] = {op('x', 'y')}; }}" for d in distances
    )
    ending = w.pick(
        f"{w.function('void', 'volatile $T* u, $I t', unrolled)}(s, t);\nv = s[t];",
        "v = s[t];\n"
        + "".join(
            f"{op.update('v', f's[t + {d}]')} __syncwarp(); s[t] = v; __syncwarp();\n"
            for d in distances
        ),
        f"v = {op('s[t]', 's[t + 32]')};\n{_warp(w, op)}",
    )
    return f"""{w.shared("s", w.block[0])}
        s[t] = v;
        __syncthreads();
        {_halving(w, "$W / 2", "32")}
            if (t < d) {op.update("s[t]", "s[t + d]")}
            __syncthreads();
        }}
        if (t < 32) {{
            {ending}
        }}"""


def _warp(w, op, kind=None):
    shuffle = f"__shfl_{kind or w.pick('down', 'xor')}_sync"

    def step(distance):
        return f"{{ $T other = {shuffle}({ALL}, v, {distance}); {op.update('v', 'other')} }}"

    steps = w.pick(
        f"{_halving(w, w.pick('16', 'warpSize / 2'))}\n{step('d')}\n}}",
        "\n".join(step(f"{d}@") for d in (16, 8, 4, 2, 1)),
    )
    return f"v = {w.function('$T', '$T v', steps + ' return v;')}(v);" if w.chance() else steps


def _two_levels(w, op):
    second = w.pick(
        f"if (warp == 0) {{\nv = lane < $W / 32@ ? s[lane] : {op.identity};\n{_warp(w, op)}\n}}",
        f"v = t < $W / 32@ ? s[lane] : {op.identity};\nif (warp == 0) {{\n{_warp(w, op)}\n}}",
        f"if (t == 0) for (int k = 1; k < $W / 32; k++) {op.update('v', 's[k@]')}",
    )
    return f"""{w.shared("s", 32)}
        $I {w.pick("lane = t % 32, warp = t / 32", "lane = t & 31, warp = t >> 5")};
        {_warp(w, op)}
        if (lane == 0@) s[warp] = v;
        __syncthreads();
        {second}"""


def _atomics(w, op):
    add = f"{op.atomic}(&together, v);"
    return f"""__shared__ $T together;
        if (t == 0) together = {op.identity};
        __syncthreads();
        {w.pick(add, f"{_warp(w, op)} if (t % 32 == 0@) {add}")}
        __syncthreads();
        v = together;"""


def _of_row(w, op, lane, lanes):
    """Each of some threads gathers its share of `row`."""
    gather = f"{{ $T x = {op.term.format('a[row * n + k]')}; {op.update('v', 'x')} }}"
    strided = f"for ($I k = {lane}@; k < n; k += {lanes}) {{\n{gather}\n}}"
    rounds = f"""for (int first = 0; first < n; first += {lanes}) {{
            int k = first + {lane};
            if (k < n@) {gather}
        }}"""
    runs = f"""int run = (n + {lanes} - 1) / {lanes};
        for (int k = {lane} * run; k < min(n, (int)({lane} + 1) * run)@; k++) {{
            {gather}
        }}"""
    start = w.pick(*[op.identity] * 5, "1")  # Every thread brings its start to the result.
    return f"$T v = {start};\n{w.pick(strided, strided, strided, rounds, runs)}"


def _reduction(w, tree):
    if w.miss in (Miss.OPERATOR, Miss.STRICT) and tree is _atomics:
        tree = _sequential  # Atomics have no order to keep.
    op = w.operator(atomic=tree is _atomics)
    start, end = w.pick(_of_elements, _of_grid, _of_rows, _of_rows)(w, op)
    return f"$I t = threadIdx.x;\n{start}\n{tree(w, op)}\n{end}"


def _result_of_block(w, op, blocks):
    if op.atomic and w.chance(0.3):
        w.launch(blocks, a="n", out="1")
        return w.last("t == 0", f"{op.atomic}(out, v);")
    w.launch(blocks, a="n", out=blocks)
    return w.last("t == 0", "out[blockIdx.x] = v;")


def _of_elements(w, op):
    each = w.pick(1, 1, 2)
    start = f"""$I i = blockIdx.x * {each} * $W + t;
        $T v;
        {w.fill("v", "i < n@", op.term.format("a[i]"), w.pick(op.identity, op.identity, "0"))}"""
    if each == 2:
        start += f"\nif (i + $W < n) {op.update('v', op.term.format('a[i + $W]'))}"
    return start, _result_of_block(w, op, f"(n + {each} * $B - 1) / ({each} * $B)")


def _of_grid(w, op):
    start = f"""$T v = {op.identity};
        for ($I i = blockIdx.x * $W + t@; i < n; i += gridDim.x * $W) {{
            {op.update("v", op.term.format("a[i]"))}
        }}"""
    return start, _result_of_block(w, op, w.pick("1", "3", "m"))


def _of_rows(w, op):
    start = f"int row = blockIdx.x;\n{_of_row(w, op, 't', '$W')}"
    if w.chance():
        w.launch("m", a="n * m", out="m")
        return start, w.last("t == 0", "out[row] = v;")
    w.launch("m", a="n * m", out="n * m")
    end = """__shared__ $T total;
        if (t == 0) total = v;
        __syncthreads();
        for ($I k = t; k < n; k += $W) {
            out[row * n + k] = a[row * n + k] - total;
        }"""
    return start, end


def sequential(w):
    return _reduction(w, _sequential)


def other_addressing(w):
    return _reduction(w, w.pick(_interleaved, _interleaved, _written_out, _uneven))


def last_warp(w):
    return _reduction(w, _last_warp)


def two_levels(w):
    return _reduction(w, _two_levels)


def shared_atomics(w):
    return _reduction(w, _atomics)


def warp_for_each_row(w):
    op, rows = w.operator(), w.block[0] // 32
    warp = w.pick("/ 32", ">> 5")
    ids = f"int lane = threadIdx.x % 32, row = (blockIdx.x * $W + threadIdx.x) {warp};"
    if w.chance(0.4):
        w.block = [32, rows]
        ids = "int lane = threadIdx.x, row = blockIdx.x * blockDim.y + threadIdx.y;"
    spread = "for (int k = lane; k < n; k += 32) {\nout[row * n + k] = a[row * n + k] - v;\n}"
    tree, end, length = w.pick(
        (_warp(w, op), "if (lane == 0@) out[row] = v;", "m"),
        (_warp(w, op, "xor"), spread, "n * m"),
        (_warp(w, op, "down"), f"v = __shfl_sync({ALL}, v, 0@);\n{spread}", "n * m"),
    )
    w.launch(f"(m + {rows - 1}) / {rows}", a="n * m", out=length)
    body = f"{_of_row(w, op, 'lane', '32')}\n{tree}\n{end}"
    return f"{ids}\n{w.last('row < m', body)}"


def columns(w):
    """A tree along y for each x."""
    op, w.block = w.operator(), w.pick([8, 8], [16, 4], [32, 8])
    w.let(H=w.block[1])
    w.launch("(n + $B - 1) / $B", a="n * m", out="n")
    return f"""{w.shared("s", w.block[1], w.block[0] + w.pick(0, 1))}
        $I tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * $W + tx;
        $T v = {op.identity};
        for (int y = ty; y < m@; y += $H) {{
            if (x < n) {op.update("v", op.term.format("a[y * n + x]"))}
        }}
        s[ty][tx] = v;
        __syncthreads();
        {_halving(w, "$H / 2")}
            if (ty < d) {op.update("s[ty][tx]", "s[ty + d@][tx]")}
            __syncthreads();
        }}
        {w.last("ty == 0 && x < n", "out[x] = s[0][tx];")}"""


def arg_min(w):
    """The keys tie often. Without a rule for ties, the shape of the tree says which one wins."""
    if w.miss is Miss.STRICT:
        return sequential(w)
    w.launch("m", a="n * m", out="2 * m")
    rules = ["{0} < {2} || ({0} == {2} && {1} < {3})"]
    better = w.pick(*["{0} < {2}", "{0} <= {2}"] if w.miss is Miss.OPERATOR else rules).format
    in_shared = f"""{w.shared("keys", w.block[0])}
        __shared__ int places[$B];
        keys[t] = v;
        places[t] = at;
        __syncthreads();
        {_halving(w, "$W / 2")}
            if (t < d && ({better("keys[t + d]", "places[t + d]", "keys[t]", "places[t]")})) {{
                keys[t] = keys[t + d];
                places[t] = places[t + d@];
            }}
            __syncthreads();
        }}
        v = keys[0];
        at = places[0];"""
    by_shuffles = f"""{_halving(w, "16")}
            $T key = __shfl_down_sync({ALL}, v, d);
            int place = __shfl_down_sync({ALL}, at, d@);
            if ({better("key", "place", "v", "at")}) {{ v = key; at = place; }}
        }}"""
    return f"""int t = threadIdx.x, row = blockIdx.x, at = {w.pick("-1", "n")};
        $T v = 1000;
        for (int k = t; k < n; k += $W) {{
            $T key = (int)a[row * n + k] & 15;
            if (key < v) {{ v = key; at = k; }}
        }}
        {by_shuffles if w.block == [32] else in_shared}
        {w.last("t == 0", "out[2 * row] = v; out[2 * row + 1] = at + 1;")}"""


FORMS = (
    *(sequential, other_addressing, last_warp, two_levels, shared_atomics),
    *(warp_for_each_row, columns, arg_min),
)
