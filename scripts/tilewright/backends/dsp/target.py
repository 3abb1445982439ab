"""Reads the description of a `dsp` machine."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from tilewright.backends.interface.target import Settings, Target
from tilewright.diagnostics import ConfigError
from tilewright.records.results import Roofline
from tilewright.workers.toolchain import cxx_identity

if TYPE_CHECKING:
    from tilewright.backends.interface.compiler import Binary
    from tilewright.verify.original.reference import Reference

DEFAULT_DESCRIPTION = Path(__file__).with_name("dsp.toml")
MAX_NUMBER = 1 << 26
MAX_FILE_BYTES = 1 << 16


# The C++ compiler's driver builds C too. Lanes that are masked off may overflow, hence -fwrapv.
DSP_FLAGS = ("-std=c11", "-O2", "-fwrapv", "-fno-math-errno", "-ffp-contract=off")


@dataclass(frozen=True)
class DspTarget(Target):
    """A scalar unit, a vector unit, two scratchpads and a DMA engine. dsp.toml has the details."""

    kind = "dsp"
    suffix = ".c"
    headers = Path(__file__).with_name("include")
    why_unmeasured = "{device} is a description of a machine, which the host stands in for"
    level_names: ClassVar[Mapping[str, str]] = {"cache": "main memory"}

    lanes: ClassVar[int] = 16
    alignment: ClassVar[int] = 64  # of every buffer in a scratchpad

    clock_mhz: int
    vector_registers: int
    vector_scratchpad_bytes: int
    scalar_scratchpad_bytes: int
    memory_cycles: int
    dma_start_cycles: int
    dma_row_cycles: int
    dma_bytes_per_cycle: int

    def room_for(self, size: int) -> int:
        """The bytes of a scratchpad that a buffer of `size` bytes takes."""
        return -(-size // self.alignment) * self.alignment

    @classmethod
    def read_settings(cls, section: Settings) -> Settings:
        return asdict(describe_dsp(section.get("description")))

    @classmethod
    def probe(cls, name: str, cores: int, settings: Settings) -> "DspTarget":
        cxx_identity()  # Its code runs on the host.
        return replace(describe_dsp(), **settings)

    @classmethod
    def host_flags(cls, relaxed: bool, vector_bytes: int | None) -> list[str]:
        return list(DSP_FLAGS)

    def nominal_roofline(self, winner: "Binary", reference: "Reference") -> Roofline | None:
        from tilewright.backends.interface.roofline import nominal_roofline

        ghz = self.clock_mhz / 1000
        peak = 2 * self.lanes * ghz
        return nominal_roofline(reference, peak, peak, self.dma_bytes_per_cycle * ghz)


def describe_dsp(description: Path | None = None) -> DspTarget:
    """Keys that `description` leaves out have their default, and `device` is the file's name."""
    fields = _read(DEFAULT_DESCRIPTION)
    if description is None:
        return DspTarget(**fields)
    given: dict[str, Any] = {"device": description.stem} | _read(description)
    for key, value in given.items():
        if key not in fields:
            hint = f"Known: {', '.join(fields)}."
            raise ConfigError(f"{description}: unknown key `{key}`", hint=hint)
        if key == "device":
            if not isinstance(value, str) or not value.strip() or not value.isprintable():
                raise ConfigError(f"{description}: `device` must be a name on one line")
        elif type(value) is not int or not 1 <= value <= MAX_NUMBER:
            raise ConfigError(
                f"{description}: `{key}` is {value!r}, "
                f"but must be a whole number from 1 to {MAX_NUMBER}"
            )
    return DspTarget(**fields | given)


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_FILE_BYTES} bytes")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise ConfigError(f"{path} can't be read as a dsp description: {error}") from None
