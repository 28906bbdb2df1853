"""Computing a phase diagram: where to sample the lines, and where to measure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from phase_diagrams.diagram import Curve, Point, Trials
from phase_diagrams.phase_diagram import PhaseDiagram
from phase_diagrams.trials import FACTORS, STEPS_AND_START, run_trials
from theory.lines import LINES, MIN_DELTAP, THERMAL_LINES, critical_snr, line_temperature
from theory.model import tensor_order
from theory.runtime import checks
from theory.runtime.io import files
from theory.runtime.jobs.workers import Workers
lazy from theory.measure.slow_growth import slow_growth as measure_slow_growth
lazy from theory.measure.threshold import Declined, measure_threshold

SAMPLES, HALVINGS, BEND = 101, 18, 5e-4
POINTS, MAX_POINTS = 6, 200


def compute(
    p: int = 3,
    *,
    deltap: Sequence[float] | None = None,
    temperature: float | Sequence[float] = 1.0,
    dmft: bool = True,
    points: int | None = None,
    slow_growth: float | None = None,
    simulate: bool = False,
    n_jobs: int = 1,
    store: files.PathLike | None = None,
    progress: bool = False,
) -> PhaseDiagram:
    """The phase diagram of the spiked model: every line of `theory.critical_snr`, and thresholds measured beside them.

    Parameters
    ----------
    p : int, default 3
        The order of the tensor, from 3 to 1,000.
    deltap : (float, float), optional
        The range of Δₚ. Left out, it is (0.9/p², 15/p).
    temperature : float or sequence of float, default 1
        A Langevin line for each. Gradient flow, which is T = 0, is always there.
    dmft : bool, default True
        Measure points of the gradient-flow and Langevin lines with `theory.measure_threshold`.
    points : int, optional
        At how many values of Δₚ each line is measured or simulated: 6 unless given, and at most 200.
    slow_growth : float, optional
        A time. It adds points of `theory.slow_growth` at that time, for each temperature.
    simulate : bool, default False
        Add runs of gradient descent at finite N around the gradient-flow line, for p up to 5.
    n_jobs : int, default 1
        The most worker processes to use; −1 is every core.
    store : str or path, optional
        A folder that keeps finished measurements, and from which they are resumed.
    progress : bool, default False
        Report on stderr.

    Returns
    -------
    PhaseDiagram
        A point that cannot be measured keeps its place, with NaN and the reason.

    Raises
    ------
    ValueError
        If an argument is out of range, or ``points`` is given although nothing is measured.

    Examples
    --------
    >>> import phase_diagrams
    >>> diagram = phase_diagrams.compute(p=4, deltap=(0.5, 0.6), temperature=0, dmft=False)
    >>> float(diagram.curve("gradient_flow").snr[0])  # λ² = λ + 3/Δₚ
    3.0
    """
    request = Request.checked(p, deltap, temperature, dmft, points, slow_growth, simulate)
    return request.diagram(Workers(n_jobs=n_jobs, store=store, progress=progress))


@dataclass(frozen=True)
class Request:
    p: int
    deltap: tuple[float, float]
    temperatures: tuple[float, ...]
    dmft: bool
    points: int
    slow_growth: float | None
    simulate: bool

    @classmethod
    def checked(
        cls, p: Any, deltap: Any, temperature: Any, dmft: Any, points: Any, slow_growth: Any, simulate: Any
    ) -> Self:
        p = tensor_order(p)
        # The default reaches from below the pure tensor's threshold to where the dynamical lines near that of AMP.
        ends = checks.numbers("deltap", (0.9 / p**2, 15 / p) if deltap is None else deltap, above=0)
        if ends.shape != (2,) or not MIN_DELTAP <= ends[0] < ends[1]:
            raise ValueError(f"deltap must be a range (low, high) with {MIN_DELTAP:g} <= low < high, not {deltap!r}.")
        temperatures = checks.numbers("temperature", temperature, least=0).ravel().tolist()
        warm = tuple(dict.fromkeys(heat for heat in temperatures if heat))  # gradient flow is always drawn
        dmft, simulate = checks.flag("dmft", dmft), checks.flag("simulate", simulate)
        if points is not None and not (dmft or simulate or slow_growth is not None):
            raise ValueError(
                "points must be left out when nothing is measured: it needs dmft, slow_growth or simulate."
            )
        points = checks.integer("points", POINTS if points is None else points, least=1, most=MAX_POINTS)
        time = None if slow_growth is None else checks.number("slow_growth", slow_growth, above=0, most=1e6)
        if simulate and p not in STEPS_AND_START:
            raise ValueError(
                f"simulate needs p of at most {max(STEPS_AND_START)}: longer runs would not fit in memory."
            )
        return cls(p, (float(ends[0]), float(ends[1])), warm, dmft, points, time, simulate)

    def diagram(self, workers: Workers) -> PhaseDiagram:
        curves = [
            self._curve(line, temperature)
            for line in LINES
            for temperature in (self.temperatures if line in THERMAL_LINES else [line_temperature(line, None)])
        ]
        # The slower Langevin points come first, so that the workers finish together.
        dynamical = [curve for curve in reversed(curves) if curve.line in ("gradient_flow", "langevin")]
        slow = [replace(curve, line="slow_growth") for curve in dynamical if self.slow_growth]
        places: list[dict[str, Any]] = [
            {"line": curve.line, "temperature": curve.temperature, "deltap": deltap}
            for curve in slow + (dynamical if self.dmft else [])
            for deltap in self._places(curve)
        ]
        tasks = [at | {"p": self.p, "t": self.slow_growth if at["line"] == "slow_growth" else None} for at in places]
        outcomes = workers.map(_measure, tasks, label="Thresholds")
        points = [
            outcome.value or Point(**at, status="failed", note=outcome.failure)
            for at, outcome in zip(places, outcomes, strict=True)
        ]
        flow = next(curve for curve in curves if curve.line == "gradient_flow")
        return PhaseDiagram(
            p=self.p,
            deltap=self.deltap,
            temperatures=self.temperatures,
            curves=tuple(curves),
            points=tuple(points),
            trials=self._trials(flow, workers) if self.simulate else (),
        )

    def _trials(self, flow: Curve, workers: Workers) -> tuple[Trials, ...]:
        grid = [
            (x, float(f"{f * critical_snr(flow.line, self.p, x):.3g}")) for x in self._places(flow) for f in FACTORS
        ]
        tasks = [{"p": self.p, "deltap": x, "snr": snr, "seed": n} for n, (x, snr) in enumerate(grid)]
        return tuple(outcome.unwrap() for outcome in workers.map(run_trials, tasks, label="Finite N"))

    def _curve(self, line: str, temperature: float | None) -> Curve:
        """A line, sampled more finely where it bends, jumps or ends."""
        evaluate = partial(critical_snr, line, self.p, temperature=temperature)
        deltap = np.geomspace(*self.deltap, SAMPLES)
        snr = evaluate(deltap)
        for _ in range(HALVINGS):
            x, y = np.log(deltap), np.log1p(snr)
            bent = abs(np.diff(np.diff(y) / np.diff(x))) * (x[2:] - x[:-2]) / 2 > BEND
            after = np.flatnonzero(np.append(bent, False) | np.append(False, bent) | np.diff(np.isnan(snr))) + 1
            middle = np.sqrt(deltap[after - 1]) * np.sqrt(deltap[after])
            deltap, snr = np.insert(deltap, after, middle), np.insert(snr, after, evaluate(middle))
        return Curve(line=line, temperature=temperature, deltap=deltap, snr=snr)

    def _places(self, curve: Curve) -> list[float]:
        """The Δₚ at which to measure. If the range allows, they keep away from a Langevin line's nose and from its
        foot, where the measurement would decline. The measurement itself learns nothing of the line."""
        low, high = self.deltap
        if curve.temperature:
            clear = curve.deltap[_is_clear(curve)]
            if clear.size and clear[-1] > 1.5 * low:
                high = clear[-1]
        fractions = (np.arange(self.points) + 0.3) / (self.points - 0.4)
        digits = 3 + max(0, int(-np.log10(np.log(high / low) / self.points)))
        return [float(f"{deltap:.{digits}g}") for deltap in low * (high / low) ** fractions]


def _is_clear(curve: Curve) -> NDArray[np.bool_]:
    """Where a Langevin line is still on its glassy branch, and has not yet steepened towards a nose."""
    slope = -np.gradient(np.log(curve.snr), np.log(curve.deltap))
    return np.logical_and.accumulate((slope < 0.8) & (curve.snr > 1.3 * max(1.0, curve.temperature or 0.0)))


def _measure(p: int, line: str, temperature: float, deltap: float, t: float | None) -> Point:
    point = partial(Point, line=line, temperature=temperature, deltap=deltap)
    if t:
        slow = measure_slow_growth(p, deltap, temperature=temperature, t=t)
        note = f"At t = {t:g}; the error is the drift since t = {t / 10:g}."
        return point(snr=slow.snr, error=abs(slow.drift), t=t, note=note)
    try:
        threshold = measure_threshold(p, deltap, temperature=temperature)
    except Declined as reason:
        return point(status="declined", note=str(reason))
    return point(snr=threshold.snr, error=threshold.error)
