"""Each remedy is applied, and the obstacle must then be gone."""

from dataclasses import replace

import pytest
from originals import reference_for
from small_kernels import Small
from tilewright.problem.binding import bind
from tilewright.records.obstacles import NOTHING_TO_CHANGE, Obstacle
from tilewright.schedule.obstacles import obstacles


def found(body):
    return [str(it) for it in obstacles(Small(body, n=100).problem)]


def test_an_obstacle_cannot_be_made_without_a_remedy():
    with pytest.raises(ValueError, match="needs a remedy"):
        Obstacle("it is slow", "")


@pytest.mark.parametrize(
    ("body", "remedy", "mended"),
    [
        ("out[i] = a[(i + 1) % N];", "give the array a halo", "out[i] = a[i + 1];"),
        (
            "for (int k = i; k < 200; k += k / 8 + 1) out[i] += a[i];",
            "moves by a constant step",
            "for (int k = i; k < 200; k += 3) out[i] += a[i];",
        ),
        (
            "more[i] = atomicAdd(&out[pick[i]], 1);",
            "use `atomicAdd` and ignore it",
            "atomicAdd(&out[pick[i]], 1);",
        ),
        (
            "atomicAdd(&out[pick[i]], 1); out[8 + i] = 0;",
            "or another array",
            "atomicAdd(&out[pick[i]], 1); more[i] = 0;",
        ),
    ],
)
def test_a_change_to_the_source_removes_its_obstacle(body, remedy, mended):
    (obstacle,) = found(body)
    assert "kernel.cu:4:" in obstacle and remedy in obstacle
    assert not found(mended)


def test_a_size_is_named_for_fixed_where_that_removes_the_loop():
    kernel = Small("for (int s = N / 2; s > 0; s /= 2) out[i] += a[i];", n=100)
    reference = reference_for(kernel.text, **kernel.config())
    (obstacle,) = obstacles(reference.problem)
    assert "`fixed: [N]`" in obstacle.remedy
    assert not obstacles(bind(reference.kernel, replace(reference.spec, fixed=("N",))))


@pytest.mark.parametrize(
    "body",
    [
        "int at = pick[i]; out[i] = a[at];",
        "for (int k = 0; k < pick[i]; k++) out[i] += a[k * N + i];",
        "int k = i; while (k > 3) k = pick[k] / 2; out[i] = k;",
    ],
)
def test_what_data_decide_has_no_remedy_and_says_so(body):
    assert (texts := found(body)) and all(text.endswith(NOTHING_TO_CHANGE) for text in texts)


@pytest.mark.parametrize(
    "body", ["int k = a[i]; while (k % 3) k /= 2; out[i] = k;", "atomicMax(&out[i], a[i]);"]
)
def test_what_blocks_nothing_is_no_obstacle(body):
    assert not found(body)
