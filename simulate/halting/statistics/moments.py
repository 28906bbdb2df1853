"""The first four moments of a sample of times, and their bootstrap errors."""

from typing import NamedTuple

import numpy as np

from theory.runtime.checks import FloatArray

RESAMPLES = 400  # the errors are then good to 4%


class Moments(NamedTuple):
    """The statistics of the runs that halted, from the central moments mₖ = Σ(T − mean)ᵏ/n.

    Each error is a standard deviation over 400 bootstrap resamples, which runs low if the sample misses a heavy tail.

    Attributes
    ----------
    n, unhalted : int
        The numbers of runs that halted, and of the others.
    mean, mean_error : float
        The mean time.
    sd, sd_error : float
        √m₂.
    skewness, skewness_error : float
        m₃/m₂^(3/2); NaN if all times are equal.
    kurtosis, kurtosis_error : float
        m₄/m₂², which is 3 for a normal law.

    Examples
    --------
    >>> from simulate.halting import HaltingTimes
    >>> found = HaltingTimes.measured([1, 3, float("nan")]).moments()[0]
    >>> found.n, found.unhalted, found.mean, found.sd, found.kurtosis
    (2, 1, 2.0, 1.0, 1.0)
    """

    n: int
    unhalted: int
    mean: float
    mean_error: float
    sd: float
    sd_error: float
    skewness: float
    skewness_error: float
    kurtosis: float
    kurtosis_error: float


def estimates(times: FloatArray, resamples: int = 0, size: int | None = None) -> FloatArray:
    """Rows of (mean, sd, skewness, kurtosis): first of the sample, then of each resample. NaN times are left out.

    Samples of one length get the same resamples. Trials keep their pairing, so the difference between two
    tolerances of the same runs has the right error. A resample has ``size`` times, by default as many as the sample.

    >>> estimates(np.array([0.0, 0, 0, 4, np.nan])).round(3).tolist()
    [[1.0, 1.732, 1.155, 2.333]]
    """
    halted, rng = ~np.isnan(times), np.random.default_rng(0)
    if not halted.any():
        return np.full((resamples + 1, 4), np.nan)
    low, scale = times[halted].min(), np.ptp(times[halted]) or 1.0
    centre = ((times[halted] - low) / scale).mean()
    powers = np.vander(np.where(halted, (times - low) / scale - centre, 0), 5, increasing=True).T
    powers[0] = halted
    size = size or times.size
    draws = (np.bincount(rng.integers(times.size, size=size), minlength=times.size) for _ in range(resamples))
    sums = np.array([powers.sum(1), *(powers @ counts.astype(float) for counts in draws)]).T
    with np.errstate(invalid="ignore", divide="ignore"):
        mean, second, third, fourth = sums[1:] / sums[0]
        variance = second - mean**2
        variance[variance <= 1e-12 * second] = 0  # all times equal, but for rounding
        skewness = (third - 3 * mean * second + 2 * mean**3) / variance**1.5
        kurtosis = (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / variance**2
    shape = np.where(variance > 0, [skewness, kurtosis], np.nan)
    return np.column_stack([low + scale * (centre + mean), scale * np.sqrt(variance), *shape])


def spread(resampled: FloatArray) -> FloatArray:
    """The standard deviation of each column, over the resamples in which it is defined."""
    return np.array([np.nanstd(column) if np.isfinite(column).sum() > 1 else np.nan for column in resampled.T])


def summary(times: FloatArray, rows: FloatArray) -> Moments:
    """From the rows of `estimates`."""
    unhalted = int(np.isnan(times).sum())
    return Moments(times.size - unhalted, unhalted, *np.column_stack([rows[0], spread(rows[1:])]).ravel().tolist())
