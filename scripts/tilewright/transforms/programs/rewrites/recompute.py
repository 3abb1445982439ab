"""Computes a temporary's elements where they are read, so that it needs no memory.

    for i { t[i] = a[i] * b[i] }   and then   for i { out[i] = t[i] + t[i + 1] }
becomes
    for i { out[i] = a[i] * b[i] + a[i + 1] * b[i + 1] }

Each launch that reads the array takes the code of the last one that wrote it, whose inputs must not
have changed since. An element that the writer may have left alone is tested for, and still loaded.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass

from tilewright import ir
from tilewright.analysis.effects import arrays_in, assigned, is_invariant, read_arrays, used
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.indices.spelling import at_least_zero
from tilewright.ir.build import Names, all_of, cast, guarded, scalar_of, zero
from tilewright.ir.walk import (
    defined_by,
    expressions,
    expressions_of,
    map_bodies,
    map_expressions,
    map_operands,
    operands,
    rewrite_statements,
    statements,
)
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import renamed
from tilewright.transforms.programs.common.liveness import (
    reader_of,
    without_idle_arrays,
    without_stores,
)
from tilewright.transforms.programs.common.order import change_of, preceding
from tilewright.transforms.programs.common.places import knowing, operand_tests, within
from tilewright.transforms.programs.common.plain import in_rows, kept_apart, merged, parts_of
from tilewright.transforms.programs.common.touches import at_line, own_variables
from tilewright.transforms.programs.common.uses import uses
from tilewright.transforms.programs.common.view import View, remembered
from tilewright.transforms.programs.common.written import Item, Written, only_written
from tilewright.transforms.simplify.propagation import simplify, without_dead_code

MOST_NODES = 6000  # of a launch with its producers, which must still compile in seconds
MOST_COPIES = 64  # of a producer in one launch


def recompute(view: View, arrays: Collection[str]) -> ir.Kernel:
    """No one of `arrays` may be computed from another."""
    readers: dict[tuple[str, str], list[ir.Stmt]] = defaultdict(list)  # by producer and array
    nests: dict[str, ir.Kernel] = {}
    for array in arrays:
        if not view.is_temporary(array):
            raise Illegal(f"`{array}` outlives the program, or has other names")
    for site, launch in view.launches.items():
        sources = defaultdict(list)
        for array in sorted(uses(launch).read & {*arrays}):
            sources[producer := _producer_of(view, launch, array)].append(array)
            readers[producer, array].append(launch)
        for producer, own in sources.items():
            nests[site] = _fed(view, nests.get(site) or view.nest(site), producer, own)
    if not readers:
        raise Illegal(f"no launch reads `{min(arrays)}`")
    if both := nests.keys() & {producer for producer, _ in readers}:
        raise Illegal(f"`{min(both)}` both reads and writes these arrays")
    for (producer, array), own_readers in readers.items():
        if other := reader_of(view, view.launch(producer), array, own_readers):
            raise Illegal(f"what `{producer}` leaves in `{array}` is read again{at_line(other)}")
        nests[producer] = without_stores(nests.get(producer) or view.nest(producer), {array})
    launches = {site: view.launching(nest) for site, nest in nests.items()}
    return without_idle_arrays(view.replacing(launches))


def _producer_of(view: View, reader: ir.LaunchKernel, array: str) -> str:
    for stmt in (reader, *preceding(view, reader)):
        if change := change_of(view, stmt, {array}, set()):
            if isinstance(stmt, ir.LaunchKernel) and stmt is not reader:
                return stmt.kernel.name
            raise Illegal(f"`{reader.kernel.name}` reads {change}, which no one launch has made")
    raise Illegal(f"`{reader.kernel.name}` reads `{array}` as the caller gave it{at_line(reader)}")


@dataclass(frozen=True)
class _Formula:
    """What a producer's work-item does to find the values of its elements."""

    name: str
    counters: tuple[ir.Var, ...]
    body: ir.Body
    results: Mapping[str, ir.Var]  # by array
    written: Mapping[str, Written]


def _fed(view: View, nest: ir.Kernel, producer: str, arrays: list[str]) -> ir.Kernel:
    source = view.nest(producer)
    formula = _formula(source, arrays, Names(source))
    inputs = read_arrays(formula.body) - {buffer.name for buffer in source.buffers}
    variables = used(source.body) - own_variables(source)
    reader, writer = view.launch(nest.name), view.launch(producer)
    for stmt in (reader, *preceding(view, reader)):
        if change := change_of(view, stmt, inputs, variables):
            raise Illegal(
                f"`{producer}`{at_line(writer)} needs {change},"
                f" which changes before `{nest.name}` is done"
            )
        if stmt is writer:
            break
    return _inlined(nest, source, tuple(arrays))


@remembered
def _inlined(nest: ir.Kernel, source: ir.Kernel, arrays: Sequence[str]) -> ir.Kernel:
    nest, source = kept_apart(in_rows(nest, only_written(source, arrays[0]).row_lengths), source)
    names = Names(Names(nest).taken | Names(source).taken)
    inlining = _Inlining(_formula(source, arrays, names), names, assigned(nest.body).keys())
    nest = simplify(merged(nest, source, inlining.block(nest.body, Facts(), {})))
    if len(list(expressions(nest.body))) > MOST_NODES:
        raise Illegal(f"`{nest.name}` would be too long with the code of `{source.name}`")
    return nest


