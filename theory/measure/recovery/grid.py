"""m(t) = m_free(t) + ∫ R(t, s) P′(m(s)) ds on a grid whose cells grow with t. P′ is linear within a cell."""

import math
from typing import NamedTuple

import numpy as np

from theory.dmft.solve import time_scale
from theory.measure.recovery.dynamics import Dynamics, doublings, linearised, slope
from theory.model import Model
from theory.runtime.checks import FloatArray

FIRST, WIDENING = 0.05, 0.03  # a cell is at most FIRST shortest time scales, plus this share of the time so far
GROWTH = 0.1  # e-folds of a small overlap in one cell
SMALLEST = 1e-5  # in standard deviations; the growth is resolved until so small a start has reached the level
NEAR, ORDER = 8, 4  # in so many cells before t, C and χ are integrated with so many nodes to a panel
MOST_CELLS = 1500  # the time of a law grows as their cube
# A cell averages over the noise that is faster than itself. That is allowed if it loses at most the variance LOST, or
# if SURGE standard deviations of what it loses change the pull by less than the share FELT of what restores m.
LOST, SURGE, FELT = 0.03, 5.0, 0.3
# An escape is abrupt if at the overlap UNFELT the pull is ABRUPT times the fastest rate of the landscape. No full run
# then corrects the paths, so their cells are FINER.
UNFELT, ABRUPT, FINER = 0.05, 10.0, 2.5


class Grid(NamedTuple):
    ticks: FloatArray
    R: FloatArray  # the weight of P′ at each node, lower triangular
    C: FloatArray  # N times the covariance of m_free, averaged over a cell
    linear: int  # the number of nodes at which the linear equation is resolved


class _Row(NamedTuple):
    R: FloatArray
    C: FloatArray
    lost: float


def is_abrupt(model: Model) -> bool:
    """Whether m runs away while it is still too small to act back, as it does in tensor PCA."""
    return _extra_pull(model, UNFELT) * time_scale(model.Q_terms, linearised(model).P_terms, 0.0) > ABRUPT


def grid_of(dynamics: Dynamics, N: int, level: float) -> Grid:
    """It ends early if it needs more than MOST_CELLS."""
    model, snr, grain = dynamics.model, slope(dynamics.model), dynamics.grain
    scale, finer = dynamics.shortest, FINER if is_abrupt(model) else 1.0
    if not grain:
        scale = 1 / (1 / scale + _extra_pull(model, 4 / math.sqrt(N)))
    first, widening = FIRST * scale / finer, WIDENING / finer
    R, C = np.zeros((2, MOST_CELLS + 1, MOST_CELLS + 1))
    ticks, C[0, 0], width = [0.0], 1.0, first
    probe = [1.0]  # the solution for m_free = 1, as long as it is resolved

    while ticks[-1] < dynamics.end and (n := len(ticks)) <= MOST_CELLS:
        width, left = min(width, first + widening * ticks[-1]), dynamics.end - ticks[-1]
        cell = max(math.floor(width), 1) if grain else width
        cell = left if left < 1.3 * cell else cell
        tick = dynamics.end if cell == left else ticks[-1] + cell
        row, strain = _row(dynamics, np.array([*ticks, tick])), 0.0
        if len(probe) == n and abs(probe[-1]) < level * math.sqrt(N) / SMALLEST:
            restoring = 1 - snr * row.R[n]
            value = (1 + snr * row.R[:n] @ probe) / restoring if restoring > 0 else math.inf
            strain = (abs(value) / max(abs(probe[-1]), 1) - 1) * finer / GROWTH
            if restoring > 0 and row.lost > 0:
                surge = SURGE * math.sqrt(row.lost / restoring / N)
                felt = max(abs(row.R[n]) * _extra_pull(model, surge) / (FELT * restoring), 2 * surge / level)
                strain = max(strain, min(felt, row.lost / LOST))
            if strain > 1.3 and cell > grain:
                width = cell / 2
                continue
            probe.append(value)
        R[n, : n + 1], C[n, : n + 1], C[:n, n] = row.R, row.C, row.C[:n]
        ticks.append(tick)
        width = max(width / max(strain, 0.8), grain)
    n = len(ticks)
    return Grid(np.array(ticks), R[:n, :n].copy(), C[:n, :n].copy(), len(probe))


def _extra_pull(model: Model, m: float) -> float:
    """The most by which P′(m)/m differs from λ within ±m."""
    return sum(k * abs(b) * min(m, 1) ** (k - 2) for k, b in model.P_terms.items() if k > 2)


def _row(dynamics: Dynamics, ticks: FloatArray) -> _Row:
    """By parts, ∫ R P′ ds is χ(t, 0) P′(0), plus the change of P′ in each cell times the mean of χ there."""
    t, widths, near, grain = ticks[-1], np.diff(ticks), ticks[-NEAR - 1 :], dynamics.grain
    edges = np.union1d(near, np.maximum(t - doublings(dynamics, t - near[0]), near[0]))
    s, ds = (x.ravel() for x in dynamics.rule(edges, ORDER))
    chi, C = (np.split(f(t, np.append(ticks, s)), [ticks.size]) for f in (dynamics.chi, dynamics.C))
    cell = np.minimum(np.searchsorted(ticks, s, "right"), widths.size) - 1
    chi_curved, C_curved = (
        np.bincount(cell, ds * (within - np.interp(s, ticks, at_nodes)), widths.size) for at_nodes, within in (chi, C)
    )
    # On a lattice the mean runs over the steps a < s ≤ b.
    mean_chi = (chi[0][1:] + chi[0][:-1]) / 2 + (chi_curved + grain * np.diff(chi[0]) / 2) / widths
    # The variance at t takes up what the nodes miss of ∫ C(t, s) ds, on both sides of t.
    lost = -2 * C_curved.sum() / widths[-1]
    C[0][-1] -= lost
    return _Row(-np.diff(mean_chi, prepend=chi[0][0], append=0), C[0], lost)
