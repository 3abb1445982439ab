"""Deals the elements of one collective loop nest to the threads of a block.

Neighbouring threads take neighbouring elements of the array, 16 bytes each where rows start on such
a boundary. A copy that turns its tile gives a warp short pieces of several rows, so that it reads
whole sectors and still writes to different banks.
"""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from math import prod

from tilewright.analysis.accesses import Access, accesses
from tilewright.analysis.banks import (
    BANK_BYTES,
    LINE_BYTES,
    SECTOR_BYTES,
    WIDEST_ACCESS_BYTES,
    wavefronts,
)
from tilewright.analysis.dependence import is_one_to_one
from tilewright.analysis.effects import variables_in
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.safety import buffer_sizes
from tilewright.ir import (
    TRUE,
    WARP_SIZE,
    Address,
    Binding,
    Body,
    Buffer,
    Copy,
    Expr,
    For,
    If,
    Kernel,
    Load,
    Scalar,
    Select,
    Space,
    Stmt,
    Store,
    Var,
)
from tilewright.ir.build import Names, all_of, cast, conjuncts, guarded, integer, scaled, wide, zero
from tilewright.ir.walk import bodies_of, substitute, substitute_in
from tilewright.transforms.nests import constant_count, flat_trip, perfect_nest

MAX_UNROLLED_TURNS = 16
MAX_HELD_BYTES = 128  # of one copy, in a thread's registers


@dataclass(frozen=True)
class _Digit:
    """A digit of a thread's turn, which adds `step` times its value to a loop's counter."""

    counter: Var
    step: int
    extent: int


class Spreader:
    """`buffers` gathers the registers that copies pass through."""

    def __init__(self, kernel: Kernel, grid: Sequence[For]) -> None:
        self.names, self.sizes = Names(kernel), buffer_sizes(kernel)
        self.buffers: list[Buffer] = []
        threads = [loop for loop in grid if loop.binding is Binding.THREADS]
        self.threads = prod(map(constant_count, threads))
        self.thread = flat_trip(threads)

    def filling(self, nest: Stmt, facts: Facts) -> "Filling | None":
        """The nest as a copy into a tile, if it is one and gives each element a place of its own.

        Folding under a guard can drop a counter from the tile's index.
        """
        loops, body = perfect_nest((nest,), Binding.ITEMS)
        inside: Expr = TRUE
        match body:
            case (If(condition, then, ()),):
                inside, body = condition, then
        match body:
            case (Store(tile, _, Load(array)),) if tile in self.sizes and array not in self.sizes:
                far, near = list(accesses((nest,), facts))[-2:]
                digits = ((near.form.coefficient(x.counter), constant_count(x)) for x in loops)
                if far.array == array and is_one_to_one(digits):
                    return Filling(self, loops, inside, far, near)
        return None

    def fillings(self, copies: Body, facts: Facts) -> "list[Filling]":
        """The nests of these `Collective`s, if all of them are copies into tiles."""
        found = [self.filling(nest, facts) for stmt in copies for nest in bodies_of(stmt)[0]]
        return list(filter(None, found)) if all(found) else []

    def spread(self, nest: Stmt, facts: Facts) -> Body:
        """Any nest, an element at a time."""
        loops, body = perfect_nest((nest,), Binding.ITEMS)
        digits = _digits(loops, 1)
        if near := next((a for a in accesses((nest,), facts) if a.array in self.sizes), None):
            digits = _arranged(digits, near, 1, 1)
        deal = _Deal(self, digits)
        return deal.each_turn(substitute_in(body, deal.counters(0)))


