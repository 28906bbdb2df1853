"""What is done to the model: its start, and its temperature and weights as functions of time."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from scipy.optimize import minimize_scalar

from theory.dmft.collocation import Radau
from theory.model import Model, polynomial
from theory.runtime import checks
from theory.runtime.checks import FloatArray

Schedule: TypeAlias = float | Callable[[float], float]

NUDGE = 1e-13  # a strip reads its schedules this far inside its ends, relative to t, to stay on its side of a jump
MIN_PROBES, MAX_PROBES = 24, 20_000


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """The *controls* are the temperature and then the weights, by rising order."""

    temperature: Schedule
    weights: dict[int, Schedule]
    breakpoints: FloatArray
    start_beta: float  # 1/T₀; 0 is a uniform start

    @classmethod
    def checked(
        cls, model: Model, m0: float, temperature: Any, weights: Any, breakpoints: Any, start_temperature: Any
    ) -> Self:
        weights = {} if weights is None else weights
        if not isinstance(weights, Mapping):
            raise ValueError(f"weights must map orders to functions of time, like {{3: f}}, not {weights!r}.")
        orders = sorted({*model.Q_terms, *model.P_terms})
        for k in weights:
            if k not in orders:
                raise ValueError(f"weights has the order {k!r}, but the model's orders are {orders}.")
        listed = list(breakpoints) if isinstance(breakpoints, Iterable) else [] if breakpoints is None else breakpoints
        start = math.inf if start_temperature is None else start_temperature
        protocol = cls(
            temperature=_schedule("temperature", temperature),
            weights={k: _schedule(f"weights[{k}]", weights[k]) for k in orders if k in weights},
            breakpoints=np.unique(checks.numbers("breakpoints", listed, least=0)),
            start_beta=1 / checks.number("start_temperature", start, above=0, infinite=True),
        )
        if protocol.start_beta:
            if m0:
                raise ValueError(f"start_temperature needs m0 = 0, not {m0:g}: the equilibrium start has no overlap.")
            w = dict(zip(protocol.weights, protocol.sample(np.zeros(1))[1:, 0], strict=True))
            static = static_temperature({k: a * w.get(k, 1) ** 2 for k, a in model.Q_terms.items()})
            if start < static:
                raise ValueError(
                    f"start_temperature must be at least the static transition {static:.6g}, not {start:g}."
                )
        return protocol

    @property
    def constant(self) -> bool:
        return not any(map(callable, [self.temperature, *self.weights.values()]))

    def sample(self, t: FloatArray) -> FloatArray:
        """The controls, as [control, time]."""
        named = {"temperature": self.temperature} | {f"weights[{k}]": w for k, w in self.weights.items()}
        return np.array([_sample(name, schedule, t) for name, schedule in named.items()])

    def within(self, start: float, end: float, x: FloatArray) -> FloatArray:
        """The controls at the places x in [0, 1] of a strip."""
        nudge = min(NUDGE * end, (end - start) / 4)
        return self.sample(np.clip(start + (end - start) * x, start + nudge, end - nudge))

    def misfit(self, start: float, end: float, rule: Radau, micro: float) -> float:
        """How far the controls stray from their polynomials on a strip, probed twice per time ``micro``."""
        if self.constant:
            return 0.0
        x = np.linspace(0, 1, int(np.clip(2 * (end - start) / micro, MIN_PROBES, MAX_PROBES)))
        at_nodes, probed = self.within(start, end, rule.nodes), self.within(start, end, x)
        return float((abs(at_nodes @ rule.basis(x).T - probed) / np.maximum(at_nodes.max(axis=1), 1)[:, None]).max())

    def find_break(self, start: float, end: float, rule: Radau, micro: float) -> float | None:
        """The time of a jump or a kink inside a strip, by closing in on the misfit; None if it is smooth there."""
        low, width = start, end - start
        while width > NUDGE * max(low, micro) / 4:
            lows = low + width * np.array([0, 0.25, 0.5])
            misfits = [self.misfit(edge, edge + width / 2, rule, micro) for edge in lows]
            if max(misfits) < 1e-12:
                break
            low, width = lows[np.argmax(misfits)], width / 2
        return float(low + width / 2) if width < 1e-3 * micro and low > start else None


def _schedule(name: str, value: Any) -> Schedule:
    return value if callable(value) else checks.number(name, value, least=0)


def _sample(name: str, schedule: Schedule, t: FloatArray) -> FloatArray:
    if not callable(schedule):
        return np.full(t.size, schedule)
    values = [schedule(time) for time in t.tolist()]
    try:
        return checks.numbers(name, values, least=0).reshape(t.size)
    except ValueError:  # once more, to name the time
        return np.array([checks.number(f"{name} at t = {s:.6g}", v, least=0) for s, v in zip(t, values, strict=True)])


def static_temperature(Q_terms: Mapping[int, float]) -> float:
    """The temperature below which equilibrium is a glass: the largest T with Q(q)/T² + q + ln(1 − q) ≥ 0 at a q > 0.

    >>> round(static_temperature({3: 0.5}), 3)
    0.586
    """

    def squared(q: Any) -> Any:
        return polynomial(Q_terms, q) / -(q + np.log1p(-q))

    q = -np.expm1(-np.geomspace(1e-4, 20, 400))
    best = np.clip(np.argmax(squared(q)), 1, q.size - 2)
    peak = minimize_scalar(lambda x: -squared(x), bounds=(q[best - 1], q[best + 1]), options={"xatol": 1e-10})
    return math.sqrt(max(-peak.fun, 2 * Q_terms.get(2, 0.0)))
