"""The first guess for a new strip."""

import math
from functools import cache

import numpy as np

from theory.dmft.collocation.layout import mesh
from theory.dmft.collocation.plane import FIXED_PAST, SYMMETRIC, Cells
from theory.dmft.collocation.reading import values_at
from theory.runtime.checks import FloatArray

WIDE, NARROW = (6, 0.6), (7, 0.15)  # points on a ray, and their spacing in steps: against noise, and clear of events
AGE = 1 / (1 - mesh.RELEASE)  # in widths of the zone: the time since the latest event that it can have left behind
CLOSE = 1e-4  # a guess that is not worth improving
SMOOTH_LOG = 0.02  # the largest last term for which ln|F| is extrapolated, and not F
TRUST = 0.3  # the rays serve if their last term is smaller than this part of what they add to the first order


def first_row(past: mesh.Past, cells: Cells) -> FloatArray:
    """The fields at the start of the strip, as [field, node]."""
    plane, at = past.plane, mesh.nodes(past.plane, cells, np.zeros(1))
    start = values_at(plane, plane.end, at.lag[0], at.past[0]) if plane.end else np.empty((2, at.lag.size))
    start[:, at.lag[0] == 0] = np.array(past.diagonal)[:, None]
    return start


def predict(past: mesh.Past, cells: Cells, dt: FloatArray, at: mesh.Nodes) -> tuple[FloatArray, FloatArray]:
    """The `first_row`, and a guess at the nodes ``at``, which lie dt into the strip."""
    plane, now, jump, start = past.plane, past.plane.end, past.jumps[-1], first_row(past, cells)
    if not now or (plane.grain and dt[-1] == dt.size):  # an exact strip may follow anything
        return start, np.repeat(start[:, None], dt.size, axis=1)
    if now == jump:  # the last row again
        lag = np.minimum(at.lag, now)
        return start, values_at(plane, now, lag, now - lag)

    event = jump if plane.grain else max(now - AGE * cells["width"][cells["speed"] < FIXED_PAST].sum(), jump)
    aged, doubt = start[:, None], math.inf
    if event - jump < (now - jump) / 2:
        aged, doubt = _along_rays(past, jump, WIDE, dt, at)
    if doubt > CLOSE:
        aged, doubt = min((aged, doubt), _along_rays(past, event, NARROW, dt, at), key=lambda guess: guess[1])
    if doubt < CLOSE:
        return start, aged
    plain = _to_first_order(past, cells, dt, start)
    return start, aged if doubt < TRUST * abs(aged - plain).max() else plain


def power_law_time(past: mesh.Past, dt: FloatArray) -> FloatArray:
    """What a present rate is multiplied by over the times dt, if it falls as one over the age."""
    age = past.plane.end - past.jumps[-1] + past.micro
    return np.asarray(age * np.log1p(dt / age))


def _to_first_order(past: mesh.Past, cells: Cells, dt: FloatArray, start: FloatArray) -> FloatArray:
    """Each node goes on as a power of the time since the last jump."""
    plane = past.plane
    back = plane.rounded(np.array([max(0.05 * min(dt[-1], plane.end - plane.t[-2]), plane.grain)]))
    old = mesh.nodes(plane, cells, -back)
    earlier = values_at(plane, plane.end - back[0], old.lag[0], old.past[0])
    rate = np.log((abs(start) + 1e-100) / (abs(earlier) + 1e-100)) / back
    F = start[:, None] * np.exp(np.clip(rate[:, None] * power_law_time(past, dt)[:, None], -10, 0.7))
    F[SYMMETRIC] = np.minimum(F[SYMMETRIC], start[SYMMETRIC].max(initial=1))
    return np.asarray(F)


def _along_rays(
    past: mesh.Past, origin: float, ray: tuple[int, float], dt: FloatArray, at: mesh.Nodes
) -> tuple[FloatArray, float]:
    """Extrapolate ln|F| in the logarithm of the age, to high order; also return the size of the last term.

    Long runs need this: Newton's method converges there only from a guess that is very close. Each ray keeps
    the lag fixed near the diagonal, t′ fixed near the origin of the age and before it, and t′/t fixed in between.
    """
    age, moving = (
        past.plane.end - origin,
        np.flatnonzero(at.past[-1] > np.minimum(at.past[0], origin)).max(initial=0) + 1,
    )
    span, then = np.log1p(dt / age), np.maximum(at.past[:, :moving] - origin, 0)
    u, weights = extrapolation(age, ray, dt)
    ages, lag = age * np.exp(u)[:, None, None], at.lag[:, :moving]
    odds = then / lag * np.exp((then - lag) / (then + lag) * (u[:, None, None] - span[:, None]))
    older = np.minimum(at.past[:, :moving], origin) + ages * odds / (1 + odds)
    rays = [(np.where(then > 0, ages / (1 + odds), origin + ages - older), older)]
    if (fixed := at.past[:1, moving:]).size:  # one ray serves at all times
        rays.append((origin + ages - fixed, fixed + 0 * ages))

    guesses, doubts = zip(
        *(_extrapolated(values_at(past.plane, origin + ages, *where), weights) for where in rays), strict=True
    )
    return np.concatenate(guesses, axis=2), max(doubts)


def extrapolation(age: float, ray: tuple[int, float], dt: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The logarithms of earlier ages over the present one, and weights [time, value or last term, earlier age]."""
    (points, spacing), span, differences = ray, np.log1p(dt / age), _differences(ray[0])
    u = -spacing * min(float(span[-1]), 0.5) * np.arange(points, dtype=float)
    factors = np.cumprod((span[:, None] - u[:-1]) / (u[1] * np.arange(1, points)), axis=1)
    return u, np.stack([differences[0] + factors @ differences[1:], factors[:, -1:] * differences[-1]], axis=1)


@cache
def _differences(points: int) -> FloatArray:
    """From values at 0, 1, 2, …, their differences of each order."""
    return np.array([[(-1) ** (n - k) * math.comb(n, k) for k in range(points)] for n in range(points)], float)


def _extrapolated(F: FloatArray, weights: FloatArray) -> tuple[FloatArray, float]:
    """From F [field, point of a ray, time, node], with the weights of `extrapolation`."""
    (log, last_log), (plain, last) = np.moveaxis(weights @ np.array([np.log(abs(F) + 1e-100), F]).swapaxes(2, 3), 3, 1)
    # A field that rings comes close to 0, where its logarithm is of no use.
    rings = ~(abs(last_log) < SMOOTH_LOG)
    aged = np.sign(F[:, 0]) * np.exp(np.where(rings, 0, log))
    return np.where(rings, plain, aged), float(abs(np.where(rings, last, aged * last_log)).max())
