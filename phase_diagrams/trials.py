"""What gradient descent recovers at finite N, at points around the gradient-flow line."""

import math

import numpy as np

from phase_diagrams.diagram import Trials
from theory.model import SpikedMatrixTensor
from theory.optimizer import Optimizer
lazy from simulate.spiked.algorithms import descend

TRIALS, RECOVERED = 3, 0.3  # a run has recovered the signal if it ends with a cosine above this
MOST_TRIALS = 64  # at one point, with those that end on the mirror's side
FACTORS = (0.45, 0.65, 0.85, 1.15, 1.4, 2.0)  # of the line's 1/Δ₂
# A lazy run holds a tensor of order p on the directions that it visits. Fewer steps need a smaller N, which blurs the
# line, so higher p is not offered.
STEPS_AND_SIZE = {3: (500, 10**6), 4: (100, 10**4), 5: (40, 10**3)}


def run_trials(p: int, deltap: float, snr: float, seed: int) -> Trials:
    model, (steps, N) = SpikedMatrixTensor.from_snr(p, snr=snr, deltap=deltap), STEPS_AND_SIZE[p]
    # The stiffest mode is at μ + 2√Q″(1), and μ stays below Q′(1) + √Q″(1) or 2√Q″(1), whichever is larger.
    radius = math.sqrt(model.Q(1.0, 2))
    step = float(f"{1.7 / (max(float(model.Q(1.0, 1)), radius) + 3 * radius):.2g}")
    ends = list[float]()
    for trial in range(MOST_TRIALS):
        run = descend(model, Optimizer(step), N=N, steps=steps, seed=seed * MOST_TRIALS + trial, method="lazy")
        end = float(run.cosine[0, -1])
        if end > 0 or not p % 2:  # for odd p the other half of the starts lead to the mirror state, at any snr
            ends.append(abs(end))
        if len(ends) == TRIALS:
            break
    recovered, t = float(np.mean(np.greater(ends, RECOVERED))), round(steps * step, 9)
    return Trials(deltap=deltap, snr=snr, recovered=recovered, m=float(np.mean(ends)), N=N, m0=None, t=t)
