"""The plateau onto which the correlation relaxes after a quench."""

import math

import numpy as np

from theory.model import Model
from theory.runtime.roots import root

COLD = 1e-100  # below this temperature, the first order in it is exact to all digits
_GRID = np.append(0.0, np.geomspace(1e-10, 1, 700))


def potential(model: Model, temperature: float, gap: float) -> float:
    """W(q) = T²/(1 − q) − Q′(q), at q = 1 − gap."""
    return float(temperature * (temperature / gap) - model.Q(1 - gap, 1))


def plateau_gap(model: Model, temperature: float) -> float:
    """1 − q, where q minimises W globally on [0, 1). It is 1 in the paramagnet and 0 at zero temperature.

    W′ = 0 is the marginality condition T² = (1 − q)² Q″(q). It has up to three roots, and the largest need not be
    the plateau: the correlation falls through any root that has a lower W beneath it.
    """
    if temperature < COLD:
        return temperature / math.sqrt(model.Q(1.0, 2))
    return min(local_minima(model, temperature), key=lambda gap: potential(model, temperature, gap))


def local_minima(model: Model, temperature: float) -> list[float]:
    """1 − q at each local minimum of W, for T > 0."""
    curvature = {k - 2: k * (k - 1) * a for k, a in model.Q_terms.items()}

    def slope(u: float) -> float:
        """Has the sign of W′ at q = 1 − e^(−u). Plain floats make it ten times as fast as model.Q."""
        q = -math.expm1(-u)
        return temperature * math.exp(u) - math.sqrt(sum(a * q**k for k, a in curvature.items()))

    u = _GRID * max(math.log(math.sqrt(sum(curvature.values())) / temperature) + 0.1, 0)
    rising = temperature * np.exp(u) > np.sqrt(model.Q(-np.expm1(-u), 2))
    gaps = [math.exp(-root(slope, u[n], u[n + 1])) for n in np.flatnonzero(~rising[:-1] & rising[1:])]
    return gaps + ([1.0] if rising[0] or not gaps else [])
