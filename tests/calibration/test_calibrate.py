import gzip
import json
from dataclasses import replace

import numpy as np
import pytest
from tilewright.backends.cuda.model.constants import Constants, read_constants
from tilewright.calibration.cases import Selection, cases_of
from tilewright.calibration.fitting import fit
from tilewright.calibration.scores import score
from tilewright.calibration.verdicts import held_out
from tilewright.cli import app
from tilewright.diagnostics import ConfigError
from tilewright.records.measurements import Measurement
from tilewright.records.results import VariantRow
from tilewright.records.tables import write_table
from tilewright.schedule.recipe import GENERAL, to_json
from tilewright.schedule.steps.macros import SetMacros
from typer.testing import CliRunner

pytest.importorskip("cuda.bindings")

# STRIDE is only in the launch, so that the settings differ without being slow to compile.
SOURCE = """
__constant__ float weights[4];
__global__ void pick(float* out, const float* in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i * gridDim.y % n] * weights[1];
}"""
CONFIG = """
kernels:
  pick:
    source: pick.cu
    scalars: {n: 4194304}
    parameters: {STRIDE: [1, 2, 4, 8]}
    launch: {grid: [n / 256, STRIDE], block: [256]}
    arrays: {out: {shape: [n]}, in: {shape: [n]}, weights: {shape: [4]}}
"""
VECTOR = {"Type": "float", "MemoryType": "Vector", "Size": 4194304}
T1 = {
    "ConfigurationSpace": {"TuningParameters": [{"Name": "STRIDE", "Values": "[1, 2, 4, 8]"}]},
    "KernelSpecification": {
        "Language": "CUDA",
        "KernelName": "pick",
        "KernelFile": "pick.cu",
        "LocalSize": {"X": 256},
        "GlobalSize": {"X": 16384, "Y": "STRIDE"},
        "Arguments": [
            {"Name": "result"} | VECTOR,
            {"Name": "values"} | VECTOR,
            {"Name": "count", "MemoryType": "Scalar", "FillValue": 4194304},
        ],
    },
}
TIMES = {1: 0.03, 2: 0.07, 4: 0.2}


def cache_of(times, device="NVIDIA A100-PCIE-40GB"):
    entries = {str(it): {"STRIDE": it, "time": ms} for it, ms in times.items()}
    return {"device_name": device, "tune_params_keys": ["STRIDE"], "cache": entries}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibration")
    (folder / "pick.cu").write_text(SOURCE)
    (folder / "config.yaml").write_text(CONFIG)
    (folder / "t1.json").write_text(json.dumps(T1))
    recorded = json.dumps(cache_of(TIMES | {8: "RuntimeFailedConfig"}))
    (folder / "a100.json.gz").write_bytes(gzip.compress(recorded.encode()))
    results = [
        {"configuration": {"STRIDE": it}, "invalidity": "correct", "times": {"runtimes": [1 / ms]}}
        for it, ms in TIMES.items()
    ]
    (folder / "t4.json").write_text(json.dumps({"results": results}))
    own = folder / "results/pick/cuda"
    own.mkdir(parents=True)
    recipes = {"general": GENERAL} | {f"v{n}": (SetMacros((f"STRIDE={n}",)),) for n in (2, 4)}
    variants = [VariantRow(name, None, to_json(it), (), {}, 1.0) for name, it in recipes.items()]
    times = {"original": 0.03, "v2": 0.07, "v4": 0.2}
    timed = [Measurement(name, "NVIDIA A30", "ok", median_ms=ms) for name, ms in times.items()]
    write_table(own / "variants.parquet", VariantRow, variants, {})
    write_table(own / "measurements.parquet", Measurement, timed, {})
    return folder


def calibrate(folder, monkeypatch, line):
    monkeypatch.chdir(folder)
    arguments = ["calibrate", *line.split(), "--cores", "1", "--cache", "cache"]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_every_kind_of_file_is_judged_and_fitted(folder, monkeypatch):
    files = "t1.json a100.json.gz config.yaml t4.json results/pick/cuda/measurements.parquet"
    options = "--device A100 --hold-out device --fit fitted.toml --json"
    found = json.loads(calibrate(folder, monkeypatch, f"{files} {options}"))
    cache, t4, own = found["given"]
    assert [(it["device"], it["settings"], it["rank_correlation"]) for it in (cache, t4, own)] == [
        ("A100-PCIE-40GB", 3, 1),
        ("A100-PCIE-40GB", 3, -1),
        ("A30", 3, 1),
    ]
    by_t1, by_config = ([run["predicted_ms"] for run in it["runs"]] for it in (cache, t4))
    assert by_t1 == pytest.approx(by_config)
    assert len(found["device"]) == len(found["fitted"]) == 3
    saved = read_constants(folder / "fitted.toml")
    assert saved.write_cost == pytest.approx(found["constants"]["write_cost"], rel=0.01)


