import numpy as np
import pytest
from kernels import parse_text
from tilewright.analysis.carried.operators import OPERATORS, application
from tilewright.analysis.carried.reductions import carried_by
from tilewright.analysis.dependence import live_out
from tilewright.ir import Const, Launch, Problem, Scalar, Var
from tilewright.ir.evaluate import evaluate
from tilewright.ir.walk import loops_in
from tilewright.transforms.normalise.specialise import specialise

KNOWN = {
    "s += x[j]; s = s - 2 * x[j + 1];": "s +",
    "float t = s * x[j]; if (p[j]) s = t;": "s *",
    "s += 0.5 * x[j]; n ^= p[j];": "s +, n ^",
    "s = fmaxf(x[j], s); n = n < p[j] ? n : p[j];": "s fmax, n min",
    "if (p[j] && x[j] < s) s = x[j];": "s lesser",
    "if (!(s < x[j])) continue; s = x[j];": "s greater",
    "b = x[j] > 0 && b;": "b &&",
    "b |= x[j] > 0;": "b ||",
    "y[j] = s; s += x[j];": "s + scan",
    "m += n; n += p[j];": "n + scan, m +",
    "if (x[j] < s) { s = x[j]; n = j; m = 2 * j; }": "first n m by s lesser",
    "bool w = x[j] >= s; n = w ? j : n; s = w ? x[j] : s;": "last n by s greater",
    "if (p[j] > m) n = j; m = max(m, p[j]);": "first n by m max",
    "if (x[j] > 0) n = j;": "last n",
    "float v = x[j]; y[j] = v; s = v;": "last s",
}
UNKNOWN = [
    "s = x[j] - s;",
    "s = 0.5f * s + x[j];",
    "s += s * x[j];",
    "if (s < 9) s += x[j];",
    "if (p[j]) s = 0; s += x[j];",
    "n += m; m += n;",
    "n += x[j];",  # rounds towards zero at each step
    "s = s < x[j] ? s : x[j];",  # a NaN makes it forget what came before
    "if (x[j] < s) s = x[j + 1];",
    "if (x[j] < s) n = j; if (p[j]) s = fminf(s, x[j]);",
    "if (x[j] < s) { m = n; n = j; s = x[j]; }",
    "if (x[j] > s) n = j; if (x[j] < s) s = x[j];",
    "if (x[j] < s && p[j]) s = x[j];",  # a lane would read elements of `p` that the loop skips
    "if (x[j] < s) { s = x[j]; n = p[j]; }",
    "y[j] = s; s += y[p[j]];",
    "y[j] = s; s = x[j];",
]


@pytest.fixture(scope="module")
def found():
    """By loop body. All are loops of one kernel, which is quicker to read than many."""
    bodies = [*KNOWN, *UNKNOWN]
    blocks = (
        f"""{{ float s = x[0]; int n = p[0], m = p[1]; bool b = p[2];
               for (int j = 0; j < 50; j++) {{ {body} }}
               y[{60 + place}] = s + n + m + b; }}"""
        for place, body in enumerate(bodies)
    )
    kernel = parse_text(f"__global__ void k(float* x, int* p, float* y) {{ {''.join(blocks)} }}")
    problem = Problem(kernel, {}, dict.fromkeys("xpy", 99), Launch((1, 1, 1), (1, 1, 1)))
    whole = specialise(problem).body
    loops = [loop for loop in loops_in(whole) if not loop.binding.is_parallel]
    answers = (carried_by(loop.body, live_out(loop, whole)) for loop in loops)
    return dict(zip(bodies, answers, strict=True))


def in_words(carried):
    def of(total):
        return f"{total.variable.name[0]} {total.operator.name}{' scan' * total.is_scan}"

    words = [*map(of, carried.accumulators)]
    for chosen in carried.selections:
        names = " ".join(variable.name[0] for variable in chosen.payloads)
        key = f" by {of(chosen.key)}" if chosen.key else ""
        words.append(f"{'last' if chosen.last_wins else 'first'} {names}{key}")
    return ", ".join(words)


def test_spelling_does_not_hide_what_a_loop_carries(found):
    assert {body: found[body] and in_words(found[body]) for body in KNOWN} == KNOWN


def test_near_misses_are_of_no_known_kind(found):
    assert [body for body in UNKNOWN if found[body]] == []


def test_each_operator_leaves_a_total_alone_with_its_identity():
    for name, operator in OPERATORS.items():
        is_float = name in ("fmin", "fmax", "lesser", "greater")
        type = Scalar.F32 if is_float else Scalar.BOOL if name in ("&&", "||") else Scalar.I32
        total, term = Var("total", type), Var("term", type)
        assert application(operator.combine(total, term)) == (operator, total, term)
        for value in (-np.inf, 2.0, np.inf, np.nan) if is_float else type.limits:
            combined = operator.combine(Const(value, type), operator.identity(type))
            np.testing.assert_equal(evaluate(combined, {}, {}).item(), value, name)
