import cantera
import numpy as np
import tilewright
from project import NO_REPORT, PLANTED_TIMES, Project


def test_from_a_mechanism_to_a_winner_for_any_number_of_points(tmp_path):
    project = Project(tmp_path)
    kernel = {"mechanism": "h2o2.yaml", "quantity": "diffusion", "scalars": {"N": 4096}}
    project.configure({"mixing": kernel}, budget=2)
    run = project.run(*NO_REPORT, PYTHONPATH=PLANTED_TIMES)
    assert run.status == 0, run.output
    assert project.summary()["mixing", "cpu"]["variant"] != "general"

    gas, points = cantera.Solution("h2o2.yaml"), 37
    random = np.random.default_rng(0)
    temperature, pressure = random.uniform(300, 3000, points), random.uniform(1e4, 1e7, points)
    fractions = random.random((gas.n_species, points))
    out = np.empty_like(fractions)
    winner = tilewright.load(project.results, "mixing", target="cpu")
    winner(temperature, pressure, fractions, out, points)
    assert winner.last_path == "tuned"
    states = cantera.SolutionArray(gas, points)
    states.TPY = temperature, pressure, fractions.T
    np.testing.assert_allclose(out.T, states.mix_diff_coeffs, rtol=1e-10)
