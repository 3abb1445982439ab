import pickle
from dataclasses import replace

import numpy as np
import pytest
from originals import reference_for
from tilewright.diagnostics import ConfigError, KernelError
from tilewright.emulator.memory import slack_around
from tilewright.verify.check import Checker, check
from tilewright.verify.original import reference as reference_module
from tilewright.verify.original.gpu_only import GpuOnlyReference


def reference(body, size=300, **more_arrays):
    text = f"""__global__ void k(const float* x, float* y, int* n, int N) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        {body}
    }}"""
    arrays = {"x": {"shape": ["N"]}, "y": {"shape": ["N"]}, "n": {"shape": [1]}} | more_arrays
    launch = {"threads": ["N"], "block": [64]}
    return reference_for(text, scalars={"N": size}, launch=launch, arrays=arrays)


DOUBLE = "if (i > 0 && i < N) y[i] = 2 * x[i];"


def double(given):
    given["y"][1:] = 2 * given["x"][1:]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("if (i < N) y[i] = x[i + 1];", r"reads out of bounds at element 300 of `x`.*kernel.cu:3"),
        ("y[i] = 0;", "writes out of bounds at element 300 of `y`"),
        ("if (i < N) y[0] += x[i];", r"races on `y\[0\]`"),
        ("if (i < N) y[i] = sqrtf(x[i] - 2);", "writes only NaN to `y`"),
        ("if (i < N) y[i] = N / i;", "crashes: an integer division by zero"),
        ("if (i < N) y[atomicAdd(n, 1)] = x[i];", r"when its threads run in reverse.*`y\[0\]`"),
    ],
)
def test_a_faulty_original_is_reported(body, message):
    with pytest.raises(KernelError, match=f"the original `k` .*{message}"):
        reference(body, n={"shape": [1], "fill": 0}).validate()


@pytest.mark.parametrize(
    ("declarations", "type", "place"),
    [
        ("", "double", "y[threadIdx.x]"),
        ("#include <cuda_fp16.h>", "__half", "y[threadIdx.x]"),
        ("struct Body { float speed; int hits; };", "Body", "y[threadIdx.x].speed"),
    ],
    ids=["double", "half", "member"],
)
def test_only_nan_is_reported_in_any_type(declarations, type, place):
    text = f"{declarations}\n__global__ void k({type}* y, float a) {{ {place} = sqrtf(a); }}"
    config = {"launch": {"threads": [4], "block": [4]}, "arrays": {"y": {"shape": [4], "fill": 0}}}
    reference_for(text, scalars={"a": 1.0}, **config).validate()
    with pytest.raises(KernelError, match="writes only NaN to `y`"):
        reference_for(text, scalars={"a": -1.0}, **config).validate()


def test_only_nan_is_reported_of_a_kernel_that_only_a_gpu_can_run():
    parsed = reference(DOUBLE)
    unwatched = GpuOnlyReference(parsed.original, parsed.kernel, parsed.spec, 0, parsed.cache)
    assert check(unwatched.full_case_from(double), double).ok
    with pytest.raises(KernelError, match="writes only NaN to `y`"):
        unwatched.full_case_from(lambda given: given["y"][1:].fill(np.nan))


def test_an_original_that_hangs_is_reported(monkeypatch):
    monkeypatch.setattr(reference_module, "TIMEOUT_SECONDS", 0.2)
    with pytest.raises(KernelError, match="hangs"):
        reference("if (i < N) while (x[0] < 2) y[i] = 0;").validate()


def test_an_integer_array_that_is_updated_must_be_given():
    with pytest.raises(ConfigError, match=r"arrays\.n: the kernel reads"):
        reference("atomicAdd(n, 1);").validate()


def test_only_what_is_written_without_being_read_is_poisoned():
    case = reference("if (i == 1) y[i] += 1; else if (i > 1 && i < N) y[i] = x[i];").full_case()
    assert np.isnan(case.inputs["y"]).tolist() == [False] * 2 + [True] * 298
    assert case.outputs["y"].written.tolist() == [False] + [True] * 299
    assert list(case.outputs) == ["y"]


