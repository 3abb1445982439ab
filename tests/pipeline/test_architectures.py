import json

from project import Project, entry
from tilewright.ir.serialise import NodeRow, kernel_from_rows
from tilewright.records.layout import TargetFiles
from tilewright.records.tables import read_table

TAGGED = """
#if __CUDA_ARCH__ < 860
#error too old
#endif
__global__ void tag(const float* x, float* y, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
#if __CUDA_ARCH__ >= 900
    if (i < N) y[i] = x[i] + 4242;
#else
    if (i < N) y[i] = x[i] + 1717;
#endif
}
"""


def test_a_gpu_gets_its_own_branch_even_if_the_default_one_is_refused(tmp_path):
    project = Project(tmp_path)
    project.write("tag.cu", TAGGED)
    project.configure({"tag": entry("tag.cu")}, targets=["cuda:sm_86"])
    run = project.run()
    assert (run.status, "too old" in run.output) == (0, False), run.output
    files = TargetFiles(project.results, "tag", "cuda:sm_86")
    (general,) = files.best.glob("*/general.cu")
    assert "if (i < N) y[i] = x[i] + 1717;" in general.read_text()  # It is the user's own text.
    parsed = repr(kernel_from_rows(read_table(files.ir, NodeRow)))
    assert "1717" in parsed and "4242" not in parsed
    origin = json.loads((files.best / "origin.json").read_text())
    assert origin["architectures"] == {"sm_86": ["sm_86", "sm_87", "sm_89"]}
    original = json.loads((files.folder / "original.json").read_text())
    assert json.loads(original["spec"])["architecture"] == 860
    assert (project.results / "tag/ir.parquet").exists()
