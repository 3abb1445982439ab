"""Writes a program's scalars and arrays. What nothing tells is an example or a blank."""

from tilewright import ir
from tilewright.analysis.effects import read_arrays
from tilewright.analysis.indices.polynomial import label
from tilewright.drafting.entry_text import LARGE_SIZES, listed, section, word
from tilewright.drafting.hosted.examples import SMALL_SIZE
from tilewright.drafting.programs.description import shapes_of
from tilewright.drafting.programs.shapes import ProgramShapes
from tilewright.frontend.parse import Parsed
from tilewright.problem.expressions import BLANK

_EXAMPLE_REAL = 0.1  # A rate or a time step of 1 makes most schemes unstable.


class ProgramText:
    def __init__(self, parsed: Parsed) -> None:
        self._parameters = [it for it in parsed.kernel.parameters if not it.default]
        self._found = ProgramShapes(parsed.kernel)
        self._shapes = shapes_of(parsed, self._found)
        self._read = read_arrays(parsed.kernel.body)

    def lines(self) -> list[str]:
        scalars = [self._scalar(it) for it in self._parameters if not it.is_array]
        arrays = [self._array(it) for it in self._parameters if it.is_array]
        return [
            *section("scalars:  # example values: put in your own", scalars),
            *section("arrays:  # Add `scratch: true` to any that nobody reads afterwards.", arrays),
        ]

    def _scalar(self, scalar: ir.Parameter) -> str:
        comment = f"  # `{scalar.origin}`" if scalar.origin else ""
        if scalar.type.is_float:
            return f"{word(scalar.name)}: {_EXAMPLE_REAL}{comment}"
        shapes = self._found.shapes.values()
        axes = {label(atom) for it in shapes if len(it) > 1 for axis in it for atom in axis.atoms}
        is_large = scalar.name in self._found.in_grids | axes
        value = LARGE_SIZES.get(self._found.degree, SMALL_SIZE) if is_large else SMALL_SIZE
        return f"{word(scalar.name)}: {min(value, scalar.type.limits[1])}{comment}"

    def _array(self, array: ir.Parameter) -> str:
        name, shape = array.name, self._shapes.get(array.name)
        fields, notes = [f"shape: {listed(shape or [BLANK])}"], []
        if not shape:
            notes.append("How many elements does it have?")
        elif self._found.is_doubtful(name):
            notes.append("Is this its size? Not every index could be followed.")
        notes += [f"It is `{array.origin}`."] if array.origin else []
        is_float = all(kind.type.is_float for kind in array.members or (array,))
        if not is_float and name in self._found.index_arrays:
            fields.append(f"range: [0, {BLANK}]")
            notes.append("Which values does it hold? `file: NAME.npy` also works.")
        elif not is_float and name in self._read:
            low, high = (
                int(name in self._found.divisors),
                2 if array.type is ir.Scalar.BOOL else 100,
            )
            fields.append(f"range: [{low}, {high}]")
            notes.append("Example values.")
        elif not is_float and array.is_const:
            fields.append("fill: 0")  # A config must fill a constant array, even an unused one.
        return f"{word(name)}: {{{', '.join(fields)}}}" + (
            f"  # {' '.join(notes)}" if notes else ""
        )