def test_the_small_size_is_ragged_and_spans_tiles():
    size = reference(DOUBLE, 1 << 16).small_case().problem.scalars["N"]
    assert 128 < size < 1 << 16
    assert size % 2 == 1


def test_a_kernel_that_needs_whole_blocks_gets_a_size_that_suits_it():
    assert reference("y[i] = x[i];", 1 << 16).small_case().scalars == {"N": 4096}


def test_there_is_no_small_case_if_only_the_full_size_is_sound():
    only_full = reference("if (i < N) y[i] = x[299];")
    assert only_full.small_case() is None
    assert only_full.full_case()


def test_how_a_source_was_saved_does_not_change_its_outputs():
    """A use of a global is rewritten at the byte where the parser found it."""
    text = """// größe 大小
        __constant__ float gain;
        #define TWICE(v) \\
            (2 * (v))
        __global__ void k(float* y) { /* é */ y[threadIdx.x] = TWICE(gain) + gain; }"""
    config = {"launch": {"threads": [2], "block": [2]}, "arrays": {"y": {"shape": [2]}}}
    windows = reference_for("\ufeff" + text.replace("\n", "\r\n"), scalars={"gain": 5.0}, **config)
    assert windows.full_case().outputs["y"].values.tolist() == [15, 15]


def test_an_empty_launch_has_a_case():
    assert check(reference(DOUBLE, 0).full_case(), double).ok


def test_cases_are_made_once_and_again_after_an_edit(monkeypatch):
    first = reference(DOUBLE)
    first.validate()
    with monkeypatch.context() as patch:
        patch.setattr(reference_module.OriginalRunner, "profile", None)
        assert check(pickle.loads(pickle.dumps(first)).full_case(), double).ok
    source = first.original.source
    source.write_text(source.read_text().replace("2 *", "3 *"))
    assert not check(replace(first).full_case(), double).ok
    assert not list(first.cache.rglob(first.key))


def test_a_damaged_case_is_made_again():
    stored = reference(DOUBLE)
    stored.full_case()
    (folder,) = stored.cache.glob(f"references/*/*/{stored.key}/full-0")
    for file in list(folder.iterdir()):
        whole = file.read_bytes()
        for damaged in (whole[:-9], whole[:-9] + bytes(9), None):
            file.unlink()
            if damaged is not None:
                file.write_bytes(damaged)
            assert check(stored.full_case(), double).ok
            assert file.read_bytes() == whole


def test_each_architecture_keeps_its_own_cases():
    first = reference(DOUBLE)
    second = replace(first, original=replace(first.original, architecture=900))
    first.full_case()
    second.full_case()
    assert first.key != second.key
    assert list(first.cache.rglob(first.key))


def test_fresh_inputs_catch_a_remembered_answer():
    first = reference(DOUBLE)
    answer = first.full_case().outputs["y"].values

    def remember(given):
        given["y"][1:] = answer[1:]

    assert check(first.full_case(), remember).ok
    assert not check(first.fresh().full_case(), remember).ok


def test_the_last_check_leaves_no_room_to_read_past_an_array():
    x = Checker(reference(DOUBLE).fresh().full_case()).arguments["x"]
    assert slack_around(x)[1].size == 0


def test_a_size_too_large_to_watch_is_sampled_and_can_still_be_run(monkeypatch):
    monkeypatch.setattr(reference_module, "MOST_BYTES", 0)
    with pytest.raises(KernelError, match="out of bounds"):
        reference("y[i] = 0;").validate()
    large = reference(DOUBLE)
    assert large.full_case() is None
    for case in (large.full_case_at_any_cost(), large.full_case_from(double)):
        assert check(case, double).ok
        assert "`y[1]` was left unwritten" in check(case, lambda given: None).message
        assert "leaves it alone" in check(case, lambda given: given["y"].fill(0)).message
