"""Dense runs with batches and schedules follow the theory of their own optimizer, and that of no other."""

from functools import cache

import numpy as np
import pytest

import simulate
import theory
from theory import Batches, Optimizer

MODEL, START = theory.SpikedMatrixTensor(3, delta2=0.3, deltap=1.0), {"m0": 0.6, "steps": 16}
SCHEDULES = {
    "step": lambda t: 0.015 * min(t + 1, 8) * (0.4 if t >= 12 else 1),  # warm-up, and then a drop
    "temperature": lambda t: 1.5 * (t < 8),
    "momentum": lambda t: min(0.1 * t, 0.7),
}
OPTIMIZERS = {
    "plain": Optimizer(0.06),
    **{kind: Optimizer(0.06, batches=Batches(kind)) for kind in ("fresh", "persistent", "cyclic", "reshuffled")},
    **{name: Optimizer(**{"step": 0.06, name: schedule}) for name, schedule in SCHEDULES.items()},
    "everything": Optimizer(**SCHEDULES, batches=Batches("fresh")),
}
BIAS = 2  # over N: about how far the mean of infinitely many runs is from N = ∞. Only C is precise enough to show it


@cache
def exact(name):
    return theory.solve_discrete(MODEL, OPTIMIZERS[name], **START)


def misfit(runs, name):
    """The largest gap to a theory at any time, in standard errors: in m, in the energy, or in C beyond its bias."""
    allowed = {"m": 1e-12, "energy": 0, "C": BIAS / runs.N}
    return max(
        np.max((abs(runs.mean(x) - getattr(exact(name), x)) - bias) / (runs.error(x) + 1e-12))
        for x, bias in allowed.items()
    )


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_runs_single_out_the_theory_of_their_optimizer(name):
    runs = simulate.descend(MODEL, OPTIMIZERS[name], N=90, trials=32, seed=0, method="dense", **START)
    assert misfit(runs, name) < 3
    assert min(misfit(runs, other) for other in OPTIMIZERS if other != name) > 10


def test_one_lazy_run_tells_a_schedule_from_the_same_one_a_step_late():
    runs = simulate.descend(MODEL, Optimizer(**SCHEDULES), N=10**10, seed=0, **START)
    assert abs(runs.energy[0] - simulate.prediction(runs)["energy"]).max() < 2e-4  # a few N^(−1/2)
    for name, schedule in SCHEDULES.items():
        late = Optimizer(**SCHEDULES | {name: lambda t, f=schedule: f(max(t - 1, 0))})
        assert abs(runs.energy[0] - theory.solve_discrete(MODEL, late, **START).energy).max() > 1e-2
