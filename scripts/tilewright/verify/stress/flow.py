"""Where the values of a kernel's arguments can flow. The order of statements is ignored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from tilewright.ir import (
    Assign,
    Atomic,
    BlockVote,
    Expr,
    For,
    If,
    Kernel,
    Leave,
    Load,
    Select,
    Store,
    Var,
    Warp,
    While,
)
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import expressions, operands, statements


class Flow:
    """Variables and arrays alike are known by their names."""

    def __init__(self, kernel: Kernel) -> None:
        self._body = kernel.body
        self.definitions: dict[str, list[Expr]] = defaultdict(list)
        for stmt in statements(kernel.body):
            match stmt:
                case Assign(target, value):
                    self.definitions[target.name].append(value)
                case Store(array, _, value):
                    self.definitions[array].append(value)
                case Atomic(array=array, index=index, value=value, result=result):
                    self.definitions[array].append(value)
                    if result:
                        self.definitions[result.name].append(
                            Load(array, index, scalar_of(value.type))
                        )
                case Warp(result=Var(name), value=given) | BlockVote(result=Var(name), value=given):
                    self.definitions[name] += [given] if given else []
        self._sources = {
            name: {source for value in values for source in names_in(value)}
            for name, values in self.definitions.items()
        }

    def indexing(self) -> set[str]:
        """What reaches an address, a loop's bound or a lane's number."""
        roots = [expr.index for expr in expressions(self._body) if isinstance(expr, Load)]
        for stmt in statements(self._body):
            match stmt:
                case Store(index=root) | Atomic(index=root) | While(root) | For(count=root):
                    roots.append(root)
                case Warp():
                    roots += filter(None, [stmt.lane, stmt.mask, stmt.width])
        return self.behind(roots)

    def indexed_by_data(self) -> set[str]:
        """The arrays that have an index to which some array's values flow."""
        loads = [it for it in expressions(self._body) if isinstance(it, Load)]
        stores = [it for it in statements(self._body) if isinstance(it, Store | Atomic)]
        read = {it.array for it in loads}
        accesses: list[Load | Store | Atomic] = [*loads, *stores]
        return {it.array for it in accesses if self.behind([it.index]) & read}

    def loop_control(self) -> set[str]:
        """What may decide how long a loop runs."""
        roots = []
        for stmt in statements(self._body):
            match stmt:
                case While(root) | For(count=root):
                    roots.append(root)
                case If(root, then, otherwise):
                    roots += [root] * any(isinstance(s, Leave) for s in (*then, *otherwise))
        return self.behind(roots)

    def behind(self, roots: Iterable[Expr]) -> set[str]:
        return _closure((name for root in roots for name in names_in(root)), self._sources)

    def reached_from(self, names: Iterable[str]) -> set[str]:
        users = defaultdict(set)
        for name, sources in self._sources.items():
            for source in sources:
                users[source].add(name)
        return _closure(names, users)


def names_in(expr: Expr) -> Iterator[str]:
    """Those that give it its value, unlike an index or the condition of a choice."""
    pending = [expr]
    while pending:
        match node := pending.pop():
            case Var(name) | Load(name):
                yield name
            case Select(_, then, otherwise):
                pending += then, otherwise
            case _:
                pending += operands(node)


def _closure(start: Iterable[str], edges: dict[str, set[str]]) -> set[str]:
    found = set(start)
    pending = list(found)
    while pending:
        new = edges.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found
