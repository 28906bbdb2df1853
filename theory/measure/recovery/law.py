"""The law of the time at which a run from a uniform start recovers the signal."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.interpolate import PchipInterpolator

from theory.model import Model, checked_model
from theory.optimizer import Optimizer, checked_optimizer, tabulated
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result, Variable
from theory.runtime.jobs.threads import one_thread
lazy from theory.measure.recovery.dynamics import Dynamics, Flow, Steps
lazy from theory.measure.recovery.grid import grid_of
lazy from theory.measure.recovery.paths import Paths, paths_of
lazy from theory.measure.recovery.spread import spread_at
lazy from theory.measure.recovery.starts import Chance, chance_of
lazy from theory.measure.recovery.validity import Limit, limit_of

LEAST_N, MOST_N = 1000, 1e30
CLEAR = 10.0  # the level must be so many times the overlap N^(−1/2) of a start
NEGLIGIBLE = 0.005  # a chance, which is about the error of one
MOST_STEPS = 10**7


class TooSmall(ValueError):
    """N is too small for the leading order to hold."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Recovery(Result):
    """When |m| first reaches a level, over landscapes and uniform starts of size N. `recovery` returns it.

    Attributes
    ----------
    model, N, level, t_max
        As given to `recovery`.
    temperature : float or None
        None for an optimizer.
    optimizer : Optimizer or None
        With the values of any schedule in place of its function.
    t : array
        The times at which the law was computed. They end at ``known_until``, if that comes first.
    positive, negative : array
        The chances that m has reached +level, and −level, by those times.
    mirror : float
        The share of runs that by t_max have left the equator for m < 0, by at least N^(−1/4) or the level. For odd p
        they end in the mirror state, whose |m| is smaller than the signal's and may stay below the level. It is NaN
        if the law ends before t_max.
    known_until : float
        The time after which the leading order in N fails, and the chance is NaN. It is infinite if the law is whole.
    note : str
        Why it fails then, and what would help.

    Examples
    --------
    >>> import theory
    >>> model = theory.SpikedMatrixTensor.from_snr(3, snr=6, deltap=1)
    >>> law = theory.recovery(model, N=10**4, t_max=6, optimizer=Optimizer(0.1))
    >>> round(float(law.probability(6)), 2), round(law.mirror, 2)
    (1.0, 0.5)
    """

    model: Model
    N: int
    level: float
    t_max: float
    temperature: float | None
    optimizer: Optimizer | None
    t: FloatArray
    positive: FloatArray
    negative: FloatArray
    mirror: float
    known_until: float = math.inf
    note: str = ""

    def spread(self, t: ArrayLike) -> FloatArray:
        """√N times the standard deviation of m, to first order in m.

        Its square is the diagonal of (1 − λR)⁻¹ C (1 − λR)⁻ᵀ, with λ = P″(0). It does not depend on N, and describes
        the runs while spread/√N is small.

        Parameters
        ----------
        t : float or array
            Times up to t_max. Between an optimizer's steps its logarithm is interpolated.

        Returns
        -------
        float or array
            To a relative 1e-4. It is infinite past 1e290.

        Raises
        ------
        ValueError
            For a time outside the law.
        SolverError
            If that accuracy is not reached.
        """
        t, dynamics = self._times(t), self._precise
        with one_thread():
            if not self.optimizer:
                return np.vectorize(lambda t: spread_at(dynamics, t), otypes=[float])(t)[()]  # type: ignore[no-any-return]
            ticks = np.interp(t, dynamics.run.t, np.arange(dynamics.end + 1)).round(9)
            steps = np.union1d(np.floor(ticks), np.ceil(ticks))
            logs = np.log([spread_at(dynamics, step) for step in steps])
        return np.exp(np.interp(ticks, steps, logs))[()] if t.size else t

    def probability(self, t: ArrayLike, *, sign: int | None = None) -> FloatArray:
        """The chance that |m| has reached the level.

        Parameters
        ----------
        t : float or array
            Times up to t_max.
        sign : {1, -1}, optional
            Count only the runs that reach it with this sign of m.

        Returns
        -------
        float or array
            Within about 0.01 of the leading order in N. It is NaN after `known_until`.

        Raises
        ------
        ValueError
            For a time outside the law, or another sign.
        """
        t = self._times(t)
        return np.where(t > self.known_until, np.nan, self._curve(sign)(t)).clip(0, 1)[()]

    def quantile(self, u: ArrayLike, *, sign: int | None = None) -> FloatArray:
        """The time by which a share of the runs has reached the level. It inverts `probability`.

        Parameters
        ----------
        u : float or array
            Shares of all runs, from 0 to 1.
        sign : {1, -1}, optional
            Count only the runs that reach it with this sign of m.

        Returns
        -------
        float or array
            Infinite if so many have not by t_max, and for u = 1. NaN if the law ends before they have, at
            `known_until`.

        Raises
        ------
        ValueError
            For a share out of range, or another sign.
        """
        u, curve = checks.numbers("u", u, least=0, most=1), self._curve(sign)
        n = np.clip(np.searchsorted(curve(self.t), u), 1, self.t.size - 1)
        early, late = self.t[n - 1], self.t[n]
        for _ in range(52):
            middle = (early + late) / 2
            early, late = np.where(curve(middle) < u, (middle, late), (early, middle))
        end, beyond = min(self.t_max, self.known_until), np.nan if self.known_until < self.t_max else np.inf
        return np.select([u == 0, u == 1, u > curve(end)], [0.0, np.inf, beyond], np.minimum(late, end))[()]

    def _curve(self, sign: Any) -> Any:
        if sign is not None and (isinstance(sign, bool) or checks.number("sign", sign) not in (1, -1)):
            raise ValueError(f"sign must be 1, -1 or None, not {checks.shown(sign)}.")
        return PchipInterpolator(self.t, self.positive * (sign != -1) + self.negative * (sign != 1))

    @cached_property
    def _precise(self) -> Dynamics:
        return _solved(self.model, self.temperature, self.optimizer, self.t_max, precise=True)

    def _times(self, t: Any) -> FloatArray:
        return np.minimum(checks.numbers("t", t, least=0, most=self.t_max * (1 + 1e-12)), self.t_max)

    def _variables(self) -> dict[str, Variable]:
        series = {"t": self.t, "probability": self.positive + self.negative}
        series |= {"positive": self.positive, "negative": self.negative}
        return {name: Variable(("t",), values) for name, values in series.items()}

    def __repr__(self) -> str:
        if self.note:
            return f"<Recovery of {self.model} at N = {self.N:g}. {self.note}>"
        return (
            f"<Recovery of {self.model} at N = {self.N:g}; by t = {self.t_max:g}, |m| reaches {self.level:g} with "
            f"probability {self.probability(self.t_max):.3f}, and {self.mirror:.3f} of the runs have gone to m < 0>"
        )


