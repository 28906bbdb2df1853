"""What is done to the model: its start, and its temperature and weights as functions of time."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from theory.dmft.collocation.radau import Radau
from theory.model import MixedSpin, Model, SpikedMatrixTensor, annealed_down_to, orders
from theory.runtime import checks
from theory.runtime.checks import FloatArray

type Schedule = float | Callable[[float], float]

NUDGE = 1e-13  # a strip reads its schedules this far inside its ends, relative to t, to stay on its side of a jump
PROBES_PER_MICRO = 2  # probes to the shortest time scale
FEWEST, BATCH = 24, 20_000  # probes in one look at a stretch of time
MAX_PROBES = 3e7  # in a run; a plain function takes a few seconds for so many
NEAREST = 1e-4  # in shortest time scales: how closely a jump or a kink must be placed
BUMP = 8  # the order of the differences that show a jump or a kink
SINGULAR = 1e-11  # of t: a strip this short passes, since no polynomial follows a start such as t^0.1


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """The *controls* are the temperature and then the weights, by rising order."""

    temperature: Schedule
    weights: dict[int, Schedule]
    breakpoints: FloatArray
    vouched: bool  # the caller has given breakpoints, if only an empty list of them
    start_beta: float  # 1/T₀; 0 is a uniform start
    mass: float = 0.0
    batch_fraction: float = 1.0
    persistence: float = 1.0

    @classmethod
    def checked(
        cls, model: Model, temperature: Any, weights: Any, breakpoints: Any, start_temperature: Any, **optimizer: Any
    ) -> Self:
        weights = {} if weights is None else weights
        if not isinstance(weights, Mapping):
            raise ValueError(f"weights must map orders to functions of time, like {{3: f}}, not {weights!r}.")
        for k in weights:
            if k not in orders(model):
                raise ValueError(f"weights has the order {k!r}, but the model's orders are {orders(model)}.")
        listed = list(breakpoints) if np.iterable(breakpoints) else [] if breakpoints is None else breakpoints
        start = math.inf if start_temperature is None else start_temperature
        protocol = cls(
            temperature=_schedule("temperature", temperature),
            weights={k: _schedule(f"weights[{k}]", weights[k]) for k in orders(model) if k in weights},
            breakpoints=np.unique(checks.numbers("breakpoints", listed, least=0)),
            vouched=breakpoints is not None,
            start_beta=1 / checks.number("start_temperature", start, above=0, infinite=True),
            **_checked_optimizer(**optimizer),
        )
        if protocol.start_beta:
            w = dict(zip(protocol.weights, protocol.sample(np.zeros(1))[1:, 0], strict=True))
            terms = {k: a * w.get(k, 1) ** 2 for k, a in model.Q_terms.items()}
            static = annealed_down_to(MixedSpin(terms)) if any(terms.values()) else 0.0
            if start < static:
                raise ValueError(
                    f"start_temperature must be at least the static transition {static:.6g}, not {start:g}."
                )
        return protocol

    @property
    def constant(self) -> bool:
        return not any(map(callable, [self.temperature, *self.weights.values()]))

    @property
    def opaque(self) -> bool:
        """Whether some schedule is the user's, and so could do anything between two probes."""
        return any(callable(x) and not isinstance(x, _Annealing) for x in (self.temperature, *self.weights.values()))

    @property
    def finest(self) -> float:
        """The shortest time scale that is not the model's own."""
        return min(self.mass or math.inf, self.persistence if self.batch_fraction < 1 else math.inf)

    def batch_factor(self, lag: FloatArray) -> FloatArray | float:
        """K = 1 + (1/b − 1) exp(−lag/persistence)."""
        return 1 + (1 / self.batch_fraction - 1) * np.exp(-lag / self.persistence) if self.batch_fraction < 1 else 1.0

    def sample(self, t: FloatArray) -> FloatArray:
        """The controls, as [control, time]."""
        named = {"temperature": self.temperature} | {f"weights[{k}]": w for k, w in self.weights.items()}
        return np.array([_sample(name, schedule, t) for name, schedule in named.items()])

    def within(self, start: float, end: float, x: FloatArray) -> FloatArray:
        """The controls at the places x in [0, 1] of a strip."""
        return self.sample(np.clip(start + (end - start) * x, *_inside(start, end)))


