import pytest
from small_kernels import Small, in_threads
from tilewright.schedule.steps.common import Stage
from tilewright.transforms.errors import Illegal
from tilewright.transforms.gpu.threads import launch_on_gpu

COPY = Small("out[i] = a[i];", n=2000)


def test_the_launch_is_that_of_the_bound_loops():
    _, blocks, threads = launch_on_gpu(COPY.after(*in_threads(64)))
    assert (blocks.example, threads) == (32, 64)


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        (in_threads(2000), "no GPU launches"),
        ((*in_threads(64), Stage("a", ("i",), "", "shared")), "at the same time"),
    ],
)
def test_refusals(steps, reason):
    with pytest.raises(Illegal, match=reason):
        launch_on_gpu(COPY.after(*steps))
