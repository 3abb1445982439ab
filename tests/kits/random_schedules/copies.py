"""Kernels whose blocks copy a tile to shared memory, and then read each other's elements."""

IDS = "int tx = threadIdx.x, ty = threadIdx.y;"


def halo(w):
    radius = w.pick(1, 2, 3, 8)
    w.let(R=radius)
    w.launch("(n + $B - 1) / $B", a="n", b="2 * $R + 1", out="n")
    clamps = w.chance(0.3)

    def copy(place, index):
        if clamps:
            return f"s[{place}] = a[min(max((int)({index}@), 0), n - 1)];"
        return w.fill(f"s[{place}]", f"(int)({index}) >= 0 && {index} < n@", f"a[{index}]")

    by_the_first = f"""{copy("t + $R", "i")}
        if (t < $R) {{
            {copy("t", "i - $R")}
            {copy("t + $W + $R", "i + $W")}
        }}"""
    by_the_ends = f"""{copy("t + $R", "i")}
        if (t < $R) {{
            {copy("t", "i - $R")}
        }} else if (t >= $W - $R) {{
            {copy("t + 2 * $R", "i + $R")}
        }}"""
    strided = f"""for ($I k = t; k < $W + 2 * $R; k += $W) {{
            {copy("k", "first + k - $R")}
        }}"""
    window = """$T sum = 0;
        for (int k = -$R; k <= $R; k++) {
            sum += b[k + $R] * s[t + $R + k@];
        }
        out[i] = sum;"""
    return f"""{w.shared("s", w.block[0] + 2 * radius)}
        $I t = threadIdx.x;
        int first = blockIdx.x * $W, i = first + t;
        {w.pick(by_the_first, by_the_ends, strided)}
        __syncthreads();
        {w.last("i < n", window)}"""


def halo_2d(w):
    w.block, radius = w.pick([8, 8], [16, 4], [16, 16], [32, 4]), w.pick(1, 2)
    wide, high = (n + 2 * radius for n in w.block)
    w.let(R=radius, H=w.block[1], WIDE=wide, HIGH=high)
    w.launch("(n + $B - 1) / $B", "(m + $H - 1) / $H", a="n * m", out="n * m")
    clamps = w.chance(0.4)

    def copy(row, column):
        y, x, target = f"(y0 + {row} - $R)", f"(x0 + {column} - $R)", f"s[{row}][{column}]"
        if clamps:
            return f"{target} = a[min(max({y}@, 0), m - 1) * n + min(max({x}, 0), n - 1)];"
        return w.fill(target, f"{y} >= 0 && {y} < m && {x} >= 0@ && {x} < n", f"a[{y} * n + {x}]")

    nested = f"""for (int r = ty; r < $HIGH; r += $H) {{
            for (int c = tx; c < $WIDE; c += $W) {{
                {copy("r", "c")}
            }}
        }}"""
    flat = f"""for ($I k = ty * $W + tx; k < $WIDE * $HIGH; k += $W * $H) {{
            int r = k / $WIDE, c = k % $WIDE;
            {copy("r", "c")}
        }}"""
    sides = f"""{copy("ty + $R", "tx + $R")}
        if (tx < $R) {{
            {copy("ty + $R", "tx")}
            {copy("ty + $R", "tx + $B + $R")}
        }}
        if (ty < $R) {{
            {copy("ty", "tx + $R")}
            {copy("ty + $H + $R", "tx + $R")}
        }}"""
    cross = """out[y * n + x] = s[ty][tx + $R@] + 2 * s[ty + 2 * $R][tx + $R]
        + 3 * s[ty + $R][tx] + 5 * s[ty + $R][tx + 2 * $R] - 7 * s[ty + $R][tx + $R];"""
    box = """$T sum = 0;
        for ($I r = 0; r <= 2 * $R; r++) {
            for ($I c = 0; c <= 2 * $R; c++) {
                sum += ($T)(r + 2 * c + 1) * s[ty + r][tx + c@];
            }
        }
        out[y * n + x] = sum;"""
    copies, use = w.pick((nested, box), (flat, box), (flat, cross), (sides, cross))
    return f"""{w.shared("s", high, wide + w.pick(0, 1))}
        {IDS}
        int x0 = blockIdx.x * $W, y0 = blockIdx.y * $H, x = x0 + tx, y = y0 + ty;
        {copies}
        __syncthreads();
        {w.last("x < n && y < m", use)}"""


def transpose(w):
    w.block = w.pick([8, 8], [16, 16], [16, 4], [32, 8])
    w.let(H=w.block[1])
    w.launch("(n + $B - 1) / $B", "(m + $B - 1) / $B", a="n * m", out="n * m")
    stored, read = w.pick(("[ty + j][tx]", "[tx@][ty + j]"), ("[tx][ty + j]", "[ty + j][tx@]"))
    return f"""{w.shared("s", w.block[0], w.block[0] + w.pick(0, 1))}
        {IDS}
        $I x = blockIdx.x * $B + tx, y = blockIdx.y * $B + ty;
        for (int j = 0; j < $B; j += $H) {{
            if (x < n && y + j < m) s{stored} = a[(y + j) * n + x];
        }}
        __syncthreads();
        x = blockIdx.y * $B + tx;
        y = blockIdx.x * $B + ty;
        for (int j = 0; j < $B; j += $H) {{
            if (x < m@ && y + j < n) out[(y + j) * m + x] = s{read};
        }}"""


