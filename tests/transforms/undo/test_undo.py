"""What undoing leaves, for kernels as GPU programmers write them, and that it still agrees."""

from dataclasses import replace
from pathlib import Path

import pytest
from agreement import assert_agrees
from kernels import parse_text
from tilewright.analysis.effects import is_free
from tilewright.backends import describe_target
from tilewright.ir import Binding, Select
from tilewright.ir.build import Names
from tilewright.ir.walk import defined_by, expressions, loops_in, statements
from tilewright.problem.binding import bind
from tilewright.problem.spec import ArraySpec, KernelSpec, LaunchSpec
from tilewright.schedule.steps.common import Bind, Specialise
from tilewright.schedule.versions import open_version, undone_in_whole_blocks, undone_version
from tilewright.transforms.nests import renamed
from tilewright.transforms.normalise.specialise import findings, specialise
from tilewright.transforms.simplify.propagation import simplify

SQUARES = dict.fromkeys("abc", "n * n")

NAIVE = """__global__ void k(const float* a, const float* b, float* c, int n) {
    int y = blockIdx.y * 16 + threadIdx.y, x = blockIdx.x * 16 + threadIdx.x;
    if (y >= n || x >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
}"""

TILED = """__global__ void k(const float* a, const float* b, float* c, int n) {
    __shared__ float as[16][17], bs[16][16];
    int ty = threadIdx.y, tx = threadIdx.x, y = blockIdx.y * 16 + ty, x = blockIdx.x * 16 + tx;
    float sum = 0;
    for (int tile = 0; tile < (n + 15) / 16; tile++) {
        if (y < n && tile * 16 + tx < n) as[ty][tx] = a[y * n + tile * 16 + tx];
        else as[ty][tx] = 0;
        bs[ty][tx] = tile * 16 + ty >= n || x >= n ? 0 : b[(tile * 16 + ty) * n + x];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += as[ty][k] * bs[k][tx];
        __syncthreads();
    }
    if (y < n && x < n) c[y * n + x] = sum;
}"""

IN_REGISTERS = """__global__ void k(const float* a, const float* b, float* c, int n) {
    __shared__ float as[16][8], bs[8][16];
    int ty = threadIdx.x / 8, tx = threadIdx.x % 8, y0 = blockIdx.y * 16, x0 = blockIdx.x * 16;
    float acc[2][2] = {}, left[2];
    for (int k0 = 0; k0 < n; k0 += 8) {
        for (int i = threadIdx.x; i < 128; i += 64) {
            as[i / 8][i % 8] = a[(y0 + i / 8) * n + k0 + i % 8];
            bs[i / 16][i % 16] = b[(k0 + i / 16) * n + x0 + i % 16];
        }
        __syncthreads();
        for (int k = 0; k < 8; k++) {
            for (int i = 0; i < 2; i++) left[i] = as[ty * 2 + i][k];
            for (int i = 0; i < 2; i++)
                for (int j = 0; j < 2; j++) acc[i][j] += left[i] * bs[k][tx * 2 + j];
        }
        __syncthreads();
    }
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++) c[(y0 + ty * 2 + i) * n + x0 + tx * 2 + j] = acc[i][j];
}"""

ROW = """__global__ void k(const float* a, float* c, int n) {
    int row = blockIdx.x * 2 + threadIdx.x / 32, lane = threadIdx.x & 31;
    if (row >= n) return;
    float top = %s;
    for (int i = lane; i < n; i += 32) %s;
    for (int d = 16; d; d /= 2) { float x = __shfl_xor_sync(~0u, top, d); if (x > top) top = x; }
    for (int i = lane; i < n; i += 32) c[row * n + i] = a[row * n + i] - top;
}"""
ROWS = {"grid": ("(n + 1) / 2",), "block": ("64",)}


def problem_of(text, launch, arrays, n=48, relaxed=True):
    shapes = {name: ArraySpec((length,)) for name, length in arrays.items()}
    spec = KernelSpec(name="k", source=Path("k.cu"), scalars={"n": n}, launch=LaunchSpec(**launch))
    return bind(parse_text(text), replace(spec, arrays=shapes, relaxed=relaxed))


def undone(problem):
    return specialise(problem, replace(open_version(problem), undone=True))


def found_in(problem):
    symbols = open_version(problem)
    proved = {"copy", "reduction", "scan"}
    return proved & findings(problem, symbols) if undone_version(problem, symbols) else set()


def bindings(kernel):
    return [loop.binding for loop in loops_in(kernel.body)]


def anonymous(kernel):
    names, variables = Names(()), dict.fromkeys(map(defined_by, statements(kernel.body)))
    body = renamed(kernel.body, {v.name: names.variable("v", v.type) for v in variables if v})
    return simplify(replace(kernel, body=body)).body


def assert_undone_agrees(text, launch, arrays, n):
    axes = loops_in(undone(problem_of(text, launch, arrays, n)).body)
    grid = tuple(loop.counter.name for loop in axes if loop.binding is Binding.ITEMS)
    recipe = Specialise(("n",), undone=True), Bind(grid, "blocks")
    shapes = {name: {"shape": [length]} for name, length in arrays.items()}
    assert_agrees(text, scalars={"n": n}, launch=launch, arrays=shapes, recipe=recipe)


def test_a_tiled_product_becomes_the_naive_one():
    launch = {"threads": ("n", "n"), "block": ("16", "16")}
    naive, tiled = (problem_of(text, launch, SQUARES) for text in (NAIVE, TILED))
    assert anonymous(undone(tiled)) == anonymous(specialise(naive, open_version(naive)))


