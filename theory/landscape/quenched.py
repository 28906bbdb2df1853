"""The replica-symmetric saddle point of the Kac-Rice action. `theory.symbolic.quenched` derives it.

Take n → 0 stationary points x, each with a field w that holds its gradient at 0. Two of them have the overlaps
x·x′ = q, x·w′ = R₀ and w·w′ = D₀, and one has x·w = R₀ + R₁ and w·w = D₀ + D₁. With the signal they have m and r.
Each order of the energy is held by its own βₖ, which fixes μ too. So w can be tangent to the sphere: R₀ = −R₁.

At given q, the action is quadratic in all the rest. What remains of it is the annealed exponent with another normal law
for the energies, and the complexity is its first minimum in q above m².
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize.elementwise import find_root
from scipy.special import expit

from theory.landscape import kac_rice
from theory.landscape.kac_rice import Count, Noise, Points
from theory.model import Model, polynomial
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError

# Fractions of the way to q = 1. They crowd there, since the scale of the action's features is 1 − q; they stop where
# rounding, which grows as (1 − q)⁻², would decide the sign of the slope.
_OVERLAPS = np.concatenate([[0, 1e-4, 1e-3, 5e-3], expit(np.linspace(-4, 11, 61))])
_NEIGHBOURS = np.concatenate([[1e-3, 5e-3], expit(np.linspace(-4, 12, 65))])


class Saddle(NamedTuple):
    """The action at given q, where it is stationary in everything else."""

    exponent: Count
    beta: dict[int, Any]
    q: Any
    r: Any
    R1: Any
    D0: Any
    D1: Any


def _secant(model: Model, q: Any) -> Any:
    """s = [Q′(1) − Q′(q)]/(1 − q), which is 1/Z for Z = R₁² − (1 − q) D₁."""
    with np.errstate(divide="ignore"):
        log_q = np.log(q)
    return sum(k * a * np.expm1((k - 1) * log_q) for k, a in model.Q_terms.items()) / (q - 1)


def _weighted(model: Model, beta: dict[int, Any], power: int) -> dict[int, Any]:
    """The terms of Σ βₖ^power aₖ q^k."""
    return {k: beta[k] ** power * a for k, a in model.Q_terms.items()}


def at_overlap(points: Points, q: Any) -> Saddle:
    """An index counts only the eigenvalues that are pulled out of the bulk unaided."""
    model, m, u = points.model, points.m, 1 - q
    v1, v2, dP, s = model.Q(1.0, 1), model.Q(1.0, 2), model.P(m, 1), _secant(model, q)
    slopes = {k: k * a * q ** (k - 1) for k, a in model.Q_terms.items()}
    dQ = sum(slopes.values())
    stiffness, pull = model.Q(q, 2) + s + (q * s - dQ) / u, m * dP / u  # of R₀
    law = Noise(
        mean={k: -pull * slope / stiffness for k, slope in slopes.items()},
        own={k: a * (1 - q**k) for k, a in model.Q_terms.items()},
        shared={k: slope / np.sqrt(stiffness) for k, slope in slopes.items()},
    )
    gradient = (np.log(v2 / s) + (1 - m * m - (v1 + dP * dP) / s) / u + pull**2 / stiffness) / 2
    count = kac_rice.count(points, gradient, 0.0, law)
    beta = {k: count.tilt(k) for k in slopes}
    R1 = -(pull + sum(beta[k] * slope for k, slope in slopes.items())) / stiffness
    r = (dP / s + m * R1) / u
    D0 = r * r + (dQ / s**2 - R1**2 * (q - m * m) - 2 * u * R1 * (R1 + r * m)) / u**2
    return Saddle(count, beta, q, r, R1, D0, (R1**2 - 1 / s) / u)


def slope(points: Points, q: Any) -> Any:
    """Of the action in q."""
    model, m = points.model, points.m
    _, beta, _, r, R1, D0, D1 = at_overlap(points, q)
    entropy = _secant(model, q) ** 2 * (D1**2 * (q - m * m) + 2 * D1 * R1 * (R1 + r * m) + R1**2 * (D0 - r * r))
    noise = polynomial(_weighted(model, beta, 2), q, 1) + 2 * R1 * polynomial(_weighted(model, beta, 1), q, 2)
    return (entropy - noise - R1**2 * model.Q(q, 3) - D0 * model.Q(q, 2)) / 2


def mutual_overlap(points: Points) -> tuple[FloatArray, NDArray[np.bool_]]:
    """For points in one dimension, the action's first minimum above q = m², and whether there is one.

    If not, it is the q at which the action first comes closest to having one.
    """
    floor = points.m**2
    grid = floor[:, None] + (1 - floor[:, None]) * _OVERLAPS
    grid[:, 0] *= 1 - 1e-9  # so that rounding cannot hide a minimum at m² itself
    slopes = slope(points.map(lambda x: x[:, None]), grid)
    turns = (slopes[:, 1:] > 0) & (slopes[:, :-1] <= 0)
    exists, first = turns.any(axis=1), turns.argmax(axis=1)
    q = grid[np.arange(floor.size), (np.diff(slopes) < 0).argmax(axis=1)]
    if (rows := np.flatnonzero(exists)).size:
        found = find_root(
            lambda q, rows: slope(points.take(rows), q),
            (grid[rows, first[rows]], grid[rows, first[rows] + 1]),
            args=(rows,),
            tolerances={"xatol": 1e-30, "xrtol": 1e-12},
        )
        if not found.success.all():
            raise SolverError(
                f"No saddle point was found at m = {points.m[rows][~found.success][0]} of {points.model}."
            )
        q[rows] = found.x
    return np.maximum(q, floor), exists


def shifts(points: Points, saddle: Saddle) -> FloatArray:
    """The strengths θ of the Hessian's terms of rank one, falling along the last axis; −inf for those that are complex.

    The signal x* and the means x̄, w̄ of the other n − 1 points and fields shift the Hessian by −Σ Mᵢⱼ vᵢvⱼᵀ, with
    v = (x*, x̄, w̄). The strengths are the eigenvalues of MG/√v₂, where G holds the overlaps of v in the tangent space.
    """
    model, m, (_, beta, q, r, R1, D0, D1) = points.model, points.m, saddle
    one, zero, along = np.ones_like(q), np.zeros_like(q), np.array([m, q, -R1])
    G = np.array([[one, m, r], [m, 2 * q - 1, -2 * R1], [r, -2 * R1, D0 - D1]]) - along[:, None] * along
    A, B = -R1 * model.Q(q, 3) - polynomial(_weighted(model, beta, 1), q, 2), model.Q(q, 2)
    M = np.array([[model.P(m, 2), zero, zero], [zero, A, B], [zero, B, zero]])
    theta = np.linalg.eigvals(M.T @ G.T) / math.sqrt(model.Q(1.0, 2))
    return np.asarray(-np.sort(-np.where(theta.imag == 0, theta.real, -np.inf)))


def clustering_cost(model: Model, saddle: Saddle, closer: Any) -> Any:
    """Σ less the complexity of one point's neighbours at an overlap above q.

    It is what the action gains, for each unit of their weight, if a few pairs of replicas have that overlap: the slope
    towards one step of breaking. The neighbours are among the points, so a negative value refutes replica symmetry.
    """
    _, beta, q, _, R1, D0, D1 = saddle
    Q, bQ, bbQ = (_weighted(model, beta, power) for power in range(3))
    s, step = _secant(model, q), closer - q
    growth = _secant(model, closer) - s

    def rise(terms: dict[int, Any], n: int) -> Any:
        return polynomial(terms, closer, n) - polynomial(terms, q, n)

    def bend(terms: dict[int, Any], n: int) -> Any:
        return rise(terms, n) - polynomial(terms, q, n + 1) * step

    noise = bend(bbQ, 0) + 2 * R1 * bend(bQ, 1) + R1**2 * bend(Q, 2) + D0 * bend(Q, 1)
    response = (rise(bQ, 1) + R1 * (rise(Q, 2) + growth)) ** 2 / (model.Q(closer, 2) + s + growth)
    return (np.log1p(growth / s) - growth / s - growth * step * D1 + response - noise) / 2


def least_clustering_cost(points: Points, saddle: Saddle) -> FloatArray:
    """Over all closer overlaps, for points in one dimension.

    Two Hessians can pull an eigenvalue down together once Q″ y² > v₂ at their overlap, and at best that makes the
    neighbour's index free.
    """
    model, closer = points.model, saddle.q + (1 - saddle.q) * _NEIGHBOURS[:, None]
    cost = clustering_cost(model, saddle, closer)
    if points.index:
        y = kac_rice.outside(saddle.exponent.t)
        cost -= np.where(model.Q(closer, 2) * y**2 > model.Q(1.0, 2), kac_rice.index_cost(points.index, 0.0, y), 0)
    return np.asarray(cost.min(axis=0))
