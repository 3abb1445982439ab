"""Offers shapes again, with sections that come and go between loop nests.

That costs barriers, so it is offered only where it may pay: where not all fits at once, or where a
section is worth holding in some of its nests and not in others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf

from tilewright.analysis.survey import Candidate, Survey
from tilewright.plan.options import NEGLIGIBLE, Allocation, Option
from tilewright.schedule.plans import CACHE, REGISTERS

# Pricing pieces takes time, so the shapes with the lowest bounds get it.
PRICED_PIECES = 12_000
FEWEST_SHAPES, MOST_SHAPES = 16, 256
HANDICAP = 1.001  # of equal plans, the simpler one wins


def phased_options(survey: Survey, options: Sequence[Option]) -> Iterator[Option]:
    if not survey.pieces:
        return
    pieces = sum(map(len, survey.pieces.values()))
    count = min(max(PRICED_PIECES // pieces, FEWEST_SHAPES), MOST_SHAPES)
    able = (option for option in options if option.barrier_ms < inf and option.bound < inf)
    for option in sorted(able, key=lambda option: option.bound)[:count]:
        phased = with_lifetimes(survey, option)
        fits = option.has_room([alloc for own in option.unhindered.values() for alloc in own])
        if not fits or phased.bound < (1 - NEGLIGIBLE) * option.bound:
            yield phased


def with_lifetimes(survey: Survey, option: Option) -> Option:
    charges = {f"stop {n}": option.barrier_ms for n in range(1, len(survey.regions))}
    for region in survey.regions if option.shape.chunk else ():
        if region.loop and region.loop != survey.main_loop:
            chunks = -(-survey.trips(region.loop) // option.shape.chunk_of(region.loop))
            charges[f"cut {region.loop}"] = chunks * option.barrier_ms
    allocations = {
        name: tuple(_allocations(survey, option, own)) for name, own in survey.pieces.items()
    }
    needed = {need for own in allocations.values() for alloc in own for need in alloc.needs}
    return replace(
        option,
        shape=replace(option.shape, phased=1),
        ms=option.ms * HANDICAP,
        allocations=allocations,
        charges={need: ms for need, ms in charges.items() if need in needed},
    )


def _allocations(survey: Survey, option: Option, pieces: list[Candidate]) -> Iterator[Allocation]:
    assert option.price
    priced = [(piece, list(option.price(piece))) for piece in pieces]
    whole, (left, *_) = priced[0]
    first, last = (whole.first, whole.last) if whole.is_piece else (0, len(survey.regions) - 1)
    yield replace(left, first=first, last=last)
    singles = [(piece, alloc) for piece, (alloc, *_) in priced[1:] if piece.first == piece.last]
    # Left in the cache, a section costs no less for being counted nest by nest.
    scale = max(left.ms / (sum(alloc.ms for _, alloc in singles) or 1.0), 1.0)
    for piece, alloc in singles:
        yield Allocation(CACHE, alloc.ms * scale, first=piece.first, last=piece.last)
    for piece, (_, *allocations) in priced:
        span = (piece.first, piece.last) if piece.is_piece else (first, last)
        yield from (_stay(survey, piece, alloc, *span) for alloc in allocations)


def _stay(survey: Survey, piece: Candidate, alloc: Allocation, first: int, last: int) -> Allocation:
    if alloc.level == REGISTERS:
        return replace(alloc, first=first, last=last)
    needs = [f"stop {first}"] * (first > 0 and not alloc.per_chunk)
    needs += [f"stop {last + 1}"] * (piece.is_written and last + 1 < len(survey.regions))
    needs += [f"cut {piece.loop}"] * (alloc.per_chunk and piece.loop != survey.main_loop)
    pool = piece.accesses[0].type.value
    return replace(alloc, first=first, last=last, needs=tuple(needs), pool=pool)
