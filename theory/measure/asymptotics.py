"""The limits of a run, with errors that cover the drift of the fit.

Three values at times in a fixed ratio give y∞ and α of y = y∞ + A t^(−α) exactly. The same is done at earlier times.
How far y∞ moves from each fit to the next, as a share of the distance that the fit extrapolates, is its drift.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from theory.dmft.discrete.solution import DiscreteSolution, LongSolution
from theory.dmft.solution import Solution
from theory.dmft.solve import time_scale
from theory.model import Model
from theory.optimizer import schedules_of
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result

type Curve = Callable[[FloatArray], FloatArray]

RATIO, FITS = math.sqrt(10), 4  # between the times of a fit, and from one fit to the next
AVERAGE = np.geomspace(1 / 1.5, 1, 24)  # each value is a mean over these multiples of its time, which stills ringing
EARLIEST, SHORTEST = 2.0, 50.0  # in shortest time scales: the first time in a fit, and the end of any run that tells
EXPONENTS = 0.05, 3.0  # outside these a fit is no power law
COVER = 8.0  # the error, in drifts. It is over twice what a run 100 times as long has moved a limit in our tests
WILD = 12.0  # a fit whose error is so many times the distance that it extrapolates tells nothing
FAST = 0.05  # a change over [t/2, t] that is this much smaller than the one before is faster than those power laws


@dataclass(frozen=True, kw_only=True)
class Asymptotics(Result):
    """The limits of a run as t → ∞, from `asymptotics`. Each is NaN, with its error, if the run cannot tell.

    Attributes
    ----------
    model : Model
        That of the run.
    t : float
        The last time that was used.
    energy, energy_error : float
        The limit of H/N.
    exponent, exponent_error : float
        α in energy(t) − energy ∝ t^(−α). It is NaN for a run that converges exponentially.
    mu, mu_error : float
        The limit of μ.
    C0, C0_error : float
        The limit of C(t, 0).

    Examples
    --------
    >>> import theory
    >>> limits = theory.asymptotics(theory.solve_dmft(theory.MixedSpin({3: 0.5}), temperature=2, t_max=50))
    >>> round(limits.energy, 4), limits.exponent  # −Q(1)/T in a paramagnet
    (-0.25, nan)
    """

    model: Model
    t: float
    energy: float
    energy_error: float
    exponent: float
    exponent_error: float
    mu: float
    mu_error: float
    C0: float
    C0_error: float


class _Limit(NamedTuple):
    value: float = math.nan
    error: float = math.nan
    exponent: float = math.nan
    exponent_error: float = math.nan


class _Curves(NamedTuple):
    energy: Curve
    mu: Curve
    C0: Curve
    m: Curve
    steady_from: float  # the controls are constant from then on
    shortest: float
    tol: float


def asymptotics(run: Any, *, t: float | None = None) -> Asymptotics:
    """The limits of the energy, of μ and of C(t, 0), and the exponent with which the energy approaches its own.

    An aging run is fitted by y∞ + A t^(−α) over its last decade. In mixtures that fit drifts with t. The error is eight
    times the largest drift among the last four fits, or more if the drift is growing; in our tests it covers the value
    from a run 100 times as long. A run that converges exponentially gives its last values.

    Parameters
    ----------
    run : Solution, DiscreteSolution or LongSolution
        From `solve_dmft` or `solve_discrete`. A schedule is taken to stay at its last value.
    t : float, optional
        Use the run only up to this time.

    Returns
    -------
    Asymptotics
        With NaN for whatever has neither converged nor followed one power law for 2.5 decades at constant controls,
        and throughout while the overlap is still on its way up.

    Raises
    ------
    ValueError
        If ``run`` is no such run, or ``t`` lies outside it.

    Examples
    --------
    >>> import theory
    >>> limits = asymptotics(theory.solve_dmft(theory.MixedSpin({3: 0.5}), t_max=1e3))
    >>> round(limits.energy, 3), round(limits.exponent, 1)  # −2/√3 and 2/3
    (-1.155, 0.7)
    """
    if not isinstance(run, Solution | DiscreteSolution | LongSolution):
        raise ValueError(
            "run must come from solve_dmft or solve_discrete, for a spin model (a single-index model is sampled, and "
            f"has no limits to fit), not be {checks.shown(run)}."
        )
    end = float(run.t[-1])
    t = end if t is None else min(checks.number("t", t, above=0, most=end * (1 + 1e-12)), end)
    curves = _of_flow(run, t) if isinstance(run, Solution) else _of_steps(run, t)
    limit, unit = partial(_limit, t=t, curves=curves), 0.5 / curves.shortest
    energy = mu = C0 = _Limit()
    before, now = abs(curves.m(np.array([t / 2, t])))
    rising = now > before * (1 + curves.tol)
    if not rising or limit(lambda t: np.log(np.maximum(abs(curves.m(t)), math.ulp(0))), 1.0).error < 1:
        energy, mu, C0 = limit(curves.energy, unit), limit(curves.mu, unit), limit(curves.C0, 1.0)
    return Asymptotics(
        model=run.model,
        t=t,
        energy=energy.value,
        energy_error=energy.error,
        exponent=energy.exponent,
        exponent_error=energy.exponent_error,
        mu=mu.value,
        mu_error=mu.error,
        C0=C0.value,
        C0_error=C0.error,
    )


def _of_flow(run: Solution, t: float) -> _Curves:
    times, history = np.append(run.t[run.t < t], t), run.history
    controls = [history.read(series, times) for series in history.controls.swapaxes(0, 1)]
    return _Curves(run.energy, run.mu, lambda t: run.C(t, 0), run.m, _steady(times, controls), history.micro, run.tol)


def _of_steps(run: Any, t: float) -> _Curves:
    steps = np.arange(run.t.size)

    def curve(at_steps: Callable[[Any], FloatArray]) -> Curve:
        def between_steps(times: FloatArray) -> FloatArray:
            place = np.interp(times, run.t, steps)
            near = np.union1d(np.floor(place), np.ceil(place)).astype(int)
            return np.interp(place, near, at_steps(near))

        return between_steps

    used = steps[: max(np.searchsorted(run.t, t), 1)]
    controls = [values[used] for values in schedules_of(run.optimizer, steps[-1]).values()]
    shortest = max(time_scale(run.model.Q_terms, run.model.P_terms if run.m.any() else {}, 0.0), np.diff(run.t)[-1])
    energy, mu, C0, m = map(curve, (run.energy.take, run.mu.take, lambda n: run.C[n, 0], run.m.take))
    return _Curves(energy, mu, C0, m, _steady(run.t[used], controls), shortest, getattr(run, "tol", 1e-8))


def _steady(times: FloatArray, controls: list[FloatArray]) -> float:
    return max((times[abs(x - x[-1]) > 1e-9 * abs(x).max()].max(initial=0) for x in controls), default=0.0)


def _limit(curve: Curve, unit: float, *, t: float, curves: _Curves) -> _Limit:
    noise, times = curves.tol * unit, t / RATIO ** np.arange(FITS + 1, -1, -1)
    if times[0] >= max(EARLIEST * curves.shortest, curves.steady_from):
        fit = _power_law(curve(times[:, None] * AVERAGE).mean(axis=1))
        if math.isfinite(fit.error):
            return fit._replace(error=fit.error + noise)
    if t < max(SHORTEST * curves.shortest, 4 * curves.steady_from):
        return _Limit()
    earlier, later = (curve(np.linspace(end / 2, end, 200)) for end in (t / 2, t))
    if np.ptp(later) < max(noise, FAST * np.ptp(earlier)):
        return _Limit(float(later[-1]), float(np.ptp(later) + 10 * noise))
    return _Limit()


def _power_law(y: FloatArray) -> _Limit:
    changes = np.diff(y)
    with np.errstate(all="ignore"):
        ratios = changes[1:] / changes[:-1]
        exponents = -np.log(ratios) / math.log(RATIO)
    if not ((exponents > EXPONENTS[0]) & (exponents < EXPONENTS[1])).all():
        return _Limit()
    ahead = changes[1:] * ratios / (1 - ratios)
    limits = y[2:] + ahead
    drifts = abs(np.diff(limits) / ahead[:-1])
    growth = max(drifts[-1] / drifts[:-1].max(), 1.0) ** 1.5 if drifts[:-1].any() else 1.0
    share = COVER * growth * drifts.max()
    if share > WILD:
        return _Limit()
    limit = _Limit(float(limits[-1]), float(share * abs(ahead[-1])))
    doubt = float(COVER * growth * abs(np.diff(exponents[1:])).max())
    return limit._replace(exponent=float(exponents[-1]), exponent_error=doubt) if doubt < 1 else limit