def recovery(
    model: Model,
    *,
    N: float,
    level: float = 0.5,
    t_max: float = 1e4,
    temperature: float | None = None,
    optimizer: Optimizer | None = None,
) -> Recovery:
    """The chance and the time of recovery from a uniform start at finite N, from the DMFT alone.

    The random force feeds the overlap as it does any other direction, so while m is small::

        m(t) = m_free(t) + ∫₀ᵗ R(t, s) P′(m(s)) ds,        m_free Gaussian with the covariance C(t, s)/N

    with C and R from the run at m = 0. Once m is large it follows a run at N = ∞. This is the leading order in N,
    above and below the threshold and for tensor PCA; docs/recovery.md compares it with simulations.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        The law of the landscape, without a field.
    N : int
        The size, from 1,000 to 1e30.
    level : float, default 0.5
        The |m| that counts as recovery: below 1, and at least 10/√N.
    t_max : float, default 1e4
        The longest wait. For an optimizer it is the sum of the steps.
    temperature : float, optional
        Of Langevin dynamics. Left out, it is 0, which is gradient flow.
    optimizer : Optimizer, optional
        An update rule at finite step, in place of the temperature.

    Returns
    -------
    Recovery
        Its chance is NaN from the time at which the leading order fails: where recoveries go on after runs of size N
        have stopped aging, at t ~ N^(2/3), or where the runs level off within a few N^(−1/2) of the level.

    Raises
    ------
    ValueError
        If an argument is bad; if N is so small that the noise alone carries m most of the way to the level; or if
        escapes by thermal activation go on for longer than can be followed. The message then gives the largest t_max.
    SolverError
        If a run fails, as it does for a step that is too long.

    Examples
    --------
    With hardly any noise m grows as z exp(λt)/√N. Half of the starts have |z| > 0.6745, so at λ = 1 and N = 1e6 the
    median time to the level 0.1 is ln(100/0.6745).

    >>> import theory
    >>> model = theory.MixedSpin({2: 1e-9}, signal={2: 0.5})
    >>> round(float(recovery(model, N=10**6, level=0.1, t_max=5.2).quantile(0.5)), 1)
    5.0
    """
    model, t_max = checked_model(model), checks.number("t_max", t_max, above=0)
    N, level = checked_size(N, level)
    temperature, optimizer = checked_dynamics(temperature, optimizer, t_max)
    law, (until, note) = law_of(model, N, level, t_max, temperature, optimizer, chance_of)
    if until >= t_max:
        return law
    t = np.append(law.t[law.t < until], until)
    positive, negative = (law.probability(t, sign=sign) for sign in (1, -1))
    return replace(law, t=t, positive=positive, negative=negative, mirror=math.nan, known_until=until, note=note)


