"""The response χ of the fast relaxation, read off one run.

In a glass σ(τ) = τ R(t, t − τ) falls as the fast relaxation ends and rises again where aging begins. As t grows this
knee moves to larger lags and σ at the knee tends to 0, while the response X up to the knee tends to χ. So χ is the
intercept of X as a polynomial in σ. No exponent enters. In a paramagnet χ is the whole response.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from theory.dmft.solution import Solution
from theory.runtime.checks import FloatArray

PER_DECADE = 12  # times at which the knee is found
# A fit covers the times from t/10^first to t/10^last, with a polynomial of some degree.
FIT = (1.5, 0.0, 3)
REFITS = ((1.0, 0.0, 2), (2.0, 0.0, 3), (2.0, 0.5, 3), (2.0, 0.0, 4), (2.5, 0.0, 4))
ROUGH_FIT = (0.75, 0.0, 2)
# Refits do not reveal a bias that fades slowly with t. These allowances for it were set on runs whose χ is known.
BIAS, SHALLOW_BIAS = 3e-4, 7e-4  # the second is for a shallow glass, in which Tχ is close to 1


class FastResponse(NamedTuple):
    chi: float
    error: float  # relative; infinite if the run has neither reached equilibrium nor settled into aging
    paramagnet: bool


def knee(run: Solution, t: float) -> tuple[float, float]:
    """τ and σ at the first local minimum of σ(τ); NaN if there is none."""
    log_lag = np.arange(math.log(run.history.micro), math.log(0.9 * t), 0.05)
    sigma = np.exp(log_lag) * run.R(t, t - np.exp(log_lag))
    minima = np.flatnonzero((sigma[1:-1] < sigma[:-2]) & (sigma[1:-1] <= sigma[2:])) + 1
    if not minima.size:
        return math.nan, math.nan
    near = slice(max(minima[0] - 8, 0), minima[0] + 9)
    curve, at = Polynomial.fit(log_lag[near], sigma[near], 6), log_lag[minima[0]]
    slope, bend = curve.deriv(), curve.deriv(2)
    for _ in range(3):
        at -= np.clip(slope(at) / bend(at), -0.05, 0.05)
    return min(math.exp(at), t), float(curve(at))


def fast_response(run: Solution, rough: bool = False) -> FastResponse:
    """χ at the end of a run. A rough estimate suits a short run, and has no error bar."""
    end = float(run.t[-1])
    if abs(run.C(end, end / 2)) < 10 * run.tol:
        return FastResponse(float(run.chi(end, 0.0)), 10 * run.tol, True)

    fits = [ROUGH_FIT] if rough else [FIT, *REFITS]
    t = end * 10 ** (-np.arange(max(fit[0] for fit in fits) * PER_DECADE + 1) / PER_DECADE)
    lag, sigma = np.array([knee(run, time) for time in t]).T
    X = run.chi(t, np.nan_to_num(t - lag))
    chi, *others = (_intercept(sigma, X, *fit) for fit in fits)
    if not X[0] <= chi < 1.3 * X[0]:
        return FastResponse(float(X[0]), math.inf, False)
    if rough or not _is_aging(run, lag, sigma):
        return FastResponse(chi, math.inf, False)
    spread = np.max(np.abs(np.array(others) / chi - 1))
    bias = BIAS + SHALLOW_BIAS * (run.temperature_at(end) * chi) ** 4
    return FastResponse(chi, math.inf if math.isnan(spread) else float(spread + bias), False)


def _intercept(sigma: FloatArray, X: FloatArray, first: float, last: float, degree: int) -> float:
    window = slice(round(last * PER_DECADE), round(first * PER_DECADE) + 1)
    if not (np.diff(sigma[window]) > 0).all():
        return math.nan
    return float(Polynomial.fit(sigma[window], X[window], degree)(0.0))


def _is_aging(run: Solution, lag: FloatArray, sigma: FloatArray) -> bool:
    """Just above the dynamical temperature a run has a knee too, but it stops moving, and the slow part obeys the
    fluctuation-dissipation theorem."""
    t = float(run.t[-1])
    moving = lag[0] > 10**0.4 * lag[PER_DECADE] and sigma[0] < 10**-0.12 * sigma[PER_DECADE]
    return bool(moving and not run.temperature_at(t) > 0.9 * run.effective_temperature(t))