class _Deal:
    def __init__(self, spreader: Spreader, digits: list[_Digit]) -> None:
        self.digits, self.groups = digits, prod(digit.extent for digit in digits)
        self.turns = -(-self.groups // spreader.threads)
        self.turn = spreader.names.variable("turn", Scalar.I32)
        self.group = scaled(self.turn, spreader.threads, spreader.thread)

    def counters(self, part: int) -> dict[str, Expr]:
        """Each loop's counter, at one of the neighbouring elements that a thread takes."""
        values: dict[str, Expr] = {digit.counter.name: integer(part) for digit in self.digits[:1]}
        rest = self.group
        for digit in self.digits:
            before = values.get(digit.counter.name, integer(0))
            values[digit.counter.name] = scaled(wide("%", rest, digit.extent), digit.step, before)
            rest = wide("/", rest, digit.extent)
        return {name: cast(value, Scalar.I32) for name, value in values.items()}

    def each_turn(self, body: Body) -> Body:
        loop = For(
            self.turn, integer(self.turns), guarded(wide("<", self.group, self.groups), body)
        )
        few = self.turns <= MAX_UNROLLED_TURNS
        return (replace(loop, binding=Binding.UNROLLED) if few else replace(loop, unroll=4),)


class Filling:
    """A copy into a tile. Work-items past the edge read tiles too, so what is not there is zero."""

    def __init__(
        self, spreader: Spreader, loops: list[For], inside: Expr, far: Access, near: Access
    ) -> None:
        self.spreader, self.loops, self.inside = spreader, loops, inside
        self.far, self.near, self.type = far, near, far.type
        self.width = self._widest(far.form)
        self.is_straight = self._widest(near.form) >= self.width

    def at_once(self) -> Body:
        fetch, deposit = self.in_halves()
        return fetch + deposit

    def in_halves(self) -> tuple[Body, Body]:
        """Loads into registers, and the stores that empty them; or a large copy, all second."""
        deal = self._deal(self.width)
        fits = deal.turns * self.width * self.type.size <= MAX_HELD_BYTES
        fits &= deal.turns <= MAX_UNROLLED_TURNS
        name = self.spreader.names.fresh(f"{self.far.array}_next")
        size = self.width * (deal.turns if fits else 1)
        self.spreader.buffers.append(Buffer(name, self.type, Space.PRIVATE, size))
        first = wide("*", deal.turn, self.width * fits)
        held = [Address(name, wide("+", first, part), self.type) for part in range(self.width)]
        fetch, tile = self._fetch(deal, held), self._places(self.near, deal, self.width)
        deposit: Body = tuple(
            Store(to.array, to.index, Load(name, own.index, self.type))
            for to, own in zip(tile, held, strict=True)
        )
        if self.is_straight and self.width > 1:
            deposit = (Copy(tile[0], held[0], self.width),)
        if fits:
            return deal.each_turn(fetch), deal.each_turn(deposit)
        return (), deal.each_turn(fetch + deposit)

    def asynchronously(self) -> Body:
        width = self.width if self.is_straight else 1
        if width * self.type.size < BANK_BYTES:
            return self.at_once()
        deal = self._deal(width)
        tile = self._places(self.near, deal, width)
        return deal.each_turn(self._fetch(deal, tile, asynchronous=True))

    def _deal(self, width: int) -> _Deal:
        stored = width if self.is_straight else 1
        return _Deal(self.spreader, _arranged(_digits(self.loops, width), self.near, width, stored))

    def _places(self, access: Access, deal: _Deal, width: int) -> list[Address]:
        indices = (substitute(access.index, deal.counters(part)) for part in range(width))
        return [Address(access.array, index, self.type) for index in indices]

    def _fetch(self, deal: _Deal, targets: list[Address], *, asynchronous: bool = False) -> Body:
        width = len(targets)
        sources = self._places(self.far, deal, width)
        tests = [substitute(self.inside, deal.counters(part)) for part in range(width)]
        singly = tuple(
            Store(to.array, to.index, Select(test, Load(s.array, s.index, s.type), zero(s.type)))
            for to, s, test in zip(targets, sources, tests, strict=True)
        )
        if width == 1 and not asynchronous:
            return singly
        whole = Copy(targets[0], sources[0], width, asynchronous)
        if width == 1 or self._is_all_or_nothing(width):
            return (replace(whole, valid=tests[0]),)
        return (If(all_of(tests), (whole,), singly),)

    def _is_all_or_nothing(self, width: int) -> bool:
        """Whether no edge runs through the elements that a thread takes together."""
        for test in conjuncts(self.inside):
            forms = self.far.facts.inequalities(test)
            if len(forms) != 1:
                return False
            if (stride := forms[0].stride(self.loops[-1].counter)).terms:
                return False
            step = stride.constant
            rising = forms[0] if step > 0 else forms[0] * -1 - 1  # the opposite test
            if step and self._widest(rising) < width:
                return False
        return True

    def _widest(self, form: Polynomial) -> int:
        """How many elements along the innermost loop are adjacent, from an aligned one on."""
        if not self.loops:
            return 1
        counter = self.loops[-1].counter
        along, rest = form.partition(lambda atom: counter.name in variables_in(atom))
        steps = [rest.constant, constant_count(self.loops[-1]), *rest.terms.values()]
        width = WIDEST_ACCESS_BYTES // self.type.size if along.terms == {counter: 1} else 1
        while any(step % width for step in steps):
            width //= 2
        return width if width * self.type.size >= BANK_BYTES else 1


def in_halves(fillings: Sequence[Filling]) -> tuple[Body, Body]:
    fetches, deposits = zip(*(filling.in_halves() for filling in fillings), strict=True)
    return sum(fetches, ()), sum(deposits, ())


def asynchronously(fillings: Sequence[Filling]) -> Body:
    return tuple(stmt for filling in fillings for stmt in filling.asynchronously())


def slot_pitches(kernel: Kernel, tiles: Set[str]) -> dict[str, int]:
    """Each tile's size, rounded up so that a slot after it is aligned for wide accesses too."""
    return {
        b.name: b.size + -b.size % (WIDEST_ACCESS_BYTES // b.type.size)
        for b in kernel.buffers
        if b.name in tiles and b.space is Space.SHARED and b.size
    }


def _digits(loops: Sequence[For], width: int) -> list[_Digit]:
    """The fastest first."""
    steps = [width, *[1] * len(loops)]
    pairs = zip(reversed(loops), steps, strict=False)
    return [_Digit(loop.counter, step, constant_count(loop) // step) for loop, step in pairs]


def _arranged(digits: list[_Digit], near: Access, width: int, stored: int) -> list[_Digit]:
    """The order with the fewest bank conflicts, and of those the one with the longest pieces."""
    size = near.type.size

    def stride(digit: _Digit) -> int:
        return digit.step * near.form.coefficient(digit.counter)

    def turns_in_banks(order: list[_Digit]) -> int:
        addresses = [0]
        for digit in order:
            steps = range(min(digit.extent, WARP_SIZE))
            addresses = [a + n * stride(digit) * size for n in steps for a in addresses][:WARP_SIZE]
        return wavefronts(addresses, stored * size)

    orders = [digits]
    for piece in (LINE_BYTES, 2 * SECTOR_BYTES, SECTOR_BYTES):
        first, rest = _cut(digits, piece // (width * size))
        orders.append(first + sorted(rest, key=lambda digit: abs(stride(digit))))
    return min(orders, key=turns_in_banks)


def _cut(digits: list[_Digit], length: int) -> tuple[list[_Digit], list[_Digit]]:
    """The digits that count the first `length` values or more, and the others."""
    for place, digit in enumerate(digits):
        if length < digit.extent and digit.extent % length == 0:
            low = replace(digit, extent=length)
            high = _Digit(digit.counter, digit.step * length, digit.extent // length)
            return [*digits[:place], low], [high, *digits[place + 1 :]]
        length = -(-length // digit.extent)
    return digits, []
