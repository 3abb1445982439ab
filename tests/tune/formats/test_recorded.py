import gzip
import json

import pytest
from tilewright.diagnostics import ConfigError
from tilewright.records.layout import TargetFiles
from tilewright.records.measurements import Measurement
from tilewright.records.results import VariantRow
from tilewright.records.tables import write_table
from tilewright.tune.formats.recorded import read_space
from tilewright.tune.formats.t4 import to_t4
from tilewright.tune.search.proposals import next_variants

CACHE = {
    "tune_params_keys": ["x"],
    "cache": {str(x): {"x": x, "note": '}"]', "time": 1.25 + x} for x in range(6)},
}
T4 = {
    "metadata": {"results": []},
    "results": [
        {"configuration": {"x": x}, "invalidity": "correct", "times": {"runtimes": [1.25 + x]}}
        for x in range(6)
    ],
}


@pytest.mark.parametrize("content", [CACHE, T4])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_cut_anywhere_is_read_as_far_as_it_is_whole(tmp_path, capsys, content, pack):
    text = json.dumps(content).encode()
    data, path, counts = pack(text), tmp_path / "space.json", []
    for length in range(len(data) - 8 * (pack is not bytes) - 2):
        path.write_bytes(data[:length])
        try:
            points = read_space(path)
        except ConfigError as error:
            assert not counts and "space.json" in str(error)
            continue
        assert [(p.choices, p.ms) for p in points] == [
            ({"x": x}, 1.25 + x) for x in range(len(points))
        ]
        assert "truncated" in capsys.readouterr().err or len(points) == 6
        counts.append(len(points))
    assert counts == sorted(counts)
    assert set(counts) >= {1, 2, 3, 4, 5}


def store(results, xs, times, kernel="k", target="cpu"):
    """`times` has a function of x for each device."""
    files = TargetFiles(results, kernel, target)
    variants = [VariantRow("general", None, "[]", (), {}, 9.0)]
    variants += [VariantRow(f"v{x}", 0, "[]", (), {"x": x, "odd": x % 2}, 1.0) for x in xs]
    rows = [
        Measurement(f"v{x}", device, "ok" if time(x) else "wrong", median_ms=time(x))
        for device, time in times.items()
        for x in xs
    ]
    write_table(files.variants, VariantRow, variants, {})
    write_table(files.measurements, Measurement, rows, {})
    return files


def test_results_survive_the_trip_through_t4(tmp_path):
    files = store(tmp_path, range(5), {"a": lambda x: x / 2 or None, "b": lambda x: 7.0})
    with pytest.raises(ConfigError, match="several devices: a, b"):
        to_t4(files.measurements)
    exported = to_t4(files.measurements, "a")
    assert [result["invalidity"] for result in exported["results"][:2]] == [
        "correctness",
        "correct",
    ]
    (tmp_path / "t4.json").write_text(json.dumps(exported))
    again, ours = read_space(tmp_path / "t4.json"), read_space(files.measurements, "a")
    assert [(p.choices, p.ms) for p in again] == [(p.choices, p.ms) for p in ours]


def test_a_prior_with_other_variants_still_leads_the_search(tmp_path):
    store(
        tmp_path / "old", range(0, 60, 3), {"a": lambda x: 1.0 + abs(x - 42)}, target="cuda:sm_80"
    )
    store(tmp_path / "other", range(9), {"a": lambda x: 1.0 + x}, kernel="unrelated", target="cuda")
    files = store(tmp_path / "new", [x for x in range(60) if x % 3], {}, target="cuda")
    priors = [tmp_path / name for name in ("old", "other", "new")]
    assert set(next_variants(files, {}, 2, 0, "surrogate", priors)) <= {"v40", "v41", "v43", "v44"}


def test_exhaustive_keeps_the_order_and_random_its_own(tmp_path):
    files = store(tmp_path, range(30), {})
    tried = {"general": 1.0, "v1": None}
    assert next_variants(files, tried, 3, 0, "exhaustive", []) == ["v0", "v2", "v3"]
    shuffled = next_variants(files, {}, 99, 5, "random", [])
    assert sorted(shuffled) == sorted(f"v{x}" for x in range(30))
    assert shuffled != next_variants(files, {}, 99, 6, "random", [])
    assert next_variants(files, dict.fromkeys(shuffled[:4]), 3, 5, "random", []) == shuffled[4:7]
