import itertools
import json
import re

import pytest
import yaml
from tilewright.config.load import load_config
from tilewright.diagnostics import ConfigError
from tilewright.drafting.t1.config import config_from_t1
from tilewright.drafting.t1.python_to_c import condition_to_c
from tilewright.problem.spaces import build_space

VALUES = {"a": [-7, -2, 0, 3, 8], "b": [-3, 2, 4], "n": [1, 2, 6, 16], "kind": ["x", "y"]}


@pytest.mark.parametrize(
    "text",
    [
        "a // b == -1 or a % b == 1",
        "16 % (n / 4) == 0",
        "n / 4 > 1 and n // 4 < 4",
        "-2 <= a < n <= 6",
        "not (a == 3 and kind == 'x')",
        "n in (2, 16) or a not in [-7, 3]",
        "2**n > b**2 * 3",
        "(a or b) + (n and 1) > 2",
        "(a if kind != 'y' else -b) > min(n, 2)",
        "n & 2 == 2",
    ],
)
def test_a_condition_means_what_it_does_in_python(text):
    columns = build_space(VALUES, [condition_to_c(text, VALUES, {})], {})
    product = itertools.product(*VALUES.values())
    expected = {p for p in product if eval(text, dict(zip(VALUES, p, strict=True)))}
    assert set(zip(*(column.tolist() for column in columns.values()), strict=True)) == expected


def t1_file(folder, values="[2**i for i in range(4, 8)] + [96]", condition="block * TILE <= 256"):
    (folder / "scale.cu").write_text("__global__ void scale(const float* x, float* y, int N) {}")
    parameters = [
        {"Name": "block", "Type": "int", "Values": values, "Default": 64},
        {"Name": "TILE", "Type": "int", "Values": "list(range(1, 4))"},
    ]
    vector = {"Type": "float", "MemoryType": "Vector"}
    kernel = {
        "Language": "CUDA",
        "KernelName": "scale",
        "KernelFile": "scale.cu",
        "CompilerOptions": ["-std=c++11", "-DFACTOR=2"],
        "LocalSize": {"X": "block", "Y": "1"},
        "GlobalSize": {"X": "1"},
        "ProblemSize": [1000],
        "GridDivX": ["block", "TILE"],
        "Arguments": [
            {"Name": "x", "Size": "ProblemSize[0] + max(TILE)", "FillType": "Random"} | vector,
            {"Name": "y", "Size": 1000, "FillType": "Constant", "FillValue": 0.0} | vector,
            {"Name": "N", "Type": "int32", "MemoryType": "Scalar", "FillValue": 1000},
        ],
    }
    content = {
        "ConfigurationSpace": {
            "TuningParameters": parameters,
            "Conditions": [{"Expression": condition}],
        },
        "KernelSpecification": kernel,
        "Search": {"Name": "random_sample"},
        "Budget": [{"Type": "ConfigurationFraction", "BudgetValue": 0.5}],
    }
    (folder / "t1.json").write_bytes(b"\xef\xbb\xbf" + json.dumps(content).encode())
    return folder / "t1.json"


def test_a_t1_file_becomes_a_config_that_loads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text(text := config_from_t1(t1_file(tmp_path)))
    entry = yaml.safe_load(text)["kernels"]["scale"]
    assert entry["parameters"] == {"block": [64, 16, 32, 128, 96], "TILE": [1, 2, 3]}
    assert entry["arrays"] == {"x": {"shape": [1003]}, "y": {"shape": [1000], "fill": 0.0}}
    grid = build_space({"block": [96], "TILE": [2], "grid": entry["launch"]["grid"]}, [], {})[
        "grid"
    ]
    assert grid.tolist() == [6]
    config = load_config(tmp_path / "config.yaml")
    assert (config.budget, config.strategy) == (7, "random")
    assert config.kernels["scale"].define["FACTOR"] == "2"


