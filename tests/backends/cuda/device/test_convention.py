"""Globals, structs and textures reach a kernel. NumPy is the judge, and no front end is needed."""

from dataclasses import replace

import numpy as np
import pytest
from tilewright.backends.cuda.device.launch import GpuKernel
from tilewright.backends.cuda.device.textures import Unfit
from tilewright.backends.cuda.device.timer import GpuStopwatch
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.ir import Launch, Parameter, Scalar
from tilewright.ir.convention import FETCHES, SURFACE, Convention, Field, Record, Texture
from tilewright.ir.kernel import as_argument

ONE_WARP = Launch((1, 1, 1), (32, 1, 1))
OUT, TEXELS = (Parameter(name, Scalar.F32, is_array=True) for name in ("out", "texels"))
EXTENT = [Parameter(name, Scalar.I32) for name in ("width", "height", "depth", "mode")]

GLOBALS = """
namespace { __constant__ float table[32]; }
static __device__ int visits;
struct Given { char unused; double gain; short offsets[2]; float* out; };
__global__ void k(Given given) {
    given.out[threadIdx.x] = given.gain * table[threadIdx.x] + given.offsets[threadIdx.x % 2];
    atomicAdd(&visits, 1);
}"""
FETCH = """
__global__ void k(int which, cudaTextureObject_t t, float* out) {
    const int x = threadIdx.x;
    if (which == 0) out[x] = tex1Dfetch<float>(t, x);
    if (which == 1) out[x] = tex1D<float>(t, x + 0.5f);
    if (which == 2) out[x] = tex2D<float>(t, x + 0.5f, 1.5f);
    if (which == 3) out[x] = tex2DLayered<float>(t, x + 0.5f, 1.5f, 1);
    if (which == 4) out[x] = tex3D<float>(t, x + 0.5f, 1.5f, 1.5f);
}"""


def loaded(gpu, text, parameters, convention, is_baseline=False):
    cubin = compile_cubin(text, "k", gpu.architecture, True, (), convention)
    return GpuKernel(replace(cubin, is_baseline=is_baseline), parameters)


def with_globals(gpu, is_baseline=False):
    fields = Field("gain", 8), Field("offsets", 16, copied_bytes=4), Field("out", 24)
    table = Record(128, (Field("table", copied_bytes=128),), "table")
    visits = Record(4, (Field("visits", copied_bytes=4, is_written=True),), "visits")
    arrays = {"offsets": Scalar.I16, "out": Scalar.F32, "table": Scalar.F32, "visits": Scalar.I32}
    parameters = [Parameter("gain", Scalar.F64), *(Parameter(*a, True) for a in arrays.items())]
    convention = Convention((Record(32, fields),), (table, visits))
    return loaded(gpu, GLOBALS, parameters, convention, is_baseline)


def arguments():
    import cupy

    host = np.array([5, -7], "i2"), np.zeros(32, "f4"), np.arange(32, dtype="f4"), np.ones(1, "i4")
    return [0.5, *map(cupy.asarray, host)]


def test_globals_and_a_struct_are_set_for_each_call(gpu):
    kernel, given = with_globals(gpu), arguments()
    for _ in range(2):
        kernel.bind(given, ONE_WARP)()
    assert given[2].get().tolist() == (np.arange(32) / 2 + [5, -7] * 16).tolist()
    assert given[4].get().tolist() == [65]


@pytest.mark.parametrize("is_baseline", [True, False])
def test_only_the_baseline_has_its_globals_set_before_the_clock_starts(gpu_double, is_baseline):
    from cupy._context import log

    call = with_globals(gpu_double, is_baseline).bind(arguments(), ONE_WARP)
    sample = GpuStopwatch(gpu_double, {}, ()).sampler(call)
    log.clear()
    sample()
    assert log.count("copy") >= 2 and ("copy" in log[log.index("event") :]) != is_baseline


@pytest.mark.parametrize("which", range(5), ids=list(FETCHES))
def test_each_kind_of_texture_follows_its_array(gpu, which):
    import cupy

    texture = Texture(list(FETCHES)[which], "width", "height", "depth", "mode")
    selector = Parameter("which", Scalar.I32)
    records = as_argument(selector), as_argument(TEXELS, texture), as_argument(OUT)
    kernel = loaded(gpu, FETCH, [selector, TEXELS, OUT, *EXTENT], Convention(records))
    memory, out = cupy.asarray(np.zeros(200, "f4")), cupy.asarray(np.zeros(32, "f4"))
    # Only some starts and widths let a texture lie in the caller's own memory.
    for turn, (start, width) in enumerate([(0, 32), (0, 32), (1, 32), (1, 32), (0, 21)]):
        memory.set(values := np.arange(200, dtype="f4") + 1000 * turn)
        kernel.bind([which, memory[start:], out, width, 2, 2, 3], ONE_WARP)()
        first = start + width * [0, 0, 1, 3, 3][which]
        assert out.get().tolist() == np.pad(values[first:][:width], (0, 32 - width)).tolist()
    with pytest.raises(Unfit, match="`texels` has 200 elements, which make no texture of 201"):
        kernel.bind([which, memory, out, 201, 2, 2, 3], ONE_WARP)()


def test_a_surface_is_copied_back(gpu):
    import cupy

    text = """__global__ void k(cudaSurfaceObject_t s) {
        surf2Dwrite(-surf2Dread<float>(s, 4 * threadIdx.x, 0), s, 4 * threadIdx.x, 1);
    }"""
    field = Field("texels", texture=Texture(SURFACE, "width"), is_written=True)
    kernel = loaded(gpu, text, [TEXELS, EXTENT[0]], Convention((Record(8, (field,)),)))
    rows = cupy.asarray(np.arange(64, dtype="f4"))
    kernel.bind([rows, 128], ONE_WARP)()
    assert rows.get().tolist() == [*range(32), *range(0, -32, -1)]
