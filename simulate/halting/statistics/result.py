"""A sample of halting times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simulate.halting.statistics.moments import RESAMPLES, Moments, estimates, summary
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io import files
from theory.runtime.io.result import Result, Variable
from theory.runtime.io.tables import printable, table, write_csv


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class HaltingTimes(Result):
    """The number of updates that each trial made before its stopping rule first held.

    For one ``eps`` the arrays have the shape (trials,) and the statistics are numbers. For a list, the arrays are
    (trials, len(eps)) and the statistics have an entry for each tolerance. Unhalted trials are NaN, and enter no
    statistic.

    Attributes
    ----------
    experiment : str
        Its name; "timings" for measured times.
    label : str
        What tells this sample from the others of its experiment.
    times : ndarray
        The halting times T.
    accuracy : ndarray
        The experiment's measure of accuracy at the moment of halting; NaN for measured times.
    accuracy_name : str
        What that measure is.
    eps : float, ndarray or None
        The tolerances; None for measured times.
    seed : int or None
        The seed that repeats the trials; None for measured times.
    settings : mapping
        The other keywords of the experiment.

    Examples
    --------
    >>> from simulate import halting
    >>> result = halting.cg(N=3, M=30, eps=[1e3, 1e-6], trials=2, seed=0)  # CG ends in N steps
    >>> result.mean.tolist(), result.to_xarray()["times"].dims
    ([0.0, 3.0], ('trial', 'eps'))
    """

    experiment: str
    label: str
    times: FloatArray
    accuracy: FloatArray
    accuracy_name: str = "accuracy"
    eps: float | FloatArray | None = None
    seed: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def measured(cls, times: ArrayLike, label: str = "measured", **settings: Any) -> Self:
        """A sample of your own times.

        Parameters
        ----------
        times : array_like
            A list of times, in any unit. NaN marks a run that did not halt, and masked entries are left out.
        label : str
            The sample's name in tables and figures.
        **settings
            Anything to record with it.

        Returns
        -------
        HaltingTimes
            It has no tolerance and no accuracy.

        Raises
        ------
        ValueError
            If a time is negative or infinite, or no two times differ.

        Examples
        --------
        >>> HaltingTimes.measured([1, 2, 3, 6]).mean
        3.0
        """
        if not isinstance(label, str):
            raise ValueError(f"label must be text, not {label!r}.")
        array = np.asarray(times)
        if array.ndim != 1 or array.dtype.kind not in "iuf":
            raise ValueError(f"times must be a list of numbers, not an array of {array.dtype} and shape {array.shape}.")
        array = array[~np.ma.getmaskarray(times)] if np.ma.isMaskedArray(times) else array
        known = checks.numbers("times", array[~np.isnan(array)], least=0)
        if known.size < 2:
            raise ValueError(f"{printable(label)} has {known.size} of the two or more times that a spread needs.")
        if np.ptp(known) == 0:
            raise ValueError(f"{printable(label)} has constant times, which have no shape: all are {known[0]:g}.")
        nothing = np.full(array.size, np.nan)
        return cls(experiment="timings", label=label, times=array.astype(float), accuracy=nothing, settings=settings)

    def by_tolerance(self) -> list[Self]:
        """Split the sample by tolerance.

        Returns
        -------
        list of HaltingTimes
            One for each ``eps``, in its order.
        """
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
        """The statistics with their bootstrap errors.

        Returns
        -------
        list of Moments
            One for each ``eps``, in its order.
        """
        return [summary(sample.times, sample.resampled) for sample in self.by_tolerance()]

    @cached_property
    def _estimates(self) -> FloatArray:
        return np.asarray(estimates(self.times)[0])

    def _statistic(self, column: int) -> Any:
        values = [float(sample._estimates[column]) for sample in self.by_tolerance()]
        return np.array(values) if self.times.ndim == 2 else values[0]

    @property
    def mean(self) -> Any:
        """The mean time of the runs that halted."""
        return self._statistic(0)

    @property
    def sd(self) -> Any:
        """Their standard deviation √m₂, where mₖ = Σ(T − mean)ᵏ/n."""
        return self._statistic(1)

    @property
    def skewness(self) -> Any:
        """m₃/m₂^(3/2)."""
        return self._statistic(2)

    @property
    def kurtosis(self) -> Any:
        """m₄/m₂², which is 3 for a normal law."""
        return self._statistic(3)

    @property
    def unhalted(self) -> Any:
        """The number of runs that reached ``max_steps`` or broke down, or of missing times."""
        return np.isnan(self.times).sum(0)

    @property
    def fluctuations(self) -> FloatArray:
        """(T − mean)/sd."""
        return np.asarray((self.times - self.mean) / np.where(self.sd > 0, self.sd, np.nan))

    def accuracy_curve(self) -> dict[str, FloatArray]:
        """What each tolerance costs, and the accuracy that it buys.

        Returns
        -------
        dict of str to ndarray
            ``eps``, the mean ``time``, and the ``mean`` and ``median`` accuracy, from the loosest tolerance down.
        """
        rows = []
        for sample in sorted(self.by_tolerance(), key=lambda sample: -float(sample.eps or 0)):
            known = sample.accuracy[~np.isnan(sample.accuracy)]
            rows.append((sample.eps, sample.mean, *((known.mean(), np.median(known)) if known.size else (np.nan,) * 2)))
        return dict(zip(("eps", "time", "mean", "median"), np.array(rows, float).T, strict=True))

    def to_csv(self, path: files.PathLike) -> None:
        """Write a row for each trial and tolerance, with the columns label, eps, trial, time and accuracy.

        Parameters
        ----------
        path : str or path
            The file. One that exists is replaced once the new one is complete.

        Raises
        ------
        ValueError
            If no file can be written there.
        """
        write_trials(path, [self])

    def _variables(self) -> dict[str, Variable]:
        axes = {"trial": np.arange(len(self.times))} | ({"eps": np.asarray(self.eps)} if self.times.ndim == 2 else {})
        arrays = {"times": self.times, "fluctuations": self.fluctuations, "accuracy": self.accuracy}
        return coordinates(axes) | {name: Variable(tuple(axes), values) for name, values in arrays.items()}

    def _settings(self) -> dict[str, Any]:
        parts = super()._settings()
        if self.eps is not None:  # an experiment's keywords are fit to name attributes, while a user's may not be
            parts = {**parts.pop("settings"), **parts}
        return {name: printable(x) if isinstance(x, str) else x for name, x in parts.items()}

    def __repr__(self) -> str:
        return f"{printable(self.experiment)}: {len(self.times)} halting times\n{moment_table([self])}"


def coordinates(axes: Mapping[str, ArrayLike]) -> dict[str, Variable]:
    return {name: Variable((name,), values) for name, values in axes.items()}


def moment_variables(samples: Sequence[HaltingTimes], axes: Mapping[str, NDArray[Any]]) -> dict[str, Variable]:
    """The fields of `Moments`, for samples that fill the grid of these axes."""
    shape = [len(values) for values in axes.values()]
    columns = zip(Moments._fields, zip(*(x for sample in samples for x in sample.moments()), strict=True), strict=True)
    return coordinates(axes) | {name: Variable(tuple(axes), np.reshape(values, shape)) for name, values in columns}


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
