"""A solved run, readable at any times within it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theory.dmft import overlap
from theory.dmft.collocation.order import Order
from theory.dmft.collocation.plane import CAUSAL, SYMMETRIC
from theory.dmft.collocation.reading import causal_integrals, values_at
from theory.dmft.history import History
from theory.model import Model
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result, Variable

BEFORE = 1e-8  # two runs are compared so much before each time, since they may place a jump a rounding error apart
MOST_SECOND_TIMES = 200  # in a Dataset


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Solution(Result):
    """The dynamics at N = ∞, as `solve_dmft` returns it.

    Its methods take numbers or arrays that broadcast, and raise ``ValueError`` for a time outside the run.

    Attributes
    ----------
    model, m0, infinitesimal, tol, extra_order, mass, batch_fraction, persistence
        As given to `solve_dmft`.
    temperature : float or None
        None if it was a function of time; see `temperature_at`.
    weighted_orders : tuple of int
        The orders that had a weight.
    declared_breakpoints : tuple of float
        Those that were given; see also `breakpoints`.
    start_temperature : float
        Infinite for a uniform start.
    order, history
        The solver's discretisation and its polynomials, which the methods read.

    Examples
    --------
    >>> import theory
    >>> run = theory.solve_dmft(theory.MixedSpin({2: 0.5}), t_max=1)
    >>> round(float(run.mu(1)), 5)  # 2 I₂(4t)/I₁(4t)
    1.31609
    """

    model: Model
    temperature: float | None
    m0: float
    infinitesimal: bool
    tol: float
    extra_order: int
    weighted_orders: tuple[int, ...]
    declared_breakpoints: tuple[float, ...]
    start_temperature: float
    order: Order
    history: History
    mass: float = 0.0
    batch_fraction: float = 1.0
    persistence: float = 1.0

    @property
    def t(self) -> FloatArray:
        """The times at which strips end."""
        return self.history.plane.t[1:].copy()

    @property
    def breakpoints(self) -> FloatArray:
        """The jumps and kinks of the protocol that the run has passed, declared or found."""
        return self.history.jumps[1:].copy()

    def m(self, t: ArrayLike) -> FloatArray:
        """The overlap with the signal.

        Parameters
        ----------
        t : float or array
            Times within the run.

        Returns
        -------
        float or array
            With its sign. It is 0 beyond `growth_known_until`, where it lies far below ``tol``.
        """
        t = self._times("t", t)
        if not self._planted:
            return np.zeros(t.shape)[()]
        history = self.history
        sign = history.factor(t) if history.motion else self.m0
        size = np.where(t <= history.overlap_until, np.exp(np.minimum(self.history.log_size(t), 0)), 0.0)
        return np.where(t == 0, self.m0, np.sign(sign) * size + 0.0)[()]

    def log_m(self, t: ArrayLike) -> FloatArray:
        """ln|m|, which keeps its digits where m is too small for a float.

        Parameters
        ----------
        t : float or array
            Times within the run.

        Returns
        -------
        float or array
            −inf where m = 0.

        Raises
        ------
        ValueError
            For a time beyond `growth_known_until`.
        """
        if not self._planted:
            return np.full(self._times("t", t).shape, -np.inf)[()]
        return self.history.log_size(self._followed(t))[()]

    @property
    def growth_known_until(self) -> float:
        """The last time for `log_growth`: the end, unless m is absent or has decayed for good at constant controls."""
        return min(self.history.overlap_until, self.history.end)

    def log_growth(self, t: ArrayLike) -> FloatArray:
        """The growth of the overlap, also of an infinitesimal one.

        Parameters
        ----------
        t : float or array
            Times within the run.

        Returns
        -------
        float or array
            ln|m(t)/m(0)|.

        Raises
        ------
        ValueError
            If the run follows no overlap or starts it from 0, or for a time beyond `growth_known_until`.
        """
        if self._planted and not self.m0:
            raise ValueError("A field has raised m from 0, so its growth has no measure; ask for log_m.")
        return (self.history.log_size(self._followed(t)) - self.history.z_start)[()]

    def exponent(self, t: ArrayLike, *, window: float = 2.0) -> FloatArray:
        """The local exponent d ln|m|/d ln t.

        Parameters
        ----------
        t : float or array
            Times within the run.
        window : float, default 2
            Above 1. The exponent is averaged over [t/window, t].

        Returns
        -------
        float or array
            ln[m(t)/m(t/window)] / ln(window), which is NaN if m has changed its sign.

        Raises
        ------
        ValueError
            If the run follows no overlap, or for a time beyond `growth_known_until`.
        """
        t, window = self._followed(t), checks.number("window", window, above=1)
        history, before = self.history, np.asarray(t / window)
        with np.errstate(invalid="ignore"):  # m(0) may be 0
            growth = history.log_size(t) - history.log_size(before)
        return np.where(history.factor(t) * history.factor(before) > 0, growth / math.log(window), np.nan)[()]

    def mu(self, t: ArrayLike) -> FloatArray:
        """The Lagrange multiplier μ that holds the sphere.

        Parameters
        ----------
        t : float or array
            Times within the run.

        Returns
        -------
        float or array
            It includes the temperature, or with a mass M⟨ẋ²⟩. At a jump of the protocol it is the value just before.
        """
        return self._read(self.history.mu, t)

    def energy(self, t: ArrayLike) -> FloatArray:
        """The energy of the unweighted loss.

        Parameters
        ----------
        t : float or array
            Times within the run.

        Returns
        -------
        float or array
            H/N, with the signal's part −P(m).
        """
        return self._read(self.history.energy, t)

    def temperature_at(self, t: ArrayLike) -> FloatArray:
        """The temperature of the bath.

        Parameters
        ----------
        t : float or array
            Times within the run.

        Returns
        -------
        float or array
            The schedule, as the run has followed it.
        """
        return self._read(self.history.controls[:, 0], t)

    def tolerance(self, t: ArrayLike) -> FloatArray:
        """The tolerance in force.

        Parameters
        ----------
        t : float or array
            Times within the run.

        Returns
        -------
        float or array
            ``tol``, or the noise that long aging has raised above it, which is at most 1e-4.
        """
        return np.maximum(self.tol, self.history.noise[self.history.plane.locate(self._times("t", t))[0]])

    def C(self, t: ArrayLike, s: ArrayLike) -> FloatArray:
        """The correlation.

        Parameters
        ----------
        t, s : float or array
            Times within the run.

        Returns
        -------
        float or array
            x(t)·x(s)/N, which is symmetric.
        """
        t, s = self._pair(t, s)
        return self._field(SYMMETRIC, np.maximum(t, s), np.minimum(t, s))[()]

    def R(self, t: ArrayLike, s: ArrayLike) -> FloatArray:
        """The response of x(t) to a kick at the time s.

        Parameters
        ----------
        t, s : float or array
            Times within the run.

        Returns
        -------
        float or array
            0 for s > t. For s = t it is 1, or with a mass 0.
        """
        t, s = self._pair(t, s)
        return np.where(s > t, 0.0, self._field(CAUSAL, t, np.minimum(t, s)))[()]

    def chi(self, t: ArrayLike, s: ArrayLike) -> FloatArray:
        """The response of x(t) to a field that is on from the time s.

        Parameters
        ----------
        t, s : float or array
            Times within the run.

        Returns
        -------
        float or array
            ∫ₛᵗ R(t, u) du; 0 for s ≥ t.
        """
        t, s = self._pair(t, s)
        return causal_integrals(self.history.plane, t, t - s)[()]

    def fluctuation_dissipation(self, t: float) -> tuple[FloatArray, FloatArray]:
        """The points of a fluctuation-dissipation plot. In equilibrium they lie on the line χ = (1 − C)/T.

        Parameters
        ----------
        t : float
            A time within the run.

        Returns
        -------
        C, chi : array
            C(t, s) and χ(t, s), as s runs from t down to 0.
        """
        t = float(self._times("t", checks.number("t", t)))
        near = self.history.micro * np.expm1(np.linspace(0, math.log1p(t / 2 / self.history.micro), 150))
        strips = np.linspace(self.history.plane.t[:-1], self.t, 4)
        s = np.unique(np.clip(np.concatenate([t - near, near, strips.ravel()]), 0, t))[::-1]
        return self.C(t, s), self.chi(t, s)

    def effective_temperature(self, t: ArrayLike, *, window: tuple[float, float] = (0.25, 0.75)) -> FloatArray:
        """Minus the inverse slope of the fluctuation-dissipation plot.

        Parameters
        ----------
        t : float or array
            Times within the run.
        window : pair of float, default (0.25, 0.75)
            The two rising values of s/t between which the slope is taken.

        Returns
        -------
        float or array
            −ΔC/Δχ. It is NaN where the response in the window is too small to be known, as in equilibrium.
        """
        t, ends = self._times("t", t), checks.numbers("window", window, least=0, most=1)
        if ends.shape != (2,) or not ends[0] < ends[1]:
            raise ValueError(f"window must be two rising values of s/t, not {window!r}.")
        early, late = ends[0] * t, ends[1] * t
        response = self.chi(t, early) - self.chi(t, late)
        known = response > 300 * self.tol * self.history.micro
        return ((self.C(t, late) - self.C(t, early)) / np.where(known, response, np.nan))[()]

    def time_to(self, m: float) -> float:
        """The first time at which the overlap reaches a level.

        Parameters
        ----------
        m : float
            The level of |m|, above 0 and at most 1.

        Returns
        -------
        float
            Infinite if the run never gets there.
        """
        level = math.log(checks.number("m", m, above=0, most=1))
        if not self._planted or self.history.z_start >= level:
            return 0.0 if self._planted else math.inf
        return overlap.first_time(self.history, level)

    def difference(self, other: Solution) -> dict[str, float]:
        """The largest gaps between two runs. Against the same run with ``extra_order=1``, they measure its error.

        Parameters
        ----------
        other : Solution
            It is compared over the part of the plane that both cover.

        Returns
        -------
        dict
            The gap in each of m, mu, energy, C and R, and the relative one in log_m if both runs know it.
        """
        if not isinstance(other, Solution):
            raise ValueError(f"other must be a run of solve_dmft, not {other!r}.")
        end = min(self.history.end, other.history.end)
        ends = np.unique(np.minimum(self.history.plane.t, end))
        t = np.linspace(ends[:-1], ends[1:], 8, endpoint=False).T.ravel()
        t = np.append(t, end) * (1 - BEFORE)
        cuts = t[:: 1 + t.size // 150]
        s = np.clip(np.hstack([np.tile(cuts, (t.size, 1)), t[:, None] - cuts]), 0, t[:, None])
        gaps = {name: getattr(self, name)(t) - getattr(other, name)(t) for name in ("m", "mu", "energy")}
        gaps |= {name: getattr(self, name)(t[:, None], s) - getattr(other, name)(t[:, None], s) for name in "CR"}
        if until := min(self.growth_known_until, other.growth_known_until):
            t = t[(t > 0) & (t <= until)]
            ours, theirs = (run.history.log_size(t) for run in (self, other))
            # Next to a zero of m its logarithm says nothing, so there the gap is weighed by m over its envelope.
            gaps["log_m"] = (ours - theirs) * np.minimum(abs(self.history.factor(t)), 1) / np.maximum(abs(theirs), 1)
        return {name: float(abs(gap).max()) for name, gap in gaps.items()}

    def _variables(self) -> dict[str, Variable]:
        """At the ends of the strips."""
        t = self.t
        s = np.append(0.0, t[:: -math.ceil(t.size / MOST_SECOND_TIMES)][::-1])
        known, series = np.where(t <= self.growth_known_until, 0.0, np.nan), {"t": t, "m": self.m(t)}
        if self.growth_known_until:
            series["log_m" if self._planted else "log_growth"] = self.history.log_size(t) + known
        series |= {"mu": self.mu(t), "energy": self.energy(t), "tolerance": self.tolerance(t)}
        if self.temperature is None:
            series["temperature"] = self.temperature_at(t)
        for n, k in enumerate(self.weighted_orders, start=1):
            series[f"weight_{k}"] = self._read(self.history.controls[:, n], t)
        planes = {
            name: Variable(("t", "s"), getattr(self, name)(t[:, None], s), apart=True) for name in ("C", "R", "chi")
        }
        return {name: Variable(("t",), x) for name, x in series.items()} | planes | {"s": Variable(("s",), s)}

    def _settings(self) -> dict[str, Any]:
        return {name: x for name, x in super()._settings().items() if name not in ("order", "history")}

    def __repr__(self) -> str:
        end, heat = self.history.end, "scheduled" if self.temperature is None else f"{self.temperature:g}"
        return (
            f"<DMFT of {self.model}, temperature {heat}, m0 = {self.m0:g}; at t = {end:g}: "
            f"m = {self.m(end):.6g}, energy = {self.energy(end):.6g}, mu = {self.mu(end):.6g}>"
        )

    @property
    def _planted(self) -> bool:
        """Whether m is finite."""
        return bool(self.m0 or 1 in self.model.P_terms)

    def _followed(self, t: Any) -> FloatArray:
        """Times at which ln|m| is known."""
        times = self._times("t", t)
        if not self.growth_known_until:
            raise ValueError("The run has no overlap to follow; solve it with m0 other than 0, or infinitesimal=True.")
        if (times > self.growth_known_until).any():
            raise ValueError(
                f"t must be at most {self.growth_known_until:.12g}: by then m has decayed too far for its logarithm "
                "to be known."
            )
        return times

    def _times(self, name: str, t: Any) -> FloatArray:
        """Times within the run. A grid such as logspace may overshoot its end by a rounding error."""
        times, end = checks.numbers(name, t), self.history.end
        outside = (times < 0) | (times > end * (1 + 1e-12))
        if outside.any():
            raise ValueError(
                f"{name} = {times[outside].flat[0]:.12g} lies outside the run, which covers 0 to {end:.12g}."
            )
        return np.asarray(np.minimum(times, end))

    def _pair(self, t: Any, s: Any) -> tuple[FloatArray, ...]:
        return np.broadcast_arrays(self._times("t", t), self._times("s", s))

    def _read(self, series: FloatArray, t: Any) -> FloatArray:
        return self.history.read(series, self._times("t", t))[()]

    def _field(self, field: int, t: FloatArray, s: FloatArray) -> FloatArray:
        diagonal = self.history.pasts[0].diagonal[field]
        return np.where(t == s, diagonal, values_at(self.history.plane, t, np.asarray(t - s), np.asarray(s))[field])
