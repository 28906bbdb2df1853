"""Whether a solution of the equations is the optimum, and how far from it at most.

S is convex, and its derivative by the weight that Parisi's measure gives to q is g = F − Q, which vanishes at each
point of contact. So if g ≥ −ε [Q(1) − Q(q)] everywhere, S exceeds its minimum by at most ε times the energy's depth.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from theory.equilibrium.noise import Noise
from theory.equilibrium.parisi import Parisi, Problem, tilt
from theory.runtime.checks import FloatArray
from theory.runtime.roots import root

# Where the sign of g′ is read along a straight piece of χ: finer towards the ends, where the wells of g can be narrow.
PROBES = 1 / (1 + np.exp(-np.sinh(np.linspace(-3.2, 3.2, 161))))
ROUNDING = 1e-13  # of χ


class Certificate(NamedTuple):
    shortfall: float  # ε
    wells: list[float]  # the minima of g below 0
    unstable: list[int]  # the points at which g curves down, χ² Q″ > 1


def concave_along(Q: Noise, low: float, high: float) -> tuple[FloatArray, np.ndarray]:
    """Points of a link, and whether 1/√Q″ is concave at each."""
    q = low + (high - low) * np.concatenate([[1e-9], PROBES[::2], [1 - 1e-9]])
    return q, Q.concavity(q) >= 0


def misnamed(Q: Noise, state: Parisi) -> list[int]:
    """The links that are continuous although 1/√Q″ is not concave throughout, or steps although it is."""
    links = enumerate(state.links())
    return [n for n, (ends, _, continuous) in links if continuous != concave_along(Q, *ends)[1].all()]


def negative(problem: Problem, state: Parisi) -> list[int]:
    """The points at which x falls, by more than the rounding error of its two values."""
    Q, temperature = problem.Q, problem.temperature
    sides = [(0.0, 0.0)]  # the least and the most that −χ′ may be, on either side of each point
    for (low, high), (above, below), continuous in state.links():
        if continuous:
            sides += [(Q.marginal_slope(q),) * 2 for q in (low, high)]
        else:
            slope, error = (above - below) / (high - low), ROUNDING * above / (high - low)
            sides += [(slope - error, slope + error)] * 2
    sides.append((0.0, 1 / temperature if temperature else math.inf))
    return [n for n in range(len(state.q)) if sides[2 * n][0] > sides[2 * n + 1][1]]


def certificate(problem: Problem, state: Parisi) -> Certificate:
    Q, q, chi = problem.Q, state.q, state.chi
    straight = [(ends, values) for ends, values, continuous in state.links() if not continuous]
    found = [well for ends, values in straight for well in wells(Q, ends, values, touches_twice=True)]
    found += wells(Q, (q[0], problem.floor), (chi[0], chi[0])) + wells(Q, (q[-1], 1.0), (chi[-1], 0.0))
    return Certificate(
        shortfall=max([0.0, *(-height for _, height in found)]),
        wells=[place for place, height in found if height < -ROUNDING],
        unstable=[n for n in range(len(q)) if chi[n] * chi[n] * Q(q[n], 2) > 1 + 10 * ROUNDING],
    )


def wells(
    Q: Noise, ends: tuple[float, float], chi: tuple[float, float], *, touches_twice: bool = False
) -> list[tuple[float, float]]:
    """Each minimum of g along a straight χ that starts at a point of contact, and g/[Q(1) − Q(q)] there."""
    start, width, pull = ends[0], ends[1] - ends[0], Q(ends[0], 1)
    if abs(width) < 1e-9:  # too short for a well that rounding would not hide
        return []

    def slope(t: Any) -> Any:
        """It has the sign of dg/dt."""
        return t - chi[0] * (chi[0] * (1 - t) + chi[1] * t) * (Q(start + t * width, 1) - pull) / width

    # A well next to a point of contact is as narrow as it is shallow: rounding must not pass for one.
    values = slope(PROBES)
    values[abs(values) < 1e-15 * (1 + chi[0] * chi[0] * Q(max(ends), 1) / abs(width))] = np.nan
    t, rising = PROBES[~np.isnan(values)], values[~np.isnan(values)] > 0
    places = [
        root(lambda x: float(slope(x)), *t[n : n + 2].tolist()) for n in np.flatnonzero(~rising[:-1] & rising[1:])
    ]
    if t.size and not rising[-1] and not touches_twice:
        places.append(1.0 if chi[1] else float(t[-1]))
    found = []
    for x in places:
        q, here, near = start + x * width, chi[0] * (1 - x) + chi[1] * x, int(touches_twice and x > 0.5)
        g = (q - ends[near]) ** 2 * (
            tilt(math.log(chi[near] / here))[0] / (chi[near] * here) - Q.remainder(ends[near], q)
        )
        found.append((q, g / ((1 - q) * Q.secant(q, 1.0)) if q < 1 else 0.0))
    return found
