"""TILEWRIGHT_ALL_MECHANISMS=1 checks every quantity of every mechanism on both targets."""

import os
import platform
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from agreement import library_verdict
from libraries import build_cpu_library
from mechanisms import FILES, QUANTITIES, cpu_function, mechanism_reference, on_lanes, target
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.backends.emitting import emit_recipe
from tilewright.chemistry.reading import read_gas
from tilewright.schedule.recipe import GENERAL
from tilewright.schedule.steps.common import Specialise
from tilewright.schedule.steps.points import KeepShared, ThreadPoints, UnrollTables
from tilewright.verify.chemistry.reference import answers_for
from tilewright.verify.chemistry.states import States, draw_states
from tilewright.verify.emitted_cuda import check_whole_grid

RATES = "production_rates"
ON_CPU = [("gri30", RATES), ("dme", RATES), ("ammonia", "diffusion")]
ON_CUDA = [("every_rate", RATES), ("heptane", RATES), *product(["h2o2"], QUANTITIES[1:])]
if os.environ.get("TILEWRIGHT_ALL_MECHANISMS"):
    real = [name for name in FILES if name != "every_rate"]
    ON_CPU = ON_CUDA = [("every_rate", RATES), *product(real, QUANTITIES)]


def cpu_verdict(reference, problem, recipe):
    emitted = emit_recipe(problem, recipe, target("cpu"))
    library = build_cpu_library(emitted, True, reference.cache)
    return library_verdict(reference, library, emitted.entry)


def assert_matches(reference, run, states):
    spec = reference.spec.mechanism
    answers = answers_for(read_gas(reference.spec.source, spec), spec, states)
    assert len(answers.states) == len(states)
    assert (abs(run(states) - answers.values) <= answers.margins).all()


@pytest.mark.parametrize(("mechanism", "quantity"), ON_CPU)
def test_vector_lanes_agree(mechanism, quantity, tmp_path):
    reference = mechanism_reference(mechanism, quantity, tmp_path)
    verdict = cpu_verdict(reference, reference.problem, on_lanes())
    assert verdict.ok, verdict.message


@pytest.mark.parametrize(("mechanism", "quantity"), ON_CUDA)
def test_emitted_cuda_agrees(mechanism, quantity, tmp_path):
    reference = mechanism_reference(mechanism, quantity, tmp_path)
    emitted = emit_recipe(reference.problem, GENERAL, target("cuda:sm_90"))
    verdict = check_whole_grid(reference.small_case(), emitted, tmp_path)
    assert verdict.ok, verdict.message


def test_a_tuned_grid_covers_more_points_than_it_was_made_for(tmp_path):
    reference = mechanism_reference("h2o2", RATES, tmp_path, points=100)
    recipe = Specialise(open=("N",)), ThreadPoints(32), KeepShared("production"), UnrollTables()
    emitted = emit_recipe(reference.problem, recipe, target("cuda:sm_90"))
    case = reference.small_case()
    assert case.problem.scalars["N"] > emitted.launch.blocks * emitted.launch.threads_per_block
    verdict = check_whole_grid(case, emitted, tmp_path)
    assert verdict.ok, verdict.message


def test_the_gpu_baseline_keeps_a_small_mechanism_in_registers(tmp_path):
    baseline = mechanism_reference("h2o2", RATES, tmp_path).original
    cubin = compile_cubin(baseline.text(), baseline.kernel_expression, "sm_90", relaxed=True)
    assert cubin.stack_bytes == 0


def test_the_check_sees_a_rate_constant_that_is_off_by_a_billionth(tmp_path):
    reference = mechanism_reference("h2o2", RATES, tmp_path)
    kernel = reference.kernel
    table = next(b for b in kernel.buffers if b.name.startswith("reaction") and "numbers" in b.name)
    spoilt = replace(table, values=(table.values[0] * (1 + 1e-9), *table.values[1:]))
    buffers = tuple(spoilt if buffer is table else buffer for buffer in kernel.buffers)
    problem = replace(reference.problem, kernel=replace(kernel, buffers=buffers))
    verdict = cpu_verdict(reference, problem, GENERAL)
    assert not verdict.ok and "but Cantera gives" in verdict.message


@pytest.mark.parametrize(
    ("mechanism", "quantity"), [("every_rate", RATES), *product(["h2o2"], QUANTITIES[1:])]
)
def test_states_far_outside_the_fits_and_at_their_joints(mechanism, quantity, tmp_path):
    reference = mechanism_reference(mechanism, quantity, tmp_path)
    gas = read_gas(reference.spec.source, reference.spec.mechanism)
    temperatures = [150, 200, 299, 1000, np.nextafter(1000, 2000), 1500, 3500, 5000, 6000, 7000]
    pressures = [100, 0.5 * 101_325, 101_325, 1e6, 1e8]
    temperature, pressure = np.array(list(product(temperatures, pressures)), float).T.copy()
    drawn = draw_states(gas, len(temperature), np.random.default_rng(1), purest=1e-3)
    states = States(temperature, pressure, drawn.fractions)
    assert (states.fractions < 0).any()
    run = cpu_function(reference, on_lanes(copies=2))
    for count in (len(states), 17, 1):
        assert_matches(reference, run, states.at(np.arange(count)))
    # Diffusion in a pure gas is a rounding error, which differs where Cantera fuses products.
    if quantity != "diffusion" or platform.machine() == "x86_64":
        pure = np.eye(gas.n_species)
        assert_matches(reference, run, States(np.full(len(pure), 1200.0), 1e5 + pure[0], pure))


def test_a_third_body_keeps_its_digits_in_a_gas_that_hardly_collides(tmp_path):
    (source := tmp_path / "weak.yaml").write_text(
        "phases: [{name: gas, thermo: ideal-gas, kinetics: gas,\n"
        "  species: [{h2o2.yaml/species: [H, H2, AR, N2]}]}]\n"
        "reactions:\n- {equation: 2 H + M => H2 + M, rate-constant: [7, 0, 0],\n"
        "   efficiencies: {AR: 0, N2: 1e-9, H: 0, H2: 2.5}}"
    )
    reference = mechanism_reference(source, RATES, tmp_path)
    assert cpu_verdict(reference, reference.problem, on_lanes()).ok
    gas = read_gas(source, reference.spec.mechanism)
    fractions = np.array([[1e-3, 1e-15, 1, 0], [1, 0, 1, 0], [1e-20, 1e-14, 0, 1]]).T.copy()
    states = States(np.full(3, 900.0), np.full(3, 1e5), fractions)
    for place, rate in enumerate(cpu_function(reference, on_lanes())(states)[1]):
        states.visit(gas, place)
        h, h2, _, n2 = gas.concentrations
        assert rate == pytest.approx(7 * h * h * (2.5 * h2 + 1e-9 * n2), rel=1e-13, abs=0)


def test_chemkin_mode_of_transport(tmp_path):
    source = tmp_path / "ck.yaml"
    source.write_text(FILES["h2o2"].read_text().replace("mixture-averaged", "mixture-averaged-CK"))
    for quantity in QUANTITIES[1:]:
        reference = mechanism_reference(source, quantity, tmp_path)
        assert read_gas(source, reference.spec.mechanism).CK_mode
        verdict = cpu_verdict(reference, reference.problem, GENERAL)
        assert verdict.ok, verdict.message
