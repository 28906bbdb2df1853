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
from theory.measure.stepped import Stepped, settling_lag
from theory.runtime.checks import FloatArray

PER_DECADE = 12  # times at which the lag is found
TWO_SPIN_LAG, EDGE_LAG = 0.4, 0.43  # τ/t at the minimum of σ: in the 2-spin glass, and near the edge of a paramagnet
SIGMA, SIGMA_2, SIGMA_3 = ((n, 0, 0) for n in range(1, 4))  # powers of σ, τ₀/τ and τ/t
SHORT, SIGMA_SHORT, SHORT_OVER_SIGMA, SIGMA_2_LONG = (0, 1, 0), (1, 1, 0), (-1, 1, 0), (2, 0, 1)
type Run = Solution | Stepped
type Terms = tuple[tuple[int, int, int], ...]


class Recipe(NamedTuple):
    """The fits were chosen, and the allowances set, on runs whose χ is known."""

    slope: float
    decades: float  # of t, up to the end of the run
    fits: tuple[Terms, ...]  # the first gives χ, and the others its error


_CUBIC = SIGMA, SIGMA_2, SIGMA_3
# Before the minimum of σ, aging disturbs the fast part less.
FINE = Recipe(-0.2, 1.0, ((SIGMA, SIGMA_2, SHORT, SIGMA_2_LONG), (*_CUBIC, SHORT), (*_CUBIC, SIGMA_SHORT)))
# At T = 0 the fast tail has σ² ∝ τ₀/τ, so their ratio measures the share of aging in σ.
COLD = Recipe(-0.2, 1.0, ((*_CUBIC, SIGMA_SHORT, SHORT_OVER_SIGMA), (*_CUBIC, SHORT, SHORT_OVER_SIGMA)))
EDGE = Recipe(0.0, 1.0, (_CUBIC, (SIGMA, SIGMA_2)))  # there τ₀/τ ∝ σ², so the fits above are nearly singular
ROUGH = Recipe(0.0, 0.75, ((SIGMA, SIGMA_2),))


class FastResponse(NamedTuple):
    chi: float
    error: float  # relative; infinite if the run has neither reached equilibrium nor settled into aging
    paramagnet: bool
    T_chi: float  # 1 − q, the share of the correlation that the fast relaxation takes away


def knee(run: Run, t: float, slope: float = 0.0) -> tuple[float, float]:
    """τ and σ where d ln σ/d ln τ last rises through ``slope`` before σ's first minimum; NaN if it does not."""
    first = max(run.history.micro, settling_lag(run.run.optimizer)) if isinstance(run, Stepped) else run.history.micro
    log_lag = np.arange(math.log(first), math.log(0.9 * t), 0.05)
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


def fast_response(run: Run, rough: bool = False) -> FastResponse:
    """χ at the end of a run. A rough estimate suits a short run, and has no error bar."""
    end = float(run.t[-1])
    temperature = float(run.temperature_at(end))
    if abs(float(run.C(end, end / 2))) < 10 * run.tol:
        chi = float(run.chi(end, 0.0))
        return FastResponse(chi, 10 * run.tol, True, temperature * chi)
    if not rough and _is_aging(run):
        lag, sigma = knee(run, end)
        chi, spread = _extrapolated(run, EDGE if lag > EDGE_LAG * end else FINE if temperature else COLD)
        if spread < math.inf:
            error = spread + _allowance(temperature * chi, sigma / chi, lag / end)
            return FastResponse(chi, error, False, temperature * chi)
    chi = _extrapolated(run, ROUGH)[0]
    return FastResponse(chi, math.inf, False, temperature * chi)


def _allowance(T_chi: float, sigma_over_chi: float, lag_over_t: float) -> float:
    """For the bias that refits do not reveal, since it fades slowly with t.

    There is more of it where Tχ is close to 1, and much more while the minimum of σ lies at a lag of order t: a glass
    whose tensor is weak ages for a long time like the 2-spin model, and only then settles on its own χ.
    """
    return float(1e-4 + 2e-4 * T_chi**4 + sigma_over_chi * min(lag_over_t, TWO_SPIN_LAG) ** 2)


def _extrapolated(run: Run, recipe: Recipe) -> tuple[float, float]:
    """χ, and its largest relative change among the refits. That is infinite if the run gives nothing to fit."""
    t = run.t[-1] * 10 ** (-np.arange(recipe.decades * PER_DECADE + 1) / PER_DECADE)
    lag, sigma = np.array([knee(run, time, recipe.slope) for time in t]).T
    X, small = run.chi(t, np.nan_to_num(t - lag)), np.column_stack([sigma, run.history.micro / lag, lag / t])
    if (np.diff(sigma) > 0).all():
        chis = np.array([_intercept(small / small[0], X, terms) for terms in recipe.fits])
        if X[0] <= chis[0] < 1.3 * X[0]:
            return float(chis[0]), float(abs(chis / chis[0] - 1).max())
    return float(X[0]), math.inf


def _intercept(small: FloatArray, X: FloatArray, terms: Terms) -> float:
    return float(np.linalg.lstsq((small[:, None] ** np.array([(0, 0, 0), *terms])).prod(axis=2), X)[0][0])


def _is_aging(run: Run) -> bool:
    """Just above the dynamical temperature a run has a knee too, but it stops moving, and the slow part obeys the
    fluctuation-dissipation theorem."""
    t = float(run.t[-1])
    (lag, sigma), (old_lag, old_sigma) = knee(run, t), knee(run, t / 10)
    moving = lag > 10**0.4 * old_lag and sigma < 10**-0.12 * old_sigma
    return bool(moving and not run.temperature_at(t) > 0.9 * run.effective_temperature(t))
