"""Gradient flow on phase retrieval from an infinitesimal overlap, for one population."""

import math

import numpy as np

from theory.optimizer import Optimizer
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError
from theory.runtime.seeds import trial_rng
from theory.single_index.hessian import Law, spectrum
from theory.single_index.loss import Loss
from theory.single_index.model import PhaseRetrieval
from theory.single_index.population import Population

INFINITESIMAL = 1e-200
MOST_STEPS = 4000
OUTSIDE = 0.1  # as in `population`; the delay that it allows is small beside the errors of a threshold
# The flow is stiff: samples with y ≈ 0 have curvatures of hundreds, while it ages at rates below 1. A heavy ball with
# short steps follows it, if it advances by a small share of the time so far, and remembers only such a share.
ADVANCE, MEMORY = 0.04, 0.04
LONGEST, FIRST = 1.3, 0.2  # steps, times the largest curvature; the edge of stability is at 2


def perturbation(model: PhaseRetrieval, times: FloatArray, pairs: int, seed: int, number: int) -> dict[str, FloatArray]:
    """At these times: ln(m/m₀), the squared cosine of the perturbation with the signal, and the Hessian's strength."""
    steps, momenta, rows = list[float](), list[float](), list[tuple[float, ...]]()
    # Each step is chosen from the state that it starts from, so the schedule grows as the descent reads it.
    optimizer = Optimizer(steps.__getitem__, momentum=momenta.__getitem__)
    population = Population(model, optimizer, MOST_STEPS, pairs, trial_rng(seed, number), OUTSIDE)
    loss, y, time, advance = Loss(model.a0), population.samples.labels[0], 0.0, 0.0
    for x, _ in population.descent(INFINITESIMAL, check_step=False):
        h = population.predictions(x)[0][0]
        while time >= times[len(rows)]:
            odd = x.reshape(2, -1)[0] / x[0]
            strength = spectrum(Law(y, h, loss=loss, alpha=model.alpha)).strength
            rows.append((math.log(abs(x[0]) / INFINITESIMAL), 1 / (odd @ odd), strength))
            if len(rows) == len(times):
                return dict(zip(("growth", "overlap", "strength"), np.transpose(rows), strict=True))
        curvature = abs(loss.curvature(h, y))
        stiffest = curvature.max() + 2 * model.alpha * curvature.mean()  # one sample's mode, on top of the bulk
        step = min(LONGEST / stiffest, max(FIRST / stiffest, ADVANCE * time))
        reach = max(step, min(ADVANCE * time, math.sqrt(MEMORY * time * step)))  # the memory is reach²/step
        steps.append(step)
        momenta.append(1 - step / reach)
        advance = step + momenta[-1] * advance
        time += advance
    raise SolverError(f"The flow of {model} has reached only t = {time:.3g} in {MOST_STEPS} steps; try a larger a0.")
