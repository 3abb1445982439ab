import compileall
import os
import sys
from pathlib import Path

import pytest
from gpu_fixtures import gpu, gpu_double, pytest_make_collect_report
from huge_pages import use_huge_pages
from shared_builds import share_builds
from tilewright.preprocessor import translation
from tilewright.workers.cores import allowed_cores
from tilewright.workers.garbage import collect_rarely

__all__ = ["gpu", "gpu_double", "pytest_make_collect_report"]

# The tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE each would compile the
# package anew, and at each import of NumPy the threads of its BLAS would spin.
compileall.compile_dir(Path(__file__).parents[1] / "scripts", quiet=2)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# The tests keep the machine busy themselves. It comes last, so a test's own `sitecustomize` wins.
sys.path.append(str(Path(__file__).parent / "kits" / "quiet_machine"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.getenv("PYTHONPATH"), sys.path[-1]]))
collect_rarely()
share_builds()


# What runs last must be short, or one core would be left to finish it alone.
_FIRST = ("pipeline/workflow/test_slurm.py", "pipeline/", "benchmarks/", "colocate/")
_LAST = ("transforms/", "analysis/", "config/", "ir/", "records/")
_OF_READING = ("frontend/test_", "preprocessor/", "drafting/", "config/", "cli/", "test_")


@pytest.fixture(scope="module", autouse=True)
def _cheap_forks():
    use_huge_pages()


@pytest.fixture(scope="module", autouse=True)
def _one_parse_of_each_kernel(request):
    """Clang first tries each text in a child. Only tests of reading sources give it cause to."""
    name = request.path.relative_to(Path(__file__).parent).as_posix()
    with pytest.MonkeyPatch.context() as patch:
        if not name.startswith(_OF_READING):
            patch.setattr(translation, "in_child", lambda work: None)
        yield


def pytest_configure(config):
    config.option.loadscopereorder = False  # It would leave the files of one long test for last.


def pytest_collection_modifyitems(items):
    def turn(item):
        name = item.path.relative_to(Path(__file__).parent).as_posix()
        order = [*enumerate(_FIRST, -len(_FIRST)), *enumerate(_LAST, 2)]
        makes_whole_runs = hasattr(item.module, "Project")
        return next((n for n, start in order if name.startswith(start)), int(not makes_whole_runs))

    items.sort(key=turn)


def pytest_xdist_auto_num_workers():
    """One more than the cores, since whole runs spend part of their time waiting."""
    return len(allowed_cores()) + 1
