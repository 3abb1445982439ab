import pytest
from rewritten import Programs
from tilewright.analysis.programs.pointers import launches_in
from tilewright.analysis.programs.trace import trace_of, value_of
from tilewright.ir import Binary

# The grid, whether it becomes one division, and its blocks.
GRIDS = {
    "carry": ("h / 4 + (h % 4 > 0)", True, lambda h, k: -(-h // 4)),
    "no_carry": ("h / 4 + (h % 4 > 1)", False, lambda h, k: (h + 2) // 4),
    "counter": ("ceil((h - k) / 4.0)", True, lambda h, k: -(-(h - k) // 4)),
    "turns_negative": ("(int)floor((5 - k) / 4.0)", False, lambda h, k: (5 - k) // 4),
}
PROGRAMS = Programs({})
PROGRAMS.texts = {
    name: f"""namespace {name} {{
    __global__ void mark(float* a) {{ a[0] = 1; }}
    void run(float* a, float* b, float* out, float* work, int h, int w, int steps) {{
        for (int k = 0; k < h; k++) mark<<<{grid}, 1>>>(a);
    }} }}\n"""
    for name, (grid, _, _) in GRIDS.items()
}


@pytest.mark.parametrize("name", GRIDS)
def test_a_count_becomes_one_division_only_where_that_is_exact(name):
    _, is_rounded, blocks = GRIDS[name]
    program = PROGRAMS.get(name).after()
    (axis,) = (launch.grid[0] for launch in launches_in(program.body))
    assert (isinstance(axis, Binary) and axis.op == "/") == is_rounded
    for h in range(1, 10) if is_rounded else ():
        found = [value_of(axis, it.values) for it in trace_of(program, {"h": h}).events]
        assert found == [blocks(h, k) for k in range(h)]
