import numpy as np
import pytest
from kernels import parse_text
from originals import shared_cache
from small_kernels import Small, in_blocks, trips
from tilewright.analysis.effects import assigned
from tilewright.backends import describe_target
from tilewright.backends.cpu.target import CpuTarget, cpu_flags
from tilewright.backends.emitting import emit_recipe
from tilewright.backends.host.native import load_entry
from tilewright.ir import Assign, For, Launch, Problem
from tilewright.ir.walk import loops_in
from tilewright.schedule.recipe import from_json
from tilewright.schedule.steps.common import Jam, Specialise
from tilewright.schedule.steps.lanes import Spread
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.simplify.propagation import simplify
from tilewright.workers.cxx import build_library

ROWS, COLUMNS = 96, 48
# Bodies of a loop over `j`. They see a row's `x`, `p` and `y`, and leave `s`, `n`, `m` and `b`.
LOOPS = [
    "n += p[j]; m ^= p[j] * j; y[j] = 2 * x[j];",
    "if (p[j] > 1) n *= p[j] | 1; else m |= 1 << j % 32; b = p[j] < 7 && b;",
    "n = min(n, p[j] - j); m = m > p[p[j]] ? m : p[p[j]]; s = fmaxf(s, x[j]);",
    "if (x[j] < s) s = x[j]; n &= ~p[j]; b |= x[j] != x[j];",
    "if (p[j] && x[j] < s) { s = x[j]; n = j; m = 3 * j; }",
    "float v = fminf(x[j], y[j]); y[j] = v; bool w = v >= s; n = w ? j : n; s = w ? v : s;",
    "int old = n; bool w = p[j] > m; m = max(m, p[j]); n = w ? j : old;",
    "if (p[j] == 3) n = j; s = x[j];",
    "y[j] = n; if (p[j] > 2) n += p[j]; m += n;",
    "n += p[j]; m = max(m, n - 4 * j); y[j] = m;",
    "s = fminf(s, x[j]); y[j] = s;",
    "if (x[j] > s) s = x[j]; y[j] = s;",
    "if (p[j] > 3) y[m++ & 31] = x[j];",
    "atomicAdd(y + p[j], 1.0f);",
    "float d = 0; for (int c = 0; c < 3; c++) d += p[j + c] * c; if (d > s) { s = d; n = j; }",
    "s += p[j] * 0.5f; y[(start + j) % 5] = j;",
    "s = s > x[j] ? s : x[j];",
    "if (x[j] <= s) { s = x[j]; n = p[j]; }",
    "if (j >= start - 2 && j < 40 - 5 * start && p[j]) { n += p[j]; y[j] = n; }",
]


def kernel_text(bodies, first):
    blocks = (
        f"""{{ float s = x[47], *y = rows + ({place} * {ROWS} + i) * {COLUMNS};
               int n = p[47], m = 2, start = p[46]; bool b = p[43] > 2;
               for (int j = {first}; j < 6 * p[45] + p[44] - 3; j++) {{ {body} }}
               float* last = lasts + ({place} * {ROWS} + i) * 5;
               last[0] = s; last[1] = n >> 16; last[2] = n & 65535;
               last[3] = m % 9973; last[4] = b; }}"""
        for place, body in enumerate(bodies)
    )
    return f"""__global__ void k(const float* xs, const int* ps, float* rows, float* lasts) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        const float* x = xs + i * {COLUMNS}; const int* p = ps + i * {COLUMNS};
        {"".join(blocks)} }}"""


def arrays_for(count):
    """Few values, so that there are ties, with NaN and infinity among them."""
    rng = np.random.default_rng(0)
    values = [np.nan, np.inf, -np.inf, *range(1, 6), *range(-5, 6)]
    weights = np.array([2, 0.2, 0.2, *[1] * 16])
    xs = rng.choice(values, (ROWS, COLUMNS), p=weights / weights.sum()).astype(np.float32)
    ps = rng.integers(0, 8, (ROWS, COLUMNS), np.int32)
    rows = rng.integers(-3, 9, (count, ROWS, COLUMNS)).astype(np.float32)
    return xs, ps, rows, np.zeros((count, ROWS, 5), np.float32)


def as_written(text):
    """The user's own text, as plain C++."""
    prelude = """#include <algorithm>
        #include <math.h>
        #define __global__ static
        using std::min; using std::max;
        static struct { int x; } threadIdx, blockIdx, blockDim;
        static void atomicAdd(float* place, float value) { *place += value; }\n"""
    entry = f"""\nextern "C" void plain(float* xs, int* ps, float* rows, float* lasts) {{
        for (threadIdx.x = 0; threadIdx.x < {ROWS}; threadIdx.x++) k(xs, ps, rows, lasts); }}"""
    return build_library([prelude + text + entry], ["-O0", "-fwrapv"], shared_cache()), "plain"


