import pytest
from tilewright.backends.cuda.target import describe_architecture
from tilewright.colocate.arrangements import arrangements_of, choose, measured
from tilewright.colocate.ladder import Ladder
from tilewright.colocate.shares import even_slots, rungs, share_of
from tilewright.diagnostics import ConfigError
from tilewright.problem.spec import SharingSpec
from tilewright.records.sharing import ShareRow
from tilewright.schedule.variants import Variant


def ladder(*times):
    return [
        ShareRow("v", "d", count, count, median_ms=ms, tuned_share=2, is_solo_winner=True)
        for count, ms in enumerate(times, 1)
    ]


def group(limit=None):
    return SharingSpec("g", ("a", "b"), limit, {"a": 1.0, "b": 1.0})


def arranged(limit=None):
    return arrangements_of(group(limit), "cpu", {"a": ladder(5, 4), "b": ladder(3, 2)}, (1, 1))


def test_a_limit_that_cannot_be_met_names_the_kernel_and_the_least_that_can():
    with pytest.raises(ConfigError, match=r"is 1\.3, but `b` .* can be met is 1\.5 \(predicted"):
        choose(group(1.3), arranged(1.3))
    assert [row.slots for row in choose(group(1.5), arranged(1.5))] == [(0,), (1,)]


@pytest.mark.parametrize(
    ("together", "plan", "limit", "answer"),
    [
        ([[0.6, 0.6]] * 3, [[0.7, 0.7]] * 3, None, "plan 1"),
        ([[0.6, 0.6]] * 3, [[0.7, 0.7], [0.7, 0.7], [0.5, 0.6]], None, "together"),
        ([[0.4, 0.4]] * 3, [[0.45, 0.45]] * 3, None, "in turn"),
        ([[0.6, 0.6]] * 3, [[1.0, 0.4]] * 3, 2.0, "together"),
    ],
)
def test_measurements_decide_and_noise_crowns_no_plan(together, plan, limit, answer):
    rounds = [[[0.5, 0.5]] * 3, together, plan]
    tried = [measured(*pair) for pair in zip(arranged()[:3], rounds, strict=True)]
    assert choose(group(limit), tried)[0].arrangement == answer


def test_a_share_is_a_smaller_target():
    gpu = describe_architecture("sm_90")
    sizes, share = even_slots(gpu), share_of(gpu, 16)
    assert (len(sizes), sizes[0], sum(sizes)) == (16, 8, gpu.multiprocessors)
    assert share.multiprocessors == 16
    assert share.l2_bytes < gpu.l2_bytes / 8 and share.memory_gb_per_s < gpu.memory_gb_per_s / 4
    for slots in range(1, 17):
        found = rungs(slots)
        assert (found[0], found[-1], len(set(found))) == (slots, 1, min(slots, 8))


def test_the_ladder_follows_a_moving_optimum_with_few_compilations():
    variants = [Variant(f"v{tile}", 0, (), {"tile": tile}, 1.0 + tile % 7) for tile in range(64)]
    built = set()

    def time(wanted, count):
        built.update(variant.name for variant in wanted)
        return {v.name: 100.0 + abs(v.choices["tile"] - 6 * count) for v in wanted}

    climber = Ladder(8, lambda _: variants, time)
    winners = climber.climb(variants[48:52], 6, seed=0)
    assert len(built) <= 4 + 7 * 6
    best = [min(times.values()) for times in climber.table.values()]
    assert sum(best) / len(best) <= 103  # Keeping the solo winner would give 121.
    assert all(times.keys() >= winners.keys() for times in climber.table.values())
