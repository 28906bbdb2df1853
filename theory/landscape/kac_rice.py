"""The annealed Kac-Rice exponent, for arrays or at any precision. `theory.symbolic.kac_rice` derives it.

At a stationary point the Hessian is √v₂ (GOE + t − θuuᵀ), with v_n the n-th derivative of Q at 1, t = μ/√v₂, and u
the tangent direction towards the signal. Outside the bulk, write |t| = y + 1/y with y ≥ 1. A minimum needs t ≥ 2, and
pays to hold the outlier up if θ > y. A saddle of finite index pays for each eigenvalue that it pulls below 0.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from theory.model import Model
from theory.runtime import checks

KINDS = ("minima", "stationary", "marginal")


class Arithmetic(NamedTuple):
    """The functions that the formulas need."""

    log: Callable[[Any], Any]
    sqrt: Callable[[Any], Any]
    maximum: Callable[[Any, Any], Any] = max
    where: Callable[[Any, Any, Any], Any] = lambda condition, yes, no: yes if condition else no


FLOATS = Arithmetic(math.log, math.sqrt)
ARRAYS = Arithmetic(np.log, np.sqrt, np.maximum, np.where)


class Latitude(NamedTuple):
    """The law of the gradient and the Hessian at overlap m. Before anything is asked of it, t is normal."""

    gradient: Any  # the exponent of the area, times the density of a zero gradient, times the scale of the determinant
    theta: Any
    mean: Any  # of t
    variance: Any  # of t, times N


def latitude(m: Any, v1: Any, v2: Any, dP: Any, d2P: Any, math: Arithmetic) -> Latitude:
    """dP and d2P are P′(m) and P″(m)."""
    gradient = math.log((1 - m * m) * v2 / v1) / 2 - (1 - m * m) * dP * dP / (2 * v1)
    return Latitude(gradient, (1 - m * m) * d2P / math.sqrt(v2), m * dP / math.sqrt(v2), 1 + v1 / v2)


def _log_determinant(y: Any, math: Arithmetic) -> Any:
    """½ + ∫ρ(x) ln|t + x| dx over the semicircle, at |t| = y + 1/y."""
    return 0.5 + 0.5 / y**2 + math.log(y)


def _displacement_cost(theta: Any, y: Any, math: Arithmetic) -> Any:
    """−ln Prob[the lowest eigenvalue is 0]/N at t = y + 1/y, for θ ≥ 1/y."""
    return (theta - y) * (theta - y - 2 / y) / 4 + math.log(theta / y) / 2


def outlier_cost(theta: Any, y: Any, math: Arithmetic) -> Any:
    """−ln Prob[no eigenvalue is negative]/N, at t = y + 1/y."""
    return _displacement_cost(math.maximum(theta, y), y, math)


def index_cost(index: int, theta: Any, y: Any) -> Any:
    """−ln Prob[exactly that many eigenvalues are negative]/N, at t = y + 1/y.

    Each costs I = (y² − y⁻²)/4 − ln y. The signal makes the first cheaper if θ > 1/y, and free if θ ≥ y.
    """
    if not index:
        return outlier_cost(theta, y, ARRAYS)
    return _displacement_cost(np.clip(theta, 1 / y, y), y, ARRAYS) + (index - 1) * _displacement_cost(1 / y, y, ARRAYS)


def _larger_root(A: Any, B: Any, variance: Any, math: Arithmetic) -> Any:
    """Of A y² − B y + 1 − variance, or 1 if that is complex or smaller."""
    discriminant = B * B - 4 * A * (1 - variance)
    return math.where(discriminant < 0, 1, math.maximum(1, (B + math.sqrt(abs(discriminant))) / (2 * A)))


def outside(t: Any) -> Any:
    """The y of t = y + 1/y, or 1 if t < 2."""
    return _larger_root(1, t, 0, ARRAYS)


def _surprise(at: Latitude, t: Any, math: Arithmetic) -> Any:
    """The Gaussian cost of t. Without variance it is 0 or infinite, up to rounding."""
    if isinstance(at.variance, np.ndarray) or at.variance:
        return (t - at.mean) ** 2 / (2 * at.variance)
    return math.where(abs(t - at.mean) < 1e-12 * abs(t) + 1e-300, 0.0, np.inf)


def minima(at: Latitude, math: Arithmetic) -> tuple[Any, Any]:
    """The exponent of the number of minima, and the y of most of them. The maximum over t is explicit."""
    free = _larger_root(1, at.mean, at.variance, math)
    y = math.maximum(free, _larger_root(1 + at.variance / 2, at.mean + at.variance * at.theta / 2, at.variance, math))
    return at.gradient + _log_determinant(y, math) - outlier_cost(at.theta, y, math) - _surprise(at, y + 1 / y, math), y


def saddles(at: Latitude, index: int) -> tuple[Any, Any]:
    """The same for an index of at least 1. The exponent is concave in t, with a branch for each cost of the first."""
    half = at.variance / 2
    free = _larger_root(1 + half * (index - 1), at.mean, half * (index + 1), ARRAYS)
    cheaper = _larger_root(1 + half * index, at.mean + half * at.theta, half * (index + 1), ARRAYS)
    unaided = _larger_root(1 + half * index, at.mean, half * (index + 2), ARRAYS)
    y = np.minimum(free, np.maximum(cheaper, unaided))
    cost = index_cost(index, at.theta, y) + _surprise(at, y + 1 / y, ARRAYS)
    return at.gradient + _log_determinant(y, ARRAYS) - cost, y


def stationary_points(at: Latitude) -> tuple[Any, Any]:
    """The exponent of the number of stationary points of any index, and the t of most of them."""
    y = _larger_root(1, abs(at.mean), at.variance, ARRAYS)
    t = np.where(y > 1, np.copysign(y + 1 / y, at.mean), at.mean / np.maximum(1 - at.variance / 2, 1e-16))
    return at.gradient + np.where(y > 1, _log_determinant(y, ARRAYS), t * t / 4) - _surprise(at, t, ARRAYS), t


@dataclass(frozen=True)
class Points:
    """The stationary points to count. None leaves a quantity free."""

    model: Model
    m: Any
    noise: Any  # the energy less its mean −P(m): the total, or a dict of that of each order
    t: Any
    index: int | None

    @classmethod
    def checked(cls, model: Model, m: Any, energy: Any, mu: Any, kind: Any, index: Any) -> Self:
        """From the arguments of `complexity`."""
        m, orders = checks.numbers("m", m, least=-1, most=1), list(model.Q_terms)
        index = None if index is None else checks.integer("index", index, least=0)
        if checks.choice("kind", kind, KINDS) == "minima":
            if index:
                raise ValueError(f"index must be 0 for minima, not {index}; leave kind out to count saddles.")
            index = 0
        t: Any = 2.0 if kind == "marginal" else None
        if mu is not None:
            if kind == "marginal":
                raise ValueError("mu must be left out for marginal points, which have mu = 2 sqrt(Q''(1)).")
            if isinstance(energy, Mapping) or (energy is not None and len(orders) == 1):
                raise ValueError("mu must be left out where the energy of every order of Q is given, which fixes it.")
            t = checks.numbers("mu", mu) / math.sqrt(model.Q(1.0, 2))
        if isinstance(energy, Mapping):
            if set(energy) != set(orders):
                raise ValueError(f"energy must have one entry for each of the orders {orders}, not {list(energy)}.")
            energy = {k: checks.numbers(f"energy[{k}]", energy[k]) for k in orders}
        elif energy is not None:
            energy = checks.numbers("energy", energy)
        points = cls(model, m, energy, t, index)
        try:
            _ = points.shape
        except ValueError:
            raise ValueError("m, energy and mu must have shapes that broadcast against each other.") from None
        if isinstance(energy, Mapping):
            return replace(points, noise={k: energy[k] + model.P_terms.get(k, 0) * m**k for k in orders})
        return points if energy is None else replace(points, noise=energy + model.P(m))

    @property
    def shape(self) -> tuple[int, ...]:
        parts = self.noise.values() if isinstance(self.noise, Mapping) else [self.noise]
        return np.broadcast_shapes(*map(np.shape, (self.m, self.t, *parts)))

    def map(self, function: Callable[[Any], Any]) -> Self:
        """With the function applied to each array."""

        def apply(x: Any) -> Any:
            return {k: function(x[k]) for k in x} if isinstance(x, Mapping) else x if x is None else function(x)

        return replace(self, m=apply(self.m), noise=apply(self.noise), t=apply(self.t))

    def take(self, rows: Any) -> Self:
        return self.map(lambda x: x[rows])


class Noise(NamedTuple):
    """The normal law of the noise εₖ in each order's energy, with the covariance [diag(own) + shared sharedᵀ]/N."""

    mean: Mapping[int, Any]
    own: Mapping[int, Any]
    shared: Mapping[int, Any]


