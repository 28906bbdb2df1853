"""The update rule. It uses only sums and inner products, so theory and simulation run this same code."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.schedules import Check, Tabulated, read, without_code
lazy from theory.runtime.jobs.capacity import require_memory

type Schedule = Callable[[int], float]

BATCHES = ("fresh", "persistent", "cyclic", "reshuffled")
CONSTRAINTS = ("tangent", "plain", "soft")
GROWING_MOMENTUM = "t/(t+3)"


def _momenta(name: str, value: Any) -> FloatArray:
    beta = checks.numbers(name, value)
    if (bad := (beta < 0) | (beta >= 1)).any():
        raise ValueError(f"{name} must be at least 0 and below 1, not {beta[bad][0]:g}.")
    return beta


# The settings that may have a schedule, with the check of their values.
_CHECKS: frozendict[str, Check] = frozendict(
    step=partial(checks.numbers, above=0), temperature=partial(checks.numbers, least=0), momentum=_momenta
)


class _Unasked(float):
    """A number that the caller did not ask for: a default, or one that `dataclasses.replace` or a file carries over.

    Only a plain number is refused where it would be ignored.
    """


_KEEP, _STIFFNESS, _NO_MOMENTUM = _Unasked(0.8), _Unasked(10.0), _Unasked(0.0)


@dataclass(frozen=True, repr=False)
class Batches:
    """Which entries of the data a step sees. Those in the batch count 1/fraction times.

    Parameters
    ----------
    kind : {"fresh", "persistent", "cyclic", "reshuffled"}
        Fresh batches are drawn anew at each step. In persistent ones an entry keeps its state with probability
        ``keep``, and is otherwise drawn anew. Cyclic ones are 1/fraction fixed parts, taken in turn. Reshuffled ones
        have new parts in each epoch.
    fraction : float
        The share b of the data in a batch, from 1e-4 to 1. For parts it is 1 over a whole number.
    keep : float
        For persistent batches only; from 0 to 1.

    Raises
    ------
    ValueError
        If a value is out of range, or ``keep`` is given for another kind.

    Examples
    --------
    >>> Batches("persistent", fraction=0.5, keep=0.5).kernel(2, [0, 1, 2])
    array([1.25, 1.5 , 2.  ])
    """

    kind: str
    _: KW_ONLY
    fraction: float = 0.25
    keep: float = _KEEP

    def __post_init__(self) -> None:
        checks.choice("The kind of batches", self.kind, BATCHES)
        if self.kind != "persistent" and not isinstance(self.keep, _Unasked):
            raise ValueError(f"keep is only for persistent batches; {self.kind} ones would ignore it.")
        object.__setattr__(self, "fraction", checks.number("fraction", self.fraction, least=1e-4, most=1))
        object.__setattr__(self, "keep", _Unasked(checks.number("keep", self.keep, least=0, most=1)))
        if self.kind in ("cyclic", "reshuffled") and abs(self.parts * self.fraction - 1) > 1e-9:
            raise ValueError(f"fraction must be 1 over a whole number for {self.kind} batches, not {self.fraction:g}.")

    @classmethod
    def _from_file(cls, *, keep: float, **others: Any) -> Self:
        """A file has a ``keep`` for every kind."""
        return cls(keep=_Unasked(keep), **others)

    def __repr__(self) -> str:
        return _as_call(self, without="" if self.kind == "persistent" else "keep")

    @property
    def parts(self) -> int:
        """The number of steps in an epoch of cyclic or reshuffled batches."""
        return round(1 / self.fraction)

    def kernel(self, t: int, s: ArrayLike) -> FloatArray:
        """K_ts, the mean product of an entry's weights at two steps.

        It is 1 + (1/b − 1) keep^|t − s|, with keep = 0 for fresh batches. Parts give 1/b if the two steps share one,
        0 if they use different ones, and 1 across a reshuffling.

        Parameters
        ----------
        t : int
            One step.
        s : array of int
            The others.

        Returns
        -------
        array
            In the shape of ``s``.
        """
        s = np.asarray(s)
        if self.kind in ("fresh", "persistent"):
            keep = self.keep if self.kind == "persistent" else 0.0
            return np.asarray(1 + (1 / self.fraction - 1) * keep ** abs(t - s))
        same_parts = (self.kind == "cyclic") | (s // self.parts == t // self.parts)
        return np.where(same_parts, ((t - s) % self.parts == 0) / self.fraction, 1.0)


def memberships(batches: Batches, shape: tuple[int, ...], rng: np.random.Generator) -> Iterator[NDArray[np.bool_]]:
    """Which entries are in the batch, at the steps 0, 1, 2, …"""
    members, parts = np.zeros(shape, bool), np.empty(0, np.uint16)
    for t in itertools.count():
        if batches.kind in ("fresh", "persistent"):
            # One uniform number decides both whether the entry is drawn anew and, if so, how.
            anew = 1 - batches.keep if t and batches.kind == "persistent" else 1.0
            u = rng.random(shape, np.float32)
            members = (u < anew * batches.fraction) | ((u >= anew) & members)
        else:
            if not t or (batches.kind == "reshuffled" and not t % batches.parts):
                parts = rng.integers(batches.parts, size=shape, dtype=np.uint16)
            members = parts == t % batches.parts
        yield members


class Move(NamedTuple):
    """One step of an `Optimizer`.

    Attributes
    ----------
    x : array
        x_{t+1}.
    multiplier, shrink, length, step : float
        λ_t, Z_t, ⟨y_t, y_t⟩ and η_t.
    """

    x: FloatArray
    multiplier: float
    shrink: float
    length: float
    step: float


@dataclass(frozen=True, repr=False)
class Optimizer:
    """Gradient descent, Langevin, heavy ball, Nesterov or stochastic gradient, on the sphere.

    With ⟨u, v⟩ = u·v/N, f minus the gradient on the step's batch, and ζ standard normal::

        y_t = x_t + γ_t (x_t − x_{t−1}),        F_t = f_t(y_t) + √(2T_t/η_t) ζ_t
        x_{t+1} = [x_t + β_t (x_t − x_{t−1}) + η_t (F_t − λ_t y_t)] / Z_t

    η, T and β may each be a schedule: a function of the number t of the step, from 0. A run reads and checks all its
    values first, and its result keeps those in place of the function.

    Parameters
    ----------
    step, temperature : float or callable
        η > 0 and T ≥ 0.
    momentum : float, callable or "t/(t+3)"
        β, at least 0 and below 1.
    nesterov : bool
        Take γ = β in place of γ = 0. It needs ``momentum``.
    constraint : {"tangent", "plain", "soft"}
        "tangent" takes λ = ⟨y, F⟩/⟨y, y⟩ and "plain" takes λ = 0; for both, Z restores ⟨x, x⟩ = 1. "soft" takes
        λ = stiffness · (⟨y, y⟩ − 1) and Z = 1, so that the state leaves the sphere.
    stiffness : float
        For the soft constraint only; above 0.
    batches : Batches, optional
        Left out, each step sees all the data.

    Raises
    ------
    ValueError
        If a value is out of range, or is given where it would be ignored.

    Examples
    --------
    >>> Optimizer(0.25, temperature=0.5).noise
    2.0
    >>> Optimizer(lambda t: 0.5 / 2**t).times(3).tolist()
    [0.0, 0.5, 0.75, 0.875]
    """

    step: float | Schedule = 0.1
    _: KW_ONLY
    temperature: float | Schedule = 0.0
    momentum: float | str | Schedule = _NO_MOMENTUM
    nesterov: bool = False
    constraint: str = "tangent"
    stiffness: float = _STIFFNESS
    batches: Batches | None = None

    def __post_init__(self) -> None:
        checks.choice("constraint", self.constraint, CONSTRAINTS)
        if self.constraint != "soft" and not isinstance(self.stiffness, _Unasked):
            raise ValueError(f"stiffness is only for the soft constraint; the {self.constraint} one would ignore it.")
        object.__setattr__(self, "stiffness", _Unasked(checks.number("stiffness", self.stiffness, above=0)))
        object.__setattr__(self, "step", _checked_setting("step", self.step))
        object.__setattr__(self, "temperature", _checked_setting("temperature", self.temperature))
        object.__setattr__(self, "nesterov", checks.flag("nesterov", self.nesterov))
        if not isinstance(self.momentum, _Unasked):
            object.__setattr__(self, "momentum", _checked_setting("momentum", self.momentum))
        elif self.nesterov:
            raise ValueError("nesterov needs a momentum, such as 0.9; without one it would be ignored.")
        if not isinstance(self.batches, Batches | None):
            raise ValueError(f"batches must be a Batches or None, not {self.batches!r}.")

    @classmethod
    def _from_file(cls, *, stiffness: float, nesterov: float, **others: Any) -> Self:
        """A file has a ``stiffness`` for every constraint, and one of format 1 may have 1 for True."""
        return cls(stiffness=_Unasked(stiffness), nesterov=bool(nesterov), **others)

    def _to_file(self) -> dict[str, Any]:
        return {name: without_code(getattr(self, name)) for name in _CHECKS}

    def __repr__(self) -> str:
        return _as_call(self, without="" if self.constraint == "soft" else "stiffness")

    @property
    def scheduled(self) -> bool:
        """Whether the step, the temperature or the momentum is a function. The name "t/(t+3)" is none."""
        return any(callable(getattr(self, name)) for name in _CHECKS)

    @property
    def noise(self) -> float:
        """√(2T/η), if neither has a schedule."""
        if callable(self.step) or callable(self.temperature):
            raise ValueError("noise changes with the schedule of step or temperature; ask for noise_at(t).")
        return self.noise_at(0)

    def step_at(self, t: int) -> float:
        """The length of a step.

        Parameters
        ----------
        t : int
            Its number, from 0.

        Returns
        -------
        float
            η_t.
        """
        return self._at("step", t)

    def noise_at(self, t: int) -> float:
        """The strength of the thermal force.

        Parameters
        ----------
        t : int
            The number of the step, from 0.

        Returns
        -------
        float
            √(2T_t/η_t).
        """
        return math.sqrt(2 * self._at("temperature", t) / self._at("step", t))

    def times(self, steps: int) -> FloatArray:
        """The times of a run: the sums of the steps so far.

        Parameters
        ----------
        steps : int
            The number of updates.

        Returns
        -------
        array (steps + 1,)
            From 0.
        """
        steps = checks.integer("steps", steps, least=0)
        if not callable(self.step):
            return self.step * np.arange(steps + 1, dtype=float)
        # Extended precision keeps rounding from adding up, so that ten steps of 0.1 end at t = 1.
        return np.cumulative_sum(self._read("step", range(steps)), dtype=np.longdouble, include_initial=True).astype(
            float
        )

    def _read(self, name: str, steps: range) -> FloatArray:
        return read(name, getattr(self, name), steps, _CHECKS[name])

    def _at(self, name: str, t: int) -> float:
        setting = getattr(self, name)
        if isinstance(setting, Tabulated):  # checked already
            return setting(t)
        return float(self._read(name, range(t, t + 1))[0] if callable(setting) else setting)

    def inertia(self, t: int) -> tuple[float, float]:
        """The two weights of the last move.

        Parameters
        ----------
        t : int
            The number of the step, from 0.

        Returns
        -------
        tuple of float
            β_t and γ_t.
        """
        beta = t / (t + 3) if isinstance(self.momentum, str) else self._at("momentum", t)
        return beta, beta if self.nesterov else 0.0

    def move(
        self,
        t: int,
        x: FloatArray,
        previous: FloatArray,
        force: Callable[[int, FloatArray], FloatArray],
        dot: Callable[[FloatArray, FloatArray], float],
    ) -> Move:
        """Take one step.

        Parameters
        ----------
        t : int
            Its number, from 0.
        x, previous : array
            x_t and x_{t−1}.
        force : callable
            ``force(t, y)`` is F_t, with its noise.
        dot : callable
            ``dot(u, v)`` is ⟨u, v⟩.

        Returns
        -------
        Move
            The new point, with λ_t and Z_t.
        """
        step, (beta, gamma) = self._at("step", t), self.inertia(t)
        y = x + gamma * (x - previous) if gamma else x
        F = force(t, y)
        length, soft = dot(y, y), self.constraint == "soft"
        multiplier = (
            self.stiffness * (length - 1) if soft else dot(y, F) / length if self.constraint == "tangent" else 0.0
        )
        ahead = x + beta * (x - previous) + step * (F - multiplier * y)
        shrink = 1.0 if soft else float(np.sqrt(dot(ahead, ahead)))
        return Move(ahead / shrink, multiplier, shrink, length, step)


def checked_optimizer(optimizer: Any) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        raise ValueError(f"optimizer must be a theory.Optimizer, not {optimizer!r}.")
    return optimizer


def tabulated(optimizer: Optimizer, steps: int) -> Optimizer:
    """The optimizer that a run follows and its result keeps: each function is replaced by its checked values."""
    if not optimizer.scheduled:
        return optimizer
    require_memory(f"A schedule of {steps} steps", 80.0 * steps, "take fewer steps")
    tables = {name: optimizer._read(name, range(steps)) for name in _CHECKS if callable(getattr(optimizer, name))}
    if "temperature" in tables:
        with suppress(ValueError):  # no update uses this value, so the schedule may end before it; the last μ does
            tables["temperature"] = np.append(tables["temperature"], optimizer._at("temperature", steps))
    return replace(optimizer, **{name: Tabulated(values) for name, values in tables.items()})  # type: ignore[arg-type]


def schedules_of(optimizer: Optimizer, steps: int) -> dict[str, FloatArray]:
    """The schedules of a `tabulated` optimizer at the steps + 1 times of its run; NaN where one has ended."""
    settings = {name: getattr(optimizer, name) for name in _CHECKS}
    return {name: np.append(x.values, np.nan)[: steps + 1] for name, x in settings.items() if callable(x)}


def temperatures_of(optimizer: Optimizer, steps: int) -> FloatArray:
    """The T_t that μ includes, at the steps + 1 times of the run of a `tabulated` optimizer."""
    if callable(optimizer.temperature):
        return schedules_of(optimizer, steps)["temperature"]
    return np.full(steps + 1, optimizer.temperature)


def _checked_setting(name: str, value: Any) -> Any:
    if callable(value):
        return value
    if name == "momentum" and isinstance(value, str):
        return checks.choice("momentum, if not a number or a function,", value, [GROWING_MOMENTUM])
    _CHECKS[name](name, value)
    return checks.number(name, value)


def _as_call(settings: Batches | Optimizer, without: str) -> str:
    names = [each.name for each in fields(settings) if each.name != without]
    return f"{type(settings).__name__}({', '.join(f'{name}={getattr(settings, name)!r}' for name in names)})"


def cosine_of(m: ArrayLike, length: ArrayLike) -> FloatArray:
    """m/√⟨x, x⟩, from the overlap and the squared length. It is NaN for x = 0, which has no direction."""
    known = np.where(np.greater(length, np.finfo(float).tiny), length, np.nan)
    return np.asarray(np.clip(m / np.sqrt(known), -1, 1))
