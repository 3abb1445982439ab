"""Fills, loads and compares an array of mixed structs member by member. Padding doesn't count."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from tilewright.diagnostics import ConfigError
from tilewright.emulator.memory import Array
from tilewright.ir import Member, Parameter, Scalar
from tilewright.ir.structs import holds_records, layout, record_size
from tilewright.problem.spec import Tolerance
from tilewright.verify.cases import Output, bits
from tilewright.verify.compare import wrong_output
from tilewright.verify.tolerance import Allowance, allowance_for


def _bytes_of(member: Member, words: Array, parameter: Parameter) -> Array:
    """A view, with a row for each record."""
    rows = words.reshape(-1).view(np.uint8).reshape(-1, record_size(parameter))
    return rows[:, member.offset : member.offset + member.count * member.type.size]


def _values_of(member: Member, words: Array, parameter: Parameter) -> Array:
    values = _bytes_of(member, words, parameter).copy().view(member.type.value)
    return values if member.count > 1 else values.reshape(-1)


def _mask_of(member: Member, mask: Array, parameter: Parameter) -> Array:
    """From a mask of words to one of the member's values."""
    by_byte = np.repeat(mask.reshape(-1), parameter.type.size)
    own: Array = _bytes_of(member, by_byte, parameter).copy().view(f"u{member.type.size}") != 0
    return own if member.count > 1 else own.reshape(-1)


def by_member(parameter: Parameter, words: Array, mask: Array) -> Iterator[tuple[Array, Array]]:
    """Each member's values, and which of them lie in the words of `mask`."""
    for member in parameter.members:
        yield _values_of(member, words, parameter), _mask_of(member, mask, parameter)


def parts_of(parameter: Parameter, array: Array) -> list[Array]:
    """The flat values of each member, or of the whole of an array that has none."""
    members = [_values_of(member, array, parameter) for member in parameter.members]
    return [part.reshape(-1) for part in members or [array]]


def put_parts(parameter: Parameter, array: Array, parts: list[Array]) -> None:
    """The reverse of `parts_of`."""
    if not parameter.members:
        array[...] = parts[0].reshape(array.shape)
    for member, part in zip(parameter.members, parts, strict=False):
        target = _bytes_of(member, array, parameter)
        target[...] = part.view(np.uint8).reshape(target.shape)


def mask_of_words(parameter: Parameter, like: Array, masks: list[Array]) -> Array:
    """From a mask for each of `parts_of` to one of the elements in which any is set."""
    words, pairs = np.zeros_like(like), zip(parts_of(parameter, like), masks, strict=True)
    ones = [(-mask.astype(f"i{part.itemsize}")).view(part.dtype) for part, mask in pairs]
    put_parts(parameter, words, ones)
    found: Array = (bits(words) != 0).reshape(like.shape)
    return found


def fill_members(
    words: Array, parameter: Parameter, fill: Callable[[Parameter, Array], Array]
) -> None:
    """`fill` draws one long run for each type, so that members differ from each other."""
    words[...] = 0
    records = words.nbytes // record_size(parameter)
    for kind in dict.fromkeys(member.type for member in parameter.members):
        members = [member for member in parameter.members if member.type is kind]
        drawn_as = Scalar.I64 if kind is Scalar.BOOL else kind
        flat = np.empty(records * sum(member.count for member in members), drawn_as.value)
        fill(replace(parameter, type=drawn_as, members=()), flat)
        flat = (flat % 2).astype(bool) if kind is Scalar.BOOL else flat
        for member in members:
            own, flat = flat[: records * member.count], flat[records * member.count :]
            target = _bytes_of(member, words, parameter)
            target[...] = own.view(np.uint8).reshape(target.shape)


def as_words(records: Array, parameter: Parameter, shape: tuple[int, ...], subject: str) -> Array:
    """The contents of a file, which must have the struct's layout."""
    if not holds_records(records.dtype, parameter):
        raise ConfigError(
            f"{subject} holds {records.dtype}, but the kernel takes {layout(parameter)}",
            hint="Make the dtype with `align=True`.",
        )
    words = np.ascontiguousarray(records).reshape(-1).view(parameter.type.value)
    if words.size != np.prod(shape):
        wanted = np.prod(shape) // parameter.components
        raise ConfigError(f"{subject} has the shape {records.shape}, not {wanted} elements")
    return words.reshape(shape)


def wrong_members(
    parameter: Parameter,
    got: Array,
    before: Array,
    output: Output,
    *,
    only: Array | None,
    is_sample: bool,
) -> str | None:
    """As `wrong_output`. Integers are exact, and a configured tolerance is for the floats."""
    given = output.allowance
    for member in parameter.members:
        have, old, want = (_values_of(member, a, parameter) for a in (got, before, output.values))
        written = _mask_of(member, output.written, parameter)
        allowance = Allowance(0.0, 0.0, given.outliers)
        if member.type.is_float:
            default = allowance_for(Tolerance(outliers=given.outliers), want, written)
            allowance = given if given.is_configured else default
        name = f"{parameter.name}.{member.name}".rstrip(".")
        mask = None if only is None else _mask_of(member, only, parameter)
        wanted = Output(want, written, allowance)
        if complaint := wrong_output(name, have, old, wanted, only=mask, is_sample=is_sample):
            return complaint
    return None
