"""The response χ of the fast relaxation, read off one run.

In a glass σ(τ) = τ R(t, t − τ) falls as the fast relaxation ends, and rises again where aging begins. Follow the lag
at which it has a set logarithmic slope. As t grows that lag does too and σ there tends to 0, while the response X up
to it tends to χ. So χ is the intercept of X as a polynomial in the small numbers σ, τ₀/τ and τ/t, which are all
measured. No exponent enters. In a paramagnet χ is the whole response.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from theory.dmft.solution import Solution
from theory.runtime.checks import FloatArray

PER_DECADE = 12  # times at which the lag is found
SIGMA, SIGMA_2, SIGMA_3, SIGMA_4 = ((n, 0, 0) for n in range(1, 5))  # powers of σ, τ₀/τ and τ/t
SHORT, SIGMA_SHORT, SIGMA_2_LONG = (0, 1, 0), (1, 1, 0), (2, 0, 1)


class Fit(NamedTuple):
    terms: tuple[tuple[int, int, int], ...]
    first: float  # it covers the times from t/10^first to t/10^last
    last: float = 0.0


class Recipe(NamedTuple):
    """The fits were chosen, and the allowances set, on runs whose χ is known."""

    slope: float
    fits: tuple[Fit, ...]  # the first gives χ, and the others its error
    bias: float = 0.0  # refits do not reveal a bias that fades slowly with t
    shallow_bias: float = 0.0  # more of it, where Tχ is close to 1


_CUBIC, _BEST = (SIGMA, SIGMA_2, SIGMA_3), (SIGMA, SIGMA_2, SHORT, SIGMA_2_LONG)
# Before the minimum of σ, aging disturbs the fast part less. In a shallow glass σ never falls so steeply.
SHOULDER = Recipe(-0.2, (Fit(_BEST, 1.0), Fit((*_CUBIC, SHORT), 1.0), Fit((*_CUBIC, SIGMA_SHORT), 1.0)), 1e-4, 2e-4)
KNEE = Recipe(
    0.0,
    (
        Fit(_CUBIC, 1.5),
        Fit(_CUBIC[:2], 1.0),
        Fit(_CUBIC, 2.0),
        Fit(_CUBIC, 2.0, 0.5),
        Fit((*_CUBIC, SIGMA_4), 2.0),
        Fit((*_CUBIC, SIGMA_4), 2.5),
    ),
    3e-4,
    7e-4,
)
ROUGH = Recipe(0.0, (Fit(_CUBIC[:2], 0.75),))


class FastResponse(NamedTuple):
    chi: float
    error: float  # relative; infinite if the run has neither reached equilibrium nor settled into aging
    paramagnet: bool


def knee(run: Solution, t: float, slope: float = 0.0) -> tuple[float, float]:
    """τ and σ where d ln σ/d ln τ last rises through ``slope`` before σ's first minimum; NaN if it does not."""
    log_lag = np.arange(math.log(run.history.micro), math.log(0.9 * t), 0.05)
    sigma = np.exp(log_lag) * run.R(t, t - np.exp(log_lag))
    minima = np.flatnonzero((sigma[1:-1] < sigma[:-2]) & (sigma[1:-1] <= sigma[2:])) + 1
    if not minima.size or sigma[: minima[0] + 9].min() <= 0:
        return math.nan, math.nan
    steeper = np.flatnonzero(np.diff(np.log(sigma[: minima[0] + 1])) < 0.05 * slope)
    if steeper.size < 10 * bool(slope):
        return math.nan, math.nan
    n = steeper[-1] + 1
    near = slice(max(n - 8, 0), n + 9)
    curve, at = Polynomial.fit(log_lag[near], np.log(sigma[near]), 6), log_lag[n]
    rise, bend = curve.deriv(), curve.deriv(2)
    for _ in range(3):
        at -= np.clip((rise(at) - slope) / bend(at), -0.05, 0.05)
    return min(math.exp(at), t), math.exp(curve(at))


def fast_response(run: Solution, rough: bool = False) -> FastResponse:
    """χ at the end of a run. A rough estimate suits a short run, and has no error bar."""
    end = float(run.t[-1])
    if abs(run.C(end, end / 2)) < 10 * run.tol:
        return FastResponse(float(run.chi(end, 0.0)), 10 * run.tol, True)
    if rough or not _is_aging(run):
        return _extrapolated(run, ROUGH if rough else KNEE)._replace(error=math.inf)
    best = _extrapolated(run, SHOULDER)
    return best if best.error < math.inf else _extrapolated(run, KNEE)


def _extrapolated(run: Solution, recipe: Recipe) -> FastResponse:
    end = float(run.t[-1])
    t = end * 10 ** (-np.arange(max(fit.first for fit in recipe.fits) * PER_DECADE + 1) / PER_DECADE)
    lag, sigma = np.array([knee(run, time, recipe.slope) for time in t]).T
    X, small = run.chi(t, np.nan_to_num(t - lag)), np.column_stack([sigma, run.history.micro / lag, lag / t])
    chi, *others = (_intercept(small, X, fit) for fit in recipe.fits)
    if not X[0] <= chi < 1.3 * X[0]:
        return FastResponse(float(X[0]), math.inf, False)
    spread = np.max(np.abs(np.array(others) / chi - 1), initial=0)
    bias = recipe.bias + recipe.shallow_bias * (run.temperature_at(end) * chi) ** 4
    return FastResponse(chi, math.inf if math.isnan(spread) else float(spread + bias), False)


def _intercept(small: FloatArray, X: FloatArray, fit: Fit) -> float:
    window = slice(round(fit.last * PER_DECADE), round(fit.first * PER_DECADE) + 1)
    if not (np.diff(small[window, 0]) > 0).all():
        return math.nan
    terms = ((small[window] / small[0])[:, None] ** np.array([(0, 0, 0), *fit.terms])).prod(axis=2)
    return float(np.linalg.lstsq(terms, X[window])[0][0])


def _is_aging(run: Solution) -> bool:
    """Just above the dynamical temperature a run has a knee too, but it stops moving, and the slow part obeys the
    fluctuation-dissipation theorem."""
    t = float(run.t[-1])
    (lag, sigma), (old_lag, old_sigma) = knee(run, t), knee(run, t / 10)
    moving = lag > 10**0.4 * old_lag and sigma < 10**-0.12 * old_sigma
    return bool(moving and not run.temperature_at(t) > 0.9 * run.effective_temperature(t))
