"""Functions of the lag τ = 0, 1, 2, … as sums of exponentials r^τ. No physics enters here.

A few poles r to a decade hold any mixture of decays, so a hundred numbers reach from one step to 1e10. The basis is
orthonormal, and in z = e^(iω) it reads √(1 − |r_j|²)/(1 − r_j/z) times the all-pass factors (1/z − r̄)/(1 − r/z) of the
earlier poles. A pole is kept as its distance d = 1 − r from 1, which keeps the digits of slow decays.
"""

import numpy as np
from numpy.typing import NDArray

from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError

type ComplexArray = NDArray[np.complex128]

MAX_POLES = 700  # the work grows as the cube, and is some seconds here
OVERSAMPLING = 2.5  # lags to a function; with fewer, a fit amplifies what the basis cannot hold
NEGLIGIBLE = 1e-7  # the share of a function's square that may lie beyond the last lag


def _covering_poles(candidates: ComplexArray, allowed: FloatArray) -> ComplexArray:
    """Few distances d whose basis holds the exponential of each candidate, within its allowed relative error.

    That error is the modulus of the all-pass product, and each new pole goes where it is most in excess.
    """
    poles, excess = [1 + 0j], abs(1 - candidates) / allowed  # the first function is δ(τ)
    while excess[worst := excess.argmax()] > 1:
        d = candidates[worst]
        for pole in (d, d.conjugate()) if d.imag else (d,):
            excess *= abs((candidates - pole) / (candidates * (1 - pole.conjugate()) + pole.conjugate()))
            poles.append(pole)
        if len(poles) > MAX_POLES:
            raise SolverError("the relaxation rings for too many periods to be resolved; try less momentum")
    return np.array(poles)


class Basis:
    """Matrices between the coefficients of a function, its values at some lags, and its transform at some ω."""

    def __init__(self, candidates: ComplexArray, allowed: FloatArray) -> None:
        self.poles = _covering_poles(candidates, allowed)
        self.size, self.error, self.longest = self.poles.size, float(allowed.min()), 1 / abs(candidates).min()
        self.omega, weights = self._quadrature()
        self.transform = self.transform_at(self.omega)  # Σ f(τ) z^(−τ)
        self.spectrum = spectrum_of(self.transform)  # the same for f(|τ|), over all τ
        self.inverse = self.transform.conj().T * weights  # of either; take the real part
        self.mean = weights  # over ω
        self.total = self.transform_at(np.zeros(1))[0].real  # Σ f(τ)
        self.reach = abs(self.transform).max(axis=0)  # the root of a function's duration
        self.difference = (self.inverse @ (np.expm1(1j * self.omega)[:, None] * self.transform)).real  # f(τ + 1) − f(τ)
        self.lags, self.values = self._samples()
        weighted = self.values.T * np.gradient(self.lags)
        self.fit = np.linalg.solve(weighted @ self.values, weighted)

    def transform_at(self, omega: FloatArray) -> ComplexArray:
        d, u = self.poles, -np.expm1(-1j * omega)[:, None]
        decay = 1 / (d + (1 - d) * u)
        passed = np.cumprod((d.conj() - u) * decay, axis=1)
        functions = np.sqrt(_loss(d)) * decay
        functions[:, 1:] *= passed[:, :-1]
        first = np.flatnonzero(d.imag)[::2]  # a conjugate pair is mixed into two real functions
        common = functions[:, first] * decay[:, first + 1] / np.sqrt(2)
        functions[:, first], functions[:, first + 1] = common * u * abs(2 - d[first]), common * (2 - u) * abs(d[first])
        return np.asarray(functions)

    def _phase(self, omega: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The lag in phase of the whole all-pass product, which rises from 0 to nπ, and its derivative."""
        below = self.poles - (1 - self.poles) * np.expm1(-1j * omega)[:, None]
        return self.size * omega + 2 * np.angle(below).sum(axis=1), (below.real**2 + below.imag**2) ** -1 @ _loss(
            self.poles
        )

    def _quadrature(self) -> tuple[FloatArray, FloatArray]:
        """The ω at which that phase is π/2, 3π/2, … integrate every product of two functions exactly."""
        r = 1 - self.poles
        grid = np.unique(np.minimum(np.append(abs(np.angle(r)) + _loss(self.poles) / 2, [0, np.pi]), np.pi))
        wanted, phases = np.pi * (np.arange(self.size) + 0.5), self._phase(grid)[0]
        above = np.searchsorted(phases, wanted)
        low, high, omega = grid[above - 1], grid[above], np.interp(wanted, phases, grid)
        for _ in range(100):
            phase, slope = self._phase(omega)
            if abs(phase - wanted).max() < 1e-10:
                break
            low, high = np.where(phase < wanted, omega, low), np.where(phase < wanted, high, omega)
            omega = omega - (phase - wanted) / slope
            omega = np.where((low <= omega) & (omega <= high), omega, (low + high) / 2)
        return omega, 1 / slope

    def _samples(self) -> tuple[FloatArray, FloatArray]:
        """Lags as dense as the functions are. The strides are odd, so that they tell (−r)^τ from r^τ."""
        powers = [self.difference]  # each moves on by 2^k, less the identity
        row, lag = np.eye(self.size)[0], 0
        lags, rows = [lag], [row]
        while (density := row @ row) * lag > NEGLIGIBLE or lag < 2:
            stride = min(1 / (OVERSAMPLING * density + 1e-300), lag / 3)
            if stride >= 3:
                k = int(stride - 1).bit_length() - 1
                while len(powers) <= k:
                    powers.append(2 * powers[-1] + powers[-1] @ powers[-1])
                row, lag = row + row @ powers[k], lag + 2**k
            row, lag = row + row @ powers[0], lag + 1
            lags.append(lag)
            rows.append(row)
        return np.array(lags, dtype=float), np.array(rows)


def spectrum_of(transform: ComplexArray) -> FloatArray:
    """Twice the real part, less the term τ = 0, at which only the first function is not 0."""
    return np.asarray(2 * transform.real - np.eye(transform.shape[1])[0])


def _loss(d: ComplexArray) -> FloatArray:
    """1 − |r|²."""
    return np.asarray(2 * d.real - abs(d) ** 2)
