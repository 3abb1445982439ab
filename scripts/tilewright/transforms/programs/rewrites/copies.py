"""Nests that copy one array to another: all of it, or all that lies around a box.

Around `for y < h - 2, x < w - 2 { a[w * y + x + w + 1] }` lie the first `w + 1` elements, the last
`w + 1`, and 2 between each row and the next.
"""

from collections.abc import Iterator, Sequence

from tilewright import ir
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import ONE, ZERO, Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.indices.spelling import narrowed
from tilewright.ir.build import Names
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import nested
from tilewright.transforms.programs.common.plain import MOST_MEMBERS, parts_of
from tilewright.transforms.programs.common.written import Written

Region = tuple[Polynomial, Sequence[tuple[Polynomial, Polynomial]]]  # a start; strides and counts


def copies_in(nest: ir.Kernel) -> dict[str, str]:
    """The source of each target, if all that it does is copy elements to the same places."""
    body, found = parts_of(nest)[1], {}
    for stmt in body:
        match stmt:
            case ir.Store(target, index, ir.Load(source, same)) if same == index:
                found[target] = source
    is_plain = len({*found, *found.values()}) == 2 * len(body) and not nest.buffers
    return found if is_plain else {}


def whole(length: Polynomial) -> Region:
    return ZERO, [(ONE, length)]


def around(box: Written, length: Polynomial) -> Iterator[Region]:
    """The box has no holes but those between its rows and its planes."""
    digits = [(stride, box.counts[n]) for stride, n in box.digits]
    needs = [need - 1 for digit in digits for need in digit]
    if not digits or digits[-1][0] != ONE or not all(map(Facts().ensures, needs)):
        raise Illegal("the elements that are copied don't lie in rows")
    first, reach = box.form.without(*box.counters), ONE
    for level, (stride, count) in reversed(list(enumerate(digits))):
        if stride != reach:
            yield first + reach, [*digits[:level], (stride, count - 1), (ONE, stride - reach)]
        reach += stride * (count - 1)
    ends = (ZERO, first), (first + reach, length - first - reach)
    yield from ((start, [(ONE, count)]) for start, count in ends if count != ZERO)


def copying(
    target: str, source: str, type: ir.Scalar, region: Region, like: ir.Kernel, names: Names
) -> ir.Kernel:
    index, steps = region
    offsets = range(1)
    if len(steps) > 1 and not (run := steps[-1][1]).terms and run.constant <= MOST_MEMBERS:
        steps, offsets = steps[:-1], range(run.constant)
    axes = []
    for stride, count in steps:
        counter = names.variable("item", Facts().index_type(count))
        axes.append(ir.For(counter, narrowed(count), (), ir.Binding.ITEMS))
        index += stride * Polynomial.of(counter)
    places = (sum_of(index + offset) for offset in offsets)
    at, name = like.position, names.fresh(f"copy_to_{target}")
    body = tuple(ir.Store(target, it, ir.Load(source, it, type), position=at) for it in places)
    return ir.Kernel(name, "cuda", (), (), nested(axes, body), position=at)
