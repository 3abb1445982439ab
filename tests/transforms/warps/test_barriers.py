import random

import pytest
from tilewright.ir import NAMED_BARRIERS
from tilewright.transforms.warps.barriers import WHOLE_BLOCK, Touches, WarpBarrier, barriers_for


def step(warps, reads=(), writes=()):
    """`reads` and `writes` are pairs of a warp and a cell."""
    return [
        Touches({c for w, c in reads if w == warp}, {c for w, c in writes if w == warp})
        for warp in range(warps)
    ]


def test_a_producer_only_arrives_and_a_bystander_takes_no_part():
    found = barriers_for([step(3, writes=[(0, "a")]), step(3, reads=[(1, "a")])])
    assert found == [None, WarpBarrier(1, frozenset({1}), frozenset({0}))]


def test_a_cell_is_not_overwritten_before_its_readers_are_done():
    steps = [step(2, writes=[(0, "a")]), step(2, reads=[(1, "a")]), step(2, writes=[(0, "a")])]
    assert barriers_for(steps)[2].waiting == {0}


def test_an_order_that_earlier_barriers_imply_gets_no_barrier():
    steps = [
        step(3, writes=[(0, "a")]),
        step(3, reads=[(1, "a")], writes=[(1, "b")]),
        step(3, reads=[(2, "b")]),
        step(3, reads=[(2, "a")]),
    ]
    assert barriers_for(steps)[3] is None


def test_a_producer_that_runs_ahead_uses_up_the_ids_and_then_the_whole_block_waits():
    steps = [step(2, reads=[(1, n - 1)], writes=[(0, n)]) for n in range(NAMED_BARRIERS + 2)]
    assert [barrier.id for barrier in barriers_for(steps)[1:]] == [
        *range(1, NAMED_BARRIERS),
        WHOLE_BLOCK,
        1,
    ]


def random_steps(draw, warps):
    for _ in range(60):
        cells = draw.sample(range(12), 4)
        writes = [(draw.randrange(warps), cell) for cell in cells[:2]]
        yield step(warps, [(draw.randrange(warps), c) for c in cells[2:] * 2], writes)


@pytest.mark.parametrize("seed", range(10))
def test_barriers_order_every_conflict_and_every_reuse_of_an_id(seed):
    draw = random.Random(seed)
    warps = draw.randint(2, 7)
    steps = list(random_steps(draw, warps))
    past = [set() for _ in range(warps)]  # the steps of warps, and the barriers, that came before
    last_use = {}
    for number, (touches, barrier) in enumerate(zip(steps, barriers_for(steps), strict=True)):
        if barrier:
            if barrier.id in last_use:
                assert all(last_use[barrier.id] in past[warp] for warp in barrier.warps)
            last_use[barrier.id] = number
            known = {number}.union(*(past[warp] for warp in barrier.warps))
            past = [set(known) if w in barrier.waiting else past[w] for w in range(warps)]
        for warp, own in enumerate(touches):
            for earlier in range(number):
                for other, theirs in enumerate(steps[earlier]):
                    if theirs.writes & (own.reads | own.writes) or theirs.reads & own.writes:
                        assert (earlier, other) in past[warp]
            past[warp].add((number, warp))
