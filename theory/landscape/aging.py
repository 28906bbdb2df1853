"""Aging with one effective temperature, and where it holds.

Below the plateau q, the integrated response is then a straight line: χ(C) = χ + (q − C)/T_eff.
"""

import math
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polydiv, polyval

from theory.equilibrium.ground_state import algorithmic_energy
from theory.model import Model
from theory.runtime.roots import UNIT_GRID, with_extrema

ROUNDING = 1e-12  # relative; pure models meet their bounds with equality


def one_step_aging(model: Model, q: float, chi: float, fast_energy: float) -> tuple[float, float]:
    """The energy and T_eff on a plateau q > 0, or NaN for both where no such aging can exist.

    1/T_eff = χ [Q″(q)/Q′(q) − 1/q], and aging adds −Q(q)/T_eff to the energy of the fast relaxation.
    """
    coolness = chi * sum(k * (k - 2) * a * q ** (k - 2) for k, a in model.Q_terms.items()) / float(model.Q(q, 1))
    energy = fast_energy - coolness * float(model.Q(q))
    if not _decorrelates(model, q) or energy < algorithmic_energy(model) * (1 + ROUNDING):
        return math.nan, math.nan
    return energy, 1 / coolness if coolness else math.inf


def _decorrelates(model: Model, q: float) -> bool:
    """Whether the correlation can fall from q to 0 without meeting another plateau.

    That needs f(C) χ(C) χ(0) ≤ 1 for all C below q, with f = Q′(C)/C. At C = 0 it reads Q″(0) χ(0)² ≤ 1. The two sides
    touch at C = q. Dividing that double root out leaves f(q) f[q, q, C] ≤ f′(q) f[q, C] in divided differences, which
    keeps its digits however weak the orders above 2 are.
    """
    terms = model.Q_terms
    f = np.array([k * terms.get(k, 0.0) for k in range(2, max(terms) + 1)]) * q / model.Q(q, 1)  # so that f(q) = 1
    first = polydiv(f, [-q, 1])[0]
    second, slope = polydiv(first, [-q, 1])[0], polyval(q, first)

    def margin(C: Any) -> Any:
        return polyval(C, first) * slope * (1 + ROUNDING) - polyval(C, second)

    return bool(margin(with_extrema(margin, q * UNIT_GRID)).min() >= 0)
