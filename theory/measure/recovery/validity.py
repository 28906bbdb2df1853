"""Until when the leading order in N gives the chance of recovery."""

import math
from typing import NamedTuple

import numpy as np

from theory.measure.recovery.dynamics import Dynamics, Steps
from theory.runtime.checks import FloatArray

# Aging ends at a multiple of N^(2/3)/√Q″(1). The law passes the final chance of exact flows on a matrix at about
# MATRIX, and that of simulated descents at about TENSOR when tensors make up the share MIXED of Q″(1).
MATRIX, TENSOR, MIXED = 0.7, 2.0, 0.55
FORGOTTEN = 0.01  # a run with C(t, t/2) below this is in equilibrium, and has no aging to end
LATE = 0.04  # the chance that may accrue after aging has ended
BLURRED = 0.03  # the chance that may rest on the scatter of m among the runs


class Limit(NamedTuple):
    t: float = math.inf
    note: str = ""


def limit_of(
    dynamics: Dynamics, ticks: FloatArray, chance: FloatArray, blur: FloatArray, N: int, level: float
) -> Limit:
    """``blur`` is how far the scatter of m would move the chance, at each node."""
    t = dynamics.time(ticks)
    rest = _end_of_aging(dynamics, ticks, N)
    late = Limit(
        _passing(t, chance - np.interp(rest, t, chance), LATE),
        f"runs of size N = {N:g} stop aging at about t = {rest:.3g}, while those of the theory go on. "
        "Ask for a shorter time or a larger N.",
    )
    blurred = Limit(
        _passing(t, blur, BLURRED),
        f"at N = {N:g} the runs level off so near |m| = {level:g} that their scatter decides which of them reach it. "
        "Lower the level or raise N.",
    )
    until, cause = min(late, blurred)
    return Limit(until, f"The chance is unknown after t = {until:.3g}: {cause}") if until < math.inf else Limit()


def _end_of_aging(dynamics: Dynamics, ticks: FloatArray, N: int) -> float:
    curvature, t = float(dynamics.model.Q(1.0, 2)), dynamics.time(ticks)
    if not curvature or abs(dynamics.C(ticks[-1], ticks[-1] // 2)) < FORGOTTEN:
        return math.inf
    tensors = 1 - float(dynamics.model.Q(0.0, 2)) / curvature
    age = float(np.interp(tensors, [0, MIXED], [MATRIX, TENSOR])) * N ** (2 / 3) / math.sqrt(curvature)
    # A momentum β speeds up the slow modes by 1/(1 − β).
    beta = [dynamics.optimizer.inertia(int(n))[0] if n else 0 for n in ticks[:-1]] if isinstance(dynamics, Steps) else 0
    return _passing(t, np.append(0, np.cumsum(np.diff(t) / (1 - np.asarray(beta)))), age)


def _passing(t: FloatArray, y: FloatArray, most: float) -> float:
    """When y first exceeds ``most``."""
    if y.max() <= most:
        return math.inf
    n = max(int(np.argmax(y > most)), 1)
    return float(np.interp(most, y[n - 1 : n + 1], t[n - 1 : n + 1]))