def test_strict_math_keeps_the_zeros_that_pad_a_sum():
    launch = {"threads": ("n", "n"), "block": ("16", "16")}
    *_, loop = loops_in(undone(problem_of(TILED, launch, SQUARES, 40, relaxed=False)).body)
    assert loop.count != next(loops_in(undone(problem_of(TILED, launch, SQUARES, 40)).body)).count


def test_a_register_tile_becomes_work_items():
    launch = {"grid": ("n / 16", "n / 16"), "block": ("64",)}
    kernel = undone(problem_of(IN_REGISTERS, launch, SQUARES))
    assert bindings(kernel) == [Binding.ITEMS, Binding.ITEMS, Binding.SERIAL]
    assert not kernel.buffers
    assert_undone_agrees(IN_REGISTERS, launch, SQUARES, 48)


def test_a_warp_for_each_row_becomes_a_work_item_with_plain_loops():
    text = ROW % ("-1e30f", "if (a[row * n + i] > top) top = a[row * n + i]")
    kernel = undone(problem_of(text, ROWS, dict.fromkeys("ac", "n * n")))
    assert bindings(kernel) == [Binding.ITEMS, Binding.SERIAL, Binding.SERIAL]
    assert is_free(kernel)
    assert not kernel.buffers


def test_what_only_the_first_lane_looks_at_may_be_a_leftover_in_the_others():
    text = """__global__ void k(const float* a, float* c, int n) {
        int row = blockIdx.x * 2 + threadIdx.x / 32, lane = threadIdx.x % 32;
        float sum = 0;
        for (int i = lane; i < n && row < n; i += 32) sum += a[row * n + i];
        for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
        float mean = sum / n;
        if (mean < 0) mean = 0;
        if (lane == 0 && row < n) c[row] = mean;
    }"""
    arrays = {"a": "n * n", "c": "n"}
    assert found_in(problem_of(text, ROWS, arrays)) == {"reduction"}
    assert_undone_agrees(text, ROWS, arrays, 47)


def test_a_comparison_that_may_meet_nan_is_no_reduction():
    text = ROW % ("0", "top += a[row * n + i]")
    assert "reduction" not in found_in(problem_of(text, ROWS, dict.fromkeys("ac", "n * n")))


@pytest.mark.parametrize(
    "work",
    [
        # Any thread may set the flag, and not only the first.
        """if (t == 0) s[0] = 0;  __syncthreads();
        float sum = 0;  for (int i = 0; i < t % 7; i++) sum += a[i + t];
        if (sum > 1) s[0] = 1;  __syncthreads();  c[t] = s[0];""",
        # The loop overwrites what was stored before its branch.
        """s[t] = a[t];  s[t + 64] = 1;  float sum = 0;  __syncthreads();
        if (n > 5) for (int i = 0; i < n; i++) {
            s[t] = a[i + t];  __syncthreads();  sum += s[63 - t];  __syncthreads();
        }
        c[t] = s[t] + sum;""",
    ],
)
def test_a_store_that_does_not_surely_reach_a_load_is_not_forwarded(work):
    text = f"""__global__ void k(const float* a, float* c, int n) {{
        __shared__ float s[128];  int t = threadIdx.x;  {work} }}"""
    launch = {"grid": ("1",), "block": ("64",)}
    assert_undone_agrees(text, launch, {"a": "n + 64", "c": "64"}, 48)


def test_a_kernel_that_needs_whole_tiles_is_undone_only_for_sizes_that_give_them():
    text = """__global__ void k(const float* a, float* c, int n) {
        __shared__ float s[32];  int t = threadIdx.x;  float sum = 0;
        for (int first = 0; first < n; first += 32) {
            if (first + t < n) s[t] = a[first + t];
            __syncthreads();
            for (int i = 0; i < 32; i++) sum += s[i] * t;
            __syncthreads();
        }
        c[t] = sum;
    }"""
    problem = problem_of(text, {"grid": ("1",), "block": ("32",)}, {"a": "n", "c": "32"}, 64)
    assert found_in(problem) == set()
    whole = undone_in_whole_blocks(problem, open_version(problem))
    assert whole.multiples == (("n", 32),)
    assert "copy" in findings(problem, whole)


def test_the_authors_schedule_stays_among_the_first_plans():
    problem = problem_of(TILED, {"threads": ("n", "n"), "block": ("16", "16")}, SQUARES, 128)
    plans = describe_target("cpu", cores=2).scheduler.plans(problem)
    assert {plan.undone for plan in plans[:4]} == {False, True}
    assert len({plan.general_ms for plan in plans}) == 1


def test_a_tile_is_forwarded_plainly_where_warps_span_two_rows():
    text = """__global__ void k(const float* a, float* c, int n) {
        __shared__ float tile[17][18];
        int tx = threadIdx.x, ty = threadIdx.y;
        int p = (blockIdx.y * 16 + ty) * n + blockIdx.x * 16 + tx;
        tile[ty + 1][tx + 1] = a[p + n];
        if (ty == 0) tile[0][tx + 1] = a[p];
        __syncthreads();
        float sum = tile[ty + 1][tx + 1] - tile[ty][tx + 1];
        for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
        if ((16 * ty + tx) % 32 == 0) atomicAdd(c, sum * sum);
    }"""
    launch = {"grid": ("n / 16", "n / 16"), "block": ("16", "16")}
    arrays = {"a": "n * n + n", "c": "1"}
    kernel = undone(problem_of(text, launch, arrays))
    assert not any(isinstance(node, Select) for node in expressions(kernel.body))
    assert_undone_agrees(text, launch, arrays, 48)
