import pytest
from agreement import assert_agrees
from small_kernels import Small, in_blocks, in_threads
from tilewright.emit.printer import comment

BODIES = {
    "int": """int p = pick[i], v = a[i];
        out[i] = v - (p - 3) - -p + v / (p * 2 + 1) * ((v & p) == 2) + ((v | 1) << (p & 3));
        more[i] = (p ? v : 2) ? ~-v : (p < 3) == (v < 50) ? -2147483647 - 1 : (short)-v;""",
    "float": """float v = a[i]; out[i] = v / (v * 0.1f) - (v - 1e-40f) + 16777216.0f * 1e-7f;
        more[i] = (1 / (v * -0.0f) < -3e38f) + 2 * (v < INFINITY) + 4 * !(v < NAN);""",
    "long long": "out[i] = a[i] + (-9223372036854775807LL - 1); more[i] = ~0ULL / a[i] >> 2;",
}


@pytest.mark.parametrize("type", BODIES)
def test_brackets_and_literals_keep_the_meaning(type):
    small = Small(BODIES[type], type=type)
    small.assert_agrees(*in_blocks(8))
    small.assert_agrees(*in_threads(8), target="cuda:sm_90")


def test_a_variable_is_declared_outside_the_loop_that_it_outlives():
    body = """int before, last;
              for (int k = 0; k <= pick[i]; k++) { if (k) out[i] += before; before = a[k]; }
              if (a[i] > 50) last = 1; else last = 2;
              more[i] = last;"""
    small = Small(body)
    assert_agrees(small.text, **small.config())


def test_text_cannot_leave_a_comment():
    assert comment(["one\ntwo", "three \\"]) == ["// one two", "// three"]
