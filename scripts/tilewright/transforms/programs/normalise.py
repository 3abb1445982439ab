"""Brings a program to the form that its other transforms expect. It assumes nothing of the sizes.

    left = n - k - 1;  scale<<<(left + 255) / 256, 256>>>(a + k, 2.0f, left)

becomes a launch of a kernel of its own, which speaks of the program's arrays and variables:

    scale<<<(n - k + 254) / 256, 256>>>(a, k, n)   with   if (i < n - k - 1) a[k + i] *= 2.0f

So two launches that name the same array or size mean the same by it. There are no jumps, a pointer
that can only name one array has that array's name, and copies on the device are launches too.
"""

from collections.abc import Mapping
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import arrays_in, assigned, closure, touched_arrays, variables_in
from tilewright.analysis.indices.facts import is_integer
from tilewright.analysis.programs.pointers import Pointers, array_types, on_host, pointers_at
from tilewright.ir.build import Names, cast, integer, scalar_of, scaled, wide
from tilewright.ir.walk import (
    bodies_of,
    defined_by,
    expressions,
    expressions_of,
    map_bodies,
    map_expressions,
    rewrite,
    rewrite_each,
    statements,
    subexpressions,
    substitute,
    substitute_in,
)
from tilewright.transforms.nests import redirect, renamed
from tilewright.transforms.normalise.jumps import remove_jumps
from tilewright.transforms.simplify.propagation import MAX_CARRIED_NODES, without_dead_code

COPY_THREADS = 256
ONE = integer(1)


def normal_form(program: ir.Kernel, fixed: Mapping[str, int] | None = None) -> ir.Kernel:
    """The integer arguments in `fixed` become constants."""
    types = {parameter.name: parameter.type for parameter in program.parameters}
    values: dict[str, ir.Expr] = {n: ir.Const(v, types[n]) for n, v in (fixed or {}).items()}
    program = remove_jumps(program)
    program = replace(program, body=_resolved(_propagated(program.body, values)))
    return replace(program, body=without_dead_code(_Closing(program).block(program.body)))


def names_in(program: ir.Kernel) -> Names:
    """Hands out names that neither the host code nor any of its kernels uses."""
    names = Names(program)
    names.taken |= array_types(program).keys()
    for stmt in statements(program.body):
        if isinstance(stmt, ir.LaunchKernel):
            names.taken |= {stmt.kernel.name, *Names(stmt.kernel).taken}
    return names


def closed_launch(program: ir.Kernel, launch: ir.LaunchKernel) -> ir.LaunchKernel:
    """Gives a kernel that speaks of the program's names the parameters and arguments for them."""
    kernel, types = launch.kernel, array_types(program)
    body = kernel.body + (kernel.on_gpu.body if kernel.on_gpu else ())
    own = {variable.name for variable in map(defined_by, statements(body)) if variable}
    sizes = (
        node
        for expr in expressions_of(replace(launch, arguments=()))
        for node in subexpressions(expr)
    )
    read = {e.name: e for e in (*expressions(body), *sizes) if isinstance(e, ir.Var)}
    given = {parameter.name: parameter for parameter in program.parameters}
    arrays = touched_arrays(body) - {buffer.name for buffer in kernel.buffers}
    arguments: dict[ir.Parameter, ir.Expr] = {}
    for name in (name for name in types if name in arrays):
        default = given[name].default if name in given else ()
        array = ir.Parameter(name, types[name], is_array=True, default=default)
        arguments[array] = ir.Address(name, integer(0), types[name])
    for name in sorted(read.keys() - own):
        type = scalar_of(read[name].type)
        default = given[name].default if name in given else ()
        arguments[ir.Parameter(name, type, default=default)] = read[name]
    if on_gpu := kernel.on_gpu:
        on_gpu = replace(on_gpu, name=kernel.name, parameters=tuple(arguments))
    kernel = replace(kernel, parameters=tuple(arguments), on_gpu=on_gpu)
    return replace(launch, kernel=kernel, arguments=tuple(arguments.values()))


