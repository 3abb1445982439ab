import json

import pytest
from tilewright.config.load import load_config
from tilewright.drafting.config_text import draft_config
from tilewright.drafting.inspecting.inspection import as_json

TEMPLATE = """\
// Fills an array.
template <int K> __global__ void fill(Real* out, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) out[i] = K;
}
void host() { fill<3><<<1, 1>>>(0, 1); }
"""
WHOLE = TEMPLATE.replace("Real", "float")


def entries_under(folder):
    return [kernel.get("entry") for kernel in json.loads(as_json([folder], [], {}))]


@pytest.mark.parametrize(("name", "line_end"), [("k.cu", "\r\n"), ("k.cu", "\r"), ("K.CU", "\n")])
def test_a_source_is_found_and_drafted_however_it_was_saved(tmp_path, name, line_end):
    (source := tmp_path / name).write_text(WHOLE, newline=line_end)
    assert entries_under(tmp_path) == ["fill<3>"]
    (config := tmp_path / "config.yaml").write_text(draft_config(source, [], {}))
    spec = load_config(config).kernels["fill"]
    assert (spec.source, spec.entry) == (source, "fill<3>")


def test_a_template_is_tried_again_with_a_header_that_lies_elsewhere(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / "real.h").write_text("typedef float Real;")
    (tmp_path / "k.cu").write_text('#include "real.h"\n' + TEMPLATE)
    assert entries_under(tmp_path) == ["fill<3>"]


def test_a_draft_means_what_inspect_saw(tmp_path):
    switched = (
        "__constant__ int skip = 2;\n#if WANTED\n" + WHOLE.replace("= K", "= skip") + "#endif"
    )
    (source := tmp_path / "k.cu").write_text(switched)
    (found,) = json.loads(as_json([source], [], {"WANTED": "True"}))
    assert [it["name"] for it in found["arguments"] if it["has_default"]] == ["skip"]
    (config := tmp_path / "config.yaml").write_text(draft_config(source, [], {"WANTED": "True"}))
    spec = load_config(config).kernels["fill"]
    assert (spec.define, list(spec.scalars)) == ({"WANTED": "1"}, ["N"])
