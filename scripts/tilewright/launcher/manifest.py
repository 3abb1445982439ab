"""What `best/` says about itself. Every later release must open what an earlier one wrote.

    best/manifest.json          the format, how the kernel is called, and the winners' folders
    best/DEVICE/winner.json     one device model's sources, and what its fast path assumes

Keys are spelt out here, so that renaming a field elsewhere can't change the format.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from math import isfinite, prod
from pathlib import Path
from typing import Any

from tilewright.diagnostics import ConfigError
from tilewright.emit.emitted import Specialisation
from tilewright.ir import Launch, Member, Parameter, Scalar
from tilewright.ir.convention import Convention
from tilewright.launcher.formulas import Formulas
from tilewright.problem.binding import as_spec
from tilewright.problem.expressions import Number, names_in, sides_of_limit
from tilewright.problem.spec import LaunchSpec
from tilewright.records.rows import decode

FORMAT = 4
MANIFEST = "manifest.json"
WINNER = "winner.json"


class Damaged(ConfigError):
    """A file of `best/` that no release could read."""


@dataclass(frozen=True)
class Interface:
    """How a kernel is called, which is the same on every device."""

    name: str
    target: str  # the backend's name
    relaxed: bool
    parameters: tuple[Parameter, ...]
    written: frozenset[str]
    shapes: Mapping[str, tuple[str, ...]]  # in elements, so without the last axis of a `float4`
    launch: LaunchSpec
    constants: Mapping[str, Number]  # names in expressions that no call changes
    arguments: tuple[str, ...] = ()  # the source's, where `parameters` are not just those
    formulas: Formulas = field(default_factory=Formulas)
    nullable: frozenset[str] = frozenset()  # arrays that are absent, tested or never touched
    local_padding: str = "0"  # the part of `launch.shared_bytes` between `__local` arguments
    cuda_options: tuple[str, ...] = ()
    offsets: Mapping[str, str] = field(default_factory=dict)  # elements before these pointers
    is_program: bool = False
    # Where a captured grid has no formula: the only sizes for which the launch is known.
    launched_at: Mapping[str, int] = field(default_factory=dict)

    def sizing_names(self) -> set[str]:
        """The names that the launch, the shapes and the offsets depend on."""
        return names_used(self.launch, self.shapes).union(*map(names_in, self.offsets.values()))


@dataclass(frozen=True)
class Source:
    file: str  # in the winner's folder
    entry: str
    launch: LaunchSpec | None  # None means the user's own
    convention: Convention | None = None  # None, if it takes the flat parameters


@dataclass(frozen=True)
class Version:
    """Code that a launcher may pick, where a call is as it assumes."""

    variant: str
    source: Source | None  # None where nothing beat the general mapping
    assumes: Specialisation
    tuned_at: Mapping[str, Number] = field(default_factory=dict)  # the scalars that `sizes` varies

    def names(self) -> set[str]:
        """The scalars that decide whether it runs, and its launch."""
        sides = (side for limit in self.assumes.limits for side in sides_of_limit(limit))
        launch = names_used(self.source.launch, {}) if self.source and self.source.launch else set()
        return launch.union(self.assumes.scalars, self.tuned_at, *map(names_in, sides))

    def distance(self, scalars: Mapping[str, Number]) -> float:
        return distance(self.tuned_at, scalars)


def distance(tuned_at: Mapping[str, Number], scalars: Mapping[str, Number]) -> float:
    """From a call. The nearest version runs, and among equals the first. See `tw_ratio`."""
    pairs = ((abs(scalars[name]) + 1.0, abs(value) + 1.0) for name, value in tuned_at.items())
    return prod((max(pair) / min(pair) for pair in pairs), start=1.0)


@dataclass(frozen=True)
class Winner:
    folder: str
    problem: str  # a hash of the kernel and its config, which tells a stale winner
    device: str
    architecture: str  # as "sm_90"; empty on `cpu`
    measured: bool  # False: chosen by prediction
    variant: str
    general: Source
    versions: tuple[Version, ...]
    vector_bytes: int | None  # the width that it was planned and checked at, on `cpu`

    @property
    def basis(self) -> str:
        """The words that go before its device."""
        return "measured on" if self.measured else "predicted for"


@dataclass(frozen=True)
class Manifest:
    interface: Interface
    winners: tuple[Winner, ...]  # measured ones first

    def winner_for(self, device: str, architecture: str) -> Winner:
        """`pick` in launch.hpp makes the same choice."""
        return min(self.winners, key=lambda w: (w.device != device, w.architecture != architecture))


def names_used(launch: LaunchSpec, shapes: Mapping[str, tuple[str, ...]]) -> set[str]:
    """The names that the launch and the shapes depend on."""
    texts = [*(launch.threads or launch.grid or ()), *launch.block, launch.shared_bytes]
    texts += [axis for shape in shapes.values() for axis in shape]
    return {name for text in texts for name in names_in(text)}


def manifest_text(manifest: Manifest) -> str:
    interface, launch = manifest.interface, manifest.interface.launch
    return _text(
        kernel=interface.name,
        target=interface.target,
        math="relaxed" if interface.relaxed else "strict",
        arguments=[_argument_fields(parameter, interface) for parameter in interface.parameters],
        launch={"threads": launch.threads, "grid": launch.grid, "block": launch.block}
        | {"shared_bytes": launch.shared_bytes},
        constants=dict(interface.constants),
        local_padding=interface.local_padding,
        cuda_options=interface.cuda_options,
        derived=dict(interface.formulas.texts),
        reals=sorted(interface.formulas.reals),
        source_arguments=interface.arguments,
        winners=[winner.folder for winner in manifest.winners],
        **({"program": True} if interface.is_program else {}),
        **({"launched_at": interface.launched_at} if interface.launched_at else {}),
    )


def winner_text(winner: Winner) -> str:
    return _text(
        problem=winner.problem,
        device=winner.device,
        architecture=winner.architecture,
        status="measured" if winner.measured else "predicted",
        variant=winner.variant,
        vector_bytes=winner.vector_bytes,
        general=asdict(winner.general),
        versions=[_version_fields(version) for version in winner.versions],
    )


def read_manifest(best: Path) -> Manifest:
    path = best / MANIFEST
    fields = _read(path)
    try:
        winners = tuple(read_winner(best / folder) for folder in fields["winners"])
        return Manifest(_interface(fields), winners)
    except (KeyError, TypeError, ValueError) as error:
        raise _damaged(path, error) from None


def read_winner(folder: Path) -> Winner:
    fields = _read(folder / WINNER)
    try:
        known = {"folder": folder.name, "measured": fields["status"] == "measured"}
        fields = _from_format_1(fields) if fields["format"] == 1 else fields
        winner: Winner = decode(Winner, fields | known, folder)
        return winner
    except (KeyError, TypeError, ValueError) as error:
        raise _damaged(folder / WINNER, error) from None


def _version_fields(version: Version) -> dict[str, Any]:
    fields = asdict(version)
    fields["assumes"]["defaults"] = sorted(version.assumes.defaults)
    return fields


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """It has one version, whose launch is in numbers."""

    def source(old: dict[str, Any] | None) -> dict[str, Any] | None:
        launch = old and decode(Launch | None, old["launch"], Path())
        return old and old | {"launch": launch and json.loads(json.dumps(asdict(as_spec(launch))))}

    assumes = fields["assumes"] | ({"launch": None} if fields["assumes"].get("any_launch") else {})
    version = {"variant": fields["variant"], "source": source(fields["tuned"]), "assumes": assumes}
    return (
        {"vector_bytes": None}
        | fields
        | {"general": source(fields["general"]), "versions": [version]}
    )


def _text(**fields: object) -> str:
    return json.dumps({"format": FORMAT, **fields}, indent=2) + "\n"


def _read(path: Path) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = json.loads(path.read_bytes())
        is_newer = fields["format"] > FORMAT
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise _damaged(path, error) from None
    if is_newer:
        raise ConfigError(
            f"{path} has format {fields['format']}, and this release reads up to format {FORMAT}",
            hint="Upgrade Tilewright.",
        )
    return fields


def _damaged(path: Path, error: Exception) -> Damaged:
    cause = f"it lacks {error}" if isinstance(error, KeyError) else error
    return Damaged(f"{path} can't be read: {cause}", hint="Delete best/ and tune again.")


def _argument_fields(parameter: Parameter, interface: Interface) -> dict[str, object]:
    fields: dict[str, object] = {"name": parameter.name, "type": parameter.type.value}
    if parameter.is_array:
        fields |= {"shape": interface.shapes[parameter.name], "components": parameter.components}
        fields |= {"const": parameter.is_const, "written": parameter.name in interface.written}
    if parameter.name in interface.offsets:
        fields["offset"] = interface.offsets[parameter.name]
    if parameter.name in interface.nullable:
        fields["nullable"] = True
    if parameter.default:  # JSON has no infinity and no NaN.
        fields["default"] = [v if isfinite(v) else str(v) for v in parameter.default]
    if parameter.origin:
        fields["origin"] = parameter.origin
    if parameter.members:
        fields["members"] = [[m.name, m.type.value, m.offset, m.count] for m in parameter.members]
    return fields


def _interface(fields: dict[str, Any]) -> Interface:
    arguments = fields["arguments"]
    return Interface(
        name=fields["kernel"],
        target=fields["target"],
        relaxed=fields["math"] == "relaxed",
        parameters=tuple(map(_parameter, arguments)),
        written=frozenset(item["name"] for item in arguments if item.get("written")),
        shapes={item["name"]: tuple(item["shape"]) for item in arguments if "shape" in item},
        launch=decode(LaunchSpec, fields["launch"], Path()),
        constants=fields["constants"],
        arguments=tuple(fields.get("source_arguments", ())),
        local_padding=fields.get("local_padding", "0"),
        cuda_options=tuple(fields.get("cuda_options", ())),
        formulas=Formulas(fields.get("derived", {}), frozenset(fields.get("reals", ()))),
        nullable=frozenset(item["name"] for item in arguments if item.get("nullable")),
        offsets={item["name"]: item["offset"] for item in arguments if "offset" in item},
        is_program=fields.get("program", False),
        launched_at=fields.get("launched_at", {}),
    )


def _parameter(fields: dict[str, Any]) -> Parameter:
    name, kind, origin = fields["name"], Scalar(fields["type"]), fields.get("origin", "")
    default = tuple(map(float if kind.is_float else int, fields.get("default", ())))
    if "shape" not in fields:
        return Parameter(name, kind, origin=origin, default=default)
    listed = fields.get("members", ())
    members = tuple(Member(path, Scalar(type), at, count) for path, type, at, count in listed)
    components, is_const = fields["components"], fields["const"]
    return Parameter(name, kind, True, components, is_const, origin, members, default)
