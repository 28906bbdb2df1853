"""The first guess for a new strip."""

from typing import NamedTuple

import numpy as np

from theory.dmft.collocation import mesh
from theory.dmft.collocation.plane import Cells, values_at
from theory.dmft.history import History
from theory.runtime.checks import FloatArray

RAY_POINTS, SPACING = 6, 0.6  # the spacing is in units of the step
TRUST = 0.3  # the rays serve if their last term is smaller than this part of what they add to the first order


class Guess(NamedTuple):
    start: FloatArray  # C and R at the start of the strip, [field, node]; these are data, not a guess
    F: FloatArray  # [field, time node, node]
    z: FloatArray


def predict(past: History, cells: Cells, dt: FloatArray, at: mesh.Nodes) -> Guess:
    """The guess at the nodes ``at``, which lie dt into the strip."""
    plane, now = past.plane, past.end
    z = np.full(dt.size, past.z_end)
    if now == past.jumps[-1]:
        old = mesh.nodes(cells, plane.in_cell, np.zeros(1))
        start = values_at(plane, now, old.lag[0], old.past[0]) if now else np.empty((2, old.lag.size))
        start[:, old.lag[0] == 0] = 1
        return Guess(start, np.repeat(start[:, None], dt.size, axis=1), z)

    # To first order, each node goes on as a power of the time since the last jump.
    age = now - past.jumps[-1] + past.micro
    back = np.array([0, -0.05 * min(dt[-1], now - plane.t[-2])])
    old = mesh.nodes(cells, plane.in_cell, back)
    start, earlier = values_at(plane, now + back[:, None], old.lag, old.past).swapaxes(0, 1)
    rate = np.log((abs(start) + 1e-100) / (abs(earlier) + 1e-100)) / -back[1]
    stretched = age * np.log1p(dt / age)
    F = start[:, None] * np.exp(np.clip(rate[:, None] * stretched[:, None], -10, 0.7))
    F[0] = np.minimum(F[0], 1)
    z += growth_rate(past) * (stretched + dt) / 2

    aged, doubt = _along_rays(past, dt, at)
    return Guess(start, aged if doubt < TRUST * abs(aged - F).max() else F, z)


def _along_rays(past: History, dt: FloatArray, at: mesh.Nodes) -> tuple[FloatArray, float]:
    """Extrapolate ln C and ln R in the logarithm of the age, to high order; also return the size of the last term.

    Old glasses need this: Newton's method converges there only from a guess that is nearly marginal. Each ray keeps
    the lag fixed near the diagonal, t′ fixed near the last jump and before it, and t′/t fixed in between.
    """
    origin = past.jumps[-1]
    age, then = past.end - origin, np.maximum(at.past - origin, 0)
    span = np.log1p(dt / age)
    u = -SPACING * min(span[-1], 0.5) * np.arange(RAY_POINTS)[:, None, None]
    ages = age * np.exp(u)
    tilt = (then - at.lag) / (then + at.lag)
    odds = then / at.lag * np.exp(tilt * (u - span[:, None]))
    older = np.minimum(at.past, origin) + ages * odds / (1 + odds)
    lag = np.where(then > 0, ages / (1 + odds), origin + ages - older)
    F = values_at(past.plane, origin + ages, lag, older)
    differences, result, factor = np.log(abs(F) + 1e-100), np.zeros(F[:, 0].shape), np.ones((dt.size, 1))
    for n in range(RAY_POINTS):
        last = factor * differences[:, 0]
        result, factor = result + last, factor * (span[:, None] - u[n]) / (u[1] * (n + 1))
        differences = np.diff(differences, axis=1)
    aged = np.sign(F[:, 0]) * np.exp(result)
    return aged, float(abs(aged * np.expm1(-last)).max())


def growth_rate(past: History) -> float:
    """d ln|m|/dt at the end of the run."""
    if not past.end or not past.has_overlap:
        return 0.0
    before = past.z[-2, -1] if len(past.z) > 1 else past.z_start
    return float(past.plane.in_time.derivative[-1, 1:] @ (past.z[-1] - before) / (past.end - past.plane.t[-2]))
