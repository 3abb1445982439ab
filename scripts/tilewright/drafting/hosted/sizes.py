"""Joins what a kernel needs to what one launch gives it, as terms in the host code's own names."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, reduce
from math import prod

from tilewright.analysis.indices.polynomial import Polynomial, label
from tilewright.drafting.extents import Extents
from tilewright.drafting.hosted.examples import SMALL_SIZE, Examples, Verdict, chosen_examples
from tilewright.frontend.host.launches import Allocation, HostLaunch
from tilewright.frontend.host.terms import (
    COMPARISONS,
    Operation,
    Symbol,
    Term,
    apply,
    inputs_of,
    is_term,
    parts_of,
    value_of,
)
from tilewright.ir import MAX_THREADS_PER_BLOCK, Kernel, Parameter

# What examples keep a run below.
_THREADS, _ELEMENTS, _TRIPS, _SHARED_BYTES = 1 << 18, 1 << 20, 1 << 25, 48 << 10
_MOST_BOUNDS = 8  # of one array, and of loop nests, that examples are judged by


def rounded_up(count: Term | None, unit: Term | None) -> Term | None:
    return apply("/", apply("+", count, apply("-", unit, 1)), unit)


class Sizes:
    def __init__(self, kernel: Kernel, extents: Extents, launch: HostLaunch) -> None:
        self.kernel, self.extents, self.launch = kernel, extents, launch
        integers = [p for p in kernel.parameters if not p.is_array and not p.type.is_float]
        self.symbols = {p.name: Symbol(p.name) for p in integers}
        self.arguments = {self.symbols[p.name]: self._passed(p) for p in integers}
        self._limits = {self.symbols[p.name]: p.type.limits for p in integers}
        self.block = [self._width(axis) for axis in range(3)]
        self.grid: list[Term] = []
        self.grid = [self._blocks(axis) for axis in range(3)]

    @property
    def is_launchable(self) -> bool:
        """Otherwise the host code was misread, or comes here with other values."""
        threads = self.value(product(self.block)) or 0
        is_positive = all((self.value(it) or 0) > 0 for it in (*self.grid, *self.block))
        return is_positive and threads <= MAX_THREADS_PER_BLOCK

    def given(self, parameter: Parameter) -> Term | Allocation | None:
        return self.launch.arguments.get(parameter.origin or parameter.name)

    def allocated(self, array: Parameter) -> tuple[Term | None, Term | None]:
        """How many elements the host gives it, and at which of them the pointer is."""
        if not isinstance(given := self.given(array), Allocation):
            return None, None
        size = array.type.size * array.components
        is_inferred = array.name in self.extents.inferred and self.extents.highest.get(array.name)
        if self.is_arbitrary(given.bytes) and is_inferred:
            return None, None
        return apply("/", given.bytes, size), apply("/", given.offset, size)

    def term(self, value: Polynomial | None) -> Term | None:
        """Of a polynomial in the kernel's arguments and its launch."""
        total: Term | None = None if value is None else 0
        for atoms, coefficient in value.products() if value else ():
            factors = [self._atom(label(atom)) for atom in atoms]
            total = apply("+", total, product([coefficient, *factors]))
        return total

    def guarded(self, axis: int) -> tuple[str, Term | None]:
        """`threads` or `blocks`, and how many the kernel's guards let through."""
        unit, count = self.extents.counts[axis] if axis in self.extents.axes else ("", None)
        return unit, self.term(count)

    def whole_need(self, array: str) -> Term | None:
        """A count of numbers that all its accesses stay within."""
        highest = self.extents.highest.get(array, ())
        return None if None in highest else self._greatest(self._counts(highest))

    def sure_need(self, array: str) -> Term | None:
        """A count of numbers that some access does reach."""
        return self._greatest(self._counts(self.extents.surely_reached(array)))

    def _counts(self, highest: Iterable[Polynomial | None]) -> list[Term]:
        terms = (self.term(it + 1) for it in dict.fromkeys(highest) if it)
        return [it for it in terms if it is not None]

    def _greatest(self, terms: list[Term]) -> Term | None:
        return max(terms, key=lambda it: self.value(it) or 0, default=None)

    def is_arbitrary(self, term: Term | None) -> bool:
        """Whether it has an input that neither the kernel nor its launch knows of."""
        known = inputs_of(*self.arguments.values(), *self.grid, *self.block)
        return not set(inputs_of(term)) <= set(known)

    def value(self, term: Term | None) -> int | None:
        found = value_of(term, self.examples)
        return None if found is None or not abs(found) < 2**63 else int(found)

    @cached_property
    def examples(self) -> Examples:
        """For each input, and for each of the kernel's integer arguments."""
        arrays = [p for p in self.kernel.parameters if p.is_array]
        lengths = [self.allocated(array)[0] for array in arrays]
        terms = [*self.arguments.values(), *self.grid, *lengths, self.launch.shared_bytes]
        terms += [self.allocated(array)[1] for array in arrays]
        start = dict.fromkeys(self._inputs(*terms, *self.launch.assumptions), SMALL_SIZE)
        for axis, width in zip(self.extents.axes, self.extents.block, strict=True):
            start |= dict.fromkeys(self._inputs(self.block[axis]), width)
        start |= dict.fromkeys(self._inputs(*self.block[len(self.extents.axes) :]), 1)
        counts = [self.term(count) for _, count in self.extents.counts]
        fixed = self._inputs(*self.block)
        large = [it for it in self._inputs(*self.grid, *counts) if it not in fixed]
        large = [it for it in large if self._widens(it, [*self.grid, *counts], start)]
        strides = [self.symbols[name] for name in self.symbols if name in self.extents.large_sizes]
        large += [
            it
            for it in self._inputs(*strides)
            if it not in self._inputs(*self.grid, *counts, *self.block)
        ]
        large = large or [it for it in self._inputs(*lengths) if it not in fixed]
        return self._with_arguments(chosen_examples(start, large, self._compared, self._judge))

    def _widens(self, symbol: Symbol, counts: list[Term | None], inputs: Iterable[Symbol]) -> bool:
        """`n` does in `n - radius`."""
        alike: Examples = dict.fromkeys(inputs, _THREADS)
        before, after = map(self._with_arguments, (alike | {symbol: SMALL_SIZE}, alike))
        return any((value_of(it, after) or 0) > (value_of(it, before) or 0) for it in counts)

    def _passed(self, parameter: Parameter) -> Term:
        given = self.given(parameter)
        return given if is_term(given) else Symbol(parameter.name)

    def _width(self, axis: int) -> Term:
        given, usual = self.launch.block[axis], (*self.extents.block, 1, 1)[axis]
        return usual if given is None else given

    def _blocks(self, axis: int) -> Term:
        """A guard says more than a count that the host gets from nobody knows where."""
        given, (unit, guarded) = self.launch.grid[axis], self.guarded(axis)
        guarded = rounded_up(guarded, self.block[axis]) if unit == "threads" else guarded
        shapes_arrays = not set(inputs_of(given)).isdisjoint(self._inputs_of_arrays)
        if given is not None and (guarded is None or shapes_arrays or not self.is_arbitrary(given)):
            return given
        return guarded or (Symbol(f"blocks_{'xyz'[axis]}") if unit else 1)

    @cached_property
    def _inputs_of_arrays(self) -> list[Symbol]:
        given = self.launch.arguments.values()
        return inputs_of(*(it.bytes for it in given if isinstance(it, Allocation)))

    def _atom(self, name: str) -> Term | None:
        kind, _, letter = name.partition(".")
        if not letter:
            return self.symbols.get(name)
        axis = "xyz".index(letter)
        blocks = self.grid[axis] if self.grid else None
        if kind == "threads":
            return apply("*", blocks, self.block[axis])
        return {"gridDim": blocks, "blockDim": self.block[axis]}.get(kind)

    def _inputs(self, *terms: Term | None) -> list[Symbol]:
        return inputs_of(*(self.arguments.get(it, it) for it in inputs_of(*terms)))

    def _with_arguments(self, examples: Examples) -> Examples:
        values = {own: value_of(passed, examples) for own, passed in self.arguments.items()}
        return examples | {own: it or 0 for own, it in values.items()}

    @property
    def _compared(self) -> list[int]:
        """The constants that the host code compares its inputs with."""
        parts = (part for it in self.launch.assumptions for part in parts_of(it))
        tests = (it for it in parts if isinstance(it, Operation) and it.operator in COMPARISONS)
        values = (value_of(side) for test in tests for side in test.operands)
        return list(dict.fromkeys(it for it in values if isinstance(it, int) and it))

    @cached_property
    def _conditions(self) -> list[Term | None]:
        return [*self.launch.assumptions, *self._own_conditions()]

    def _own_conditions(self) -> Iterator[Term | None]:
        yield from (apply(">", count, 0) for count in (*self.grid, *self.block))
        yield apply("<=", product(self.block), MAX_THREADS_PER_BLOCK)
        yield apply("<=", self.launch.shared_bytes or 0, _SHARED_BYTES)
        for own, (low, high) in self._limits.items():
            yield apply("&&", apply("<=", low, own), apply("<=", own, high))
            # A size that rounds down to nothing leaves the kernel nothing to do.
            yield apply(">", own, 0) if inputs_of(self.arguments[own]) else 1
        room: dict[str, Term | None] = {b.name: b.size for b in self.kernel.buffers if b.size}
        for array in (p for p in self.kernel.parameters if p.is_array):
            room[array.name] = apply("*", self.allocated(array)[0], array.components)
        for name, length in ((name, it) for name, it in room.items() if it is not None):
            yield apply(">", length, 0)
            needs = self._counts(self.extents.surely_reached(name))[:_MOST_BOUNDS]
            yield from (apply("<=", need, length) for need in needs)

    @cached_property
    def _loads(self) -> list[tuple[Term | None, int]]:
        """Measures of a run, each with what it should stay below."""
        threads = product([*self.grid, *self.block])
        loads = [(threads, _THREADS)]
        for array in (p for p in self.kernel.parameters if p.is_array):
            needs = self._counts(self.extents.highest.get(array.name, ()))[:_MOST_BOUNDS]
            loads += [(length, _ELEMENTS) for length in (self.allocated(array)[0], *needs)]
        nests = dict.fromkeys(map(tuple, self.extents.loop_nests))
        for nest in sorted(nests, key=len, reverse=True)[:_MOST_BOUNDS]:
            trips = (rounded_up(self.term(rise + 1), self.term(step)) for rise, step in nest)
            loads.append((product([threads, *trips]), _TRIPS))
        return loads

    def _judge(self, inputs: Examples) -> Verdict:
        examples = self._with_arguments(inputs)
        faults = sum(not value_of(it, examples) for it in self._conditions if it is not None)
        excesses = [max((value_of(it, examples) or 0) / most, 1) for it, most in self._loads]
        return Verdict(faults, prod(excesses))


def product(factors: Sequence[Term | None]) -> Term | None:
    first: Term | None = 1
    return reduce(lambda a, b: apply("*", a, b), factors, first)
