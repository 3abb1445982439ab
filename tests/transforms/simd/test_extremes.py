import pytest
from small_kernels import Small, in_blocks
from tilewright.backends.cpu.target import probe_cpu
from tilewright.backends.emitting import emit_recipe
from tilewright.schedule.steps.common import Specialise, Vectorise

# Every pair of NaN, both zeros and two numbers. The last line tells the zeros apart.
BODY = """float odd[5] = {{NAN, 0.0f, -0.0f, 2, -3}};
    float w = odd[i % 5], v = odd[i / 5 % 5];
    {}
    out[i] = v; more[i] = 1 / v;"""


@pytest.mark.parametrize(
    ("statement", "routine"),
    [
        ("if (w < v) v = w;", "lesser"),
        ("if (w > v) v = w;", "greater"),
        ("v = v < w ? w : v;", "greater"),
        ("v = v > w ? w : v;", "lesser"),
        ("v = v < w ? v : w;", "lesser"),
        ("if (w <= v) v = w;", None),
        ("bool less = w < v; w -= 5; v = less ? w : v;", None),
        ("bool less = w < v; for (int k = 0; k < N; k++) v = less ? w : v - 1;", None),
        ("bool less = w < v; less = !less; v = less ? w : v;", None),
    ],
)
def test_a_select_of_an_extreme_is_one_routine_with_the_same_result(statement, routine):
    cpu = probe_cpu(1)
    small = Small(BODY.format(statement), n=32, type="float")
    steps = *in_blocks(cpu.vector_bytes // 4), Vectorise("i", cpu.vector_bytes // 4)
    source = emit_recipe(small.problem, (Specialise(), *steps), cpu).source
    assert [name for name in ("lesser", "greater") if name in source] == [routine] * bool(routine)
    small.assert_agrees(*steps)