def results(library, entry, problem, count):
    arrays = arrays_for(count)
    load_entry(library, entry, problem.kernel.parameters).bind(arrays, problem.launch)()
    return arrays[2:]


def assert_spread_loops_agree(bodies, *how, jam=1, first=0):
    text = kernel_text(bodies, first)
    kernel, arrays = parse_text(text), arrays_for(len(bodies))
    sizes = {p.name: array.size for p, array in zip(kernel.parameters, arrays, strict=True)}
    problem = Problem(kernel, {}, sizes, Launch((1, 1, 1), (ROWS, 1, 1)))
    (grid,) = specialise(problem).body
    loops = [stmt.counter.name for stmt in grid.body if isinstance(stmt, For)]
    assert len(loops) == len(bodies)
    recipe = (Specialise(), *in_blocks(jam), *(Spread(loop, *how) for loop in loops), Jam("i"))
    emitted = emit_recipe(problem, recipe, describe_target("cpu", cores=1))
    flags = [*cpu_flags(relaxed=True), "-O1", f"-I{CpuTarget.headers}"]
    tuned = build_library([emitted.source], flags, shared_cache()), emitted.entry
    got, wanted = (results(*it, problem, len(bodies)) for it in (tuned, as_written(text)))
    for place, body in enumerate(bodies):
        for ours, theirs in zip(got, wanted, strict=True):
            np.testing.assert_array_equal(ours[place], theirs[place], body)


def test_every_kind_of_loop_agrees_at_every_length():
    assert_spread_loops_agree(LOOPS, 8)


def test_several_vectors_after_an_aligned_start():
    assert_spread_loops_agree([LOOPS[n] for n in (0, 5, -1)], 4, 2, "rows", first="start")


def test_jammed_rows_of_different_lengths():
    assert_spread_loops_agree([LOOPS[n] for n in (4, 9)], 16, jam=2)


def summing(statement, type="int"):
    return Small(f"{type} s = 3; for (int k = 0; k < 10; k++) {statement} out[i] = s;", type=type)


def test_only_the_last_vector_of_a_fixed_loop_is_apart():
    spread = simplify(summing("s += a[10 * i + k];").after(Spread("k", 4)))
    assert trips(spread) == [("i", 37), ("k", 2)]


def test_the_lanes_of_a_total_stay_apart_through_an_outer_loop():
    def outermost_combining(statement):
        body = f"for (int h = 0; h < 8; h++) {{ s += a[8 * k + h]; }} {statement}"
        (grid,) = summing(f"{{ {body} }}").after(Spread("h", 4)).body
        return [type(it) for it in grid.body if "reduce_add" in repr(it)]

    assert outermost_combining("") == [Assign]
    assert outermost_combining("more[10 * i + k] = s;") == [For]


def test_a_private_array_keeps_its_size():
    small = Small(
        """int own[100], s = 0;
           for (int k = 0; k < 100; k++) own[k] = a[i + k];
           for (int h = 0; h < 99; h++) s += own[h] * own[pick[h]];
           out[i] = s;"""
    )
    spread = small.after(Spread("k", 8), Spread("h", 8))
    assert [buffer.size for buffer in spread.buffers] == [100]
    assert [loop.fixed_trips for loop in loops_in(spread.body)] == [37, 12, 12]


def test_a_stored_split_sum_is_still_read():
    assert from_json('[{"step": "SplitSum", "loop": "k", "lanes": 8}]') == (Spread("k", 8),)


@pytest.mark.parametrize(
    ("small", "reason"),
    [
        (summing("s = a[k] - s;"), "their order"),
        (summing("s += a[k];", "float"), "math: strict"),
        (summing("{ more[16 * i + k + 1] = more[16 * i + k] * a[k]; }"), "meet in `more`"),
        (summing("{ more[8 * i + pick[k]] += a[k]; }"), "meet in `more`"),
    ],
)
def test_refusals(small, reason):
    with pytest.raises(Illegal, match=reason):
        small.after(Spread("k", 4))


def test_a_value_that_a_later_copy_of_the_loop_reads_is_handed_on():
    body = """int s = 0, last = 0;
              for (int h = 1; h < 3; h *= 2)
                  for (int k = 0; k < 10; k++) { if (h == 1) last = a[k]; s += last * a[i + k]; }
              out[i] = s;"""
    assert "last" in assigned(simplify(Small(body).after(Spread("k", 4))).body)
