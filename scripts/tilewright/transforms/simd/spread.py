"""Makes the trips of a serial loop the lanes of vectors.

    for j < n { total += x[j];  y[j] = 2 * x[j] }
becomes
    parts = 0
    for j < n / 16 { parts += load(&x[16 * j]);  store(&y[16 * j], 2 * load(&x[16 * j])) }
    the same for the last n % 16 trips, under a mask
    total += reduce_add(parts)

A trip of the new loop may take several vectors, each with totals of its own, so that they don't
wait for each other. `lane_states` says what becomes of the variables that the loop carries.
"""

from dataclasses import dataclass, replace

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.carried.spreading import carried_across_lanes
from tilewright.analysis.effects import assigned, is_invariant
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.sizes import is_settled
from tilewright.analysis.safety import may_fault
from tilewright.ir.build import Names, cast, guarded, integer, scalar_of, scaled, wide
from tilewright.ir.walk import substitute
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import rewrite_loops, rewrite_loops_knowing, trips_at
from tilewright.transforms.simd.guards import Bounds, bounds_of, greatest, least
from tilewright.transforms.simd.hoisted_totals import Parts, with_totals_hoisted
from tilewright.transforms.simd.lane_states import LaneStates
from tilewright.transforms.simd.vectorise import vectorised, with_one_type_each
from tilewright.transforms.simplify.fold import fold, fold_index
from tilewright.transforms.simplify.propagation import Knowledge, Simplifier


@dataclass(frozen=True)
class Spreading:
    lanes: int
    vectors: int = 1  # in each trip of the new loop
    aligned: str = ""  # an array on whose vector boundaries the whole vectors start


def spread(kernel: ir.Kernel, loop: str, how: Spreading, *, relaxed: bool) -> ir.Kernel:
    names = Names(kernel)
    elsewhere = assigned(rewrite_loops(kernel, loop, lambda _: ()).body)
    types = {name: variable.type for name, variable in elsewhere.items()}
    totals: list[Parts] = []

    def rule(old: ir.For, facts: Facts) -> ir.Body:
        carried = carried_across_lanes(old, kernel.body, facts, relaxed=relaxed)
        if isinstance(carried, str):
            raise Illegal(f"lanes can't share the loop over `{loop}`: {carried}")
        bounds = bounds_of(old, facts)
        states = LaneStates(old, bounds.body, carried, how.vectors, names)
        totals.extend(parts for parts in states.totals if not parts.total.forgets)
        return _Spreader(old, how, bounds, states, facts, names, types, relaxed).whole()

    kernel = rewrite_loops_knowing(kernel, loop, rule)
    return replace(kernel, body=with_totals_hoisted(kernel.body, totals))


@dataclass
class _Spreader:
    loop: ir.For
    how: Spreading
    bounds: Bounds
    states: LaneStates
    facts: Facts
    names: Names
    types: dict[str, ir.Type]
    relaxed: bool

    def __post_init__(self) -> None:
        self.setup: list[ir.Stmt] = []
        self.lane = self.names.variable(f"{self.loop.counter.name}_lane", ir.Scalar.I32)

    def whole(self) -> ir.Body:
        loop, lanes = self.loop, self.how.lanes
        count, group = self.bounds.end, lanes * self.how.vectors
        if not (is_settled(count) and self.facts.ensures(self.facts.polynomial(count))):
            count = self.held("count", greatest([count, integer(0)]))
        start: ir.Expr = self.bounds.first
        if start != integer(0):
            start = self.held("first", least([start, count]))
        head: ir.Body = ()
        if (phase := self.phase(start)) is not None:
            aligned = wide("+", start, wide("&", wide("-", 0, phase), lanes - 1))
            first, start = start, self.held("head", least([count, aligned]))
            head = self.vector(first, self.facts, below=start)
        groups = self.held("groups", wide("/", wide("-", count, start), group))
        main = replace(loop, count=groups)
        firsts = (wide("+", start, scaled(loop.counter, group, n)) for n in range(0, group, lanes))
        vectors = (self.vector(it, self.facts.inside(main), copy=n) for n, it in enumerate(firsts))
        main = replace(main, body=sum(vectors, ()))
        rest = self.rest(scaled(groups, group, start), count)
        return *self.setup, *self.states.start(), *head, main, *rest, *self.states.finish()

    def rest(self, done: ir.Expr, count: ir.Expr) -> ir.Body:
        """Only these last vectors need a mask."""
        lanes, left = self.how.lanes, self.facts.polynomial(wide("-", count, done))
        below = count if left.terms or left.constant % lanes else None
        if self.how.vectors == 1:
            return self.vector(done, self.facts, below) if below else ()
        counter = self.names.variable(f"{self.loop.counter.name}_rest", self.loop.counter.type)
        trips = wide("/", wide("+", wide("-", count, done), lanes - 1), lanes)
        trips = fold_index(least([trips, integer(self.how.vectors)]), self.facts)
        last = ir.For(counter, trips, (), unroll=0)
        body = self.vector(scaled(counter, lanes, done), self.facts.inside(last), below)
        return (replace(last, body=body),)

    def held(self, role: str, value: ir.Expr) -> ir.Expr:
        """A number of trips, worked out before the loop."""
        type = scalar_of(self.loop.counter.type)
        if is_settled(value := fold_index(value, self.facts)):
            return value
        variable = self.names.variable(f"{self.loop.counter.name}_{role}", type)
        most = min(self.facts.range(value)[1], type.limits[1])
        self.setup.append(ir.Assign(variable, fold(cast(value, type), self.facts)))
        self.facts = self.facts.bounded(variable, (0, max(most, 0)))
        return variable

    def phase(self, first: ir.Expr) -> ir.Expr | None:
        """How far past a vector boundary the first trip is in the array to align, if it moves."""
        counter, changing = self.loop.counter, assigned(self.loop.body).keys()
        for access in reversed(list(accesses((self.loop,), self.facts))):
            is_plain = len(access.loops) == 1 and is_invariant(access.index, changing)
            if (
                access.array == self.how.aligned
                and is_plain
                and not may_fault(access.index, self.facts, {})
            ):
                index = substitute(access.index, {counter.name: cast(first, counter.type)})
                return ir.Call(
                    "phase", (ir.Address(access.array, index, access.type),), ir.Scalar.I32
                )
        return None

    def vector(
        self, first: ir.Expr, facts: Facts, below: ir.Expr | None = None, copy: int = 0
    ) -> ir.Body:
        """The trips from `first` on, but with `below` only those before that one."""
        type = self.loop.counter.type
        trip = ir.Binary("+", cast(first, type), cast(self.lane, type))
        test = wide("<", wide("+", first, self.lane), below) if below else ir.TRUE
        counters = frozenset(atom.name for atom in facts.atoms if isinstance(atom, ir.Var))

        def in_lanes(body: ir.Body) -> ir.Body:
            body = guarded(test, trips_at(replace(self.loop, body=body), [trip]))
            items = ir.For(self.lane, integer(self.how.lanes), body, ir.Binding.ITEMS)
            (folded,), _ = Simplifier().block((items,), Knowledge(facts, counters=counters))
            assert isinstance(folded, ir.For)
            kept = self.states.names
            body = vectorised(
                folded, self.how.lanes, facts, self.names, relaxed=self.relaxed, carried=kept
            )
            return with_one_type_each(body, self.types, self.names)

        return self.states.trips(copy, in_lanes)
