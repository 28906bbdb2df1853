"""A computed phase diagram, and its table and files."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from theory.lines import critical_snr
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io import files
from theory.runtime.io.figures import new_figure
from theory.runtime.io.result import Result
from theory.runtime.io.tables import table, write_csv

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True, eq=False)
class Curve:
    """An analytic line. ``snr`` is NaN where it does not exist."""

    line: str
    temperature: float | None  # None for a line that belongs to no dynamics
    deltap: FloatArray
    snr: FloatArray


@dataclass(frozen=True, kw_only=True)
class Point:
    """A point that was measured. Unless its status is "ok", it has NaN for a value and its note says why."""

    line: str
    method: str = "dmft"
    temperature: float
    deltap: float
    snr: float = math.nan
    error: float = math.nan
    t: float | None = None  # the time to which a point of slow growth belongs
    status: str = "ok"  # or "declined", or "failed"
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Trials:
    """Gradient descent at one point of the diagram, at finite N, from the overlap m0 and for the time t."""

    deltap: float
    snr: float
    recovered: float  # the fraction of runs
    m: float  # their mean final overlap
    N: int
    m0: float
    t: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PhaseDiagram(Result):
    p: int
    deltap: tuple[float, float]  # the range
    temperatures: tuple[float, ...]  # of the Langevin lines
    curves: tuple[Curve, ...]
    points: tuple[Point, ...]
    trials: tuple[Trials, ...]

    def curve(self, line: str, temperature: float | None = None) -> Curve:
        """A line by its name in ``theory.critical_snr``, at the first temperature unless one is given."""
        for curve in self.curves:
            if curve.line == line and temperature in (None, curve.temperature):
                return curve
        raise ValueError(
            f"The diagram has no line {line!r}" + (f" at temperature {temperature}." if temperature else ".")
        )

    def plot(self, ax: Axes | None = None, *, without: Sequence[str] = ()) -> Axes:
        """Draw on ``ax``, or on a new pyplot figure, and return the axes. ``without`` names lines to leave out."""
        from phase_diagrams.drawing import LINES, SIZE, draw

        hidden = {checks.choice("Each line in without", line, LINES) for line in without}
        return draw(self, ax or new_figure(SIZE).add_subplot(), hidden)

    def to_csv(self, path: files.PathLike) -> None:
        """A row for each measured or simulated point, and for each point of an analytic line where that line exists."""
        rows = [vars(point) for point in self.points]
        simulated = {"line": "gradient_flow", "method": "simulation", "temperature": 0.0, "error": 0.0}
        rows += [simulated | vars(trials) for trials in self.trials]
        rows += [
            {
                "line": c.line,
                "method": "analytic",
                "temperature": c.temperature,
                "deltap": deltap,
                "snr": snr,
                "error": 0.0,
            }
            for c in self.curves
            for deltap, snr in zip(c.deltap.tolist(), c.snr.tolist(), strict=True)
            if not math.isnan(snr)
        ]
        header = ["line", "method", "temperature", "deltap", "snr", "error", "note"]
        header += ["recovered", "m", "N", "m0", "t"] if self.trials else []
        write_csv(path, header, ([row.get(name) for name in header] for row in rows))

    def trials_in_words(self) -> str:
        first, times = self.trials[0], [trials.t for trials in self.trials]
        return f"N = {first.N:g}, m0 = {first.m0:g}, t = {min(times):.3g} to {max(times):.3g}"

    def __repr__(self) -> str:
        if not self.trials:
            return self._thresholds()
        rows = [(x.deltap, x.snr, x.t, x.recovered, x.m) for x in self.trials]
        runs = table(("deltap", "snr", "t", "recovered", "m"), rows)
        return f"{self._thresholds()}\n\nGradient descent at {self.trials_in_words()}\n{runs}"

    def _thresholds(self) -> str:
        if not self.points:
            at = [float(f"{deltap:.2g}") for deltap in np.geomspace(*self.deltap, 7)[1:-1]]
            rows = [
                (c.line, "" if c.temperature is None else c.temperature, *self._analytic(c, at).tolist())
                for c in self.curves
            ]
            return f"Critical 1/delta2 for p = {self.p}\n" + table(("line", "T", *(f"deltap={x:g}" for x in at)), rows)
        measured = [
            (x.line, x.temperature, x.deltap, float(self._analytic(x, x.deltap)), x.snr, f"{x.error:.2g}", x.note)
            for x in self.points
        ]
        return f"Critical 1/delta2 for p = {self.p}\n" + table(
            ("line", "T", "deltap", "analytic", "measured", "error", ""), measured
        )

    def _analytic(self, where: Curve | Point, deltap: Any) -> FloatArray:
        if where.line == "slow_growth":
            return np.array(math.nan)
        return critical_snr(where.line, self.p, deltap, temperature=where.temperature or 0.0)
