"""The candidates are a tiled transpose written out here, with mistakes planted in it."""

from functools import cache

import pytest
from originals import reference_for
from tilewright.emit.emitted import Emitted
from tilewright.ir import Launch
from tilewright.transforms.errors import Illegal
from tilewright.verify import emitted_cuda
from tilewright.verify.emitted_cuda import check_on_host
from tilewright.verify.original import reference as reference_module
from tilewright.verify.sampling import edges_first
from tilewright.workers import worker_loop
from tilewright.workers.errors import Crash, Timeout

ORIGINAL = """__global__ void k(const float* in, float* out, int H, int W) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < W && y < H) out[x * H + y] = in[y * W + x];
}"""
TILED = """extern "C" __global__ void tuned(const float* in, float* out, int H, int W) {
    __shared__ __align__(16) float tile[16 * 17];
    int tx = threadIdx.x, ty = threadIdx.y, x0 = blockIdx.x * 16, y0 = blockIdx.y * 16;
    tile[ty * 17 + tx] = x0 + tx < W && y0 + ty < H ? in[(y0 + ty) * W + x0 + tx] : 0;
    __syncthreads();
    if (x0 + ty < W && y0 + tx < H) out[(x0 + ty) * H + y0 + tx] = tile[tx * 17 + ty];
}"""


@cache
def reference(size):
    arrays = {"in": {"shape": ["H", "W"]}, "out": {"shape": ["W", "H"]}}
    launch = {"threads": ["W", "H"], "block": [32, 8]}
    return reference_for(ORIGINAL, scalars={"H": size, "W": size}, launch=launch, arrays=arrays)


def build(problem, old="", new=""):
    assert old in TILED
    grid = tuple(-(-problem.scalars[name] // 16) for name in "WH")
    return Emitted(TILED.replace(old, new), "tuned", Launch((*grid, 1), (16, 16, 1)), None)


def verdict(old="", new="", size=1024, **options):
    return check_on_host(reference(size), lambda problem: build(problem, old, new), **options)


def test_a_right_variant_passes_and_says_what_was_run():
    found = verdict()
    assert found.ok
    assert "all blocks at H=271, W=277, in two orders" in found.message
    assert "of 4096 blocks at full size" in found.message


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("__syncthreads();", "", "shared array `tile`"),
        ("tile[tx * 17 + ty];", "tile[tx * 17 + (ty ^ 1)];", "but the original gives"),
        ("if (x0", "if (W < 0 && x0", "`out[0, 0]` was left unwritten"),
        ("x0 + tx < W && y0 + ty < H", "true", "reads out of bounds at element"),
        ("__syncthreads();", "__syncthreads(); *(float*)in = 0;", "should only be read"),
        ("ty];", "ty] + (W == 1024);", "at full size: `out["),
    ],
)
def test_a_planted_mistake_is_caught(old, new, complaint):
    found = verdict(old, new)
    assert not found.ok
    assert complaint in found.message


def test_crashes_and_hangs_are_told_apart():
    with pytest.raises(Crash):
        verdict("tile[tx * 17 + ty]", "W / tx")
    with pytest.raises(Timeout):
        verdict("__syncthreads();", "while (W) __threadfence();", seconds=0.2)


def test_a_recipe_that_refuses_the_small_size_is_checked_on_the_whole_full_grid():
    def only_full(problem):
        if problem.scalars["W"] != 512:
            raise Illegal("the tile must divide the grid")
        return build(problem)

    assert check_on_host(reference(512), only_full).message.endswith("at full size, in two orders")


def test_at_gpu_sizes_the_sample_finds_an_index_that_overflows():
    found = verdict(size=16384)
    assert found.ok
    assert "for bounds and races only" in found.message
    assert "out of bounds" in verdict("* W + x0", "* W * 16 / 16 + x0", size=16384).message


def test_a_sample_starts_with_the_edges_and_repeats_no_block():
    blocks = edges_first(Launch((5, 4, 1), (1, 1, 1))).tolist()
    assert blocks[:2] == [19, 0]
    assert set(blocks[:4]) == {0, 4, 15, 19}
    assert sorted(blocks) == list(range(20))


def sums_verdict(mistake, update, **options):
    """The mistake is in the text for the configured size only."""
    text = """extern "C" __global__ void k(const int* x, int* y, int N) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < N) {{ int v = x[i] + ({}); {}; }}
    }}"""
    arrays = {name: {"shape": ["N"], "range": [0, 9]} for name in "xy"}
    config = {"scalars": {"N": 1 << 17}, "launch": {"threads": ["N"], "block": [64]}}
    subject = reference_for(text.format(0, update), arrays=arrays, **config)

    def build(problem):
        is_full = problem.scalars["N"] == 1 << 17
        return Emitted(text.format(mistake if is_full else 0, update), "k", None, None)

    return check_on_host(subject, build, **options)


def test_what_atomics_update_is_compared_at_full_size():
    assert "all elements at full size" in sums_verdict("0", "atomicAdd(y, v)").message
    assert "at full size: `y[0]` is" in sums_verdict("i == 77777", "atomicAdd(y, v)").message


@pytest.mark.parametrize(
    ("mistake", "update"), [("i == 77777", "atomicAdd(y, v)"), ("i == 131070", "y[i] += v")]
)
def test_a_finalist_is_compared_where_the_size_is_too_large_to_watch(monkeypatch, mistake, update):
    monkeypatch.setattr(reference_module, "MOST_BYTES", 0)
    monkeypatch.setattr(emitted_cuda, "_SAMPLE_WORK", 1000)
    assert sums_verdict("0", update, is_finalist=True).ok
    assert "at full size: `y[" in sums_verdict(mistake, update, is_finalist=True).message


def test_a_setting_may_be_right_only_where_its_tile_divides_the_size():
    def checked(*edit, **options):
        return verdict(*edit, size=512, **options).ok

    unguarded = "x0 + tx < W && y0 + ty < H", "true"
    assert not checked(*unguarded)
    assert checked(*unguarded, may_need_its_size=True)
    assert not checked("__syncthreads();", "", may_need_its_size=True)


def test_watching_a_whole_grid_at_full_size_is_not_taken_for_a_hang(monkeypatch):
    pauses, real = [], emitted_cuda.check_whole_grid

    def noting(*given, **options):
        pauses.append(worker_loop._pauses)
        return real(*given, **options)

    monkeypatch.setattr(emitted_cuda, "check_whole_grid", noting)
    monkeypatch.setattr(reference_module.Reference, "small_case", lambda _: None)
    assert "all blocks at full size" in verdict(size=64).message
    assert pauses == [1]


def test_a_grid_too_large_to_watch_has_a_sample_watched_and_all_values_compared(monkeypatch):
    monkeypatch.setattr(reference_module.Reference, "small_case", lambda _: None)
    monkeypatch.setattr(reference_module.Reference, "full_case", lambda _: None)
    monkeypatch.setattr(emitted_cuda, "MOST_WORK", 0)
    monkeypatch.setattr(emitted_cuda, "_SAMPLE_WORK", 0)
    found = verdict(size=96)
    assert found.ok and "2 of 36 blocks" in found.message and "all elements" in found.message
    assert not verdict("__syncthreads();", "", size=96).ok
    assert not verdict("x0 + ty < W &&", "x0 != 48 && x0 + ty < W &&", size=96).ok
