"""The value that a load of shared memory finds, in terms of what was stored before it."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Literal

from tilewright import ir
from tilewright.analysis.effects import variables_in
from tilewright.analysis.indices.facts import Facts
from tilewright.ir.build import conjuncts, negation, wide, zero
from tilewright.ir.walk import substitute
from tilewright.transforms.undo.copies.cases import chosen, decided
from tilewright.transforms.undo.copies.writers import Writer, writer_of
from tilewright.transforms.undo.threads import Threads

_MOST_CASES = 200  # for one load


class KeptError(Exception):
    """The array, which is the argument, has to stay."""


@dataclass(frozen=True)
class Write:
    """A store, in terms of counters, of arrays that never change, and of variables as they are."""

    index: ir.Expr
    value: ir.Expr
    guard: tuple[ir.Expr, ...]
    facts: Facts = field(compare=False)
    loops: tuple[ir.Var, ...] = ()  # the copy loops around it, which have ended
    seen_by: Literal["thread", "warp", "block"] = "thread"

    @property
    def variables(self) -> set[str]:
        return set().union(*map(variables_in, (self.index, self.value, *self.guard)))


class Forwarding:
    """Of one load. In `writes`, the latest comes last, and None is one that nothing is known of."""

    def __init__(self, load: ir.Load, threads: Threads, private: Set[str], facts: Facts) -> None:
        """`private` are the variables that no other thread can know."""
        self.load, self.threads, self.private, self.facts = load, threads, private, facts
        self.is_own = True  # each thread only finds what it stored itself
        self._found: dict[Write, ir.Expr] = {}
        self._cases = 0

    def value(self, writes: Sequence[Write | None], passed: Sequence[ir.Expr]) -> ir.Expr:
        known = dict.fromkeys(passed, True)
        return self._latest(writes, self.facts, known)

    def _latest(
        self, writes: Sequence[Write | None], facts: Facts, known: Mapping[ir.Expr, bool]
    ) -> ir.Expr:
        if not writes:
            return zero(self.load.type)  # The original may find anything here.
        *earlier, write = writes
        self._cases += 1
        if not write or self._cases > _MOST_CASES:
            raise KeptError(self.load.array)
        writer = self._writer(write)

        def passing(tests: list[ir.Expr], facts: Facts, known: Mapping[ir.Expr, bool]) -> ir.Expr:
            if not tests:
                return self._stored(write, writer, earlier, facts, known)
            test = _settled(tests[0], facts, known)
            if isinstance(test, ir.Const):
                if test.value:
                    return passing(tests[1:], facts, known)
                return self._latest(earlier, facts, known)
            if not all(map(str.isidentifier, variables_in(test))):
                raise KeptError(self.load.array)  # It stands for a test that can't be made again.
            then = passing(tests[1:], facts.assuming(test), {**known, test: True})
            fails = facts.assuming(negation(test)), {**known, test: False}
            return chosen(test, then, self._latest(earlier, *fails), facts)

        return passing(writer.tests, facts, known)

    def _writer(self, write: Write) -> Writer:
        counters = [*(digit.counter for digit in self.threads.digits), *write.loops]
        writer = writer_of(self.load.index, write.index, {c.name for c in counters}, write.facts)
        if not writer or self.private & variables_in(write.index):
            raise KeptError(self.load.array)
        is_private = not self.private.isdisjoint(write.variables)
        for counter in (each for each in counters if each.name not in writer.counters):
            # Several store to the element. That is only a copy if any of them will do.
            low, high = write.facts.range(counter)
            tests = (variables_in(test) for test in write.guard)
            matters = counter.name in variables_in(write.value) or is_private
            matters |= any(counter.name in names and len(names) > 1 for names in tests)
            writer.counters[counter.name] = first = ir.Const(low, ir.Scalar.I32)
            own = (test for test in write.guard if variables_in(test) == {counter.name})
            passes = (decided(substitute(t, {counter.name: first}), Facts()) for t in own)
            if low < high and (matters or any(test != ir.TRUE for test in passes)):
                raise KeptError(self.load.array)
        if is_private:
            self._require_same(writer, self.facts, 1)
        guard = (substitute(test, writer.counters) for test in write.guard)
        writer.tests += (test for whole in guard for test in conjuncts(whole))
        return writer

    def _is_same(self, writer: Writer, facts: Facts, among: int) -> bool:
        """Whether reader and writer are in the same run of `among` threads."""
        own = wide("/", self.threads.number, among)
        return decided(wide("==", substitute(own, writer.counters), own), facts) == ir.TRUE

    def _require_same(self, writer: Writer, facts: Facts, among: int) -> None:
        if not self._is_same(writer, facts, among):
            raise KeptError(self.load.array)

    def _stored(
        self,
        write: Write,
        writer: Writer,
        earlier: Sequence[Write | None],
        facts: Facts,
        known: Mapping[ir.Expr, bool],
    ) -> ir.Expr:
        self.is_own &= self._is_same(writer, facts, 1)
        if write.seen_by != "block":
            self._require_same(writer, facts, ir.WARP_SIZE if write.seen_by == "warp" else 1)
        # Within one copy loop, the order of the statements does not tell which store is later.
        for other in earlier:
            if other and {*other.loops} & {*write.loops}:
                theirs = self._writer(other)
                may_pass = all(_settled(test, facts, known) != ir.FALSE for test in theirs.tests)
                if may_pass and theirs.counters != writer.counters:
                    raise KeptError(self.load.array)
        if write not in self._found:
            self._found[write] = decided(substitute(write.value, writer.counters), self.facts)
        return self._found[write]


def _settled(test: ir.Expr, facts: Facts, known: Mapping[ir.Expr, bool]) -> ir.Expr:
    for form in (test, test := decided(test, facts)):
        if form in known or negation(form) in known:
            holds = known[form] if form in known else not known[negation(form)]
            return ir.TRUE if holds else ir.FALSE
    return test
