"""The benchmark's kernels at small sizes that no tile divides."""

from pathlib import Path

from peers.workload import Workload
from tilewright.backends.emitting import emit_recipe
from tilewright.plan.planner import best_plans
from tilewright.schedule.variants import variants_of
from tilewright.schedule.versions import versions_of

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"
SIZES = {
    "workloads": {
        "matmul": {"M": 67, "N": 83, "K": 45},
        "conv2d": {"H": 37, "W": 101, "F": 5},
        "fir": {"N": 1543, "T": 21},
        "kmeans": {"N": 523, "D": 7, "K": 11},
        "em": {"N": 523, "D": 5, "K": 7},
        "covariance": {"N": 101, "D": 53},
        "nbody": {"N": 301},
        "heat3d": {"N": 37},
        "transpose": {"H": 77, "W": 101},
        "matvec": {"M": 131, "N": 277},
        "histogram": {"N": 300007},
        "spmv": {"N": 777, "W": 9},
        "blockdot": {"N": 3001},
        "mandelbrot": {"H": 45, "W": 83, "limit": 50},
    },
    "more": {
        "gemm_nt": {"M": 29, "N": 43, "K": 37},
        "bilateral": {"height": 23, "width": 75, "radius": 2},
        "wave3d": {"nx": 53, "ny": 19, "nz": 13},
        "editdist": {"n_reads": 203, "read_length": 13, "adapter_length": 7},
        "tiledmm": {"M": 37, "N": 53, "K": 41},
        "ljforce": {"n": 211, "box": 6.5},
        "backproject": {"size": 43, "n_angles": 11, "n_bins": 67},
        "life": {"rows": 23, "cols": 77},
        "convlayer": {"in_channels": 5, "out_channels": 7, "H": 19, "W": 43},
        "periodogram": {"n_samples": 53, "n_freqs": 211},
    },
}
SUITE_OF = {name: suite for suite, kernels in SIZES.items() for name in kernels}


def small_workload(name):
    suite = SUITE_OF[name]
    return Workload.of(BENCHMARKS / suite, name).resized(SIZES[suite][name])


def top_recipe(problem, target):
    """The variant that the planner ranks first."""
    symbols = versions_of(problem, target.scheduler.alignment)[0]
    plans = best_plans(problem, target.scheduler, count=1, symbols=symbols)
    _general, first, *_ = variants_of(problem, plans, target.scheduler)
    return first.recipe


def top_emitted(problem, target):
    return emit_recipe(problem, top_recipe(problem, target), target)
