import pytest
from small_kernels import Small, in_blocks
from tilewright.analysis.indices.lengths import Reads
from tilewright.schedule.steps.common import Stage
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.specialise import specialise


@pytest.mark.parametrize(
    ("body", "want"),
    [
        ("out[i] = a[i] + a[min(i + 1, N - 1)];", False),
        ("out[i] = pick[i] && i > 0 ? a[i - 1] : 0;", False),
        ("out[i] = a[pick[i]];", True),
        ("out[i] = a[i] + a[pick[i] & 7];", True),
        ("int k = 0; while (pick[k] < i) k++; out[i] = a[k];", True),
        ("for (int k = 0; k < (char)pick[i]; k++) out[i] += a[k];", True),
    ],
)
def test_it_is_known_where_data_picks_the_elements(body, want):
    assert Reads(specialise(Small(body).problem)).is_steered_by_data("a") == want


def test_an_array_is_not_staged_where_data_ends_the_loop_over_it():
    small = Small("for (int k = 0; k < 3000; k++) if (k < pick[i]) out[i] += a[k];")
    with pytest.raises(Illegal, match="sizes alone don't tell"):
        small.after(*in_blocks(8), Stage("a", (), "", "shared"))
