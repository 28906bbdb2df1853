"""Success, and the stability of the threshold states, against α."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simulate.single_index.descent import descend
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result
from theory.runtime.io.tables import table
from theory.runtime.seeds import checked_seed


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Scan(Result):
    N: int
    a0: float | None
    steps: int
    trials: int
    seed: int
    alpha: FloatArray
    success: FloatArray  # the fraction of free descents that find the signal
    strength: FloatArray  # of the threshold states; they have an outlier where it exceeds 1
    strength_error: FloatArray

    def __repr__(self) -> str:
        names = ("alpha", "success", "strength", "strength_error")
        rows = table(names, zip(*(getattr(self, name) for name in names), strict=True))
        return f"Phase retrieval at N = {self.N}, {self.trials} trials of {self.steps} steps\n{rows}"

    def threshold(self) -> tuple[float, float]:
        """The α at which the strength passes 1 and its standard error, by interpolation; NaN if it does not."""
        for n in np.flatnonzero((self.strength[:-1] <= 1) & (self.strength[1:] > 1))[-1:]:
            rise, width = self.strength[n + 1] - self.strength[n], self.alpha[n + 1] - self.alpha[n]
            share = (1 - self.strength[n]) / rise
            error = math.hypot((1 - share) * self.strength_error[n], share * self.strength_error[n + 1])
            return float(self.alpha[n] + share * width), float(error * width / rise)
        return math.nan, math.nan


def scan(
    N: int,
    alpha: Sequence[float],
    *,
    a0: float | None = None,
    steps: int = 4000,
    trials: int = 8,
    seed: int | None = None,
    **workers: Any,
) -> Scan:
    """At each α, free descents and descents held on the equator. n_jobs, store and progress go to `descend`."""
    values, seed = np.unique(checks.numbers("alpha", alpha, above=0)), checked_seed(seed, workers.get("store"))
    if not values.size:
        raise ValueError("alpha must hold at least one value.")
    trials, rows = checks.integer("trials", trials, least=2), []
    for n, value in reversed(
        list(enumerate(values.tolist()))
    ):  # the largest first, so that one too large fails at once
        free, held = (
            descend(
                N, value, a0=a0, steps=steps, orthogonal=hold, trials=trials, seed=seed * values.size + n, **workers
            )
            for hold in (False, True)
        )
        strengths = held.strengths()
        rows.append((free.alpha, free.success, strengths.mean(), strengths.std(ddof=1) / math.sqrt(trials)))
    columns = dict(zip(("alpha", "success", "strength", "strength_error"), np.transpose(rows[::-1]), strict=True))
    return Scan(N=N, a0=a0, steps=steps, trials=trials, seed=seed, **columns)
