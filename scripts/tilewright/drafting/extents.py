"""Infers the launch and the arrays' shapes from a kernel's accesses and guards."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from math import prod

from tilewright.analysis.indices.polynomial import ONE, ZERO, Polynomial, label
from tilewright.analysis.indices.subscripts import steps_in
from tilewright.drafting.accesses import Accesses, is_of_launch, launch_atom
from tilewright.drafting.bounds import Bounds
from tilewright.drafting.large_sizes import greatest, is_at_least
from tilewright.ir import (
    MAX_THREADS_PER_BLOCK,
    Binary,
    Cast,
    Expr,
    Kernel,
    LaunchValue,
    Parameter,
    Space,
)
from tilewright.ir.walk import expressions, subexpressions
from tilewright.problem.spec import MAX_ELEMENTS

_USUAL_BLOCKS = {1: (256,), 2: (16, 16), 3: (32, 4, 2)}

Shape = tuple[Polynomial, ...]


class Extents:
    """Where an axis has no guard, its size is left as a name: `threads_x` or `blocks_x`."""

    def __init__(
        self,
        kernel: Kernel,
        declared: Mapping[str, Sequence[object]] | None = None,
        block: Mapping[int, int] | None = None,
    ) -> None:
        self._kernel, self._declared = kernel, declared or {}
        self.accesses = Accesses(kernel, block)
        self.bounds = Bounds(self.accesses.unknowns)
        used = _axes_used(kernel)
        self.axes = range(max(used, default=0) + 1)
        self._has_launch = bool(used)

    @cached_property
    def required_block(self) -> dict[int, int]:
        """By axis, the block's width where the kernel shows it."""
        widths = dict(self.accesses.block_sizes)
        shared = {b.name: b.size for b in self._kernel.buffers if b.space is Space.SHARED}
        for access in self.accesses.found:
            if size := shared.get(access.array):
                widths = _tile_widths(access.index, size) | widths
        return widths if prod(widths.values()) <= MAX_THREADS_PER_BLOCK else {}

    @cached_property
    def block(self) -> tuple[int, ...]:
        if not self._has_launch:
            return (1,)
        usual = _USUAL_BLOCKS[len(self.axes)]
        block = tuple(self.required_block.get(axis, usual[axis]) for axis in self.axes)
        if prod(block) > MAX_THREADS_PER_BLOCK:
            return tuple(self.required_block.get(axis, 1) for axis in self.axes)
        return block

    @cached_property
    def counts(self) -> list[tuple[str, Polynomial | None]]:
        """By axis: `threads` or `blocks`, and how many if the guards tell."""
        return [self._count(axis) for axis in self.axes]

    def _count(self, axis: int) -> tuple[str, Polynomial | None]:
        in_grid, block = launch_atom("globalIdx", axis), launch_atom("blockIdx", axis)
        for unit, index in (("threads", in_grid), ("blocks", block)):
            if (count := self._guarded_count(Polynomial.of(index))) is not None:
                return unit, count
        atoms = {atom for access in self.accesses.found for atom in access.index.atoms}
        if not self._has_launch:
            return "threads", Polynomial.of(1)
        return "threads" if in_grid in atoms else "blocks", None

    def _guarded_count(self, index: Polynomial) -> Polynomial | None:
        """A grid-stride loop's counter stands for the index that it starts at."""
        unknowns = self.accesses.unknowns.items()
        counters = {n for n, u in unknowns if u.is_counter and index in u.at_least}
        all_guards = dict.fromkeys(access.guards for access in self.accesses.found)
        found = (
            self.bounds.highest(value, guards)
            for guards in all_guards
            for value in [
                index,
                *map(
                    Polynomial.of,
                    sorted(counters & {a for it in guards for a in it.atoms}, key=label),
                ),
            ]
        )
        known = [b + 1 for b in found if b is not None and not is_of_launch(b)]
        count = greatest([count for count in known if count.terms] or known)
        # A guard that spares the border, `x < N - 1`, is launched over all of `N`.
        return count - min(count.constant, 0) if count and len(count.terms) == 1 else count

    def count_text(self, axis: int, unit: str) -> str:
        """How many threads or blocks to launch along an axis."""
        known_unit, count = self.counts[axis]
        text = count.text() if count is not None else f"{known_unit}_{'xyz'[axis]}"
        width = self.block[axis]
        if unit == known_unit:
            return text
        return f"({text}) * {width}" if unit == "threads" else f"({text} + {width - 1}) / {width}"

    def _text(self, extent: Polynomial) -> str:
        for axis, (unit, count) in enumerate(self.counts):
            extent = extent.where(launch_atom("blockDim", axis), self.block[axis])
            if unit == "blocks" and count is not None:
                extent = extent.where(launch_atom("gridDim", axis), count)
                extent = extent.where(launch_atom("threads", axis), count * self.block[axis])

        def spell(atom: Expr) -> str:
            kind, _, letter = label(atom).partition(".")
            if not letter:
                return kind
            axis = "xyz".index(letter)
            if kind == "threads" and self.counts[axis][1] is None and self.counts[axis][0] == kind:
                return self.count_text(axis, kind)
            blocks = self.count_text(axis, "blocks")
            text = blocks if kind == "gridDim" else f"({blocks}) * {self.block[axis]}"
            return text if extent == Polynomial.of(atom) or text.isidentifier() else f"({text})"

        return extent.text(spell)

    @cached_property
    def shapes(self) -> dict[str, tuple[str, ...]]:
        """In elements of the declared type. An array whose extent is not known is left out."""
        found = {name: tuple(map(self._text, shape)) for name, shape in self.inferred.items()}
        return found | {name: tuple(map(str, shape)) for name, shape in self._declared.items()}

    @cached_property
    def inferred(self) -> dict[str, Shape]:
        """From the accesses alone, in terms of the sizes and the launch."""
        found = {p.name: self._shape(p) for p in self._kernel.parameters if p.is_array}
        return among_peers({name: shape for name, shape in found.items() if shape})

    @cached_property
    def highest(self) -> dict[str, list[Polynomial | None]]:
        """By array, the greatest index of each access, where that is known."""
        return {
            array: [self.bounds.highest(it.index, it.guards) for it in dict.fromkeys(accesses)]
            for array, accesses in list(self.accesses.by_array.items())
        }

    def surely_reached(self, array: str) -> list[Polynomial]:
        """Those of `highest` that are no mere bounds, as after a quotient or a step with gaps."""

        def is_exact(value: Polynomial) -> bool:
            unknowns = [it for atom in value.moving if (it := self.accesses.unknowns.get(atom))]
            is_dense = all(it.step and (it.step == ONE or is_of_launch(it.step)) for it in unknowns)
            return is_dense and all(is_exact(first) for it in unknowns for first in it.at_least)

        accesses = dict.fromkeys(self.accesses.by_array[array])
        pairs = zip(accesses, self.highest.get(array, ()), strict=True)
        return [highest for access, highest in pairs if highest and is_exact(access.index)]

    @cached_property
    def loop_nests(self) -> list[list[tuple[Polynomial, Polynomial]]]:
        """The counted loops around each access: how far each counter rises, and by what step."""
        nests = []
        for guards in dict.fromkeys(access.guards for access in self.accesses.found):
            nest = []
            for atom in dict.fromkeys(atom for guard in guards for atom in guard.moving):
                unknown = self.accesses.unknowns.get(atom)
                if unknown and unknown.step and unknown.at_least and not unknown.step.moving:
                    rise = self.bounds.highest(Polynomial.of(atom) - unknown.at_least[0], guards)
                    nest += [(rise, unknown.step)] if rise else []
            nests.append(nest)
        return nests

    def _shape(self, array: Parameter) -> Shape | None:
        accesses = list(dict.fromkeys(self.accesses.by_array[array.name]))
        if not accesses:
            return (Polynomial.of(1),)
        highest = self.highest[array.name]
        known = [index for index in highest if index is not None]
        steps = steps_in(access.index for access in accesses)
        return shape_for(array, known, steps) if len(known) == len(highest) else None

    @cached_property
    def large_sizes(self) -> set[str]:
        """Scalars that set the size of the grid, or only the distance between rows."""
        found = self.accesses.found
        in_grid = {atom for _, count in self.counts if count for atom in count.atoms}
        in_strides = {atom for step in steps_in(a.index for a in found) for atom in step.atoms}
        in_guards = {atom for a in found for guard in a.guards for atom in guard.atoms}
        return set(map(label, in_grid | (in_strides - in_guards)))


