"""The loop of a descent, which stops at a step that is too long.

On the sphere such a step never overflows: the run oscillates, at a wrong energy.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from theory.model import Model
from theory.optimizer import Move, Optimizer
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError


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


class Curvatures(NamedTuple):
    """All that the check knows of a model: the Hessian of its loss at a point y."""

    across: float  # the largest eigenvalue in the directions orthogonal to y, with the multiplier
    along: float  # the curvature along y, with the multiplier; only the soft constraint lets a run feel it
    # If the curvature has no bound, an unstable run drives it far up. This then gives the largest one at the start.
    at_start: Callable[[], float] | None = None


def spin_curvatures(model: Model, move: Move, m: float, persistence: float) -> Curvatures:
    """Of a model with Q and P, at the overlap m. ``persistence`` is the factor by which lasting batches raise Q″."""
    variance = persistence * float(model.Q(move.length, 2))
    repulsion = (m * m / move.length - 1) * float(model.P(m, 2))  # the signal's rank-one term
    # If that is strong, it puts an outlier above the bulk.
    top = repulsion + variance / repulsion if repulsion > math.sqrt(variance) else 2 * math.sqrt(variance)
    # The order k adds 2 − k times its share of the multiplier; the highest order gives a lower bound.
    of_field = model.P_terms.get(1, 0.0) * m / move.length
    return Curvatures(move.multiplier + top, of_field - (max(model.Q_terms) - 2) * abs(move.multiplier - of_field))


def moves(
    model: Any,
    optimizer: Optimizer,
    space: Landscape,
    x: FloatArray,
    *,
    steps: int,
    check_step: bool,
    curvatures: Callable[[Any, Move, float, float], Curvatures] = spin_curvatures,
) -> Iterator[Move]:
    """The descent from x. A model without Q and P brings its own ``curvatures``."""
    previous, watch = x, _Watch(partial(curvatures, model), optimizer, space)
    for t in range(steps):
        with np.errstate(over="ignore", invalid="ignore"):
            move = optimizer.move(t, x, previous, space.force, space.dot)
        if not move.step * abs(move.multiplier) + move.length + move.shrink < 1e12:
            advice = f"a step below {move.step / 2:.2g}" + ", or more stiffness" * (optimizer.constraint == "soft")
            raise SolverError(f"The descent diverges at step {t} for {model}; try {advice}.")
        if check_step and watch.oscillates(t, move, x, previous):
            step = safe_step(optimizer, t, watch.at_start()) if watch.at_start else watch.safe_step
            raise too_long(f"The descent oscillates from step {t} for {model}", step)
        yield move
        x, previous = move.x, x


def too_long(finding: str, step: float) -> SolverError:
    return SolverError(f"{finding}; try a step below {step:.2g}, or turn check_step off to study this edge.")


def edge(optimizer: Optimizer, t: int) -> float:
    """The product of step and curvature above which a mode is unstable, at the momentum of step t."""
    beta, gamma = optimizer.inertia(t)
    return (2 + 2 * beta) / (1 + 2 * gamma)


def safe_step(optimizer: Optimizer, t: int, curvature: float) -> float:
    """One that is stable at this curvature, and at most half of step t, which has failed."""
    curvature += 2 * optimizer.stiffness if optimizer.constraint == "soft" else 0.0
    half, limit, (beta, _) = optimizer.step_at(t) / 2, edge(optimizer, t), optimizer.inertia(t)
    if optimizer.batches or optimizer.noise_at(t):  # momentum sums up the noise, and so lowers the edge instead
        limit *= (1 - beta) / (1 + beta)
    return min(half, 0.9 * limit / curvature) if curvature > 0 else half


# Two moves reverse each other if their cosine is below minus these. Lower values catch an instability sooner, and
# take more noise for one.
MILD, COMPLETE = 0.3, 0.9
FAR_PAST = 2.0  # the load above which no reversal is needed: there Nesterov's moves may run in circles instead
# How far a stable landscape may amplify the push of alternating batches. A bulk does so by 3 at 93% of its edge.
AMPLIFICATION = 3.0
SWING = 0.05  # the share by which ⟨x, x⟩ must alternate to count
AT_REST = 1e-10  # the ⟨Δx, Δx⟩ below which a run has converged, but for rounding

# For a schedule:
MODES = 65  # test modes across the spectrum; the unstable band of an uneven schedule may lie anywhere in it
SWINGS = 10  # of one mode, with no recovery between them. Fewer would refuse the stable bursts of some schedules
# The sphere saturates an unstable mode, which leaves it marginal. So a mode counts as growing if it loses less than
# this at each step past its edge, and less than half of what the friction of the momentum takes.
SLACK = 0.05
RESONANCE = 2.0  # the ln of that growth which counts if no step is past the edge; ringing alone gives less
WINDOW = 200  # the most steps over which moves are compared; a power law shows as decay in a window this long
THROWN = 0.1  # the ⟨Δx, Δx⟩ above which a move leaves the range of the Hessian, so that its modes say nothing


class _Modes:
    """Small perturbations along eigenvectors of the Hessian, carried through a schedule.

    No single step can tell: a long one is stable if shorter ones undo its damage, and short ones that come in a rhythm
    may pump the ringing of the momentum.
    """

    def __init__(self) -> None:
        self.state = np.full((2, MODES), math.sqrt(0.5))  # now and a step ago, scaled to unit length
        self.excess = np.zeros(MODES)  # ln of the growth since the mode was at its smallest
        self.counts = np.zeros((3, MODES), int)  # since then: all steps, those past its edge, and its changes of sign
        self.throws = 0  # of the steps far past the edge, how many in a row have moved the state by more than THROWN

    def grow(self, move: Move, beta: float, gamma: float, top: float, sizes: list[float]) -> bool:
        """Whether some mode has swung many times without decaying, while the moves do not die away either."""
        curvature = np.linspace(max(2 * move.multiplier - top, 0), max(top, 0), MODES)
        now, velocity = self.state[0], self.state[0] - self.state[1]
        ahead = (now + beta * velocity - move.step * curvature * (now + gamma * velocity)) / move.shrink
        growth, loads = np.maximum(np.hypot(ahead, now), np.finfo(float).tiny), load(move, beta, gamma, curvature)
        slack = np.where(loads > 1, SLACK, (1 - beta) / 4 * beta)
        self.state, self.excess = np.array([ahead, now]) / growth, np.maximum(self.excess + np.log(growth) + slack, 0)
        self.counts = (self.counts + np.array([np.full(MODES, True), loads > 1, ahead * now < 0])) * (self.excess > 0)
        if loads.max() > FAR_PAST:
            self.throws = self.throws + 1 if sizes[-1] > THROWN else 0
        since, overshoots, turns = self.counts
        growing = (overshoots >= SWINGS) | ((turns >= SWINGS) & (self.excess > RESONANCE))
        if not growing.any():
            return self.throws >= SWINGS
        half = min(since[growing].min(), WINDOW) // 2
        return self.throws >= SWINGS or max(sizes[-half:]) > max(0.9 * max(sizes[-2 * half : -half]), AT_REST)


def stiffest(optimizer: Optimizer, move: Move, curvatures: Curvatures) -> float:
    """The largest curvature that the model predicts, with that of the soft constraint."""
    if optimizer.constraint != "soft":
        return curvatures.across
    radial = 2 * optimizer.stiffness * move.length + curvatures.along
    return max(curvatures.across, radial, 2 * optimizer.stiffness)  # the last holds while |x| swings


def load(move: Move, beta: float, gamma: float, curvature: Any) -> Any:
    """The step over the longest constant one for which a mode of this curvature is stable."""
    return move.step * curvature * (1 + 2 * gamma) / (1 + 2 * beta + move.shrink)


@dataclass
class _Watch:
    """Looks for moves that reverse each other and do not die away.

    Noise makes moves reverse a little too, so a mild reversal counts only while the model predicts an unstable mode. A
    complete one may come from a user's data, which the model does not know, and counts unless the batches force it.
    """

    curvatures: Callable[[Move, float, float], Curvatures]
    optimizer: Optimizer
    space: Landscape
    sizes: list[float] = field(default_factory=list)  # ⟨Δx, Δx⟩ of each move
    lengths: list[float] = field(default_factory=lambda: [1.0])  # ⟨x, x⟩ of the last three points
    mild: int = 0  # the lead of unstable moves over others; chaos mixes them
    complete: int = 0  # moves in a row that have reversed completely
    swings: list[float] = field(default_factory=list)  # the latest changes of ⟨x, x⟩, as long as they alternate
    safe_step: float = 0.0
    at_start: Callable[[], float] | None = None
    modes: _Modes = field(default_factory=_Modes)

    def oscillates(self, t: int, move: Move, x: FloatArray, previous: FloatArray) -> bool:
        optimizer, sizes = self.optimizer, self.sizes
        # Every product has the new point on the left, which the theory's costly metric then sees only once.
        length, with_last, with_earlier = (self.space.dot(move.x, other) for other in (move.x, x, previous))
        lengths = self.lengths = [*self.lengths[-2:], length]
        sizes.append(length - 2 * with_last + lengths[-2])
        (beta, gamma), top = optimizer.inertia(t), self._stiffest(t, move, m=self.space.overlap(x + move.x) / 2)
        excess = load(move, beta, gamma, top)
        self.safe_step = move.step * (min(0.9 / excess, 1 / move.shrink) if excess > 1 else 0.5)
        if self._swings(t):
            self.safe_step = min(self.safe_step, 0.8 * move.step)
            return True
        uneven = callable(optimizer.step) or callable(optimizer.momentum)
        if uneven and self.modes.grow(move, beta, gamma, top, sizes):
            return True
        if t < 1 or min(sizes[-2:]) < AT_REST:
            self.mild = self.complete = 0
            return False
        round_trip = length - 2 * with_earlier + lengths[-3]
        reversal = (sizes[-1] + sizes[-2] - round_trip) / (2 * math.sqrt(sizes[-1] * sizes[-2]))
        unstable = excess > FAR_PAST or (excess > 1 and reversal > MILD)
        self.mild = self.mild + 1 if unstable else max(self.mild - 1, 0)
        self.complete = self.complete + 1 if reversal > COMPLETE else 0
        if self.complete >= 20 and self._forced_by_batches(t, move, x):
            self.complete = 0
        return (unstable and self.mild >= 3 and sizes[-1] > 0.98 * sizes[-3]) or (
            self.complete >= 20 and sizes[-1] > 0.99 * sizes[-19]
        )

    def _swings(self, t: int) -> bool:
        """Under the soft constraint the length may go up and down for good, while noise hides that moves reverse."""
        rise, last_rise = np.diff(self.lengths[-2:])[0], np.diff(self.lengths[:2])[0]
        batches = self.optimizer.batches
        forced = self.optimizer.scheduled or (batches and batches.kernel(t, t - 1) < 1)
        swinging = rise * last_rise < 0 and abs(rise) > SWING * self.lengths[-1] and not forced
        self.swings = [*self.swings[-19:], abs(rise)] if swinging else []
        return len(self.swings) == 20 and self.swings[-1] > 0.99 * self.swings[1]

    def _forced_by_batches(self, t: int, move: Move, x: FloatArray) -> bool:
        """Parts that take turns reverse moves at any step: on flat ground, a force ±g gives ±2ηg/(1 + 2β + Z)."""
        optimizer, (beta, _) = self.optimizer, self.optimizer.inertia(t)
        if not optimizer.batches or optimizer.batches.kernel(t, t - 1) >= 1:
            return False
        gain = AMPLIFICATION * 2 * move.step / (1 + 2 * beta + move.shrink)
        return self.sizes[-1] < gain**2 * self.space.batch_noise(x)

    def _stiffest(self, t: int, move: Move, m: float) -> float:
        optimizer = self.optimizer
        persistence = max(float(optimizer.batches.kernel(t, t - 1)), 1.0) if optimizer.batches else 1.0
        curvatures = self.curvatures(move, m, persistence)
        self.at_start = curvatures.at_start
        return stiffest(optimizer, move, curvatures)
