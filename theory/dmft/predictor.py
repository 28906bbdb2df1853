"""The first guess for a new strip."""

from typing import NamedTuple

import numpy as np

from theory.dmft import mesh
from theory.dmft.history import History
from theory.dmft.plane import Cells, values_at
from theory.runtime.checks import FloatArray


class Guess(NamedTuple):
    start: FloatArray  # C and R at the start of the strip, [field, node]; these are data, not a guess
    F: FloatArray  # [field, time node, node]
    z: FloatArray


def predict(past: History, cells: Cells, dt: FloatArray) -> Guess:
    """Continue C and R at each node as a power of the time since the last jump, and ln|m| along its tangent."""
    plane, now = past.plane, past.end
    z = np.full(dt.size, past.z_end)
    if now == past.jumps[-1]:
        at = mesh.nodes(cells, plane.in_cell, np.zeros(1))
        start = values_at(plane, now, at.lag[0], at.past[0]) if now else np.empty((2, at.lag.size))
        start[:, at.lag[0] == 0] = 1
        return Guess(start, np.repeat(start[:, None], dt.size, axis=1), z)

    age = now - past.jumps[-1] + past.micro
    back = np.array([0, -0.05 * min(dt[-1], now - plane.t[-2])])
    at = mesh.nodes(cells, plane.in_cell, back)
    start, earlier = values_at(plane, now + back[:, None], at.lag, at.past).swapaxes(0, 1)
    rate = np.log((abs(start) + 1e-100) / (abs(earlier) + 1e-100)) / -back[1]
    stretched = age * np.log1p(dt / age)
    F = start[:, None] * np.exp(np.clip(rate[:, None] * stretched[:, None], -10, 0.7))
    F[0] = np.minimum(F[0], 1)
    return Guess(start, F, z + growth_rate(past) * (stretched + dt) / 2)


def growth_rate(past: History) -> float:
    """d ln|m|/dt at the end of the run."""
    if not past.end or not past.has_overlap:
        return 0.0
    before = past.z[-2, -1] if len(past.z) > 1 else past.z_start
    return float(past.plane.in_time.derivative[-1, 1:] @ (past.z[-1] - before) / (past.end - past.plane.t[-2]))
