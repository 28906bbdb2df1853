"""The effective process and the package's runs, against a dense descent in plain NumPy."""

import numpy as np
import pytest
from single_index_runs import LOSSES, dense_descent

import simulate
import theory
from theory import Batches, Optimizer

N, TRIALS, STEPS = 160, 12, 10


@pytest.mark.parametrize(
    ("name", "alpha", "optimizer"),
    [
        ("phase retrieval", 4, Optimizer(0.005, momentum=0.7, nesterov=True, constraint="soft")),
        ("tanh", 1, Optimizer(0.3, temperature=0.2, constraint="plain")),
        ("logistic", 3, Optimizer(0.2, batches=Batches("persistent"))),
        ("hinge", 2, Optimizer(lambda t: 0.2 / (1 + t), momentum=0.5, batches=Batches("reshuffled"))),
    ],
)
def test_theory_and_runs_follow_a_plain_descent(name, alpha, optimizer):
    model, rng = theory.SingleIndex(alpha, **LOSSES[name][0]), np.random.default_rng(0)
    plain = np.array([dense_descent(name, alpha, optimizer, N, 0.4, STEPS, rng)[:, -1] for _ in range(TRIALS)])
    # Four standard errors of a difference of two such means, and the bias of a finite N.
    mean, tolerance = plain.mean(axis=0), 4 * np.sqrt(2 / TRIALS) * plain.std(axis=0, ddof=1) + 3 / N
    assert tolerance[0] < 0.12
    settings = {"N": N, "m0": 0.4, "steps": STEPS, "trials": TRIALS, "seed": 0}
    dense, lazy = (simulate.descend(model, optimizer, method=method, **settings) for method in ("dense", "lazy"))
    for value in dense.mean, lazy.mean, simulate.prediction(dense, samples=2**12).get:
        found = [value("m")[-1], value("energy")[-1], value("mu")[-1], value("C")[-1, 0]]
        np.testing.assert_array_less(abs(found - mean), tolerance)


def test_a_large_lazy_run_follows_its_own_theory_and_no_other():
    optimizer = Optimizer(0.1, temperature=0.1, batches=Batches("fresh", fraction=0.1))
    model = theory.SingleIndex(2, **LOSSES["logistic"][0])
    run = simulate.descend(model, optimizer, N=50_000, m0=0, steps=12, seed=0)

    def gap(candidate):
        return abs(theory.solve_discrete(model, candidate, steps=12, samples=2**15, seed=0).C[-1] - run.C[0, -1]).max()

    assert gap(optimizer) < 0.012  # both fluctuate by about 0.003
    assert gap(Optimizer(0.1, temperature=0.1)) > 0.04