def shape_for(
    array: Parameter, highest: Sequence[Polynomial], steps: Iterable[Polynomial]
) -> Shape | None:
    """`highest` has the greatest index of each access, and `steps` the strides in those."""
    last = greatest(highest)
    if last is None or not is_at_least(last, 0):
        return None
    # A pointer that moves between arrays is an index with a huge offset for each.
    if any(abs(factor) >= MAX_ELEMENTS for index in highest for _, factor in index.products()):
        return None
    lanes = Polynomial.of(array.components)
    elements = _rounded_up(last + 1, lanes)
    if elements is None:
        return None
    return _with_axes(elements, [step.divided(lanes)[0] for step in steps])


def among_peers(shapes: Mapping[str, Shape]) -> dict[str, Shape]:
    peers = defaultdict(list)
    for shape in shapes.values():
        peers[_without_border(shape)].append(shape[0])
    longest = {kind: greatest(lengths) for kind, lengths in peers.items()}
    return {name: _like_its_peers(shape, longest) for name, shape in shapes.items()}


def _axes_used(kernel: Kernel) -> list[int]:
    """A thread's rank, as in `threadIdx.y * blockDim.x + threadIdx.x`, suits a flat block too."""
    uses = Counter[LaunchValue]()
    for expr in expressions(kernel.body):
        match expr:
            case LaunchValue() if expr.name != "blockDim" or expr.axis == 0:
                uses[expr] += 1
            case Binary("+", Binary("*", rows, width), column) if _is_rank(width, column):
                uses.subtract(
                    it
                    for it in subexpressions(rows)
                    if isinstance(it, LaunchValue) and it.name == "threadIdx"
                )
    return [value.axis for value, count in uses.items() if count > 0]


