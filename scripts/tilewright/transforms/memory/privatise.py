"""Lets each block add up its own share of an array that the kernel only adds to atomically.

    atomic counts[bin] += 1
becomes
    together: counts_own = 0;  atomic counts_own[bin] += 1;  together: atomic counts += counts_own

The array may be longer than its configured length, so an addition beyond that goes straight to it.
"""

from dataclasses import replace

from tilewright.analysis.accesses import Access, accesses
from tilewright.analysis.dependence import only_adds
from tilewright.ir import (
    Assign,
    Atomic,
    Binary,
    Binding,
    Body,
    Buffer,
    Collective,
    Const,
    For,
    If,
    Kernel,
    Load,
    Scalar,
    Select,
    Space,
    Store,
)
from tilewright.ir.build import Names, cast, integer, negation, scalar_of, zero
from tilewright.ir.walk import rewrite_each
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import nested, perfect_nest


def privatise(kernel: Kernel, array: str, length: int) -> Kernel:
    group = [access for access in accesses(kernel.body) if access.array == array]
    if not group or not only_adds(group):
        raise Illegal(f"the kernel does more with `{array}` than add to it")
    grid, body = perfect_nest(kernel.body, Binding.BLOCKS, Binding.THREADS, Binding.ITEMS)
    names, type = Names(kernel), group[0].type
    own, element = names.fresh(f"{array}_own"), names.variable(f"{array}_i", Scalar.I32)
    loop, total = For(element, integer(length), (), Binding.ITEMS), Load(own, element, type)
    clear = nested([loop], (Store(own, element, zero(type)),))
    scopes = {access.statement.scope for access in group if isinstance(access.statement, Atomic)}
    add = Atomic("add", array, element, total, scope="system" if "system" in scopes else "device")
    hand_in = nested([loop], (If(Binary("!=", total, zero(type)), (add,)),))
    unproved = {access.index for access in group if not _is_within(access, length)}

    def to_own_copy(stmt: Atomic) -> Body:
        if stmt.array != array:
            return (stmt,)
        if stmt.index in unproved:
            return _where_it_fits(stmt, own, length, names)
        return (replace(stmt, array=own),)

    body = rewrite_each(Atomic, body, to_own_copy)
    return replace(
        kernel,
        body=nested(grid, (Collective(clear), *body, Collective(hand_in))),
        buffers=(*kernel.buffers, Buffer(own, type, Space.SHARED, length)),
    )


def _is_within(access: Access, length: int) -> bool:
    low, high = access.facts.interval(access.form)
    return low >= 0 and high < length


def _where_it_fits(add: Atomic, own: str, length: int, names: Names) -> Body:
    """The copy gets a zero otherwise, so that the usual case runs under no mask."""
    word = Scalar.U64 if scalar_of(add.index.type).size > Scalar.U32.size else Scalar.U32
    index = names.variable(f"{add.array}_index", scalar_of(add.index.type))
    amount = names.variable(f"{add.array}_amount", scalar_of(add.value.type))
    fits = Binary("<", cast(index, word), Const(length, word))
    place, share = (Select(fits, value, zero(scalar_of(value.type))) for value in (index, amount))
    return (
        Assign(index, add.index),
        Assign(amount, add.value),
        replace(add, array=own, index=place, value=share),
        If(negation(fits), (replace(add, index=index, value=amount),)),
    )
