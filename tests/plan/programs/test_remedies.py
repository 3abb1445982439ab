from rewritten import Programs
from tilewright.backends.cpu.target import CpuTarget
from tilewright.plan.programs.remedies import FOR_THE_HOST
from tilewright.report.programs import program_drawings

CPU = CpuTarget("made up", 2, 32, 16, 32 << 10, 1 << 20, 16 << 20)
PROGRAMS = Programs(
    {
        "copied": """flat n: a[p] *= 2;
            float first; cudaMemcpy(&first, a, 4, cudaMemcpyDeviceToHost); step = first;
            flat n: out[p] = a[p] + step;""",
        "left": """flat n: a[p] *= 2;
            flat n: out[p] = a[p] + (int)a[0];""",
        "chain": "flat n: a[p] *= 2;\nflat n: out[p] = a[p];",
    }
)


def first_plan(name, planner="greedy"):
    return CPU.scheduler.plans(PROGRAMS.get(name, h=2000, w=3000).problem, planner)[0]


def test_a_value_that_is_left_on_the_device_removes_the_hosts_obstacle():
    assert any(text.endswith(FOR_THE_HOST) for text in first_plan("copied").program.obstacles)
    assert not any(FOR_THE_HOST in text for text in first_plan("left").program.obstacles)


def test_a_plan_that_changes_nothing_is_drawn_once():
    assert len(program_drawings(first_plan("left", "none"))) == 1
    assert len(program_drawings(first_plan("chain"))) == 2
