"""A long run of an optimizer, read as one of `solve_dmft` is. Its time is the number of the step."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from theory.dmft.collocation.plane import CAUSAL
from theory.dmft.collocation.reading import values_at
from theory.dmft.discrete.solution import LongSolution
from theory.dmft.history import History
from theory.optimizer import Optimizer
from theory.runtime.checks import FloatArray

RINGING = 12.0  # decay times after which the ringing of the momentum, and the memory of the batches, no longer show
LEAST_LAG = 16.0  # steps; stiff modes alternate in sign for about so long


def settling_lag(optimizer: Optimizer) -> float:
    """The number of steps from which the response of a constant optimizer is smooth."""
    keep = optimizer.batches.keep if optimizer.batches and optimizer.batches.kind == "persistent" else 0.0
    return max(RINGING / (1 - max(math.sqrt(optimizer.inertia(0)[0]), keep)), LEAST_LAG)


@dataclass(frozen=True)
class Stepped:
    """It holds between whole steps too, beyond the `settling_lag`."""

    run: LongSolution

    @property
    def history(self) -> History:
        return self.run.history

    @property
    def tol(self) -> float:
        return self.run.tol

    @property
    def t(self) -> FloatArray:
        return np.array([float(self.run.steps)])

    def C(self, t: float, s: float) -> float:
        return float(self.run.C[round(t), round(s)])

    def R(self, t: float, s: FloatArray) -> FloatArray:
        return np.asarray(values_at(self.history.past_of(0).plane, t, t - s, s)[CAUSAL] * self.run.pace)

    def chi(self, t: ArrayLike, s: ArrayLike) -> FloatArray:
        whole, lag = np.rint(t).astype(int), np.subtract(t, s)
        shorter, longer = (self.run.chi[whole, np.maximum(whole - lag.astype(int) - n, 0)] for n in (0, 1))
        return np.asarray(shorter + lag % 1 * (longer - shorter))

    def temperature_at(self, t: float) -> float:
        """That of a bath which would give the same plateau. Batches obey no fluctuation-dissipation theorem."""
        return self._temperature

    def effective_temperature(self, t: float) -> float:
        return self._slope(t, 0.25 * t, 0.75 * t)

    @cached_property
    def _temperature(self) -> float:
        optimizer, t = self.run.optimizer, self.run.steps
        noisy = optimizer.temperature or (optimizer.batches and optimizer.batches.fraction < 1)
        return self._slope(t, t - math.sqrt(t * settling_lag(optimizer)), t) if noisy else 0.0

    def _slope(self, t: float, early: float, late: float) -> float:
        early, late = round(early), round(late)
        return float((self.C(t, late) - self.C(t, early)) / (self.chi(t, early) - self.chi(t, late)))
