import pytest
from rewritten import Programs, sites
from tilewright.schedule.steps.rewrites import SwapPointers
from tilewright.transforms.errors import Illegal

STEP = "grid 1: b[p] = 0.25f * (a[p - 1] + a[p + 1] + a[p - w] + a[p + w]);"
INTERIOR, WHOLE = "grid 1: a[p] = b[p];", "flat n: a[p] = b[p];"


def looped(*lines):
    return "\n".join(["for (; step < steps; step++) {", *lines, "}"])


LEGAL = {
    "interior": looped(STEP, INTERIOR, "flat n: out[p] += a[p];"),
    "more_than_is_written": looped(STEP.replace("grid 1", "grid 2"), INTERIOR),
    "boundary_conditions": looped(
        STEP, INTERIOR, "flat h: a[p * w] += a[p * w + 1];", "flat w: a[p] = a[w + p] + step;"
    ).replace("b[", "work["),
    "whole": looped(STEP, WHOLE),
    "two_arrays_twice": "for (int again = 0; again < 2; again++) { step = 0;\n"
    + looped(f"{STEP} work[p] = out[p - w] + a[p];", f"{WHOLE} out[p] = work[p];")
    + "\nflat n: a[p] += 1; out[p] -= 1;\n}",
}
ILLEGAL = {
    "state_is_written": (looped(STEP, INTERIOR, "flat w: a[p] += 1;"), "must keep its values"),
    "result_is_read_later": (looped(STEP, WHOLE, "flat n: out[p] += b[p];"), "does more with"),
    "old_result_is_read": (looped("flat n: b[p] += a[p];", WHOLE), "old value"),
    "data_decide": (looped("flat n: if (a[p] > 1.5f) b[p] = a[p] - 1;", WHOLE), "other elements"),
    "rows_move": (looped("flat w: b[step * w + p] = a[p] + 1;", WHOLE), "other elements"),
    "less_than_is_written": (looped("grid 0: b[p] = 2 * a[p];", INTERIOR), "other elements"),
    "step_may_not_run": (looped("if (step % 3)", STEP, WHOLE), "does more with"),
    "copy_may_not_run": (looped(STEP, "if (step % 3)", WHOLE), "not a plain copy"),
    "source_is_an_input": (looped("flat n: out[p] += a[p];", WHOLE), "never writes `b`"),
    "copy_shifts": (looped(STEP, "grid 1: a[p] = b[p + 1];"), "not a plain copy"),
    "other_name": (
        "if (steps > 2) out = a;\n" + looped(STEP, WHOLE, "flat 1: out[0] = 1;"),
        "names",
    ),
}
PROGRAMS = Programs(LEGAL | {name: text for name, (text, _) in ILLEGAL.items()})


@pytest.mark.parametrize("name", LEGAL)
def test_arrays_take_turns(name):
    program = PROGRAMS.get(name)
    assert "k2" not in sites(program.after(SwapPointers("k2")))
    program.assert_agrees([SwapPointers("k2")], *({"w": 6, "steps": n} for n in (0, 1, 2, 4)))


@pytest.mark.parametrize("name", ILLEGAL)
def test_a_near_miss_is_refused(name):
    with pytest.raises(Illegal, match=ILLEGAL[name][1]):
        PROGRAMS.get(name).after(SwapPointers("k2"))
