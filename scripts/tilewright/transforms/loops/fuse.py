"""Makes one loop of two that follow each other, so that they share their loads.

    for j < 9 { s += A[j] }  t = 0;  for k < 9 { t += A[k] * B[k] }
becomes
    t = 0;  for j < 9 { a = A[j]; s += a; t += a * B[j] }
"""

from dataclasses import replace

from tilewright.analysis.accesses import statements_in_context
from tilewright.analysis.dependence import dependence_across, dependence_between
from tilewright.analysis.indices.facts import Facts
from tilewright.ir import Body, For, Kernel, Stmt
from tilewright.ir.build import cast
from tilewright.ir.walk import map_bodies, substitute_in
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import plain_loop, regular_count


def fuse(kernel: Kernel, first: str, second: str, *, regardless: bool = False) -> Kernel:
    """`regardless` skips the tests of dependence. Its answer is only good for costing."""
    one, other = plain_loop(kernel, first), plain_loop(kernel, second)
    if regular_count(one) != regular_count(other):
        raise Illegal(f"the loops over `{first}` and `{second}` differ in length")
    facts = next(f for stmt, _, f in statements_in_context(kernel.body, Facts()) if stmt is one)
    joined = substitute_in(other.body, {second: cast(one.counter, other.counter.type)})
    fused = replace(one, body=one.body + joined)
    if not regardless and (dependence := dependence_across(fused, len(one.body), facts)):
        raise Illegal(f"the second loop must wait for the first to end, because of {dependence}")

    def visit(body: Body) -> Body:
        places = {id(stmt): place for place, stmt in enumerate(body)}
        if id(one) not in places:
            return tuple(map_bodies(stmt, visit) for stmt in body)
        start, end = places[id(one)], places.get(id(other), -1)
        if end <= start:
            raise Illegal(f"the loop over `{second}` does not follow the one over `{first}`")
        before, after = _out_of_the_way(body[start + 1 : end], one, other, regardless)
        return (*body[:start], *before, fused, *after, *body[end + 1 :])

    return replace(kernel, body=visit(kernel.body))


def _out_of_the_way(between: Body, one: For, other: For, regardless: bool) -> tuple[Body, Body]:
    """The statements that go before the first loop, and those that go after the second."""
    before: list[Stmt] = []
    after: list[Stmt] = []
    for stmt in between:
        if not dependence_between((one, *after), (stmt,)):
            before.append(stmt)
        elif not (dependence := dependence_between((stmt,), (other,))):
            after.append(stmt)
        elif regardless:
            before.append(stmt)
        else:
            raise Illegal(f"the code between the loops must stay there, because of {dependence}")
    return tuple(before), tuple(after)