def _formula(source: ir.Kernel, arrays: Sequence[str], names: Names) -> _Formula:
    axes, body = parts_of(source)
    types = {parameter.name: parameter.type for parameter in source.parameters}
    results = {array: names.variable(f"{array}_value", types[array]) for array in arrays}
    written = {array: only_written(source, array) for array in arrays}
    own = source.buffers_in(ir.Space.PRIVATE)
    # An element that it leaves alone this time must not be one that it wrote another time.
    if moving := set[str]().union(*(it.variables for it in written.values())):
        raise Illegal(f"the elements that `{source.name}` writes change with `{min(moving)}`")

    def rule(stmt: ir.Stmt) -> ir.Body:
        if not isinstance(stmt, ir.Store | ir.Atomic) or stmt.array in own:
            return (stmt,)
        if isinstance(stmt, ir.Atomic) and stmt.result:
            raise Illegal(f"`{source.name}` uses the result of an atomic{at_line(stmt)}")
        result = results.get(stmt.array)
        return (ir.Assign(result, stmt.value, position=stmt.position),) if result else ()

    start = tuple(ir.Assign(it, zero(types[array])) for array, it in results.items())
    needs = tuple(ir.Store(array, ir.FALSE, it) for array, it in results.items())
    body = without_dead_code(start + rewrite_statements(body, rule) + needs)[: -len(needs)]
    return _Formula(source.name, tuple(axis.counter for axis in axes), body, results, written)


_Known = dict[Item, Mapping[str, ir.Var]]  # the values that earlier statements have worked out


class _Inlining:
    def __init__(self, formula: _Formula, names: Names, changing: Set[str]) -> None:
        self.formula, self.names, self.changing = formula, names, changing
        self.copies = 0

    def block(self, body: ir.Body, facts: Facts, outer: _Known) -> ir.Body:
        known, done = dict(outer), list[ir.Stmt]()
        for stmt in body:
            done.append(self.statement(stmt, facts, known, done))
        return tuple(done)

    def statement(
        self, stmt: ir.Stmt, facts: Facts, known: _Known, before: list[ir.Stmt]
    ) -> ir.Stmt:
        reads = set[str]().union(*map(arrays_in, expressions_of(stmt)))
        if isinstance(stmt, ir.For | ir.While) and reads & self.formula.results.keys():
            raise Illegal(f"what `{self.formula.name}` writes ends a loop{at_line(stmt)}")
        inside = iter(within(stmt, facts, self.changing))
        stmt = map_expressions(stmt, lambda it: self.expression(it, facts, ir.TRUE, known, before))
        return map_bodies(stmt, lambda body: self.block(body, next(inside), known))

    def expression(
        self, expr: ir.Expr, facts: Facts, reached: ir.Expr, known: _Known, before: list[ir.Stmt]
    ) -> ir.Expr:
        """It is evaluated where `reached` holds. What it needs is added to `before`."""
        if arrays_in(expr).isdisjoint(self.formula.results):
            return expr
        parts: list[ir.Expr] = []
        for number, part in enumerate(operands(expr)):
            test = operand_tests(expr, parts)[number] if parts else ir.TRUE
            there = knowing(facts, test, self.changing)
            parts.append(self.expression(part, there, all_of([reached, test]), known, before))
        new = map_operands(expr, lambda _: parts.pop(0))
        if isinstance(new, ir.Load) and new.array in self.formula.results:
            return self.element(new, facts, reached, known, before)
        return new

    def element(
        self, load: ir.Load, facts: Facts, reached: ir.Expr, known: _Known, before: list[ir.Stmt]
    ) -> ir.Expr:
        found = self.formula.written[load.array].writer_of(facts.polynomial(load.index), facts)
        if not found:
            raise Illegal(
                f"it is not known which work-item of `{self.formula.name}` wrote each element of"
                f" `{load.array}` that is read"
            )
        item, doubts = found
        is_written = all_of(map(at_least_zero, doubts))
        if not (results := known.get(item)):
            code, results = self.instance(item)
            test = all_of([reached, is_written])
            before += [ir.Assign(it, zero(scalar_of(it.type))) for it in results.values()]
            before += guarded(test, code)
            atoms = (atom for value in item for atom in value.moving)
            if test == ir.TRUE and all(is_invariant(atom, self.changing) for atom in atoms):
                known[item] = results
        value = results[load.array]
        return ir.Select(is_written, value, load) if doubts else value

    def instance(self, item: Item) -> tuple[ir.Body, Mapping[str, ir.Var]]:
        self.copies += 1
        if self.copies > MOST_COPIES:
            raise Illegal(f"the code of `{self.formula.name}` would be repeated too often")
        formula = self.formula
        own = {it.name: it for it in map(defined_by, statements(formula.body)) if it}
        fresh = {name: self.names.variable(name, it.type) for name, it in own.items()}
        places = zip(formula.counters, item, strict=True)
        values = {counter.name: cast(sum_of(value), counter.type) for counter, value in places}
        results = {array: fresh[it.name] for array, it in formula.results.items()}
        return renamed(formula.body, values | fresh), results
