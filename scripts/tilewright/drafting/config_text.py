"""Writes a first config. What the kernel doesn't tell is an example value or a blank."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import indent

import yaml

from tilewright.analysis.effects import read_arrays, synchronises
from tilewright.config.spellings import MacroSpellings
from tilewright.diagnostics import KernelError
from tilewright.drafting.extents import Extents
from tilewright.frontend.inventory import find_kernels
from tilewright.frontend.parse import Parsed
from tilewright.ir import Atomic, Kernel, Parameter, Scalar
from tilewright.ir.walk import statements
from tilewright.problem.expressions import BLANK
from tilewright.records.layout import RESERVED_NAMES
from tilewright.transforms.normalise.givens import with_defaults

_LARGE_SIZES = {1: 262144, 2: 512, 3: 64}  # by the number of the grid's axes
_SMALL_SIZE = 16
_SAMPLING = {
    "is_linear": "Is the texture filtered linearly (1), or read at points (0)?",
    "is_normalized": "Do its coordinates go from 0 to 1 (1), or count texels (0)?",
    "address": "Outside, does it wrap (0), clamp (1), mirror (2) or give zero (3)?",
}


def draft_config(source: Path, include: Sequence[Path], define: Mapping[str, str]) -> str:
    """Raises KernelError if no kernel of the file is accepted."""
    define = MacroSpellings(source, None, include).of_all(define)
    findings = find_kernels(source, include, define)
    outcomes = [finding.outcome for finding in findings]
    if not any(isinstance(outcome, Parsed) for outcome in outcomes):
        raise KernelError("\n".join(map(str, outcomes)) or f"{source} defines no kernel")
    lines = []
    taken = set(RESERVED_NAMES)
    for finding in findings:
        if isinstance(finding.outcome, KernelError):
            lines += [f"# {finding.name} is refused:"]
            lines += [f"#   {line}" for line in str(finding.outcome).splitlines()]
            continue
        name = finding.outcome.kernel.name
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        entry = _where(source, finding.outcome.entry, include, define)
        entry += [f"# {header} was not found." for header in finding.outcome.missing_headers]
        entry += _how(finding.outcome)
        lines += [f"{_word(name)}:", indent("\n".join(entry), "  ")]
    return "kernels:\n" + indent("\n".join(lines), "  ") + "\n"


def _word(text: str) -> str:
    """Quoted unless YAML reads it back as it is."""
    is_plain = re.fullmatch(r"[\w./][\w./-]*", text) and yaml.safe_load(text) == text
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _listed(expressions: Sequence[object]) -> str:
    return f"[{', '.join(map(str, expressions))}]"


def _where(
    source: Path, entry: str, include: Sequence[Path], define: Mapping[str, str]
) -> list[str]:
    lines = [f"source: {_word(str(source))}", f"entry: {_word(entry)}"]
    if include:
        lines.append(f"include: {_listed([_word(str(folder)) for folder in include])}")
    if define:
        lines.append(f"define: {json.dumps(dict(define), ensure_ascii=False)}")
    return lines


def _how(parsed: Parsed) -> list[str]:
    kernel = with_defaults(parsed.kernel, {p.name for p in parsed.kernel.parameters if p.default})
    extents = Extents(kernel, parsed.declared_shapes)
    arrays = _arrays(kernel, extents)
    return [
        *_section("scalars:  # example values: put in your own", _scalars(kernel, extents)),
        *_section("launch:", _launch(kernel, extents)),
        *_section("arrays:", arrays),
    ]


def _section(heading: str, lines: list[str]) -> list[str]:
    return [heading, *(f"  {line}" for line in lines)] if lines else []


def _scalars(kernel: Kernel, extents: Extents) -> list[str]:
    lines = [_scalar(p, extents) for p in kernel.parameters if not p.is_array and not p.default]
    for axis, (unit, count) in enumerate(extents.counts):
        if count is None:
            question = f"How many {unit} do you launch along {'xyz'[axis]}? No guard tells."
            lines.append(f"{extents.count_text(axis, unit)}: {BLANK}  # {question}")
    return lines


def _scalar(scalar: Parameter, extents: Extents) -> str:
    if scalar.origin.startswith("sizeof "):
        local = scalar.origin.removeprefix("sizeof ")
        return f"{_word(scalar.name)}: {BLANK}  # How many bytes does `{local}` get?"
    if question := _SAMPLING.get(re.sub(r".*\.|_[xyz]$", "", scalar.origin)):
        return f"{_word(scalar.name)}: {BLANK}  # {question}"
    comment = f"  # `{scalar.origin}`" if scalar.origin else ""
    return f"{_word(scalar.name)}: {_example(scalar, extents)}{comment}"


def _example(scalar: Parameter, extents: Extents) -> int | float:
    if scalar.type.is_float:
        return 1.0
    is_large = scalar.name in extents.large_sizes
    return min(_LARGE_SIZES[len(extents.axes)] if is_large else _SMALL_SIZE, scalar.type.limits[1])


def _launch(kernel: Kernel, extents: Extents) -> list[str]:
    unit = "threads" if all(unit == "threads" for unit, _ in extents.counts) else "blocks"
    counts = _listed([extents.count_text(axis, unit) for axis in extents.axes])
    block = f"block: {_listed(extents.block)}"
    if synchronises(kernel.body) or extents.required_block:
        block += "  # Is this your block? This kernel's result may depend on it."
    lines = [f"{'threads' if unit == 'threads' else 'grid'}: {counts}", block]
    local_arguments = [name.split()[1] for name in kernel.arguments if name.startswith("sizeof ")]
    for buffer in kernel.buffers:
        if buffer.size is None and local_arguments:
            sizes = [p.name for p in kernel.parameters if p.origin.startswith("sizeof ")]
            question = f"How many bytes does `{local_arguments[-1]}` get?"
            lines.append(f"shared_bytes: {' + '.join([*sizes, BLANK])}  # {question}")
        elif buffer.size is None:
            lines.append(f"shared_bytes: {BLANK}  # How many bytes does `{buffer.name}` get?")
    return lines


def _arrays(kernel: Kernel, extents: Extents) -> list[str]:
    arrays, read = (
        [p for p in kernel.parameters if p.is_array and not p.default],
        read_arrays(kernel.body),
    )
    updated = {stmt.array for stmt in statements(kernel.body) if isinstance(stmt, Atomic)}
    may_index = any(array.name not in extents.shapes for array in arrays)
    return [
        _array(
            extents,
            it,
            _integer_contents(it, it.name in updated, may_index) if it.name in read else None,
        )
        for it in arrays
    ]


def _array(extents: Extents, array: Parameter, contents: tuple[str, str] | None) -> str:
    fields = [f"shape: {_listed(extents.shapes.get(array.name, [BLANK]))}"]
    notes = [] if array.name in extents.shapes else ["How many elements does it have?"]
    notes += [f"It is `{array.origin}`."] if array.origin else []
    is_float = all(kind.type.is_float for kind in array.members or (array,))
    if contents and not is_float:
        fields.append(contents[0])
        notes.append(contents[1])
    comment = f"  # {' '.join(notes)}" if notes else ""
    return f"{_word(array.name)}: {{{', '.join(fields)}}}{comment}"


def _integer_contents(array: Parameter, is_updated: bool, may_index: bool) -> tuple[str, str]:
    """Where some extent is unknown these may be indices, and no example would be safe."""
    if is_updated:
        return "fill: 0", "What does it start as?"
    if may_index:
        return f"range: [0, {BLANK}]", "Which values does it hold? `file: NAME.npy` also works."
    return f"range: [0, {2 if array.type is Scalar.BOOL else 100}]", "Example values."
