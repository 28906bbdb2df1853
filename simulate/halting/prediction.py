"""Times of recovery beside the law that the theory predicts for them."""

import numpy as np

from simulate.halting.statistics.result import HaltingTimes
lazy from theory.measure.recovery.law import Recovery, recovery


def checked_recovery(sample: HaltingTimes) -> HaltingTimes:
    if sample.experiment != "recovery":
        raise ValueError(f"results must come from halting.recovery, not from {sample.experiment!r}.")
    return sample


def predicted_law(sample: HaltingTimes) -> Recovery:
    """For one level, up to the last time of recovery. It raises ValueError where `theory.recovery` does."""
    settings, times = checked_recovery(sample).settings, sample.times[sample.times > 0]
    if not times.size:
        raise ValueError("There is no time of recovery to predict: no run halted after its start.")
    level = 1 - np.ravel(sample.eps).item()  # type: ignore[arg-type]
    return recovery(settings["model"], N=settings["N"], level=level, t_max=times.max(), optimizer=settings["optimizer"])


def largest_gap(sample: HaltingTimes, law: Recovery) -> float:
    """Between the share of all runs that have halted and the predicted chance, up to the last time of recovery.

    It is NaN if the law ends before that.
    """
    times = np.sort(sample.times[~np.isnan(sample.times)])
    shares, chance = np.arange(times.size + 1) / sample.times.size, law.probability(times)
    return float(max((shares[1:] - chance).max(), (chance - shares[:-1]).max()))