def law_of(
    model: Model,
    N: int,
    level: float,
    t_max: float,
    temperature: float | None,
    optimizer: Optimizer | None,
    chance: Callable[[Dynamics, FloatArray, Paths, int, float, int], Chance],
) -> tuple[Recovery, Limit]:
    """The leading order up to t_max, and where it fails. ``chance`` turns the paths into the chance of one sign."""
    with one_thread():
        dynamics = _solved(model, temperature, optimizer, t_max, precise=False)
        grid = grid_of(dynamics, N, level)
        paths, ticks, t = paths_of(model, grid, N, level), grid.ticks, dynamics.time(grid.ticks)
        _check_leading_order(paths, N, level)
        positive, blur = chance(dynamics, ticks, paths, N, level, 1)
        even = not any(k % 2 for k in model.P_terms)
        negative, other = (positive, blur) if even else chance(dynamics, ticks, paths, N, level, -1)
        limit = limit_of(dynamics, ticks, positive + negative, abs(blur) + abs(other), N, level)
    if ticks[-1] < dynamics.end:
        if positive[-1] + negative[-1] < 1 - NEGLIGIBLE / 5:
            raise ValueError(
                f"t_max must be at most {0.99 * t[-1]:.3g} here: at N = {N:g} fast fluctuations set off the escapes, "
                "and they cannot be followed for longer."
            )
        t, positive, negative = np.append(t, t_max), *(np.append(x, x[-1]) for x in (positive, negative))
    excess = max(positive[-1] + negative[-1], 1.0)
    law = Recovery(
        model=model,
        N=N,
        level=level,
        t_max=t_max,
        temperature=temperature,
        optimizer=optimizer,
        t=t,
        positive=positive / excess,
        negative=negative / excess,
        mirror=max(paths.mirror, float(negative[-1] / excess)),
    )
    return law, limit


def checked_size(N: Any, level: Any) -> tuple[int, float]:
    size, level = checks.number("N", N, above=0, most=MOST_N), checks.number("level", level, above=0)
    if level >= 1:
        raise ValueError(f"level must be below 1, not {level:g}.")
    if size % 1:
        raise ValueError(f"N must be a whole number, not {size}.")
    if size < (least := max(LEAST_N, (CLEAR / level) ** 2 * (1 - 1e-12))):
        raise TooSmall(
            f"N must be at least {least:.6g} for the leading order in N to hold at the level {level:g}, not {size:g}; "
            "simulate.descend runs smaller sizes."
        )
    return int(N), level


def checked_dynamics(temperature: Any, optimizer: Any, t_max: float) -> tuple[float | None, Optimizer | None]:
    if optimizer is None:
        return 0.0 if temperature is None else checks.number("temperature", temperature, least=0), None
    if temperature is not None:
        raise ValueError("temperature would be ignored, since an optimizer has its own.")
    return None, tabulated(checked_optimizer(optimizer), _steps_to(optimizer, t_max))


def _steps_to(optimizer: Optimizer, t: float) -> int:
    """The fewest steps that take so long. A schedule is not read beyond them."""
    left = t * (1 - 1e-9)
    if not callable(optimizer.step):
        if left / optimizer.step <= MOST_STEPS:
            return math.ceil(left / optimizer.step)
    else:
        for n in range(MOST_STEPS // 10):
            step = optimizer.step(n)
            left -= step if isinstance(step, float) and step > 0 else checks.number(f"step({n})", step, above=0)
            if left <= 0:
                return n + 1
    raise ValueError(f"The optimizer takes too many steps to reach t = {t:g}; ask for a shorter time.")


def _solved(model: Model, temperature: Any, optimizer: Optimizer | None, t_max: float, *, precise: bool) -> Dynamics:
    if optimizer:
        return Steps.solved(model, optimizer, _steps_to(optimizer, t_max), precise=precise)
    return Flow.solved(model, temperature, t_max, precise=precise)


def _check_leading_order(paths: Paths, N: int, level: float) -> None:
    """The typical run that recovers must be like a quiet one that starts well below the level."""
    for chance, start in paths.sides.values():
        if chance[-1] > NEGLIGIBLE and start[np.argmax(chance >= chance[-1] / 2)] > level / 2:
            raise TooSmall(
                f"N = {N:g} is too small for the leading order in N to hold here: the runs that reach |m| = {level:g} "
                "owe that to late noise, and a start from half that overlap would not. Raise N or the level."
            )
