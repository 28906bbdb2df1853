"""The threshold of exponential growth, measured from DMFT runs alone.

A small overlap obeys m(t) = m₀ R(t,0) + λ ∫ R(t,s) m(s) ds, so it grows exponentially if λχ > 1, where χ is the
response of the fast relaxation. Runs at m₀ = 0 give χ, and the threshold is the highest zero of ln(λχ).
"""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

from theory.dmft.discrete.long import suits_strips
from theory.dmft.discrete.solution import LongSolution
from theory.dmft.discrete.solve import MOST_FALLBACK, solve_discrete
from theory.dmft.solution import Solution
from theory.dmft.solve import solve_dmft, time_scale
from theory.measure.fast_response import FastResponse, fast_response, knee
from theory.measure.stepped import Stepped, settling_lag
from theory.model import SpikedMatrixTensor, tensor_order
from theory.optimizer import Optimizer, checked_optimizer
from theory.runtime import checks
from theory.runtime.errors import SolverError
from theory.runtime.io import files
from theory.runtime.io.result import Result
from theory.runtime.jobs.workers import Workers

SCOUT, ROUGH, FINE, LONG = 1e3, 8e3, 9.9e4, 2e6  # lengths of the runs, in the model's shortest time scale
ROUGH_TOL, TOL = 1e-4, 1e-6  # either moves χ by a tenth of the error of its extrapolation in t, or less
FAR = 0.2  # the least ln(λχ) that a scouting run can vouch for; too far from a zero to give the slope there
MAX_ROUGH_RUNS, MAX_PAIRS = 30, 5
RETREAT, MAX_RETREATS = 0.25, 12  # in ln λ, from a start at which the step of an optimizer is too long
SETTLED = 250.0  # settling lags of an optimizer in a rough run; the knee of its response then lies beyond one
HALF_GAP = 2e-3  # in ln λ, between the two fine runs of a pair
NEAREST, FARTHEST = 0.01, 0.12  # likewise, between two rough runs that give a slope
SLOPE_ERROR = 0.04  # relative, of that slope
LONG_SLOPE_ERROR = 0.4  # and of one from fine runs, where they are so biased that a long run is needed
DEEP = 0.8  # the largest Tχ for which that slope serves
MARGIN = 0.012  # in ln λ, above a zero, where the growth must be beyond doubt
SHALLOW_GAIN = 1.5e-3  # a glass that has barely formed shows a gain of this size that is not there
AIM, WORST = 2e-3, 5e-3  # relative error bars: above the first a long run follows, above the second we decline