class Count(NamedTuple):
    """An exponent, and what most of the points that it counts are like."""

    sigma: Any
    t: Any
    law: Noise
    tilt: Callable[[int], Any]  # βₖ, the slope of the law's exponent in εₖ

    @property
    def noise(self) -> Any:
        """Σ εₖ."""
        mean, own, shared = self.law
        return sum(mean[k] - (own[k] + sum(shared.values()) * shared[k]) * self.tilt(k) for k in own)


def count(points: Points, gradient: Any, theta: Any, law: Noise) -> Count:
    """Add the determinant and the cost of the energies to the gradient's exponent, at the best t.

    The energies decide the multiplier: μ = m P′(m) − Σ k εₖ.
    """
    model, noise, (mean, own, shared) = points.model, points.noise, law
    scale, together = math.sqrt(model.Q(1.0, 2)), sum(shared.values())
    mu = points.m * model.P(points.m, 1) - sum(k * mean[k] for k in own)
    if isinstance(noise, Mapping):
        excess = {k: noise[k] - mean[k] for k in own}
        common = sum(shared[k] * excess[k] / own[k] for k in own) / (1 + sum(shared[k] ** 2 / own[k] for k in own))
        tilt, order = {k: (shared[k] * common - excess[k]) / own[k] for k in own}, 0.0
        gradient = gradient + sum(tilt[k] * excess[k] for k in own) / 2
        mu = mu - sum(k * excess[k] for k in own)
    elif noise is None:
        tilt, order = dict.fromkeys(own, 0.0), 0.0
    else:
        total, spread = noise - sum(mean.values()), sum(own.values()) + together**2
        order = sum(k * (own[k] + together * shared[k]) for k in own) / spread  # −dμ/dε
        tilt = dict.fromkeys(own, -total / spread)
        gradient, mu = gradient - total**2 / (2 * spread), mu - order * total
    pure = max(model.Q_terms.values()) == sum(model.Q_terms.values())  # up to rounding
    tied = isinstance(noise, Mapping) or (noise is not None and pure)
    variance = sum(own[k] * (k - order) ** 2 for k in own) + sum(shared[k] * (k - order) for k in own) ** 2
    at = Latitude(gradient, theta, mu / scale, 0.0 if tied else variance / scale**2)
    sigma, t = _best(at, points)
    return Count(sigma, t, law, lambda k: tilt[k] + (0 if tied else (k - order) * (t - at.mean) * scale / variance))


