"""What the paths leave out: a large overlap acts back on the landscape, and that slows it.

To reach the level by the time t, a quiet path must start from some m₀, and the full run at N = ∞ from ρ(t) times as
much. ρ varies slowly, so a few runs give it. A uniform start is a normal m₀, so the chance Φ(−z) of the paths becomes
Φ(−z − (ρ − 1) m₀/width). Where one mode takes over, that is the chance of the start ρ m₀ itself.
"""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri
lazy from scipy.interpolate import PchipInterpolator

from theory.measure.recovery.dynamics import Dynamics
from theory.measure.recovery.grid import is_abrupt
from theory.measure.recovery.paths import Paths, Side
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError

RARE = 3e-4  # a smaller chance is not worth a run
UNSURE = 0.004  # the runs end once no more chance than this rests on the trend of ρ
SURPRISE = 0.02  # a run that moves the chance by more gets another between itself and the one before
STRIDE = 4.5  # the ratio of m₀ from one run to the next, or its square among the small starts
SMALL = 0.4  # in standard deviations; an error of 3% in ρ moves the chance of a smaller start by less than UNSURE
CLOSE = 1.25  # over this ratio of m₀ the trend of ρ holds for a start of any size
SPARE = 1.3  # a run is first given so many times as long as it should need
MOST_RUNS = 40
# At finite N the runs scatter about the m of N = ∞. SCATTER (1 − m²)/√N is enough to catch the cases that we simulated.
SCATTER = 2.6


class Chance(NamedTuple):
    """At each node."""

    value: FloatArray
    blur: FloatArray  # what the scatter of m would add to it


@dataclass
class _Runs:
    dynamics: Dynamics
    ticks: FloatArray
    side: Side
    width: FloatArray
    level: float
    sign: int
    scatter: float
    reached: dict[float, float] = field(default_factory=dict)  # the tick, for each m₀
    failed: float = 0.0  # the largest m₀ that does not reach the level
    nearby: dict[float, list[float]] = field(default_factory=dict)  # for each m₀, the ticks at the three `levels`

    @property
    def levels(self) -> FloatArray:
        """Gauss's nodes for a normal scatter. The outer two have the weight 1/6."""
        return np.asarray(self.level + math.sqrt(3) * self.scatter * np.array([-1.0, 0.0, 1.0]))

    def blur(self) -> FloatArray:
        below, at, above = (self._at_level(n) for n in range(3))
        return np.asarray((below - 2 * at + above) / 6)

    def _at_level(self, n: int) -> FloatArray:
        """The chance of one of the `levels`, from the runs that are there."""
        other = replace(self, reached={}, failed=0.0)
        for m0 in sorted(self.nearby, reverse=True):
            if (tick := self.nearby[m0][n]) == math.inf:
                other.failed = m0
                break
            if tick > max(other.reached.values(), default=-1):
                other.reached[m0] = tick
        return other.chance(other.start()) if other.reached else np.zeros(self.ticks.size)

    def start(self, *, trend: bool = True) -> FloatArray:
        """The least m₀ that reaches the level by each node."""
        quiet = np.log(self.side.start)
        if not self.reached:
            return np.maximum(self.side.start, self.failed)
        # ρ is smooth in ln m₀ whatever the law of growth. The second term keeps the place rising once m₀ has settled.
        place = -quiet + 0.01 * np.log1p(self.ticks / self.dynamics.shortest)
        m0, ticks = np.sort(list(self.reached))[::-1], np.sort(list(self.reached.values()))
        known: FloatArray = np.asarray(np.interp(ticks, self.ticks, place))
        log_rho = np.log(m0) - np.interp(ticks, self.ticks, quiet)
        if m0.size == 1:
            return np.asarray(np.maximum(np.exp(quiet + log_rho[0]), self.failed))
        between = PchipInterpolator(known, log_rho)(np.clip(place, known[0], known[-1]))
        rate = np.clip((log_rho[-1] - log_rho[-2]) / max(known[-1] - known[-2], 0.3), -1, 1) * trend
        beyond = rate * np.maximum(place - known[-1], 0)
        return np.asarray(np.maximum(np.exp(quiet + between + beyond), self.failed))

    def chance(self, start: FloatArray) -> FloatArray:
        shift = (start - self.side.start) / self.width
        return np.maximum.accumulate(ndtr(ndtri(np.minimum(self.side.chance, 1)) - shift))

    def run(self, m0: float) -> float:
        """Add a run, and return how far it moves the chance."""
        before, end = self.start(), float(self.ticks[-1])
        guess = self.ticks[np.argmax(before <= m0) or -1] + 5 * self.dynamics.shortest
        # A flow stops at the level, whatever its horizon; a short one only lets the solver use fewer nodes.
        horizons = SPARE * guess, 8 * guess if self.dynamics.grain else end, end
        for horizon in sorted({x if SPARE * x < end else end for x in horizons}):
            self.nearby[m0] = self.dynamics.times_to(self.levels, self.sign * m0, horizon)
            if self.nearby[m0][-1] < math.inf:
                break
        tick = self.nearby[m0][1]
        if any((m0 - other) * (tick - its) >= 0 for other, its in self.reached.items()):
            raise SolverError(
                f"A larger start reaches |m| = {self.level:g} later than a smaller one, if at all, so the runs barely "
                "touch that level; choose a lower one."
            )
        if tick < math.inf:
            self.reached[m0] = tick
        else:
            self.failed = m0
        return float(abs(self.chance(self.start()) - self.chance(before)).max())

    def between(self, low: float, high: float) -> None:
        middle = math.sqrt(low * high)
        if high > 1.2 * low and len(self.reached) < MOST_RUNS and self.run(middle) > SURPRISE / 2:
            self.between(low, middle)
            self.between(middle, high)


