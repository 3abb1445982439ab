"""Writes a kernel's scalars, launch and arrays. What nothing tells is an example or a blank."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from tilewright.analysis.effects import read_arrays, synchronises
from tilewright.drafting.extents import Extents
from tilewright.drafting.hosted.examples import SMALL_SIZE
from tilewright.drafting.hosted.outline import outline_of
from tilewright.drafting.hosted.sizes import Sizes
from tilewright.drafting.indices import Indices
from tilewright.drafting.outline import ArrayOutline, Outline
from tilewright.frontend.host.launches import HostLaunch
from tilewright.frontend.host.terms import value_of
from tilewright.frontend.parse import Parsed
from tilewright.ir import Atomic, Parameter, Scalar
from tilewright.ir.walk import statements
from tilewright.problem.expressions import BLANK
from tilewright.transforms.normalise.givens import with_defaults

LARGE_SIZES = {1: 262144, 2: 512, 3: 64}  # by the number of the grid's axes
_SAMPLING = {
    "is_linear": "Is the texture filtered linearly (1), or read at points (0)?",
    "is_normalized": "Do its coordinates go from 0 to 1 (1), or count texels (0)?",
    "address": "Outside, does it wrap (0), clamp (1), mirror (2) or give zero (3)?",
}


def word(text: str) -> str:
    """Quoted unless YAML reads it back as it is."""
    is_plain = re.fullmatch(r"[\w./][\w./-]*", text) and yaml.safe_load(text) == text
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def listed(expressions: Sequence[object]) -> str:
    return f"[{', '.join(map(_expression, expressions))}]"


def _expression(value: object) -> str:
    """In a list, YAML would cut `min(a, b)` at its comma."""
    text = str(value)
    return f'"{text}"' if "," in text and not text.startswith('"') else text


class EntryText:
    def __init__(self, parsed: Parsed, launch: HostLaunch | None) -> None:
        overwritten = {path.partition(".")[0] for path in launch.arguments} if launch else set()
        defaulted = {
            p.name
            for p in parsed.kernel.parameters
            if p.default and p.origin.partition(".")[0] not in overwritten
        }
        self._kernel = kernel = with_defaults(parsed.kernel, defaulted)
        self._parameters = [p for p in kernel.parameters if p.name not in defaulted]
        widths = enumerate(map(value_of, launch.block if launch else ()))
        block = {axis: int(width) for axis, width in widths if width}
        self._extents = Extents(kernel, parsed.declared_shapes, block)
        self._indices = Indices(kernel, self._extents)
        self._read = read_arrays(kernel.body)
        self._updated = {it.array for it in statements(kernel.body) if isinstance(it, Atomic)}
        if launch and (sizes := Sizes(kernel, self._extents, launch)).is_launchable:
            self._outline = outline_of(sizes, self._indices, parsed.declared_shapes)
        else:
            self._outline = self._from_guards()

    def lines(self) -> list[str]:
        at = self._outline.launched_at
        remark = "the host code's, or else examples" if at else "example values: put in your own"
        origin = f"  # as at {word(Path(at.file).name)}:{at.line}" if at else ""
        arrays = [self._array(p) for p in self._parameters if p.is_array]
        return [
            *section(f"scalars:  # {remark}", list(self._scalars())),
            *section(f"launch:{origin}", self._launch()),
            *section("arrays:", arrays),
        ]

    def _from_guards(self) -> Outline:
        extents = self._extents
        unit = "threads" if all(unit == "threads" for unit, _ in extents.counts) else "blocks"
        counts = [extents.count_text(axis, unit) for axis in extents.axes]
        arrays = {name: ArrayOutline(shape) for name, shape in extents.shapes.items()}
        block = list(map(str, extents.block))
        return Outline("threads" if unit == "threads" else "grid", counts, block, arrays)

    def _scalars(self) -> Iterator[str]:
        """In the order of the kernel's arguments, but for those that are worked out from others."""
        given, own = self._outline.scalars, {p.name: p for p in self._parameters if not p.is_array}
        named = {p.name for p in self._kernel.parameters}
        formulas = [name for name, text in given.items() if re.search(r"\b[A-Za-z_]", text)]
        plain = (name for name in own if name not in formulas)
        for name in (*(it for it in given if it not in named), *plain, *formulas):
            if name in own:
                yield self._scalar(own[name])
            elif name not in named:
                yield f"{word(name)}: {given[name]}  # an example: the host code doesn't fix it"
        for axis, (unit, count) in enumerate(self._extents.counts):
            if count is None and not self._outline.launched_at:
                question = f"How many {unit} do you launch along {'xyz'[axis]}? No guard tells."
                yield f"{self._extents.count_text(axis, unit)}: {BLANK}  # {question}"

    def _scalar(self, scalar: Parameter) -> str:
        if scalar.origin.startswith("sizeof "):
            local = scalar.origin.removeprefix("sizeof ")
            return f"{word(scalar.name)}: {BLANK}  # How many bytes does `{local}` get?"
        if question := _SAMPLING.get(re.sub(r".*\.|_[xyz]$", "", scalar.origin)):
            return f"{word(scalar.name)}: {BLANK}  # {question}"
        comment = f"  # `{scalar.origin}`" if scalar.origin else ""
        value = self._outline.scalars.get(scalar.name) or self._example(scalar)
        return f"{word(scalar.name)}: {value}{comment}"

    def _example(self, scalar: Parameter) -> int | float:
        if scalar.type.is_float:
            return 1.0
        is_large = scalar.name in self._extents.large_sizes
        size = LARGE_SIZES[len(self._extents.axes)] if is_large else SMALL_SIZE
        return min(size, scalar.type.limits[1])

    def _launch(self) -> list[str]:
        kernel, outline = self._kernel, self._outline
        block = f"block: {listed(outline.block)}"
        if not outline.launched_at and (synchronises(kernel.body) or self._extents.required_block):
            block += "  # Is this your block? This kernel's result may depend on it."
        lines = [f"{outline.unit}: {listed(outline.counts)}", block]
        local_arguments = [it.split()[1] for it in kernel.arguments if it.startswith("sizeof ")]
        for buffer in (it for it in kernel.buffers if it.size is None):
            if local_arguments:
                sizes = [p.name for p in kernel.parameters if p.origin.startswith("sizeof ")]
                question = f"How many bytes does `{local_arguments[-1]}` get?"
                lines.append(f"shared_bytes: {' + '.join([*sizes, BLANK])}  # {question}")
            elif outline.shared_bytes:
                lines.append(f"shared_bytes: {outline.shared_bytes}")
            else:
                lines.append(f"shared_bytes: {BLANK}  # How many bytes does `{buffer.name}` get?")
        return lines

    def _array(self, array: Parameter) -> str:
        known = self._outline.arrays.get(array.name, ArrayOutline())
        if known.is_absent:
            return f"{word(array.name)}: {{absent: true}}  # The host code passes a null pointer."
        fields = [f"shape: {listed(known.shape or [BLANK])}"]
        fields += [f"offset: {_expression(known.offset)}"] * bool(known.offset)
        notes = [] if known.shape else ["How many elements does it have?"]
        notes += [f"It is `{array.origin}`."] if array.origin else []
        notes += [known.note] * bool(known.note)
        is_float = all(kind.type.is_float for kind in array.members or (array,))
        if array.name in self._read and known.values:
            is_one = len(known.values) == 1
            fields.append(
                f"fill: {_expression(known.values[0])}"
                if is_one
                else f"range: {listed(known.values)}"
            )
        elif array.name in self._read and not is_float:
            contents, note = self._integer_contents(array)
            fields.append(contents)
            notes.append(note)
        elif array.is_const and not is_float:
            fields.append("fill: 0")  # A config must fill a constant array, even an unused one.
        comment = f"  # {' '.join(notes)}" if notes else ""
        return f"{word(array.name)}: {{{', '.join(fields)}}}{comment}"

    def _integer_contents(self, array: Parameter) -> tuple[str, str]:
        """No example would be safe for indices into an array whose length is not known."""
        if array.name in self._updated:
            return "fill: 0", "What does it start as?"
        if array.name in self._indices.unbounded:
            question = "Which values does it hold? `file: NAME.npy` also works."
            return f"range: [0, {BLANK}]", question
        low = int(array.name in self._indices.divisors)
        return f"range: [{low}, {2 if array.type is Scalar.BOOL else 100}]", "Example values."


def section(heading: str, lines: list[str]) -> list[str]:
    return [heading, *(f"  {line}" for line in lines)] if lines else []
