"""The rows of summary.parquet, plans.parquet, variants.parquet and warps.parquet."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from tilewright.records.changes import Change
from tilewright.records.layout import TargetFiles


@dataclass(frozen=True)
class Roofline:
    """What one call of a winner does, and the least time in which its device could do that."""

    operations: int  # on floating-point numbers; a multiply-add is two
    precision: Literal["float32", "float64"]  # of most of them
    bytes: int  # that must be moved, if each is read once and written once at most
    counted: float  # the fraction of the blocks that those figures are scaled from
    peak_gflops: float  # for the winner's own mix of instructions
    memory_gb_per_s: float  # of `level`
    roofs_measured: bool  # if not, the last two follow from the device's description
    working_set_bytes: int = 0
    written_bytes: int = 0
    level: str = "memory"  # or the first cache that holds the working set, such as "L2"
    call_ms: float = 0.0  # of a call that does nothing
    source: Literal["machine code", "text"] = "text"  # in which `operations` were counted
    least_ms: float = 0.0  # 0 in an earlier release's rows, whose roofs were no limit
    limit: str = ""  # what most of that time goes into: "arithmetic", "call" or `level`

    def with_limit(self) -> "Roofline":
        """Sets the last two fields from the others."""
        times = {
            "arithmetic": self.operations / self.peak_gflops / 1e6 if self.peak_gflops else 0.0,
            self.level: self.bytes / self.memory_gb_per_s / 1e6 if self.memory_gb_per_s else 0.0,
        }
        least_ms = self.call_ms + max(times.values())
        times["call"] = self.call_ms
        return replace(self, least_ms=least_ms, limit=max(times, key=times.__getitem__))


@dataclass(frozen=True)
class VersionRow:
    """One of the variants among which a winner's launcher picks."""

    variant: str
    tuned_at: Mapping[str, int | float]  # the scalars that `sizes` varies
    needs: tuple[str, ...]  # of a call's scalars
    ms: float | None  # at those scalars; None unless measured


@dataclass(frozen=True)
class SizeTime:
    """Each time is a median with its quartiles. A rival has none where it would take too long."""

    scalars: Mapping[str, int]  # those that were scaled, the largest first
    version: str  # the variant that a call runs at this size
    ms: float
    low_ms: float
    high_ms: float
    is_tuned: bool = False  # these are the configured scalars
    baseline_ms: float | None = None
    baseline_low_ms: float | None = None
    baseline_high_ms: float | None = None
    against_ms: float | None = None  # of the user's own function
    against_low_ms: float | None = None
    against_high_ms: float | None = None


@dataclass(frozen=True)
class SummaryRow:
    """The outcome for one kernel, target and device model."""

    kernel: str
    target: str
    device: str  # empty where the target could not be probed
    status: Literal["measured", "predicted", "failed"]
    baseline_ms: float | None = None  # this and the next four are None unless measured
    best_ms: float | None = None
    speedup: float | None = None
    speedup_low: float | None = None
    speedup_high: float | None = None
    predicted_baseline_ms: float | None = None  # these two are None unless predicted
    predicted_ms: float | None = None
    variant: str | None = None
    message: str = ""
    arguments: tuple[str, ...] = ()  # the kernel's, in order
    pointers: tuple[str, ...] = ()  # how to pass the arrays that are absent or have an offset
    obstacles: tuple[str, ...] = ()  # what blocked further optimisation
    roofline: Roofline | None = None
    outdated: str = ""  # what has changed since its winner was tuned, if anything
    versions: tuple[VersionRow, ...] = ()  # the first is `variant`
    subject: Literal["kernel", "program", "mechanism"] = "kernel"
    against: str = ""  # the user's own function that was timed beside the winner, if any
    against_ms: float | None = None  # this and the next three are None unless it was timed
    against_speedup: float | None = None  # `against_ms` over `best_ms`, which may be below 1
    against_speedup_low: float | None = None
    against_speedup_high: float | None = None
    noise: str = ""  # why the times are less certain than usual, if they are
    changes: tuple[Change, ...] = ()
    size_times: tuple[SizeTime, ...] = ()


