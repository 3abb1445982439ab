"""What a backend offers the planner of programs: ways to run a group of launch statements."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from tilewright.schedule.recipe import Recipe

# Where a temporary can live, besides the levels of `schedule.plans`.
MEMORY = "memory"
ROLLING = "rolling buffer"
GONE = "gone"

# Which of its recipes a site gets.
ALONE = "alone"  # those that it would get as a kernel
BANDED = "banded"  # those of `Scheduler.banded_recipes`


@dataclass(frozen=True)
class Hold:
    """A temporary whose whole life lies in a group, and which the group can keep out of memory."""

    array: str
    level: str
    bytes: int  # of the group's capacity
    saved_ms: float = 0.0
    saved_bytes: int = 0
    is_required: bool = False  # If so, the offer's figures already allow for it.
    counted_bytes: int = 0  # more of it, which the offer's `bytes` have whether it is held or not


def _no_steps(held: tuple[str, ...]) -> Recipe:
    return ()


@dataclass(frozen=True, eq=False)
class Offer:
    """One way to run some sites. Times and moved bytes are estimates, summed over all their runs.

    Each site needs an offer of its own, which is the site as a tuned kernel.
    """

    sites: tuple[str, ...]
    ms: float
    moved_bytes: int  # to and from memory
    kind: str = ""  # for the report, such as "wavefront"; empty for a site on its own
    depth: int = 1  # trips of the host's loop that run together
    level: str = ""  # where the data stays that its launches share
    bytes: int = 0  # that it needs there. The planner drops an offer that doesn't fit.
    capacity: int = 0
    holds: tuple[Hold, ...] = ()
    choices: Mapping[str, int | str] = field(default_factory=dict)  # such as the size of a tile
    # Given the arrays that the plan holds. These steps come before the sites are tuned...
    rewrites: Callable[[tuple[str, ...]], Recipe] = _no_steps
    # ...and these after. The sites of a group with rewrites keep their general mapping.
    last_steps: Callable[[tuple[str, ...]], Recipe] = _no_steps
    tuning: str = ALONE
    obstacle: str = ""  # of a site on its own: why the target can't put it in a group

    @property
    def room(self) -> int:
        """For the holds that are not required."""
        return self.capacity - self.bytes
