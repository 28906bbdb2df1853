"""Computing a phase diagram: where to sample the lines, and where to measure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from phase_diagrams.diagram import Curve, Point, Trials
from phase_diagrams.finite_size import Budget, checked_budgets, recovery_points
from phase_diagrams.optimizers import line_name
from phase_diagrams.phase_diagram import PhaseDiagram
from phase_diagrams.trials import FACTORS, STEPS_AND_SIZE, run_trials
from theory.lines import LINES, MIN_DELTAP, THERMAL_LINES, critical_snr, line_temperature, snr_or_cause
from theory.model import tensor_order
from theory.optimizer import Optimizer
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io import files
from theory.runtime.jobs.workers import Workers
lazy from theory.measure.slow_growth import slow_growth as measure_slow_growth
lazy from theory.measure.threshold import Declined, measure_threshold

POINTS, MAX_POINTS = 6, 200
MARGIN = 1.4  # in Δₚ, between measured points and unstable steps; a measurement also runs above its line


class Sampling(NamedTuple):
    samples: int
    halvings: int  # of the intervals in which the line bends, jumps or ends
    bend: float  # the second difference of ln(1 + λ) that counts as a bend


# A point takes microseconds on most lines, a millisecond for maximum likelihood, and fifty for an optimizer.
FINE, MEDIUM, COARSE = Sampling(101, 18, 5e-4), Sampling(41, 14, 2e-3), Sampling(25, 14, 8e-3)


def compute(
    p: int = 3,
    *,
    deltap: Sequence[float] | None = None,
    temperature: float | Sequence[float] = 1.0,
    optimizers: Sequence[Optimizer] = (),
    dmft: bool = True,
    points: int | None = None,
    slow_growth: float | None = None,
    simulate: bool = False,
    N: float | Sequence[float] = (),
    time: float | None = None,
    probability: float | None = None,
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
    optimizers : sequence of Optimizer, optional
        A line for each. It has gaps where the step is unstable, and its ``notes`` say so.
    dmft : bool, default True
        Measure points of the lines of gradient flow, Langevin and the optimizers with `theory.measure_threshold`.
    points : int, optional
        At how many values of Δₚ each line is measured or simulated: 6 unless given, and at most 200.
    slow_growth : float, optional
        A time. It adds points of `theory.slow_growth` at that time, for each temperature.
    simulate : bool, default False
        Add runs of gradient descent at finite N around the gradient-flow line, for p up to 5.
    N : int or sequence of int, optional
        Sizes. Each adds points of `theory.required_snr` for gradient flow and for each temperature.
    time, probability : float, optional
        For those points: the time allowed, 1000 unless given, and the chance of recovery, 0.5 unless given.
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
        If an argument is out of range, ``points`` is given although nothing is measured, or an optimizer has no line
        anywhere in the range.

    Examples
    --------
    >>> import phase_diagrams
    >>> diagram = phase_diagrams.compute(p=4, deltap=(0.5, 0.6), temperature=0, dmft=False)
    >>> float(diagram.curve("gradient_flow").snr[0])  # λ² = λ + 3/Δₚ
    3.0
    """
    budgets = checked_budgets(N, time, probability)
    request = Request.checked(p, deltap, temperature, optimizers, dmft, points, slow_growth, simulate, budgets)
    return request.diagram(Workers(n_jobs=n_jobs, store=store, progress=progress))


