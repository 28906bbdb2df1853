import numpy as np
import pytest

import simulate
import theory


@pytest.mark.parametrize(
    ("model", "optimizer"),
    [
        (theory.SpikedMatrixTensor.from_snr(3, snr=6, deltap=1), theory.Optimizer(0.1, temperature=1)),
        (theory.MixedSpin({3: 1 / 3}, signal={3: 100}), theory.Optimizer(0.25, constraint="plain")),
    ],
)
def test_descents_recover_as_often_as_the_law_says(model, optimizer):
    runs = simulate.descend(model, optimizer, N=10**5, steps=25, trials=100, seed=0, method="lazy")
    law = theory.recovery(model, N=10**5, t_max=runs.t[-1], optimizer=optimizer)
    seen = (np.maximum.accumulate(abs(runs.m), axis=1) >= 0.5).mean(axis=0)
    assert seen[-1] > 0.15
    assert abs(law.probability(runs.t) - seen).max() < 1.36 / np.sqrt(100)  # Kolmogorov's test at 5%
