"""Converts CHEMKIN files for Cantera, and traces each complaint back to the user's own line."""

import contextlib
import io
import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from tilewright.diagnostics import KernelError, Position
from tilewright.problem.spec import MechanismSpec

_LOGGED_ERROR = re.compile(r"^\*{9,}\n(.*?)(?=^\*{9,}$|\Z)", re.MULTILINE | re.DOTALL)
_IN_ENTRY = re.compile(r'.* while reading (.*) in (.*) starting on line (\d+):\n"""(?s:.*?)\n"""\n')
_NEAR_LINE = re.compile(r"Unable to parse '(.*)' near line (\d+):")
_OF_TRANSPORT = re.compile(r"transport|geometry|diameter|well depth|dipole|polarizability|rotation")
_SPECIES_NAMED = re.compile(r"[Ss]pecies '([^']+)'")


@dataclass(frozen=True)
class Conversion:
    """`yaml` is a scratch file, which no message may name."""

    yaml: Path
    source: Path
    spec: MechanismSpec
    reaction_lines: tuple[int, ...]

    def refusal(self, cause: str, yaml_lines: list[int]) -> KernelError:
        """For what Cantera says of these lines of `yaml`."""
        cause = re.split(r"(?m)^\|\s+Line\s+\|", cause)[0].strip()  # it goes on to quote them
        cause = cause.replace(str(self.yaml), str(self.source))
        text = _lines_of(self.yaml)
        places = [place for line in yaml_lines if (place := self._origin(text[:line], cause))]
        if not places and (species := _SPECIES_NAMED.search(cause)):
            places = [*filter(None, [self._data_of(species[1], cause)])]
        places = sorted(set(places), key=lambda place: place.line)
        hint = "".join(f"See also {place}." for place in places[1:])
        return _refusal(cause, places[0] if places else None, self.source, hint)

    def _origin(self, lines: list[str], cause: str) -> Position | None:
        """Where the last of these lines of `yaml` came from."""
        if count := sum(line.startswith("- equation:") for line in lines):
            return Position(str(self.source), self.reaction_lines[count - 1], 1)
        starts = [number for number, line in enumerate(lines) if line.startswith("- name:")]
        if "species:" not in lines or not starts:
            return None
        name = lines[starts[-1]].removeprefix("- name:").strip(" '\"")
        return self._data_of(name, cause)

    def _data_of(self, species: str, cause: str) -> Position | None:
        file = self.spec.transport if _OF_TRANSPORT.search(cause) else self.spec.thermo
        entry = rf"{re.escape(species)}\s.*\d"
        return _first_match(file, entry) or _first_match(self.source, entry)


def convert(source: Path, spec: MechanismSpec, folder: Path) -> Conversion:
    ck2yaml: Any = import_module("cantera.ck2yaml")  # Its stubs leave out the lines of reactions.
    files, yaml = [source, spec.thermo, spec.transport], folder / "converted.yaml"
    names = [str(file) if file else None for file in files]
    try:
        with contextlib.redirect_stdout(log := io.StringIO()):
            parser, _ = ck2yaml.Parser.convert_mech(*names, out_name=str(yaml), permissive=True)
    except Exception as error:  # It reports a malformed file in many ways.
        raise _unconverted([*filter(None, files)], log.getvalue(), error) from None
    return Conversion(yaml, source, spec, tuple(r.line_number + 1 for r in parser.reactions))


def _unconverted(files: list[Path], log: str, error: Exception) -> KernelError:
    """The first error of the log. Others often only follow from it."""
    source, place = files[0], None
    cause = logged[1].strip() if (logged := _LOGGED_ERROR.search(log)) else str(error)
    if entry := _IN_ENTRY.match(cause):
        kind, name, line = entry.groups()
        # The log has only the file's last name. Data files come after the mechanism.
        named = [file for file in files if file.name == name] or files
        place = Position(str(named[0 if kind == "reaction" else -1]), int(line), 1)
        cause = f"in this {kind}: {cause[entry.end() :]}"
    elif logged and (species := _SPECIES_NAMED.search(cause)):
        place = _first_match(source, rf"[^!]*(?<!\S){re.escape(species[1])}(?![^\s!])")
    elif near := _NEAR_LINE.search(log):
        place = Position(near[1], int(near[2]), 1)
        cause = f"Cantera can't read what follows: {cause}"
    return _refusal(cause, place, source)


def _refusal(cause: str, place: Position | None, source: Path, hint: str = "") -> KernelError:
    if place is None:
        return KernelError(f"{source}: Cantera can't read it: {cause}")
    shown = "".join(_lines_of(Path(place.file))[place.line - 1 : place.line])
    return KernelError(cause, place, source_line=shown, hint=hint)


def _first_match(file: Path | None, pattern: str) -> Position | None:
    lines = enumerate(_lines_of(file) if file else [], 1)
    return next((Position(str(file), n, 1) for n, line in lines if re.match(pattern, line)), None)


def _lines_of(file: Path) -> list[str]:
    return file.read_text(errors="ignore").splitlines()