def _is_rank(width: Expr, column: Expr) -> bool:
    values = [it.operand if isinstance(it, Cast) else it for it in (width, column)]
    return values == [LaunchValue("blockDim", 0), LaunchValue("threadIdx", 0)]


def _tile_widths(index: Polynomial, size: int) -> dict[int, int]:
    """A shared array that is indexed by the thread's ids alone has the block's shape."""
    strides = {}
    for axis in range(3):
        thread = launch_atom("threadIdx", axis)
        factor, index = index.stride(thread), index.without(thread)
        if not factor.terms and factor.constant > 0:
            strides[axis] = factor.constant
    if index != ZERO or min(strides.values(), default=0) != 1:
        return {}
    axes = sorted(strides, key=strides.__getitem__)
    ends = pairwise([*(strides[axis] for axis in axes), size])
    return {
        axis: end // start for axis, (start, end) in zip(axes, ends, strict=True) if end > start
    }


def _rounded_up(count: Polynomial, stride: Polynomial) -> Polynomial | None:
    """How many rows of `stride` hold `count`."""
    rows, rest = count.divided(stride)
    if not rest.terms and not stride.terms and stride.constant:
        return rows + -(-rest.constant // stride.constant)
    if not is_at_least(stride + rest, 1) or not is_at_least(stride, rest):
        return None
    return rows if is_at_least(-rest, 0) else rows + 1


def _with_axes(count: Polynomial, strides: list[Polynomial]) -> Shape:
    smaller = [s for s in strides if is_at_least(s, 2) and s != count and is_at_least(count, s)]
    stride = greatest(smaller)
    rows = _rounded_up(count, stride) if stride else None
    if stride is None or rows is None:
        return (count,)
    inner = [s for s in smaller if s != stride and stride.divided(s)[1] == ZERO]
    return (rows, *_with_axes(stride, inner))


def _without_border(shape: Shape) -> Shape:
    return (Polynomial(shape[0].terms), *shape[1:])


def _like_its_peers(shape: Shape, longest: Mapping[Shape, Polynomial | None]) -> Shape:
    """A stencil leaves its output's last plane alone, yet the output has the input's shape."""
    return (longest[_without_border(shape)] or shape[0], *shape[1:]) if len(shape) > 1 else shape
