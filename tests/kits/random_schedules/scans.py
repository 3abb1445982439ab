"""Kernels that scan what their threads hold. Each scan leaves its inclusive result in `v`."""

from random_schedules.trees import ALL


def _doubling(w, limit):
    return f"for ($I d = 1; d < {limit}; {w.pick('d *= 2', 'd <<= 1')}) {{"


def _hillis_steele(w, op):
    in_place = w.pick(
        f"""$T left = t >= d@ ? s[0][t - d] : {op.identity};
        __syncthreads();
        s[0][t] = {op("left", "s[0][t]")};""",
        f"""$T left = 0;
        if (t >= d) left = s[0][t - d@];
        __syncthreads();
        if (t >= d) {op.update("s[0][t]", "left")}""",
    )
    in_turns = f"""side = 1 - side;
        if (t >= d@) s[side][t] = {op("s[1 - side][t - d]", "s[1 - side][t]")};
        else s[side][t] = s[1 - side][t];"""
    return f"""{w.shared("s", 2, w.block[0])}
        int side = 0;
        s[0][t] = v;
        __syncthreads();
        {_doubling(w, "$W")}
            {w.pick(in_place, in_place, in_turns)}
            __syncthreads();
        }}
        v = s[side][t];"""


def _blelloch(w, op):
    places = "int left = step * (2 * t + 1) - 1, right = step * (2 * t + 2) - 1;"
    return f"""{w.shared("s", w.block[0])}
        s[t] = v;
        int step = 1;
        for (int d = $W >> 1; d > 0; d >>= 1) {{
            __syncthreads();
            if (t < d) {{
                {places}
                {op.update("s[right]", "s[left@]")}
            }}
            step *= 2;
        }}
        if (t == 0) s[$W - 1] = {op.identity};
        {_doubling(w, "$W")}
            step >>= 1;
            __syncthreads();
            if (t < d@) {{
                {places}
                $T passed = s[left];
                s[left] = s[right];
                {op.update("s[right]", "passed")}
            }}
        }}
        __syncthreads();
        v = {op("s[t]", "v")};"""


def _shuffles(w, op):
    steps = f"""{_doubling(w, "32")}
            $T left = __shfl_up_sync({ALL}, v, d);
            if (lane >= d@) {op.update("v", "left")}
        }}
        return v;"""
    of_warp = w.function("$T", "$T v, int lane", steps)
    first = f"int lane = {w.pick('t % 32', 't & 31')}, warp = t / 32;\nv = {of_warp}(v, lane);"
    if w.block == [32]:
        return first
    return f"""{first}
        {w.shared("s", 32)}
        if (lane == 31@) s[warp] = v;
        __syncthreads();
        if (warp == 0) s[lane] = {of_warp}(lane < $W / 32 ? s[lane] : {op.identity}, lane);
        __syncthreads();
        if (warp > 0) {op.update("v", "s[warp - 1]")}"""


def _scan(w, steps):
    op = w.operator()
    result = w.pick("v", "v - own") if op.atomic == "atomicAdd" else "v"
    if w.chance(0.6):
        w.launch("(n + $B - 1) / $B", a="n", out="n + 1")
        shifted = f"out[i + 1] = v;\nif (i == 0) out[0] = {op.identity};"
        return f"""$I t = threadIdx.x, i = blockIdx.x * $W + t;
            $T v;
            {w.fill("v", "i < n", op.term.format("a[i]"), op.identity)}
            $T own = v;
            {steps(w, op)}
            {w.last("i < n", w.pick(*[f"out[i] = {result};"] * 3, shifted))}"""
    w.launch("m", a="n * m", out="n * m")
    return f"""$I t = threadIdx.x;
        __shared__ $T total;
        $T carry = {op.identity};
        for (int first = 0; first < n; first += $W) {{
            int i = blockIdx.x * n + first + t;
            $T v = first + t < n ? {op.term.format("a[i]")} : {op.identity}, own = v;
            {steps(w, op)}
            v = {op("carry", "v")};
            if (first + t < n) out[i] = {result};
            if (t == $W - 1@) total = v;
            __syncthreads();
            carry = total;
            __syncthreads();
        }}"""


def hillis_steele(w):
    return _scan(w, _hillis_steele)


def blelloch(w):
    return _scan(w, _blelloch)


def shuffles_up(w):
    return _scan(w, _shuffles)


FORMS = (hillis_steele, blelloch, shuffles_up)
