"""A group kernel's loops over threads, as the digits of a thread's number.

    for t < 128 { f(t / 32, t % 32) }     becomes     for t_high < 4 { for t < 32 { f(t_high, t) } }

A warp, a row of the block and the whole block are then all "the threads that differ only in these
digits". A block has at most 1024 threads, so a question about them is answered by asking each.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from tilewright import ir
from tilewright.analysis.indices.facts import Facts, is_integer
from tilewright.ir.build import Names, all_of, integer
from tilewright.ir.evaluate import evaluate, is_static
from tilewright.ir.walk import expressions
from tilewright.transforms.loops.split import split
from tilewright.transforms.nests import constant_count, flat_trip, nested, perfect_nest
from tilewright.transforms.simplify.propagation import simplify


def parts_of(kernel: ir.Kernel) -> tuple[list[ir.For], list[ir.For], ir.Body]:
    """The loops over blocks, those over a block's threads, and what a thread does."""
    blocks, inside = perfect_nest(kernel.body, ir.Binding.BLOCKS)
    return blocks, *perfect_nest(inside, ir.Binding.ITEMS)


def with_work(kernel: ir.Kernel, work: ir.Body) -> ir.Kernel:
    blocks, digits, _ = parts_of(kernel)
    return replace(kernel, body=nested([*blocks, *digits], work))


def in_digits(kernel: ir.Kernel) -> ir.Kernel:
    """Splits the loops over threads wherever the kernel divides a thread's number."""
    while cut := next(_cuts(kernel), None):
        name, length = cut
        kernel = simplify(split(kernel, name, length, Names(kernel).fresh(f"{name}_high")))
    return kernel


def _cuts(kernel: ir.Kernel) -> Iterator[tuple[str, int]]:
    _, digits, work = parts_of(kernel)
    for expr in expressions(work):
        match expr:
            case ir.Binary("/", left, ir.Const(divisor)) if is_integer(expr) and divisor > 0:
                form = Facts().congruent(left)
                for digit in digits:
                    weight, count = abs(form.coefficient(digit.counter)), constant_count(digit)
                    length, rest = divmod(int(divisor), weight or 1)
                    if weight and not rest and 1 < length < count and not count % length:
                        yield digit.counter.name, length


class Threads:
    """Sets of threads are integers with a bit for each."""

    def __init__(self, digits: list[ir.For]) -> None:
        self.digits, self.number = digits, flat_trip(digits)
        counts = [*map(constant_count, digits)]
        self.count = prod(counts)
        self.everyone = (1 << self.count) - 1
        places = np.unravel_index(np.arange(self.count), counts)
        self.values = {d.counter.name: place for d, place in zip(digits, places, strict=True)}

    def each(self, expr: ir.Expr, counters: dict[str, int] | None = None) -> list[int] | None:
        """Its value in every thread, if their numbers and these `counters` decide that."""
        values: dict[str, ArrayLike] = {**self.values, **(counters or {})}
        if not is_static(expr, values, ()):
            return None
        found: list[int] = np.broadcast_to(evaluate(expr, values, {}), self.count).tolist()
        return found

    @cached_property
    def _alike(self) -> dict[str, list[int]]:
        """By digit and thread, the threads in which that digit is the same."""
        found = {}
        for name, values in self.values.items():
            sets = [as_set(np.flatnonzero(values == n).tolist()) for n in range(values.max() + 1)]
            found[name] = [sets[value] for value in values]
        return found

    def group(self, thread: int, digits: Iterable[str]) -> int:
        """The threads that differ from this one only in `digits`."""
        members = self.everyone
        for name in self.values.keys() - set(digits):
            members &= self._alike[name][thread]
        return members

    def spread(self, seen: dict[int, int]) -> tuple[str, ...]:
        """The digits in which some thread differs from one of those that it sees."""
        return tuple(
            name
            for name, alike in self._alike.items()
            if any(others & ~alike[thread] for thread, others in seen.items())
        )

    def test_around(self, members: int) -> ir.Expr:
        """It holds in these threads, and in all whose digits lie between theirs."""
        listed, tests = as_list(members), []
        for digit in self.digits:
            own = self.values[digit.counter.name][listed]
            low, high = int(own.min()), int(own.max())
            tests += [ir.Binary(">=", digit.counter, integer(low))] * (low > 0)
            if high < constant_count(digit) - 1:
                tests.append(ir.Binary("<=", digit.counter, integer(high)))
        return all_of(tests)

    def test_for(self, members: int) -> ir.Expr | None:
        """It holds in just these threads, if each digit's range says which they are."""
        test = self.test_around(members)
        return test if sum(self.each(test) or ()) == members.bit_count() else None


def as_set(threads: Iterable[int]) -> int:
    return sum(1 << thread for thread in set(threads))


def as_list(members: int) -> list[int]:
    return [thread for thread in range(members.bit_length()) if members >> thread & 1]