def _propagated(body: ir.Body, values: dict[str, ir.Expr]) -> ir.Body:
    """Writes integers and constants in terms of the arguments and of the variables that change."""

    def forget(names: set[str]) -> None:
        for name in [n for n, it in values.items() if n in names or names & variables_in(it)]:
            del values[name]

    result = []
    for stmt in body:
        changing = set(assigned((stmt,)))
        if isinstance(stmt, ir.While):
            forget(changing)
        stmt = map_expressions(stmt, lambda expr: rewrite(substitute(expr, values), _as_extreme))
        result.append(map_bodies(stmt, lambda inner: _propagated(inner, dict(values))))
        forget(changing)
        if isinstance(stmt, ir.Assign) and _is_plain(stmt.value):
            values[stmt.target.name] = stmt.value
            forget(changing & variables_in(stmt.value))
    return tuple(result)


def _as_extreme(expr: ir.Expr) -> ir.Expr:
    """A grid of `n < 1024 ? n : 1024` blocks follows the sizes only when it is spelt as `min`."""
    match expr:
        case ir.Select(ir.Binary("<" | "<=" | ">" | ">=" as op, left, right), then, otherwise):
            if is_integer(expr) and {then, otherwise} == {left, right}:
                is_least = (then == left) == op.startswith("<")
                return ir.Call("min" if is_least else "max", (then, otherwise), expr.type)
    return expr


def _is_plain(expr: ir.Expr) -> bool:
    """Whether a kernel may as well work it out itself."""
    if isinstance(expr, ir.Const | ir.Var):
        return True
    nodes = list(subexpressions(expr))
    has_floats = any(isinstance(node.type, ir.Scalar) and node.type.is_float for node in nodes)
    return len(nodes) <= MAX_CARRIED_NODES and not has_floats and not arrays_in(expr)


def _resolved(body: ir.Body) -> ir.Body:
    at = pointers_at(body)

    def statement(stmt: ir.Stmt) -> ir.Stmt:
        def only(name: str) -> str:
            arrays = at.get(id(stmt), Pointers()).arrays(name)
            return arrays.pop() if len(arrays) == 1 else name

        if isinstance(stmt, ir.Point | ir.Free):
            return replace(stmt, array=only(stmt.array))
        (own,) = redirect((map_bodies(stmt, lambda _: ()),), lambda a, index: (only(a), index))
        inner = iter([tuple(map(statement, block)) for block in bodies_of(stmt)])
        return map_bodies(own, lambda _: next(inner))

    return _without_idle_pointers(tuple(map(statement, body)))


def _without_idle_pointers(body: ir.Body) -> ir.Body:
    points = [stmt for stmt in statements(body) if isinstance(stmt, ir.Point)]
    named = touched_arrays(body) | {s.array for s in statements(body) if isinstance(s, ir.Free)}
    needed = closure(named, lambda name: (it.array for it in points if it.pointer == name))
    return rewrite_each(ir.Point, body, lambda stmt: (stmt,) * (stmt.pointer in needed))