class Declined(SolverError):
    """The runs succeeded, but they do not determine the threshold."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Threshold(Result):
    """A threshold that `measure_threshold` has measured.

    Attributes
    ----------
    p, deltap, temperature, optimizer
        Where it was measured.
    snr : float
        The 1/Δ₂ above which a small overlap grows exponentially.
    error : float
        Its error bar. That is systematic, since the runs hold no randomness.
    runs : tuple of Solution or of LongSolution
        The runs that it took.

    Examples
    --------
    >>> import theory
    >>> measured = theory.measure_threshold(3, float("inf"), temperature=2)
    >>> abs(measured.snr - 2) < measured.error
    True
    """

    p: int
    deltap: float
    temperature: float
    snr: float
    error: float
    runs: tuple[Solution | LongSolution, ...] = field(repr=False)
    optimizer: Optimizer | None = None


class _Point(NamedTuple):
    log_snr: float
    response: FastResponse

    @property
    def gain(self) -> float:
        """ln(λχ)."""
        return self.log_snr + math.log(self.response.chi)

    def slope_from(self, other: _Point) -> float:
        return (self.gain - other.gain) / (self.log_snr - other.log_snr)


@dataclass
class _Search:
    p: int
    deltap: float
    temperature: float
    optimizer: Optimizer | None
    workers: Workers
    runs: list[Solution | LongSolution] = field(default_factory=list)
    seen: list[_Point] = field(default_factory=list)

    def decline(self, reason: str) -> Declined:
        where = f"p = {self.p}, deltap = {self.deltap:.6g}, {self.optimizer or f'temperature = {self.temperature:.6g}'}"
        return Declined(f"The threshold at {where} cannot be measured reliably: {reason}.")

    def points(self, length: float, *log_snrs: float) -> list[_Point]:
        models = [SpikedMatrixTensor.from_snr(self.p, snr=math.exp(x), deltap=self.deltap) for x in log_snrs]
        tasks = [{"model": x, "tol": ROUGH_TOL if length <= ROUGH else TOL, **self.settings(x, length)} for x in models]
        outcomes = self.workers.map(solve_discrete if self.optimizer else solve_dmft, tasks, label="DMFT runs")
        runs: list[Any] = [outcome.unwrap() for outcome in outcomes]
        self.runs += runs
        for log_snr, run in zip(log_snrs, runs, strict=True):
            self.seen.append(_Point(log_snr, fast_response(Stepped(run) if self.optimizer else run, length <= ROUGH)))
        return self.seen[-len(runs) :]

    def settings(self, model: SpikedMatrixTensor, length: float) -> dict[str, Any]:
        t_max, optimizer = length * time_scale(model.Q_terms, {}, self.temperature), self.optimizer
        if optimizer is None:
            return {"temperature": self.temperature, "t_max": t_max}
        steps = t_max * (1 - optimizer.inertia(0)[0]) / optimizer.times(1)[1]
        least = max(SETTLED * settling_lag(optimizer) * math.sqrt(length / ROUGH), MOST_FALLBACK + 1)
        return {"optimizer": optimizer, "steps": round(max(steps, least))}

    def scouted(self, log_snr: float) -> _Point:
        """Where the growth is plain, a brief run shows it, provided that it tells the fast response from aging."""
        if self.optimizer is None:
            (point,), run = self.points(SCOUT, log_snr), cast(Solution, self.runs[-1])
            if point.gain > FAR and (point.response.paramagnet or math.isfinite(knee(run, run.t[-1])[0])):
                return point
            self.seen.pop()
        return self.points(ROUGH, log_snr)[0]

    def start(self) -> _Point:
        """At a λ so large that the matrix outweighs everything else, or the largest found at which a step is stable."""
        highest = math.log(4 * (1 + self.temperature) + self.p / self.deltap)
        for n in range(MAX_RETREATS if self.optimizer else 0):
            with suppress(SolverError):
                (point,) = self.points(ROUGH, highest - n * RETREAT)
                return point
        return self.scouted(highest)

    def descend(self) -> float:
        """A rough ln λ of the highest zero.

        χ falls as λ rises, so no zero lies between λ and 1/χ. Secant steps go further, and are taken back if they
        land on another branch, since they may then have passed over a window without growth.
        """
        last, slope = self.start(), 1.0
        while len(self.runs) < MAX_ROUGH_RUNS:
            at = last.log_snr - last.gain / slope
            new = self.scouted(at) if len(self.seen) == 1 else self.points(ROUGH, at)[0]
            secant = new.slope_from(last)
            if (
                new.gain > 0
                and slope < 1
                and (secant < slope / 2 or new.response.paramagnet > last.response.paramagnet)
            ):
                slope = 1.0
                continue
            last, slope = new, min(max(secant, 0.1), 1.0) if secant > 0 else 1.0
            if abs(last.gain) < 0.02 * slope:
                return last.log_snr - last.gain / slope
        raise self.decline("λχ stays close to 1 over a wide range, as it does at the nose of a re-entrant line")

    def first_step(self, guess: float) -> tuple[_Point, float]:
        """A fine run at the guess, and the slope of ln(λχ) there. The slope is 0 unless the glass is deep, where the
        bias of rough runs is smooth enough to cancel between two of them."""
        if not NEAREST < abs(self.seen[-1].log_snr - self.seen[-2].log_snr) < FARTHEST:
            self.points(ROUGH, self.seen[-1].log_snr + 2 * NEAREST)
        rough = self.seen[-2:]
        (fine,) = self.points(FINE, guess)
        deep = all(not x.response.paramagnet and x.response.T_chi < DEEP for x in (*rough, fine))
        return fine, deep * rough[1].slope_from(rough[0])

    def by_pairs(self, guess: float) -> tuple[float, float, float]:
        """ln λ of the zero near a guess, the slope there, and the error, from fine runs alone."""
        for _ in range(MAX_PAIRS):
            low, high = self.points(FINE, guess - HALF_GAP, guess + HALF_GAP)
            slope = self.slope_between(low, high)
            shift = min(max(-(low.gain + high.gain) / (2 * slope), -0.1), 0.1)
            guess += shift
            if abs(shift) < 5 * HALF_GAP * slope + HALF_GAP:
                return guess, slope, (max(low.response.error, high.response.error) + shift**2) / slope
        raise self.decline("the runs do not close in on one value")

    def by_long_runs(self, guess: float, slope: float) -> tuple[float, float, float]:
        """The same from a long run. If the zero is not close, the slope of shorter runs is too biased to reach it."""
        (last,) = self.points(LONG, guess)
        if abs(last.gain / slope) > HALF_GAP and last.response.error < WORST * slope:
            first, (last,) = last, self.points(LONG, guess - last.gain / slope)
            slope = self.slope_between(first, last)
        shift = -last.gain / slope
        return last.log_snr + shift, slope, last.response.error / slope + LONG_SLOPE_ERROR * abs(shift)

    def slope_between(self, one: _Point, other: _Point) -> float:
        if not (slope := other.slope_from(one)) > 0.05:
            raise self.decline("λχ hardly grows with λ, as near the dynamical temperature or a re-entrant nose")
        return slope

    def refine(self, guess: float) -> tuple[float, float]:
        """ln λ of the zero near a guess, and its error."""
        fine, slope = self.first_step(guess)
        if slope > 0.3 and abs(shift := -fine.gain / slope) < HALF_GAP:
            guess, error = guess + shift, fine.response.error / slope + SLOPE_ERROR * abs(shift)
        else:
            guess, slope, error = self.by_pairs(guess - fine.gain / slope if slope > 0.3 else guess)
        shallow = self.seen[-1].response.T_chi > 0.9
        if error > AIM:
            guess, slope, error = self.by_long_runs(guess, slope)
        elif shallow:  # χ has a kink at the edge of a paramagnet, and a pair may lie across it
            (check,) = self.points(FINE, guess)
            guess -= check.gain / slope * (check.response.error < AIM)
        if error < WORST:
            self.confirm(guess, slope, shallow)
        return guess, error

    def confirm(self, zero: float, slope: float, shallow: bool) -> None:
        """Make sure that the overlap does grow above a zero, wherever the rough runs leave that in doubt.

        λχ also touches 1 at the edge of a paramagnet, and may then stay just below 1 in the shallow glass beyond it.
        """
        above = sorted((x for x in self.seen if x.log_snr > zero + MARGIN), key=lambda x: x.gain)
        doubtful = [x.log_snr for x in above if x.gain < min(0.03, 0.6 * slope * (x.log_snr - zero))][:2]
        if places := doubtful + [zero + MARGIN] * shallow:
            for point in self.points(FINE, *places):
                if not point.gain > point.response.error + shallow * SHALLOW_GAIN:
                    raise self.decline(f"it is not clear that the overlap grows at snr = {math.exp(point.log_snr):.4g}")


def _bath(temperature: float, optimizer: Any) -> float:
    if optimizer is None:
        return temperature
    if checked_optimizer(optimizer).scheduled or not suits_strips(optimizer, 1):
        raise ValueError(
            "optimizer must be the same at every step to have a threshold measured: without a schedule, the momentum "
            "t/(t+3), and cyclic or reshuffled batches."
        )
    if temperature:
        raise ValueError("temperature must be left out with an optimizer, which has its own.")
    return float(optimizer.temperature)


def measure_threshold(
    p: int,
    deltap: float,
    *,
    temperature: float = 0.0,
    optimizer: Optimizer | None = None,
    n_jobs: int = 1,
    store: files.PathLike | None = None,
    progress: bool = False,
) -> Threshold:
    """The 1/Δ₂ above which an infinitesimal overlap grows exponentially, from DMFT runs alone.

    It is the highest zero of ln(χ/Δ₂), where χ is the response of the fast relaxation, extrapolated to t = ∞. Nothing
    of the static theory enters, so it tests `critical_snr`.

    Parameters
    ----------
    p : int
        The order of the tensor, at least 3.
    deltap : float
        The noise Δₚ of the tensor; ``inf`` switches it off.
    temperature : float, default 0
        Of the Langevin dynamics; 0 is gradient flow.
    optimizer : Optimizer, optional
        In place of that dynamics. It must suit long runs of `solve_discrete`, and have no schedule.
    n_jobs : int, default 1
        Worker processes; −1 is every core.
    store : str or path, optional
        A folder that keeps the finished runs, and from which the same call resumes.
    progress : bool, default False
        Report on stderr.

    Returns
    -------
    Threshold
        With an error bar of at most 0.5%.

    Raises
    ------
    ValueError
        If an argument is bad.
    SolverError
        If the runs cannot tell, as near the dynamical temperature and near the nose of a re-entrant line.

    Examples
    --------
    >>> round(measure_threshold(3, deltap=1.0).snr, 3)  # λ² = λ + 2/Δₚ
    2.0
    """
    search = _Search(
        tensor_order(p),
        checks.number("deltap", deltap, above=0, infinite=True),
        _bath(checks.number("temperature", temperature, least=0), optimizer),
        optimizer,
        Workers(n_jobs=n_jobs, store=store, progress=progress),
    )
    log_snr, error = search.refine(search.descend())
    if error == math.inf:
        raise search.decline("the runs neither equilibrate nor settle into aging, as near the dynamical temperature")
    if error > WORST:
        raise search.decline(f"the extrapolation in time leaves it uncertain by {error:.1%}")
    snr = math.exp(log_snr)
    return Threshold(
        p=search.p,
        deltap=search.deltap,
        temperature=search.temperature,
        snr=snr,
        error=snr * error,
        runs=tuple(search.runs),
        optimizer=optimizer,
    )
