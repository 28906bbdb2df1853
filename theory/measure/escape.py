"""The papers' way to a threshold: time the escape from the equator, and extrapolate to where that time diverges."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar

from theory.dmft.solve import solve_dmft
from theory.measure.threshold import Declined, Threshold, measure_threshold
from theory.model import Model, SpikedMatrixTensor
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError
from theory.runtime.io import files
from theory.runtime.io.result import Result, Variable
from theory.runtime.io.tables import table
from theory.runtime.jobs.workers import Workers

ABOVE = np.geomspace(0.1, 1.0, 8)  # the default values of 1/Δ₂, as their relative distance from the threshold
MIN_POINTS = 4


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class EscapeTimes(Result):
    """The first times at which |m| = level, and the fit t = amplitude · (1/Δ₂ − divergence)^(−exponent).

    Attributes
    ----------
    p, deltap, temperature, m0, level, t_max
        As given to `escape_times`.
    snr : array
        The rising values of 1/Δ₂.
    times : array
        Infinite without an escape by t_max, and NaN if the run failed. Neither enters the fit.
    notes : tuple of str
        For each time that is not finite, why.
    divergence, exponent, amplitude : float
        The fit. It describes these times and is no threshold: m also grows as a power of t, so the divergence lies
        below the threshold by an amount that depends on m0 and on the range.
    measured : Threshold or None
        The threshold itself, unless `measure_threshold` declined.

    Examples
    --------
    >>> result = escape_times(3, deltap=1.0, m0=0.01, snr=[2.5, 3, 4, 6])
    >>> result.divergence < result.measured.snr
    True
    """

    p: int
    deltap: float
    temperature: float
    m0: float
    level: float
    t_max: float
    snr: FloatArray
    times: FloatArray
    notes: tuple[str, ...]
    divergence: float
    exponent: float
    amplitude: float
    measured: Threshold | None

    def _variables(self) -> dict[str, Variable]:
        return {name: Variable(("snr",), getattr(self, name)) for name in ("snr", "times", "notes")}

    def __repr__(self) -> str:
        title = f"Escapes from m0 = {self.m0:g} at p = {self.p}, deltap = {self.deltap:g}, T = {self.temperature:g}"
        rows = table(("snr", "time", ""), zip(self.snr, self.times, self.notes, strict=True))
        return f"{title}\n{rows}\nfit: {self.amplitude:.4g} (snr - {self.divergence:.4f})^-{self.exponent:.3f}"


def escape_times(
    p: int,
    deltap: float,
    *,
    temperature: float = 0.0,
    m0: float = 1e-10,
    snr: ArrayLike | None = None,
    level: float = 0.5,
    t_max: float = 3e4,
    n_jobs: int = 1,
    store: files.PathLike | None = None,
    progress: bool = False,
) -> EscapeTimes:
    """Time the escape from the equator at several 1/Δ₂, and fit a power law to the times.

    Parameters
    ----------
    p : int
        The order of the tensor, at least 3.
    deltap : float
        The noise Δₚ of the tensor; ``inf`` switches it off.
    temperature : float, default 0
        Of the Langevin dynamics; 0 is gradient flow.
    m0 : float, default 1e-10
        The signed overlap at t = 0, smaller in size than ``level`` and not 0.
    snr : array, optional
        Four or more values of 1/Δ₂. Left out, eight span 1.1 to 2 times the measured threshold.
    level : float, default 0.5
        The |m| that counts as an escape.
    t_max : float, default 3e4
        The longest wait for one.
    n_jobs : int, default 1
        Worker processes; −1 is every core.
    store : str or path, optional
        A folder that keeps the finished runs, and from which the same call resumes.
    progress : bool, default False
        Report on stderr.

    Returns
    -------
    EscapeTimes

    Raises
    ------
    ValueError
        If an argument is bad.
    SolverError
        If fewer than four runs escape, if their times point to no divergence, or if ``snr`` is left out where the
        threshold cannot be measured.

    Examples
    --------
    >>> result = escape_times(3, deltap=1.0, m0=0.01, snr=[2.5, 3, 4, 6])
    >>> result.times.round(1), round(result.measured.snr, 3)
    (array([8.1, 4.7, 2.4, 1.2]), 2.0)
    """
    level, t_max = checks.number("level", level, above=0, most=1), checks.number("t_max", t_max, above=0)
    m0, temperature = checks.number("m0", m0), checks.number("temperature", temperature, least=0)
    if not 0 < abs(m0) < level:
        raise ValueError(f"m0 must lie between 0 and the level {level:g} in size, not {m0:g}.")
    if snr is not None and np.unique(checks.numbers("snr", snr, above=0)).size < MIN_POINTS:
        raise ValueError(f"snr must hold at least {MIN_POINTS} different values for the fit.")
    workers = Workers(n_jobs=n_jobs, store=store, progress=progress)
    try:
        measured = measure_threshold(p, deltap, temperature=temperature, n_jobs=n_jobs, store=store)
        snr = measured.snr * (1 + ABOVE) if snr is None else snr
    except Declined as reason:
        if snr is None:
            raise Declined(f"{reason} Give the values of snr yourself.") from None
        measured = None
    values = np.unique(np.asarray(snr, dtype=float))
    models = [SpikedMatrixTensor.from_snr(p, snr=value, deltap=deltap) for value in values]
    settings = {"temperature": temperature, "m0": m0, "level": level, "t_max": t_max}
    outcomes = workers.map(_escape_time, [{"model": model, **settings} for model in models], label="Escapes")
    times = np.array([math.nan if outcome.value is None else outcome.value for outcome in outcomes])
    late = f"|m| stays below {level:g} up to t = {t_max:g}."
    notes = tuple(late if outcome.value == math.inf else outcome.failure for outcome in outcomes)
    escaped = np.isfinite(times)
    if escaped.sum() < MIN_POINTS:
        why = next(filter(None, notes))
        raise SolverError(f"Only {escaped.sum()} runs escaped, and the fit needs {MIN_POINTS}. In another: {why}")
    divergence, exponent, amplitude = fit_divergence(values[escaped], times[escaped])
    return EscapeTimes(
        p=models[0].p,
        deltap=models[0].deltap,
        **settings,
        snr=values,
        times=times,
        notes=notes,
        divergence=divergence,
        exponent=exponent,
        amplitude=amplitude,
        measured=measured,
    )


def _escape_time(model: Model, temperature: float, m0: float, level: float, t_max: float) -> float:
    return solve_dmft(model, temperature=temperature, m0=m0, t_max=t_max, stop_at_m=level).time_to(level)


def fit_divergence(snr: FloatArray, times: FloatArray) -> tuple[float, float, float]:
    """λ_c, γ and A of t = A (λ − λ_c)^(−γ), by least squares in ln t.

    >>> snr = np.linspace(2.5, 4, 5)
    >>> np.round(fit_divergence(snr, 7 * (snr - 2) ** -1.5), 5)
    array([2. , 1.5, 7. ])
    """

    def line(log_gap: float) -> tuple[float, float, float]:
        x = np.log(snr - snr.min() + math.exp(log_gap))
        slope, intercept = np.polyfit(x, np.log(times), 1)
        return float(np.square(slope * x + intercept - np.log(times)).sum()), float(-slope), float(intercept)

    trial = math.log(snr.min()) + np.linspace(-12, 0, 121)
    best = int(np.argmin([line(log_gap)[0] for log_gap in trial]))
    if not 0 < best < trial.size - 1:
        raise SolverError("The escape times do not point to a divergence at any positive snr.")
    log_gap = minimize_scalar(lambda x: line(x)[0], bounds=trial[[best - 1, best + 1]], options={"xatol": 1e-10}).x
    _, exponent, intercept = line(log_gap)
    return float(snr.min() - math.exp(log_gap)), exponent, math.exp(intercept)
