"""An optimizer on a landscape, as the numbers that its stationary state depends on."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from theory.landscape.stationary.basis import ComplexArray
from theory.model import MixedSpin, Model
from theory.optimizer import Optimizer, checked_optimizer
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError

BATCH_WINDOW = 0.1  # batches persist for at most this share of a window, so that their drive has ended before it


class Unsettled(ValueError):
    """The optimizer reaches no stable stationary state that decides its threshold."""


@contextmanager
def located(where: str) -> Iterator[None]:
    """The solver gives only causes; this makes sentences of them."""
    try:
        yield
    except Unsettled as cause:
        raise Unsettled(f"optimizer does not settle {where}: {cause}.") from None
    except SolverError as cause:
        raise SolverError(f"The stationary state {where} was not found: {cause}.") from None
    except ArithmeticError:
        raise SolverError(
            f"The stationary state {where} was not found: its scales leave the range of a float."
        ) from None


def steady_temperature(given: Any) -> float:
    """That of an optimizer whose stationary state the equations describe. Any other is refused."""
    optimizer = checked_optimizer(given)
    if optimizer.scheduled or isinstance(optimizer.momentum, str):
        raise ValueError("optimizer changes with the step number, so it has no stationary state; give it constants.")
    batches = optimizer.batches
    if batches and batches.fraction < 1 and batches.kind == "reshuffled":
        raise ValueError("optimizer has reshuffled batches, whose state changes through each epoch and is not solved.")
    return cast(float, optimizer.temperature)


@dataclass(frozen=True, kw_only=True)
class Rule:
    terms: tuple[tuple[int, float], ...]  # of K(∞) Q
    share: float  # 1/K(∞): the part of the data that the run ever sees
    step: float
    beta: float
    gamma: float
    white: float  # 2T/η
    excess: float  # K(τ)/K(∞) = 1 + excess · keep^τ
    keep: float
    parts: int  # of cyclic batches, and else 1; lags count epochs
    constraint: str
    stiffness: float

    @classmethod
    def of(cls, model: Model, optimizer: Optimizer) -> Self:
        batches, (beta, gamma) = optimizer.batches, optimizer.inertia(0)
        fraction = batches.fraction if batches else 1.0
        keep = batches.keep if batches and batches.kind == "persistent" and fraction < 1 else 0.0
        parts = batches.parts if batches and batches.kind == "cyclic" else 1
        share = fraction if keep == 1 else 1.0  # a batch that never changes is a noisier landscape
        return cls(
            terms=tuple((k, a / share) for k, a in model.Q_terms.items()),
            share=share,
            step=cast(float, optimizer.step),
            beta=beta,
            gamma=gamma,
            white=optimizer.noise**2,
            excess=share / fraction - 1 if parts == 1 else 0.0,
            keep=keep if keep < 1 else 0.0,
            parts=parts,
            constraint=optimizer.constraint,
            stiffness=optimizer.stiffness,
        )

    def landscape(self, length: float) -> Model:
        """That on the sphere ⟨x, x⟩ = length, as a model on the unit sphere."""
        return MixedSpin({k: a * length**k for k, a in self.terms})

    @property
    def fastest_time(self) -> float:
        """In which the landscape or the noise moves the state; no less than half a lag."""
        rate = self.step * max(self.radius(1.0) / 2, self.temperature(0.0))
        return max(max((1 - self.beta) / rate, 1 / math.sqrt(rate)) / self.parts, 0.5)

    @property
    def slowest_time(self) -> float:
        """The least window that holds that time, the momentum's and the batches'."""
        persistence = -1 / math.log(self.keep) if self.keep else 0.0
        return max(self.fastest_time, 1 / (1 - self.beta) / self.parts, persistence / BATCH_WINDOW)

    def keep_within(self, window: float) -> float:
        return min(self.keep, math.exp(-1 / (BATCH_WINDOW * window)))

    def Q(self, c: Any, derivative: int) -> Any:
        """As `Model.Q`, but ten times as fast on a plain float."""
        return sum(math.perm(k, derivative) * a * c ** (k - derivative) for k, a in self.terms if k >= derivative)

    def temperature(self, keep: float, length: float = 1.0) -> float:
        """Roughly that of the slow modes, if the batches persist by ``keep``. It takes (Z − 1)/η to be the same."""
        noise, friction = self.white + self.excess * self.Q(length, 1) * (1 + keep) / (1 - keep), self.friction(0.0)
        return float(noise / (friction + math.sqrt(friction**2 + noise)))

    def radius(self, length: float) -> float:
        """Half the width of the Hessian's spectrum, as two steps in a row feel it."""
        return 2 * math.sqrt((1 + self.excess * self.keep) * self.Q(length, 2))

    def friction(self, decay: float) -> float:
        """dh/dz at z = 1, where ``decay`` is (Z − 1)/η."""
        return (1 - self.beta) / self.step + decay * (1 - self.gamma)

    def stiffest(self, decay: float) -> float:
        """The largest curvature, λ included, on which a mode is stable: −h at z = −1."""
        return ((2 + 2 * self.beta) / self.step + decay) / (1 + 2 * self.gamma)

    def modes(self, curvature: FloatArray, decay: float) -> ComplexArray:
        """The factors z by which modes of these curvatures change in a step."""
        Z, k = 1 + self.step * decay, self.step * curvature
        middle = (1 + self.beta - k * (1 + self.gamma)) / (2 * Z)
        spread = np.sqrt(middle**2 - (self.beta - k * self.gamma) / Z + 0j)
        return np.concatenate([middle + spread, middle - spread])
