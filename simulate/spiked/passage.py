"""When a run first reaches a level."""

import math
from typing import Any

import numpy as np

from theory.runtime import checks
from theory.runtime.checks import FloatArray


def checked_level(level: Any) -> float:
    if not 0 < (number := checks.number("level", level)) < 1:
        raise ValueError(f"level must be above 0 and below 1, not {number:g}.")
    return number


def first_passage(t: FloatArray, cosine: FloatArray, level: float) -> float:
    """The time at which the broken line through the points leaves (−level, level); NaN if a NaN comes first."""
    outside = np.flatnonzero(~(abs(cosine) < level))
    if not outside.size:
        return math.inf
    n = outside[0]
    if math.isnan(cosine[n]):
        return math.nan
    if n == 0:
        return float(t[0])
    share = (math.copysign(level, cosine[n]) - cosine[n - 1]) / (cosine[n] - cosine[n - 1])
    return float(t[n - 1] + share * (t[n] - t[n - 1]))
