from types import SimpleNamespace

import pytest
from tilewright.pipeline.jobs.changes import changes_of
from tilewright.records.measurements import Measurement
from tilewright.records.results import VariantRow
from tilewright.records.tables import write_table
from tilewright.schedule.recipe import to_json
from tilewright.schedule.steps.macros import SetMacros


@pytest.fixture
def describe(tmp_path):
    """Gives a winner's changes, and what the job said."""
    macros = SimpleNamespace(parameters=[("TILE", ()), ("PAD", ())], template_arguments={})
    spec = SimpleNamespace(macros=macros, define={"TILE": "8", "PAD": "1"})
    files, said = SimpleNamespace(variants=tmp_path / "variants.parquet"), []
    job = SimpleNamespace(spec=spec, files=files, machine=None, say=said.append)
    times = {"general": 3.0, "set": 1.0}
    rows = [Measurement(name, "cpu", "ok", name, median_ms=ms) for name, ms in times.items()]

    def run(recipe):
        variants = [
            VariantRow("general", None, "[]", (), {"macro TILE": 8, "macro PAD": 1}, 0.0),
            VariantRow("set", None, recipe, (), {"macro TILE": 32, "macro PAD": 1}, 0.0),
        ]
        write_table(files.variants, VariantRow, variants, {})
        bench = SimpleNamespace(baseline="general", problem=None)
        return changes_of(job, bench, SimpleNamespace(variant="set", device="cpu"), rows), said

    return run


def test_only_a_macro_that_changed_is_told_with_its_gain(describe):
    (change,), _ = describe(to_json((SetMacros(("TILE=32", "PAD=1")),)))
    assert change.text == "Set `TILE` to `32`, in place of `8`."
    assert (change.gain.value, change.gain.ratio) == ("8", 3.0)


def test_a_failure_to_describe_costs_only_the_description(describe):
    changes, (said,) = describe('[{"step": "Levitate"}]')
    assert changes == ()
    assert "Levitate" in said
