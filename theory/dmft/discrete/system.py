"""The rule of an `Optimizer` in the form that the collocation solves, on a lattice.

Row t + 1 belongs to the step t. There U is (⟨x_{t+1}, y_s⟩, the response of x_{t+1} to ξ_s), so that DU and D²U are the
same for x_t and x_{t−1}, and the fields of the plane are those of y_t. Forces are multiplied by the *pace*, the time
that a step stands for, so that the response is of order 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import override

import numpy as np

from theory.dmft import equations
from theory.dmft.collocation.dual import Dual, Value
from theory.dmft.collocation.newton.second_order import Powers, Projection, SecondOrder
from theory.dmft.collocation.plane import CAUSAL, Plane
from theory.dmft.collocation.strip import Integrals, Strip
from theory.dmft.history import History
from theory.dmft.protocol import Probes, Protocol
from theory.dmft.second_order import Signed
from theory.model import Model
from theory.optimizer import Optimizer
from theory.runtime.checks import FloatArray

CONTROLS = "temperature", "step", "momentum"
DIAGONALS = ((1.0, 0.0),) * 3  # of the start, x_0 = x_{−1} = y_0
OWN_AT_START = 1.0, 1.0, 0.0  # see `Recursion`


@dataclass(frozen=True, kw_only=True)
class Steps(Protocol):
    """``table`` has the CONTROLS at each step, or once for all."""

    optimizer: Optimizer
    pace: float
    table: FloatArray

    @property
    @override
    def constant(self) -> bool:
        return len(self.table.T) == 1

    @override
    def batch_factor(self, lag: FloatArray) -> FloatArray | float:
        return self.optimizer.batches.kernel(1, lag) if self.optimizer.batches else 1.0

    @override
    def within(self, start: float, end: float, x: FloatArray) -> FloatArray:
        return np.asarray(self.table.take(np.rint(start + (end - start) * x).astype(int) - 1, axis=1, mode="clip"))


@dataclass(frozen=True, kw_only=True)
class StepProbes(Probes):
    """Every step is looked at, and exact strips pass any jump."""

    plane: Plane

    @override
    def misfit(self, start: float, end: float) -> float:
        if self.protocol.constant:
            return 0.0
        rule, x = self.plane.time_rule(end - start), np.arange(1, end - start + 1) / (end - start)
        series, values = (
            rule.legendre @ self.protocol.within(start, end, rule.nodes).T,
            self.protocol.within(start, end, x),
        )
        gap = abs(np.polynomial.legendre.legval(2 * x - 1, series) - values).max(axis=1)
        return float((gap / np.maximum(values.max(axis=1), self.units[1:])).max())

    @override
    def jumps_at(self, t: float, before: FloatArray, room: float, tol: float) -> bool:
        return False


class Recursion(Signed):
    """Its own functions are the *size*, ⟨x_{t+1}, x_t⟩, and a record of λ. The size is Z on the sphere, and
    ⟨x_{t+1}, x_{t+1}⟩ under the soft constraint."""

    def __init__(self, model: Model, protocol: Steps, strip: Strip, history: History, *, sign: float) -> None:
        super().__init__(model, protocol, strip, history, sign=sign)
        optimizer, pace, (temperature, step, self.beta) = (
            protocol.optimizer,
            protocol.pace,
            history.controls[-1, ..., None],
        )
        self.constraint, self.stiffness, self.step = optimizer.constraint, optimizer.stiffness * pace, step / pace
        self.noise, self.on_diagonal = 2 * temperature * pace / self.step, np.arange(strip.F.shape[2]) == 0
        self.gamma = self.beta * optimizer.nesterov
        self.seen = np.array([0 * self.gamma, 1 + self.gamma, -self.gamma])[..., 0]
        self.weights = [strip.micro / self.step.mean()] * 2 + [strip.micro]
        self.length = float(strip.F_start[0, 0])  # a value close to ⟨y, y⟩

    # Each right-hand side has the multiplier ⟨y, F⟩/length, whose integrals nearly cancel its own. `left` undoes that.
    @override
    def symmetric(self, multiplier: Dual, integrals: Integrals) -> Value:
        return super().symmetric(multiplier / self.length, integrals)

    @override
    def causal(self, multiplier: Dual, integrals: Integrals) -> Value:
        return super().causal(multiplier / self.length, integrals) + self.on_diagonal

    @override
    def amplitude(self, multiplier: Dual, integrals: Integrals) -> Value | None:
        return super().amplitude(multiplier / self.length, integrals)

    @override
    def kernels(self) -> tuple[Value, Value]:
        Sigma, D = super().kernels()
        return Sigma, D + self.noise * self.on_diagonal

    def edges(self, own: Sequence[Powers]) -> Sequence[Sequence[Value]]:
        return [(with_y, 0.0) for with_y in self._with_y(own)]

    def left(self, multiplier: Dual, own: Sequence[Powers]) -> Powers:
        return self._rule(own, self._multiplier(multiplier, own) - multiplier / self.length)

    def conditions(self, multiplier: Dual, own: Sequence[Powers], rows: Sequence[Projection]) -> Sequence[Value]:
        """The rule, multiplied by each of x_{t+1}, x_t and x_{t−1}. The last gives ⟨x_{t+1}, x_{t−1}⟩."""
        (next_next, now_now, last_last), (next_now, now_last, _) = self._lengths(own), own[1]
        constraint, (on_next, on_now, on_last) = self._multiplier(multiplier, own), map(self.force_on, rows)
        of_next, of_now, of_last = self._rule(own, constraint)
        next_last = (on_last - of_now * now_last - of_last * last_last) / of_next
        return [
            of_next * next_next + of_now * next_now + of_last * next_last - on_next,
            of_next * next_now + of_now * now_now + of_last * now_last - on_now,
            own[2][0] - constraint,
        ]

    def observed(self, solved: SecondOrder) -> tuple[FloatArray, FloatArray]:
        """⟨x, f⟩ and the energy at x_{t+1}, on the full data."""
        U, m = solved.powers[0, :, 1:], solved.series[0, 0, 1:, None] * self.unit * abs(self.sign)
        at, G = self.solved()._replace(C=U[0], m=m), self.strip.memory.weighted(U)[CAUSAL]
        radial = at.P(m, 1)[:, 0] * m[:, 0] + np.vecdot(G, at.Q(at.C, 1) + at.C * at.Q(at.C, 2))
        return radial, equations.energy(at, np.vecdot(G, equations.energy_kernel(at))[:, None])[:, 0]

    def _rule(self, own: Sequence[Powers], multiplier: Value) -> Powers:
        """The shares of x_{t+1}, x_t and x_{t−1} in F = [Z x_{t+1} − x_t − β (x_t − x_{t−1})]/η + λ y."""
        shrink, beta, gamma = 1.0 if self.constraint == "soft" else own[0][0], self.beta, self.gamma
        return (
            shrink / self.step,
            multiplier * (1 + gamma) - (1 + beta) / self.step,
            beta / self.step - multiplier * gamma,
        )

    def _multiplier(self, y_F: Dual, own: Sequence[Powers]) -> Value:
        now, last = self._with_y(own)
        length = now + self.gamma * (now - last)
        return {"tangent": y_F / length, "plain": 0.0, "soft": self.stiffness * (length - 1)}[self.constraint]

    def _lengths(self, own: Sequence[Powers]) -> Powers:
        return own[0] if self.constraint == "soft" else (1.0, 1.0, 1.0)

    def _with_y(self, own: Sequence[Powers]) -> tuple[Value, Value]:
        """⟨x_t, y_t⟩ and ⟨x_{t−1}, y_t⟩."""
        (_, now_now, last_last), now_last = self._lengths(own), own[1][1]
        return now_now + self.gamma * (now_now - now_last), now_last + self.gamma * (now_last - last_last)