def product(w):
    """Of m by n and n by m. The fill need not be 0, and then it counts."""
    side = w.pick(8, 16)
    w.block = [side, side]
    w.launch("(m + $B - 1) / $B", "(m + $B - 1) / $B", a="n * m", b="n * m", out="m * m")
    tiles = w.pick(
        "for ($I k0 = 0; k0 < n; k0 += $B) {",
        "for (int tile = 0; tile < (n + $B - 1) / $B; tile++) {\nint k0 = tile * $B;",
    )
    stored, read = w.pick(("[ty][tx]", "[k][tx]"), ("[tx][ty]", "[tx][k]"))
    fill = w.pick("0", "0", "0", "1")
    step = w.pick(*["sum += {} * {};"] * 3, "sum = max(sum, {} + {});")
    return f"""{w.shared("p", side, side)}
        {w.shared("q", side, side + w.pick(0, 1))}
        {IDS}
        $I row = blockIdx.y * $B + ty, column = blockIdx.x * $W + tx;
        $T sum = 0;
        {tiles}
            {w.fill("p[ty][tx]", "row < m && k0 + tx < n@", "a[row * n + k0 + tx]", fill)}
            {w.fill("q" + stored, "column < m && k0 + ty < n", "b[(k0 + ty) * m + column]", fill)}
            __syncthreads();
            for (int k = 0@; k < $B; k++) {{
                {step.format("p[ty][k]", "q" + read)}
            }}
            __syncthreads();
        }}
        {w.last("row < m && column < m", "out[row * m + column] = sum;")}"""


def pairs(w):
    """Every element meets every other, a tile at a time."""
    w.launch("(n + $B - 1) / $B", a="n", b="n", out="n")
    value = w.pick("b[first + t]", "2 * b[first + t] + 1")
    guarded = f"if (first + t < n) s[t] = {value};"
    copy, trips = w.pick(
        (w.fill("s[t]", "first + t < n@", value), "k < $W"),
        (guarded, "k < min((int)$W, n - first)@"),
        (guarded, "k < $W && first + k < n@"),
    )
    before, after = w.pick(("", "__syncthreads();"), ("__syncthreads();", ""))
    return f"""{w.shared("s", w.block[0])}
        $I t = threadIdx.x, i = blockIdx.x * $W + t;
        $T own = i < n ? a[i] : 0, sum = 0;
        for (int first = 0; first < n; first += $W) {{
            {before}
            {copy}
            __syncthreads();
            for (int k = 0; {trips}; k++) {{
                sum += s[k] > own ? s[k] - own : 1;
            }}
            {after}
        }}
        {w.last("i < n", "out[i] = sum;")}"""


def shrinking_halo(w):
    w.let(S=w.pick(2, 3, 4))
    w.launch("(n + $B - 2 * $S - 1) / ($B - 2 * $S)", a="n", out="n")
    step = w.pick("{0}[t - 1] + 2 * {0}[t] - {0}[t + 1@]", "min({0}[t - 1], {0}[t + 1@]) + {0}[t]")
    inside = "t > k && t < $W - 1 - k" + w.pick("", " && i >= 0 && i < n")
    in_place = f"""$T next = s[0][t];
        if ({inside}) next = {step.format("s[0]")};
        __syncthreads();
        s[0][t] = next;"""
    in_turns = f"s[(k + 1) % 2][t] = {inside} ? {step.format('s[k % 2]')} : 0;"
    update, result = w.pick((in_place, "s[0][t]"), (in_turns, "s[$S % 2][t]"))
    return f"""{w.shared("s", 2, w.block[0])}
        int t = threadIdx.x, i = blockIdx.x * ($W - 2 * $S) + t - $S;
        {w.fill("s[0][t]", "i >= 0 && i < n", "a[i]")}
        __syncthreads();
        for (int k = 0; k < $S; k++) {{
            {update}
            __syncthreads();
        }}
        {w.last("t >= $S && t < $W - $S && i < n@", f"out[i] = {result};")}"""


def exchange(w):
    """Threads trade elements. A source that is overwritten can't be read in the copy's place."""
    w.launch("m", a="m * $B", b="m", out="m * $B")
    # Only a run can tell whether indices that come from data make a race.
    by_data = [] if w.miss else ["(int)a[i] & ($W - 1)"]
    other = w.pick("$W - 1 - t", "(t + 5) % $W", "t ^ 1", "t / 2", *by_data)
    change = w.pick("", "", "if (t % 3 == 0@) s[t] += 1;\n__syncthreads();")
    return f"""{w.shared("s", w.block[0])}
        __shared__ $T scale;
        $I t = threadIdx.x, i = blockIdx.x * $W + t;
        s[t] = {w.pick("a", "a", "out")}[i];
        if (t == 0@) scale = b[blockIdx.x];
        __syncthreads();
        {change}
        out[i] = scale * s[{other}];"""


def marching(w):
    """A block walks down the rows, with one row in shared memory and the last in a register."""
    w.launch("(n + $B - 1) / $B", a="n * m", out="n * m")
    return f"""{w.shared("s", w.block[0] + 2)}
        int t = threadIdx.x, x = blockIdx.x * $W + t;
        $T above = 0;
        for ($I y = 0; y < m; y++) {{
            {w.fill("s[t + 1]", "x < n", "a[y * n + x]")}
            if (t == 0) s[0] = x > 0@ ? a[y * n + x - 1] : 0;
            if (t == $W - 1) s[t + 2] = x + 1 < n ? a[y * n + x + 1] : 0;
            __syncthreads();
            if (x < n) out[y * n + x] = s[t@] + 2 * s[t + 2] - above;
            above = s[t + 1];
            __syncthreads();
        }}"""


FORMS = (halo, halo_2d, transpose, product, pairs, shrinking_halo, exchange, marching)
