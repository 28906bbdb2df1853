"""Gradient descent on the sphere, from a random start."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from simulate.phase_retrieval.hessian import Law, spectrum
from simulate.phase_retrieval.loss import Loss
from theory.optimizer import Optimizer
from theory.runtime import checks, files
from theory.runtime.capacity import require_memory
from theory.runtime.checks import FloatArray
from theory.runtime.seeds import checked_seed, trial_rng
from theory.runtime.sweeps import Workers, stacked

SUCCESS, DONE = 0.95, 0.9999  # values of |m|: a run has found the signal; it may stop


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Descents(files.Saved):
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
    settings |= {"orthogonal": bool(orthogonal), "seed": checked_seed(seed)}
    tasks = [settings | {"M": M, "loss": loss, "hessian": bool(hessian), "trial": trial} for trial in range(trials)]
    workers = workers.at_most(at_once)
    results = [outcome.unwrap() for outcome in workers.map(_trial, tasks, label="Phase retrieval", kinds={})]
    return Descents(alpha=M / N, a0=loss.a0, **settings, **stacked(results))


def _trial(
    N: int, M: int, loss: Loss, steps: int, step: float, orthogonal: bool, hessian: bool, seed: int, trial: int
) -> dict[str, Any]:
    """The inputs are isotropic, so the signal may lie along the first axis."""
    rng = trial_rng(seed, trial)
    inputs = rng.standard_normal((M, N), np.float32)
    y, w = inputs[:, 0].astype(float), rng.standard_normal(N)
    inputs /= np.float32(math.sqrt(N))
    free = np.append(not orthogonal, np.ones(N - 1))
    w *= free * math.sqrt(N) / np.linalg.norm(w * free)

    def predictions(w: FloatArray) -> FloatArray:
        return np.asarray(inputs @ w.astype(np.float32), dtype=float)

    h, length = predictions(w), step
    cost = loss.value(h, y).mean()
    for t in range(steps):
        if abs(w[0]) > DONE * math.sqrt(N):
            break
        force = -free * (loss.slope(h, y).astype(np.float32) @ inputs)
        while True:
            ahead = Optimizer(length).move(t, w, w, lambda *_, F=force: F, lambda u, v: float(u @ v) / N).x
            ahead_h = predictions(ahead)
            ahead_cost = loss.value(ahead_h, y).mean()
            if ahead_cost <= cost * (1 + 1e-5):  # single precision blurs the loss at a minimum
                break
            length /= 2
        w, h, cost, length = ahead, ahead_h, ahead_cost, min(1.02 * length, step)

    result = {"m": w[0] / math.sqrt(N), "loss": cost, "y": y, "h": h}
    if hessian:
        tangent = np.linalg.qr(w[:, None], mode="complete")[0][:, 1:]
        seen = inputs @ tangent
        values, vectors = np.linalg.eigh((seen.T * loss.curvature(h, y)) @ seen)
        result |= {
            "eigenvalues": values - h @ loss.slope(h, y) / N,
            "lowest_overlap": (tangent[0] @ vectors[:, 0]) ** 2,
        }
    return result
