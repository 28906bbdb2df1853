"""The α at which gradient flow on phase retrieval, held at m = 0, turns unstable towards the signal.

An infinitesimal overlap sets off a perturbation of the whole state. While the flow ages, that grows at any α, along the
soft modes of the bulk. Above the threshold the overlap keeps up with it: the perturbation has a squared cosine c with
the signal that lasts, and that vanishes linearly at the threshold. So runs above it give the zero of c at each time,
and that zero is taken to t = ∞.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError
from theory.runtime.io.files import PathLike
from theory.runtime.io.result import Result, Variable
from theory.runtime.jobs.capacity import require_memory
from theory.runtime.jobs.workers import Workers, stacked
from theory.runtime.seeds import checked_seed
from theory.single_index.growth import perturbation
from theory.single_index.hessian import bbp_threshold
from theory.single_index.model import PhaseRetrieval

SMALLEST_A0 = 1e-3  # below it the flow is too stiff
SHARP_A0 = 10.0  # the curvature −4y²/(a0 + y²) levels off at y² ≫ a0, and few samples have y² above this
WINDOW = 0.24, 0.58  # of c: lower values settle too slowly, and higher ones are far from its zero
POINTS = 10  # values of α in that window, with a population each
NEAR = 0.85, 0.92, 1.0, 1.08  # of the threshold: four smaller populations, where the Hessian's strength passes 1
PILOT_PAIRS, LADDER = 2**13, 3 * 1.3 ** np.arange(12)  # for finding the window
EXPONENTS = 2 / 3, 1 / 2, 1.0  # of the approach in 1/t: that of the bulk's edge in an aging glass, and its bounds
FITTED = 7  # the last times, which span a factor of 8


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CriticalAlpha(Result):
    """Where a descent on phase retrieval, held at m = 0, turns unstable. `critical_alpha` returns it.

    Attributes
    ----------
    a0 : float or None
        None for the plain loss.
    samples, seed : int
        At each α, after rounding; and the seed.
    alpha, error : float
        The threshold from the growth of an infinitesimal overlap, and its standard error. The error covers the
        sampling, and the extrapolations in time and in α. Both are NaN if there is no sharp value.
    hessian, hessian_error : float
        The same from the Hessian's criterion, as in `simulate.phase_retrieval.spectrum`, on the states of the runs.
    random_start : float
        The α above which the Hessian of a random start has an outlier. NaN for the plain loss, which has no edge there.
    t : array (times,)
        Of the gradient flow.
    drift, drift_error, hessian_drift : array (times,)
        The threshold that each time gives, its sampling error, and the threshold of the Hessian at that time.
    alphas : array (runs,)
        Those of the runs.
    growth, overlap, strength : array (runs, times)
        ln(m/m₀), the squared cosine of the perturbation with the signal, and the Hessian's ``strength``.

    Examples
    --------
    >>> critical_alpha(a0=1.0).to_xarray()["overlap"].dims  # doctest: +SKIP
    ('alphas', 't')
    """

    a0: float | None
    samples: int
    seed: int
    alpha: float
    error: float
    hessian: float
    hessian_error: float
    random_start: float
    t: FloatArray
    drift: FloatArray
    drift_error: FloatArray
    hessian_drift: FloatArray
    alphas: FloatArray
    growth: FloatArray
    overlap: FloatArray
    strength: FloatArray

    def _variables(self) -> dict[str, Variable]:
        return (
            {name: Variable(("t",), getattr(self, name)) for name in ("t", "drift", "drift_error", "hessian_drift")}
            | {name: Variable(("alphas", "t"), getattr(self, name)) for name in ("growth", "overlap", "strength")}
            | {"alphas": Variable(("alphas",), self.alphas)}
        )

    def __repr__(self) -> str:
        if math.isnan(self.alpha):
            drift = f"{self.drift[0]:.3g} at t = {self.t[0]:g} to {self.drift[-1]:.3g} at t = {self.t[-1]:g}"
            return f"<No sharp threshold for a0 = {self.a0}: the estimate drifts from {drift}>"
        return (
            f"<Threshold for a0 = {self.a0:g}: alpha = {self.alpha:.3f} ± {self.error:.3f}; "
            f"the Hessian gives {self.hessian:.3f} ± {self.hessian_error:.3f}>"
        )


def critical_alpha(
    a0: float | None = None,
    *,
    samples: int = 2**17,
    seed: int = 0,
    n_jobs: int = 1,
    store: PathLike | None = None,
    progress: bool = False,
) -> CriticalAlpha:
    """The α above which gradient flow on phase retrieval, held at m = 0, is unstable towards the signal at N = ∞.

    An infinitesimal overlap perturbs the state. Above the threshold it grows as fast as the whole perturbation, whose
    squared cosine with the signal then tends to a limit c > 0. Runs of the effective process give the α at which c
    vanishes, which is extrapolated as t^(−2/3). The Hessian does not enter; its own criterion is given beside it.

    The plain loss has no sharp value: its curvature has no lower bound, so the rarest samples set the edge of the
    bulk. The same holds within any sample for a0 above 10. The result is then NaN, and its ``drift`` shows the estimate
    against time.

    Parameters
    ----------
    a0 : float, optional
        Of `PhaseRetrieval`, at least 0.001. Left out, the loss is the plain one.
    samples : int
        At each α, from 2¹⁴ to 2²⁴, rounded up to a power of 2. The default takes three minutes at a0 = 0.01, and 45 s
        at a0 = 1.
    seed : int
        Of the samples.
    n_jobs : int
        The number of cores, or −1 for all. It changes no result.
    store : str or path, optional
        A folder that keeps finished runs, so that the same call resumes.
    progress : bool
        Report on stderr.

    Returns
    -------
    CriticalAlpha

    Raises
    ------
    ValueError
        If an argument is out of range, or the runs would not fit in memory.
    SolverError
        If the runs show no threshold.

    Examples
    --------
    >>> round(critical_alpha(a0=0.01).alpha, 1)  # doctest: +SKIP
    4.2
    """
    a0 = checked_a0(a0)
    pairs = 2 ** (checks.integer("samples", samples, least=2**14, most=2**24) - 1).bit_length() // 2
    seed, workers = checked_seed(seed, store), Workers(n_jobs=n_jobs, store=store, progress=progress)
    workers = workers.at_most(require_memory(f"A run with samples = {samples}", 1e4 * pairs, "ask for fewer"))
    # By this time the bulk's rate has fallen below that of the runs in the window. A large a0 only slows the clock.
    t = (2.0 if a0 is None else 16 + 2 * a0) / 2 ** np.arange(4, -0.1, -0.5)
    run = partial(_runs, workers, a0, seed)
    above = _window(partial(run, t[-3:-2], min(pairs, PILOT_PAIRS), "Search"))
    runs = run(t, pairs, "Growth", above)
    drift, drift_error, alpha, error = _from_overlaps(t, above, runs["overlap"])
    near = drift[-1] * np.array(NEAR)
    alphas, more = np.append(above, near), run(t, pairs // 2, "Hessian", near)
    order = alphas.argsort()
    alphas, runs = alphas[order], {name: np.vstack([values, more[name]])[order] for name, values in runs.items()}
    hessian_drift, hessian, hessian_error = _from_strengths(t, alphas, runs["strength"])
    if a0 is None or a0 > SHARP_A0:
        alpha = error = hessian = hessian_error = math.nan
    return CriticalAlpha(
        a0=a0,
        samples=2 * pairs,
        seed=seed,
        alpha=alpha,
        error=error,
        hessian=hessian,
        hessian_error=hessian_error,
        random_start=math.nan if a0 is None else bbp_threshold(a0=a0),
        t=t,
        drift=drift,
        drift_error=drift_error,
        hessian_drift=hessian_drift,
        alphas=alphas,
        **runs,
    )


def checked_a0(a0: float | None) -> float | None:
    return None if a0 is None else checks.number("a0", a0, least=SMALLEST_A0, most=1e6)


def _runs(
    workers: Workers, a0: float | None, seed: int, t: FloatArray, pairs: int, label: str, alphas: FloatArray
) -> dict[str, FloatArray]:
    """Each α has a random stream of its own, so that all the runs are independent."""
    settings = {"times": t, "pairs": pairs, "seed": seed}
    tasks = [settings | {"model": PhaseRetrieval(x, a0=a0), "number": round(1e6 * x)} for x in alphas.tolist()]
    return stacked([outcome.unwrap() for outcome in workers.map(perturbation, tasks, label=label)])


def _odds(c: FloatArray) -> FloatArray:
    return c / (1 - c)


def _window(run: Callable[[FloatArray], dict[str, FloatArray]]) -> FloatArray:
    """The α at which c spans WINDOW: bracketed on a ladder, and then read off a line."""
    c: list[float] = []
    while not c or c[-1] < WINDOW[1]:
        if len(c) == LADDER.size:
            raise SolverError(f"An overlap does not grow up to alpha = {LADDER[-1]:.3g}.")
        c += run(LADDER[len(c) : len(c) + 1])["overlap"][0].tolist()
    low, high = np.interp(WINDOW, np.maximum.accumulate(c), LADDER[: len(c)])
    alphas = np.geomspace(low, high, 5)
    slope, offset = np.polyfit(alphas, _odds(run(alphas)["overlap"][:, 0]), 1)
    if not slope > 0 or not (ends := (_odds(np.array(WINDOW)) - offset) / slope)[0] > 1:
        raise SolverError("The overlap of the perturbation does not rise with alpha; try more samples.")
    return np.linspace(float(ends[0]), float(ends[1]), POINTS)


def _zeros(x: FloatArray, y: FloatArray, degree: int) -> FloatArray:
    """The x at which each column of y vanishes. A line is fitted as y(x), since the noise is in y."""
    if degree == 1:
        slope, offset = np.polyfit(x, y, 1)
        return np.asarray(-offset / slope)
    return np.array([np.polyfit(column, x, degree)[-1] for column in y.T])


def _limits(t: FloatArray, drift: FloatArray) -> FloatArray:
    """At t = ∞, for each of EXPONENTS."""
    return np.array([np.polyfit((t[-1] / t[-FITTED:]) ** power, drift[-FITTED:], 1)[1] for power in EXPONENTS])


def _jackknife(estimate: Callable[..., FloatArray], *data: FloatArray) -> FloatArray:
    """The standard error, from leaving out one row of the data at a time."""
    count = len(data[0])
    rest = [estimate(*(np.delete(values, n, axis=0) for values in data)) for n in range(count)]
    return np.asarray(np.std(rest, axis=0) * math.sqrt(count - 1))


def _from_overlaps(t: FloatArray, alphas: FloatArray, c: FloatArray) -> tuple[FloatArray, FloatArray, float, float]:
    """The zero of c at each time with its sampling error, and its limit with its whole error."""

    def lines(alphas: FloatArray, c: FloatArray) -> FloatArray:
        """A spike on a fixed bulk has odds that are linear in α. A state that adapts bends them towards the second."""
        return np.array([_zeros(alphas, _odds(c), 1), np.exp(_zeros(np.log(alphas), -np.log1p(-c), 1))])

    def drift(alphas: FloatArray, c: FloatArray) -> FloatArray:
        return np.asarray(lines(alphas, c).mean(axis=0))

    def limit_and_bend(alphas: FloatArray, c: FloatArray) -> FloatArray:
        straight, curved = (_limits(t, x)[0] for x in (drift(alphas, c), _zeros(alphas, _odds(c), 2)))
        return np.array([straight, curved - straight])

    (limit, bend), (noise, bend_noise) = limit_and_bend(alphas, c), _jackknife(limit_and_bend, alphas, c)
    # A parabola is too noisy to give the zero. It widens the range only as far as it stands out of its noise.
    bend = math.copysign(math.sqrt(max(bend**2 - bend_noise**2, 0)), bend)
    shapes = [limit + bend, *(_limits(t, x)[0] for x in lines(alphas, c))]
    error = math.hypot(noise, np.ptp(shapes) / 2, np.ptp(_limits(t, drift(alphas, c))) / 2)
    return drift(alphas, c), _jackknife(drift, alphas, c), float(max(shapes) + min(shapes)) / 2, error


def _from_strengths(t: FloatArray, alphas: FloatArray, strength: FloatArray) -> tuple[FloatArray, float, float]:
    """Where the strength passes 1 at each time, and the limit of that with its error."""

    def limits(alphas: FloatArray, strength: FloatArray) -> FloatArray:
        return _limits(t, _zeros(alphas, strength - 1, 2))

    found = limits(alphas, strength)
    error = math.hypot(_jackknife(limits, alphas, strength)[0], np.ptp(found) / 2)
    return _zeros(alphas, strength - 1, 2), float(found[0]), error
