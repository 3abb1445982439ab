"""Each array's shape, offset and contents: what the host gives it, or what the kernel needs."""

import math
from collections.abc import Collection

from tilewright.analysis.effects import touched_arrays, written_arrays
from tilewright.drafting.accesses import is_of_launch
from tilewright.drafting.hosted.formulas import Formulas
from tilewright.drafting.hosted.sizes import Sizes, product, rounded_up
from tilewright.drafting.indices import Indices
from tilewright.drafting.outline import ArrayOutline
from tilewright.frontend.host.launches import Allocation
from tilewright.frontend.host.terms import Span, Term, apply, span_of, value_of
from tilewright.ir import Parameter
from tilewright.transforms.normalise.givens import tested_for_null

_LONGEST_EXAMPLE_LOOP = 64  # trips, where random values stand in for the ends of rows
_WRAPPED = 2**31  # So large a need comes of an unsigned bound that went below zero.


class Arrays:
    def __init__(
        self, sizes: Sizes, formulas: Formulas, indices: Indices, declared: Collection[str]
    ) -> None:
        self._sizes, self._formulas, self._indices = sizes, formulas, indices
        kernel, self._declared = sizes.kernel, declared
        self._arrays = {p.name: p for p in kernel.parameters if p.is_array}
        self._written = written_arrays(kernel.body)
        unused = self._arrays.keys() - touched_arrays(kernel.body)
        self._may_be_null = tested_for_null(kernel) | unused
        self._shapes = {name: self._shape(it) for name, it in self._arrays.items()}

    def outlines(self) -> dict[str, ArrayOutline]:
        return {name: self._outline(it) for name, it in self._arrays.items()}

    def _outline(self, array: Parameter) -> ArrayOutline:
        given, text = self._sizes.given(array), self._formulas.text
        if isinstance(given, Allocation) and given.is_null and array.name in self._may_be_null:
            return ArrayOutline(is_absent=True)
        values, note = self._values(array)
        if array.name in self._declared:
            return ArrayOutline(self._sizes.extents.shapes[array.name], values=values, note=note)
        shape = list(map(text, self._shapes[array.name]))
        allocated = self._sizes.value(self._sizes.allocated(array)[0])
        if 0 < (allocated or 0) < self._least(array):
            note = f"The host code allocates {allocated:,}, which looks too few. {note}".strip()
        offset = text(self._offset(array) or None)
        return ArrayOutline(shape * all(shape), offset, values=values, note=note)

    def _offset(self, array: Parameter) -> Term:
        length, offset = self._sizes.allocated(array)
        is_inside = 0 < (self._sizes.value(offset) or 0) < (self._sizes.value(length) or 0)
        return offset if offset and is_inside and not array.origin.startswith("::") else 0

    def _elements(self, array: Parameter, numbers: Term | None) -> Term | None:
        return apply("+", rounded_up(numbers, array.components), self._offset(array))

    def _least(self, array: Parameter) -> int:
        need = self._sizes.value(self._elements(array, self._sizes.sure_need(array.name))) or 1
        return need if need < _WRAPPED else 1

    def _shape(self, array: Parameter) -> list[Term | None]:
        """The kernel's shape has its axes and holds at every size, so it wins a tie."""
        sizes, is_open = self._sizes, self._formulas.is_of_arguments
        inferred = [sizes.term(it) for it in sizes.extents.inferred.get(array.name, ())]
        if self._offset(array) or not all((sizes.value(it) or 0) > 0 for it in inferred):
            inferred = []
        is_tidy = bool(inferred) and not any(map(is_of_launch, sizes.extents.inferred[array.name]))
        inferred = inferred or [self._elements(array, sizes.whole_need(array.name))]
        length, count = sizes.allocated(array)[0], product(inferred)
        is_sound = count is not None and (sizes.value(count) or 0) >= self._least(array)
        if length is None or (sizes.value(length) or 0) <= 0:
            return inferred * is_sound
        if (sizes.value(length) or 0) < self._least(array):
            return inferred if is_sound else [self._elements(array, sizes.sure_need(array.name))]
        is_alike = is_tidy and sizes.value(count) == sizes.value(length)
        is_more_general = is_open(count or 0) and not is_open(length)
        is_within = (sizes.value(count) or 0) <= (sizes.value(length) or 0)
        return inferred if is_sound and (is_alike or (is_more_general and is_within)) else [length]

    def _values(self, array: Parameter) -> tuple[tuple[str, ...], str]:
        """A range or the one value of a fill, with a note."""
        given, text = self._sizes.given(array), self._formulas.text
        span = given.span if isinstance(given, Allocation) else span_of(given)
        ceiling = self._ceiling(array)
        if span and not array.members and (own := self._as_filled(array, span, ceiling)):
            return own, ""
        if ceiling is None:
            return (), ""
        if array.name in self._indices.loop_ends:
            note = "Example values, which end loops. `file: NAME.npy` gives your own."
            return ("0", text(apply("min", ceiling, _LONGEST_EXAMPLE_LOOP))), note
        return ("0", text(ceiling)), "Random indices. `file: NAME.npy` gives your own."

    def _as_filled(self, array: Parameter, span: Span, ceiling: Term | None) -> tuple[str, ...]:
        """One value throughout would test little, so it is taken only where it may matter."""
        low, high = (value_of(end, self._sizes.examples) for end in span)
        if low is None or high is None or not -math.inf < low <= high < math.inf:
            return ()
        if array.type.is_float:
            ends = f"{low:.4g}", f"{high:.4g}"
            return ends if ends[0] != ends[1] and ends != ("-1", "1") else ()
        if isinstance(low, float) or isinstance(high, float):
            return ()
        text, (least, greatest) = self._formulas.text, array.type.limits
        if low == high:
            matters = array.name in self._indices.unbounded | self._written
            is_held = least <= low <= greatest
            return (text(span[0]) if is_held else str(low & greatest),) * matters
        if ceiling is not None and not 0 <= low <= high < (self._sizes.value(ceiling) or 0):
            return ()
        if not least <= low <= high <= greatest:
            return (str(max(low, least)), str(min(high, greatest) + 1)) * (low < greatest)
        return text(span[0]), text(apply("+", span[1], 1))

    def _ceiling(self, indices: Parameter) -> Term | None:
        """What the values must stay below, for each array that they index to be long enough."""
        sizes, limits = self._sizes, []
        for use in self._indices.uses.get(indices.name, ()):
            room = apply("-", self._numbers_in(use.array), sizes.term(use.rest + 1))
            limits.append(apply("/", room, sizes.term(use.stride)))
        least = min(limits, key=lambda it: sizes.value(it) or 0, default=None)
        if (value := sizes.value(least) or 0) <= 0:
            return None
        return least if value <= indices.type.limits[1] else indices.type.limits[1] + 1

    def _numbers_in(self, name: str) -> Term | None:
        """From its pointer on."""
        if (array := self._arrays.get(name)) is None:
            return next(it.size for it in self._sizes.kernel.buffers if it.name == name)
        count = product(self._shapes[name]) if self._shapes[name] else None
        return apply("*", apply("-", count, self._offset(array)), array.components)
