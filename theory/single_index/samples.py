"""The loss H = Σ ℓ(h, y) of a set of samples, as a descent meets it. It knows nothing of how the h come about."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import ndtri

from theory.optimizer import Batches, Move, Optimizer, memberships
from theory.runtime.basis import length_of
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError
from theory.single_index.model import Functions, SingleIndex, functions_of
from theory.step_check import AT_REST, Curvatures, edge, safe_step, too_long

STRETCH = 2**13  # samples that are evaluated together, so that the terms of a formula stay in the cache
THROWN = 0.1  # the relative error beyond which a large rise of the energy belongs to a few samples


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
        self.start, self.fraction = np.empty(0), batches.fraction if batches else 1.0  # the h of step 0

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
            self.start = self.start if self.visits else h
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
        return Curvatures(across=move.multiplier + secant, along=0.0, at_start=self.stiffest_at_start)

    def stiffest_at_start(self) -> float:
        """The upper edge of Σ w ℓ″ a aᵀ for a batch: the least u (1 + Σ w ℓ″/(u − w ℓ″)/N) above every w ℓ″."""
        D = np.broadcast_to(self.loss.curvature(self.start, self.labels), self.start.shape) / self.fraction
        if not (D := D[D > 0]).size:
            return 0.0
        above = D.max() * (1 + np.geomspace(1e-2, 1e2, 17))
        return float(min(u * (1 + self.fraction * np.sum(D / (u - D)) / self.N) for u in above))

    def check_thrown(self, model: SingleIndex, optimizer: Optimizer, h: FloatArray, rise: float) -> None:
        """Stop a run whose energy, at the predictions h after its latest step, has risen by that of a few samples.

        In a small run noise may do that too, so the worst sample must also be too stiff for the step.
        """
        if rise <= typical_energy(model):
            return
        losses, t = self.loss.value(h, self.labels), self.step
        worst = [losses.argmax()]
        stiffness = np.max(self.loss.curvature(h[worst], self.labels[worst])) / self.fraction
        error = length_of(losses - losses.mean()) / self.N
        if thrown(model, rise, error) and optimizer.step_at(t) * stiffness > edge(optimizer, t):
            finding = f"The rarest samples diverge at step {t + 1} for {model}"
            raise too_long(finding, safe_step(optimizer, t, self.stiffest_at_start()))

    def batch_noise(self) -> float:
        """⟨g, g⟩, where g is the force on the latest batch minus that on all the data, for independent inputs."""
        return float(np.sum(((self.weights - 1) * self.visits[-1][2]) ** 2)) / self.N


@lru_cache(maxsize=16)
def typical_energy(model: SingleIndex) -> float:
    """The size of H/N at a random start."""
    loss, line = functions_of(model), ndtri((np.arange(40) + 0.5) / 40)
    h, z = np.meshgrid(line + 0.01, line)
    return float(model.alpha * abs(loss.value(h, loss.label(z))).mean())


def thrown(model: SingleIndex, rise: Any, error: Any) -> Any:
    """Whether a rise of the energy is large, and by its sampling error belongs to a few samples."""
    return (rise > typical_energy(model)) & (error > THROWN * rise)


def is_thermal(optimizer: Optimizer) -> bool:
    return callable(optimizer.temperature) or optimizer.temperature > 0


def is_noisy(optimizer: Optimizer) -> bool:
    """Whether the residuals depend on random numbers of their own."""
    return is_thermal(optimizer) or (optimizer.batches is not None and optimizer.batches.fraction < 1)


def expected_directions(optimizer: Optimizer, steps: int) -> float:
    """About how many the force explores. Without noise, most steps stay within those that are known."""
    return min(steps + 2, math.inf if is_noisy(optimizer) else 4 * math.sqrt(steps))
