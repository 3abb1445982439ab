"""The front end and the original share one sampler, so NumPy's interpolation is the judge here."""

import numpy as np
import pytest
import tilewright
from agreement import assert_agrees
from exports import export
from originals import reference_for

WRAP, CLAMP, MIRROR, BORDER = range(4)
SAMPLE = {
    "text": """
    texture<int, 1, cudaReadModeElementType> offsets;
    __global__ void k(cudaTextureObject_t image, const float* x, cudaSurfaceObject_t out) {
        float value = tex2D<float>(image, x[threadIdx.x], 0.75f);
        surf2Dwrite(value + tex1Dfetch(offsets, threadIdx.x), out, 4 * threadIdx.x, 0);
    }""",
    "scalars": {"image_width": 4, "image_height": 2, "image_address_x": 0, "image_address_y": 1}
    | {"image_is_linear": 1, "image_is_normalized": 1, "offsets_width": 1, "out_row_bytes": 128},
    "launch": {"threads": [32], "block": [32]},
    "arrays": {
        "image_texels": {"shape": [2, 4]},
        "x": {"shape": [32]},
        "out_texels": {"shape": [32]},
        "offsets_texels": {"shape": [1], "fill": 5},
    },
}


def test_the_general_mapping_agrees_with_the_original():
    assert_agrees(**SAMPLE)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    reference, results = reference_for(**SAMPLE), tmp_path_factory.mktemp("results")
    export(results, kernel=reference.kernel, spec=reference.spec)
    return tilewright.load(results, reference.spec.name)


@pytest.mark.parametrize("is_linear", [False, True])
@pytest.mark.parametrize(
    ("address", "padding"),
    [(WRAP, "wrap"), (CLAMP, "edge"), (MIRROR, "symmetric"), (BORDER, "constant")],
)
def test_each_address_mode_and_filter(sample, address, padding, is_linear):
    texels = np.array([[9, 9, 9, 9], [1, 5, 2, 7]], "f4")
    x, out = (np.arange(32, dtype="f4") * 5 - 63) / 64 + 1 / 128, np.zeros(32, "f4")
    image = {"texels": texels, "width": 4, "height": 2, "address_x": address, "address_y": CLAMP}
    image |= {"is_linear": is_linear, "is_normalized": True}
    offsets = {"texels": np.array([100], "i4"), "width": 1}
    sample(image, x, {"texels": out, "row_bytes": 128}, offsets=offsets)
    row, at = np.pad(texels[1], 8, padding), 4 * x + 8
    expected = np.interp(at - 0.5, np.arange(20), row) if is_linear else row[at.astype(int)]
    expected[0] += 100
    assert out.tolist() == expected.tolist()
