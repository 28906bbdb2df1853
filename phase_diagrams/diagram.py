"""What a phase diagram holds: analytic lines, measured points and runs at finite N."""

import math
from dataclasses import dataclass

from theory.lines import THERMAL_LINES, line_temperature
from theory.optimizer import Optimizer
from theory.runtime.checks import FloatArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Curve:
    """An analytic line, sampled more finely where it bends, jumps or ends.

    Attributes
    ----------
    line : str
        Its name in `theory.critical_snr`, or "optimizer" and that optimizer's settings.
    temperature : float or None
        None for a line that belongs to no dynamics.
    deltap : ndarray
        Δₚ, rising.
    snr : ndarray
        1/Δ₂ there, and NaN where the line does not exist.
    optimizer : Optimizer or None
        That whose line it is.
    notes : tuple of str
        For an optimizer, one for each Δₚ: why there is no value, or else empty.

    Examples
    --------
    >>> import phase_diagrams
    >>> curve = phase_diagrams.compute(p=4, deltap=(1.5, 2), temperature=0, dmft=False).curve("gradient_flow")
    >>> float(curve.deltap[0]), float(curve.snr[0])  # λ² = λ + 3/Δₚ
    (1.5, 2.0)
    """

    line: str
    temperature: float | None
    deltap: FloatArray
    snr: FloatArray
    optimizer: Optimizer | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Point:
    """A point that was measured from the dynamics.

    Attributes
    ----------
    line : str
        "gradient_flow", "langevin", "slow_growth", "recovery", or the name of an optimizer's line.
    method : str
        "dmft".
    temperature, deltap : float
        Where it was measured.
    snr, error : float
        The measured 1/Δ₂ and its error; NaN unless the status is "ok". A point of recovery has no error bar.
    t : float or None
        The time to which a point of slow growth or of recovery belongs.
    status : str
        "ok", "declined" or "failed".
    note : str
        Why there is no value, or what the error means.
    optimizer : Optimizer or None
        That whose threshold it is.
    N, probability : int, float or None
        For a point of recovery, the size and the chance.

    Examples
    --------
    >>> from phase_diagrams.diagram import Point
    >>> Point(line="langevin", temperature=1.0, deltap=0.4, status="declined").snr
    nan
    """

    line: str
    method: str = "dmft"
    temperature: float
    deltap: float
    snr: float = math.nan
    error: float = math.nan
    t: float | None = None
    status: str = "ok"
    note: str = ""
    optimizer: Optimizer | None = None
    N: int | None = None
    probability: float | None = None


@dataclass(frozen=True, kw_only=True)
class Trials:
    """Gradient descent at one point of the diagram, at finite N.

    Attributes
    ----------
    deltap, snr : float
        The point.
    recovered : float
        The fraction of runs that found the signal. For odd p only those that end with m > 0 count.
    m : float
        Their mean final overlap.
    N : int
        The dimension.
    m0 : float or None
        The overlap at the start; None for a uniform start.
    t : float
        The time at the end.

    Examples
    --------
    >>> from phase_diagrams.diagram import Trials
    >>> Trials(deltap=1.0, snr=4.0, recovered=1.0, m=0.88, N=10**6, m0=0.004, t=25.2).recovered
    1.0
    """

    deltap: float
    snr: float
    recovered: float
    m: float
    N: int
    m0: float | None
    t: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Diagram:
    """The data of a `PhaseDiagram`, which is all that drawing needs."""

    p: int
    deltap: tuple[float, float]
    temperatures: tuple[float, ...]
    curves: tuple[Curve, ...]
    points: tuple[Point, ...]
    trials: tuple[Trials, ...]

    @property
    def optimizers(self) -> tuple[Optimizer, ...]:
        """Those that have a line."""
        return tuple(curve.optimizer for curve in self.curves if curve.optimizer)

    def curve(self, line: str | Optimizer, temperature: float | None = None) -> Curve:
        """An analytic line.

        Parameters
        ----------
        line : str or Optimizer
            As in `theory.critical_snr`.
        temperature : float, optional
            Of a Langevin line. Left out, it is the diagram's first.

        Returns
        -------
        Curve
            The line, over the diagram's range.

        Raises
        ------
        ValueError
            If the diagram has no such line, or the line would not use the temperature.
        """
        line_temperature(line, temperature)
        for curve in self.curves:
            if line in (curve.line, curve.optimizer) and temperature in (None, curve.temperature):
                return curve
        at = "" if temperature is None else f" at temperature {temperature:g}"
        hint = f"; its Langevin lines are at {list(self.temperatures)}" if line in THERMAL_LINES else ""
        raise ValueError(f"The diagram has no line {line!r}{at}{hint}.")

    def trials_in_words(self) -> str:
        """The size, the start and the times of the runs at finite N.

        Returns
        -------
        str
            For a caption; empty if there are no runs.
        """
        if not self.trials:
            return ""
        first, times = self.trials[0], [trials.t for trials in self.trials]
        start = "uniform start" if first.m0 is None else f"m0 = {first.m0:g}"
        return f"N = {first.N:g}, {start}, t = {min(times):.3g} to {max(times):.3g}"
