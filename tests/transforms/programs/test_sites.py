import pytest
from rewritten import Programs
from tilewright.schedule.versions import open_version
from tilewright.transforms.programs.sites import sites_of

GRIDS = {"capped": "h < 64 ? h : 64", "raised": "1 > h ? 1 : h", "chosen": "steps > 2 ? h : 2 * h"}
PROGRAMS = Programs({})
PROGRAMS.texts = {
    name: f"""namespace {name} {{
    __global__ void mark(float* a, int h) {{
        for (int i = blockIdx.x * 32 + threadIdx.x; i < h; i += 32 * gridDim.x) a[i] = 1;
    }}
    void run(float* a, float* b, float* out, float* work, int h, int w, int steps) {{
        mark<<<{grid}, 32>>>(a, h);
    }} }}\n"""
    for name, grid in GRIDS.items()
}


@pytest.mark.parametrize("name", GRIDS)
def test_a_launch_whose_grid_is_a_choice_is_tuned_for_any_size(name):
    program = PROGRAMS.get(name)
    (site,) = sites_of(program.after(), program.problem).values()
    assert "h" in open_version(site.problem).open
