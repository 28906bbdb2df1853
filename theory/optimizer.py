"""The update rule. It uses only sums and inner products, so theory and simulation run this same code."""

import math
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from theory.model import Model
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError

BATCHES = ("fresh", "persistent", "cyclic", "reshuffled")
CONSTRAINTS = ("tangent", "plain", "soft")
GROWING_MOMENTUM = "t/(t+3)"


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


class Landscape(Protocol):
    """What a descent needs of the space in which it runs."""

    def dot(self, u: FloatArray, v: FloatArray) -> float:
        """⟨u, v⟩."""

    def overlap(self, x: FloatArray) -> float:
        """⟨x, x*⟩; NaN if the signal is not known."""

    def force(self, t: int, y: FloatArray) -> FloatArray:
        """F_t, with its noise."""

    def batch_noise(self, y: FloatArray) -> float:
        """⟨g, g⟩, where g is the force on the latest batch minus that on all the data."""


class Move(NamedTuple):
    """One step of an `Optimizer`.

    Attributes
    ----------
    x : array
        x_{t+1}.
    multiplier, shrink, length : float
        λ_t, Z_t and ⟨y_t, y_t⟩.
    """

    x: FloatArray
    multiplier: float
    shrink: float
    length: float


@dataclass(frozen=True, repr=False)
class Optimizer:
    """Gradient descent, Langevin, heavy ball, Nesterov or stochastic gradient, on the sphere.

    With ⟨u, v⟩ = u·v/N, f minus the gradient on the step's batch, and ζ standard normal::

        y_t = x_t + γ_t (x_t − x_{t−1}),        F_t = f_t(y_t) + √(2T/η) ζ_t
        x_{t+1} = [x_t + β_t (x_t − x_{t−1}) + η (F_t − λ_t y_t)] / Z_t

    Parameters
    ----------
    step, temperature : float
        η > 0 and T ≥ 0.
    momentum : float or "t/(t+3)"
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
    """

    step: float = 0.1
    _: KW_ONLY
    temperature: float = 0.0
    momentum: float | str = _NO_MOMENTUM
    nesterov: bool = False
    constraint: str = "tangent"
    stiffness: float = _STIFFNESS
    batches: Batches | None = None

    def __post_init__(self) -> None:
        checks.choice("constraint", self.constraint, CONSTRAINTS)
        if self.constraint != "soft" and not isinstance(self.stiffness, _Unasked):
            raise ValueError(f"stiffness is only for the soft constraint; the {self.constraint} one would ignore it.")
        object.__setattr__(self, "stiffness", _Unasked(checks.number("stiffness", self.stiffness, above=0)))
        object.__setattr__(self, "step", checks.number("step", self.step, above=0))
        object.__setattr__(self, "temperature", checks.number("temperature", self.temperature, least=0))
        object.__setattr__(self, "nesterov", checks.flag("nesterov", self.nesterov))
        if not isinstance(self.momentum, _Unasked):
            object.__setattr__(self, "momentum", _checked_momentum(self.momentum))
        elif self.nesterov:
            raise ValueError("nesterov needs a momentum, such as 0.9; without one it would be ignored.")
        if not isinstance(self.batches, Batches | None):
            raise ValueError(f"batches must be a Batches or None, not {self.batches!r}.")

    @classmethod
    def _from_file(cls, *, stiffness: float, nesterov: float, **others: Any) -> Self:
        """A file has a ``stiffness`` for every constraint, and one of format 1 may have 1 for True."""
        return cls(stiffness=_Unasked(stiffness), nesterov=bool(nesterov), **others)

    def __repr__(self) -> str:
        return _as_call(self, without="" if self.constraint == "soft" else "stiffness")

    @property
    def noise(self) -> float:
        """√(2T/η)."""
        return math.sqrt(2 * self.temperature / self.step)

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
        beta = t / (t + 3) if isinstance(self.momentum, str) else self.momentum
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
        beta, gamma = self.inertia(t)
        y = x + gamma * (x - previous) if gamma else x
        F = force(t, y)
        length, soft = dot(y, y), self.constraint == "soft"
        multiplier = (
            self.stiffness * (length - 1) if soft else dot(y, F) / length if self.constraint == "tangent" else 0.0
        )
        ahead = x + beta * (x - previous) + self.step * (F - multiplier * y)
        shrink = 1.0 if soft else float(np.sqrt(dot(ahead, ahead)))
        return Move(ahead / shrink, multiplier, shrink, length)


def checked_optimizer(optimizer: Any) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        raise ValueError(f"optimizer must be a theory.Optimizer, not {optimizer!r}.")
    return optimizer


def _checked_momentum(momentum: Any) -> float | str:
    if isinstance(momentum, str):
        return checks.choice("momentum, if not a number,", momentum, [GROWING_MOMENTUM])
    if not 0 <= (beta := checks.number("momentum", momentum)) < 1:
        raise ValueError(f"momentum must be at least 0 and below 1, not {beta:g}.")
    return beta


def _as_call(settings: Batches | Optimizer, without: str) -> str:
    names = [each.name for each in fields(settings) if each.name != without]
    return f"{type(settings).__name__}({', '.join(f'{name}={getattr(settings, name)!r}' for name in names)})"


def cosine_of(m: ArrayLike, length: ArrayLike) -> FloatArray:
    """m/√⟨x, x⟩, from the overlap and the squared length. It is NaN for x = 0, which has no direction."""
    known = np.where(np.greater(length, np.finfo(float).tiny), length, np.nan)
    return np.asarray(np.clip(m / np.sqrt(known), -1, 1))