@dataclass(frozen=True)
class Request:
    p: int
    deltap: tuple[float, float]
    temperatures: tuple[float, ...]
    optimizers: tuple[Optimizer, ...]
    dmft: bool
    points: int
    slow_growth: float | None
    simulate: bool
    budgets: tuple[Budget, ...]

    @classmethod
    def checked(
        cls,
        p: Any,
        deltap: Any,
        temperature: Any,
        optimizers: Any,
        dmft: Any,
        points: Any,
        slow_growth: Any,
        simulate: Any,
        budgets: tuple[Budget, ...],
    ) -> Self:
        p = tensor_order(p)
        # The default reaches from below the pure tensor's threshold to where the dynamical lines near that of AMP.
        ends = checks.numbers("deltap", (0.9 / p**2, 15 / p) if deltap is None else deltap, above=0)
        if ends.shape != (2,) or not MIN_DELTAP <= ends[0] < ends[1]:
            raise ValueError(f"deltap must be a range (low, high) with {MIN_DELTAP:g} <= low < high, not {deltap!r}.")
        temperatures = checks.numbers("temperature", temperature, least=0).ravel().tolist()
        warm = tuple(dict.fromkeys(heat for heat in temperatures if heat))  # gradient flow is always drawn
        if not isinstance(optimizers, Sequence) or not all(isinstance(each, Optimizer) for each in optimizers):
            raise ValueError(f"optimizers must be a list of theory.Optimizer, not {checks.shown(optimizers)}.")
        for optimizer in optimizers:
            line_temperature(optimizer, None)  # refuses one that has no stationary state
        optimizers = tuple({line_name(each): each for each in optimizers}.values())
        dmft, simulate = checks.flag("dmft", dmft), checks.flag("simulate", simulate)
        if points is not None and not (dmft or simulate or budgets or slow_growth is not None):
            raise ValueError(
                "points must be left out when nothing is measured: it needs dmft, slow_growth, simulate or N."
            )
        points = checks.integer("points", POINTS if points is None else points, least=1, most=MAX_POINTS)
        time = None if slow_growth is None else checks.number("slow_growth", slow_growth, above=0, most=1e6)
        if simulate and p not in STEPS_AND_SIZE:
            raise ValueError(f"simulate needs p of at most {max(STEPS_AND_SIZE)}: longer runs would not fit in memory.")
        return cls(p, (float(ends[0]), float(ends[1])), warm, optimizers, dmft, points, time, simulate, budgets)

    def diagram(self, workers: Workers, prepare: Callable[[], None] = lambda: None) -> PhaseDiagram:
        """While the workers measure, this process finds the other lines, and calls ``prepare``."""
        curve_of, curves = cache(self._curve), list[Curve]()

        def meanwhile() -> None:
            for line in LINES:
                temperatures = self.temperatures if line in THERMAL_LINES else [line_temperature(line, None)]
                curves.extend(curve_of(line, temperature) for temperature in temperatures)
            prepare()

        # The slower points come first, so that the workers finish together.
        flow = curve_of("gradient_flow", 0.0)
        continuous = [*(curve_of("langevin", temperature) for temperature in self.temperatures[::-1]), flow]
        slow = [replace(curve, line="slow_growth") for curve in continuous if self.slow_growth]
        discrete = self._optimizer_curves(workers) if self.optimizers else []
        places: list[dict[str, Any]] = [
            {"line": curve.line, "temperature": curve.temperature, "deltap": deltap, "optimizer": curve.optimizer}
            for curve in slow + (discrete + continuous if self.dmft else [])
            for deltap in self._places(curve)
        ]
        tasks = [at | {"p": self.p, "t": self.slow_growth if at["line"] == "slow_growth" else None} for at in places]
        outcomes = workers.map(_measure, tasks, label="Thresholds", meanwhile=meanwhile)
        points = [
            outcome.value or Point(**at, status="failed", note=outcome.failure)
            for at, outcome in zip(places, outcomes, strict=True)
        ]
        starts = [(curve.temperature or 0.0, deltap) for curve in continuous[::-1] for deltap in self._places(curve)]
        return PhaseDiagram(
            p=self.p,
            deltap=self.deltap,
            temperatures=self.temperatures,
            curves=(*curves, *discrete),
            points=(*points, *recovery_points(self.p, starts, self.budgets, workers)),
            trials=self._trials(flow, workers) if self.simulate else (),
        )

    def _trials(self, flow: Curve, workers: Workers) -> tuple[Trials, ...]:
        grid = [
            (x, float(f"{f * critical_snr(flow.line, self.p, x):.3g}")) for x in self._places(flow) for f in FACTORS
        ]
        tasks = [{"p": self.p, "deltap": x, "snr": snr, "seed": n} for n, (x, snr) in enumerate(grid)]
        return tuple(outcome.unwrap() for outcome in workers.map(run_trials, tasks, label="Finite N"))

    def _curve(self, line: str, temperature: float | None) -> Curve:
        sampling = MEDIUM if line == "maximum_likelihood" else FINE
        deltap, snr = _sampled(partial(critical_snr, line, self.p, temperature=temperature), self.deltap, sampling)
        return Curve(line=line, temperature=temperature, deltap=deltap, snr=snr)

    def _optimizer_curves(self, workers: Workers) -> list[Curve]:
        tasks = [{"optimizer": optimizer, "p": self.p, "ends": self.deltap} for optimizer in self.optimizers]
        curves = [outcome.unwrap() for outcome in workers.map(_optimizer_curve, tasks, label="Optimizers")]
        for curve in curves:
            if all(curve.notes):
                raise ValueError(f"{curve.line} has no line anywhere in the range of deltap: {curve.notes[-1]}")
        return curves

    def _places(self, curve: Curve) -> list[float]:
        """The Δₚ at which to measure. If the range allows, they keep away from unstable steps, and from a noisy line's
        nose and its foot, where the measurement would decline. The measurement itself learns nothing of the line."""
        known = np.isfinite(curve.snr)
        deltap, snr = curve.deltap[known], curve.snr[known]
        low, high = deltap[0] * (1 if known[0] else MARGIN), deltap[-1] / (1 if known[-1] else MARGIN)
        if low >= high:
            return [float(np.sqrt(deltap[0] * deltap[-1]))]
        if curve.temperature or (curve.optimizer and curve.optimizer.batches):
            clear = deltap[_is_clear(deltap, snr, curve.temperature or 0.0)]
            if clear.size and clear[-1] > 1.5 * low:
                high = min(high, clear[-1])
        fractions = (np.arange(self.points) + 0.3) / (self.points - 0.4)
        digits = 3 + max(0, int(-np.log10(np.log(high / low) / self.points)))
        return [float(f"{deltap:.{digits}g}") for deltap in low * (high / low) ** fractions]


