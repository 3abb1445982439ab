"""The double may offer only what CuPy has, or code could pass here and fail on a GPU."""

import inspect
import json
import os
import subprocess
import sys
from importlib.metadata import packages_distributions

import pytest

MISSING_FROM_CUPY = """
import cupy, json, operator, sys
def missing(name):
    try:
        operator.attrgetter(name)(cupy)
    except AttributeError:
        return True
print(json.dumps(list(filter(missing, sys.argv[1:]))))
"""


def public_names(owner, prefix=""):
    for name in getattr(owner, "__all__", None) or vars(owner):
        if not name.startswith("_"):
            yield prefix + name
            member = getattr(owner, name)
            if inspect.ismodule(member) or inspect.isclass(member):
                yield from public_names(member, f"{prefix}{name}.")


def test_every_name_of_the_double_is_one_of_cupys(gpu_double):
    if "cupy" not in packages_distributions():
        pytest.skip("CuPy is not installed")
    import cupy

    names = [*public_names(cupy), *public_names(cupy._arrays.MemoryPointer, "cuda.MemoryPointer.")]
    names += [f"cuda.runtime.cudaDevAttr{name}" for name in cupy.cuda.Device.attributes]
    assert {"cuda.Event.record", "RawKernel.max_dynamic_shared_size_bytes"} <= set(names)
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    command = [sys.executable, "-c", MISSING_FROM_CUPY, *names, "no_such_name"]
    assert json.loads(subprocess.check_output(command, env=environment)) == ["no_such_name"]
