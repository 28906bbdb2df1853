"""The paper's moment test of universality, and a scan for the scaling region.

The paper calls halting times universal if their skewness and kurtosis differ little, and leaves "little" open. We
compare asinh(skewness) and ln(kurtosis): differences are then relative ones, yet keep a meaning at zero skewness.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simulate.halting.statistics.moments import RESAMPLES, estimates, spread
from simulate.halting.statistics.result import HaltingTimes, moment_table, moment_variables
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result, Variable
from theory.runtime.io.tables import printable, table
from theory.runtime.seeds import checked_seed

CLOSE = 0.15  # the tables of the paper that it calls universal have gaps of up to 0.07
FAR = 0.5  # and those that it rejects, of 0.53 or more
ERRORS = 2.0
CHANCE = 0.05  # of a false "not universal", shared among the gaps
FEWEST, MOST_UNHALTED = 50, 0.01
UNIVERSAL, NOT_UNIVERSAL, UNDECIDED = "universal", "not universal", "undecided"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MomentTest(Result):
    """Whether some samples of halting times have one shape, as `moment_test` judges it.

    Its table has a row of `Moments` for each sample.

    Attributes
    ----------
    samples : tuple of HaltingTimes
        Each has one tolerance.
    verdict : str
        "universal", "not universal" or "undecided".
    reason : str
        The gap or the sample that decided it.

    Examples
    --------
    >>> test = moment_test(HaltingTimes.measured([1, 3], "few"), HaltingTimes.measured([2, 4, 6]))
    >>> test.reason, test.to_pandas()["mean"].tolist()
    ('few has fewer than 50 runs', [2.0, 4.0])
    """

    samples: tuple[HaltingTimes, ...]
    verdict: str
    reason: str

    def _variables(self) -> dict[str, Variable]:
        return {
            "label": Variable(("sample",), [printable(sample.label) for sample in self.samples]),
            "eps": Variable(("sample",), np.array([sample.eps for sample in self.samples], float)),
        } | moment_variables(self.samples, {"sample": np.arange(len(self.samples))})

    def _settings(self) -> dict[str, Any]:
        return {"verdict": self.verdict, "reason": self.reason}

    def __repr__(self) -> str:
        return f"{moment_table(list(self.samples))}\n{self.verdict}: {self.reason}"


def moment_test(*results: HaltingTimes | Iterable[HaltingTimes]) -> MomentTest:
    """Compare every pair of samples: across ensembles, across the tolerances of one result, or both.

    A gap is a difference in asinh(skewness) or in ln(kurtosis). The verdict is "not universal" if some gap exceeds 0.15
    by z errors, where z grows with the number of gaps: 2 for two samples, and 2.6 for four. Otherwise it is "universal"
    if every gap lies two errors below 0.5. It is "undecided" if neither holds, or if a sample has under 50 runs, over
    1% unhalted, or times that do not differ.

    Parameters
    ----------
    *results : HaltingTimes or iterable of them
        Each tolerance of each result is a sample.

    Returns
    -------
    MomentTest
        The verdict, with its reason.

    Raises
    ------
    ValueError
        If there are fewer than two samples, or one is no `HaltingTimes`.

    Examples
    --------
    >>> times = np.random.default_rng(0).gumbel(5, size=2000)
    >>> moment_test(HaltingTimes.measured(times), HaltingTimes.measured(60 * times + 7)).verdict  # one shape
    'universal'
    """
    samples = tuple(sample for result in listed(results) for sample in result.by_tolerance())
    if len(samples) < 2:
        raise ValueError("results must hold two or more samples: several ensembles, or a list of tolerances.")
    verdict, reason = _judged(samples)
    return MomentTest(samples=samples, verdict=verdict, reason=reason)


def listed(results: Any) -> list[HaltingTimes]:
    """One result, or any nesting of lists of them, as a flat list."""
    if isinstance(results, HaltingTimes):
        return [results]
    if not isinstance(results, Iterable) or isinstance(results, str | np.ndarray):
        raise ValueError("results must be HaltingTimes; HaltingTimes.measured makes one from an array.")
    return [result for item in results for result in listed(item)]


def _name(sample: HaltingTimes) -> str:
    return printable(sample.label) + ("" if sample.eps is None else f" at eps = {sample.eps:g}")


def _judged(samples: tuple[HaltingTimes, ...]) -> tuple[str, str]:
    for sample in samples:
        if sample.unhalted > MOST_UNHALTED * len(sample.times):
            return UNDECIDED, f"{sample.unhalted} runs of {_name(sample)} did not halt, which cuts off the tail"
        if len(sample.times) < FEWEST:
            return UNDECIDED, f"{_name(sample)} has fewer than {FEWEST} runs"
        if not sample.sd > 0:
            return UNDECIDED, f"all runs of {_name(sample)} took the same time"
    gaps = [
        _Gap(a, b, moment, abs(_shape(a.resampled) - _shape(b.resampled))[0, moment], error)
        for a, b in combinations(samples, 2)
        for moment, error in enumerate(_errors(a.resampled, b.resampled, _same_runs(a, b)))
    ]
    z = max(ERRORS, -NormalDist().inv_cdf(CHANCE / len(gaps)))
    for gap in sorted(gaps, key=lambda gap: z * gap.error - gap.size):
        if gap.size - z * gap.error > CLOSE:  # the pooled errors cost a bootstrap of their own
            pooled = gap._replace(error=max(gap.error, _pooled_errors(gap.a, gap.b)[gap.moment]))
            if pooled.size - z * pooled.error > CLOSE:
                return NOT_UNIVERSAL, f"there is a gap of {pooled}"
            gaps.append(pooled)
    widest = max(gaps, key=lambda gap: gap.size + ERRORS * gap.error)
    if widest.size + ERRORS * widest.error < FAR:
        return UNIVERSAL, f"the widest gap is {widest}"
    return UNDECIDED, f"it takes more trials to judge a gap of {widest}"


class _Gap(NamedTuple):
    a: HaltingTimes
    b: HaltingTimes
    moment: int
    size: float
    error: float

    def __str__(self) -> str:
        moment = ("skewness", "kurtosis")[self.moment]
        return f"{self.size:.2f} ± {self.error:.2f} in {moment}, between {_name(self.a)} and {_name(self.b)}"


def _shape(rows: FloatArray) -> FloatArray:
    return np.column_stack([np.arcsinh(rows[:, 2]), np.log(rows[:, 3])])


def _same_runs(a: HaltingTimes, b: HaltingTimes) -> bool:
    """Whether they are two tolerances of one set of trials."""
    runs = [(one.experiment, one.label, one.seed, len(one.times), repr(one.settings)) for one in (a, b)]
    return a.seed is not None and runs[0] == runs[1]


def _errors(a: FloatArray, b: FloatArray, paired: bool) -> FloatArray:
    """Of the two gaps, from the rows of `estimates`."""
    first, second = _shape(a[1:]), _shape(b[1:])
    return spread(first - second) if paired else np.hypot(spread(first), spread(second))


def _pooled_errors(a: HaltingTimes, b: HaltingTimes) -> FloatArray:
    """The errors if both had one law. A sample that has missed the tail has low moments, and low errors of its own."""
    paired = _same_runs(a, b)
    pools = [np.append(one.fluctuations, other.fluctuations) for one, other in ((a, b), (b, a))]
    first, second = (
        estimates(pool if paired else np.sort(pool), RESAMPLES, len(one.times))
        for one, pool in zip((a, b), pools, strict=True)
    )
    bias = np.nanmean(_shape(first[1:]) - _shape(second[1:]), 0)  # the smaller sample sees less of the tail
    return np.asarray(np.hypot(_errors(first, second, paired), bias))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ScalingScan(Result):
    """For each step, the tolerances over which the shape of the halting times does not change.

    Its table has a row of `Moments` for each step and tolerance, and ``to_pandas("times")`` gives every trial.

    Attributes
    ----------
    step : ndarray
        The step sizes.
    eps : ndarray
        The tolerances, from the loosest down.
    results : tuple of HaltingTimes
        One for each step.
    verdicts : tuple of str
        For each step, that of `moment_test` across all the tolerances.
    region : ndarray of bool
        Of shape (step, eps): the longest stretch of tolerances that passes the test, if any does.

    Examples
    --------
    >>> from simulate import halting
    >>> found = scan(halting.spin_glass, N=10, step=[0.05, 0.1], eps=[1, 0.5, 0.1], trials=5, seed=0)
    >>> found.verdicts, found.to_xarray()["mean"].shape  # five trials are too few
    (('undecided', 'undecided'), (2, 3))
    """

    step: FloatArray
    eps: FloatArray
    results: tuple[HaltingTimes, ...]
    verdicts: tuple[str, ...]
    region: NDArray[np.bool_]

    @classmethod
    def of(cls, step: FloatArray, results: list[HaltingTimes]) -> ScalingScan:
        """The scan of results that are at hand.

        Parameters
        ----------
        step : ndarray
            The step sizes.
        results : list of HaltingTimes
            One for each step. They share their tolerances, two or more, from the loosest down.

        Returns
        -------
        ScalingScan
            With the verdicts and the region.

        Raises
        ------
        ValueError
            If the results are not so.
        """
        step, eps = np.ravel(step), np.array(results[0].eps if results else [], float).ravel()
        shared = all(np.array_equal(result.eps, eps) for result in results)  # type: ignore[arg-type]
        if len(results) != step.size or eps.size < 2 or not shared or (np.diff(eps) > 0).any():
            raise ValueError("results must hold one for each step, all with the same falling list of tolerances.")
        region = np.zeros((step.size, eps.size), bool)
        stretches = sorted(combinations(range(eps.size), 2), key=lambda ends: ends[0] - ends[1])
        for row, result in zip(region, results, strict=True):
            for first, last in stretches:
                if moment_test(result.by_tolerance()[first : last + 1]).verdict == UNIVERSAL:
                    row[first : last + 1] = True
                    break
        verdicts = tuple(moment_test(result).verdict for result in results)
        return cls(step=step, eps=eps, results=tuple(results), verdicts=verdicts, region=region)

    def _variables(self) -> dict[str, Variable]:
        variables = moment_variables(self.results, {"step": self.step, "eps": self.eps})
        variables |= {"region": Variable(("step", "eps"), self.region), "verdict": Variable(("step",), self.verdicts)}
        trials = max(len(result.times) for result in self.results)
        for name in "times", "accuracy":
            rows = [getattr(result, name) for result in self.results]
            filled = [np.pad(x, ((0, trials - len(x)), (0, 0)), constant_values=np.nan) for x in rows]
            variables[name] = Variable(("step", "trial", "eps"), filled, apart=True)
        return variables | {"trial": Variable(("trial",), np.arange(trials))}

    def _settings(self) -> dict[str, Any]:
        """Those that all the steps share."""
        first, *others = (result._settings() for result in self.results)
        return {name: x for name, x in first.items() if all(repr(other.get(name)) == repr(x) for other in others)}

    def __repr__(self) -> str:
        spans = [f"{self.eps[row][0]:g} to {self.eps[row][-1]:g}" if row.any() else "none found" for row in self.region]
        return table(("step", "across all eps", "scaling region"), zip(self.step, self.verdicts, spans, strict=True))


def scan(
    experiment: Callable[..., HaltingTimes],
    *,
    step: ArrayLike,
    eps: ArrayLike,
    seed: int | None = None,
    **settings: Any,
) -> ScalingScan:
    """Find, for each step, the tolerances over which the shape of the halting times does not change.

    Parameters
    ----------
    experiment : callable
        Called as ``experiment(step=…, eps=…, seed=…, **settings)`` for each step, such as `spin_glass` or `mnist`.
    step : float or array_like
        The step sizes.
    eps : array_like
        Two tolerances or more.
    seed : int, optional
        It serves every step. By default one is drawn and recorded; a ``store`` needs one.
    **settings
        The experiment's other keywords, such as ``trials``, ``n_jobs`` and ``store``.

    Returns
    -------
    ScalingScan
        The results, with the verdict and the scaling region of each step.

    Raises
    ------
    ValueError
        If there is no step, there are fewer than two tolerances, or the experiment refuses its settings.

    Examples
    --------
    >>> from simulate import halting
    >>> scan(halting.spin_glass, N=10, step=0.1, eps=[0.1, 1], trials=5, seed=0).eps.tolist()
    [1.0, 0.1]
    """
    steps, tolerances = checks.numbers("step", step, above=0).ravel(), np.unique(checks.numbers("eps", eps))[::-1]
    if not steps.size or tolerances.size < 2:
        raise ValueError("A scan needs one step or more, and two values of eps or more.")
    seed = checked_seed(seed, settings.get("store"))
    return ScalingScan.of(
        steps, [experiment(step=one, eps=tolerances, seed=seed, **settings) for one in steps.tolist()]
    )
