"""Steps that rewrite a program across its launches, and those that are worth offering for one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations

from tilewright import ir
from tilewright.ir.walk import bodies_of, contains, expressions, statements
from tilewright.schedule.steps.common import Step
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.common.totals import totals_in
from tilewright.transforms.programs.common.uses import linked, uses
from tilewright.transforms.programs.common.view import View
from tilewright.transforms.programs.deferral.host import defer_updates, sites_to_defer
from tilewright.transforms.programs.rewrites.copies import copies_in
from tilewright.transforms.programs.rewrites.distribute import distribute
from tilewright.transforms.programs.rewrites.fuse import fuse
from tilewright.transforms.programs.rewrites.in_place import recompute_in_place, updates_of
from tilewright.transforms.programs.rewrites.layout import separate_members
from tilewright.transforms.programs.rewrites.recompute import recompute
from tilewright.transforms.programs.rewrites.swap import swap_pointers

MOST_PASSED = 3  # launches between two whose fusion is offered
DEFERRED_TRIPS = 32


class _Rewrite(ABC):
    def apply(self, kernel: ir.Kernel, problem: ir.Problem) -> ir.Kernel:
        return self.rewritten(View(kernel, problem))

    @abstractmethod
    def rewritten(self, view: View) -> ir.Kernel: ...


class DistributeLaunch(_Rewrite, Step):
    change = "Gave each edge that {site:site} works on a launch of its own."
    summary = "Give each edge that {site} works on a launch of its own."

    site: str

    def rewritten(self, view: View) -> ir.Kernel:
        return distribute(view, self.site)


class SwapPointers(_Rewrite, Step):
    change = "Swapped two pointers in place of {site:site}, so that nothing is copied."
    summary = "Swap two pointers in place of {site}."

    site: str

    def rewritten(self, view: View) -> ir.Kernel:
        return swap_pointers(view, self.site)


class SeparateMembers(_Rewrite, Step):
    change = (
        "Gave each member of {array:array} an array of its own, so that like members lie side by "
        "side."
    )
    summary = "Give each member of {array} an array of its own."

    array: str

    def rewritten(self, view: View) -> ir.Kernel:
        return separate_members(view, self.array)


class Recompute(_Rewrite, Step):
    change = (
        "Computed the elements of {arrays:array} in the launches that read them, in place of "
        "loading them."
    )
    summary = "Compute the elements of {arrays} in the launches that read them."

    arrays: tuple[str, ...]

    def rewritten(self, view: View) -> ir.Kernel:
        return recompute(view, self.arrays)


class RecomputeInPlace(_Rewrite, Step):
    change = (
        "Computed the elements of {arrays:array} in the update that reads them, which now writes "
        "to a second array."
    )
    summary = "Compute the elements of {arrays} in the update that reads them, on swapped arrays."

    arrays: tuple[str, ...]

    def rewritten(self, view: View) -> ir.Kernel:
        return recompute_in_place(view, self.arrays)


class FuseLaunches(_Rewrite, Step):
    change = "Fused {second:site} into {first:site}."
    summary = "Fuse {second} into {first}."

    first: str
    second: str

    def rewritten(self, view: View) -> ir.Kernel:
        return fuse(view, self.first, self.second)


class TotalRows(_Rewrite, Step):
    change = "Added up each row of {site:site} in a register, so that a row needs only one atomic."
    summary = "Give {site} one atomic for each row."

    site: str

    def rewritten(self, view: View) -> ir.Kernel:
        nest = view.nest(self.site)
        if not totals_in(nest, view.problem.relaxed):
            raise Illegal(f"`{self.site}` has no total whose terms may be regrouped")
        return view.replacing({self.site: view.launching(nest)})


class DeferUpdates(_Rewrite, Step):
    change = (
        "Applied the updates of {site:site} for {depth} trips of the host's loop at once, "
        "wherever they can wait."
    )
    summary = "Apply the updates of {site} for {depth} trips at once, wherever they can wait."

    site: str
    depth: int

    def rewritten(self, view: View) -> ir.Kernel:
        return defer_updates(view, self.site, self.depth)


@dataclass(frozen=True)
class Offer:
    step: Step
    program: ir.Kernel  # its result
    is_sure: bool = False  # it is not worth pricing


@dataclass(frozen=True)
class Offers:
    """Each is legal on its own. They come in the order in which they are best applied."""

    legal: list[Offer] = field(default_factory=list)
    refused: list[tuple[Step, str]] = field(default_factory=list)  # for the report


def offers_for(program: ir.Kernel, problem: ir.Problem) -> Offers:
    """For a program in normal form, after any rewrites."""
    offers = Offers()
    with suppress(Illegal):
        view = View(program, problem)
        for step in candidates_for(view):
            assert isinstance(step, _Rewrite)
            try:
                result = step.rewritten(view)
            except Illegal as refusal:
                if isinstance(step, Recompute | RecomputeInPlace | FuseLaunches | SwapPointers):
                    offers.refused.append((step, str(refusal)))
            else:
                offers.legal.append(Offer(step, result, isinstance(step, DistributeLaunch)))
    return offers


def candidates_for(view: View) -> Iterator[Step]:
    """The steps that may pay. They have yet to be proved."""
    nests = {}
    for site in view.launches:
        with suppress(Illegal):
            nests[site] = view.nest(site)
    repeated = set(filter(view.is_repeated, nests))
    yield from (DistributeLaunch(site) for site in nests if site in repeated)
    yield from (SwapPointers(s) for s, nest in nests.items() if s in repeated and copies_in(nest))
    yield from (DeferUpdates(site, DEFERRED_TRIPS) for site in sites_to_defer(view))
    yield from _layouts(view, repeated)
    yield from _recomputations(view, nests)
    yield from _fusions(view)
    for site, nest in nests.items():
        # Front ends write no counted loops, so a kernel that has one has had its rows totalled.
        is_as_written = not contains(view.launch(site).kernel.body, ir.For)
        has_threads = view.sites[site].problem.launch.threads_per_block > 1
        if is_as_written and has_threads and totals_in(nest, view.problem.relaxed):
            yield TotalRows(site)


def _layouts(view: View, repeated: set[str]) -> Iterator[Step]:
    """Converting an array costs about as much as one launch, so it needs a loop to pay."""
    seen: set[str] = set()
    for array in view.types:
        if array not in seen:
            seen |= (family := linked(view.program.body, array))
            users = {it.kernel.name for name in family for it in view.users(name)}
            if users & repeated or (users and view.is_temporary(array)):
                yield SeparateMembers(array)


def _recomputations(view: View, nests: Mapping[str, ir.Kernel]) -> Iterator[Step]:
    """The cheapest come first. Arrays with the same writers may share their work."""

    def loads(writers: tuple[str, ...]) -> int:
        own = (expressions(nests[site].body) for site in writers if site in nests)
        return max(
            (len({it for it in nodes if isinstance(it, ir.Load)}) for nodes in own), default=0
        )

    groups: dict[tuple[str, ...], list[str]] = {}
    written = {site: uses(it).written for site, it in view.launches.items()}
    read = {name for it in view.launches.values() for name in uses(it).read}
    for array in (name for name in view.types if name in read and view.is_temporary(name)):
        if writers := tuple(site for site, arrays in written.items() if array in arrays):
            groups.setdefault(writers, []).append(array)
    for _, arrays in sorted(groups.items(), key=lambda group: loads(group[0])):
        yield (RecomputeInPlace if updates_of(view, arrays) else Recompute)(tuple(arrays))
        yield from (Recompute((array,)) for array in arrays if 1 < len(arrays) <= MOST_PASSED)


def _fusions(view: View) -> Iterator[Step]:
    """Of launches that are near each other and share an array."""
    body = view.program.body
    for block in (body, *(inner for stmt in statements(body) for inner in bodies_of(stmt))):
        launches = [stmt for stmt in block if isinstance(stmt, ir.LaunchKernel)]
        arrays = [uses(launch).touched for launch in launches]
        for first, second in combinations(range(len(launches)), 2):
            if second - first <= MOST_PASSED + 1 and arrays[first] & arrays[second]:
                yield FuseLaunches(launches[first].kernel.name, launches[second].kernel.name)
