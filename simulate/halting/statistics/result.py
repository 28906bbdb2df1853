"""A sample of halting times."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from simulate.halting.statistics.moments import RESAMPLES, Moments, estimates, summary
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io import files
from theory.runtime.io.result import Result
from theory.runtime.io.tables import table, write_csv


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class HaltingTimes(Result):
    """The number of updates that each trial made before its stopping rule first held.

    For one ``eps`` the arrays have the shape (trials,) and the statistics are numbers. For a list, the arrays are
    (trials, len(eps)) and the statistics have an entry for each tolerance. Unhalted trials are NaN, and enter no
    statistic.
    """

    experiment: str
    label: str  # tells this sample from the others of its experiment
    times: FloatArray
    accuracy: FloatArray  # at the moment of halting
    accuracy_name: str = "accuracy"
    eps: float | FloatArray | None = None  # None for measured times
    seed: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def measured(cls, times: ArrayLike, label: str = "measured", **settings: Any) -> Self:
        """Your own times, in any unit; NaN marks a run that did not halt, and masked entries are left out."""
        array = np.asarray(times)
        if array.ndim != 1 or array.dtype.kind not in "iuf":
            raise ValueError(f"times must be a list of numbers, not an array of {array.dtype} and shape {array.shape}.")
        array = array[~np.ma.getmaskarray(times)] if np.ma.isMaskedArray(times) else array
        known = checks.numbers("times", array[~np.isnan(array)], least=0)
        if known.size < 2:
            raise ValueError(f"{label} has {known.size} of the two or more times that a spread needs.")
        if np.ptp(known) == 0:
            raise ValueError(f"{label} has constant times: all {known.size} are {known[0]:g}, so they have no shape.")
        nothing = np.full(array.size, np.nan)
        return cls(experiment="timings", label=label, times=array.astype(float), accuracy=nothing, settings=settings)

    def by_tolerance(self) -> list[Self]:
        """One sample for each tolerance."""
        return self._columns if self.times.ndim == 2 else [self]

    @cached_property
    def _columns(self) -> list[Self]:
        columns = zip(np.ravel(self.eps).tolist(), self.times.T, self.accuracy.T, strict=True)  # type: ignore[arg-type]
        return [replace(self, eps=eps, times=times, accuracy=accuracy) for eps, times, accuracy in columns]

    @cached_property
    def resampled(self) -> FloatArray:
        """For one tolerance: (mean, sd, skewness, kurtosis) of the sample, then of each bootstrap resample."""
        # Measured times pair with nothing, so their order must not matter.
        return estimates(np.sort(self.times) if self.seed is None else self.times, RESAMPLES)

    def moments(self) -> list[Moments]:
        """The statistics with their bootstrap errors, for each tolerance. Heavy tails make such errors too small."""
        return [summary(sample.times, sample.resampled) for sample in self.by_tolerance()]

    def _statistic(self, column: int) -> Any:
        values = [float(estimates(sample.times)[0, column]) for sample in self.by_tolerance()]
        return np.array(values) if self.times.ndim == 2 else values[0]

    @property
    def mean(self) -> Any:
        return self._statistic(0)

    @property
    def sd(self) -> Any:
        return self._statistic(1)

    @property
    def skewness(self) -> Any:
        return self._statistic(2)

    @property
    def kurtosis(self) -> Any:
        return self._statistic(3)

    @property
    def unhalted(self) -> Any:
        return np.isnan(self.times).sum(0)

    @property
    def fluctuations(self) -> FloatArray:
        """(T − mean)/sd."""
        return np.asarray((self.times - self.mean) / np.where(self.sd > 0, self.sd, np.nan))

    def accuracy_curve(self) -> dict[str, FloatArray]:
        """``eps``, the mean ``time``, and the ``mean`` and ``median`` accuracy, from the loosest tolerance down."""
        rows = []
        for sample in sorted(self.by_tolerance(), key=lambda sample: -float(sample.eps or 0)):
            known = sample.accuracy[~np.isnan(sample.accuracy)]
            rows.append((sample.eps, sample.mean, *((known.mean(), np.median(known)) if known.size else (np.nan,) * 2)))
        return dict(zip(("eps", "time", "mean", "median"), np.array(rows, float).T, strict=True))

    def to_csv(self, path: files.PathLike) -> None:
        """A row for each trial and tolerance."""
        write_trials(path, [self])

    def __repr__(self) -> str:
        return f"{self.experiment}: {len(self.times)} halting times\n{moment_table([self])}"


def moment_rows(results: list[HaltingTimes]) -> list[tuple[Any, ...]]:
    """Label, tolerance and the fields of `Moments`."""
    return [(one.label, one.eps, *one.moments()[0]) for result in results for one in result.by_tolerance()]


def moment_table(results: list[HaltingTimes]) -> str:
    def cells(label: str, eps: float | None, n: int, unhalted: int, *values: float) -> tuple[Any, ...]:
        return label, eps or "", n, unhalted, *map(with_error, values[::2], values[1::2], strict=True)

    header = ("", "eps", "n", "unhalted", "mean", "sd", "skewness", "kurtosis")
    return table(header, [cells(*row) for row in moment_rows(results)])


def with_error(value: float, error: float) -> str:
    """
    >>> with_error(25.4951, 0.189), with_error(3.0, 0.0)
    ('25.50 ± 0.19', '3')
    """
    if not error > 0:
        return "-" if np.isnan(value) else f"{value:g}"
    places = max(0, 1 - int(np.floor(np.log10(error))))
    return f"{value:.{places}f} ± {error:.{places}f}"


def write_trials(path: files.PathLike, results: list[HaltingTimes]) -> None:
    rows = (
        (one.label, one.eps, trial, *pair)
        for result in results
        for one in result.by_tolerance()
        for trial, pair in enumerate(zip(one.times.tolist(), one.accuracy.tolist(), strict=True))
    )
    write_csv(path, ("label", "eps", "trial", "time", "accuracy"), rows)
