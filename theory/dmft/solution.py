"""A solved run, readable at any times within it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import Legendre
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from theory.dmft.collocation.order import Order
from theory.dmft.collocation.plane import CAUSAL, SYMMETRIC, integrate_causal, table_of_cuts, values_at
from theory.dmft.history import History
from theory.model import Model
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Solution(Result):
    """The dynamics at N = ∞. Methods take scalars or arrays that broadcast, and refuse times outside the run."""

    model: Model
    temperature: float | None  # None if it was a function of time; see temperature_at
    m0: float
    infinitesimal: bool
    tol: float
    extra_order: int
    weighted_orders: tuple[int, ...]
    declared_breakpoints: tuple[float, ...]
    start_temperature: float  # infinite for a uniform start
    order: Order
    history: History

    @property
    def t(self) -> FloatArray:
        """The times at which strips end."""
        return self.history.plane.t[1:].copy()

    @property
    def breakpoints(self) -> FloatArray:
        """The jumps and kinks of the protocol that the run has passed, declared or found."""
        return self.history.jumps[1:].copy()

    def m(self, t: ArrayLike) -> FloatArray:
        """The overlap with the signal, with its sign. It is 0 where it has decayed too far for `log_m`."""
        t = self._times("t", t)
        if not self.m0:
            return np.zeros(t.shape)[()]
        size = np.where(t <= self.history.overlap_until, np.exp(np.minimum(self._z(t), 0)), 0.0)
        return np.where(t == 0, self.m0, math.copysign(1, self.m0) * size + 0.0)[()]

    def log_m(self, t: ArrayLike) -> FloatArray:
        """ln|m|, which is −inf throughout if m0 = 0."""
        if not self.m0:
            return np.full(self._times("t", t).shape, -np.inf)[()]
        return self.log_growth(t) + self.history.z_start

    @property
    def growth_known_until(self) -> float:
        """The last time for `log_growth`: the end of the run, unless m has decayed too far by then or is absent."""
        return min(self.history.overlap_until, self.history.end)

    def log_growth(self, t: ArrayLike) -> FloatArray:
        """ln[m(t)/m(0)], also for an infinitesimal overlap."""
        t = self._times("t", t)
        if not self.growth_known_until:
            raise ValueError("The run has no overlap to follow; solve it with m0 other than 0, or infinitesimal=True.")
        if (t > self.growth_known_until).any():
            raise ValueError(
                f"t must be at most {self.growth_known_until:.12g}: by then m has decayed too far for its logarithm "
                "to be known."
            )
        return (self._z(t) - self.history.z_start)[()]

    def exponent(self, t: ArrayLike, *, window: float = 2.0) -> FloatArray:
        """The local exponent d ln|m|/d ln t, as its mean over [t/window, t]."""
        t, window = self._times("t", t), checks.number("window", window, above=1)
        return (self.log_growth(t) - self.log_growth(t / window)) / math.log(window)

    def mu(self, t: ArrayLike) -> FloatArray:
        """The Lagrange multiplier that holds the sphere. At a jump of the protocol, its value just before."""
        return self._read(self.history.mu, t)

    def energy(self, t: ArrayLike) -> FloatArray:
        """H/N of the unweighted loss, with the signal's part −P(m)."""
        return self._read(self.history.energy, t)

    def temperature_at(self, t: ArrayLike) -> FloatArray:
        return self._read(self.history.controls[:, 0], t)

    def tolerance(self, t: ArrayLike) -> FloatArray:
        """The tolerance in force at t: ``tol``, or the noise that long aging has raised above it."""
        return np.maximum(self.tol, self.history.noise[self.history.plane.locate(self._times("t", t))[0]])

    def C(self, t: ArrayLike, s: ArrayLike) -> FloatArray:
        """The correlation x(t)·x(s)/N."""
        t, s = self._pair(t, s)
        return self._field(SYMMETRIC, np.maximum(t, s), np.minimum(t, s))[()]

    def R(self, t: ArrayLike, s: ArrayLike) -> FloatArray:
        """The response of x(t) to a kick at time s: 1 for s = t, and 0 for s > t."""
        t, s = self._pair(t, s)
        return np.where(s > t, 0.0, self._field(CAUSAL, t, np.minimum(t, s)))[()]

    def chi(self, t: ArrayLike, s: ArrayLike) -> FloatArray:
        """The integrated response ∫ₛᵗ R(t, u) du to a field that is on from time s; 0 for s ≥ t."""
        t, s = self._pair(t, s)
        plane, out = self.history.plane, np.empty(t.size)
        integrate_causal(plane, t.flatten(), (t - s).flatten(), table_of_cuts(plane), out)
        return out.reshape(t.shape)[()]

    def fluctuation_dissipation(self, t: float) -> tuple[FloatArray, FloatArray]:
        """C(t, s) and χ(t, s) as s runs from t down to 0. In equilibrium they lie on the line χ = (1 − C)/T."""
        t = float(self._times("t", checks.number("t", t)))
        near = self.history.micro * np.expm1(np.linspace(0, math.log1p(t / 2 / self.history.micro), 150))
        strips = np.linspace(self.history.plane.t[:-1], self.t, 4)
        s = np.unique(np.clip(np.concatenate([t - near, near, strips.ravel()]), 0, t))[::-1]
        return self.C(t, s), self.chi(t, s)

    def effective_temperature(self, t: ArrayLike, *, window: tuple[float, float] = (0.25, 0.75)) -> FloatArray:
        """−ΔC/Δχ on the fluctuation-dissipation plot at t, between two values of s/t.

        It is NaN where the response in that window is too small to be known, as in equilibrium at long lags.
        """
        t, ends = self._times("t", t), checks.numbers("window", window, least=0, most=1)
        if ends.shape != (2,) or not ends[0] < ends[1]:
            raise ValueError(f"window must be two rising values of s/t, not {window!r}.")
        early, late = ends[0] * t, ends[1] * t
        response = self.chi(t, early) - self.chi(t, late)
        known = response > 300 * self.tol * self.history.micro
        return ((self.C(t, late) - self.C(t, early)) / np.where(known, response, np.nan))[()]

    def time_to(self, m: float) -> float:
        """The first time at which |m(t)| ≥ m, or infinity if the run has none."""
        level = math.log(checks.number("m", m, above=0, most=1))
        if not self.m0 or self.history.z_start >= level:
            return 0.0 if self.m0 else math.inf
        history, rule = self.history, self.history.plane.in_time
        starts, slopes = self._z_parts()
        series = slopes @ rule.legendre.T
        for strip in np.flatnonzero(starts + abs(series).sum(axis=1) >= level):  # no Legendre polynomial exceeds 1
            z = starts[strip] - level + Legendre(series[strip], (0, 1)) * Legendre.identity((0, 1))
            # z is monotonic between these places, so it cannot cross the level and return unseen.
            x = np.unique(np.clip([0, 1, *z.deriv().roots().real], 0, 1))
            for n in np.flatnonzero(z(x) >= 0)[:1]:
                place = brentq(z, x[n - 1], x[n], xtol=1e-15) if n else 0.0
                return float(np.interp(place, (0, 1), history.plane.t[strip : strip + 2]))
        return math.inf

    def difference(self, other: Solution) -> dict[str, float]:
        """The largest gaps between two runs, over the part of the plane that both cover; for ln|m|, relative.

        Against the same run with ``extra_order=1``, this measures the error.
        """
        end = min(self.history.end, other.history.end)
        ends = np.unique(np.minimum(self.history.plane.t, end))
        t = np.linspace(ends[:-1], ends[1:], 8, endpoint=False).T.ravel()
        t, cuts = np.append(t, end), np.append(t[:: 1 + t.size // 150], 0.0)
        s = np.clip(np.hstack([np.tile(cuts, (t.size, 1)), t[:, None] - cuts]), 0, t[:, None])
        gaps = {name: getattr(self, name)(t) - getattr(other, name)(t) for name in ("m", "mu", "energy")}
        gaps |= {name: getattr(self, name)(t[:, None], s) - getattr(other, name)(t[:, None], s) for name in "CR"}
        if until := min(self.growth_known_until, other.growth_known_until):
            ours, theirs = (run.log_growth(t[t <= until]) + run.history.z_start for run in (self, other))
            gaps["log_m"] = (ours - theirs) / np.maximum(abs(theirs), 1)
        return {name: float(abs(gap).max()) for name, gap in gaps.items()}

    def __repr__(self) -> str:
        end, heat = self.history.end, "scheduled" if self.temperature is None else f"{self.temperature:g}"
        return (
            f"<DMFT of {self.model}, temperature {heat}, m0 = {self.m0:g}; at t = {end:g}: "
            f"m = {self.m(end):.6g}, energy = {self.energy(end):.6g}, mu = {self.mu(end):.6g}>"
        )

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
        return np.where(t == s, 1.0, values_at(self.history.plane, t, np.asarray(t - s), np.asarray(s))[field])

    def _z_parts(self) -> tuple[FloatArray, FloatArray]:
        """ln|m| = start + x · slope(x) in each strip. It passes through the strip's start, so it is continuous."""
        history = self.history
        starts = np.append(history.z_start, history.z[:-1, -1])
        return starts, (history.z - starts[:, None]) / history.plane.in_time.nodes

    def _z(self, t: FloatArray) -> FloatArray:
        (starts, slopes), (strip, x) = self._z_parts(), self.history.plane.locate(t)
        return np.asarray(starts[strip] + x * self.history.read(slopes, t))
