import pytest
from tilewright.drafting.calls.entry import draft_of
from tilewright.drafting.calls.facts import CallFacts, Extent
from tilewright.frontend.parse import parse_kernel
from tilewright.problem.expressions import evaluate_integer

PLACE = "int i = blockIdx.x * blockDim.x + threadIdx.x;"


@pytest.fixture
def draft(tmp_path):
    def drafted(body, blocks, n=1000, length=1000, before=0):
        (source := tmp_path / "k.cu").write_text(
            f"__global__ void k(float* x, const int* at, int n, int m) {{ {PLACE} {body} }}"
        )
        arrays = {"x": Extent(length, before), "at": Extent(n, 0)}
        call = CallFacts({"n": n, "m": 7}, arrays, (blocks, 1, 1), (100, 1, 1), 0)
        return draft_of(parse_kernel(source), call, {})

    return drafted


@pytest.mark.parametrize(
    ("body", "blocks", "blocks_at_250"),
    [
        ("if (i < n) x[i] = 1;", 10, 3),
        ("if (i < n) x[i] = 1;", 11, 3),
        ("if (i < n * m) x[i / m] = 1;", 70, 18),
        ("for (; i < n; i += gridDim.x * blockDim.x) x[i] = 1;", 7, 7),
        ("if (threadIdx.x == 0) x[blockIdx.x] = 1;", 1000, 250),
    ],
)
def test_the_grid_follows_a_size_only_where_the_call_bears_that_out(
    draft, body, blocks, blocks_at_250
):
    found = draft(body, blocks)
    formula = found.derived.get("blocks_x", "blocks_x")
    assert evaluate_integer(formula, found.scalars) == blocks
    assert evaluate_integer(formula, {**found.scalars, "n": 250}) == blocks_at_250


@pytest.mark.parametrize(
    ("body", "length", "shape"),
    [
        ("if (i < n) x[i] = 1;", 1024, "n"),
        ("x[i] = 1;", 1000, "blocks_x * block_dim_x"),
        ("if (i < n) x[at[i]] = 1;", 1000, "x_length"),
        ("if (i < n && at[i]) x[i] = 1;", 500, "x_length"),
    ],
)
def test_a_shape_is_a_formula_only_if_the_array_has_it(draft, body, length, shape):
    found = draft(body, 10, length=length)
    assert found.arrays["x"].shape == (shape,)
    assert found.scalars.get("x_length", length) == length


def test_a_view_keeps_as_much_before_it_as_the_kernel_reads(draft):
    assert draft("if (i < n) x[i] = x[-m];", 10, before=50).arrays["x"].offset == "m"
    assert draft("if (i > 0 && i < n) x[i - 1] = 1;", 10, before=50).arrays["x"].offset is None
