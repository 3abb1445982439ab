import gzip
import json
import subprocess
import sys

import pytest
from tilewright.records.measurements import Measurement
from tilewright.records.results import VariantRow
from tilewright.records.tables import write_table

TIMES = {(x, y): 1.0 + abs(x - 5) + abs(y - 2) for x in range(8) for y in range(7)}


def replay(*arguments):
    command = [sys.executable, "-m", "tilewright", "replay", *map(str, arguments)]
    return subprocess.run([*command, "--seeds", "3", "--json"], capture_output=True, text=True)


def fraction(*arguments):
    return json.loads(replay(*arguments).stdout)["median_fraction_of_optimum"]


@pytest.fixture
def cache(tmp_path):
    entries = {f"{x},{y}": {"x": x, "y": y, "time": ms} for (x, y), ms in TIMES.items()}
    entries["9,9"] = {"x": 9, "y": 9, "time": "CompilationFailedConfig"}
    path = tmp_path / "cache.json.gz"
    content = {"tune_params_keys": ["x", "y"], "cache": entries}
    path.write_bytes(gzip.compress(json.dumps(content).encode()))
    return path


def test_a_kernel_tuner_cache(cache):
    assert fraction(cache, "--budget", 1) < 1
    assert fraction(cache, "--budget", 26) == 1


def test_a_t4_file_as_the_prior_gives_the_optimum_at_once(cache, tmp_path):
    results = [
        {"configuration": {"y": y, "x": x}, "invalidity": "correct"}
        | {"measurements": [{"name": "time", "value": 3 * ms}]}
        for (x, y), ms in TIMES.items()
    ]
    (tmp_path / "t4.json").write_text(json.dumps({"results": results}))
    assert fraction(cache, "--budget", 1, "--prior", tmp_path / "t4.json") == 1


def test_our_own_results_start_in_the_planners_order(tmp_path):
    variants = [VariantRow(f"v{n}", 0, "[]", (), {"x": n}, predicted_ms=n) for n in range(4)]
    timed = [Measurement(f"v{n}", "d", "ok", median_ms=4.0 - n) for n in range(4)]
    write_table(tmp_path / "variants.parquet", VariantRow, variants, {})
    write_table(tmp_path / "measurements.parquet", Measurement, timed, {})
    assert fraction(tmp_path / "measurements.parquet", "--budget", 1) == 0.25


@pytest.mark.parametrize("text", ['{"cache": {"a"', "[1]", '{"results": []}'])
def test_another_file_is_refused(tmp_path, text):
    (tmp_path / "space.json").write_text(text)
    done = replay(tmp_path / "space.json")
    assert done.returncode == 2
    assert "space.json" in done.stderr
    assert "Traceback" not in done.stderr
