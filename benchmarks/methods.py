"""The jobs of the Snakefile's target `all`, each with its command.

Tuning the suites takes half of the run. The small methods are cut to fit ten minutes in all.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_HERE = Path(__file__).parent

SUITES = {"kernels": "workloads", "idioms": "idioms", "programs": "programs"}  # and their folders

_COUNTED = "matmul", "covariance", "conv2d", "fir", "kmeans", "transpose", "matvec"
_PLANNED = "kmeans", "em-large", "covariance"


@dataclass(frozen=True)
class Method:
    arguments: tuple[str, ...]  # of `python -m`
    untimed: bool  # It only counts or predicts, so others may run beside it.
    needs: tuple[str, ...]  # other methods


def methods_of(folder: Path, data: Path | None, pocl: Path | None) -> dict[str, Method]:
    """Each writes to the folder of its name in `folder`."""
    methods: dict[str, Method] = {}

    def add(
        name: str, *words: str | Path, table: str = "", after: str = "", untimed: bool = False
    ) -> None:
        """`OUT` stands for its folder, or for its `table` there."""
        arguments = (str(folder / name / table if word == "OUT" else word) for word in words)
        methods[name] = Method(tuple(arguments), untimed, (after,) if after else ())

    tuning = "tilewright", "run", "--results", "OUT"
    for name, suite in SUITES.items():
        add(tuned := f"tuned-{name}", *tuning, _HERE / suite / "config.yaml", "--target=cpu")
        timing = "peers", _HERE / suite, folder / tuned, "OUT", "--resume"
        add(name, *timing, *[f"--pocl={pocl}"] * bool(pocl), after=tuned)
    add("roofline", "roofline", "OUT")

    workloads = _HERE / "workloads" / "config.yaml"
    picks = "dropin", "picks", workloads, folder / "tuned-kernels", "OUT", "--tune=conv2d"
    add("picks", *picks, after="tuned-kernels")
    add("overhead", "dropin", "overhead", "OUT")

    add("chemistry", "chemistry", "cpu", "OUT", "--budget=4")
    add("warps", "warps", "OUT", "--baseline", "--no-goals", untimed=True)
    counts = "gpu_code", "counts", "OUT", "--budget=1", "--no-goals"
    add("gpu-code", *counts, *_only(_COUNTED), untimed=True)

    planned = "OUT", "--budget=2", *_only(_PLANNED)
    add("planners-cpu", "planner", "cpu", *planned, table="planners.parquet")
    add("planners-cuda", "planner", "cuda", *planned, table="planners.parquet", untimed=True)
    programs = "planner", "programs", "OUT", *_only(["plate", "yee-wide"])
    add("planners-programs", *programs, table="planners.parquet")
    planning = "planner", "planning", "OUT", *_only(["matmul", "kmeans", "plate"])
    add("planning", *planning, table="planning.parquet", untimed=True)  # in processor time

    if data:
        search = "search.quality", data / "spaces", "OUT", "--seeds=7"
        add("search", *search, table="quality.parquet", untimed=True)
    add("spaces", "search.building", "OUT", "--only=tight", table="building.parquet")
    add("sweep", "scaling", "sweep", "OUT", "--kernel=smooth", "--variants=200", "--space=800")
    add("dry-run", "scaling", "dry-run", "OUT", "--variants=10000")

    add("sharing", "sharing.ilp", "OUT", "--tables=6", table="ilp.parquet")
    predicted = workloads, "--target=cuda:sm_90", "--budget=1", "--cores=1", "--only=kmeans"
    add("ladder-results", *tuning, *predicted, untimed=True)
    ladder = "sharing.ladder", folder / "ladder-results", "OUT", "--target=cuda:sm_90"
    add("ladder", *ladder, table="ladder.parquet", after="ladder-results", untimed=True)
    return methods


def _only(names: Iterable[str]) -> list[str]:
    return [f"--only={name}" for name in names]