@dataclass(frozen=True)
class Placement:
    """Where one section of an array lives."""

    section: str
    array: str
    level: str
    bytes: int
    reason: str
    first: int = 0  # the regions during which it holds its space
    last: int = 0


@dataclass(frozen=True)
class Suggestion:
    """A change to the kernel's loops that lowers the integer program's optimum."""

    kind: str  # split, fuse, distribute or interchange
    loops: tuple[str, ...]
    at: int  # the trip or the statement before which a loop is cut
    position: str  # in the user's source
    text: str
    gain: float  # the share of the predicted time that it saves
    obstacle: str  # why it is not legal, if so
    applied: bool  # in this plan


@dataclass(frozen=True)
class LaunchRow:
    """A launch statement of a program."""

    site: str
    position: str
    runs: int  # at the configured scalars
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    predicted_ms: float  # this and the next: of all its runs, as a kernel on its own
    moved_bytes: int


@dataclass(frozen=True)
class GroupRow:
    """Launch statements that run together, or one that runs on its own. Figures are estimates."""

    sites: tuple[str, ...]
    kind: str  # empty for a site on its own
    depth: int  # trips of the host's loop that run together
    level: str  # where the data stays that its launches share
    bytes: int  # that it needs there
    capacity: int
    predicted_ms: float
    moved_bytes: int  # to and from memory
    choices: Mapping[str, int | str]
    tuning: str  # which recipes its sites get
    rewrites: str  # JSON: its steps before the sites are tuned
    last_steps: str  # and after


@dataclass(frozen=True)
class ProgramRow:
    before: tuple[LaunchRow, ...]  # as written
    rewrites: str  # JSON: the steps that give `after`
    after: tuple[LaunchRow, ...]
    groups: tuple[GroupRow, ...]  # each site of `after` is in one
    obstacles: tuple[str, ...]  # why launches could not run together


@dataclass(frozen=True)
class PlanRow:
    rank: int  # 0 is the optimum
    shape: Mapping[str, int | str]  # `Shape.stated()`
    placements: tuple[Placement, ...]
    predicted_ms: float
    solver_status: str
    gap: float
    general_ms: float = 0.0  # what the same model predicts for the general mapping
    planner: str = "ilp"
    regions: tuple[str, ...] = ()  # where each loop nest starts in the source
    capacities: Mapping[str, int] = field(default_factory=dict)  # free bytes by level
    suggestions: tuple[Suggestion, ...] = ()
    limit: str = ""  # what no shape fits, where `solver_status` is "infeasible"
    macros: Mapping[str, str] = field(default_factory=dict)  # their setting, unless the baseline's
    open: tuple[str, ...] = ()  # the sizes that its code leaves open
    multiples: Mapping[str, int] = field(default_factory=dict)  # a number that divides some of them
    any_size: bool = False  # it fixes no size that it could leave open
    undone: bool = False  # it is for the plain computation, without the author's own schedule
    program: ProgramRow | None = None  # Its `placements` are then of temporaries.


@dataclass(frozen=True)
class VariantRow:
    """Rows are in the planner's order: the general mapping, then the most promising."""

    variant: str
    plan: int | None  # the rank of the plan that it came from
    recipe: str  # JSON
    steps: tuple[str, ...]  # the recipe in plain sentences
    choices: Mapping[str, int | str]
    predicted_ms: float
    any_size: bool = False


@dataclass(frozen=True)
class WarpStepRow:
    variant: str
    device: str
    items: int  # that a block takes at once
    step: int
    tasks: tuple[str, ...]  # named after what they write
    work: tuple[float, ...]  # by warp, in the model's cycles
    barrier: int | None = None  # the id of the one before the step
    waiting: tuple[int, ...] = ()  # the warps that wait there
    arriving: tuple[int, ...] = ()  # and those that only arrive


def warps_path(files: TargetFiles) -> Path:
    return files.folder / "warps.parquet"