def chance_of(
    dynamics: Dynamics, ticks: FloatArray, paths: Paths, N: int, level: float, sign: int, least: float = RARE
) -> Chance:
    """The chance that m has reached sign × level, at each node. Below ``least`` it may be rough."""
    if is_abrupt(dynamics.model):
        return chance_of_paths(dynamics, ticks, paths, N, level, sign)
    runs = _Runs(dynamics, ticks, paths.sides[sign], paths.width, level, sign, SCATTER * (1 - level**2) / math.sqrt(N))
    _explore(runs, least)
    return Chance(runs.chance(runs.start()) if runs.reached else np.zeros(ticks.size), runs.blur())


def chance_of_paths(dynamics: Dynamics, ticks: FloatArray, paths: Paths, N: int, level: float, sign: int) -> Chance:
    """The same with ρ = 1, which takes no run."""
    return Chance(paths.sides[sign].chance, np.zeros(ticks.size))


def _explore(runs: _Runs, least: float) -> None:
    """From the large starts, which take short runs, down to the least one that matters."""
    side, level = runs.side, runs.level
    m0, top = (1.1 * side.start[np.argmax(side.chance > x)] for x in (max(min(least, side.chance[-1] / 2), RARE), RARE))
    while not runs.reached:
        if runs.chance(runs.start())[-1] <= RARE or m0 >= level:
            return
        runs.run(m0)
        m0 = max(1.5 * m0, top)
    surprise = math.inf
    for _ in range(MOST_RUNS):
        last, expected = min(runs.reached), runs.start()
        flat, stalled = runs.chance(runs.start(trend=False)), runs.chance(np.maximum(expected, last))
        at_stake, on_trend = (abs(runs.chance(expected) - other).max() for other in (stalled, flat))
        z = last / runs.width[-1]
        close = surprise < math.inf and last < CLOSE * expected[-1]
        if at_stake < UNSURE or (on_trend < UNSURE and (close or (surprise < UNSURE and z < SMALL))):
            return
        m0 = max(last / STRIDE ** (2 if z < SMALL else 1), min(1.15 * expected[-1], math.sqrt(last * expected[-1])))
        if expected[-1] <= runs.failed:
            m0 = math.sqrt(last * runs.failed)
        if (surprise := runs.run(m0)) > SURPRISE and m0 in runs.reached:
            runs.between(m0, last)
    raise SolverError(f"The runs do not close in on the least start that reaches |m| = {level:g}.")
