"""What gradient descent recovers at finite N, at points around the gradient-flow line."""

import math

import numpy as np

from phase_diagrams.diagram import Trials
from theory.model import SpikedMatrixTensor
from theory.optimizer import Optimizer
lazy from simulate.spiked.algorithms import descend

N, TRIALS, RECOVERED = 10**6, 3, 0.3  # a run has recovered the signal if it ends with a cosine above this
FACTORS = (0.45, 0.65, 0.85, 1.15, 1.4, 2.0)  # of the line's 1/Δ₂
# A lazy run costs steps^(p+1). Fewer steps need a larger start, which blurs the line, so higher p is not offered.
STEPS_AND_START = {3: (180, 0.004), 4: (64, 0.02), 5: (36, 0.04)}


def run_trials(p: int, deltap: float, snr: float, seed: int) -> Trials:
    model, (steps, m0) = SpikedMatrixTensor.from_snr(p, snr=snr, deltap=deltap), STEPS_AND_START[p]
    # The stiffest mode is at μ + 2√Q″(1), and μ stays below Q′(1) + √Q″(1) or 2√Q″(1), whichever is larger.
    radius = math.sqrt(model.Q(1.0, 2))
    step = float(f"{1.7 / (max(float(model.Q(1.0, 1)), radius) + 3 * radius):.2g}")
    runs = descend(model, Optimizer(step), N=N, m0=m0, steps=steps, trials=TRIALS, seed=seed, method="lazy")
    recovered = float(np.mean(runs.cosine[:, -1] > RECOVERED))
    return Trials(
        deltap=deltap, snr=snr, recovered=recovered, m=float(runs.mean()[-1]), N=N, m0=m0, t=round(steps * step, 9)
    )
