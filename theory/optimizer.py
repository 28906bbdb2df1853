"""The update rule. It uses only sums and inner products, so theory and simulation run this same code.

    y_t = x_t + γ_t (x_t − x_{t−1}),        F_t = f_t(y_t) + √(2T/η) ζ_t
    x_{t+1} = [x_t + β_t (x_t − x_{t−1}) + η (F_t − λ_t y_t)] / Z_t

Here f is minus the gradient on the step's batch, ζ is standard normal, and ⟨u, v⟩ = u·v/N.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from theory.model import Model
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError

BATCHES = ("fresh", "persistent", "cyclic", "reshuffled")
CONSTRAINTS = ("tangent", "plain", "soft")
GROWING_MOMENTUM = "t/(t+3)"


@dataclass(frozen=True)
class Batches:
    """Which entries of the data a step sees. Those in the batch count 1/fraction times.

    fresh: drawn anew at each step. persistent: each entry keeps its state with probability ``keep``, and is otherwise
    drawn anew. cyclic: 1/fraction fixed parts, in turn. reshuffled: the same, with new parts in each epoch.
    """

    kind: str
    _: KW_ONLY
    fraction: float = 0.25
    keep: float = 0.8

    def __post_init__(self) -> None:
        checks.choice("The kind of batches", self.kind, BATCHES)
        object.__setattr__(self, "fraction", checks.number("fraction", self.fraction, least=1e-4, most=1))
        object.__setattr__(self, "keep", checks.number("keep", self.keep, least=0, most=1))
        if self.kind in ("cyclic", "reshuffled") and abs(self.parts * self.fraction - 1) > 1e-9:
            raise ValueError(f"fraction must be 1 over a whole number for {self.kind} batches, not {self.fraction:g}.")

    @property
    def parts(self) -> int:
        return round(1 / self.fraction)

    def kernel(self, t: int, s: ArrayLike) -> FloatArray:
        """K_ts, the mean product of an entry's weights at two steps."""
        s = np.asarray(s)
        if self.kind in ("fresh", "persistent"):
            return np.asarray(1 + (1 / self.fraction - 1) * (self.keep * (self.kind == "persistent")) ** abs(t - s))
        same_parts = (self.kind == "cyclic") | (s // self.parts == t // self.parts)
        return np.where(same_parts, ((t - s) % self.parts == 0) / self.fraction, 1.0)


class Move(NamedTuple):
    x: FloatArray  # x_{t+1}
    multiplier: float  # λ_t
    shrink: float  # Z_t
    length: float  # ⟨y_t, y_t⟩


@dataclass(frozen=True)
class Optimizer:
    """Gradient descent, Langevin, heavy ball, Nesterov or stochastic gradient, on the sphere.

    momentum: β, a number below 1 or the text "t/(t+3)". With ``nesterov``, γ = β; otherwise γ = 0.
    constraint: "tangent" takes λ = ⟨y, F⟩/⟨y, y⟩ and "plain" takes λ = 0; for both, Z restores ⟨x, x⟩ = 1.
        "soft" takes λ = stiffness · (⟨y, y⟩ − 1) and Z = 1.
    """

    step: float = 0.1
    _: KW_ONLY
    temperature: float = 0.0
    momentum: float | str = 0.0
    nesterov: bool = False
    constraint: str = "tangent"
    stiffness: float = 10.0
    batches: Batches | None = None

    def __post_init__(self) -> None:
        for name, bound in ("step", "above"), ("temperature", "least"), ("stiffness", "above"):
            object.__setattr__(self, name, checks.number(name, getattr(self, name), **{bound: 0}))
        if isinstance(self.momentum, str):
            checks.choice("momentum, if not a number,", self.momentum, [GROWING_MOMENTUM])
        elif not 0 <= (momentum := checks.number("momentum", self.momentum)) < 1:
            raise ValueError(f"momentum must be at least 0 and below 1, not {momentum:g}.")
        else:
            object.__setattr__(self, "momentum", momentum)
        if self.nesterov not in (True, False):
            raise ValueError(f"nesterov must be True or False, not {self.nesterov!r}.")
        checks.choice("constraint", self.constraint, CONSTRAINTS)
        if not isinstance(self.batches, Batches | None):
            raise ValueError(f"batches must be a Batches or None, not {self.batches!r}.")

    @property
    def noise(self) -> float:
        """√(2T/η)."""
        return math.sqrt(2 * self.temperature / self.step)

    def inertia(self, t: int) -> tuple[float, float]:
        """β_t and γ_t."""
        beta = t / (t + 3) if isinstance(self.momentum, str) else self.momentum
        return beta, beta * self.nesterov

    def move(
        self,
        t: int,
        x: FloatArray,
        previous: FloatArray,
        force: Callable[[int, FloatArray], FloatArray],
        dot: Callable[[FloatArray, FloatArray], float],
    ) -> Move:
        """One step. ``force(t, y)`` is F_t, with its noise."""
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

    def path(
        self,
        model: Model,
        x: FloatArray,
        force: Callable[[int, FloatArray], FloatArray],
        dot: Callable[[FloatArray, FloatArray], float],
        *,
        steps: int,
        check_step: bool,
    ) -> Iterator[Move]:
        """The moves from x. On the sphere a step that is too long never overflows: it oscillates, at a wrong energy.

        ``check_step`` raises when it does; see `_Watch`.
        """
        previous, watch = x, _Watch(self, model, dot)
        for t in range(steps):
            with np.errstate(over="ignore", invalid="ignore"):
                move = self.move(t, x, previous, force, dot)
            if not abs(move.multiplier) + move.length + move.shrink < 1e12:
                raise SolverError(
                    f"The descent diverges at step {t} for {model}; try a step below {self.step / 2:.2g}."
                )
            if check_step and watch.oscillates(t, move, x, previous):
                raise SolverError(
                    f"The descent oscillates from step {t} for {model}; try a step below {watch.safe_step:.2g}, or "
                    "turn check_step off to study this edge."
                )
            yield move
            x, previous = move.x, x


@dataclass
class _Watch:
    """Looks for moves that reverse each other and do not die away.

    Noise makes moves reverse a little too. So a mild reversal counts only while the model predicts that the stiffest
    mode of the Hessian is unstable, and a complete one counts whatever the model says.
    """

    optimizer: Optimizer
    model: Model
    dot: Callable[[FloatArray, FloatArray], float]
    sizes: list[float] = field(default_factory=list)  # ⟨Δx, Δx⟩ of each move
    lengths: list[float] = field(default_factory=lambda: [1.0])  # ⟨x, x⟩ of the last three points
    mild: int = 0  # moves in a row that have reversed
    complete: int = 0
    safe_step: float = 0.0

    def oscillates(self, t: int, move: Move, x: FloatArray, previous: FloatArray) -> bool:
        step, sizes = self.optimizer.step, self.sizes
        # Every product has the new point on the left, which the theory's costly metric then sees only once.
        length, with_last, with_earlier = (self.dot(move.x, other) for other in (move.x, x, previous))
        lengths = self.lengths = [*self.lengths[-2:], length]
        sizes.append(length - 2 * with_last + lengths[-2])
        if t < 1 or min(sizes[-2:]) < 1e-10:  # converged, but for rounding
            self.mild = self.complete = 0
            return False
        round_trip = length - 2 * with_earlier + lengths[-3]
        cosine = (round_trip - sizes[-1] - sizes[-2]) / (2 * math.sqrt(sizes[-1] * sizes[-2]))
        load = self._load(t, move)
        self.mild = self.mild + 1 if cosine < -0.3 and load > 1 else 0
        self.complete = self.complete + 1 if cosine < -0.9 else 0
        self.safe_step = step * (min(0.9 / load, move.shrink**-1) if load > 1 else 0.5)
        return (self.mild >= 3 and sizes[-1] > 0.98 * sizes[-3]) or (
            self.complete >= 20 and sizes[-1] > 0.99 * sizes[-19]
        )

    def _load(self, t: int, move: Move) -> float:
        """The step over the longest one for which the edge of the Hessian's bulk is stable."""
        optimizer, (beta, gamma) = self.optimizer, self.optimizer.inertia(t)
        persistence = max(float(optimizer.batches.kernel(t, t - 1)), 1.0) if optimizer.batches else 1.0
        curvature = move.multiplier + 2 * math.sqrt(persistence * self.model.Q(move.length, 2))
        if optimizer.constraint == "soft":
            radial = 2 * optimizer.stiffness * move.length - (max(self.model.Q_terms) - 2) * abs(move.multiplier)
            curvature = max(curvature, radial)
        return optimizer.step * curvature * (1 + 2 * gamma) / (1 + 2 * beta + move.shrink)


def checked_optimizer(optimizer: Any) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        raise ValueError(f"optimizer must be a theory.Optimizer, not {optimizer!r}.")
    return optimizer