def _best(at: Latitude, points: Points) -> tuple[Any, Any]:
    """The exponent and t, which is the best one unless it is given."""
    if points.t is not None:
        at = Latitude(at.gradient - _surprise(at, points.t, ARRAYS), at.theta, points.t, 0.0)
    if points.index is None:
        return stationary_points(at)
    sigma, y = saddles(at, points.index) if points.index else minima(at, ARRAYS)
    return sigma, y + 1 / y


def spike_strength(model: Model, m: Any) -> Any:
    """θ."""
    return (1 - m * m) * model.P(m, 2) / math.sqrt(model.Q(1.0, 2))


def annealed(points: Points, *, spike: bool = True) -> Count:
    """Without ``spike``, the index is that of the Hessian less the signal's term."""
    model, m = points.model, points.m
    nothing = dict.fromkeys(model.Q_terms, 0.0)
    with np.errstate(all="ignore"):  # an exponent that overflows is −inf
        at = latitude(m, float(model.Q(1.0, 1)), float(model.Q(1.0, 2)), model.P(m, 1), model.P(m, 2), ARRAYS)
        found = count(points, at.gradient, at.theta if spike else 0.0, Noise(nothing, model.Q_terms, nothing))
    return found._replace(sigma=np.where(np.isnan(found.sigma), -np.inf, found.sigma))
