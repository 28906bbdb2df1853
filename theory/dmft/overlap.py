"""Following the overlap over any range of sizes.

The equation of ln|m| weighs R(t, s) by m(s)/m(t), so while m decays R must be known to ever more digits. The mesh sees
to that through a first fall. Under constant controls m cannot return from deeper down, and counts as 0. A schedule can
bring it back, so then the weighted response is solved for as an unknown of its own, which stays of order 1. Once m has
risen far enough, what came before the fall no longer feeds it, and the plain equation serves again.

An overlap that may change its sign has no logarithm. Then z is an envelope that takes out its growth and its size, and
a run stops with an error if a schedule could bring m back from a deep fall.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.polynomial import Legendre
lazy from scipy.optimize import brentq

from theory.dmft.collocation.layout import mesh
from theory.dmft.collocation.plane import CAUSAL, Cells
from theory.dmft.collocation.predictor import NARROW, extrapolation, power_law_time
from theory.dmft.collocation.reading import values_at
from theory.dmft.history import History
from theory.runtime.checks import FloatArray

DEEP_FALL, SAFE_RISE = 7.0, 2.0  # of ln|m|, each beyond ln(1/tol)
SETTLED = 0.03  # the last term of a series for ln|m|
NO_FALL = 1e-3  # a fall that changes no weight
RESPONSE_WIDTH = 4.0  # in shortest time scales: R's error over such a width counts like an error of C


def growth_rate(history: History) -> float:
    """d ln|m|/dt at the end of the run."""
    if not history.end or not history.has_overlap:
        return 0.0
    if history.motion:
        return _steady_growth(history, history.motion.a[-1])
    before, plane = history.z[-2, -1] if len(history.z) > 1 else history.z_start, history.plane
    return float(plane.in_time.derivative[-1, 1:] @ (history.z[-1] - before) / (plane.t[-1] - plane.t[-2]))


def _steady_growth(history: History, a: FloatArray) -> float:
    """The lesser of the rates over the last strip and at its end; 0 unless both are growth."""
    plane = history.plane
    if not (a[0] * a > 0).all():
        return 0.0
    log_m, dt = history.z[-1] + np.log(abs(a)), np.diff(plane.t[-2:]) * plane.time_rules[-1, 0]
    return float(max(((log_m[-1] - log_m[:-1]) / (dt[-1] - dt[:-1]))[[0, -1]].min(), 0))


def envelope(history: History, dt: FloatArray, floor: float) -> tuple[float, FloatArray]:
    """z at the end of the run and at the times dt past it, for a signed overlap. A field lifts |m| to ``floor``."""
    assert history.motion
    start, a = history.z_end, history.motion.a
    if a.size and (size := abs(a[-1, a.shape[1] // 2 :]).max()):
        start += math.log(size)
    start = max(start, math.log(floor)) if floor else start
    return start, start + growth_rate(history) * dt


def predicted(history: History, dt: FloatArray) -> FloatArray:
    """ln|m| at the times dt past the end: its series in the logarithm of the age, if that converges. Otherwise halfway
    between a power of t and an exponential."""
    past, z = history.pasts[0], history.z_end
    if history.has_overlap and history.end > past.jumps[-1]:
        u, weights = extrapolation(history.end - past.jumps[-1], NARROW, dt)
        rise, last = (weights @ (history.z_at(past.jumps[-1] + (history.end - past.jumps[-1]) * np.exp(u)) - z)).T
        if abs(last).max() < SETTLED:
            return np.asarray(z + rise)
    rate = growth_rate(history) if history.end > past.jumps[-1] else 0.0
    return z + rate * (power_law_time(past, dt) + dt) / 2


def longest_step(history: History, tol: float) -> float:
    """The longest step in which a growing overlap cannot surprise the rest of the system."""
    rate, z = growth_rate(history), history.z_end
    if rate <= 0:
        return math.inf
    # m² is a spike at the end of a long step, which the step's quadrature counts for too long.
    unfelt = 0.5 * math.log(tol / (1 + abs(z))) - 0.5
    return max(unfelt - z, -0.33 * z, 0.5) / rate


def error_weights(history: History, cells: Cells, t: FloatArray, past: FloatArray) -> FloatArray:
    """What an error in C or in R counts for, as [field, ..., cell], given t′ at the points [..., cell × point].

    R matters through its integrals.
    """
    of_R = (1 + cells["width"] / (RESPONSE_WIDTH * history.micro)) * np.ones((*t.shape, 1))
    if _weighs_R(history):
        of_R *= np.exp(_fall(history, t, past).reshape(*of_R.shape, -1).max(axis=-1, initial=0))
    return np.array([np.ones(of_R.shape), of_R])


def last_row(
    history: History, cells: Cells, lag: FloatArray, past: FloatArray, t: FloatArray | None = None, *, constant: bool
) -> tuple[FloatArray, FloatArray]:
    """For the mesh: C, R and any scaled response at the end of the run or at t, with the weights of their errors."""
    end = np.array(history.end)
    rows = [values_at(one.plane, end if t is None else t, lag, past) for one in history.pasts]
    weights = [error_weights(history, cells, end, past.ravel())] * len(rows)
    # The cells must hold the scaled response by the time that it takes over.
    if _weighs_R(history) and not constant and not history.motion:
        fall = _fall(history, end, past)
        rows.append(rows[0][CAUSAL:] * np.exp(fall))
        weights.append(weights[0][CAUSAL:] * np.exp(-fall.max(axis=-1, initial=0)) * (fall.max() > DEEP_FALL))
    return np.concatenate(rows), np.concatenate(weights)


def followed(history: History, tol: float, *, constant: bool) -> History:
    """The history, ready to follow the overlap into the next strip."""
    if not history.has_overlap:
        return history
    if history.scaled_R is not None:
        return _left_fall(history, SAFE_RISE - math.log(tol))
    peak = history.z[history.forgotten :].max(initial=-math.inf if history.forgotten else history.z_start)
    if peak - history.z_end <= DEEP_FALL - math.log(tol):
        return history
    if constant or history.motion:
        return replace(history, overlap_until=history.end)
    return replace(history, scaled_R=_scaled(history))


def first_time(history: History, level: float) -> float:
    """At which ln|m| reaches a level, or infinity. It is monotonic between the roots of a polynomial in each strip."""
    rule, (starts, slopes), z = history.plane.in_time, history.z_parts(), history.z
    series = (history.motion.a if history.motion else slopes) @ rule.legendre.T
    bounds = abs(series).sum(axis=1)  # no Legendre polynomial exceeds 1
    highest = z[:, -1] + np.log(bounds + 1e-300) if history.motion else starts + bounds
    for strip in np.flatnonzero((highest >= level) & (history.plane.t[:-1] < history.overlap_until)):
        span = history.plane.t[strip : strip + 2]
        factor = Legendre(series[strip], span)
        if history.motion:
            slope = factor.deriv() + factor * (z[strip, -1] - z[strip, 0]) / (np.ptp(span) * (1 - rule.nodes[0]))
        else:
            slope = (factor * Legendre([0.5, 0.5], span)).deriv()
        t = np.unique(np.clip([*span, *slope.roots().real], *span))
        for n in np.flatnonzero(history.log_size(t) >= level)[:1]:
            crossing = partial(_above, history, level)
            return float(brentq(crossing, t[n - 1], t[n], xtol=1e-15 * np.ptp(span)) if n else t[0])
    return math.inf


def _above(history: History, level: float, t: float) -> float:
    return max(float(history.log_size(np.array(t))) - level, -1.0)  # m may pass through 0


def _weighs_R(history: History) -> bool:
    z = history.z[history.forgotten :].ravel()
    has_fallen = (np.maximum.accumulate(z) - z).max(initial=0) > NO_FALL
    return bool(history.has_overlap and history.scaled_R is None and has_fallen)


def _fall(history: History, t: FloatArray, past: FloatArray) -> FloatArray:
    """ln[m(t′)/m(t)], with t′ along a last axis. A time that is forgotten counts as the first that is not."""
    since = history.plane.t[history.forgotten]
    then, now = (history.z_at(np.maximum(time, since)) for time in (past, t[..., None]))
    return then - now


def _scaled(history: History) -> FloatArray:
    plane, falls = history.plane, []
    for strip, cells in enumerate(np.split(plane.cells, plane.first[1:-1])):
        dt = (plane.t[strip + 1] - plane.t[strip]) * plane.in_time.nodes
        falls.append(_fall(history, plane.t[strip] + dt, mesh.nodes(plane, cells, dt).past))
    return np.asarray(plane.F[CAUSAL] * np.exp(np.hstack(falls)))


def _left_fall(history: History, rise: float) -> History:
    """Forget the strips up to the last in which m was larger than now, if it has been smaller by ``rise`` since."""
    larger = np.flatnonzero(history.z.max(axis=1) > history.z_end)
    forgotten = max(history.forgotten, int(larger.max(initial=-1)) + 1)
    if history.z_end - history.z[forgotten:].min(initial=math.inf) < rise:
        return history
    return replace(history, scaled_R=None, forgotten=forgotten)
