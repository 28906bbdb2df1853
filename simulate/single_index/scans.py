"""Success, and the stability of the threshold states, against α."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from simulate.single_index.descent import descend
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io import files
from theory.runtime.io.result import Result, Variable
from theory.runtime.io.tables import table
from theory.runtime.seeds import checked_seed

COLUMNS = ("alpha", "success", "strength", "strength_error")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Scan(Result):
    """Phase retrieval against α at one size. `scan` returns it.

    Attributes
    ----------
    N, steps, trials, seed : int
        As given to `scan`; the seed may have been drawn.
    a0 : float or None
        None for the plain loss.
    alpha : array
        M/N, rising, after M has been rounded.
    success : array
        The fraction of free descents that find the signal.
    strength, strength_error : array
        The mean `Spectrum.strength` of the threshold states, and its standard error. They have an outlier where it
        exceeds 1. It is NaN if some trial ends with no sample of negative curvature.

    Examples
    --------
    >>> scan(N=10, alpha=[2, 4.01], steps=5, trials=2).to_pandas()["alpha"].tolist()
    [2.0, 4.0]
    """

    N: int
    a0: float | None
    steps: int
    trials: int
    seed: int
    alpha: FloatArray
    success: FloatArray
    strength: FloatArray
    strength_error: FloatArray

    def _variables(self) -> dict[str, Variable]:
        return {name: Variable(("alpha",), getattr(self, name)) for name in COLUMNS}

    def __repr__(self) -> str:
        rows = table(COLUMNS, zip(*(getattr(self, name) for name in COLUMNS), strict=True))
        return f"Phase retrieval at N = {self.N}, {self.trials} trials of {self.steps} steps\n{rows}"

    def threshold(self) -> tuple[float, float]:
        """Where the threshold states of this N get an outlier: the strength's last rise through 1, interpolated.

        Returns
        -------
        tuple of float
            That α and its standard error; both NaN if the strength does not pass 1.
        """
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
    n_jobs: int = 1,
    store: files.PathLike | None = None,
    progress: bool = False,
) -> Scan:
    """At each α, count the free descents that succeed, and test those held at m = 0 for an outlier.

    Parameters
    ----------
    N : int
        The size, at least 3.
    alpha : sequence of float
        The values of M/N.
    a0 : float, optional
        Of the `Loss`. Left out, the loss is the plain one.
    steps : int
        The most that a descent takes.
    trials : int
        Of each kind at each α; at least 2.
    seed : int, optional
        Left out, one is drawn and recorded in the result.
    n_jobs : int
        The number of cores, or −1 for all. It changes no result.
    store : str or path, optional
        A folder that keeps finished trials, so that the same call resumes. It needs a seed.
    progress : bool
        Report on stderr.

    Returns
    -------
    Scan

    Raises
    ------
    ValueError
        If an argument is out of range, or a run would not fit in memory.

    Examples
    --------
    >>> scan(N=32, alpha=[0.5, 20], steps=300, trials=2, seed=0).success
    array([0., 1.])
    """
    values, seed = np.unique(checks.numbers("alpha", alpha, above=0)), checked_seed(seed, store)
    if not values.size:
        raise ValueError("alpha must hold at least one value.")
    trials, rows = checks.integer("trials", trials, least=2), []
    run = partial(descend, N, a0=a0, steps=steps, trials=trials, n_jobs=n_jobs, store=store, progress=progress)
    for n in reversed(range(values.size)):  # the largest first, so that one too large fails at once
        free, held = (run(values[n], orthogonal=hold, seed=seed * values.size + n) for hold in (False, True))
        strengths = held.strengths()
        rows.append((free.alpha, free.success, strengths.mean(), strengths.std(ddof=1) / math.sqrt(trials)))
    columns = dict(zip(COLUMNS, np.transpose(rows[::-1]), strict=True))
    return Scan(N=free.N, a0=free.a0, steps=free.steps, trials=trials, seed=seed, **columns)
