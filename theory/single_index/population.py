"""The effective process of a single-index model, carried by one population of samples.

A sample has the prediction h_t = u_t − Σ_{s<t} g_ts r_s and the residual r_t = w_t ℓ′(h_t, y). Here (z, u_0, u_1, …) is
Gaussian with the covariances of (x*, y_0, y_1, …), and g_ts is the coefficient of the noise ξ_s in y_t, with
⟨ξ_t, ξ_s⟩ = α E[r_t r_s]. Let U_j be an orthonormal basis of the residuals, so that ξ_t = √α Σ E[U_j r_t] e_j with
orthonormal directions e_j, and give each direction a standard normal z_j. For y_t = Σ c_j e_j, Stein's lemma leaves

    h_t = Σ c_j W_j,        F_t = −α Σ E[W_j r_t] e_j,        W_j = z_j − U_j/√α

where x* and the start are two more directions, without a U. No derivative of r or of the label is needed.

Samples come in mirror pairs, h = h_even ± h_odd with ±z. The directions that change sign, x* among them, meet only the
odd part of r, and the others only its even part. If the data cannot tell x* from −x*, the odd part is proportional to
m, and so is its sampling noise: an overlap of any size is followed to the same relative error.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from theory.optimizer import Optimizer
from theory.runtime.basis import Basis, Rows, Tolerance, length_of
from theory.runtime.checks import FloatArray
from theory.single_index.model import SingleIndex, functions_of
from theory.single_index.samples import Samples, is_noisy, is_thermal
from theory.step_check import moves

SOBOL = 12  # the directions of each parity whose z_j are a Sobol sequence; later ones gain nothing from it
LINEAR = 1e-6  # a smaller odd part is magnified to this size, at which neither rounding nor its square matters


class _Directions:
    """Those of one parity. Rows are scaled by 1/√pairs, so that a product of two is a mean.

    Thermal noise is one more sample for each step, whose residual is √(2T/ηα) at that step and 0 at the others.
    """

    def __init__(self, alpha: float, uniform: FloatArray, kicks: int, noisy: bool, rng: np.random.Generator) -> None:
        self.alpha, self.uniform, self.kicks, self.noisy, self.rng = alpha, uniform, kicks, noisy, rng
        self.pairs, self.tolerance = uniform.shape[1], Tolerance()
        self.W, self.U = Rows(self.pairs + kicks), Basis(self.pairs + kicks)
        z = ndtri(uniform[0])
        self.W.append(np.append(z / length_of(z), self._normals(kicks)))

    def _normals(self, count: int) -> FloatArray:
        return self.rng.standard_normal(count) / math.sqrt(self.pairs)

    def predictions(self, c: FloatArray) -> FloatArray:
        return self.W.combination(c * math.sqrt(self.pairs))[: self.pairs]

    def force(self, r: FloatArray, out: FloatArray) -> None:
        """Along the known directions."""
        out[: self.W.count] = -self.alpha * self.W.products(r)

    def explore(self, r: FloatArray, least: float, out: FloatArray) -> None:
        """Add a direction if the force outside the known ones is larger than ``least``."""
        known, pairs = self.W.count, self.pairs
        if self.noisy and known * self.alpha >= pairs:
            return
        if (U := self.U.extend(r, least / math.sqrt(self.alpha))) is None:
            return
        # Each mean E[z_j U] carries sampling noise of the variance 1/pairs, but for the share of U that is linear in
        # the z_j. That noise pushes the state as ξ does, so ξ gives up as much. Otherwise the bias would grow with
        # the number of directions.
        spurious = known * (1.0 if self.noisy else max(1 - length_of(self.W.products(U)) ** 2, 0.0)) / pairs
        if known < len(self.uniform):
            z = np.append(ndtri(self.uniform[known]) / math.sqrt(pairs), self._normals(self.kicks))
        else:
            z = self._normals(U.size)
        z = self.U.outside(z)  # the past is independent of z, so its sample means with the past should vanish
        z *= math.sqrt(max(U.size / pairs - spurious, 0.0)) / (length_of(z) or 1.0) * (self.U.count < U.size)
        column = z - math.sqrt(max(1 / self.alpha - spurious, 0.0)) * U
        self.W.append(column)
        out[known] = -self.alpha * column @ r


class Population:
    """The space in which the optimizer runs. A vector holds its odd coefficients, and then its even ones.

    ``outside`` is the share of the net force that may point out of the known directions.
    """

    def __init__(
        self,
        model: SingleIndex,
        optimizer: Optimizer,
        steps: int,
        pairs: int,
        rng: np.random.Generator,
        outside: float,
    ) -> None:
        self.model, self.optimizer, self.steps, self.pairs, self.outside = model, optimizer, steps, pairs, outside
        self.loss, self.kicks = functions_of(model), steps * is_thermal(optimizer)
        sequence = qmc.Sobol(2 * min(SOBOL, steps + 1), rng=rng)
        uniform = sequence.random_base2(pairs.bit_length() - 1).T + 0.5 / 2**sequence.bits
        if self.loss.even_in != "h":  # the mirror images supply z < 0
            uniform[0] = (1 + uniform[0]) / 2
        noisy = is_noisy(optimizer)
        self.odd = _Directions(model.alpha, uniform[0::2], 0, noisy, rng)
        self.even = _Directions(model.alpha, uniform[1::2], self.kicks, noisy, rng)
        z = self.odd.predictions(np.ones(1))
        # For a loss that is even in h, the mirror image keeps z and flips all else, which is to keep the label.
        labels = np.array([self.loss.label(z), self.loss.label(z if self.loss.even_in == "h" else -z)])
        self.samples = Samples(self.loss, labels, 2 * pairs / model.alpha, optimizer.batches, rng)
        self.known: tuple[FloatArray, FloatArray, float] = np.empty(0), np.empty(0), 1.0

    def dot(self, u: FloatArray, v: FloatArray) -> float:
        return float(u @ v)

    def overlap(self, x: FloatArray) -> float:
        return float(x[0])

    def batch_noise(self, y: FloatArray) -> float:
        return self.samples.batch_noise()

    def predictions(self, x: FloatArray) -> tuple[FloatArray, float]:
        """h of both mirror images, and the true size of its odd part over the size that it has here."""
        if x is not self.known[0]:
            odd, even = x.reshape(2, -1)
            scale = min(length_of(odd) / LINEAR, 1.0) if self.loss.even_in else 1.0
            h_odd, h_even = self.odd.predictions(odd / (scale or 1.0)), self.even.predictions(even)
            h = np.empty((2, self.pairs))
            np.add(h_even, h_odd, out=h[0])
            np.subtract(h_even, h_odd, out=h[1])
            self.known = x, h, scale
        return self.known[1:]

    def force(self, t: int, y: FloatArray) -> FloatArray:
        h, scale = self.predictions(y)
        r, half = self.samples.residuals(t, y, h), 0.5 / math.sqrt(self.pairs)
        r_odd, r_even = (r[0] - r[1]) * (half * scale), (r[0] + r[1]) * half
        if self.kicks:
            kick = self.optimizer.noise_at(t) / math.sqrt(self.model.alpha)
            r_even = np.append(r_even, kick * np.eye(1, self.kicks, t))
        F = np.zeros(y.size)
        parts = list(zip((self.odd, self.even), (r_odd, r_even), y.reshape(2, -1), F.reshape(2, -1), strict=True))
        for directions, residuals, _, force in parts:
            directions.force(residuals, force)
        multiplier, step = (F @ y) / (y @ y), self.optimizer.step_at(t)
        for directions, residuals, point, force in parts:
            least = directions.tolerance.least(self.outside, force - multiplier * point, point, step)
            directions.explore(residuals, least, force)
        return F

    def descent(self, m0: float, check_step: bool) -> Iterator[tuple[FloatArray, float]]:
        """Each x_t, with the multiplier of the update that led to it."""
        x = np.zeros(2 * (self.steps + 1))
        x[0], x[self.steps + 1] = m0, math.sqrt(1 - m0**2)
        yield x, math.nan
        settings = {"steps": self.steps, "check_step": check_step, "curvatures": self.samples.curvatures}
        for move in moves(self.model, self.optimizer, self, x, **settings):  # type: ignore[arg-type]
            yield move.x, move.multiplier