def test_the_config_fits_the_source(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    content = json.loads((path := t1_file(tmp_path)).read_bytes())
    (tmp_path / "scale.cu").write_text("""#define TAPS 17
        __constant__ float taps[32];
        __global__ void scale(const float* in, float* out, int n) { *out = in[n] * taps[TAPS]; }""")
    more = [{"Name": "TAPS", "Values": "[15]"}, {"Name": "spare", "Values": "[0, 1]"}]
    content["ConfigurationSpace"]["TuningParameters"] += more
    content["KernelSpecification"]["Arguments"][0]["Size"] = "ProblemSize[0] + TAPS"
    path.write_text(json.dumps(content))
    (tmp_path / "config.yaml").write_text(config_from_t1(path))
    spec = load_config(tmp_path / "config.yaml").kernels["scale"]
    shapes = {name: array.shape for name, array in spec.arrays.items()}
    assert shapes == {"in": ("1015",), "out": ("1000",), "taps": ("32",)}
    assert (spec.scalars["n"], spec.define["TAPS"]) == (1000, "15")
    assert list(dict(spec.macros.parameters)) == ["block", "TILE", "TAPS"]
    assert "nothing uses the parameter `spare`" in capsys.readouterr().err


def test_numbers_in_quotes_give_the_same_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, configs = t1_file(tmp_path), []
    plain = path.read_bytes()
    for text in (plain, re.sub(rb'(": \[?)([\d.]+)', rb'\1"\2"', plain)):
        path.write_bytes(text)
        (tmp_path / "config.yaml").write_text(config_from_t1(path))
        configs.append(load_config(tmp_path / "config.yaml"))
    assert configs[1] == configs[0]
    assert configs[1].kernels["scale"].define["block"] == "64"


def test_an_endless_budget_is_refused(tmp_path):
    path = t1_file(tmp_path)
    path.write_bytes(path.read_bytes().replace(b"0.5", b"Infinity"))
    with pytest.raises(ConfigError, match=r"t1\.json.*infinity"):
        config_from_t1(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"values": "[open('made', 'w')]"}, "values of `block` use `open"),
        ({"values": "[9**9**9]"}, "overflows"),
        ({"values": "list(range(10**12))"}, "steps"),
        ({"values": "[1, "}, "not a Python expression"),
        ({"condition": "open('made', 'w')"}, "has no translation"),
        ({"condition": "blok > 1"}, "`blok` is not a parameter"),
        ({"condition": "block > 999"}, "empty.*block > 999"),
    ],
)
def test_other_python_is_refused_and_not_run(tmp_path, monkeypatch, change, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConfigError, match=f"t1.json.*{message}"):
        config_from_t1(t1_file(tmp_path, **change))
    assert not (tmp_path / "made").exists()


def entry_with(folder, **changes):
    path = t1_file(folder)
    content = json.loads(path.read_bytes())
    content["KernelSpecification"] |= changes
    path.write_text(json.dumps(content))
    return yaml.safe_load(config_from_t1(path))["kernels"]["scale"]


def test_arguments_that_the_file_leaves_out_are_blanks(tmp_path):
    entry = entry_with(tmp_path, Arguments=[])
    assert (entry["scalars"], entry["arrays"]["x"]) == ({"N": "FILL_IN"}, {"shape": ["FILL_IN"]})


def test_an_empty_list_of_divisors_means_the_block_as_in_kernel_tuner(tmp_path):
    sizes = {"ProblemSize": [1000, 64], "LocalSize": {"X": "block", "Y": "4"}}
    assert entry_with(tmp_path, GridDivY=[], **sizes)["launch"]["grid"][1] == 16
    assert entry_with(tmp_path, GridDivY=["1"], **sizes)["launch"]["grid"][1] == 64


def test_compiler_options_are_kept_or_named(tmp_path, capsys):
    options = ["-O3 --use_fast_math", "-maxrregcount", "64", "--define-macro=A=3", "--fmad=false"]
    entry = entry_with(tmp_path, CompilerOptions=[*options, "-Xptxas", "-dlcm=cg", "-arch=sm_80"])
    assert entry["cuda_options"] == ["--use_fast_math", "--maxrregcount=64"]
    assert (entry["define"], entry["math"]) == ({"A": "3"}, "strict")
    (warning,) = capsys.readouterr().err.splitlines()
    assert "`-dlcm=cg` is not supported" in warning
