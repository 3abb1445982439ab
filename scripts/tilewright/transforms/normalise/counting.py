"""Finds the counted loops among the `while` loops, however they were spelt.

    k = 2; p = 0; while (k <= 9) { f(k, p); p += 64; k++ }
becomes
    for (k = 0; k < 8; k++) f(k + 2, 64 * k)

A short loop that doubles or halves its variable is unrolled instead.
"""

from collections import Counter
from dataclasses import dataclass, replace

from tilewright.analysis.effects import (
    arrays_in,
    assigned,
    has_loop,
    target_of,
    variables_in,
    written_arrays,
)
from tilewright.analysis.indices.facts import Facts, is_integer, quotient
from tilewright.analysis.indices.polynomial import ONE, ZERO, Polynomial
from tilewright.analysis.indices.sizes import is_settled, sum_of
from tilewright.analysis.indices.spelling import narrowed
from tilewright.analysis.safety import may_fault
from tilewright.ir import (
    FALSE,
    TRUE,
    Assign,
    Binary,
    Binding,
    Body,
    Call,
    Cast,
    Const,
    Expr,
    For,
    If,
    Kernel,
    Scalar,
    Scope,
    Stmt,
    Var,
    While,
)
from tilewright.ir.build import Names, all_of, cast, conjuncts, scalar_of, wide
from tilewright.ir.walk import contains, rewrite_statements, statements, substitute
from tilewright.transforms.nests import renamed, unroll_where
from tilewright.transforms.normalise.conditions import final_exit, with_conditions
from tilewright.transforms.normalise.jumps import open_labels, remove_jumps
from tilewright.transforms.normalise.trip_values import TripValues
from tilewright.transforms.simplify.propagation import Knowledge, Simplifier, simplify

MAX_UNROLLED_STATEMENTS = 200
MAX_TINY_TRIPS, MAX_TINY_STATEMENTS = 4, 36
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}


def count_loops(kernel: Kernel, *, keep_tiny: bool = False) -> Kernel:
    """Also removes jumps: loops are counted before `break` hides their increment, and again once
    early returns have become guards, which give ranges."""
    counting = _Counting(kernel)
    kernel = remove_jumps(simplify(with_conditions(kernel), counting))
    counting.names = Names(kernel)
    counting.names.taken |= {counter.name for counter in counting.replaced}
    kernel = simplify(kernel, counting)
    kernel = simplify(unroll_where(kernel, _is_single if keep_tiny else _is_tiny))
    # A counter takes over the name of the user's variable, if that is now gone.
    taken = Names(kernel).taken
    better = {}
    for counter, variable in counting.replaced.items():
        if counter.name in taken and variable not in taken:
            better[counter.name] = Var(variable, counter.type)
            taken.add(variable)
    return replace(kernel, body=renamed(kernel.body, better))


def _is_single(loop: For) -> bool:
    return loop.fixed_trips == 1 and loop.binding is Binding.SERIAL


def _is_tiny(loop: For) -> bool:
    """A loop over three neighbours or components is better seen as the accesses that it makes."""
    if (count := loop.fixed_trips) is None or loop.binding is not Binding.SERIAL:
        return False
    size = count * len(list(statements(loop.body)))
    return count <= MAX_TINY_TRIPS and size <= MAX_TINY_STATEMENTS and not has_loop(loop.body)


@dataclass(frozen=True)
class _Bound:
    """The part of a loop's condition that counts."""

    variable: Var
    step: Polynomial
    count: Expr
    distance: Polynomial  # from its start to the first value that ends the loop, in its direction
    test: Expr | None  # holds as a trip begins; a `do` loop has none


