"""A program as its rewrites see it: a nest for each launch, all in terms of the same sizes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps

from tilewright import ir
from tilewright.analysis.effects import has_loop, is_free, written_arrays
from tilewright.analysis.indices.assumptions import cached
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.programs.pointers import (
    Pointers,
    allocations_in,
    array_types,
    launches_in,
    pointers_at,
)
from tilewright.analysis.programs.trace import Event, Trace
from tilewright.ir.build import Names
from tilewright.ir.walk import contains, expressions, substitute
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import regular_count
from tilewright.transforms.programs.common.plain import (
    apart_from,
    common_sizes,
    parts_of,
    with_sizes,
    within_guards,
    without_idle_buffers,
    without_idle_stores,
    written_out,
)
from tilewright.transforms.programs.common.totals import with_row_totals, with_terms_apart
from tilewright.transforms.programs.common.touches import at_line
from tilewright.transforms.programs.common.uses import points_in, uses
from tilewright.transforms.programs.normalise import names_in
from tilewright.transforms.programs.sites import (
    Site,
    launch_of,
    lengths_of,
    rewrite_launches,
    sites_of,
)
from tilewright.transforms.simplify.propagation import simplify

MOST_BLOCKS = 65535  # along y and z


class View:
    """What it proves is assumed in the recording in which it is made."""

    def __init__(self, program: ir.Kernel, problem: ir.Problem) -> None:
        if not problem.geometry:
            raise Illegal("the shapes of the arrays don't follow from the integer arguments")
        self.program, self.problem = program, problem
        self.launches = {launch.kernel.name: launch for launch in launches_in(program.body)}
        self.allocations = allocations_in(program.body)
        self.types = array_types(program)
        self._lengths = lengths_of(program, problem)
        self._sizes = common_sizes(program, problem, self._lengths.values())

    @cached_property
    def sites(self) -> dict[str, Site]:
        """Nests assume nothing of the host's variables, so no trace has to find their values."""
        anywhere = {site: Event(site, self.problem.scalars, {}, False) for site in self.launches}
        return sites_of(self.program, self.problem, Trace(untaken=anywhere))

    @cached_property
    def host_names(self) -> frozenset[str]:
        """Those that no kernel may give to a variable of its own."""
        return frozenset(Names(self.program).taken | self.types.keys())

    @cached_property
    def _pointers(self) -> dict[int, Pointers]:
        return pointers_at(self.program.body)

    def pointers(self, stmt: ir.Stmt) -> Pointers:
        return self._pointers[id(stmt)]

    def names(self) -> Names:
        return names_in(self.program)

    def launch(self, site: str) -> ir.LaunchKernel:
        if site not in self.launches:
            raise Illegal(f"the program has no launch of `{site}`")
        return self.launches[site]

    def nest(self, site: str) -> ir.Kernel:
        """In plain form, and with an atomic for each term of a reduction."""
        launch, own = self.launch(site), self.sites[site]
        code = launch.kernel, launch.kernel.position, own.problem.geometry, own.varying
        givens = own.may_alias, own.problem.relaxed, own.problem.defaulted, own.problem.absent
        try:
            nest = _nest(_Question((*code, *givens), tuple(self._sizes.items()), own))
        except Illegal as refusal:
            raise Illegal(f"{refusal}{at_line(launch)}") from None
        return apart_from(nest, self.host_names)

    def length(self, array: str) -> Polynomial:
        """Of a parameter or an allocation."""
        if array in self.problem.offsets or array in self.problem.absent:
            raise Illegal(f"`{array}` is null or has an offset")
        known = self._lengths.get(array)
        length = known and Facts().polynomial(substitute(known, self._sizes))
        if not length or length.moving or not Facts().ensures(length):
            raise Illegal(f"the program's arguments don't give the length of `{array}`")
        return length

    def is_temporary(self, array: str) -> bool:
        """Whether nobody reads it after the program, and no pointer names it."""
        is_own = array in self.allocations or array in self.problem.scratch
        return is_own and not any(point.array == array for point in points_in(self.program.body))

    def is_repeated(self, site: str) -> bool:
        return any(isinstance(stmt, ir.While) for stmt in self.sites[site].around)

    def users(self, array: str) -> Iterator[ir.LaunchKernel]:
        return (it for it in self.launches.values() if array in uses(it).touched)

    def launching(self, nest: ir.Kernel, program: ir.Kernel | None = None) -> ir.Body:
        """Its launch, unless it does nothing. `program` has its arrays, if this one has not."""
        nest = _finished(nest, self.problem.relaxed)
        if not written_arrays(nest.body) - {buffer.name for buffer in nest.buffers}:
            return ()
        if program:
            nest = apart_from(nest, Names(program).taken | array_types(program).keys())
        launch = launch_of(program or self.program, apart_from(nest, self.host_names))
        # Where the configured sizes already need more blocks, a GPU's compiler refuses the launch.
        for axis, threads in zip(parts_of(nest)[0][-2::-1], launch.block[1:], strict=False):
            Facts().ensures(Facts().polynomial(threads) * MOST_BLOCKS - regular_count(axis))
        return (launch,)

    def replacing(self, launches: Mapping[str, ir.Body]) -> ir.Kernel:
        return rewrite_launches(self.program, lambda it: launches.get(it.kernel.name, (it,)))


def remembered(function: Callable[..., ir.Kernel]) -> Callable[..., ir.Kernel]:
    """Most launches outlive a rewrite, and so does what was found or refused for their nests."""

    @cached(256)
    def outcome(_where: object, *arguments: object) -> ir.Kernel | str:
        try:
            return function(*arguments)
        except Illegal as refusal:
            return str(refusal)

    @wraps(function)
    def answer(*arguments: object) -> ir.Kernel:
        where = tuple(it.position for it in arguments if isinstance(it, ir.Kernel))
        if isinstance(found := outcome(where, *arguments), str):
            raise Illegal(found)
        return found

    return answer


@dataclass(frozen=True)
class _Question:
    key: tuple[object, ...]
    sizes: tuple[tuple[str, ir.Expr], ...]
    site: Site = field(compare=False)


@remembered
def _nest(question: _Question) -> ir.Kernel:
    nest = question.site.nest()
    if contains(nest.body, ir.Report):
        raise Illegal(f"`{nest.name}` prints or asserts")
    if any(isinstance(expr, ir.Address) for expr in expressions(nest.body)):
        raise Illegal(f"`{nest.name}` takes the address of an element")
    nest = simplify(replace(with_sizes(nest, dict(question.sizes)), on_gpu=None))
    problem = question.site.problem
    apart = with_terms_apart(nest, problem.relaxed)
    # The loops over a block's threads are still its only source of vectors.
    is_in_blocks = apart is nest and not is_free(problem.kernel) and has_loop(parts_of(nest)[1])
    if not (is_in_blocks and contains(nest.body, ir.Atomic)):
        nest = without_idle_stores(written_out(within_guards(apart)))
    axes, _ = parts_of(nest)
    if not axes or not all(Facts().ensures(regular_count(axis)) for axis in axes):
        raise Illegal(f"`{nest.name}` has no work at the configured sizes")
    return nest


@remembered
def _finished(nest: ir.Kernel, relaxed: bool) -> ir.Kernel:
    return with_row_totals(without_idle_buffers(simplify(nest)), relaxed)