@pytest.fixture(scope="module")
def case(folder):
    files = folder / "config.yaml", folder / "a100.json.gz"
    return cases_of(files, Selection(100, 0, {}, None, None), folder / "cache", 1)[0]


def timed_as(case, constants, **changes):
    runs = zip(case.runs, case.launches.ms(constants), strict=True)
    return replace(case, runs=[replace(run, ms=ms) for run, ms in runs], **changes)


def test_a_fit_explains_times_that_other_constants_made(case):
    slow = timed_as(case, Constants(l2_bytes_per_cycle=10))
    assert score(slow.launches.ms(Constants()), slow.ms).median_error > 0.3
    assert score(slow.launches.ms(fit([slow], Constants())), slow.ms).median_error < 0.1


def test_a_held_out_case_has_no_part_in_its_own_fit(case):
    other = timed_as(case, Constants(), kernel="other")
    verdicts = [
        held_out([timed_as(case, Constants(l2_bytes_per_cycle=it)), other], "kernel")
        for it in (10, 50)
    ]
    assert (verdicts[0][0].predicted == verdicts[1][0].predicted).all()
    assert (verdicts[0][1].predicted > verdicts[1][1].predicted).all()
    with pytest.raises(ConfigError, match="needs a recording from another GPU"):
        held_out([case, other], "device")


def test_scores():
    measured = np.array([8.0, 2, 3, 4, 5, 6, 1])
    found = score(np.array([1.0, 2, 3, 4, 5, 6, 7]), measured)
    assert found.rank_correlation == pytest.approx(1 - 6 * (36 + 36) / (7 * 48))
    assert (found.first_picks, found.median_error) == (2, 0)
    tied = score(np.array([1.0, 1, 2]), np.array([1.0, 2, 3]))
    assert tied.rank_correlation == pytest.approx(3**0.5 / 2)
    assert score(np.ones(7), measured).rank_correlation == 0


@pytest.mark.parametrize(
    ("line", "content", "message"),
    [
        ("a100.json.gz", "", "a100.json.gz must come after its kernel's config"),
        ("config.yaml", "", "config.yaml is not followed by a recording"),
        ("pick.cu a100.json.gz", "", "pick.cu is a source"),
        ("config.yaml absent.json", "", "absent.json is not there"),
        ("config.yaml t4.json", "", "t4.json: it does not name its GPU"),
        ("config.yaml t4.json --device A1000", "", "`A1000` is not known"),
        ("config.yaml bad.json", cache_of(TIMES, "MI250X"), "bad.json: the GPU `MI250X`"),
        ("config.yaml bad.json", cache_of({1: "failed"}), "bad.json holds no measured time"),
        ("config.yaml a100.json.gz --where STRIDE=5", "", "no measured time where STRIDE=5"),
        ("config.yaml a100.json.gz --where STRID=1", "", "no recording sets `STRID`"),
        (
            "config.yaml bad.json",
            json.loads(json.dumps(cache_of(TIMES)).replace("STRIDE", "tile")),
            "bad.json sets tile, but `pick` has none",
        ),
        (
            "bad.json a100.json.gz",
            T1 | {"KernelSpecification": T1["KernelSpecification"] | {"Arguments": []}},
            "bad.json: the kernel takes the scalars n, but `Arguments` lists none",
        ),
    ],
)
def test_a_mistake_names_its_file_and_cause(folder, monkeypatch, line, content, message):
    (folder / "bad.json").write_text(json.dumps(content))
    with pytest.raises(ConfigError, match=message):
        calibrate(folder, monkeypatch, line)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("overlaps = 2", "no constant `overlaps`"),
        ("interference = 3", "`interference` is 3"),
        ("launch_ms = nan", "`launch_ms` is nan"),
        ("overlap = 1,5", "can't be read as TOML"),
    ],
)
def test_wrong_constants_are_refused(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(ConfigError, match=f"mine.toml.*{message}"):
        read_constants(tmp_path / "mine.toml")
