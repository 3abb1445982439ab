"""The benchmarks of the Snakefile's target `methods`, each with its command."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

_ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Method:
    arguments: tuple[str, ...]  # of `python -m`
    untimed: bool  # It only counts or predicts, so others may run beside it.
    needs: tuple[Path, ...]


def methods_of(folder: Path, data: Path | None) -> dict[str, Method]:
    """Each writes to the folder of its name in `folder`."""
    methods: dict[str, Method] = {}

    def add(
        name: str, *words: str | Path, table: str = "", after: str = "", untimed: bool = False
    ) -> None:
        """`OUT` stands for its folder, or for its `table` there."""
        arguments = (str(folder / name / table if word == "OUT" else word) for word in words)
        methods[name] = Method(tuple(arguments), untimed, (folder / after,) if after else ())

    add("planners-cpu", "planner", "cpu", "OUT", table="planners.parquet")
    add("planners-cuda", "planner", "cuda", "OUT", table="planners.parquet", untimed=True)
    add("planners-programs", "planner", "programs", "OUT", table="planners.parquet")
    add("planning", "planner", "planning", "OUT", table="planning.parquet")
    add("gpu-code", "gpu_code", "counts", "OUT", untimed=True)

    add("spaces", "search.building", "OUT", table="building.parquet")
    add("sweep", "scaling", "sweep", "OUT")
    add("sweep-tiny", "scaling", "sweep", "OUT", "--kernel=smooth")
    add("dry-run", "scaling", "dry-run", "OUT")
    add("growth", "scaling", "growth", "OUT")
    if data:
        spaces = data / "spaces"
        add("search", "search.quality", spaces, "OUT", table="quality.parquet", untimed=True)

    add("chemistry", "chemistry", "cpu", "OUT")
    gri = str(files("cantera") / "data" / "gri30.yaml")
    heptane = sorted(data.glob("mechanisms/heptane*.yaml")) if data else []
    add("warps", "warps", "OUT", gri, *heptane, "--baseline", untimed=True)

    add("sharing", "sharing.ilp", "OUT", table="ilp.parquet")
    tuning = "tilewright", "run", "--results", "OUT"
    workloads, groups = _ROOT / "benchmarks" / "workloads", _ROOT / "examples" / "sharing"
    add("ladder-results", *tuning, workloads / "config.yaml", "--target=cuda", "--budget=3")
    ladder = "sharing.ladder", folder / "ladder-results", "OUT"
    add("ladder", *ladder, table="ladder.parquet", after="ladder-results", untimed=True)
    add("pairs-results", *tuning, groups / "config.yaml", "--target=cpu")
    pairs = "sharing.pairs", folder / "pairs-results", "OUT", "--target=cpu"
    add("pairs", *pairs, table="pairs.parquet", after="pairs-results", untimed=True)
    return methods
