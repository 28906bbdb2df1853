"""A computed phase diagram as users get it, with its figure and its tables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from phase_diagrams.diagram import Curve, Diagram, Point
from theory.lines import critical_snr, snr_or_cause
from theory.optimizer import Optimizer
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io import files
from theory.runtime.io.figures import new_figure
from theory.runtime.io.result import Result, Variable
from theory.runtime.io.tables import table, write_csv
lazy from phase_diagrams.drawing import LINES, SIZE, draw


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PhaseDiagram(Diagram, Result):
    """The phase diagram of the spiked model in the plane of Δₚ and 1/Δ₂, as `compute` returns it.

    `to_pandas` and `to_xarray` hold the rows of `to_csv`, along the dimension ``point``.

    Attributes
    ----------
    p : int
        The order of the tensor.
    deltap : tuple of float
        The range of Δₚ.
    temperatures : tuple of float
        Of the Langevin lines.
    curves : tuple of Curve
        The analytic lines.
    points : tuple of Point
        The thresholds that were measured from the dynamics.
    trials : tuple of Trials
        The runs at finite N.

    Examples
    --------
    >>> import phase_diagrams
    >>> rows = phase_diagrams.compute(p=4, deltap=(0.5, 0.6), temperature=0, dmft=False).to_pandas()
    >>> float(rows.query("line == 'ml_amp' and deltap == 0.5")["snr"].item())  # λ² = λ + 1/Δₚ
    2.0
    """

    def plot(self, ax: Axes | None = None, *, without: Sequence[str | Optimizer] = ()) -> Axes:
        """Draw the regions, the lines and the measured points.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. Left out, it is a new pyplot figure.
        without : sequence of str or Optimizer, optional
            Lines to leave out.

        Returns
        -------
        matplotlib.axes.Axes
            Those that were drawn on.

        Raises
        ------
        ValueError
            If ``without`` names a line that the figure never has.
        """
        hidden = {
            self.curve(line).line if isinstance(line, Optimizer) else checks.choice("Each line in without", line, LINES)
            for line in without
        }
        return draw(self, ax or new_figure(SIZE).add_subplot(), hidden)

    def to_csv(self, path: files.PathLike) -> None:
        """Write a row for each measured or simulated point, and for each point of an analytic line where it exists.

        An optimizer's line keeps its rows where it has no value, with NaN and the cause.

        Parameters
        ----------
        path : str or path
            The file. Its columns are ``line,method,temperature,deltap,snr,error,note``, and with runs at finite N
            also ``recovered,m,N,m0,t``. Lines at finite N add ``N,t,probability``.

        Raises
        ------
        ValueError
            If no file can be written there.
        """
        columns = self._columns()
        write_csv(path, list(columns), zip(*columns.values(), strict=True))

    def _columns(self) -> dict[str, list[Any]]:
        """With None for an empty cell."""
        rows = [vars(point) for point in self.points]
        simulated = {"line": "gradient_flow", "method": "simulation", "temperature": 0.0, "error": 0.0, "note": ""}
        rows += [simulated | vars(trials) for trials in self.trials]
        analytic = {"method": "analytic", "error": 0.0}
        rows += [
            analytic | vars(curve) | {"deltap": deltap, "snr": snr, "note": note}
            for curve in self.curves
            for deltap, snr, note in zip(
                curve.deltap.tolist(), curve.snr.tolist(), curve.notes or repeat(""), strict=False
            )
            if note or not math.isnan(snr)
        ]
        header = ["line", "method", "temperature", "deltap", "snr", "error", "note"]
        header += ["recovered", "m", "N", "m0", "t"] if self.trials else []
        header += ["N", "t", "probability"] if any(point.N for point in self.points) else []
        return {name: [row.get(name) for row in rows] for name in header}

    def _variables(self) -> dict[str, Variable]:
        return {
            name: Variable(("point",), [math.nan if cell is None else cell for cell in column])
            for name, column in self._columns().items()
        }

    def _settings(self) -> dict[str, Any]:
        return {"p": self.p, "deltap_range": self.deltap, "temperatures": self.temperatures}

    def __repr__(self) -> str:
        parts = [self._thresholds()]
        for curve in self.curves:
            if (gaps := np.flatnonzero(curve.notes)).size:
                low, high = curve.deltap[gaps[[0, -1]]]
                parts.append(f"{curve.line} has gaps from deltap = {low:.3g} to {high:.3g}: {curve.notes[gaps[0]]}")
        if self.trials:
            rows = [(x.deltap, x.snr, x.t, x.recovered, x.m) for x in self.trials]
            runs = table(("deltap", "snr", "t", "recovered", "m"), rows)
            parts.append(f"Gradient descent at {self.trials_in_words()}\n{runs}")
        return "\n\n".join(parts)

    def _thresholds(self) -> str:
        if not self.points:
            at = [float(f"{deltap:.2g}") for deltap in np.geomspace(*self.deltap, 7)[1:-1]]
            rows = [
                (c.line, "" if c.temperature is None else c.temperature, *self._analytic(c, at).tolist())
                for c in self.curves
            ]
            return f"Critical 1/delta2 for p = {self.p}\n" + table(("line", "T", *(f"deltap={x:g}" for x in at)), rows)
        measured = [
            (
                x.line,
                x.temperature,
                x.deltap,
                float(self._analytic(x, x.deltap)),
                x.snr,
                f"{x.error:.2g}".replace("nan", "-"),
                x.note,
            )
            for x in self.points
        ]
        return f"Critical 1/delta2 for p = {self.p}\n" + table(
            ("line", "T", "deltap", "analytic", "measured", "error", ""), measured
        )

    def _analytic(self, where: Curve | Point, deltap: Any) -> FloatArray:
        if where.line in ("slow_growth", "recovery"):
            return np.array(math.nan)
        if where.optimizer:
            points = [snr_or_cause(where.optimizer, self.p, x)[0] for x in np.ravel(deltap).tolist()]
            return np.reshape(points, np.shape(deltap))
        return critical_snr(where.line, self.p, deltap, temperature=where.temperature)
