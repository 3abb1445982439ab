import pytest
from originals import reference_for
from tilewright.backends import describe_target
from tilewright.diagnostics import KernelError
from tilewright.tune.evaluate.bench import Bench
from tilewright.verify import inputs, room


def reference(elements):
    text = "__global__ void k(const float* few, double* many) { many[threadIdx.x] = few[0]; }"
    arrays = {"few": {"shape": [1]}, "many": {"shape": [elements]}}
    return reference_for(text, scalars={}, launch={"grid": [1], "block": [8]}, arrays=arrays)


def test_an_array_that_is_too_large_is_named_before_any_is_allocated(monkeypatch):
    monkeypatch.setattr(inputs, "allocate", None)
    monkeypatch.setattr(room, "memory_bytes", lambda: 4 << 30)
    with pytest.raises(KernelError, match=r"`many` takes 8,388,608\.0 GiB, too large for memory"):
        reference(1 << 50).validate()
    with pytest.raises(KernelError, match=r"`many` takes 2\.0 GiB.*needs 6\.0 GiB.*are 4\.0 GiB"):
        Bench(reference(1 << 28), describe_target("cpu", 1))


def test_the_least_limit_of_any_enclosing_group_counts(monkeypatch, tmp_path):
    (tmp_path / "own").write_text("1:cpu:/other\n0::/job/step\n")
    for group, limit in (("job/step", "max"), ("job", "12345")):
        (tmp_path / group).mkdir(parents=True, exist_ok=True)
        (tmp_path / group / "memory.max").write_text(f"{limit}\n")
    monkeypatch.setattr(room, "_CGROUPS", tmp_path)
    monkeypatch.setattr(room, "_OWN_GROUPS", tmp_path / "own")
    assert room.memory_bytes.__wrapped__() == 12345
