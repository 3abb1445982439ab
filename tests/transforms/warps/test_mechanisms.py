from dataclasses import replace

import pytest
from mechanisms import mechanism_reference
from originals import shared_cache
from tilewright.backends.cuda.planning.warp_variants import with_warp_variants
from tilewright.backends.cuda.target import describe_architecture
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.backends.emitting import emit_recipe
from tilewright.schedule.plans import specialises_warps
from tilewright.schedule.steps.common import Specialise
from tilewright.schedule.steps.warps import SpecialiseWarps
from tilewright.verify.emitted_cuda import check_whole_grid

H100 = describe_architecture("sm_90")
STEP = SpecialiseWarps(4, 16, resident=2, registers=128, shared_bytes=100_000)


@pytest.mark.parametrize(
    ("mechanism", "quantity", "step", "options"),
    [
        ("h2o2", "production_rates", replace(STEP, jam=2), {}),
        ("h2o2", "production_rates", STEP, {"quasi_steady": ("HO2", "H2O2")}),
        ("every_rate", "production_rates", replace(STEP, striped=True), {}),
        ("h2o2", "viscosity", replace(STEP, warps=2, striped=True), {}),
        ("h2o2", "diffusion", replace(STEP, warps=3, copies=2), {}),
    ],
)
def test_it_agrees_with_cantera_on_more_points_than_it_was_made_for(
    mechanism, quantity, step, options
):
    reference = mechanism_reference(mechanism, quantity, shared_cache(), **options)
    fewer = mechanism_reference(mechanism, quantity, shared_cache(), 96 * step.copies, **options)
    emitted = emit_recipe(fewer.problem, (Specialise(open=("N",)), step), H100)
    assert emitted.launch.blocks == 3
    verdict = check_whole_grid(reference.full_case_at_any_cost(), emitted, reference.cache)
    assert verdict.ok, verdict.message


def test_the_rates_of_gri_mech_fit_their_registers():
    pytest.importorskip("cuda.bindings.nvrtc")
    problem = mechanism_reference("gri30", "production_rates", shared_cache(), 2**20).problem
    plans = [plan for plan in H100.scheduler.plans(problem) if specialises_warps(plan)]
    emitted = emit_recipe(problem, with_warp_variants(plans, [])[0].recipe, H100)
    cubin = compile_cubin(emitted.source, emitted.entry, "sm_90", relaxed=True)
    assert cubin.registers <= 128
    assert max(cubin.spill_bytes, cubin.stack_bytes) < 64
