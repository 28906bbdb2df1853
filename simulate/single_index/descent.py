"""Gradient descent on the sphere, from a random start."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from simulate.single_index.trial import end_point
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io import files
from theory.runtime.io.result import Result
from theory.runtime.jobs.capacity import require_memory
from theory.runtime.jobs.workers import Workers, stacked
from theory.runtime.seeds import checked_seed
from theory.single_index.hessian import Law, spectrum
from theory.single_index.loss import Loss

SUCCESS = 0.95  # the |m| above which a run has found the signal


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Descents(Result):
    """The end points of the trials, one to a row."""

    N: int
    alpha: float  # M/N, after M has been rounded
    a0: float | None
    steps: int
    step: float
    orthogonal: bool
    seed: int
    m: FloatArray  # w·w*/N, whose sign the data cannot tell
    loss: FloatArray  # per sample
    y: FloatArray  # the labels
    h: FloatArray  # the predictions
    eigenvalues: FloatArray | None = None  # of the Hessian on the sphere
    lowest_overlap: FloatArray | None = None  # squared, of its lowest eigenvector with the signal

    @property
    def success(self) -> float:
        """The fraction of trials with |m| > 0.95."""
        return float(np.mean(abs(self.m) > SUCCESS))

    def law(self, trial: int) -> Law:
        return Law(self.y[trial], self.h[trial])

    def strengths(self) -> FloatArray:
        """The `Spectrum.strength` that each trial's end point predicts; NaN where no sample has negative curvature."""
        curved = Loss(self.a0).curvature(self.h, self.y).min(axis=1) < 0
        return np.array(
            [spectrum(self.law(n), self.alpha, a0=self.a0).strength if ok else math.nan for n, ok in enumerate(curved)]
        )

    def __repr__(self) -> str:
        where = f"N = {self.N}, alpha = {self.alpha:g}"
        return f"<{self.m.size} descents of phase retrieval at {where}: {self.success:.0%} succeed>"


def descend(
    N: int,
    alpha: float,
    *,
    a0: float | None = None,
    steps: int = 3000,
    step: float | None = None,
    orthogonal: bool = False,
    hessian: bool = False,
    trials: int = 1,
    seed: int | None = None,
    n_jobs: int = 1,
    store: files.PathLike | None = None,
    progress: bool = False,
) -> Descents:
    """Descend on fresh data in each trial. ``a0`` picks the normalised loss.

    step: the longest step, 0.03 max(a0, 1)/α unless given. A step that would raise the loss is halved and tried again.
    orthogonal: hold w orthogonal to the signal, so that the descent ends in a threshold state.
    hessian: also diagonalise the Hessian at the end; with ``steps=0``, at the random start.
    """
    N, loss = checks.integer("N", N, least=3), Loss(a0)
    M = round(N * checks.number("alpha", alpha, least=1 / N, most=1e6))
    step = 0.03 * N / M * max(loss.a0 or 1, 1) if step is None else checks.number("step", step, above=0)
    trials, workers = checks.integer("trials", trials, least=1), Workers(n_jobs=n_jobs, store=store, progress=progress)
    require_memory(f"The result of {trials} trials", 32.0 * trials * (M + N + 200), "ask for fewer")
    at_once = require_memory(
        f"Phase retrieval at N = {N}", 4.0 * N * (M + (5 * M + 8 * N) * hessian), "lower N or alpha"
    )
    settings: dict[str, Any] = {"N": N, "steps": checks.integer("steps", steps, least=0), "step": step}
    settings |= {"orthogonal": bool(orthogonal), "seed": checked_seed(seed, store)}
    tasks = [settings | {"M": M, "loss": loss, "hessian": bool(hessian), "trial": trial} for trial in range(trials)]
    workers = workers.at_most(at_once)
    results = [outcome.unwrap() for outcome in workers.map(end_point, tasks, label="Phase retrieval")]
    return Descents(alpha=M / N, a0=loss.a0, **settings, **stacked(results))