@dataclass(frozen=True, kw_only=True)
class Probes:
    """Looks at the schedules between a strip's nodes, so that no jump, kink or pulse is stepped over."""

    protocol: Protocol
    rule: Radau
    micro: float
    units: FloatArray  # for each control, the size below which its errors count as absolute
    thorough: bool  # whether a long strip gets more than one look

    def is_singular(self, start: float, end: float) -> bool:
        return end - start < SINGULAR * max(start, self.micro)

    def misfit(self, start: float, end: float) -> float:
        """How far the controls stray from their polynomials on a strip, in one look."""
        return 0.0 if self.protocol.constant else self._misfit(*_inside(start, end))

    def first_hidden(self, start: float, end: float, tol: float) -> tuple[float, float] | None:
        """The first stretch of a strip with a misfit above ``tol``, among probes too many for one look."""
        low, high = _inside(start, end)
        looks = int(np.ceil(PROBES_PER_MICRO * (high - low) / self.micro / BATCH))
        if not self.thorough or looks < 2:
            return None
        for near, far in pairwise(np.linspace(0, 1, looks + 1)):
            if self._gap(low, high, np.linspace(near, far, BATCH)) > tol:
                return start + (end - start) * near, start + (end - start) * far
        return None

    def find_break(self, start: float, end: float) -> float | None:
        """The time of a jump or a kink inside a strip, by closing in on it; None if it is smooth there."""
        low, high = first, _ = _inside(start, end)
        while high - low > NUDGE * max(low, self.micro) / 8:
            times = np.linspace(low, high, 2 * FEWEST + 1)
            values = self.protocol.sample(times)
            bumps = self._relative(abs(np.diff(values, BUMP)) / math.comb(BUMP, BUMP // 2), values, low, high)
            if bumps.max() < 1e-13:
                break
            low, high = times[bumps.argmax() :: BUMP][:2]
        if high - low > NEAREST * self.micro or low == first:
            return None
        # The shortest decimal in the bracket is most likely the time that the user wrote.
        return next(t for digits in range(17) if low <= (t := float(f"{(low + high) / 2:.{digits}e}")) <= high)

    def jumps_at(self, t: float, before: FloatArray, room: float, tol: float) -> bool:
        """Whether the controls jump or bend just where a strip has ended. They may be read within ``room`` of it."""
        if self.protocol.constant or t in self.protocol.breakpoints:
            return t in self.protocol.breakpoints
        after = self.protocol.within(t, t + self.micro, np.zeros(1))[:, 0]
        if not np.allclose(after / self.units, before / self.units, 1e-8, 1e-8):
            return True
        near = min(room, self.micro) / 10
        found = self.find_break(t - near, t + near) if self.misfit(t - near, t + near) > tol else None
        return found is not None and abs(found - t) < NEAREST * self.micro

    def _misfit(self, low: float, high: float) -> float:
        count = np.clip(PROBES_PER_MICRO * (high - low) / self.micro, FEWEST, BATCH)
        return self._gap(low, high, np.linspace(0, 1, int(count)))

    def _gap(self, low: float, high: float, x: FloatArray) -> float:
        """At the places x of the stretch from low to high."""
        at_nodes, probed = (
            self.protocol.sample(np.minimum(low + (high - low) * at, high)) for at in (self.rule.nodes, x)
        )
        gap = abs(at_nodes @ self.rule.basis(x).T - probed)
        return float(self._relative(gap, probed, low, high).max())

    def _relative(self, gaps: FloatArray, values: FloatArray, low: float, high: float) -> FloatArray:
        """The largest over the controls, less what the rounding of t explains."""
        rounding = 8 * np.spacing(high) * np.ptp(values, axis=1) / max(high - low, np.spacing(high))
        return np.asarray(((gaps.T - rounding) / np.maximum(values.max(axis=1), self.units)).max(axis=1))


def _inside(start: float, end: float) -> tuple[float, float]:
    nudge = min(NUDGE * end, (end - start) / 4)
    return start + nudge, end - nudge


def tensor_annealing(model: SpikedMatrixTensor, *, strength: float, tau: float) -> dict[int, Schedule]:
    """``weights`` that turn the tensor on slowly, as if its noise were Δₚ + strength · e^(−t/τ).

    The weight is w_p(t) = 1/(1 + (strength/Δₚ) e^(−t/τ)).

    Parameters
    ----------
    model : SpikedMatrixTensor
        It must have a tensor, that is a finite Δₚ.
    strength : float
        The extra noise at t = 0, at least 0.
    tau : float
        The time τ over which it fades, above 0.

    Returns
    -------
    dict
        ``{p: w_p}``, for the keyword ``weights`` of `solve_dmft`.

    Raises
    ------
    ValueError
        If the model has no tensor, or a number is out of range.

    Examples
    --------
    >>> tensor_annealing(SpikedMatrixTensor(3, delta2=1, deltap=0.5), strength=2, tau=10)[3](0.0)
    0.2
    """
    if not isinstance(model, SpikedMatrixTensor) or model.deltap == math.inf:
        raise ValueError(f"model must be a SpikedMatrixTensor with a tensor to anneal, not {model!r}.")
    strength, tau = checks.number("strength", strength, least=0), checks.number("tau", tau, above=0)
    return {model.p: _Annealing(strength / model.deltap, tau)}


@dataclass(frozen=True)
class _Annealing:
    excess: float
    tau: float

    def __call__(self, t: float) -> float:
        return 1 / (1 + self.excess * math.exp(-t / self.tau))


def _checked_optimizer(mass: Any = 0.0, batch_fraction: Any = None, persistence: Any = None) -> dict[str, float]:
    """With all the data in it a batch is the same for any persistence, so a scan of the fraction may include 1."""
    if batch_fraction is None and persistence is not None:
        raise ValueError("persistence must come with a batch_fraction; the full data would ignore it.")
    fraction = checks.number("batch_fraction", 1 if batch_fraction is None else batch_fraction, least=1e-4, most=1)
    if fraction < 1 and persistence is None:
        raise ValueError("persistence must come with a batch_fraction below 1: it is the time for which a batch lasts.")
    lasting = 1.0 if persistence is None else checks.number("persistence", persistence, above=0)
    return {"mass": checks.number("mass", mass, least=0), "batch_fraction": fraction, "persistence": lasting}


def _schedule(name: str, value: Any) -> Schedule:
    return value if callable(value) else checks.number(name, value, least=0)


def _sample(name: str, schedule: Schedule, t: FloatArray) -> FloatArray:
    if not callable(schedule):
        return np.full(t.size, schedule)
    with np.errstate(all="ignore"):  # 1/(1 + exp(t)) is 0 for large t, and a NaN is refused below
        values = list(map(schedule, t.tolist()))
    try:
        return checks.numbers(name, values, least=0).reshape(t.size)
    except ValueError:  # once more, to name the time
        return np.array([checks.number(f"{name} at t = {s:.6g}", v, least=0) for s, v in zip(t, values, strict=True)])