class _Counting(Simplifier):
    def __init__(self, kernel: Kernel) -> None:
        self.names = Names(kernel)
        self.written = written_arrays(kernel.body)
        self.replaced: dict[Var, str] = {}

    def while_loop(self, loop: While, known: Knowledge) -> tuple[Body, Knowledge]:
        if counted := self._counted_while(loop, known) or self._counted_do(loop, known):
            return self.block(counted, known)
        return self._unrolled(loop, known) or super().while_loop(loop, known)

    def _counted_while(self, loop: While, known: Knowledge) -> Body | None:
        invariant = known.forgetting(assigned(loop.body).keys())
        steps = self._induction_variables(loop, invariant)
        for place, test in enumerate(tests := conjuncts(loop.condition)):
            bound = self._bound(test, steps, loop, known, invariant)
            if bound and (place == 0 or not may_fault(bound.count, Facts(), {})):
                others = all_of(tests[:place] + tests[place + 1 :])
                return self._counted(loop, bound, others, steps, known)
        return None

    def _counted_do(self, loop: While, known: Knowledge) -> Body | None:
        """It makes one trip for each time that its test holds, and one more."""
        last = final_exit(loop)
        if not last or not (test := TripValues(last.before).of(last.stays)):
            return None
        loop = replace(loop, body=last.before)
        invariant = known.forgetting(assigned(loop.body).keys())
        steps = self._induction_variables(loop, invariant)
        bound = self._bound(test, steps, loop, known, invariant)
        if not bound or (open_labels(loop.body) and may_fault(bound.count, Facts(), {})):
            return None
        count = known.evaluate_index(wide("+", _not_below_zero(bound.count), 1))
        bound = replace(bound, count=count, test=None)
        return self._counted(loop, bound, TRUE, steps, known) + last.leaving

    def _is_invariant(self, expr: Expr, loop: While) -> bool:
        unchanged = assigned(loop.body).keys().isdisjoint(variables_in(expr))
        return unchanged and self.written.isdisjoint(arrays_in(expr))

    def _induction_variables(self, loop: While, invariant: Knowledge) -> dict[Var, Expr]:
        """The variables that grow by the same amount in every trip, each with that step."""
        times = Counter(map(target_of, statements(loop.body)))
        steps = {}
        values = TripValues()
        for stmt in loop.body:
            value = values.of(stmt.value) if isinstance(stmt, Assign) else None
            values.move_past(stmt)
            variable = target_of(stmt)
            if not variable or times[variable] > 1 or not value or not is_integer(value):
                continue
            type = scalar_of(variable.type)
            growth = invariant.facts.congruent(invariant.evaluate(value)) - Polynomial.of(variable)
            regular = all(
                self._is_invariant(a, loop) and not may_fault(a, Facts(), {}) for a in growth.terms
            )
            if not regular or type.size < 4:
                continue
            step = invariant.evaluate(substitute(value, {variable.name: Const(0, type)}))
            # Folding leaves `0u - 1u` alone, since it wraps.
            steps[variable] = step if growth.terms else Const(type.wrap(growth.constant), type)
        return steps

    def _bound(
        self,
        test: Expr,
        steps: dict[Var, Expr],
        loop: While,
        known: Knowledge,
        invariant: Knowledge,
    ) -> _Bound | None:
        if not isinstance(test, Binary) or test.op not in _MIRRORED or not is_integer(test.left):
            return None
        op, moving, limit = test.op, test.left, test.right
        if not self._is_invariant(limit, loop):
            op, moving, limit = _MIRRORED[op], limit, moving
        types = [scalar_of(moving.type)]
        while isinstance(moving, Cast) and is_integer(moving.operand):
            moving = moving.operand
            types.append(scalar_of(moving.type))
        variable, factor = _without_offset(moving)
        if (
            not isinstance(variable, Var)
            or variable not in steps
            or not is_settled(steps[variable])
        ):
            return None
        step = invariant.facts.congruent(steps[variable]) * factor
        if step.moving or not step.example or not self._is_invariant(limit, loop):
            return None
        start, limit = known.evaluate(moving), invariant.evaluate(limit)
        distance = _distance(op, start, limit, step, types, known.facts)
        if distance is None:
            return None
        rising = step if step.example > 0 else -step
        from_data = bool(arrays_in(limit)) or isinstance(known.evaluate(variable), Var)
        if from_data and not _stays_within(ZERO, distance + rising - 1, 1, Scalar.I32, known.facts):
            if op != "<" or step != ONE or types != [Scalar.I32]:
                return None  # as a `while` it keeps its 32-bit arithmetic
            return _Bound(variable, step, _unsigned_distance(start, limit), distance, test)
        stride = sum_of(rising)
        count = wide("/", wide("+", sum_of(distance - 1), stride), stride)
        return _Bound(variable, step, known.evaluate_index(count), distance, test)

    def _counted(
        self, loop: While, bound: _Bound, others: Expr, steps: dict[Var, Expr], known: Knowledge
    ) -> Body:
        kind = known.facts.index_type(known.facts.polynomial(bound.count))
        kind = Scalar.U32 if kind is Scalar.I64 and bound.count.type is Scalar.U32 else kind
        counter = self.names.variable(f"{bound.variable.name}_trip", kind)
        self.replaced[counter] = bound.variable.name
        starts = {v: self.names.variable(f"{v.name}_start", v.type) for v in steps}

        def after(trips: Expr) -> dict[Var, Expr]:
            return {v: _advanced(starts[v], step, trips) for v, step in steps.items()}

        before: list[Stmt] = [Assign(start, variable) for variable, start in starts.items()]
        count, body = bound.count, loop.body
        runs_out = others == TRUE and not open_labels(body)
        if runs_out and bound.test and (most := _nearly_regular(bound, known)):
            # Work-items differ by one trip at most, as in a grid-stride loop: test in the body.
            count, body = narrowed(most), (If(bound.test, body, position=loop.position),)
        elif not isinstance(count, Const):
            count = self.names.variable(f"{bound.variable.name}_count", count.type)
            before.append(Assign(count, bound.count))
        current = after(counter)
        body = self._with_closed_forms(body, current)
        proceed = substitute(others, {variable.name: value for variable, value in current.items()})
        counted = For(counter, count, body, proceed=proceed, position=loop.position)
        if not runs_out or count != bound.count:
            return (*before, counted)
        trips = _not_below_zero(count)
        return (*before, counted, *(Assign(v, value) for v, value in after(trips).items()))

    def _with_closed_forms(self, body: Body, current: dict[Var, Expr]) -> Body:
        """Each trip works on a copy. The variable itself only follows, in case the loop is left."""
        copies = {v.name: self.names.variable(f"{v.name}_now", v.type) for v in current}
        originals = {copies[variable.name]: variable for variable in current}

        def follow(stmt: Stmt) -> Body:
            if isinstance(stmt, Assign) and stmt.target in originals:
                return stmt, Assign(originals[stmt.target], stmt.target)
            return (stmt,)

        start = tuple(Assign(copies[variable.name], value) for variable, value in current.items())
        return start + rewrite_statements(renamed(body, copies), follow)

    def _unrolled(self, loop: While, known: Knowledge) -> tuple[Body, Knowledge] | None:
        inner = list(statements(loop.body))
        if open_labels(loop.body) or contains(loop.body, Scope | While):
            return None
        done: Body = ()
        for _ in range(MAX_UNROLLED_STATEMENTS // max(len(inner), 1)):
            condition = known.evaluate(loop.condition)
            if condition != TRUE:
                return (done, known) if condition == FALSE else None
            trip, known = self.block(loop.body, known)
            done += trip
        return None


def _without_offset(expr: Expr) -> tuple[Expr, int]:
    """`16 * n - 1` moves 16 times as far as `n` does, even where one of them wraps."""
    match expr:
        case Binary("+" | "-", inner, Const()):
            return _without_offset(inner)
        case Binary("*", Const(times), inner) | Binary("*", inner, Const(times)) if times > 0:
            variable, factor = _without_offset(inner)
            return variable, factor * int(times)
    return expr, 1


def _not_below_zero(count: Expr) -> Expr:
    return Call("max", (count, Const(0, scalar_of(count.type))), count.type)


def _unsigned_distance(start: Expr, limit: Expr) -> Expr:
    """From one `int` up to another, as in a row of a sparse matrix. No `int` need hold it."""
    end = Call("max", (limit, start), Scalar.I32)
    return Binary("-", cast(end, Scalar.U32), cast(start, Scalar.U32))


def _advanced(start: Var, step: Expr, trips: Expr) -> Expr:
    type = Scalar.I64 if scalar_of(trips.type).size > scalar_of(start.type).size else start.type
    type = Scalar.U32 if (trips.type, type) == (Scalar.U32, Scalar.I32) else type
    moved = Binary("*", cast(trips, type), cast(step, type))
    return cast(Binary("+", cast(start, type), moved), start.type)


def _nearly_regular(bound: _Bound, known: Knowledge) -> Polynomial | None:
    """The most trips, if every work-item makes that many or one fewer, and none wraps."""
    facts, stride = known.facts, bound.step if bound.step.example > 0 else -bound.step
    if not bound.distance.moving or stride == ONE:
        return None
    least, most = facts.range(bound.count)
    trips = Polynomial.of(most) if least + 1 == most else None
    if any(map(facts.has_sizes_in, (bound.distance * stride).atoms)):
        common = bound.distance.without(*bound.distance.moving)
        longest = common + (lead := facts.interval(bound.distance - common)[1])
        is_close = abs(lead) < 1 << 30 and facts.holds(stride - 1 - longest + bound.distance)
        trips = quotient(longest + stride - 1, stride) if is_close else None
    if trips is None:
        return None
    end = facts.polynomial(known.evaluate(bound.variable)) + bound.step * trips
    return trips if facts.fits(end, scalar_of(bound.variable.type)) else None


def _distance(
    op: str,
    start: Expr,
    limit: Expr,
    step: Polynomial,
    types: list[Scalar],
    facts: Facts,
) -> Polynomial | None:
    """How far the side that moves may go, if it provably never wraps in any of `types`."""
    sign = 1 if step.example > 0 else -1
    first, last, stride = facts.polynomial(start), facts.polynomial(limit), step * sign
    if op == "!=" and stride == ONE and facts.ensures((last - first) * sign):
        op = "<" if sign > 0 else ">"
    if op not in (("<", "<=") if sign > 0 else (">", ">=")) or not facts.ensures(stride - 1):
        return None
    is_strict = op in ("<", ">")
    reached = last + (stride - is_strict) * sign
    if not all(_stays_within(first, reached, sign, type, facts) for type in types):
        return None
    distance = (last - first) * sign + (not is_strict)
    if not facts.fits(distance + stride, Scalar.I64):
        return None
    return distance


def _stays_within(
    first: Polynomial, reached: Polynomial, sign: int, type: Scalar, facts: Facts
) -> bool:
    """A loop that starts past its end makes no trip, so only one side of `reached` matters."""
    low, high = facts.interval(reached)
    is_near = high <= type.limits[1] if sign > 0 else low >= type.limits[0]
    return facts.fits(first, type) and (is_near or facts.fits(reached, type))
