"""Describes one kernel that was found, for people and for scripts."""

from dataclasses import asdict, dataclass
from textwrap import indent

from tilewright.analysis.effects import read_arrays, written_arrays
from tilewright.diagnostics import KernelError
from tilewright.drafting.accesses import Accesses
from tilewright.drafting.extents import Extents
from tilewright.drafting.inspecting.attempts import Attempt
from tilewright.drafting.patterns import Patterns
from tilewright.frontend.parse import Parsed
from tilewright.transforms.normalise.givens import with_defaults


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    components: int
    is_array: bool
    read: bool
    written: bool
    shape: tuple[str, ...] | None  # what the accesses need, where they tell
    patterns: list[str]  # how neighbouring threads go through it
    origin: str  # the member or global that it stands for, if it is not a whole argument
    members: list[str]  # of an array of structs of mixed types
    has_default: bool  # the initialiser of a `__constant__` variable


def _described(parsed: Parsed) -> tuple[list[Argument], list[str]]:
    """The arguments, and the obstacles."""
    kernel = parsed.kernel
    read, written = read_arrays(kernel.body), written_arrays(kernel.body)
    defaulted = {parameter.name for parameter in kernel.parameters if parameter.default}
    extents = Extents(with_defaults(kernel, defaulted), parsed.declared_shapes)
    shapes = extents.shapes
    patterns = Patterns(kernel, Accesses(kernel) if defaulted else extents.accesses)
    arguments = [
        Argument(
            name=parameter.name,
            type=parameter.type.value,
            components=parameter.components,
            is_array=parameter.is_array,
            read=parameter.name in read or not parameter.is_array,
            written=parameter.name in written,
            shape=shapes.get(parameter.name),
            patterns=patterns.of(parameter.name, parameter.components),
            origin=parameter.origin,
            members=[f"{member.type.value} {member.name}".strip() for member in parameter.members],
            has_default=bool(parameter.default),
        )
        for parameter in kernel.parameters
    ]
    return arguments, patterns.obstacles()


def as_object(attempt: Attempt) -> dict[str, object]:
    finding, outcome = attempt.finding, attempt.finding.outcome
    found: dict[str, object] = {"file": finding.position.file, "kernel": finding.name}
    if isinstance(outcome, KernelError):
        reason = f"{outcome.position or finding.position}: {outcome.cause}"
        return found | {"accepted": False, "reason": reason, "hint": outcome.hint}
    arguments, obstacles = _described(outcome)
    return found | {
        "accepted": True,
        "reason": "",
        "hint": "",
        "source": str(finding.source),
        "entry": outcome.entry,
        "include": list(map(str, attempt.flags.include)),
        "define": attempt.flags.define,
        "notes": attempt.notes,
        "missing_headers": outcome.missing_headers,
        "arguments": list(map(asdict, arguments)),
        "obstacles": obstacles,
    }


def as_paragraph(attempt: Attempt) -> str:
    finding, outcome = attempt.finding, attempt.finding.outcome
    if isinstance(outcome, KernelError):
        lines = [str(outcome), *_how_compiled(attempt)]
        return f"{finding.position}: {finding.name}: refused\n" + indent("\n".join(lines), "  ")
    arguments, obstacles = _described(outcome)
    rows = list(map(_cells, arguments))
    for buffer in outcome.kernel.buffers:
        size = "dynamic" if buffer.size is None else buffer.size
        rows.append((buffer.name, f"{buffer.type.value}[{size}]", buffer.space.value))
    names, types = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
    lines = [f"  {name:{names}}  {data:{types}}  {use}" for name, data, use in rows]
    lines += [f"  obstacle: {obstacle}" for obstacle in obstacles]
    lines += [f"  {line}" for line in _how_compiled(attempt)]
    lines += [f"  note: {header} was not found" for header in outcome.missing_headers]
    return "\n".join([f"{finding.position}: {outcome.entry}: accepted", *lines])


def _how_compiled(attempt: Attempt) -> list[str]:
    source = str(attempt.finding.source)
    lines = [f"source: {source}"] * (source != attempt.finding.position.file)
    return [*lines, *attempt.flags.origins(), *(f"note: {note}" for note in attempt.notes)]


def _cells(argument: Argument) -> tuple[str, str, str]:
    origin = f" (`{argument.origin}`)" if argument.origin else ""
    origin += ", has a default" * argument.has_default
    if not argument.is_array:
        return argument.name, argument.type, f"scalar{origin}"
    lanes = f"x{argument.components}" if argument.components > 1 else ""
    element = "struct" if argument.members else f"{argument.type}{lanes}"
    uses = " and ".join(["read"] * argument.read + ["written"] * argument.written)
    use = f"{uses}: {', '.join(argument.patterns)}" if uses else "unused"
    return argument.name, f"{element}[{', '.join(argument.shape or '?')}]", use + origin
