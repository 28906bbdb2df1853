"""One descent on fresh data."""

import math
from typing import Any

import numpy as np

from theory.optimizer import Optimizer
from theory.runtime.checks import FloatArray
from theory.runtime.seeds import trial_rng
from theory.single_index.loss import Loss

DONE = 0.9999  # the |m| at which a run may stop


def end_point(
    N: int, M: int, loss: Loss, steps: int, step: float, orthogonal: bool, hessian: bool, seed: int, trial: int
) -> dict[str, Any]:
    """The inputs are isotropic, so the signal may lie along the first axis."""
    rng = trial_rng(seed, trial)
    inputs = rng.standard_normal((M, N), np.float32)
    y, w = inputs[:, 0].astype(float), rng.standard_normal(N)
    inputs /= np.float32(math.sqrt(N))
    free = np.append(not orthogonal, np.ones(N - 1))
    w *= free * math.sqrt(N) / np.linalg.norm(w * free)

    def predictions(w: FloatArray) -> FloatArray:
        return np.asarray(inputs @ w.astype(np.float32), dtype=float)

    h, length = predictions(w), step
    cost = loss.value(h, y).mean()
    for t in range(steps):
        if abs(w[0]) > DONE * math.sqrt(N):
            break
        force = -free * (loss.slope(h, y).astype(np.float32) @ inputs)
        while True:
            ahead = Optimizer(length).move(t, w, w, lambda *_, F=force: F, lambda u, v: float(u @ v) / N).x
            ahead_h = predictions(ahead)
            ahead_cost = loss.value(ahead_h, y).mean()
            if ahead_cost <= cost * (1 + 1e-5):  # single precision blurs the loss at a minimum
                break
            length /= 2
        w, h, cost, length = ahead, ahead_h, ahead_cost, min(1.02 * length, step)

    result = {"m": w[0] / math.sqrt(N), "loss": cost, "y": y, "h": h}
    if hessian:
        tangent = np.linalg.qr(w[:, None], mode="complete")[0][:, 1:]
        seen = inputs @ tangent
        values, vectors = np.linalg.eigh((seen.T * loss.curvature(h, y)) @ seen)
        result |= {
            "eigenvalues": values - h @ loss.slope(h, y) / N,
            "lowest_overlap": (tangent[0] @ vectors[:, 0]) ** 2,
        }
    return result
