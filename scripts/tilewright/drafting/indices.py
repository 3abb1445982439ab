"""Which integer arrays hold indices, and how large those may be."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tilewright.analysis.effects import arrays_in, assigned, closure, target_of, variables_in
from tilewright.analysis.indices.polynomial import Polynomial, label
from tilewright.drafting.accesses import Access, Accesses, Unknown
from tilewright.drafting.bounds import Bounds
from tilewright.drafting.extents import Extents
from tilewright.drafting.large_sizes import size
from tilewright.ir import Atomic, Binary, Expr, Kernel, Scalar, Store, While
from tilewright.ir.walk import expressions, expressions_of, statements

_CEILING = "ceiling of "


@dataclass(frozen=True)
class Use:
    """With values below `c`, an access reaches the index `stride * c + rest` of `array`."""

    array: str
    stride: Polynomial
    rest: Polynomial


class Indices:
    def __init__(self, kernel: Kernel, extents: Extents) -> None:
        self._kernel, self._extents = kernel, extents
        self._integers = {p.name for p in kernel.parameters if p.is_array and p.type.is_integer}

    @cached_property
    def unbounded(self) -> set[str]:
        """The arrays whose values lead to an index that nothing in the kernel limits."""
        return self._behind(*(access.expression for access in self._open_accesses))

    @cached_property
    def loop_ends(self) -> set[str]:
        loops = (it for it in statements(self._kernel.body) if isinstance(it, While))
        return self._behind(*(loop.condition for loop in loops))

    @cached_property
    def divisors(self) -> set[str]:
        operations = (it for it in expressions(self._kernel.body) if isinstance(it, Binary))
        quotients = (it for it in operations if it.op in ("/", "%") and _is_whole(it))
        return self._behind(*(it.right for it in quotients))

    @cached_property
    def uses(self) -> dict[str, list[Use]]:
        """For each of `unbounded` that serves as the one unknown of some index."""
        found = defaultdict(list)
        for indices, use in self._uses() if self.unbounded else ():
            found[indices].append(use)
        return dict(found)

    def _uses(self) -> Iterator[tuple[str, Use]]:
        ceilings = {name: Polynomial.of(size(_CEILING + name)) for name in self.unbounded}
        accesses = Accesses(self._kernel, self._extents.accesses.block, ceilings)
        # A loaded value goes first, so that it can be the limit of a counter.
        unknowns = sorted(accesses.unknowns.items(), key=lambda it: not _is_loaded(it[1]))
        bounds = Bounds(dict(unknowns))
        for access in dict.fromkeys(accesses.found):
            highest = bounds.highest(access.index, access.guards)
            atoms = [a for a in highest.atoms if label(a).startswith(_CEILING)] if highest else []
            if highest and len(atoms) == 1 and atoms[0] not in highest.stride(atoms[0]).atoms:
                use = Use(access.array, highest.stride(atoms[0]), highest.without(atoms[0]))
                yield label(atoms[0]).removeprefix(_CEILING), use

    @property
    def _open_accesses(self) -> Iterator[Access]:
        for array, highest in self._extents.highest.items():
            accesses = dict.fromkeys(self._extents.accesses.by_array[array])
            yield from (access for access, it in zip(accesses, highest, strict=True) if it is None)

    def _behind(self, *values: Expr) -> set[str]:
        start = [name for value in values for name in _names_in(value)]
        return closure(start, lambda name: self._sources.get(name, ())) & self._integers

    @cached_property
    def _sources(self) -> dict[str, set[str]]:
        """What flows into each variable and array, wherever in the kernel that happens."""
        sources = defaultdict[str, set[str]](set)
        for stmt in statements(self._kernel.body):
            if isinstance(stmt, Store | Atomic):
                sources[stmt.array] |= _names_in(stmt.value)
            if isinstance(stmt, While):
                for counter in assigned(stmt.body).keys() & variables_in(stmt.condition):
                    sources[counter] |= _names_in(stmt.condition)
            elif target := target_of(stmt):
                sources[target.name].update(*map(_names_in, expressions_of(stmt)))
                sources[target.name] |= {stmt.array} if isinstance(stmt, Atomic) else set()
        return sources


def _is_loaded(unknown: Unknown) -> bool:
    limits = (*unknown.at_least, *unknown.at_most)
    return bool(unknown.at_most) and not unknown.is_counter and not any(it.moving for it in limits)


def _names_in(value: Expr) -> set[str]:
    return variables_in(value) | arrays_in(value)


def _is_whole(operation: Binary) -> bool:
    return isinstance(operation.type, Scalar) and operation.type.is_integer