class _Closing:
    def __init__(self, program: ir.Kernel) -> None:
        self.program, self.pointers = program, pointers_at(program.body)
        self.host_names = Names(program).taken | array_types(program).keys()
        self.names, self.sites = names_in(program), Names((), separator="_")

    def block(self, body: ir.Body) -> ir.Body:
        return tuple(new for stmt in body for new in self.statement(stmt))

    def statement(self, stmt: ir.Stmt) -> ir.Body:
        if isinstance(stmt, ir.Memcpy | ir.Memset):
            names = [it.array for it in expressions_of(stmt) if isinstance(it, ir.Address)]
            arrays = set[str]().union(*map(self.pointers[id(stmt)].arrays, names))
            stmt = stmt if on_host(self.program.body, arrays) else _as_launch(stmt)
        return (
            self.launch(stmt)
            if isinstance(stmt, ir.LaunchKernel)
            else (map_bodies(stmt, self.block),)
        )

    def launch(self, launch: ir.LaunchKernel) -> ir.Body:
        before: list[ir.Stmt] = []

        def plain(expr: ir.Expr, wish: str = "blocks") -> ir.Expr:
            if isinstance(expr, ir.Address):
                return replace(expr, index=plain(expr.index, f"{expr.array}_start"))
            # A kernel's sizes can't follow a choice, but they can be its outcome.
            is_chosen = wish == "blocks" and any(
                isinstance(it, ir.Select) for it in subexpressions(expr)
            )
            if _is_plain(expr) and not is_chosen:
                return expr
            held = self.names.variable(f"{wish}_value", expr.type)
            before.append(ir.Assign(held, expr, position=launch.position))
            self.host_names.add(held.name)
            return held

        pairs = zip(launch.kernel.parameters, launch.arguments, strict=True)
        given = {parameter.name: plain(value, parameter.name) for parameter, value in pairs}
        sizes = map_expressions(replace(launch, arguments=()), plain)
        assert isinstance(sizes, ir.LaunchKernel)
        kernel = replace(
            self.instance(launch.kernel, given), name=self.sites.fresh(launch.kernel.name)
        )
        return *before, closed_launch(self.program, replace(sizes, kernel=kernel))

    def instance(self, kernel: ir.Kernel, given: Mapping[str, ir.Expr]) -> ir.Kernel:
        own = {v.name: v for v in map(defined_by, statements(kernel.body)) if v}
        clashes = self.host_names & {*own, *(buffer.name for buffer in kernel.buffers)}
        fresh = {name: self.names.fresh(name) for name in sorted(clashes)}

        def move(array: str, index: ir.Expr) -> tuple[str, ir.Expr]:
            if not isinstance(start := given.get(array), ir.Address):
                return fresh.get(array, array), index
            is_whole = isinstance(start.index, ir.Const) and not start.index.value
            return start.array, index if is_whole else wide("+", start.index, index)

        body = renamed(kernel.body, {n: replace(own[n], name=fresh[n]) for n in fresh if n in own})
        # The host's names must not meet the kernel's parameters, so those make way first.
        numbers = {f" {n}": it for n, it in given.items() if not isinstance(it, ir.Address)}
        body = substitute_in(body, {n[1:]: ir.Var(n, it.type) for n, it in numbers.items()})
        return ir.Kernel(
            kernel.name,
            kernel.language,
            (),
            tuple(replace(it, name=fresh.get(it.name, it.name)) for it in kernel.buffers),
            substitute_in(redirect(body, move), numbers),
            on_gpu=kernel.on_gpu and self.instance(kernel.on_gpu, given),
            position=kernel.position,
        )


def _as_launch(stmt: ir.Memcpy | ir.Memset) -> ir.LaunchKernel:
    type, at = stmt.target.type, stmt.position
    item, count = ir.Var("item", ir.Scalar.I64), ir.Var("count", ir.Scalar.I64)
    is_copy = isinstance(stmt, ir.Memcpy)
    value = ir.Load("source", item, type) if is_copy else ir.Var("source", type)
    place = scaled(ir.LaunchValue("blockIdx", 0), COPY_THREADS, ir.LaunchValue("threadIdx", 0))
    store = ir.Store("target", item, value, position=at)
    body = ir.Assign(item, place), ir.If(wide("<", item, count), (store,), position=at)
    parameters = (
        ir.Parameter("target", type, is_array=True),
        ir.Parameter("source", type, is_array=is_copy),
        ir.Parameter("count", ir.Scalar.I64),
    )
    name = f"{'copy_to' if is_copy else 'fill'}_{stmt.target.array}"
    target, source, _ = expressions_of(stmt)
    return ir.LaunchKernel(
        ir.Kernel(name, "cuda", parameters, (), body, position=at),
        (wide("/", wide("+", stmt.count, COPY_THREADS - 1), COPY_THREADS), ONE, ONE),
        (integer(COPY_THREADS), ONE, ONE),
        integer(0),
        (target, source, cast(stmt.count, ir.Scalar.I64)),
        position=at,
    )
