import pytest
from small_kernels import Small, all_of_kind, in_blocks, trips
from tilewright.backends import describe_target
from tilewright.ir import While
from tilewright.plan.planner import best_plans
from tilewright.schedule.variants import variants_of

# Each with its trips when `n` starts at 9 and `k` at 0.
LOOPS = {
    "while (n--) WORK": 9,
    "while (n-- > 0) WORK": 9,
    "while (--n > 0) WORK": 8,
    "while (--n) WORK": 8,
    "while (k++ < n) WORK": 9,
    "while (n >= (k += 2)) WORK": 4,
    "for (k = n; k--;) WORK": 9,
    "for (; n--; k++) WORK": 9,
    "while (n-- && a[i + n] < 90) WORK": 9,
    "while (true) { if (k >= n) break; WORK k++; }": 9,
    "while (true) { if (k == n) { s++; break; } k++; WORK }": 9,
    "for (;; k++) if (k < n) WORK else break;": 9,
    "do WORK while (--n);": 9,
    "do WORK while (n--);": 10,
    "do WORK while (++k < n);": 9,
    "do WORK while (k++ < n);": 10,
    "do { k++; WORK } while (k < n);": 9,
}
SUM = "{ s = 3 * s + a[i + n + k]; }"
JUMPS = "{ int x = a[i + n + k]; if (x < 30) continue; if (x > 95) break; s = 3 * s + x; }"


def block(loop, work, type, start):
    """Leaves the sum and both counters in `out`."""
    return f"""{{ {type} n = {start}, k = 0; unsigned s = 0; {loop.replace("WORK", work)}
                  out[i] = 7u * out[i] + s + 100u * (n / 2) + 1000u * (k / 2) + n + 3u * k; }}"""


@pytest.mark.parametrize("type", ["int", "unsigned"])
@pytest.mark.parametrize(("loop", "count"), LOOPS.items())
def test_a_loop_is_counted_wherever_its_test_is(loop, count, type):
    kernel = Small(block(loop, SUM, type, 9)).after()
    assert not all_of_kind(While, kernel.body)
    assert [n for _, n in trips(kernel)[1:]] == ([count] if count > 4 else [])


@pytest.mark.parametrize("type", ["int", "unsigned", "size_t"])
@pytest.mark.parametrize("start", ["9", "1", "pick[i] + 1", "i % 5 + 1"])
def test_sums_and_counters_are_the_originals(type, start):
    Small("".join(block(loop, SUM, type, start) for loop in LOOPS)).assert_agrees(*in_blocks(8))


@pytest.mark.parametrize("type", ["int", "unsigned"])
@pytest.mark.parametrize("start", ["0", "pick[i]", "i % 3"])
def test_a_loop_may_have_no_trips_and_a_do_loop_has_one(type, start):
    loops = [loop for loop in LOOPS if "--n" not in loop]
    loops += ["while (--n > 0) WORK", "do WORK while (--n > 0);"] * (type == "int")
    Small("".join(block(loop, SUM, type, start) for loop in loops)).assert_agrees(*in_blocks(8))


@pytest.mark.parametrize("type", ["int", "unsigned"])
def test_continue_and_break_keep_their_meaning(type):
    loops = [loop for loop in LOOPS if "WORK k++" not in loop]
    small = Small("".join(block(loop, JUMPS, type, 9) for loop in loops))
    small.assert_agrees(*in_blocks(8))


@pytest.mark.parametrize("loop", ["while (n--) WORK", "for (;; k++) { if (k >= n) break; WORK }"])
def test_a_loop_with_jumps_is_still_counted(loop):
    assert trips(Small(block(loop, JUMPS, "unsigned", 9)).after())[1][1] == 9


def test_a_test_that_wraps_at_once_is_not_taken_for_no_trips():
    body = "unsigned n = i % 2; while (--n > 0) { out[i] += n % 7; if (n % 8 == 0) break; }"
    Small(f"{body} more[i] = n;").assert_agrees(*in_blocks(8))


def test_a_sum_that_counts_down_is_planned_like_any_other():
    cpu = describe_target("cpu", 2)
    smalls = [
        Small(f"int s = 0, n = 24; {head} s += a[24 * i + n] * pick[n]; }} out[i] = s;", n=85)
        for head in ("while (n--) {", "while (n > 0) { n--;")
    ]
    first, second = (
        variants_of(s.problem, best_plans(s.problem, cpu.scheduler, 1), cpu.scheduler)[1]
        for s in smalls
    )
    assert first.recipe == second.recipe
    smalls[0].assert_agrees(*first.recipe[1:])
