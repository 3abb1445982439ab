"""Drafts the scalars, the launch and the shapes of one call.

    saxpy((4,), (256,), (x, y, 2.0, 1000))

becomes

    scalars: {a: 2.0, n: 1000, block_dim_x: 256, blocks_x: (n + block_dim_x - 1) / block_dim_x}
    implied: [block_dim_x, blocks_x]
    launch: {grid: [blocks_x], block: [block_dim_x]}
    arrays: {x: {shape: [n]}, y: {shape: [n]}}

An array whose accesses give no shape that it really has gets its length as one more implied scalar.
What tuned code needs of that length is then proved by the compiler, and tested at each call.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations
from math import inf, prod

from tilewright.analysis.blocks import ignores_blocks
from tilewright.analysis.indices.polynomial import Polynomial, label
from tilewright.diagnostics import ConfigError
from tilewright.drafting.calls.facts import Axis, CallFacts, Draft, Extent
from tilewright.drafting.calls.grids import blocks_formula
from tilewright.drafting.extents import Extents
from tilewright.drafting.programs.shapes import ProgramShapes
from tilewright.frontend.parse import Parsed
from tilewright.ir import Expr, LaunchValue, Parameter
from tilewright.ir.build import Names
from tilewright.ir.walk import expressions
from tilewright.problem.expressions import Number, evaluate_integer
from tilewright.problem.spec import ONCE, ArraySpec, LaunchSpec, with_offset
from tilewright.transforms.normalise.givens import with_defaults
from tilewright.verify.stress.flow import Flow

_MOST_FACTORS, _MOST_SIZES = 4, 16


def draft_of(parsed: Parsed, call: CallFacts, macros: Mapping[str, Number]) -> Draft:
    """`macros` are the values of those that the launch may name."""
    return _Drafter(parsed, call, macros).draft()


class _Drafter:
    def __init__(self, parsed: Parsed, call: CallFacts, macros: Mapping[str, Number]) -> None:
        given = {*call.scalars, *call.arrays}
        defaulted = {p.name for p in parsed.kernel.parameters} - given
        kernel = parsed.kernel
        self._kernel = kernel if kernel.is_program else with_defaults(kernel, defaulted)
        self._call, self._declared, self._macros = call, parsed.declared_shapes, macros
        self._names = Names(kernel)
        self._scalars, self._derived = dict(call.scalars), dict[str, str]()
        self._implied: list[str] = []

    def draft(self) -> Draft:
        arrays = [p for p in self._kernel.parameters if p.name in self._call.arrays]
        if self._kernel.is_program:
            launch, found = ONCE, ProgramShapes(self._kernel)
            specs = {p.name: self._in_program(p, found) for p in arrays}
        else:
            widths = dict(enumerate(map(self._value, self._call.block)))
            extents = Extents(self._kernel, block=widths)
            launch = self._launch(extents)
            specs = {p.name: self._in_kernel(p, extents, self._speller(launch)) for p in arrays}
        return Draft(self._scalars, self._derived, tuple(self._implied), launch, specs)

    def _imply(self, wish: str, value: int, formula: str | None = None) -> str:
        self._implied.append(name := self._names.fresh(wish))
        self._scalars[name] = value
        self._derived |= {name: formula} if formula else {}
        return name

    def _value(self, text: Axis) -> int:
        return evaluate_integer(str(text), {**self._macros, **self._scalars})

    def _launch(self, extents: Extents) -> LaunchSpec:
        call, kernel = self._call, self._kernel
        grid, block = (list(map(str, axes)) for axes in (call.grid, call.block))
        has_shared = any(buffer.size is None for buffer in kernel.buffers)
        shared = str(call.shared_bytes) if has_shared else "0"
        if all(isinstance(axis, int) for axis in (*call.grid, *call.block, call.shared_bytes)):
            values = (it for it in expressions(kernel.body) if isinstance(it, LaunchValue))
            for axis in sorted({it.axis for it in values if it.name in ("blockIdx", "gridDim")}):
                letter, blocks = "xyz"[axis], int(grid[axis])
                names = {n: it for n, it in call.scalars.items() if isinstance(it, int)}
                if ignores_blocks(kernel):
                    block[axis] = self._imply(f"block_dim_{letter}", int(block[axis]))
                    names[block[axis]] = int(call.block[axis])
                formula = blocks_formula(extents, axis, blocks, block[axis], names)
                grid[axis] = self._imply(f"blocks_{letter}", blocks, formula)
            if has_shared:
                spell = self._speller(LaunchSpec(tuple(block), grid=tuple(grid)))
                formula = self._shared_formula(int(shared), extents, spell)
                shared = self._imply("shared_bytes", int(shared), formula)
        while len(grid) > 1 and grid[-1] == block[-1] == "1":
            del grid[-1], block[-1]
        return LaunchSpec(tuple(block), grid=tuple(grid), shared_bytes=shared)

    def _shared_formula(
        self, given: int, extents: Extents, spell: Callable[[Expr], str]
    ) -> str | None:
        """A call that gives less than this, or than `given` if it is None, is checked anew."""
        for buffer in (it for it in self._kernel.buffers if it.size is None):
            size, ends = buffer.type.size, extents.highest.get(buffer.name, ())
            counts = [(end + 1).text(spell) for end in ends if end is not None and end.terms]
            factors = self._factors(Extent(given // size, 0))
            for text in (f"{size} * ({it})" for it in [*counts, " * ".join(factors)] if it):
                if self._length([text]) == given:
                    return text
        return None

    def _speller(self, launch: LaunchSpec) -> Callable[[Expr], str]:
        """No shape may name a macro, so a launch that is given as text is spelt in numbers."""

        def axis_of(axes: Sequence[str], letter: str) -> str:
            text = [*axes, "1", "1"]["xyz".index(letter)]
            return text if text in self._implied else str(self._value(text))

        def spell(atom: Expr) -> str:
            kind, _, letter = label(atom).partition(".")
            if not letter:
                return kind
            blocks, width = (axis_of(axes, letter) for axes in (launch.grid or (), launch.block))
            return {"gridDim": blocks, "blockDim": width}.get(kind, f"{blocks} * {width}")

        return spell

    def _in_kernel(
        self, array: Parameter, extents: Extents, spell: Callable[[Expr], str]
    ) -> ArraySpec:
        if (extent := self._call.arrays[array.name]) is None:
            return ArraySpec(("0",), absent=True)

        def value(form: Polynomial | None) -> float:
            with suppress(ConfigError):
                return inf if form is None else self._value(form.text(spell))
            return inf

        shape = [axis.text(spell) for axis in extents.inferred.get(array.name, ())]
        last = max(map(value, extents.highest.get(array.name, ())), default=0)
        accesses = dict.fromkeys(extents.accesses.by_array[array.name]) if extent.before else ()
        reaches = (extents.bounds.highest(-it.index, it.guards) for it in accesses)
        furthest = max(filter(None, reaches), key=value, default=None)
        offset = None
        if furthest is not None and value(furthest) > 0:  # The view has a halo before it.
            is_there = value(furthest) <= extent.before and array.components == 1
            offset = furthest.text(spell) if is_there else str(extent.before)
        last /= array.components
        is_sure = last < self._length(shape) <= extent.length
        is_of_data = array.name in self._indexed_by_data
        if not (is_sure or is_of_data or offset) and (likely := self._factors(extent)):
            return ArraySpec((" * ".join(likely),))
        return self._array(array, extent, shape, last, offset)

    @cached_property
    def _indexed_by_data(self) -> set[str]:
        return Flow(self._kernel).indexed_by_data()

    def _factors(self, extent: Extent) -> tuple[str, ...]:
        """The arguments whose product is the array's length, if there is just one such set.

        A wrong guess is safe, as a call with a shorter array is checked anew.
        """
        scalars = self._call.scalars
        whole = [name for name, it in scalars.items() if isinstance(it, int) and it > 1]
        found = [
            names
            for count in range(1, _MOST_FACTORS + 1)
            for names in combinations(whole[:_MOST_SIZES], count)
            if prod(scalars[name] for name in names) == extent.length
        ]
        return found[0] if len(found) == 1 else ()

    def _in_program(self, array: Parameter, found: ProgramShapes) -> ArraySpec:
        if (extent := self._call.arrays[array.name]) is None:
            return ArraySpec(("0",), absent=True)
        shape = [axis.text() for axis in found.shapes.get(array.name, ())]
        is_doubtful = found.is_doubtful(array.name) and self._length(shape) != extent.length
        return self._array(array, extent, shape, inf if is_doubtful else 0, None)

    def _array(
        self, array: Parameter, extent: Extent, shape: list[str], last: float, offset: str | None
    ) -> ArraySpec:
        """`last` is the greatest index that the call can reach, by which `shape` is judged."""
        declared = [str(axis) for axis in self._declared.get(array.name, ())]
        if array.origin.startswith("::") and 0 < self._length(declared) <= extent.length:
            return ArraySpec(tuple(declared))
        length = self._length(shape)
        if last < length <= extent.length and length and not offset:
            return ArraySpec(tuple(shape))
        product = " * ".join(it if it.isidentifier() else f"({it})" for it in shape)
        formula = None
        if length > extent.length:
            formula = f"min({product}, {extent.length})"
        elif length:
            formula = product + f" + {extent.length - length}" * (length < extent.length)
        name = self._imply(f"{array.name}_length", extent.length, formula)
        return ArraySpec((with_offset(name, offset),), offset=offset)

    def _length(self, shape: Sequence[str]) -> int:
        """0 if it is not known."""
        with suppress(ConfigError):
            return prod(max(self._value(axis), 0) for axis in shape) if shape else 0
        return 0
