import numpy as np
import pytest
from known_values import DISCRETE, discrete_settings

import theory
from theory import Batches, MixedSpin, Optimizer, SpikedMatrixTensor, solve_discrete


@pytest.mark.parametrize("name", DISCRETE["discrete_dmft"])
def test_independent_values(name):
    run = solve_discrete(*discrete_settings(name), m0=0.3, steps=30)
    ours = run.m[2], run.m[30], run.energy[30], run.C[30, 15], run.chi[30, 15], run.multiplier[29]
    assert ours == pytest.approx(tuple(DISCRETE["discrete_dmft"][name]["values"].values()), abs=1e-9)


def test_independent_values_of_state_evolution():
    for case in DISCRETE["state_evolution"]:
        at = case["parameters"]
        model = SpikedMatrixTensor(at["p"], delta2=at["delta_2"], deltap=at["delta_p"])
        m = theory.state_evolution(
            model, at["initial_overlap"], 2000, "bayes" if at["algorithm"] == "bayes" else "ml"
        ).m
        assert m[[1, 5, -1]] == pytest.approx(list(case["values"].values()), abs=1e-9)


@pytest.mark.parametrize(("constraint", "temperature"), [("tangent", 0.0), ("plain", 0.5)])
def test_a_vanishing_step_gives_the_continuous_theory(constraint, temperature):
    model, counts = MixedSpin({2: 0.5, 4: 0.25}, signal={2: 0.8, 3: 0.3}), np.array([60, 90, 140, 200, 300])
    runs = [
        solve_discrete(model, Optimizer(2 / n, temperature=temperature, constraint=constraint), m0=0.3, steps=n)
        for n in counts
    ]
    values = [
        (r.m[n], r.energy[n], r.mu[n], r.C[n, n // 2], r.chi[n, n // 2]) for n, r in zip(counts, runs, strict=True)
    ]
    flow = theory.solve_dmft(model, temperature=temperature, m0=0.3, t_max=2)
    limit = np.polynomial.polynomial.polyfit(60 / counts, values, 4)[0]
    np.testing.assert_allclose(limit, [flow.m(2), flow.energy(2), flow.mu(2), flow.C(2, 1), flow.chi(2, 1)], atol=2e-6)


def test_fresh_batches_are_a_temperature(tmp_path):
    model = SpikedMatrixTensor(p=4, delta2=0.5, deltap=2.0)
    batched = solve_discrete(model, Optimizer(0.1, batches=Batches("fresh", fraction=0.2)), m0=0.3, steps=40)
    batched.save(tmp_path / "run.npz")
    warm = solve_discrete(model, Optimizer(0.1, temperature=0.1 * 0.8 * model.Q(1.0, 1) / 0.4), m0=0.3, steps=40)
    np.testing.assert_allclose(theory.load(tmp_path / "run.npz").C, warm.C, atol=1e-12)


def test_the_cosine_under_a_soft_constraint_is_that_of_the_top_eigenvector():
    # For a matrix alone x ends along it, with cosine² = 1 − Δ₂ and stiffness · (⟨x, x⟩ − 1) = 1 + 1/Δ₂.
    model = SpikedMatrixTensor(3, delta2=0.25, deltap=np.inf)
    run = solve_discrete(model, Optimizer(0.05, constraint="soft", stiffness=1), m0=0.3, steps=300)
    assert (run.cosine[-1] ** 2, run.m[-1] ** 2) == pytest.approx((0.75, 0.75 * 6), abs=1e-6)
