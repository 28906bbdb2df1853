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
from simulate.halting.statistics.result import HaltingTimes, moment_table
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result
from theory.runtime.io.tables import table
from theory.runtime.seeds import checked_seed

CLOSE = 0.15  # the tables of the paper that it calls universal have gaps of up to 0.07
FAR = 0.5  # and those that it rejects, of 0.53 or more
ERRORS = 2.0
CHANCE = 0.05  # of a false "not universal", shared among the gaps
FEWEST, MOST_UNHALTED = 50, 0.01
UNIVERSAL, NOT_UNIVERSAL, UNDECIDED = "universal", "not universal", "undecided"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MomentTest(Result):
    samples: tuple[HaltingTimes, ...]  # each of one tolerance
    verdict: str  # "universal", "not universal" or "undecided"
    reason: str

    def __repr__(self) -> str:
        return f"{moment_table(list(self.samples))}\n{self.verdict}: {self.reason}"


def moment_test(*results: HaltingTimes | Iterable[HaltingTimes]) -> MomentTest:
    """Compare every pair of samples: across ensembles, across the tolerances of one result, or both.

    The verdict is "not universal" if some gap exceeds 0.15 by z errors, where z grows with the number of gaps: 2 for
    two samples, and 2.6 for four. Otherwise it is "universal" if every gap lies two errors below 0.5, and "undecided"
    if the samples are too small to tell.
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
    return sample.label if sample.eps is None else f"{sample.label} at eps = {sample.eps:g}"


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
    step: FloatArray
    eps: FloatArray  # from the loosest down
    results: tuple[HaltingTimes, ...]  # for each step
    verdicts: tuple[str, ...]  # for each step, across all the tolerances
    region: NDArray[np.bool_]  # (step, eps): the longest stretch of tolerances that passes the test, if any does

    @classmethod
    def of(cls, step: FloatArray, results: list[HaltingTimes]) -> ScalingScan:
        """From results that share their falling tolerances."""
        eps = np.asarray(results[0].eps)
        region = np.zeros((step.size, eps.size), bool)
        stretches = sorted(combinations(range(eps.size), 2), key=lambda ends: ends[0] - ends[1])
        for row, result in zip(region, results, strict=True):
            for first, last in stretches:
                if moment_test(result.by_tolerance()[first : last + 1]).verdict == UNIVERSAL:
                    row[first : last + 1] = True
                    break
        verdicts = tuple(moment_test(result).verdict for result in results)
        return cls(step=step, eps=eps, results=tuple(results), verdicts=verdicts, region=region)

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
    """Call ``experiment(step=…, eps=eps, **settings)`` for each step; find where the shape is free of eps."""
    steps, tolerances = checks.numbers("step", step, above=0).ravel(), np.unique(checks.numbers("eps", eps))[::-1]
    if not steps.size or tolerances.size < 2:
        raise ValueError("A scan needs one step or more, and two values of eps or more.")
    seed = checked_seed(seed, settings.get("store"))
    return ScalingScan.of(
        steps, [experiment(step=one, eps=tolerances, seed=seed, **settings) for one in steps.tolist()]
    )
