"""How exact a lazy run is, and how many directions and bytes it needs."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from simulate.tensor import storage
from theory.model import Model
from theory.optimizer import Optimizer, schedules_of
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.jobs.capacity import require_memory

SHORT = 200  # steps; up to here an exact run is cheap enough to be the default
PER_STEP, TOLERANCE = 1e-8, 1e-4  # the default of a longer run is the first times its steps, up to the second
LOOSEST = 1e-3  # there the growth of a small overlap is already wrong by a few per cent
ROUNDING = 1e-12  # of the force; a descent that has converged brings nothing new but this
TWINS = 1e-3  # twins differ by a force this small, so their difference needs a tolerance that much smaller
MAX_BYTES = 8e9  # for one run, which then takes about ten minutes
MAX_READ = 10**6  # steps; a longer run is not looked into before its size is judged, and counts as exact
# A descent to the time τ/√Q″(1) is a polynomial of degree √(τ ln(1/tolerance)) or so in the Hessian. This factor under
# the root covers the directions of a run that ages; one that converges needs fewer.
SPREADING = 22.0


class LazySize(NamedTuple):
    queries: int = 0  # the forces that the run asks for
    directions: int = 0  # that it is expected to need; for an exact run, at most
    tolerance: float = 0.0
    twins: bool = False  # the points that it asks for form two paths


def checked_tolerance(tolerance: Any) -> float | None:
    return None if tolerance is None else checks.number("tolerance", tolerance, least=0, most=LOOSEST)


def lazy_size(
    model: Model, optimizer: Optimizer, N: int, *, steps: int, queries: int, tolerance: float | None
) -> LazySize:
    """A ``tolerance`` of None is the default. Up to MAX_READ steps, the optimizer must be `tabulated`."""
    noisy = steps > MAX_READ or _values(optimizer, "temperature", steps).any()
    if noisy and tolerance:
        raise ValueError(
            f"tolerance is for at most {MAX_READ} steps without a temperature, whose noise needs a new direction at "
            "every step; it would be ignored."
        )
    if tolerance is None:
        tolerance = 0.0 if noisy or steps <= SHORT else min(steps * PER_STEP, TOLERANCE)
    twins, directions = queries > steps, queries
    if tolerance and not isinstance(optimizer.momentum, str):  # the ringing of t/(t+3) never dies
        digits = -math.log(max(tolerance * TWINS if twins else tolerance, ROUNDING))
        friction = 1 - _values(optimizer, "momentum", steps)
        duration = np.sum(_values(optimizer, "step", steps) / friction) * math.sqrt(model.Q(1.0, 2))
        ringing = digits / max(friction.min(), 1 / steps)
        directions = int(min(queries, (1 + twins) * (ringing + math.sqrt(SPREADING * duration * digits))))
    return LazySize(queries, min(N, directions + 3), tolerance, twins)


def _values(optimizer: Optimizer, name: str, steps: int) -> FloatArray:
    setting = getattr(optimizer, name)
    return schedules_of(optimizer, steps)[name][:steps] if callable(setting) else np.full(steps, float(setting))


def lazy_bytes(orders: Iterable[int], directions: int) -> float:
    """The tensors, as much again for the features, and a few matrices and features to work with."""
    return 40.0 * min(directions, 10**100) ** 2 + sum(
        2 * storage(k, directions, float) + 8 * storage(k - 1, directions, float) for k in orders
    )


@cache
def most_directions(*orders: int) -> int:
    return bisect_right(range(1, math.isqrt(int(MAX_BYTES))), MAX_BYTES, key=lambda d: lazy_bytes(orders, d))


def require_room(model: Model, directions: int) -> int:
    """How many lazy runs in so many directions fit in memory at once. Raises ValueError past the limit."""
    most, size = most_directions(*model.Q_terms), lazy_bytes(model.Q_terms, directions)
    advice = 'take fewer steps, or method="dense" at a small N; theory.solve_discrete gives N = ∞'
    if directions > most:
        limit = f"its limit of {MAX_BYTES / 1e9:g} GB holds {most}"
        raise ValueError(f"This lazy run needs {directions} directions, and {limit}; {advice}.")
    return require_memory(f"A lazy run in {directions} directions", size, advice)
