import cantera
import numpy as np
import pytest
from mechanisms import FILES, cpu_function, mechanism_reference, on_lanes, target
from tilewright.backends.emitting import emit_recipe
from tilewright.diagnostics import KernelError
from tilewright.ir import While
from tilewright.ir.walk import statements
from tilewright.schedule.recipe import GENERAL
from tilewright.verify.chemistry.reference import drawn_answers
from tilewright.verify.chemistry.states import States
from tilewright.verify.emitted_cuda import check_whole_grid

RATES = "production_rates"
CHAIN = """
phases:
- {name: gas, thermo: ideal-gas, kinetics: gas, species: [{h2o2.yaml/species: all}]}
reactions:
- {equation: H2O2 => 2 OH, rate-constant: [3, 0, 0]}
- {equation: 2 OH => H2O + O, rate-constant: [5.0e8, 0, 0]}
- {equation: OH + H2 => H2O + H, rate-constant: [2.0e5, 0, 0]}
"""


@pytest.mark.parametrize(
    ("mechanism", "species", "iterates"),
    [("gri30", ("CH2(S)", "CH", "C", "N", "NNH", "CH3O"), False), ("h2o2", ("HO2", "O"), True)],
)
def test_both_targets_agree_with_a_dense_solution(mechanism, species, iterates, tmp_path):
    reference = mechanism_reference(mechanism, RATES, tmp_path, quasi_steady=species)
    assert any(isinstance(s, While) for s in statements(reference.kernel.body)) == iterates
    gas = cantera.Solution(FILES[mechanism])
    answers = drawn_answers(gas, reference.spec.mechanism, 64, seed=(5,))
    assert len(answers.states) > 56
    got = cpu_function(reference, on_lanes())(answers.states)
    assert (abs(got - answers.values) <= answers.margins).all()

    # Only a true steady state leaves the other species' rates balanced in every element.
    atoms = np.array([[gas.n_atoms(k, e) for k in gas.species_names] for e in gas.element_names])
    assert (abs(atoms @ got) <= atoms @ answers.margins).all()
    assert not got[[gas.species_index(name) for name in species]].any()

    emitted = emit_recipe(reference.problem, GENERAL, target("cuda:sm_90"))
    verdict = check_whole_grid(reference.small_case(), emitted, tmp_path)
    assert verdict.ok, verdict.message


def test_a_species_that_reacts_with_itself_solves_its_quadratic(tmp_path):
    (source := tmp_path / "chain.yaml").write_text(CHAIN)
    reference = mechanism_reference(source, RATES, tmp_path, quasi_steady=("OH",))
    run, gas = cpu_function(reference, GENERAL), cantera.Solution(source)
    for mixture in ("H2O2:1, H2:1", "H2O2:1e-9, N2:1"):
        gas.TPX = 1000, 1e5, mixture
        peroxide, hydrogen = gas["H2O2", "H2"].concentrations
        gain, linear, square = 2 * 3 * peroxide, 2e5 * hydrogen, 2 * 5e8
        hydroxyl = 2 * gain / (linear + np.sqrt(linear**2 + 4 * square * gain))
        got = run(States(np.array([gas.T]), np.array([gas.P]), gas.Y[:, None].copy()))[:, 0]
        assert got[gas.species_index("O")] == pytest.approx(5e8 * hydroxyl**2, rel=1e-12, abs=0)
        assert got[gas.species_index("H")] == pytest.approx(linear * hydroxyl, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("mechanism", "quantity", "species", "message"),
    [
        ("h2o2", RATES, "ho2", "`ho2`, which is not a species\nDid you mean `HO2`"),
        ("h2o2", RATES, "AR", "`AR` can't be quasi-steady: no reaction consumes it"),
        ("every_rate", RATES, "H2", r"order 0.25 in reaction 21 \(`H2 \+ 0.5 O2 => H2O`\)"),
        ("h2o2", "viscosity", "HO2", "is for production_rates"),
    ],
)
def test_refusals(mechanism, quantity, species, message, tmp_path):
    with pytest.raises(KernelError, match=message):
        mechanism_reference(mechanism, quantity, tmp_path, quasi_steady=(species,))
