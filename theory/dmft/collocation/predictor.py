"""The first guess for a new strip."""

import numpy as np

from theory.dmft.collocation import mesh
from theory.dmft.collocation.plane import SYMMETRIC, Cells, values_at
from theory.runtime.checks import FloatArray

RAY_POINTS, SPACING = 6, 0.6  # the spacing is in units of the step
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
    plane, now = past.plane, past.plane.end
    if now == past.jumps[-1] or (plane.grain and dt[-1] == dt.size):  # an exact strip may follow anything
        start = first_row(past, cells)
        return start, np.repeat(start[:, None], dt.size, axis=1)

    # To first order, each node goes on as a power of the time since the last jump.
    back = -plane.rounded(np.array([0, max(0.05 * min(dt[-1], now - plane.t[-2]), plane.grain)]))
    old = mesh.nodes(plane, cells, back)
    start, earlier = values_at(plane, now + back[:, None], old.lag, old.past).swapaxes(0, 1)
    rate = np.log((abs(start) + 1e-100) / (abs(earlier) + 1e-100)) / -back[1]
    F = start[:, None] * np.exp(np.clip(rate[:, None] * power_law_time(past, dt)[:, None], -10, 0.7))
    F[SYMMETRIC] = np.minimum(F[SYMMETRIC], start[SYMMETRIC].max(initial=1))

    aged, doubt = _along_rays(past, dt, at)
    return start, aged if doubt < TRUST * abs(aged - F).max() else F


def power_law_time(past: mesh.Past, dt: FloatArray) -> FloatArray:
    """What a present rate is multiplied by over the times dt, if it falls as one over the age."""
    age = past.plane.end - past.jumps[-1] + past.micro
    return np.asarray(age * np.log1p(dt / age))


def _along_rays(past: mesh.Past, dt: FloatArray, at: mesh.Nodes) -> tuple[FloatArray, float]:
    """Extrapolate ln|F| in the logarithm of the age, to high order; also return the size of the last term.

    Long runs need this: Newton's method converges there only from a guess that is very close. Each ray keeps
    the lag fixed near the diagonal, t′ fixed near the last jump and before it, and t′/t fixed in between.
    """
    origin = past.jumps[-1]
    age, then = past.plane.end - origin, np.maximum(at.past - origin, 0)
    span = np.log1p(dt / age)
    u = -SPACING * min(span[-1], 0.5) * np.arange(RAY_POINTS)[:, None, None]
    ages = age * np.exp(u)
    tilt = (then - at.lag) / (then + at.lag)
    odds = then / at.lag * np.exp(tilt * (u - span[:, None]))
    older = np.minimum(at.past, origin) + ages * odds / (1 + odds)
    lag = np.where(then > 0, ages / (1 + odds), origin + ages - older)
    F = values_at(past.plane, origin + ages, lag, older)
    differences, result, factor = np.array([np.log(abs(F) + 1e-100), F]), 0.0, np.ones((dt.size, 1))
    for n in range(RAY_POINTS):
        last = factor * differences[:, :, 0]
        result, factor = result + last, factor * (span[:, None] - u[n]) / (u[1] * (n + 1))
        differences = np.diff(differences, axis=2)
    # A field that rings comes close to 0, where its logarithm is of no use.
    aged, rings = np.sign(F[:, 0]) * np.exp(np.asarray(result)[0]), ~(abs(last[0]) < SMOOTH_LOG)
    doubt = np.where(rings, last[1], aged * np.expm1(-last[0]))
    return np.where(rings, np.asarray(result)[1], aged), float(abs(doubt).max())
