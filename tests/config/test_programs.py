import json

import pytest
from tilewright.config.load import load_config
from tilewright.diagnostics import ConfigError
from tilewright.problem.spec import ONCE, from_json, to_json

SOURCE = """
__global__ void step(float* a) { a[0] += 1; }
void run(float* a) { step<<<1, 1>>>(a); }
"""
LAUNCH = "launch: {grid: 1, block: 1}"


@pytest.fixture
def load(tmp_path):
    (tmp_path / "host.cu").write_text(SOURCE)
    (tmp_path / "more.cu").write_text("void run(float*);")
    (tmp_path / "more.cl").touch()

    def load(keys):
        (tmp_path / "config.yaml").write_text(f"kernels:\n  k: {{{keys}}}\n")
        return load_config(tmp_path / "config.yaml").kernels["k"]

    return load


def test_the_file_with_the_host_function_comes_first(load):
    arrays = "arrays: {a: {shape: 1, scratch: true}}"
    spec = load(f"source: [more.cl, more.cu, host.cu], entry: run, {arrays}")
    assert [it.name for it in (spec.source, *spec.kernel_sources)] == [
        "host.cu",
        "more.cu",
        "more.cl",
    ]
    assert spec.is_program and spec.launch == ONCE and spec.arrays["a"].scratch
    assert from_json(to_json(spec)) == spec


def test_a_kernel_is_stored_without_the_fields_of_a_program(load):
    stored = json.loads(to_json(load(f"source: host.cu, {LAUNCH}, arrays: {{a: {{shape: 1}}}}")))
    assert not {"is_program", "kernel_sources", "scratch"} & {*stored, *stored["arrays"]["a"]}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("source: host.cu", "launch.*this key is missing"),
        ("source: host.cu, entry: step", "launch.*this key is missing"),
        ("source: more.cl, entry: run", "launch.*this key is missing"),
        (f"source: [host.cu, more.cl], {LAUNCH}", "only a program may have several sources"),
        (
            f"source: host.cu, {LAUNCH}, arrays: {{a: {{shape: 1, scratch: true}}}}",
            "scratch arrays",
        ),
        ("source: [host.cu, host.cu], entry: run", "`host.cu` is given twice"),
        ("source: [host.cu, lost.cu], entry: run", "there is no file"),
        ("source: host.cu, entry: run, parameters: {N: [1]}", "macros can't be tuned"),
    ],
)
def test_a_key_of_the_other_kind_is_refused(load, keys, message):
    with pytest.raises(ConfigError, match=f"config.yaml:2.*{message}"):
        load(keys)
