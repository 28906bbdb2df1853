import math

import numpy as np

import simulate
import theory


def test_the_best_of_many_descents_lies_within_its_drift_of_the_ground_state():
    model, N = theory.MixedSpin({3: 0.5}), 16
    state, optimizer = theory.equilibrium(model), theory.Optimizer(step=0.1, momentum=0.7)
    landscapes = (simulate.Instance.sample(model, N, seed=seed) for seed in range(12))
    runs = (simulate.descend(x, optimizer, steps=40, trials=12, seed=0, check_step=False) for x in landscapes)
    best = np.mean([run.energy[:, -1].min() for run in runs])
    # The mean count of minima has a factor N^(−1/2), which the complexity makes up for at its slope y.
    drift = math.log(N) / (2 * state.y(0.5) * N)
    assert abs(best - state.energy - drift) < 0.055  # three standard errors
