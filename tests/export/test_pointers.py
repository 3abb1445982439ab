"""Arrays that are passed at an offset, or as a null pointer."""

import numpy as np
import pytest
from exported import BAD_SIZE, DSP, EACH, GENERAL_PATH, IN_BLOCKS, TUNED, Exported, floats
from exports import THIS_CPU
from originals import reference_for
from small_workloads import top_recipe
from tilewright.backends import describe_target
from tilewright.schedule.steps.common import Specialise, SplitAtBarriers, Stage

RELAX = """__global__ void k(const float* u, const float* heat, float* v, int w, int h) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= w || y >= h) return;
    int pitch = w + 2, at = y * pitch + x;
    v[at] = u[at - 1] + u[at + 1] + u[at - pitch] + u[at + pitch] + (heat ? heat[at] : 1);
}"""
PADDED = {"shape": ["h + 2", "w + 2"], "offset": "w + 3"}
RELAX_CONFIG = {
    "scalars": {"w": 61, "h": 19},
    "launch": {"threads": ["w", "h"], "block": [16, 4]},
    "arrays": {"u": PADDED, "v": PADDED, "heat": {"shape": [0], "absent": True}},
}


def relaxed(u, heat):
    v = np.zeros_like(u)
    v[1:-1, 1:-1] = u[1:-1, :-2] + u[1:-1, 2:] + u[:-2, 1:-1] + u[2:, 1:-1] + heat
    return v


def grids(w, h):
    u = floats((h + 2) * (w + 2)).reshape(h + 2, w + 2)
    return u, np.zeros_like(u)


def inside(grid):
    return grid.reshape(-1)[grid.shape[1] + 1 :]


def exported(folder, target):
    recipe = top_recipe(reference_for(RELAX, **RELAX_CONFIG).problem, target)
    return Exported(folder, RELAX, recipe, target, **RELAX_CONFIG)


@pytest.fixture(scope="module")
def on_cpu(tmp_path_factory):
    return exported(tmp_path_factory.mktemp("relax"), THIS_CPU).in_python()


def test_a_view_and_none_take_the_fast_path_at_any_size(on_cpu):
    for w, h in ((61, 19), (7, 101), (1, 1)):
        u, v = grids(w, h)
        on_cpu(inside(u), None, inside(v), w, h)
        assert (on_cpu.last_path, v.tolist()) == ("tuned", relaxed(u, 1).tolist())
        on_cpu(inside(u), np.full_like(u, 5), inside(v), w, h)
        assert (on_cpu.last_path, v.tolist()) == ("general", relaxed(u, 5).tolist())


def test_a_view_needs_room_on_both_sides(on_cpu):
    u, v = grids(5, 3)
    with pytest.raises(ValueError, match=r"`u` starts 7 elements into .* has the offset 8"):
        on_cpu(u.reshape(-1)[7:], None, inside(v), 5, 3)
    with pytest.raises(ValueError, match=r"`v` is too small: it has 26 .* need 27"):
        on_cpu(inside(u), None, inside(v)[:-1], 5, 3)
    lent = np.frombuffer(u.data, np.float32, offset=8 * u.itemsize)  # Its start is unknown.
    on_cpu(lent, None, inside(v), 5, 3)
    assert v.tolist() == relaxed(u, 1).tolist()


def test_an_output_in_the_halo_of_an_input_overlaps_it(on_cpu):
    both = floats(70)
    for start, path in ((35, "tuned"), (34, "general")):
        on_cpu(both[start + 8 :], None, both[8:35], 5, 3)
        assert on_cpu.last_path == path


@pytest.mark.parametrize("target", [THIS_CPU, DSP], ids=["cpu", "dsp"])
def test_c_takes_a_pointer_into_an_array_and_null(tmp_path, target):
    call = exported(tmp_path, target).in_c()
    u, v = grids(23, 6)
    assert call(inside(u), None, inside(v), 23, 6) == TUNED
    assert v.tolist() == relaxed(u, 1).tolist()
    assert call(inside(u), np.full_like(u, 5), inside(v), 23, 6) == GENERAL_PATH
    assert v.tolist() == relaxed(u, 5).tolist()
    both = floats(70)
    paths = [call(both[start + 8 :], None, both[8:], 5, 3) for start in (35, 34)]
    assert paths == [TUNED, GENERAL_PATH]


def test_a_gpu_takes_a_view_and_none(tmp_path, gpu):
    import cupy

    call = exported(tmp_path, describe_target("cuda", cores=1)).in_python()
    u, v = map(cupy.asarray, grids(23, 6))
    call(inside(u), None, inside(v), 23, 6)
    assert (call.last_path, v.get().tolist()) == ("tuned", relaxed(u.get(), 1).tolist())
    with pytest.raises(ValueError, match="`u` starts 0 elements into"):
        call(u, None, inside(v), 23, 6)


def test_code_for_one_size_is_for_one_offset(tmp_path):
    """It may read from the start of the allocation, which another offset moves."""
    text = f"""__global__ void k(const float* a, float* out, int halo, int n) {{
        {EACH} out[i] = a[i - 1]; }}"""
    arrays = {"a": {"shape": [80], "offset": "halo | 1"}, "out": {"shape": ["n"]}}
    recipe = Specialise(), *IN_BLOCKS[1:], Stage("a", ("i",), "", "shared"), SplitAtBarriers()
    winner = Exported(tmp_path, text, recipe, arrays=arrays, scalars={"n": 64, "halo": 5})
    python, c, out = winner.in_python(), winner.in_c(), floats()
    for halo, path in ((5, TUNED), (4, TUNED), (3, GENERAL_PATH)):
        view = floats(80)[halo | 1 :]
        python(view, out, halo, 64)
        assert (python.last_path == "tuned", c(view, out, halo, 64)) == (path == TUNED, path)
        assert (out == floats() + (halo | 1) - 1).all()
    assert [c(view, out, halo, 64) for halo in (-2, 81)] == [BAD_SIZE] * 2
    with pytest.raises(ValueError, match="the offset of `a`"):
        python(view, out, 81, 64)
