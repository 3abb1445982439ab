"""The model's fitted constants, and the files that hold them."""

import tomllib
from dataclasses import asdict, dataclass, field, fields
from functools import cache
from math import inf
from pathlib import Path
from typing import Any

from tilewright.diagnostics import ConfigError
from tilewright.problem.expressions import nearest

FITTED = Path(__file__).with_name("constants.toml")


def _about(start: float, spread: float, least: float = 1e-6, most: float = inf) -> Any:
    return field(default=start, metadata={"spread": spread, "least": least, "most": most})


@dataclass(frozen=True)
class Constants:
    """The defaults are where a fit starts. A spread is how far it may stray cheaply, as a log."""

    overlap: float = _about(2.0, 0.7, least=1, most=16)  # of two blocks; 1 is none
    overlap_growth: float = _about(0.3, 1.0, most=0.6)  # as a power of the resident blocks
    interference: float = _about(0.15, 1.0, most=1)  # the part of a less busy unit that shows
    fill_cycles: float = _about(0.25, 1.0)  # of L1, to take in a sector
    l2_bytes_per_cycle: float = _about(32.0, 1.0)  # for each multiprocessor
    write_cost: float = _about(2.0, 1.0)  # of a sector in L2, against reading one
    scattered_cost: float = _about(2.0, 1.0)  # of a byte in the device's memory, against streaming
    # Published measurements pin these down, so it takes much evidence to move them.
    memory_efficiency: float = _about(0.92, 0.1, most=1)
    l2_latency_cycles: float = _about(200.0, 0.2)
    memory_latency_cycles: float = _about(250.0, 0.2)  # on top of L2's
    block_start_cycles: float = _about(250.0, 0.3)
    launch_ms: float = _about(0.003, 0.5)

    def as_toml(self) -> str:
        return "".join(f"{name} = {float(f'{it:.3g}')}\n" for name, it in asdict(self).items())


@cache
def fitted_constants() -> Constants:
    return read_constants(FITTED)


def read_constants(path: Path) -> Constants:
    """A constant that the file leaves out keeps the value that comes with Tilewright."""
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ConfigError(f"{path} can't be read as TOML: {cause}") from None
    known = {it.name: it.metadata for it in fields(Constants)}
    for name, value in given.items():
        if name not in known:
            raise ConfigError(f"{path}: there is no constant `{name}`", hint=nearest(name, known))
        least, most = known[name]["least"], known[name]["most"]
        if type(value) not in (int, float) or not least <= value <= most or value == inf:
            wanted = f"above {least:.0f}" + (f" and at most {most}" if most < inf else "")
            raise ConfigError(f"{path}: `{name}` is {value!r}, but must be a number {wanted}")
    return Constants(**({} if path == FITTED else asdict(fitted_constants())) | given)
