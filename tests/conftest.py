import compileall
import os
from pathlib import Path

from gpu_fixtures import gpu, gpu_double, pytest_make_collect_report
from tilewright.workers.cores import allowed_cores

__all__ = ["gpu", "gpu_double", "pytest_make_collect_report"]

# The tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE each would compile the
# package anew, and at each import of NumPy the threads of its BLAS would spin.
compileall.compile_dir(Path(__file__).parents[1] / "scripts", quiet=2)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_xdist_auto_num_workers():
    """One more than the cores, since whole runs spend part of their time waiting."""
    return len(allowed_cores()) + 1
