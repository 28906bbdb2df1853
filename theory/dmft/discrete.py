"""The exact theory of an optimizer at finite step.

At N = ∞ a vector is a row of coefficients on (x*, w, ξ₀, ξ₁, …), where w is the random part of the start and ξ_t that
of the force at step t. These are orthogonal, but for the products ⟨ξ_t, ξ_s⟩ that `solve_discrete` gives.
"""

import math
from dataclasses import dataclass

import numpy as np

from theory.model import Model, checked_model, polynomial
from theory.optimizer import Optimizer, checked_optimizer, cosine_of, schedules_of, tabulated, temperatures_of
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError
from theory.runtime.io.result import Result, Variable
from theory.runtime.jobs.capacity import require_memory
from theory.runtime.jobs.threads import one_thread
from theory.step_check import moves

# ⟨x, x⟩ may be this much smaller than the squares that add up to it. Rounding then costs the results about 1e-8.
CANCELLATION = 1e5


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DiscreteSolution(Result):
    """An optimizer's run at N = ∞, over the steps 0 to n. `solve_discrete` returns it.

    Attributes
    ----------
    model : Model
        The law of the landscape.
    optimizer : Optimizer
        The update rule, with the values of any schedule in place of its function.
    m0 : float
        The overlap of the start.
    t : array (n + 1,)
        The sum of the steps so far.
    m : array (n + 1,)
        The overlap ⟨x, x*⟩. Under the soft constraint it may exceed 1; `cosine` is the measure of recovery.
    energy, mu : array (n + 1,)
        H/N and T_t + ⟨x, f⟩, both on the full data.
    C : array (n + 1, n + 1)
        ⟨x_t, x_s⟩.
    chi : array (n + 1, n + 1)
        At [t, s], the response of x_t to a force that is on from step s.
    multiplier : array (n,)
        λ_t of each update. In a table it is NaN at the last time, which has no update.

    Examples
    --------
    >>> import theory
    >>> run = solve_discrete(theory.MixedSpin({2: 0.5}), Optimizer(0.25), steps=1)
    >>> float(run.to_xarray()["C"].sel(t=0.25, s=0) ** -2)  # Z² = 1 + η² Q′(1)
    1.0625
    """

    model: Model
    optimizer: Optimizer
    m0: float
    t: FloatArray
    m: FloatArray
    energy: FloatArray
    mu: FloatArray
    C: FloatArray
    chi: FloatArray
    multiplier: FloatArray

    @property
    def cosine(self) -> FloatArray:
        """m/√C(t, t), the cosine of the angle to the signal. On the sphere it is m."""
        return cosine_of(self.m, self.C.diagonal())

    def _variables(self) -> dict[str, Variable]:
        series = {name: getattr(self, name) for name in ("t", "m", "cosine", "energy", "mu")}
        series |= schedules_of(self.optimizer, self.t.size - 1)
        return {name: Variable(("t",), values) for name, values in series.items()} | {
            "multiplier": Variable(("t",), np.append(self.multiplier, np.nan)),
            "s": Variable(("s",), self.t),
            "C": Variable(("t", "s"), self.C, apart=True),
            "chi": Variable(("t", "s"), self.chi, apart=True),
        }

    def __repr__(self) -> str:
        length = f"to t = {self.t[-1]:g}" if callable(self.optimizer.step) else f"of {self.optimizer.step:g}"
        return (
            f"<Discrete DMFT of {self.model}; after {self.t.size - 1} steps {length}: "
            f"m = {self.m[-1]:.6g}, cosine = {self.cosine[-1]:.6g}, energy = {self.energy[-1]:.6g}>"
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


def solve_discrete(
    model: Model, optimizer: Optimizer, *, m0: float = 0.0, steps: int, check_step: bool = True
) -> DiscreteSolution:
    """Run an optimizer at N = ∞, exactly at any step size.

    It follows the rule of `Optimizer`, with K from `Batches.kernel` and G_ts the response of y_t to ξ_s::

        F_t = P′(⟨y_t, x*⟩) x* + ξ_t + Σ_{s<t} K_ts Q″(⟨y_t, y_s⟩) G_ts y_s
        ⟨ξ_t, ξ_s⟩ = K_ts Q′(⟨y_t, y_s⟩) + (2T_t/η_t) δ_ts

    This holds for a start that knows nothing of the noise.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        The law of the landscape.
    optimizer : Optimizer
        The update rule.
    m0 : float
        The signed overlap of the start, from −1 to 1.
    steps : int
        The time grows as steps³, and the memory as steps².
    check_step : bool
        False allows a step past the edge of stability, and gives the oscillation itself.

    Returns
    -------
    DiscreteSolution

    Raises
    ------
    ValueError
        If an argument is out of range, or the result would not fit in memory.
    SolverError
        If the descent diverges, or if it oscillates and ``check_step`` is on.

    Examples
    --------
    Descent on a matrix alone ends at its top eigenvector, where m² = 1 − Δ₂.

    >>> import theory
    >>> model = theory.SpikedMatrixTensor(3, delta2=0.25, deltap=math.inf)
    >>> round(float(solve_discrete(model, Optimizer(0.1), m0=0.3, steps=200).m[-1] ** 2), 6)
    0.75
    """
    model, optimizer = checked_model(model, field=True), checked_optimizer(optimizer)
    m0, steps = checks.number("m0", m0, least=-1, most=1), checks.integer("steps", steps, least=1)
    check_step = checks.flag("check_step", check_step)
    require_memory(f"steps = {steps}", memory_needed(steps), "take longer steps, or use solve_dmft for long times")
    optimizer = tabulated(optimizer, steps)
    space, x, multiplier = _Coefficients(model, optimizer, steps), np.zeros((steps + 1, steps + 2)), np.empty(steps)
    x[0, :2] = m0, math.sqrt(1 - m0**2)
    with one_thread():
        for t, move in enumerate(moves(model, optimizer, space, x[0], steps=steps, check_step=check_step)):
            space.check_rounding(t, move.x)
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
        t=optimizer.times(steps),
        m=m,
        energy=-np.sum(list(parts.values()), axis=0),
        mu=temperatures_of(optimizer, steps) + np.sum([k * part for k, part in parts.items()], axis=0),
        C=(C + C.T) / 2,
        chi=np.pad(np.cumsum(G[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1))),
        multiplier=multiplier,
    )
