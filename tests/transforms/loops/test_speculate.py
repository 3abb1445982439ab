import pytest
from agreement import assert_agrees
from small_kernels import Small, all_of_kind, in_threads
from tilewright.analysis.effects import has_loop
from tilewright.ir import If
from tilewright.schedule.steps.common import (
    Bind,
    Cooperate,
    Jam,
    Specialise,
    Speculate,
    Split,
    Stage,
)
from tilewright.transforms.errors import Illegal


def test_work_items_past_the_edge_run_the_loop_but_neither_load_nor_divide():
    body = "int s = 0; for (int k = 0; k < 5; k++) s += a[55 * i + k] / (N - i); out[i] = s;"
    small, steps = Small(body), (*in_threads(16), Speculate())
    assert not any(has_loop(branch.then) for branch in all_of_kind(If, small.after(*steps).body))
    small.assert_agrees(*steps, target="cuda:sm_90")


def test_tests_of_the_grid_around_a_staged_loop_let_all_reach_its_barriers():
    small = Small(
        """
        int s = pick[i];
        if (N > 3) {
            if (i % 3) for (int k = 0; k < 8; k++) s += a[k] * a[99 + i] / (i % 3);
            else more[i] = s++;
        }
        out[i] = s;
        """
    )
    threads = Split("i", 16, "block"), Split("i", 2, "thread"), Bind(("block",), "blocks")
    staging = Split("k", 4, "chunk"), Stage("a", (), "chunk", "shared")
    steps = *threads, Bind(("thread",), "threads"), *staging, Speculate(), Jam("i"), Cooperate()
    recipe = Specialise(open=("N",)), *steps
    assert_agrees(small.text, **small.config(), recipe=recipe, target="cuda:sm_90")


def test_a_copy_under_a_test_of_data_is_refused():
    small = Small("if (pick[i]) for (int k = 0; k < 8; k++) out[i] += a[k]; more[i] = 1;")
    staging = Split("k", 4, "chunk"), Stage("a", (), "chunk", "shared")
    with pytest.raises(Illegal, match="may disagree"):
        small.after(*in_threads(16), *staging, Speculate())
