"""The two ways to hold the inputs of a single-index model. In both, ⟨u, v⟩ = u·v/N and the signal is the first axis."""

import math
from abc import ABC, abstractmethod

import numpy as np

from theory.optimizer import Optimizer
from theory.runtime.basis import Basis, Rows, Tolerance
from theory.runtime.checks import FloatArray
from theory.single_index.model import SingleIndex, functions_of
from theory.single_index.samples import Samples, is_thermal

# The share of the net force that may point out of the known axes, against their number. A share of 0.01 moves m by up
# to 3e-4. Only a run that ages slowly finds many axes; there each costs much, and a small delay changes little.
OUTSIDE = (0, 150), (0.005, 0.07)


def sample_count(model: SingleIndex, N: int) -> int:
    if not (M := round(model.alpha * N)):
        raise ValueError(f"N = {N} leaves no sample at alpha = {model.alpha:g}.")
    return M


class Inputs(ABC):
    """``signal`` and ``random`` are orthogonal, and have the squared length N."""

    signal: FloatArray
    random: FloatArray

    def __init__(
        self, model: SingleIndex, N: int, z: FloatArray, optimizer: Optimizer, rng: np.random.Generator
    ) -> None:
        self.N, self.optimizer, self.rng, loss = N, optimizer, rng, functions_of(model)
        self.samples = Samples(loss, loss.label(z), N, optimizer.batches, rng)
        self.known = np.empty(0), np.empty(0)

    @abstractmethod
    def _predictions(self, x: FloatArray) -> FloatArray:
        """h = A x."""

    @abstractmethod
    def force(self, t: int, y: FloatArray) -> FloatArray:
        """−Aᵀr on the batch of step t, plus its thermal noise. Steps must come in order."""

    def predictions(self, x: FloatArray) -> FloatArray:
        if x is not self.known[0]:
            self.known = x, self._predictions(x)
        return self.known[1]

    def residuals(self, t: int, y: FloatArray) -> FloatArray:
        return self.samples.residuals(t, y / math.sqrt(self.N), self.predictions(y))

    def dot(self, u: FloatArray, v: FloatArray) -> float:
        return float(u @ v) / self.N

    def overlap(self, x: FloatArray) -> float:
        return float(x[0]) / math.sqrt(self.N)

    def batch_noise(self, y: FloatArray) -> float:
        return self.samples.batch_noise()

    def observed(self, x: FloatArray) -> tuple[float, float]:
        """H/N and ⟨x, f⟩, on the full data."""
        return self.samples.observed(self.predictions(x))


class DenseInputs(Inputs):
    """The whole matrix A, in single precision. ``held`` takes the signal's direction out of the force."""

    def __init__(
        self, model: SingleIndex, N: int, rng: np.random.Generator, optimizer: Optimizer, held: bool = False
    ) -> None:
        self.A, self.held = rng.standard_normal((sample_count(model, N), N), np.float32), held
        super().__init__(model, N, self.A[:, 0].astype(float), optimizer, rng)
        self.A /= np.float32(math.sqrt(N))
        self.normal, self.probe = rng.standard_normal(N), rng.choice(np.array([-1.0, 1.0]), N)
        self.signal, across = math.sqrt(N) * np.eye(1, N)[0], np.append(0.0, self.normal[1:])
        self.random = across / math.sqrt(self.dot(across, across))
        self.step, self.kick = -1, np.zeros(N)

    def _predictions(self, x: FloatArray) -> FloatArray:
        return np.asarray(self.A @ x.astype(np.float32), dtype=float)

    def force(self, t: int, y: FloatArray) -> FloatArray:
        if t != self.step and is_thermal(self.optimizer):
            self.step, self.kick = t, self.optimizer.noise_at(t) * self.rng.standard_normal(self.N)
        r = self.residuals(t, y)
        scale = abs(r).max() or 1.0  # a loss may lie outside the range of single precision
        F = self.kick - np.multiply((r / scale).astype(np.float32) @ self.A, scale, dtype=float)
        if self.held:
            F[0] = 0
        return np.asarray(F)

    def hessian(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Its eigenvalues on the sphere through x, and the squared overlaps of its eigenvectors with the signal."""
        tangent = np.linalg.qr(x[:, None], mode="complete")[0][:, 1:]
        seen, h = self.A @ tangent, self.predictions(x)
        values, vectors = np.linalg.eigh((seen.T * self.samples.loss.curvature(h, self.samples.labels)) @ seen)
        return values + self.observed(x)[1] / self.dot(x, x), (tangent[0] @ vectors) ** 2


class LazyInputs(Inputs):
    """Draws A only along the directions that the run visits, which become the axes. But for OUTSIDE, that is exact.

    Let U be an orthonormal basis of the residuals so far. All of AᵀU lies along the known axes, so a residual's part u
    outside U gives the force outside them, which has the length χ_{N−d}/√N and marks the next axis. A's column along
    it is that length times −u, plus fresh noise orthogonal to U and u. Thermal noise is one more row of A per step.
    """

    def __init__(self, model: SingleIndex, N: int, rng: np.random.Generator, optimizer: Optimizer, steps: int) -> None:
        self.M, self.kicks, self.tolerance = sample_count(model, N), steps * is_thermal(optimizer), Tolerance()
        self.columns, self.U = Rows(self.M + self.kicks), Basis(self.M + self.kicks)  # the columns are of √N A
        for column in (first := rng.standard_normal((2, self.M + self.kicks), np.float32)):
            self.columns.append(column)
        super().__init__(model, N, first[0, : self.M].astype(float), optimizer, rng)
        self.signal, self.random = math.sqrt(N) * np.eye(2, min(N, steps + 2))

    def _predictions(self, x: FloatArray) -> FloatArray:
        return self.columns.combination(x / math.sqrt(self.N))[: self.M]

    def force(self, t: int, y: FloatArray) -> FloatArray:
        N, d, r = self.N, self.columns.count, self.residuals(t, y)
        if self.kicks:
            r = np.append(r, self.optimizer.noise_at(t) * math.sqrt(N) * np.eye(1, self.kicks, t))
        F = np.zeros(y.size)
        F[:d] = -self.columns.products(r) / math.sqrt(N)
        share = float(np.interp(d, *OUTSIDE))
        least = self.tolerance.least(share, F - (F @ y) / (y @ y) * y, y, self.optimizer.step_at(t))
        if d < N and (u := self.U.extend(r, least)) is not None:
            fresh = self.U.outside(self.rng.standard_normal(u.size))
            self.columns.append(column := fresh - math.sqrt(self.rng.chisquare(N - d)) * u)
            F[d] = -(column @ r) / math.sqrt(N)
        return F
