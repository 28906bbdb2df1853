"""The calculus of Q that the replica solver needs. It works on plain floats, which are ten times faster than arrays."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
lazy from scipy.integrate import quad

SERIES_BELOW = 0.3  # a power that changes by less than this share is differenced by its binomial series


class Noise:
    """The covariance Q = Σ a_k q^k."""

    def __init__(self, terms: Mapping[int, float]) -> None:
        self.terms = list(terms.items())
        self.order = max(terms)
        self._derivatives = [[(k - n, math.perm(k, n) * a) for k, a in self.terms if k >= n] for n in range(4)]

    def __call__(self, q: Any, derivative: int = 0) -> Any:
        value = 0.0 * q
        for k, a in self._derivatives[derivative]:
            value += a * q**k
        return value

    def secant(self, low: float, high: float, derivative: int = 0) -> float:
        """The slope of Q or Q′ between two overlaps, with all its digits however close they are."""
        if low == high:
            return float(self(low, derivative + 1))
        share = (high - low) / high
        fall = math.log1p(-share) if share < 1 else -math.inf
        return -sum(a * high ** (k - 1) * math.expm1(k * fall) for k, a in self._derivatives[derivative]) / share

    def remainder(self, start: float, q: float) -> float:
        """[Q(q) − Q(start) − (q − start) Q′(start)]/(q − start)², likewise."""
        step, total = q - start, 0.0
        for k, a in self.terms:
            if k * abs(step) > SERIES_BELOW * start:
                total += a * ((q**k - start**k) / step - k * start ** (k - 1)) / step
                continue
            term = a * k * (k - 1) / 2 * start ** (k - 2)
            for j in range(2, k + 1):
                total += term
                term *= (k - j) / (j + 1) * step / start if step else 0.0
                if abs(term) <= 1e-17 * total:
                    break
        return total

    def marginal(self, q: Any) -> Any:
        """χ = 1/√Q″, which holds wherever the breaking is continuous."""
        return self(q, 2) ** -0.5

    def marginal_slope(self, q: Any) -> Any:
        """−dχ/dq there."""
        return self(q, 3) / self(q, 2) * self.marginal(q) / 2

    def concavity(self, q: Any) -> Any:
        """It has the sign of 2Q″Q⁗ − 3Q‴², so it is at least 0 where 1/√Q″ is concave, as continuous breaking needs."""
        j, a = np.array(self._derivatives[2]).T
        shares = a / a.max() * np.maximum(q, 1e-30)[..., None] ** (j - j.min())
        return 2 * shares.sum(axis=-1) * (shares @ (j * (j - 1))) - 3 * (shares @ j) ** 2

    def marginal_integral(self, low: float, high: float) -> float:
        """∫√Q″ dq."""

        def integrand(r: float) -> float:
            """In r = √q it is smooth at 0."""
            return 2 * r * math.sqrt(self(r * r, 2))

        low, high = math.sqrt(low), math.sqrt(high)
        steep = [r for r in (0.9, 0.99) if low < r < high and self.order * (1 - r) > 2]
        return float(quad(integrand, low, high, epsabs=0, epsrel=1e-13, limit=200, points=steep or None)[0])
