"""The loss H = Σ ℓ(h, y) of a set of samples, as a descent meets it. It knows nothing of how the h come about."""

import math
from typing import Any

import numpy as np

from theory.optimizer import Batches, Move, Optimizer, memberships
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError
from theory.single_index.model import Functions
from theory.step_check import AT_REST, Curvatures

STRETCH = 2**13  # samples that are evaluated together, so that the terms of a formula stay in the cache


class Samples:
    """``labels`` may have several rows, which then share their batches. Sums over samples are divided by ``N``."""

    def __init__(
        self, loss: Functions, labels: FloatArray, N: float, batches: Batches | None, rng: np.random.Generator
    ) -> None:
        self.loss, self.labels, self.N, self.batches = loss, labels, N, batches
        self.members = memberships(batches, labels.shape[-1:], rng) if batches else None
        self.step, self.weights = -1, np.ones(labels.shape[-1])
        self.stretches = [np.s_[..., n : n + STRETCH] for n in range(0, labels.shape[-1], STRETCH)]
        self.known = np.empty(0), np.empty(0)  # the latest h, and its ℓ′
        self.visits: list[tuple[FloatArray, FloatArray, FloatArray]] = []  # y, h and ℓ′ of the last two steps

    def _slopes(self, h: FloatArray) -> FloatArray:
        if h is not self.known[0]:
            self.known = h, np.empty(h.shape)
            for part in self.stretches:
                self.known[1][part] = self.loss.slope(h[part], self.labels[part])
        return self.known[1]

    def observed(self, h: FloatArray) -> tuple[float, float]:
        """H/N and ⟨x, f⟩, on the full data."""
        with np.errstate(over="ignore", invalid="ignore"):
            energy = sum(self.loss.value(h[part], self.labels[part]).sum() for part in self.stretches)
            radial = -np.vdot(h, self._slopes(h))
        if not (math.isfinite(energy) and math.isfinite(radial)):
            raise SolverError(
                f"The descent diverges at step {self.step + 1}: a loss is not finite; try a shorter step."
            )
        return float(energy) / self.N, float(radial) / self.N

    def residuals(self, t: int, y: FloatArray, h: FloatArray) -> FloatArray:
        """r = w ℓ′(h), with the weights w of step t. Steps must come in order, and y is in units of the sphere."""
        slopes = self._slopes(h)
        if t != self.step:
            if self.members and self.batches:
                self.weights = next(self.members) / self.batches.fraction
            self.step, self.visits = t, [*self.visits[-1:], (y, h, slopes)]
        return self.weights * slopes if self.batches else slopes

    def curvatures(self, model: Any, move: Move, m: float, persistence: float) -> Curvatures:
        """For the check of the step: that of this batch along the last move, which an unstable mode soon fills."""
        (y0, h0, slopes0), (y, h, slopes), secant = self.visits[0], self.visits[-1], 0.0
        if (size := (y - y0) @ (y - y0)) > AT_REST:
            for part in self.stretches:
                moved = self.weights[part] * (h[part] - h0[part]) if self.batches else h[part] - h0[part]
                secant += float(np.vdot(moved, slopes[part] - slopes0[part]) / size) / self.N
        return Curvatures(across=move.multiplier + secant, along=0.0)

    def batch_noise(self) -> float:
        """⟨g, g⟩, where g is the force on the latest batch minus that on all the data, for independent inputs."""
        return float(np.sum(((self.weights - 1) * self.visits[-1][2]) ** 2)) / self.N


def is_thermal(optimizer: Optimizer) -> bool:
    return callable(optimizer.temperature) or optimizer.temperature > 0


def is_noisy(optimizer: Optimizer) -> bool:
    """Whether the residuals depend on random numbers of their own."""
    return is_thermal(optimizer) or (optimizer.batches is not None and optimizer.batches.fraction < 1)


def expected_directions(optimizer: Optimizer, steps: int) -> float:
    """About how many the force explores. Without noise, most steps stay within those that are known."""
    return min(steps + 2, math.inf if is_noisy(optimizer) else 4 * math.sqrt(steps))
