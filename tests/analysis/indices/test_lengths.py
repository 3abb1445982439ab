import pytest
from small_kernels import ELEMENTS, Small, in_blocks
from tilewright.analysis.indices.lengths import Readable
from tilewright.schedule.steps.common import Stage
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.specialise import readable_parts_of


@pytest.mark.parametrize(
    ("body", "want"),
    [
        ("out[i] = a[i] + a[min(i + 1, N - 1)];", Readable(ELEMENTS, True)),
        ("out[i] = pick[i] && i > 0 ? a[i - 1] : 0;", Readable(ELEMENTS, True)),
        ("out[i] = a[pick[i]];", Readable(0, False)),
        ("out[i] = a[i] + a[pick[i] & 7];", Readable(37, False)),
        ("int k = 0; while (pick[k] < i) k++; out[i] = a[k];", Readable(0, False)),
        ("for (int k = 0; k < (char)pick[i]; k++) out[i] += a[k];", Readable(0, False)),
        ("for (int k = 0; k < 3000; k++) if (k < pick[i]) out[i] += a[k];", Readable(0, False)),
    ],
)
def test_the_configured_length_counts_only_where_no_data_picks_the_elements(body, want):
    assert readable_parts_of(Small(body).problem)["a"] == want


def test_an_array_is_not_staged_where_data_ends_the_loop_over_it():
    small = Small("for (int k = 0; k < 3000; k++) if (k < pick[i]) out[i] += a[k];")
    with pytest.raises(Illegal, match="data decides"):
        small.after(*in_blocks(8), Stage("a", (), "", "shared"))
