from small_kernels import Small, all_of_kind, in_blocks
from tilewright.ir import Leave, Scope
from tilewright.transforms.normalise.jumps import MAX_ADDED_DEPTH

JUMPS = """
    for (int k = 0; k < 9; k++) {
        if (a[i + k] < 20) continue;
        for (int j = 0; j < k; j++) {
            if (a[j + i] > 95) return;
            if (pick[j] == 2) break;
            out[i]++;
        }
        if (a[i + k] > 85) break;
        more[i] += k;
    }
    more[i] *= 2;
"""


def test_break_continue_and_return_become_branches():
    assert not all_of_kind(Leave | Scope, Small(JUMPS).after().body)
    Small(JUMPS).assert_agrees(*in_blocks(8))


def test_jumps_keep_their_meaning_after_many_early_returns():
    returns = "".join(f"if (a[i + {k}] == 7) return; out[i]++;" for k in range(2 * MAX_ADDED_DEPTH))
    Small(returns + JUMPS).assert_agrees(*in_blocks(8))


def test_hundreds_of_early_returns_do_not_exhaust_the_stack():
    returns = "".join(f"if (a[{k}] == 0) return;" for k in range(250))
    assert not all_of_kind(Leave, Small(f"{returns} out[i] = 1;").after().body)
