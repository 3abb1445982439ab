import ctypes
import os
import random
from pathlib import Path

import pytest
from tilewright.backends.cuda.occupancy import grid_misfit, misfit, occupancy, resident_blocks
from tilewright.backends.cuda.target import architectures
from tilewright.workers.cxx import build_library

HOPPER = architectures()["sm_90"]


@pytest.fixture(scope="module")
def toolkit_blocks(tmp_path_factory):
    include = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include"
    if not (include / "cuda_occupancy.h").exists():
        pytest.skip("the CUDA toolkit's cuda_occupancy.h is not installed")
    source = Path(__file__).with_name("occupancy_oracle.cpp")
    library = build_library([source], [f"-I{include}"], tmp_path_factory.mktemp("oracle"))
    return ctypes.CDLL(str(library)).toolkit_blocks


@pytest.mark.parametrize("name", architectures())
def test_agrees_with_the_toolkit(name, toolkit_blocks):
    target, rng = architectures()[name], random.Random(name)
    limit = target.shared_per_block
    device = (
        int(name.removeprefix("sm_")),
        target.threads_per_multiprocessor,
        target.shared_per_multiprocessor,
        limit,
        target.shared_reserved,
    )
    for _ in range(3000):
        threads = rng.choice([32, 64, 128, 256, 1024, rng.randint(1, 1024)])
        registers = rng.choice([16, 32, 64, rng.randint(1, 255)])
        shared = rng.choice([0, limit, limit + 1, rng.randint(0, 9000), rng.randint(0, limit)])
        block = threads, registers, shared, rng.choice([0, 1, rng.randint(2, 16)])
        assert resident_blocks(target, *block) == toolkit_blocks(*device, *block), block


@pytest.mark.parametrize(
    ("threads", "registers", "shared", "blocks"),
    [(256, 32, 0, 8), (256, 33, 0, 6), (32, 16, 0, 32), (1024, 65, 0, 0), (128, 32, 48 << 10, 4)],
)
def test_each_resource_limits_hopper(threads, registers, shared, blocks):
    assert resident_blocks(HOPPER, threads, registers, shared) == blocks


def test_named_barriers_limit_the_blocks_from_hopper_on():
    names = "sm_80", "sm_90", "sm_120"
    assert [resident_blocks(architectures()[it], 32, 16, 0, 16) for it in names] == [32, 4, 1]


def test_a_partial_warp_counts_whole():
    assert occupancy(HOPPER, 33, 16, 0) == 1.0


def test_shared_memory_fits_to_the_byte():
    assert not misfit(HOPPER, 128, HOPPER.shared_per_block)
    assert "232449 bytes" in misfit(HOPPER, 128, HOPPER.shared_per_block + 1)


def test_a_grid_is_shorter_along_y_than_x():
    assert not grid_misfit((65536, 65535, 1), (1, 1, 64))
    assert "65536 along y" in grid_misfit((1, 65536, 1), (1, 1, 1))
    assert "65 along z" in grid_misfit((1, 1, 1), (1, 1, 65))