def _sampled(
    line: Callable[[FloatArray], FloatArray], ends: tuple[float, float], sampling: Sampling
) -> tuple[FloatArray, FloatArray]:
    """Δₚ and λ along a line, more finely where it bends, jumps or ends."""
    deltap = np.geomspace(*ends, sampling.samples)
    snr = line(deltap)
    for _ in range(sampling.halvings):
        x, y = np.log(deltap), np.log1p(snr)
        bent = abs(np.diff(np.diff(y) / np.diff(x))) * (x[2:] - x[:-2]) / 2 > sampling.bend
        after = np.flatnonzero(np.append(bent, False) | np.append(False, bent) | np.diff(np.isnan(snr))) + 1
        middle = np.sqrt(deltap[after - 1]) * np.sqrt(deltap[after])
        deltap, snr = np.insert(deltap, after, middle), np.insert(snr, after, line(middle))
    return deltap, snr


def _optimizer_curve(optimizer: Optimizer, p: int, ends: tuple[float, float]) -> Curve:
    point = cache(partial(snr_or_cause, optimizer, p))
    deltap, snr = _sampled(lambda places: np.array([point(x)[0] for x in places.tolist()]), ends, COARSE)
    return Curve(
        line=line_name(optimizer),
        temperature=line_temperature(optimizer, None),
        deltap=deltap,
        snr=snr,
        optimizer=optimizer,
        notes=tuple(point(x)[1] for x in deltap.tolist()),
    )


def _is_clear(deltap: FloatArray, snr: FloatArray, temperature: float) -> NDArray[np.bool_]:
    """Where a noisy line is still on its glassy branch, and has not yet steepened towards a nose."""
    slope = -np.gradient(np.log(snr), np.log(deltap))
    return np.logical_and.accumulate((slope < 0.8) & (snr > 1.3 * max(1.0, temperature)))


def _measure(
    p: int, line: str, temperature: float, deltap: float, optimizer: Optimizer | None, t: float | None
) -> Point:
    point = partial(Point, line=line, temperature=temperature, deltap=deltap, optimizer=optimizer)
    if t:
        slow = measure_slow_growth(p, deltap, temperature=temperature, t=t)
        note = f"At t = {t:g}; the error is the drift since t = {t / 10:g}."
        return point(snr=slow.snr, error=abs(slow.drift), t=t, note=note)
    dynamics: dict[str, Any] = {"optimizer": optimizer} if optimizer else {"temperature": temperature}
    try:
        threshold = measure_threshold(p, deltap, **dynamics)
    except (Declined, ValueError) as reason:  # the latter for an optimizer that has no long runs
        return point(status="declined", note=str(reason))
    return point(snr=threshold.snr, error=threshold.error)
