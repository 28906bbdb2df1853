"""The temperatures at which the noise alone forms a glass."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from theory.model import Model, checked_model
from theory.runtime.roots import with_extrema

_OVERLAPS = -np.expm1(-np.geomspace(1e-4, 20, 400))


def _largest(model: Model, squared: Callable[[Any], Any]) -> float:
    """Both ratios tend to Q″(0) at q = 0."""
    return math.sqrt(max(squared(with_extrema(squared, _OVERLAPS)).max(), model.Q(0.0, 2)))


def dynamical_temperature(model: Model) -> float:
    """Below T_d a quench ages: T_d² is the maximum of (1 − q) Q′(q)/q.

    >>> from theory import MixedSpin
    >>> round(dynamical_temperature(MixedSpin({3: 0.5})) ** 2, 12)
    0.375
    """
    return _largest(checked_model(model), lambda q: (1 - q) * model.Q(q, 1) / q)


def static_temperature(model: Model) -> float:
    """Below T_s equilibrium is a glass: T_s² is the maximum of −Q(q)/(q + ln(1 − q)).

    >>> from theory import MixedSpin
    >>> round(static_temperature(MixedSpin({3: 0.5})), 3)
    0.586
    """
    return _largest(checked_model(model), lambda q: -model.Q(q) / (q + np.log1p(-q)))
