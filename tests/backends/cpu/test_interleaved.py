import pytest
from small_kernels import Small, in_blocks
from tilewright.backends.cpu.target import probe_cpu
from tilewright.schedule.steps.common import Vectorise

WIDEST = probe_cpu(1).vector_bytes
BODY = """out[2 * i + 1] = a[3 * i + 2];
    out[3 * i + 100] = a[4 * i + 1903];  // The last lane of the grid reads the last element.
    if (i != 21) more[4 * i + 3] = a[2 * i];
    more[5 * i + 200] = a[5 * i];"""


@pytest.mark.parametrize(
    ("type", "lanes"),
    [
        ("unsigned char", WIDEST // 4),
        ("short", 4),
        ("float", WIDEST // 4),
        ("double", 2),
        ("bool", 4),
    ],
)
def test_only_the_lanes_own_elements_are_moved(type, lanes):
    Small(BODY, type=type).assert_agrees(*in_blocks(lanes), Vectorise("i", lanes))
