"""What every experiment shares: one run for a list of tolerances, and many trials of it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from simulate.halting.statistics.result import HaltingTimes
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.jobs.capacity import require_memory
from theory.runtime.jobs.workers import Workers
from theory.runtime.seeds import checked_seed, trial_rng

SMALLEST_EPS = 1e-100  # squared norms must not underflow
MAX_TRIALS = 10**7
PIECE = 0.25  # seconds, roughly: of a block of trials, and of a stretch of compiled code that Ctrl-C must wait for


class Run(Protocol):
    """An algorithm on one problem, part of the way through."""

    def advance(self, eps: float, steps: int) -> tuple[int, float]:
        """Update until the criterion is below eps, at most ``steps`` times.

        Returns the number of updates and the criterion, which is NaN if the run cannot go on.
        """

    def accuracy(self) -> float: ...


@dataclass(frozen=True)
class Limits:
    eps: FloatArray  # one-dimensional
    max_steps: int
    stride: int


def first_passages(run: Run, limits: Limits) -> FloatArray:
    """Two rows: the halting time and the accuracy for each tolerance."""
    found, t = np.full((2, limits.eps.size), np.nan), 0
    for n in np.argsort(-limits.eps):
        eps = float(limits.eps[n])
        while True:
            made, criterion = run.advance(eps, min(limits.stride, limits.max_steps - t))
            t += made
            if criterion < eps:
                break
            if t >= limits.max_steps or math.isnan(criterion):
                return found
        found[:, n] = t, run.accuracy()
    return found


def matching_eps(gradient: float, stop: str, step: float) -> float:
    """The tolerance on the gradient, or else on the change of the loss in a small step, at a gradient of this norm."""
    return gradient if stop == "gradient" else float(f"{step * gradient**2:.6g}")


type Trial = Callable[..., FloatArray]  # of (rng, limits, **settings), with the rows of first_passages


@dataclass(frozen=True, kw_only=True)
class Experiment:
    name: str
    label: str
    accuracy_name: str
    trial: Trial
    settings: Mapping[str, Any]
    max_steps: int  # by default
    step_seconds: float  # rough costs, which only size the pieces
    trial_seconds: float
    memory: float = 0.0  # bytes for one trial

    def run(self, eps: Any, trials: Any, seed: Any, max_steps: Any, workers: Workers) -> HaltingTimes:
        tolerances = checks.numbers("eps", eps, least=SMALLEST_EPS)
        if tolerances.ndim > 1 or not tolerances.size:
            raise ValueError(f"eps must be a number or a list of numbers, not {eps!r}.")
        trials, seed = checks.integer("trials", trials, least=1, most=MAX_TRIALS), checked_seed(seed, workers.store)
        steps = checks.integer("max_steps", self.max_steps if max_steps is None else max_steps, least=1, most=10**12)
        require_memory(f"The result of {trials} trials", 64.0 * trials * tolerances.size, "ask for fewer")
        at_once = require_memory(f"One trial of {self.name} at this size", self.memory, "lower the size")
        limits = Limits(tolerances.ravel(), steps, math.ceil(PIECE / self.step_seconds))
        # The blocks do not depend on the workers, so that a store serves any number of them.
        size = max(1, min(math.floor(PIECE / self.trial_seconds), 250))
        shared = {"settings": self.settings, "limits": limits, "seed": seed}
        tasks = [shared | {"first": n, "last": min(n + size, trials)} for n in range(0, trials, size)]
        label = f"{self.name}, {self.label}"
        blocks = workers.at_most(at_once).map(partial(_block, self.trial), tasks, label=label)
        times, accuracy = np.concatenate([block.unwrap() for block in blocks], 1).reshape(2, trials, *tolerances.shape)
        return HaltingTimes(
            experiment=self.name,
            label=self.label,
            times=times,
            accuracy=accuracy,
            accuracy_name=self.accuracy_name,
            eps=tolerances if tolerances.ndim else float(tolerances),
            seed=seed,
            settings={**self.settings, "max_steps": steps},
        )


def _block(trial: Trial, settings: Mapping[str, Any], limits: Limits, seed: int, first: int, last: int) -> FloatArray:
    return np.stack([trial(trial_rng(seed, n), limits, **settings) for n in range(first, last)], 1)
