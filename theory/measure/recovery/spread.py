"""The standard deviation of a small overlap, from a uniform start.

With λ = P″(0), m(t) = m_free(t) + λ ∫ G(t, s) m_free(s) ds, where G(t, s) = R(t, s) + λ ∫ G(t, u) R(u, s) du. So

    N Var m(t) = C(t, t) + 2λ ∫ G(t, s) C(t, s) ds + λ² ∬ G(t, u) C(u, s) G(t, s) du ds.

For each t, G is a polynomial in s on panels that crowd towards both ends.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from theory.measure.recovery.dynamics import Dynamics, Steps, doublings, on_ticks, slope
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError

SETTLED = 25.0  # after so many e-folds of growth, the spread is a fixed multiple of it
MESHES = (3.0, 6), (2.0, 7), (1.5, 8), (1.25, 8), (1.12, 8)  # the ratio of neighbouring panels, and their nodes
AGREE = 2e-4  # between two meshes; the finer is then better by a digit or more
MOST_NODES = 2000
LOOKS = 2000  # at the growth, to place the panels


def spread_at(dynamics: Dynamics, t: float) -> float:
    """At a tick of a precise run."""
    ticks = on_ticks(dynamics, np.minimum(dynamics.shortest * np.expm1(_logs(dynamics, dynamics.end)), dynamics.end))
    ticks = np.unique(np.append(ticks[ticks < t], t))
    growth = dynamics.log_growth(ticks)
    if growth[-1] == math.inf:
        return math.inf
    settled = np.minimum.accumulate(growth[::-1])[::-1] >= SETTLED
    n = int(settled.argmax()) if settled[-1] else ticks.size - 1
    with np.errstate(over="ignore"):
        return float(np.sqrt(_variance(dynamics, ticks[: n + 1], growth[: n + 1])) * np.exp(growth[-1] - growth[n]))


def _logs(dynamics: Dynamics, end: float) -> FloatArray:
    return np.linspace(0, math.log1p(end / dynamics.shortest), LOOKS)


def _variance(dynamics: Dynamics, ticks: FloatArray, growth: FloatArray) -> float:
    t = float(ticks[-1])
    if not t:
        return 1.0
    if isinstance(dynamics, Steps) and dynamics.every_step:
        return _on_every_step(dynamics, int(t))
    rise, last = np.append(0, np.maximum(np.diff(growth), 0).cumsum()), math.nan
    for ratio, order in MESHES:
        near = doublings(dynamics, t / 2, ratio)
        e_folds = on_ticks(dynamics, np.interp(np.arange(0, rise[-1], 3 * math.log(ratio)), rise, ticks))
        edges = np.unique(np.concatenate([near[near < t / 2], t - near[near < t / 2], e_folds]))
        edges = edges[np.append(np.diff(edges) > 1e-9 * min(t, dynamics.shortest), True)]
        if edges.size * order > MOST_NODES:
            break
        variance = _on_panels(dynamics, edges, doublings(dynamics, t, ratio), order)
        if abs(variance - last) < 2 * AGREE * variance:
            return variance
        last = variance
    raise SolverError(f"The spread at t = {dynamics.time(ticks)[-1]:g} does not settle as its mesh is refined.")


def _on_every_step(steps: Steps, t: int) -> float:
    s = np.arange(t + 1)
    R, last = steps.R(s[:, None], s, of_x=t), 1.0 * (s == t)
    weights = solve_triangular(-slope(steps.model) * R.T, last, unit_diagonal=True, check_finite=False)
    return float(weights @ steps.C(s[:, None], s, of_x=t) @ weights)


def _on_panels(dynamics: Dynamics, edges: FloatArray, lags: FloatArray, order: int) -> float:
    t, snr, grain = edges[-1], slope(dynamics.model), dynamics.grain
    R: Callable[[Any, Any], Any] = partial(dynamics.R, of_x=int(t)) if isinstance(dynamics, Steps) else dynamics.R
    C: Callable[[Any, Any], Any] = partial(dynamics.C, of_x=int(t)) if isinstance(dynamics, Steps) else dynamics.C
    nodes, weights = dynamics.rule(edges, order)
    used = weights.ravel() != 0
    s, w = nodes.ravel()[used], weights.ravel()[used]

    # For each node s, a rule for u > s that also crowds towards s.
    cuts = np.hstack([np.tile(edges, (s.size, 1)), s[:, None] + grain + lags])
    cuts = np.sort(np.clip(cuts, s[:, None] + grain, t))
    row, piece = np.nonzero(np.diff(cuts))
    u, du = (x[:, 0] for x in dynamics.rule(np.c_[cuts[row, piece], cuts[row, piece + 1]], order))
    panel = np.searchsorted(edges, cuts[row, piece], "right") - 1
    basis = _lagrange(nodes[panel], weights[panel] != 0, u)

    def integral(kernel: FloatArray) -> FloatArray:
        """The matrix from G at the nodes to ∫ G(t, u) kernel(u, s) du."""
        matrix = np.zeros((s.size, *nodes.shape))
        np.add.at(matrix, (row, panel), np.einsum("pu,pun->pn", du * kernel, basis))
        return matrix.reshape(s.size, -1)[:, used]

    G = snr * np.linalg.solve(np.eye(s.size) - snr * integral(R(u, s[row, None])), R(t, s))
    with_s = 2 * C(t, s) + 2 * integral(C(u, s[row, None])) @ G + grain * C(s, s) * G
    return float(C(t, t) + (w * G) @ with_s)


def _lagrange(nodes: FloatArray, used: Any, u: FloatArray) -> FloatArray:
    """Lagrange's polynomials as [piece, u, node], through those of each piece's nodes that are used."""
    basis = np.ones((*u.shape, nodes.shape[1]))
    for k in range(nodes.shape[1]):
        gaps = nodes - nodes[:, k, None]
        counts = (gaps != 0) & used[:, k, None]
        factor = (u - nodes[:, k, None])[..., None] / np.where(counts, gaps, 1)[:, None]
        basis *= np.where(counts[:, None], factor, 1)
    return basis
