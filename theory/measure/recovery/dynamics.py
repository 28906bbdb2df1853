"""Flows and optimizers behind one face. Time is counted in *ticks*: t itself for a flow, and steps for an optimizer."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from theory.dmft.discrete.solve import solve_discrete
from theory.dmft.solve import solve_dmft, time_scale
from theory.model import MixedSpin, Model
from theory.optimizer import Optimizer
from theory.runtime.checks import FloatArray

SEED, FELT = 1e-300, 1e-10  # an optimizer's overlap grows as an infinitesimal one from the first until the second
ROUGH, PRECISE = 1e-3, 1e-7  # the tolerances of the runs for a chance, and for the spread


def slope(model: Model) -> float:
    """λ = P″(0)."""
    return float(model.P(0.0, 2))


def linearised(model: Model) -> Model:
    return MixedSpin(model.Q_terms, {2: slope(model) / 2})


@dataclass(frozen=True)
class Flow:
    """Langevin dynamics. C and R are those of the run at m = 0."""

    model: Model
    temperature: float
    end: float
    run: Any

    grain = 0  # the distance between ticks
    every_step = False

    @classmethod
    def solved(cls, model: Model, temperature: float, end: float, *, precise: bool) -> Flow:
        """Only a precise one knows `log_growth`."""
        tol = PRECISE if precise else ROUGH
        run = solve_dmft(model, temperature=temperature, t_max=end, infinitesimal=precise, tol=tol)
        return cls(model, temperature, end, run)

    @property
    def shortest(self) -> float:
        return time_scale(self.model.Q_terms, linearised(self.model).P_terms, self.temperature)

    def time(self, ticks: FloatArray) -> FloatArray:
        return ticks

    def C(self, t: Any, s: Any) -> FloatArray:
        return np.asarray(self.run.C(t, s))

    def R(self, t: Any, s: Any) -> FloatArray:
        return np.asarray(self.run.R(t, s))

    def chi(self, t: Any, s: Any) -> FloatArray:
        return np.asarray(self.run.chi(t, s))

    def log_growth(self, t: Any) -> FloatArray:
        return np.asarray(self.run.log_growth(np.minimum(t, self.run.growth_known_until)))

    def rule(self, edges: FloatArray, order: int) -> tuple[FloatArray, FloatArray]:
        """Nodes and weights for ∫ds, as [..., panel, node]."""
        (x, w), widths = _gauss(order), np.diff(edges)[..., None]
        return edges[..., :-1, None] + widths * x, widths * w

    def times_to(self, levels: FloatArray, m0: float, end: float) -> list[float]:
        run = solve_dmft(self.model, temperature=self.temperature, m0=m0, t_max=end, stop_at_m=max(levels), tol=ROUGH)
        return [run.time_to(level) for level in levels]


@dataclass(frozen=True)
class Steps:
    """An optimizer. The signal pulls on y = x + γ (x − x_previous), so C and R are those of y unless ``of_x``."""

    model: Model
    optimizer: Optimizer
    end: int
    run: Any
    gamma: FloatArray

    grain = 1
    shortest = 1.0

    @classmethod
    def solved(cls, model: Model, optimizer: Optimizer, end: int, *, precise: bool) -> Steps:
        """Only a precise one knows `log_growth`."""
        run = solve_discrete(
            linearised(model), optimizer, m0=SEED * precise, steps=end, tol=PRECISE if precise else ROUGH
        )
        gamma = [optimizer.inertia(t)[1] for t in range(1, end)] if optimizer.nesterov else np.zeros(end - 1)
        return cls(model, optimizer, end, run, np.concatenate([[0], gamma, [0]]))

    @property
    def every_step(self) -> bool:
        """Whether the run took each step in turn. It may then be rough, so no sum may leave a step out."""
        return isinstance(self.run.C, np.ndarray)

    def time(self, ticks: FloatArray) -> FloatArray:
        return np.asarray(self.run.t[ticks.astype(int)])

    def _ahead(self, of_x: Any, t: Any, last: int) -> FloatArray:
        """From a function of x_t to that of y_t. At the step ``last`` it stays that of x."""
        t = np.asarray(t).astype(int)
        now = of_x(t)
        if not self.optimizer.nesterov:
            return np.asarray(now)
        return np.asarray(now + self.gamma[t] * (t != last) * (now - of_x(np.maximum(t - 1, 0))))

    def C(self, t: Any, s: Any, of_x: int = -1) -> FloatArray:
        return self._ahead(lambda t: self._ahead(lambda s: self.run.C[t, s], s, of_x), t, of_x)

    def R(self, t: Any, s: Any, of_x: int = -1) -> FloatArray:
        return self.chi(t, s, of_x) - self.chi(t, np.minimum(s + 1, self.end), of_x)

    def chi(self, t: Any, s: Any, of_x: int = -1) -> FloatArray:
        return self._ahead(lambda t: self.run.chi[t, np.minimum(s, t).astype(int)], t, of_x)

    def log_growth(self, t: Any) -> FloatArray:
        """Infinite once the overlap is felt, which takes a growth of 1e290."""
        m, t = abs(self.run.m), np.asarray(t).astype(int)
        felt = np.argmax(m > FELT) or m.size
        return np.where(t < felt, np.log(np.maximum(m[t], math.ulp(0))) - math.log(SEED), np.inf)

    def rule(self, edges: FloatArray, order: int) -> tuple[FloatArray, FloatArray]:
        """Nodes and weights for the sum over the steps a ≤ s < b of each panel, as [..., panel, node]."""
        widths, which = np.unique(np.diff(edges).astype(int), return_inverse=True)
        order = int(widths.max()) if self.every_step else order
        x, w = np.array([_lattice(int(width), order) for width in widths]).swapaxes(0, 1)
        return edges[..., :-1, None] + x[which], w[which]

    def times_to(self, levels: FloatArray, m0: float, end: float) -> list[float]:
        m = abs(solve_discrete(self.model, self.optimizer, m0=m0, steps=math.ceil(end), tol=ROUGH).cosine)
        return [_step_at(m, level) for level in levels]


type Dynamics = Flow | Steps


def _step_at(m: FloatArray, level: float) -> float:
    if not (n := int(np.argmax(m >= level))):
        return 0.0 if m[0] >= level else math.inf
    return float(n - (m[n] - level) / (m[n] - m[n - 1]))


def doublings(dynamics: Dynamics, span: float, ratio: float = 2.0) -> FloatArray:
    """Distances from 0 to past ``span`` that grow geometrically. R and C are smooth between them."""
    count = math.ceil(math.log1p(span / dynamics.shortest) / math.log(ratio)) + 1
    return on_ticks(dynamics, dynamics.shortest * (ratio ** np.arange(count) - 1))


def on_ticks(dynamics: Dynamics, t: FloatArray) -> FloatArray:
    return np.rint(t) if dynamics.grain else t


@cache
def _gauss(order: int) -> tuple[FloatArray, FloatArray]:
    x, w = legendre.leggauss(order)
    return (x + 1) / 2, w / 2


@cache
def _lattice(width: int, order: int) -> tuple[Any, Any]:
    """Whole numbers near the Gauss points, weighted to sum polynomials exactly. Spare nodes have no weight."""
    n = np.arange(order)
    if width <= order:
        return np.minimum(n, max(width - 1, 0)) + 0.0, (n < width) + 0.0
    x = n + np.rint(_gauss(order)[0] * (width - order))

    def powers(x: Any) -> FloatArray:
        return np.asarray(legendre.legvander((2 * x + 1) / width - 1, order - 1))

    return x, np.linalg.solve(powers(x).T, powers(np.arange(width) + 0.0).sum(axis=0))