def moves(
    model: Model, optimizer: Optimizer, space: Landscape, x: FloatArray, *, steps: int, check_step: bool
) -> Iterator[Move]:
    """The descent from x. On the sphere a step that is too long never overflows: it oscillates, at a wrong energy."""
    previous, watch = x, _Watch(model, optimizer, space)
    for t in range(steps):
        with np.errstate(over="ignore", invalid="ignore"):
            move = optimizer.move(t, x, previous, space.force, space.dot)
        if not abs(move.multiplier) + move.length + move.shrink < 1e12:
            advice = f"a step below {optimizer.step / 2:.2g}" + ", or more stiffness" * (optimizer.constraint == "soft")
            raise SolverError(f"The descent diverges at step {t} for {model}; try {advice}.")
        if check_step and watch.oscillates(t, move, x, previous):
            raise SolverError(
                f"The descent oscillates from step {t} for {model}; try a step below {watch.safe_step:.2g}, or "
                "turn check_step off to study this edge."
            )
        yield move
        x, previous = move.x, x


# Two moves reverse each other if their cosine is below minus these. Lower values catch an instability sooner, and
# take more noise for one.
MILD, COMPLETE = 0.3, 0.9
FAR_PAST = 2.0  # the load above which no reversal is needed: there Nesterov's moves may run in circles instead
# How far a stable landscape may amplify the push of alternating batches. A bulk does so by 3 at 93% of its edge.
AMPLIFICATION = 3.0


@dataclass
class _Watch:
    """Looks for moves that reverse each other and do not die away.

    Noise makes moves reverse a little too, so a mild reversal counts only while the model predicts an unstable mode. A
    complete one may come from a user's data, which the model does not know, and counts unless the batches force it.
    """

    model: Model
    optimizer: Optimizer
    space: Landscape
    sizes: list[float] = field(default_factory=list)  # ⟨Δx, Δx⟩ of each move
    lengths: list[float] = field(default_factory=lambda: [1.0])  # ⟨x, x⟩ of the last three points
    mild: int = 0  # the lead of unstable moves over others; chaos mixes them
    complete: int = 0  # moves in a row that have reversed completely
    safe_step: float = 0.0

    def oscillates(self, t: int, move: Move, x: FloatArray, previous: FloatArray) -> bool:
        step, sizes = self.optimizer.step, self.sizes
        # Every product has the new point on the left, which the theory's costly metric then sees only once.
        length, with_last, with_earlier = (self.space.dot(move.x, other) for other in (move.x, x, previous))
        lengths = self.lengths = [*self.lengths[-2:], length]
        sizes.append(length - 2 * with_last + lengths[-2])
        if t < 1 or min(sizes[-2:]) < 1e-10:  # converged, but for rounding
            self.mild = self.complete = 0
            return False
        round_trip = length - 2 * with_earlier + lengths[-3]
        reversal = (sizes[-1] + sizes[-2] - round_trip) / (2 * math.sqrt(sizes[-1] * sizes[-2]))
        load = self._load(t, move, m=self.space.overlap(x + move.x) / 2)
        unstable = load > FAR_PAST or (load > 1 and reversal > MILD)
        self.mild = self.mild + 1 if unstable else max(self.mild - 1, 0)
        self.complete = self.complete + 1 if reversal > COMPLETE else 0
        if self.complete >= 20 and self._forced_by_batches(t, move, x):
            self.complete = 0
        self.safe_step = step * (min(0.9 / load, 1 / move.shrink) if load > 1 else 0.5)
        return (unstable and self.mild >= 3 and sizes[-1] > 0.98 * sizes[-3]) or (
            self.complete >= 20 and sizes[-1] > 0.99 * sizes[-19]
        )

    def _forced_by_batches(self, t: int, move: Move, x: FloatArray) -> bool:
        """Parts that take turns reverse moves at any step: on flat ground, a force ±g gives ±2ηg/(1 + 2β + Z)."""
        optimizer, (beta, _) = self.optimizer, self.optimizer.inertia(t)
        if not optimizer.batches or optimizer.batches.kernel(t, t - 1) >= 1:
            return False
        gain = AMPLIFICATION * 2 * optimizer.step / (1 + 2 * beta + move.shrink)
        return self.sizes[-1] < gain**2 * self.space.batch_noise(x)

    def _load(self, t: int, move: Move, m: float) -> float:
        """The step over the longest one for which the stiffest mode of the model's Hessian is stable."""
        optimizer, (beta, gamma) = self.optimizer, self.optimizer.inertia(t)
        persistence = max(float(optimizer.batches.kernel(t, t - 1)), 1.0) if optimizer.batches else 1.0
        variance = persistence * float(self.model.Q(move.length, 2))
        repulsion = (m * m / move.length - 1) * float(self.model.P(m, 2))  # the signal's rank-one term
        if repulsion > math.sqrt(variance):  # it puts an outlier above the bulk
            curvature = move.multiplier + repulsion + variance / repulsion
        else:
            curvature = move.multiplier + 2 * math.sqrt(variance)
        if optimizer.constraint == "soft":
            radial = 2 * optimizer.stiffness * move.length - (max(self.model.Q_terms) - 2) * abs(move.multiplier)
            curvature = max(curvature, radial, 2 * optimizer.stiffness)  # the last holds while |x| swings
        return optimizer.step * curvature * (1 + 2 * gamma) / (1 + 2 * beta + move.shrink)
