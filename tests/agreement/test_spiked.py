"""Simulations against a theory with which they share only the model and the update rule."""

from dataclasses import replace

import numpy as np
import pytest
from known_values import DISCRETE, discrete_settings
from scipy.stats import ks_2samp

import simulate
import theory
from theory import Optimizer, SpikedMatrixTensor

OPTIMIZERS = {name: discrete_settings(name)[1] for name in DISCRETE["discrete_dmft"] if name != "langevin_p4"}
ALGORITHMS = OPTIMIZERS | {"bayes": "bayes", "ml": "ml"}
WITHOUT_BATCHES = [name for name, algorithm in ALGORITHMS.items() if not getattr(algorithm, "batches", None)]


def run(name, p, delta2=0.5, **keywords):
    model, algorithm = SpikedMatrixTensor(p, delta2=delta2, deltap=1.0), ALGORITHMS[name]
    if isinstance(algorithm, str):
        return simulate.amp(model, estimator=algorithm, seed=0, **keywords)
    return simulate.descend(model, algorithm, seed=0, response_from=keywords["steps"] // 2, **keywords)


@pytest.mark.parametrize("p", [3, pytest.param(4, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", ALGORITHMS)
def test_dense_runs_follow_their_own_theory(name, p):
    is_amp = isinstance(ALGORITHMS[name], str)  # AMP has only m to show, which is less sensitive than the energy
    N = {3: 250, 4: 110}[p] if is_amp else {3: 130, 4: 72}[p]
    trials = 80 if name == "sgd_persistent" else 32  # its runs scatter the most
    runs = run(name, p, 0.5 if is_amp else 0.3, N=N, m0=0.6, steps=12, trials=trials, method="dense")

    def agrees(model):
        expected = simulate.prediction(replace(runs, model=model))
        return all(
            (abs(runs.mean(key) - expected[key]) <= 4 * runs.error(key) + 6 / N).all()
            for key in expected
            if key != "mu"
        )

    assert agrees(runs.model)
    assert not agrees(replace(runs.model, delta2=0.7 if is_amp else 0.36))


@pytest.mark.parametrize("p", [3, 4])
@pytest.mark.parametrize("name", WITHOUT_BATCHES)
def test_one_lazy_run_follows_its_own_theory_and_no_other(name, p):
    runs = run(name, p, N=10**10, m0=0.3, steps=30)

    def gap(model):
        return max(
            abs(runs.mean(key) - value).max() for key, value in simulate.prediction(replace(runs, model=model)).items()
        )

    assert runs.method == "lazy"
    assert gap(runs.model) < 2e-4  # one run fluctuates by a few N^(−1/2)
    assert gap(replace(runs.model, delta2=0.51)) > 1e-3


def test_dense_runs_tell_the_kinds_of_batches_apart():
    runs = run("sgd_persistent", 3, N=100, m0=0.6, steps=12, trials=32, method="dense")
    for other in "sgd_fresh", "sgd_cyclic":
        energy = simulate.prediction(replace(runs, algorithm=ALGORITHMS[other]))["energy"]
        assert (abs(runs.mean("energy") - energy) > 4 * runs.error("energy") + 6 / runs.N).any()


@pytest.mark.parametrize(("p", "N", "m0"), [(3, 8, None), (4, 16, 0.3)])
def test_lazy_and_dense_runs_have_one_law(p, N, m0):
    model, optimizer = SpikedMatrixTensor(p, delta2=0.5, deltap=1.0), Optimizer(0.1, temperature=0.3, momentum=0.3)
    keywords = {"N": N, "m0": m0, "steps": 7, "trials": 700, "check_step": False}
    dense, lazy = (
        simulate.descend(model, optimizer, method=x, seed=n, **keywords) for n, x in enumerate(("dense", "lazy"))
    )
    for key in "m", "energy", "mu":
        assert ks_2samp(getattr(dense, key)[:, -1], getattr(lazy, key)[:, -1]).pvalue > 1e-3
    assert ks_2samp(dense.C[:, -1, 2], lazy.C[:, -1, 2]).pvalue > 1e-3
    larger = simulate.descend(model, optimizer, method="lazy", seed=2, **keywords | {"N": 3 * N})
    assert ks_2samp(dense.energy[:, -1], larger.energy[:, -1]).pvalue < 1e-3


def test_amp_from_a_negative_overlap_follows_its_state_evolution():
    runs = run("bayes", 3, N=10**10, m0=-0.2, steps=25)
    assert abs(runs.m[0] - simulate.prediction(runs)["m"]).max() < 2e-4


def test_the_hessian_at_the_end_of_a_descent_is_the_predicted_semicircle():
    model = SpikedMatrixTensor(3, delta2=0.25, deltap=1.0)
    runs = simulate.descend(model, Optimizer(0.1), N=200, m0=0.5, steps=150, trials=8, seed=0, hessian=True)
    state = theory.recovered_state(model)
    bulk = theory.hessian_spectrum(model, mu=state.mu, m=state.m)
    x = np.linspace(bulk.lower_edge, bulk.upper_edge, 2001)
    quantiles = np.interp((np.arange(199) + 0.5) / 199, np.cumsum(bulk.density(x)) * (x[1] - x[0]), x)
    assert abs(runs.mean("hessian") - quantiles).max() < 0.02 * np.ptp(x)


@pytest.mark.parametrize(
    "model", [SpikedMatrixTensor(3, delta2=0.2, deltap=0.1), SpikedMatrixTensor(4, delta2=np.inf, deltap=0.05)]
)
def test_amp_settles_when_the_tensor_is_strong(model):
    runs = simulate.amp(model, N=10**10, m0=0.6, steps=40, seed=0)
    assert runs.m[0, -2:] == pytest.approx(theory.bayes_optimal(model).m, abs=2e-4)
