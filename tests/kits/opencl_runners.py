"""Runs one OpenCL text in three ways: on Intel's runtime, as our reference and as emitted code."""

import atexit
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from libraries import build_cpu_library
from originals import scratch, shared_cache
from tilewright.backends import describe_target
from tilewright.backends.emitting import emit_recipe
from tilewright.backends.host.native import load_entry
from tilewright.emulator.executor import compile_kernel
from tilewright.emulator.usertext.original import Original
from tilewright.frontend.parse import parse_kernel
from tilewright.ir import Launch
from tilewright.problem.binding import bind
from tilewright.problem.spec import ArraySpec, KernelSpec, LaunchSpec
from tilewright.schedule.recipe import GENERAL
from tilewright.workers.worker import Worker

# Each runner takes the path of a kernel `k`, its arrays by name, and the work-items of its one
# group. It returns the arrays as they are afterwards.


def on_intel(source, arrays, items):
    return _intel_worker().call(_launch_on_intel, source.read_text(), arrays, items, seconds=120)


def as_reference(source, arrays, items, **original):
    original = Original(source, "k", "opencl", **original)
    kernel = compile_kernel(original.text(), original.kernel_expression, shared_cache())
    arrays = _copies(arrays)
    kernel.launch(Launch((1, 1, 1), (items, 1, 1), 0), arrays)
    return arrays


def as_emitted(source, arrays, items):
    kernel = parse_kernel(source, "k").kernel
    sizes = {
        p.name: arrays[p.name].nbytes // p.type.size // p.components for p in kernel.parameters
    }
    spec = KernelSpec(
        name="k",
        source=source,
        scalars={},
        launch=LaunchSpec(grid=("1",), block=(str(items),)),
        arrays={name: ArraySpec((str(size),), fill="0") for name, size in sizes.items()},
        relaxed=False,
    )
    problem = bind(kernel, spec)
    emitted = emit_recipe(problem, GENERAL, _cpu())
    library = build_cpu_library(emitted, False, shared_cache())
    asked = library, emitted.entry, problem, arrays
    return _worker().call(_launch_emitted, *asked, seconds=60)


def _copies(arrays):
    return {name: np.array(array, order="C") for name, array in arrays.items()}


def _launch_emitted(library, entry, problem, arrays):
    arrays = _copies(arrays)
    kernel = load_entry(library, entry, problem.kernel.parameters)
    kernel.bind(list(arrays.values()), problem.launch)()
    return arrays


def _launch_on_intel(text, arrays, items):
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices())
    queue, arrays = cl.CommandQueue(context), _copies(arrays)
    options = "-cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt -cl-opt-disable -w"
    try:
        kernel = cl.Kernel(cl.Program(context, text).build(options), "k")
    except cl.Error as error:  # which can't be pickled
        raise ValueError(str(error)) from None
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(context, flags, hostbuf=array) for array in arrays.values()]
    kernel(queue, (items,), (items,), *buffers)
    for array, buffer in zip(arrays.values(), buffers, strict=True):
        cl.enqueue_copy(queue, array, buffer)
    return arrays


@cache
def _cpu():
    return describe_target("cpu", cores=1)


@cache
def _worker(**environment):
    worker = Worker(environment=environment)
    atexit.register(worker.close)
    return worker


def _intel_worker():
    """Its wheel puts the runtime in the `lib` folder above site-packages."""
    libraries = (Path(entry).parent.parent / "libintelocl.so" for entry in sys.path)
    if not (library := next(filter(Path.exists, libraries), None)):
        pytest.skip("needs Intel's OpenCL runtime: `uv sync --group peers`, on x86-64")
    vendors = Path(scratch().name)
    (vendors / "intel.icd").write_text(f"{library}\n")
    return _worker(
        OCL_ICD_VENDORS=str(vendors), LD_LIBRARY_PATH=str(library.parent), PYOPENCL_NO_CACHE="1"
    )
