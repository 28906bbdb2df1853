"""Gradient descent on the sphere, from a random start."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from simulate.single_index.sizes import dense_size
from simulate.single_index.trial import end_point
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io import files
from theory.runtime.io.result import Result, Variable
from theory.runtime.jobs.capacity import require_memory
from theory.runtime.jobs.workers import Workers, stacked
from theory.runtime.seeds import checked_seed
from theory.single_index.hessian import Law, spectrum
from theory.single_index.loss import Loss
from theory.single_index.model import PhaseRetrieval

SUCCESS = 0.95  # the |m| above which a run has found the signal


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Descents(Result):
    """The end points of descents on phase retrieval, one to a row. `descend` returns them.

    Attributes
    ----------
    N, steps, seed : int
        The size, the most steps of a descent, and the seed that was given or drawn.
    alpha : float
        M/N, after M has been rounded.
    a0 : float or None
        None for the plain loss.
    step : float
        The longest step.
    orthogonal : bool
        Whether w was held orthogonal to the signal.
    m : array (trials,)
        w·w*/N, whose sign the data cannot tell. It is a cosine, since w stays on the sphere.
    loss : array (trials,)
        For each sample, on average.
    y, h : array (trials, M)
        The labels and the predictions.
    eigenvalues : array (trials, N − 1) or None
        Of the Hessian on the sphere, by rising ``rank``.
    lowest_overlap : array (trials,) or None
        The squared overlap of its lowest eigenvector with the signal.

    Examples
    --------
    >>> descend(N=10, alpha=3, steps=5, trials=2).to_xarray()["h"].shape
    (2, 30)
    """

    N: int
    alpha: float
    a0: float | None
    steps: int
    step: float
    orthogonal: bool
    seed: int
    m: FloatArray
    loss: FloatArray
    y: FloatArray
    h: FloatArray
    eigenvalues: FloatArray | None = None
    lowest_overlap: FloatArray | None = None

    @property
    def success(self) -> float:
        """The fraction of trials with |m| > 0.95."""
        return float(np.mean(abs(self.m) > SUCCESS))

    def law(self, trial: int) -> Law:
        """The pairs of label and prediction at the end of a trial.

        Parameters
        ----------
        trial : int
            Its row; a negative one counts from the end.

        Returns
        -------
        Law
            It carries the run's loss, its α and the trial's overlap.

        Raises
        ------
        ValueError
            If there is no such trial.
        """
        trial = checks.integer("trial", trial, least=-self.m.size, most=self.m.size - 1)
        return Law(self.y[trial], self.h[trial], loss=Loss(self.a0), alpha=self.alpha, m=self.m[trial])

    def strengths(self) -> FloatArray:
        """The `Spectrum.strength` that each end point predicts.

        Returns
        -------
        array (trials,)
            NaN where no sample has negative curvature.
        """
        curved = Loss(self.a0).curvature(self.h, self.y).min(axis=1) < 0
        return np.array([spectrum(self.law(n)).strength if ok else math.nan for n, ok in enumerate(curved)])

    def _variables(self) -> dict[str, Variable]:
        within = {
            "m": (),
            "loss": (),
            "lowest_overlap": (),
            "y": ("sample",),
            "h": ("sample",),
            "eigenvalues": ("rank",),
        }
        return {"trial": Variable(("trial",), np.arange(self.m.size))} | {
            name: Variable(("trial", *dimensions), values, apart=bool(dimensions))
            for name, dimensions in within.items()
            if (values := getattr(self, name)) is not None
        }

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
    """Descend on Σ ℓ(a·w, a·w*) over the sphere |w|² = N, from a random start and on fresh data in each trial.

    It keeps only the end points. `simulate.descend` gives whole runs of any optimizer, also at a much larger N.

    Parameters
    ----------
    N : int
        The size, at least 3.
    alpha : float
        M/N. The number of samples M is rounded.
    a0 : float, optional
        Of the `Loss`. Left out, the loss is the plain one.
    steps : int
        The most that are taken. A trial stops once |m| exceeds 0.9999.
    step : float, optional
        The longest step, 0.03 max(a0, 1)/α unless given. A step that would raise the loss is halved and tried again.
    orthogonal : bool
        Hold w orthogonal to the signal, so that the descent ends in a threshold state.
    hessian : bool
        Also diagonalise the Hessian at the end; with ``steps=0``, at the random start.
    trials : int
        The number of descents.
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
    Descents

    Raises
    ------
    ValueError
        If an argument is out of range or would be ignored, or the run would not fit in memory.

    Examples
    --------
    >>> descend(N=32, alpha=20, trials=2, seed=0).success
    1.0
    """
    orthogonal, hessian = checks.flag("orthogonal", orthogonal), checks.flag("hessian", hessian)
    if not (steps := checks.integer("steps", steps, least=0)) and step is not None:
        raise ValueError("step would be ignored with steps=0; leave it out.")
    N, loss = checks.integer("N", N, least=3), Loss(a0)
    M = round(N * checks.number("alpha", alpha, least=1 / N, most=1e6))
    step = 0.03 * N / M * max(loss.a0 or 1, 1) if step is None else checks.number("step", step, above=0)
    trials, workers = checks.integer("trials", trials, least=1), Workers(n_jobs=n_jobs, store=store, progress=progress)
    require_memory(f"The result of {trials} trials", 32.0 * trials * (M + N + 200), "ask for fewer")
    at_once = require_memory(f"Phase retrieval at N = {N}", dense_size(M, N, hessian), "lower N or alpha")
    seed = checked_seed(seed, store)
    settings: dict[str, Any] = {"N": N, "steps": steps, "step": step, "orthogonal": orthogonal, "seed": seed}
    model = PhaseRetrieval(M / N, a0=a0)
    tasks = [settings | {"model": model, "hessian": hessian, "trial": trial} for trial in range(trials)]
    workers = workers.at_most(at_once)
    results = [outcome.unwrap() for outcome in workers.map(end_point, tasks, label="Phase retrieval")]
    return Descents(alpha=M / N, a0=loss.a0, **settings, **stacked(results))
