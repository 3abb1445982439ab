"""The headers that order a program's launches. Random programs test them with real kernels."""

import ctypes
from pathlib import Path

import numpy as np
import pytest
from tilewright.backends.cpu.target import CpuTarget
from tilewright.workers.cxx import build_library

STENCIL, ELIMINATION, PIPELINE = range(3)
ROWS = 4001


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    sources = [Path(__file__).with_name(name) for name in ("spans.cpp", "waves.cpp")]
    flags = ["-std=c++17", "-O1", "-fopenmp", f"-I{CpuTarget.headers}"]
    return ctypes.CDLL(str(build_library(sources, flags, tmp_path_factory.mktemp("runtime"))))


def run(library, kind, steps, depth, cores):
    """The arrays afterwards, and each row's time, core and address."""
    arrays, log = np.arange(2 * ROWS).reshape(2, ROWS), np.zeros((steps, ROWS, 3), np.int64)
    a, b, notes = (ctypes.c_void_p(array.ctypes.data) for array in (*arrays, log))
    library.run_waves(kind, a, b, ROWS, steps, depth, cores, notes)
    return arrays, *np.moveaxis(log, 2, 0)


def test_an_interval_holds_every_result_of_its_operands(library):
    counts = (ctypes.c_int * 2)()
    library.try_spans(50_000, counts)
    wrong, exact = counts
    assert wrong == 0
    assert exact > 500_000


@pytest.mark.parametrize("cores", [1, 2, 5])
@pytest.mark.parametrize(("kind", "steps"), [(STENCIL, 19), (ELIMINATION, 19), (PIPELINE, 2)])
def test_a_wavefront_gives_what_the_launches_do_in_turn(library, kind, steps, cores):
    in_turn, *_ = run(library, kind, steps, depth=1, cores=1)
    assert np.array_equal(run(library, kind, steps, 8, cores)[0], in_turn)


@pytest.mark.parametrize("kind", [STENCIL, ELIMINATION])
def test_each_core_takes_most_rows_through_all_steps_before_it_moves_on(library, kind):
    _, times, cores, _ = run(library, kind, steps=8, depth=8, cores=3)
    for core in range(3):
        own = np.flatnonzero((cores == core).all(axis=0))
        assert len(own) > 0.3 * ROWS
        assert np.mean(times[-1, own[:-200]] < times[0, own[200:]]) > 0.95


def test_a_folded_temporary_takes_the_room_of_a_few_bands(library):
    *_, addresses = run(library, PIPELINE, steps=2, depth=2, cores=2)
    assert len(np.unique(addresses[0])) < ROWS / 10
