"""Drafts are judged by what they mean, at the host's sizes and at others."""

from math import prod
from pathlib import Path

import pytest
import yaml
from originals import shared_cache
from tilewright.config.load import load_config
from tilewright.drafting.config_text import draft_config
from tilewright.emulator.usertext.original import Original
from tilewright.frontend.parse import parse_kernel
from tilewright.problem.expressions import evaluate_integer
from tilewright.verify.original.reference import Reference

APPLICATION = Path(__file__).parent / "sources" / "application.cu"


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    path = tmp_path_factory.mktemp("hosted") / "config.yaml"
    path.write_text(draft_config(APPLICATION, [], {}))
    return path


@pytest.fixture(scope="module")
def entries(config):
    return yaml.safe_load(config.read_text())["kernels"]


def meaning(entry, **changed):
    """The grid, the block, and each array's number of elements."""
    names = entry.get("scalars", {}) | changed

    def values(texts):
        return [evaluate_integer(str(text), names) for text in texts]

    launch, block = entry["launch"], values(entry["launch"]["block"])
    grid = values(launch.get("grid") or launch["threads"])
    if "threads" in launch:
        grid = [-(-count // width) for count, width in zip(grid, block, strict=True)]
    arrays = {
        name: prod(values(it["shape"])) for name, it in entry["arrays"].items() if "shape" in it
    }
    return grid, block, arrays


@pytest.mark.parametrize(
    ("kernel", "scalars", "expected"),
    [
        ("flat", {"count": 129}, ([2], [128], {"x": 129})),
        ("halo", {}, ([16], [64], {"in": 1004, "out": 1000})),
        ("halo", {"n": 128}, ([2], [64], {"in": 132, "out": 128})),
        ("gather", {"n": 33, "m": 5}, ([2], [32], {"y": 33, "x": 5, "at": 34})),
        ("plane", {}, ([4, 13], [32, 4], {"field_cells": 5100})),
        ("plane", {"field_width": 33, "field_height": 4}, ([2, 1], [32, 4], {"field_cells": 165})),
        ("sums", {"n": 65}, ([2], [64], {"x": 65, "partial": 2})),
        ("overrun", {}, ([32], [32], {"x": 1005})),
        ("layers", {}, ([5], [32], {"x": 640})),
        ("listed", {"n": 7}, ([3], [32], {"x": 7})),
        ("wrapped", {"n": 97}, ([2], [96], {"x": 97})),
    ],
)
def test_the_launch_and_the_shapes_are_the_hosts(entries, kernel, scalars, expected):
    assert meaning(entries[kernel], **scalars) == expected


def test_scalars_are_the_hosts_or_examples_that_it_accepts(entries):
    assert entries["flat"]["scalars"] == {"count": 1200 * 8, "factor": 0.1}
    assert entries["tally"]["scalars"] == {"n": 1000, "gain": 2}
    sums = entries["sums"]
    assert evaluate_integer(str(sums["launch"]["shared_bytes"]), sums["scalars"]) == 64 * 8


def test_a_pointer_into_an_array_and_a_null_pointer(entries):
    arrays = entries["halo"]["arrays"]
    assert (arrays["in"]["offset"], arrays["bias"]) == (2, {"absent": True})


def test_integers_are_as_the_host_fills_them_or_within_what_they_index(entries):
    assert entries["tally"]["arrays"]["keys"]["range"] == [3, 10]
    assert entries["tally"]["arrays"]["bins"]["fill"] == 0
    assert entries["gather"]["arrays"]["at"]["range"] == [0, "m"]
    assert evaluate_integer(entries["rows"]["arrays"]["starts"]["range"][1], {"filled": 9}) == 10


def test_the_original_runs_soundly_on_its_draft(config):
    spec = load_config(config).kernels["rows"]
    kernel = parse_kernel(spec.source, spec.entry).kernel
    Reference(Original(spec.source, spec.entry, "cuda"), kernel, spec, 0, shared_cache()).validate()


def test_the_launch_may_be_in_a_file_that_includes_this_one(tmp_path):
    (tmp_path / "k.cuh").write_text("__global__ void k(float* x) { x[threadIdx.x * 2] = 0; }")
    (tmp_path / "main.cu").write_text(
        '#include "k.cuh"\nint main() { float* x; cudaMalloc(&x, 400); k<<<1, 48>>>(x); }'
    )
    entry = yaml.safe_load(draft_config(tmp_path / "k.cuh", [], {}))["kernels"]["k"]
    assert Path(entry["source"]).name == "main.cu"
    assert meaning(entry) == ([1], [48], {"x": 100})
