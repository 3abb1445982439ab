import pytest
from agreement import assert_agrees
from originals import reference_for
from small_kernels import Small, all_of_kind, in_threads
from small_workloads import BENCHMARKS
from tilewright.backends.cuda.planning.warp_variants import with_warp_variants
from tilewright.backends.cuda.target import describe_architecture
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.backends.emitting import emit_recipe
from tilewright.ir import Barrier, Copy, If, Store
from tilewright.plan.planner import best_plans
from tilewright.schedule.steps.common import Cooperate, Speculate, Split
from tilewright.schedule.steps.gpu import StageRows, WholeTrips
from tilewright.schedule.steps.warps import LoadingWarps
from tilewright.schedule.variants import variants_of
from tilewright.transforms.errors import Illegal


def summing(trips):
    return Small(
        f"int s = 0; for (int k = 0; k < {trips}; k++) s += a[44 * i + k] * k; out[i] = s;"
    )


def recipe(threads, buffers, asynchronous):
    staging = StageRows("a", ("i",), "chunk", "shared", ("k",), 4, 4)
    tiling = *in_threads(threads), Split("k", 8, "chunk", True), staging, Speculate()
    return *tiling, WholeTrips("k"), LoadingWarps("chunk", 2, buffers, asynchronous), Cooperate()


@pytest.mark.parametrize("trips", [13, 40, 44])  # fewer chunks than buffers; whole; a short last
@pytest.mark.parametrize(("buffers", "asynchronous"), [(3, True), (2, False)])
def test_some_warps_only_copy_and_the_others_only_compute(trips, buffers, asynchronous):
    small, steps = summing(trips), recipe(32, buffers, asynchronous)
    roles = all_of_kind(If, small.after(*steps).body)[0]
    assert not all_of_kind(Barrier, (roles,))
    assert not all_of_kind(Copy, roles.then)
    assert all_of_kind(Copy, roles.otherwise)
    assert "out" not in {store.array for store in all_of_kind(Store, roles.otherwise)}
    small.assert_agrees(*steps, target="cuda:sm_90")


def test_the_computing_threads_must_be_whole_warps():
    with pytest.raises(Illegal, match="block of warps"):
        summing(44).after(*recipe(16, 2, False))


def test_a_staged_kernel_gets_such_variants_and_they_compile_and_are_right():
    pytest.importorskip("cuda.bindings.nvrtc")
    text = (BENCHMARKS / "workloads" / "matmul.cu").read_text(encoding="utf-8")
    shapes = {"A": ["M", "K"], "B": ["K", "N"], "C": ["M", "N"]}
    given = {
        "scalars": {"M": 515, "N": 643, "K": 145},
        "launch": {"threads": ["N", "M"], "block": [16, 16]},
        "arrays": {name: {"shape": shape} for name, shape in shapes.items()},
    }
    problem, target = reference_for(text, **given).problem, describe_architecture("sm_90")
    plans = best_plans(problem, target.scheduler)
    variants = with_warp_variants(plans, variants_of(problem, plans, target.scheduler))
    first = next(variant for variant in variants if "loading warps" in variant.choices)
    emitted = emit_recipe(problem, first.recipe, target)
    assert compile_cubin(emitted.source, emitted.entry, "sm_90", relaxed=True).spill_bytes == 0
    assert_agrees(text, **given, recipe=first.recipe, target=target)
