"""The ground state of the noise, at any level of replica symmetry breaking.

At T = 0 the formula of Crisanti and Sommers is a convex problem, so it needs no ansatz:

    −2 e = min ∫₀¹ (Q″χ + 1/χ) dq        over every χ(q) > 0 that is concave and falls.

In u = 1 − q, such a χ is a sum of ramps min(u/knot, 1) with weights of at least 0. The knot 0 gives the constant, and
every other knot is an atom of Parisi's measure.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.integrate import quad
from scipy.optimize import nnls

from theory.model import Model
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError
from theory.runtime.jobs.threads import one_thread
from theory.runtime.roots import root

TOLERANCE = 1e-10  # of the certified relative error; continuous breaking needs knots in proportion to its power −1/4
MAX_STEPS = 100
PROBES = 8  # the places in each cell at which a new knot is tried
ZERO = 1e-300  # stands for the knot 0
# On these cells, the Gauss rule integrates every power of q that a model may have to 1e-12.
_EDGES = np.union1d([ZERO, *np.linspace(0.05, 1, 20)], np.geomspace(1e-6, 0.2, 54))
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(5)


class Response(NamedTuple):
    """χ, as a sum of ramps."""

    knots: FloatArray
    weights: FloatArray

    def __call__(self, u: FloatArray) -> FloatArray:
        corners = np.append(0.0, self.knots)
        return np.interp(u, corners, _ramps(corners, self.knots) @ self.weights)


class Certificate(NamedTuple):
    """The ground state lies between ``energy`` and ``energy + gap``."""

    energy: float
    gap: float
    missing: FloatArray  # the knots whose ramps would help most


@lru_cache(maxsize=256)  # `complexity` asks at every call
def ground_state(model: Model) -> float:
    """The least energy of the noise, which is also that of the equator m = 0.

    >>> from theory import MixedSpin
    >>> round(ground_state(MixedSpin({3: 0.5, 16: 1 / 32})), 8)  # two steps of breaking
    -1.28760553
    """
    chi = one_step(model)
    for _ in range(MAX_STEPS):
        proof = certificate(model, chi)
        if proof.gap < TOLERANCE * abs(proof.energy):
            return proof.energy
        with one_thread():
            chi = _newton_step(model, chi, np.union1d(chi.knots, proof.missing))
    raise SolverError(f"The ground state of {model} is known only to {proof.gap:.1g}; it is near {proof.energy:.10g}.")


def algorithmic_energy(model: Model) -> float:
    """−∫₀¹√Q″, below which no descent and no Langevin dynamics gets at m = 0 in a time of order 1.

    It is the same problem without its constraint, so it lies at or above the ground state.
    """

    def integrand(r: float) -> float:
        """In r = √q it is smooth at 0."""
        return 2 * r * math.sqrt(sum(k * (k - 1) * a * r ** (2 * k - 4) for k, a in terms))

    terms = model.Q_terms.items()
    return -float(quad(integrand, 0, 1, epsabs=0, epsrel=1e-13, limit=200, points=[0.9, 0.99])[0])


def one_step(model: Model) -> Response:
    """The best straight line: χ = (1 + zu)/√((1 + z) Q′(1)), where (1 + z) ln(1 + z)/z² − 1/z = Q(1)/Q′(1)."""
    v0, v1 = float(model.Q(1.0)), float(model.Q(1.0, 1))

    def balance(z: float) -> float:
        return ((1 + z) * math.log1p(z) / z**2 - 1 / z if z > 1e-4 else 0.5 - z / 6 + z * z / 12) - v0 / v1

    z = root(balance, 0.0, 2 * (v1 / v0) ** 2)
    return Response(np.array([ZERO, 1.0]), np.array([1, z]) / math.sqrt((1 + z) * v1))


def certificate(model: Model, chi: Response) -> Certificate:
    """Bounds from both sides, which meet only at the optimum.

    Any χ bounds the minimum from above. Let c be the least ratio ∫Q″φ / ∫φ/χ² among all ramps φ. Then every other
    candidate ψ has ∫(Q″ψ + 1/ψ) ≥ ∫(cψ/χ² + 1/ψ) ≥ 2√c ∫1/χ.
    """
    cells = np.union1d(_EDGES, chi.knots)
    edges = np.append(np.linspace(cells[:-1], cells[1:], PROBES, endpoint=False).T, 1.0)
    u, du = _quadrature(edges)
    curvature, response = model.Q(1 - u, 2), chi(u)

    def on_ramps(function: FloatArray) -> FloatArray:
        """Its integral against the ramp of each edge."""
        rising, flat = (function * du * u).sum(axis=1), (function * du).sum(axis=1)
        return np.asarray(np.append(0, rising.cumsum()) / edges + np.append(flat[::-1].cumsum()[::-1], 0))

    ratio = on_ramps(curvature) / on_ramps(response**-2)
    # At its own knots the ratio tends to 1. A dip no deeper than the error there may vanish with no new knot.
    unsettled = abs(ratio[np.searchsorted(edges, chi.knots)] - 1).max()
    padded = np.pad(ratio, 1, constant_values=np.inf)
    dips = (ratio <= padded[:-2]) & (ratio <= padded[2:]) & (ratio < 1 - TOLERANCE - 2 * unsettled)
    inverse = float((du / response).sum())
    depth = (float((du * curvature * response).sum()) + inverse) / 2
    return Certificate(-depth, depth - math.sqrt(ratio.min()) * inverse, edges[dips])


def _newton_step(model: Model, chi: Response, knots: FloatArray) -> Response:
    """To second order around χ, the problem is to fit χ (3 − Q″χ²)/2 by ramps, in least squares with the weight χ⁻³."""
    u, du = (x.ravel() for x in _quadrature(np.union1d(_EDGES, knots)))
    response, ramps = chi(u), _ramps(u, knots)
    target, scale = response * (3 - model.Q(1 - u, 2) * response**2) / 2, np.sqrt(du / response) / response
    square = np.linalg.qr(np.column_stack([ramps, target]) * scale[:, None], mode="r")  # the same fit in fewer rows
    weights = nnls(square[:, :-1], square[:, -1], maxiter=30 * knots.size)[0]
    if (fall := (1 - ramps @ weights / response).max()) > 0.5:  # a shorter step keeps χ positive
        weights *= 0.5 / fall
        weights[np.searchsorted(knots, chi.knots)] += (1 - 0.5 / fall) * chi.weights
    return Response(knots[weights > 0], weights[weights > 0])


def _ramps(u: FloatArray, knots: FloatArray) -> FloatArray:
    return np.minimum(u[:, None], knots) / knots


def _quadrature(edges: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Nodes and weights, with a row for each cell."""
    half = np.diff(edges)[:, None] / 2
    return edges[:-1, None] + half * (1 + _POINTS), half * _WEIGHTS
