"""How neighbouring threads go through each array, and what stands in the optimiser's way.

Both are read from the text alone, with no sizes, to be shown by `inspect`.
"""

from collections import defaultdict
from collections.abc import Iterator

from tilewright.analysis.effects import target_of
from tilewright.analysis.indices.polynomial import ZERO, Polynomial, label
from tilewright.drafting.accesses import Access, Accesses, launch_atom
from tilewright.ir import Atomic, Expr, Kernel, LaunchValue, Load, Synchronisation, Var, Warp
from tilewright.ir.walk import expressions_of, operands, statements

_SAME, _BY_THREAD, _BY_DATA = range(3)  # how a value differs between neighbours along x
_MOST_COUNTERS = 16  # that are followed back in one index


class Patterns:
    def __init__(self, kernel: Kernel, accesses: Accesses) -> None:
        self._kernel, self._accesses = kernel, accesses
        self._variation: dict[str, int] = defaultdict(int)
        assignments = [(t, s) for s in statements(kernel.body) if (t := target_of(s))]
        for _ in range(2):  # the second pass carries values round the loops
            for target, stmt in assignments:
                found = [_BY_DATA] if isinstance(stmt, Atomic | Warp) else []
                found += map(self._varies, expressions_of(stmt))
                self._variation[target.name] = max(self._variation[target.name], *found, _SAME)

    def _varies(self, expr: Expr) -> int:
        if isinstance(expr, Var):
            return self._variation[expr.name]
        if isinstance(expr, LaunchValue):
            return _BY_THREAD if expr == LaunchValue("threadIdx", 0) else _SAME
        inner = max(map(self._varies, operands(expr)), default=_SAME)
        return _BY_DATA if isinstance(expr, Load) and inner else inner

    def of(self, array: str, components: int) -> list[str]:
        own = self._accesses.by_array[array]
        return list(dict.fromkeys(self._pattern(access, components) for access in own))

    def _pattern(self, access: Access, components: int) -> str:
        variation = self._varies(access.expression)
        if variation != _BY_THREAD:
            return "indirect" if variation else "broadcast"
        index = self._at_first_trip(access.index)
        stride = sum(
            (index.stride(launch_atom(name, 0)) for name in ("threadIdx", "globalIdx")),
            ZERO,
        )
        if stride == ZERO or stride.moving:
            return "irregular"
        is_contiguous = not stride.terms and abs(stride.constant) == components
        return "contiguous" if is_contiguous else f"stride {stride.text()}"

    def _at_first_trip(self, index: Polynomial) -> Polynomial:
        unknowns = self._accesses.unknowns
        for _ in range(_MOST_COUNTERS):
            counters = [
                atom for atom in index.atoms if atom in unknowns and unknowns[atom].is_counter
            ]
            if not counters:
                break
            last = max(counters, key=lambda atom: int(label(atom)[1:]))  # to be defined
            index = index.where(last, (*unknowns[last].at_least, *unknowns[last].at_most)[0])
        return index

    def obstacles(self) -> list[str]:
        """The first place of each kind."""
        found: dict[str, object] = {}
        for position, text in self._obstacles():
            found.setdefault(text, position)
        return [f"{position}: {text}" for text, position in found.items()]

    def _obstacles(self) -> Iterator[tuple[object, str]]:
        for stmt in statements(self._kernel.body):
            if isinstance(stmt, Synchronisation):
                yield stmt.position, "threads wait for each other, so the block keeps its shape"
            elif isinstance(stmt, Atomic) and stmt.result:
                yield stmt.position, f"the atomics on `{stmt.array}` are made one at a time"
        for loop in self._accesses.uncounted:
            yield loop.position, "a loop has no counter, so nothing in it is staged or reordered"
        arrays = {parameter.name for parameter in self._kernel.parameters}
        for access in self._accesses.found:
            if access.array in arrays and self._varies(access.expression) == _BY_DATA:
                yield access.position, f"`{access.array}` is indexed by data, so it is gathered"
