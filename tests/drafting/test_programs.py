import json

import pytest
import yaml
from tilewright.config.load import load_config
from tilewright.drafting.config_text import draft_config
from tilewright.drafting.inspecting.inspection import as_json

SOURCE = """
__global__ void step(const float* now, float* next, const float* drive, int t, int h, int w) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < w - 1 && y < h - 1) next[y * w + x] = now[(y + 1) * w + x + 1] + drive[t];
}
__global__ void pick(float* a, const int* index) { a[index[threadIdx.x]] = 0; }

void once(float* a, int* index) { pick<<<1, 4>>>(a, index); }
void twice(float* a, int* index) { once(a, index), once(a, index); }
void loop(float* u, float* v, const float* drive, int h, int w, int steps) {
    for (int t = 0; t < steps; t++) {
        step<<<dim3((w + 7) / 8, (h + 7) / 8), dim3(8, 8)>>>(u, v, drive, t, h, w);
        std::swap(u, v);
    }
}
void run(float* u, float* v, const float* drive, float* row, int h, int w, int steps) {
    loop(u, v, drive, h, w, steps);
    cudaMemcpy(row, u, w * sizeof(float), cudaMemcpyDeviceToDevice);
}
void logged(float* a, int* index) { fopen("log", "w"), twice(a, index); }
"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "host.cu").write_text(SOURCE)
    return tmp_path / "host.cu"


def test_each_kernel_lists_the_programs_that_launch_it(source):
    found = {it["kernel"]: it["programs"] for it in json.loads(as_json([source], [], {}))}
    listed = {name: [(it["entry"], it["accepted"]) for it in found[name]] for name in found}
    assert listed == {"step": [("run", True)], "pick": [("twice", True), ("logged", False)]}
    assert "host.cu:20:" in found["pick"][1]["reason"]


def test_a_draft_has_the_shapes_that_launches_and_copies_need(source):
    text = draft_config(source, [], {})
    entry = yaml.safe_load(text)["kernels"]["run"]
    shapes = {name: array["shape"] for name, array in entry["arrays"].items()}
    assert shapes == {"u": ["h", "w"], "v": ["h", "w"], "drive": ["steps"], "row": ["w"]}
    assert "# twice:" in text and "# The program logged is refused" in text
    (config := source.with_name("config.yaml")).write_text(yaml.dump({"kernels": {"run": entry}}))
    assert load_config(config).kernels["run"].is_program
