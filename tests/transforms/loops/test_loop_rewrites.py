"""Fusion, distribution, interchange and cutting, against the original."""

import random

import pytest
from small_kernels import Small, in_blocks, trips
from tilewright.analysis.accesses import accesses
from tilewright.schedule.steps.nests import RewriteLoops
from tilewright.transforms.errors import Illegal

FUSE = RewriteLoops("fuse", ("j", "k"))
SWAP = RewriteLoops("interchange", ("j", "k"))
PART = RewriteLoops("distribute", ("j",), 1)


def kernel(loops, type="int", **options):
    return Small(f"{type} s = 1, t = 2; {loops} out[i] = s + 3 * t;", type=type, **options)


def in_turn(first, second, between="", length=9):
    one, other = "for (int j = 0; j < 9; j++)", f"for (int k = 0; k < {length}; k++)"
    return kernel(f"{one} {{ {first} }} {between} {other} {{ {second} }}")


def together(body):
    return kernel(f"for (int j = 0; j < 9; j++) {{ {body} }}")


def nested(body, **options):
    return kernel(
        f"for (int j = 0; j < 6; j++) for (int k = 0; k < 5; k++) {{ {body} }}", **options
    )


def test_fused_loops_share_their_loads_and_what_lay_between_moves_aside():
    small = in_turn("s += a[i + j];", "t = t / 2 + a[i + k];", "t = a[3]; more[i] = s;")
    fused = small.after(FUSE)
    assert trips(fused) == [("i", 37), ("j", 9)]
    assert sum(len(access.loops) == 2 for access in accesses(fused.body)) == 1
    small.assert_agrees(FUSE, *in_blocks(8))


def test_a_value_that_each_trip_hands_on_in_memory_allows_fusion_and_distribution():
    write, read = "more[9 * i + j] = a[j] + i;", "t = t / 2 + more[9 * i + j];"
    in_turn(write, read.replace("j", "k")).assert_agrees(FUSE, *in_blocks(8))
    small = together(f"if (a[j] > 50) {write} {read}")
    assert trips(small.after(PART)) == [("i", 37), ("j", 9), ("j2", 9)]
    small.assert_agrees(PART, *in_blocks(8))


def test_loops_trade_places_if_one_has_independent_trips_and_its_sum_gets_a_register():
    small = nested("more[5 * i + k] = more[5 * i + k] / 2 + a[7 * j + k];")
    swapped = small.after(SWAP)
    assert trips(swapped) == [("i", 37), ("k", 5), ("j", 6)]
    assert {a.array for a in accesses(swapped.body) if len(a.loops) == 3} == {"a"}
    small.assert_agrees(SWAP, *in_blocks(8))


def test_a_cut_loop_loses_its_branch_and_its_inner_loops_get_names_of_their_own():
    inner = "int v = 0; for (int k = 0; k < 5; k++) v += a[j + k];"
    small = together(f"{inner} if (j < 4) s = s / 2 + v; else t ^= v;")
    cut = RewriteLoops("split", ("j",), 4)
    assert trips(small.after(cut)) == [("i", 37), ("j", 4), ("k", 5), ("j2", 5), ("k2", 5)]
    small.assert_agrees(cut, *in_blocks(8))


@pytest.mark.parametrize(
    ("small", "step", "reason"),
    [
        (in_turn("s += a[j];", "t += a[k] * s;"), FUSE, "because of `s`"),
        (in_turn("s += a[j]; t /= 2;", "t += a[k];"), FUSE, "because of `t`"),
        (in_turn("s += a[j];", "t += a[k];", "t = s / 2;"), FUSE, "must stay there"),
        (in_turn("s += a[j];", "t += a[k];", length=8), FUSE, "differ in length"),
        (in_turn("more[16 * i + j] = j;", "t += more[16 * i + k + 1];"), FUSE, "`more`"),
        (in_turn("more[9 * i + j] = j;", "t += more[9 * i + 8 - k];"), FUSE, "`more`"),
        (in_turn("more[8 * i + pick[j]] = j;", "t += more[8 * i + pick[k]];"), FUSE, "`more`"),
        (in_turn("s += a[j]; if (s > 99) break;", "t += a[k];"), FUSE, "plain counted loop"),
        (together("s += a[j]; t += s;"), PART, "through `s`"),
        (together("s += more[16 * i + j]; more[16 * i + j + 1] = j;"), PART, "through `more`"),
        (together("s += a[j];"), PART, "both sides"),
        (together("s += a[j];"), RewriteLoops("split", ("j",), 9), "both sides"),
        (nested("more[16 * i + j + k] = j;"), SWAP, "depend on their order"),
        (nested("if (a[7 * j + k] > 50) t = j;"), SWAP, "depend on their order"),
        (nested("s += a[7 * j + k];", type="float"), SWAP, "math: strict"),
    ],
)
def test_refusals(small, step, reason):
    with pytest.raises(Illegal, match=reason):
        small.after(step)


def random_statement(rng, counter):
    index = rng.choice(["#", "#", "#", "# + 1", "8 - #", "2"]).replace("#", counter)
    element = f"more[16 * i + {index}]"
    value = rng.choice([f"a[i + {counter}]", f"a[{counter}]", element, element, "s", "t"])
    target = rng.choice(["s", "t", element])
    guard = rng.choice(["", "", f"if (a[{counter}] > 40) "])
    return f"{guard}{target} = {rng.choice([f'{target} / 2 + ', ''])}{value} + {counter};"


@pytest.mark.parametrize("step", [FUSE, PART, SWAP], ids=lambda step: step.kind)
def test_whatever_is_allowed_keeps_the_result(step, seeds=range(12), most=2):
    allowed = 0
    for rng in map(random.Random, seeds):
        first, second = (random_statement(rng, c) for c in ("j", "j" if step is PART else "k"))
        small = {
            FUSE: in_turn(first, second, rng.choice(["", "t = a[i];", "more[16 * i] = s;"])),
            PART: together(first + second),
            SWAP: nested(rng.choice([first, second, first + second])),
        }[step]
        try:
            small.after(step)
        except Illegal:
            continue
        small.assert_agrees(step, *in_blocks(8))
        if (allowed := allowed + 1) == most:
            break
    assert allowed
