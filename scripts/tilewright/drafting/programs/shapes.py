"""Infers the shapes of a program's arrays from its kernels' accesses and from its copies.

Each launch is looked at as a kernel that has the host's loops and branches around its body, so that
`wave[t]` is seen to reach as far as the number of steps.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from tilewright import ir
from tilewright.analysis.effects import closure, variables_in
from tilewright.analysis.indices.polynomial import Polynomial, label
from tilewright.analysis.indices.subscripts import steps_in
from tilewright.analysis.programs.pointers import allocations_in, array_types, launches_in
from tilewright.drafting.accesses import is_of_launch, launch_atom
from tilewright.drafting.extents import Extents, Shape, among_peers, shape_for
from tilewright.drafting.indices import Indices
from tilewright.drafting.large_sizes import greatest, size
from tilewright.ir.build import wide
from tilewright.ir.walk import rewrite_statements, statements
from tilewright.transforms.normalise.givens import with_defaults
from tilewright.transforms.programs.normalise import normal_form


class ProgramShapes:
    def __init__(self, program: ir.Kernel) -> None:
        grids = (axis for launch in launches_in(program.body) for axis in launch.grid)
        self.in_grids = set[str]().union(*map(variables_in, grids))
        self._program = program = normal_form(program)
        self._scalars = tuple(it for it in program.parameters if not it.is_array)
        self._points = [it for it in statements(program.body) if isinstance(it, ir.Point)]
        self._highest = defaultdict[str, list[Polynomial | None]](list)
        self._steps = defaultdict[str, list[Polynomial]](list)
        self.index_arrays: set[str] = set()  # their values lead to an index that nothing limits
        self.divisors: set[str] = set()
        for launch in (None, *launches_in(program.body)):
            self._note(launch)

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        """In elements of the declared type. An array whose extent is not known is left out."""
        found = {p.name: self._shape(p) for p in self._program.parameters if p.is_array}
        known = among_peers({name: shape for name, shape in found.items() if shape})
        named = {label(atom) for shape in known.values() for axis in shape for atom in axis.atoms}
        passed = (
            it for launch in launches_in(self._program.body) for it in launch.kernel.parameters
        )
        if {it.name for it in passed if it in self._scalars and it.type.is_integer} <= named:
            return known
        # A kernel takes a size that no shape has, which an index that we lost may depend on.
        return {name: shape for name, shape in known.items() if not self.is_doubtful(name)}

    @cached_property
    def degree(self) -> int:
        """How many sizes are multiplied in the length of the largest array."""
        counts = (self._form(it.count) for it in allocations_in(self._program.body).values())
        degrees = [sum(axis.degree for axis in shape) for shape in self.shapes.values()]
        return max([*degrees, *(count.degree for count in counts if count is not None)], default=1)

    def is_doubtful(self, array: str) -> bool:
        """Whether it has an access that its shape does not take into account."""
        return None in self._highest[array]

    def _shape(self, array: ir.Parameter) -> Shape | None:
        if not self._highest[array.name]:
            return (Polynomial.of(1),)
        known = [it for it in self._highest[array.name] if it is not None]
        if known and greatest(known) is None:  # Their sum is at least as large as each.
            known = [sum(_unsurpassed(known), Polynomial.of(0))]
        steps = self._steps[array.name]  # A diagonal's, `n + 1`, is no row's length.
        return shape_for(array, known, [it for it in steps if it - 1 not in steps or not it.terms])

    def _arrays(self, name: str) -> set[str]:
        return closure([name], lambda one: (it.array for it in self._points if it.pointer == one))

    def _note(self, launch: ir.LaunchKernel | None) -> None:
        """Without a launch, what the host code itself reaches."""
        kernel = self._in_host_code(launch)
        widths = enumerate(launch.block if launch else ())
        extents = Extents(
            kernel, block={n: int(it.value) for n, it in widths if isinstance(it, ir.Const)}
        )
        sizes = self._launch_sizes(launch) if launch else {}
        for name in array_types(self._program).keys() & extents.highest.keys():
            highest = [_resolved(it, sizes) for it in extents.highest[name]]
            steps = (
                _resolved(it, sizes)
                for it in steps_in(a.index for a in extents.accesses.by_array[name])
            )
            known_steps = [step for step in steps if step is not None]
            for array in self._arrays(name):
                self._highest[array] += highest
                self._steps[array] += known_steps
        indices = Indices(kernel, extents)
        self.index_arrays.update(*map(self._arrays, indices.unbounded))
        self.divisors.update(*map(self._arrays, indices.divisors))

    def _in_host_code(self, launch: ir.LaunchKernel | None) -> ir.Kernel:
        own = launch.kernel if launch else replace(self._program, body=())
        own = with_defaults(own, {it.name for it in own.parameters if it.default})

        def spelt_out(stmt: ir.Stmt) -> ir.Body:
            if stmt is launch:
                return own.body
            if isinstance(stmt, ir.Memcpy | ir.Memset) and not launch:
                ends = (stmt.target, stmt.source) if isinstance(stmt, ir.Memcpy) else (stmt.target,)
                last = wide("-", stmt.count, 1)
                return tuple(ir.Store(it.array, wide("+", it.index, last), last) for it in ends)
            return () if isinstance(stmt, ir.HostOnly) else (stmt,)

        arrays = tuple(it for it in own.parameters if it.is_array)
        body = rewrite_statements(self._program.body, spelt_out)
        return replace(own, parameters=arrays + self._scalars, body=body, is_program=False)

    def _launch_sizes(self, launch: ir.LaunchKernel) -> dict[ir.Expr, Polynomial | None]:
        """Where no guard says otherwise, `n / 16` blocks of 16 are meant to cover just `n`."""
        found: dict[ir.Expr, Polynomial | None] = {}
        for axis, (grid, block) in enumerate(zip(launch.grid, launch.block, strict=True)):
            blocks, width = self._form(grid), self._form(block)
            threads = None if blocks is None or width is None else blocks * width
            match _uncast(grid):
                case ir.Binary("/", count, divisor) if self._form(divisor) == width:
                    threads = self._form(count)
                    if threads is not None and width is not None and threads.constant > 0:
                        threads = threads - (width - 1)
            for name, value in (("gridDim", blocks), ("blockDim", width), ("threads", threads)):
                found[launch_atom(name, axis)] = value
        return found

    def _form(self, expr: ir.Expr) -> Polynomial | None:
        match _uncast(expr):
            case ir.Const(int() as value):
                return Polynomial.of(value)
            case ir.Var(name) if any(
                it.name == name and it.type.is_integer for it in self._scalars
            ):
                return Polynomial.of(size(name))
            case ir.Binary("+" | "-" | "*" as op, left, right):
                a, b = self._form(left), self._form(right)
                if a is not None and b is not None:
                    return a + b if op == "+" else a - b if op == "-" else a * b
        return None


def _uncast(expr: ir.Expr) -> ir.Expr:
    return _uncast(expr.operand) if isinstance(expr, ir.Cast) else expr


def _resolved(
    value: Polynomial | None, sizes: Mapping[ir.Expr, Polynomial | None]
) -> Polynomial | None:
    """In terms of the program's arguments alone."""
    for atom, known in sizes.items():
        if value is not None and known is not None:
            value = value.where(atom, known)
    return None if value is None or value.moving or is_of_launch(value) else value


def _unsurpassed(values: list[Polynomial]) -> list[Polynomial]:
    distinct = list(dict.fromkeys(values))
    return [a for a in distinct if not any(b != a and greatest([a, b]) == b for b in distinct)]
