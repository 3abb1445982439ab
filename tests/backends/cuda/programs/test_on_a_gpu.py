"""A program's winner on CuPy's arrays: on the stand-ins, and on a real GPU where there is one."""

import gc
import subprocess

import numpy as np
import pytest
import tilewright
from gpu_programs import export_relax, relax, relaxed, tuned_relax
from tilewright.backends.cuda.device.programs import driver_functions
from tilewright.backends.cuda.programs.images import HOST_FLAGS
from tilewright.backends.cuda.toolkit.nvrtc import cuda_header_folders
from tilewright.backends.own_text import own_text
from tilewright.workers.toolchain import cxx_command


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "gpu_programs"))
    yield
    gc.collect()  # A loaded program must be closed while the driver's stand-in is there.


def loaded(folder, target):
    export_relax(folder, target)
    return tilewright.load(folder, "run", target="cuda")


def assert_right(program, u, steps, reports=True):
    import cupy

    start, note = np.linspace(0, 3, u.size, dtype=np.float32) ** 2, cupy.asarray([0], np.float32)
    u.set(start)
    program(u, note, u.size, steps, reports)
    want = relaxed(start, steps)
    np.testing.assert_allclose(u.get(), want, rtol=1e-5)
    assert note.get()[0] == pytest.approx(want[:2].max() * reports, rel=1e-5)


def test_a_winner_is_right_at_other_sizes_and_when_it_replays(gpu, tmp_path):
    import cupy

    program, u = loaded(tmp_path, gpu), cupy.empty(302, np.float32)
    for view, steps in ((u, 3), (u, 3), (u, 3), (u[:7], 0), (u[1:], 2), (u, 3)):
        assert_right(program, view, steps)
        assert program.last_path == "tuned"


def test_only_launches_on_aligned_arrays_take_the_wide_version(gpu_double, tmp_path):
    import cupy

    assert_right(loaded(tmp_path, gpu_double), cupy.empty(101, np.float32)[1:], steps=2)
    assert [name for name in cupy._context.log if "lift" in name] == ["lift_tuned", "lift_general"]


def test_later_calls_neither_allocate_nor_launch_one_by_one(gpu_double, tmp_path):
    import cupy
    from libcuda_double import planted

    program, u, work = loaded(tmp_path, gpu_double), cupy.empty(99, np.float32), planted().work

    def counts(view):
        work.calls.clear()
        assert_right(program, view, steps=3)
        names = "cuMemAlloc_v2", "cuLaunchKernel", "cuGraphInstantiateWithFlags", "cuGraphLaunch"
        return [work.calls.count(name) for name in names]

    assert [counts(u[:50]) for _ in range(3)] == [[1, 7, 0, 0], [0, 7, 1, 1], [0, 0, 0, 1]]
    assert counts(u) == [1, 7, 0, 0]
    assert len(work.memory) == 1
    program = None
    gc.collect()
    assert not work.memory
    assert not work.graphs


def test_a_caller_may_capture_a_call_that_does_not_wait(gpu_double, tmp_path):
    import cupy
    from libcuda_double import planted

    program, work, stream = loaded(tmp_path, gpu_double), planted().work, cupy.cuda.Stream()
    start = np.arange(40, dtype=np.float32)
    u, note = cupy.asarray(start), cupy.empty(1, np.float32)
    stream.ptr = 7
    work.capturing[stream.ptr] = captured = []
    with stream:
        program(u, note, 40, 3, False)
        count = len(captured)
        with pytest.raises(cupy.cuda.driver.CUDADriverError):
            program(u, note, 40, 0, True)
    assert u.get().tolist() == start.tolist()
    assert not work.memory
    for launch in captured[:count]:
        launch()
    np.testing.assert_allclose(u.get(), relaxed(start, 3), rtol=1e-5)


def test_without_nvcc_the_general_mapping_is_the_baseline_and_says_so(gpu_double):
    reference, compiler = relax(), gpu_double.compiler
    own, tuned = (
        compiler.compile(emitted, reference.problem, reference.cache)
        for emitted in (own_text(reference.original, reference.kernel), tuned_relax())
    )
    assert compiler.resources(own)[0]["message"].endswith("as nvcc was not found")
    assert gpu_double.runner(reference).check(tuned).ok


def test_the_drivers_functions_are_declared_as_in_its_header(tmp_path):
    names = driver_functions()
    source = tmp_path / "declared.cpp"
    source.write_text(f"""
    #include <cuda.h>
    #include "program_driver.hpp"
    template <class... A, class... B> constexpr bool alike(int (*)(A...), CUresult (*)(B...)) {{
        return ((sizeof(A) == sizeof(B)) && ...);
    }}
    constexpr tw::Functions ours = {{}};
    static_assert(sizeof ours == {len(names)} * sizeof(void*));
    {"".join(f'static_assert(alike(ours.{name}, {name}), "{name}");' for name in names)}
    static_assert(tw::MAX_DYNAMIC_SHARED_SIZE_BYTES ==
                  CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    static_assert(tw::STREAM_NON_BLOCKING == CU_STREAM_NON_BLOCKING);
    static_assert(tw::EVENT_DISABLE_TIMING == CU_EVENT_DISABLE_TIMING);
    static_assert(tw::CAPTURE_MODE_RELAXED == CU_STREAM_CAPTURE_MODE_RELAXED);
    static_assert(tw::OUT_OF_MEMORY == CUDA_ERROR_OUT_OF_MEMORY);
    static_assert(tw::ASSERTION_FAILED == CUDA_ERROR_ASSERT);
    """)
    folders = [f"-I{folder}" for folder in cuda_header_folders()]
    command = [*cxx_command(), *HOST_FLAGS, *folders, "-fsyntax-only", source]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
