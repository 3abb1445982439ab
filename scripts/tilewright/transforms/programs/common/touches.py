"""The accesses of a nest to some arrays, and what can be proved of their indices."""

from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, replace

from tilewright import ir
from tilewright.analysis.effects import arrays_in, assigned, is_invariant
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.ir.build import element_of, scalar_of
from tilewright.ir.walk import loops_in
from tilewright.transforms.programs.common.places import Place, Update, map_accesses


@dataclass(frozen=True)
class Touch:
    """One access, with all that the loops and the tests around it say."""

    element: ir.Load
    facts: Facts
    statement: ir.Stmt
    is_load: bool

    @property
    def array(self) -> str:
        return self.element.array

    @property
    def form(self) -> Polynomial:
        return self.facts.polynomial(self.element.index)


def touches(nest: ir.Kernel, arrays: Set[str]) -> list[Touch]:
    """In source order."""
    found = []

    def note(touch: Touch) -> ir.Load:
        found.append(touch)
        return touch.element

    moved_accesses(nest, arrays, note)
    return found


def moved_accesses(
    nest: ir.Kernel, arrays: Set[str], move: Callable[[Touch], ir.Load | ir.Var]
) -> ir.Kernel:
    """Gives each of `touches` the element that `move` answers. A load may get a variable."""

    def on_load(load: ir.Load, place: Place) -> ir.Expr:
        return move(Touch(load, place.facts, place.statement, is_load=True))

    def on_update(stmt: Update, place: Place) -> ir.Stmt:
        element = move(Touch(element_of(stmt), place.facts, place.statement, is_load=False))
        assert isinstance(element, ir.Load)
        return replace(stmt, array=element.array, index=element.index)

    return replace(nest, body=map_accesses(nest.body, Facts(), on_load, on_update, arrays))


def needs_of(form: Polynomial, facts: Facts) -> list[Polynomial] | None:
    """What must be assumed of the sizes for it to be at least 0, if that is true where tuned."""
    if facts.holds(form):
        return []
    needs = []
    for counter in form.moving:
        stride, count = form.stride(counter), facts.counts.get(counter)
        if stride.moving or not count or count.moving:
            return None
        form = form.where(counter, count - 1 if stride.example < 0 else 0)
        needs.append(-stride if stride.example < 0 else stride)
    return [*needs, form] if form.example >= 0 else None


def ensure(forms: Iterable[Polynomial], facts: Facts) -> bool:
    """That all are at least 0. Nothing is assumed unless they are."""
    needs: list[Polynomial] = []
    for form in forms:
        if (more := needs_of(form, facts)) is None:
            return False
        needs += more
    return all(map(facts.ensures, needs))


def at_line(stmt: ir.Stmt | ir.Kernel) -> str:
    return f" (line {stmt.position.line})" if stmt.position else ""


def never_meet(one: Polynomial, other: Polynomial, own: Set[str]) -> bool:
    """Whether each index is the same for all work-items, but not the other's.

    `own` are the variables and counters of their nests.
    """
    gap = one - other
    for atom in gap.moving:  # `t + 1` may wrap around, and still is not `t`.
        if scalar_of(atom.type).size >= 4 and gap.degree == 1:
            gap += (Facts().congruent(atom) - Polynomial.of(atom)) * (one - other).coefficient(atom)
    is_fixed = all(is_invariant(atom, own) for atom in one.moving + other.moving)
    return is_fixed and not gap.terms and gap.constant % 2**32 != 0


def own_variables(nest: ir.Kernel) -> set[str]:
    return {*assigned(nest.body), *(loop.counter.name for loop in loops_in(nest.body))}


def example_span(touch: Touch) -> tuple[int, int] | None:
    """Roughly its least and greatest index at the configured sizes. It is only for choices."""
    counts = {c: n.example for c, n in touch.facts.counts.items() if not n.moving}
    low = high = touch.form.without(*touch.form.moving).example
    for atom in touch.form.moving:
        if (stride := touch.form.stride(atom)).moving:
            return None
        if atom in counts:
            last = counts[atom] - 1
        elif atom in touch.facts.atoms:
            last = touch.facts.atoms[atom][1]
        elif isinstance(atom, ir.Var) or arrays_in(atom):
            return None
        else:
            continue  # a clamped or wrapped subscript
        low, high = low + min(stride.example * last, 0), high + max(stride.example * last, 0)
    return low, high
