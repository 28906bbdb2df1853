"""The exact recursion of an optimizer at finite step.

At N = ∞ a vector is a row of coefficients on (x*, w, ξ₀, ξ₁, …), where w is the random part of the start and ξ_t that
of the force at step t. These are orthogonal, but for the products ⟨ξ_t, ξ_s⟩ that `solve_discrete` gives.
"""

import math

import numpy as np

from theory.dmft.discrete.solution import DiscreteSolution
from theory.model import Model, polynomial
from theory.optimizer import Optimizer, temperatures_of
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError
from theory.runtime.jobs.progress import reporting
from theory.runtime.jobs.threads import one_thread
from theory.step_check import moves

# ⟨x, x⟩ may be this much smaller than the squares that add up to it. Rounding then costs the results about 1e-8.
CANCELLATION = 1e5


class _Coefficients:
    """The space in which the optimizer runs. Its metric grows by a row at each step."""

    def __init__(self, model: Model, optimizer: Optimizer, steps: int) -> None:
        self.model, self.optimizer = model, optimizer
        self.metric, self.y, self.size = np.eye(steps + 2), np.zeros((steps, steps + 2)), 2
        self.last, self.lowered = np.empty(0), np.empty(0)  # the latest vector, and the metric times it

    def _lower(self, u: FloatArray) -> FloatArray:
        if u is not self.last:
            self.last, self.lowered = u, self.metric[: self.size, : self.size] @ u[: self.size]
        return self.lowered

    def dot(self, u: FloatArray, v: FloatArray) -> float:
        return float(self._lower(u) @ v[: self.size])

    def overlap(self, x: FloatArray) -> float:
        return float(x[0])

    def force(self, t: int, y: FloatArray) -> FloatArray:
        n, batches = t + 2, self.optimizer.batches
        self.y[t], lowered = y, self._lower(y)
        overlaps = self.y[: t + 1, :n] @ lowered
        K = batches.kernel(t, np.arange(t + 1)) if batches else 1.0
        self.metric[n, 2 : n + 1] = self.metric[2 : n + 1, n] = K * self.model.Q(overlaps, 1)
        self.metric[n, n] += self.optimizer.noise_at(t) ** 2
        self.lowered, self.size = np.append(lowered, self.metric[n, :n] @ y[:n]), n + 1
        F = np.zeros(y.size)
        F[:n] = ((K * self.model.Q(overlaps, 2))[:t] * y[2:n]) @ self.y[:t, :n]
        F[0] += self.model.P(y[0], 1)
        F[n] = 1
        return F

    def check_rounding(self, t: int, x: FloatArray) -> None:
        """An unstable step amplifies the coefficients of the stiff modes, even once those modes have cancelled out."""
        if x**2 @ self.metric.diagonal() > CANCELLATION * max(self.dot(x, x), 1):
            raise SolverError(
                f"Rounding errors grow from step {t} for {self.model}: the step passes the edge of stability after the "
                "stiff modes have decayed; try a shorter one."
            )

    def batch_noise(self, y: FloatArray) -> float:
        batches = self.optimizer.batches
        return float((1 / batches.fraction - 1) * self.model.Q(self.dot(y, y), 1)) if batches else 0.0


def memory_needed(steps: int) -> float:
    """In bytes."""
    return 80.0 * steps**2


def recursion(
    model: Model, optimizer: Optimizer, m0: float, steps: int, check_step: bool, progress: bool = False
) -> DiscreteSolution:
    """Every step in turn, for a `tabulated` optimizer. The time grows as steps³."""
    space, x, multiplier = _Coefficients(model, optimizer, steps), np.zeros((steps + 1, steps + 2)), np.empty(steps)
    x[0, :2] = m0, math.sqrt(1 - m0**2)
    with one_thread(), reporting("DMFT", progress) as report:
        for t, move in enumerate(moves(model, optimizer, space, x[0], steps=steps, check_step=check_step)):
            space.check_rounding(t, move.x)
            x[t + 1], multiplier[t] = move.x, move.multiplier
            report(((t + 1) / steps) ** 3, f"step {t + 1}")
        lowered = x @ space.metric
        C = lowered @ x.T
        with_y = lowered @ space.y.T if optimizer.nesterov else C[:, :-1]
    # The order-k part of the loss is −P_k(m) − Σ_s G_ts Q_k′(⟨x_t, y_s⟩), and it adds −k times itself to ⟨x, f⟩.
    m, G = x[:, 0].copy(), x[:, 2:]
    parts = {k: polynomial({k: b}, m) for k, b in model.P_terms.items()}
    for k, a in model.Q_terms.items():
        parts[k] = parts.get(k, 0) + np.einsum("ts,ts->t", G, polynomial({k: a}, with_y, 1))
    return DiscreteSolution(
        model=model,
        optimizer=optimizer,
        m0=m0,
        t=optimizer.times(steps),
        m=m,
        energy=-np.sum(list(parts.values()), axis=0),
        mu=temperatures_of(optimizer, steps) + np.sum([k * part for k, part in parts.items()], axis=0),
        C=(C + C.T) / 2,
        chi=np.pad(np.cumsum(G[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1))),
        multiplier=multiplier,
    )
