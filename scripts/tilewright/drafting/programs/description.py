"""Describes a program that was found, for people and for scripts."""

from dataclasses import asdict, dataclass
from textwrap import indent

from tilewright.analysis.effects import read_arrays, written_arrays
from tilewright.diagnostics import KernelError
from tilewright.drafting.programs.shapes import ProgramShapes
from tilewright.frontend.parse import Parsed
from tilewright.frontend.programs.inventory import Program


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    components: int
    is_array: bool
    read: bool
    written: bool
    shape: tuple[str, ...] | None  # what the accesses and copies need, where they tell
    origin: str  # the member or global that it stands for, if it is not a whole argument
    has_default: bool


def shapes_of(parsed: Parsed, found: ProgramShapes) -> dict[str, tuple[str, ...]]:
    inferred = {name: tuple(axis.text() for axis in shape) for name, shape in found.shapes.items()}
    return inferred | {n: tuple(map(str, shape)) for n, shape in parsed.declared_shapes.items()}


def _arguments(parsed: Parsed) -> list[Argument]:
    program = parsed.kernel
    read, written = read_arrays(program.body), written_arrays(program.body)
    shapes = shapes_of(parsed, ProgramShapes(program))
    return [
        Argument(
            name=parameter.name,
            type=parameter.type.value,
            components=parameter.components,
            is_array=parameter.is_array,
            read=parameter.name in read or not parameter.is_array,
            written=parameter.name in written,
            shape=shapes.get(parameter.name),
            origin=parameter.origin,
            has_default=bool(parameter.default),
        )
        for parameter in program.parameters
    ]


def as_object(program: Program) -> dict[str, object]:
    outcome = program.outcome
    found = {"file": program.position.file, "entry": program.entry, "kernels": program.kernels}
    if isinstance(outcome, KernelError):
        reason = f"{outcome.position or program.position}: {outcome.cause}"
        return found | {"accepted": False, "reason": reason, "hint": outcome.hint}
    arguments = list(map(asdict, _arguments(outcome)))
    return found | {"accepted": True, "reason": "", "hint": "", "arguments": arguments}


def as_paragraph(program: Program) -> str:
    heading = f"{program.position}: program {program.entry}"
    if isinstance(program.outcome, KernelError):
        return f"{heading}: refused\n{indent(str(program.outcome), '  ')}"
    rows = list(map(_cells, _arguments(program.outcome)))
    names, types = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
    lines = [f"  {name:{names}}  {data:{types}}  {use}" for name, data, use in rows]
    return "\n".join([f"{heading}: accepted", *lines, f"  launches: {', '.join(program.kernels)}"])


def _cells(argument: Argument) -> tuple[str, str, str]:
    origin = f" (`{argument.origin}`)" if argument.origin else ""
    origin += ", has a default" * argument.has_default
    if not argument.is_array:
        return argument.name, argument.type, f"scalar{origin}"
    element = argument.type + (f"x{argument.components}" if argument.components > 1 else "")
    uses = " and ".join(["read"] * argument.read + ["written"] * argument.written) or "unused"
    return argument.name, f"{element}[{', '.join(argument.shape or '?')}]", uses + origin
