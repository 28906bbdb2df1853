"""The exact theory of an optimizer at finite step.

At N = ∞ a vector is a row of coefficients on (x*, w, ξ₀, ξ₁, …), where w is the random part of the start and ξ_t that
of the force at step t. These are orthogonal but for ⟨ξ_t, ξ_s⟩ = K_ts Q′(⟨y_t, y_s⟩) + (2T/η) δ_ts, and

    F_t = P′(⟨y_t, x*⟩) x* + ξ_t + Σ_{s<t} K_ts Q″(⟨y_t, y_s⟩) · (coefficient of ξ_s in y_t) · y_s.
"""

import math
from dataclasses import dataclass

import numpy as np

from theory.model import Model, checked_model, polynomial
from theory.optimizer import Optimizer, checked_optimizer
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result
from theory.runtime.jobs.capacity import require_memory
from theory.runtime.jobs.threads import one_thread


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DiscreteSolution(Result):
    """Arrays over the steps 0 to n."""

    model: Model
    optimizer: Optimizer
    m0: float
    t: FloatArray  # step number times step size
    m: FloatArray
    energy: FloatArray  # on the full data
    mu: FloatArray  # T + ⟨x, f⟩ on the full data
    C: FloatArray
    chi: FloatArray  # [t, s]: the response of x_t to a force that is on from step s
    multiplier: FloatArray  # λ_t of the n updates

    def __repr__(self) -> str:
        return (
            f"<Discrete DMFT of {self.model}; after {self.t.size - 1} steps of {self.optimizer.step:g}: "
            f"m = {self.m[-1]:.6g}, energy = {self.energy[-1]:.6g}>"
        )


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

    def force(self, t: int, y: FloatArray) -> FloatArray:
        n, batches = t + 2, self.optimizer.batches
        self.y[t], lowered = y, self._lower(y)
        overlaps = self.y[: t + 1, :n] @ lowered
        K = batches.kernel(t, np.arange(t + 1)) if batches else 1.0
        self.metric[n, 2 : n + 1] = self.metric[2 : n + 1, n] = K * self.model.Q(overlaps, 1)
        self.metric[n, n] += self.optimizer.noise**2
        self.lowered, self.size = np.append(lowered, self.metric[n, :n] @ y[:n]), n + 1
        F = np.zeros(y.size)
        F[:n] = ((K * self.model.Q(overlaps, 2))[:t] * y[2:n]) @ self.y[:t, :n]
        F[0] += self.model.P(y[0], 1)
        F[n] = 1
        return F


def memory_needed(steps: int) -> float:
    """In bytes."""
    return 80.0 * steps**2


def solve_discrete(
    model: Model, optimizer: Optimizer, *, m0: float = 0.0, steps: int, check_step: bool = True
) -> DiscreteSolution:
    """Run the optimizer at N = ∞. There is no error from the step size, and the cost grows as steps³.

    A step past the edge of stability raises SolverError, unless ``check_step`` is False.
    """
    model, optimizer = checked_model(model), checked_optimizer(optimizer)
    m0, steps = checks.number("m0", m0, least=-1, most=1), checks.integer("steps", steps, least=1)
    require_memory(f"steps = {steps}", memory_needed(steps), "take longer steps, or use solve_dmft for long times")
    space, x, multiplier = _Coefficients(model, optimizer, steps), np.zeros((steps + 1, steps + 2)), np.empty(steps)
    x[0, :2] = m0, math.sqrt(1 - m0**2)
    with one_thread():
        for t, move in enumerate(
            optimizer.path(model, x[0], space.force, space.dot, steps=steps, check_step=check_step)
        ):
            x[t + 1], multiplier[t] = move.x, move.multiplier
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
        t=optimizer.step * np.arange(steps + 1, dtype=float),
        m=m,
        energy=-np.sum(list(parts.values()), axis=0),
        mu=optimizer.temperature + np.sum([k * part for k, part in parts.items()], axis=0),
        C=(C + C.T) / 2,
        chi=np.pad(np.cumsum(G[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1))),
        multiplier=multiplier,
    )
