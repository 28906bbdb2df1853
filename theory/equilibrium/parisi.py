"""The problem of Crisanti and Sommers at a fixed overlap m, and the equations of its solution.

Here q is the whole overlap of two replicas, from m² to 1, and χ(q) = ∫_q¹ x/T. The free energy is −P(m) − S/2, where

    S = Q′(m²) χ(m²) + ∫ [Q″χ + 1/χ − T/(1 − q)] dq + T ln(1 − m²)

is least over all χ that are concave, fall, and end as (1 − q)/T. Let F″ = 1/χ² and F′(m²) = 0. The optimum is the χ for
which F lies above Q and touches it wherever χ bends. Between two neighbouring points of contact, either F = Q and the
breaking is continuous, or χ is straight, which is a step. Both fix χ at both points. So the unknowns are the points
alone, and the equations say that χ is continuous at each.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from theory.equilibrium.noise import Noise
from theory.runtime.roots import root

MAX_STEPS = 30  # of Newton's method, which needs 3 to 6 unless a step is about to vanish
CONVERGED = 2e-14  # the relative jump of χ at a point, a little above its rounding error
SERIES_BELOW = 0.05  # where the series of `tilt` is as good as its closed form, at 1e-14


class Problem(NamedTuple):
    Q: Noise
    temperature: float
    floor: float = 0.0  # m²
    room: float = 1.0  # 1 − m², which has digits of its own near |m| = 1


def floor_of(m: float) -> float:
    """m², or 0 if a float would hold too few of its digits."""
    return m * m if abs(m) > 1e-145 else 0.0


class Shape(NamedTuple):
    """The points of contact, rising, and whether the breaking is continuous from each to the next."""

    q: list[float]
    continuous: list[bool]


class Parisi(NamedTuple):
    """A shape that solves its equations. χ is flat below the first point, and (1 − q)/T above the last."""

    q: list[float]
    continuous: list[bool]
    chi: list[float]

    @property
    def shape(self) -> Shape:
        return Shape(self.q, self.continuous)

    def links(self) -> list[tuple[tuple[float, float], tuple[float, float], bool]]:
        return list(zip(pairwise(self.q), pairwise(self.chi), self.continuous, strict=True))


class End(NamedTuple):
    """ln χ at one end of a link, and its derivatives by the link's two points."""

    log_chi: float
    by_low: float
    by_high: float


def tilt(fall: float) -> tuple[float, float]:
    """∫(b − q)/χ² over (b − a)∫1/χ², for a straight χ with ln[χ(a)/χ(b)] = fall; and its derivative."""
    if abs(fall) < SERIES_BELOW:
        x = fall * fall
        return 0.5 - fall * (1 / 6 - x * (1 / 180 - x * (1 / 5040 - x / 151200))), -1 / 6 + x * (1 / 60 - x / 1008)
    z = math.expm1(fall)
    value = ((1 + z) * fall / z - 1) / z
    return value, (1 + z) * (fall / z - 2 * value) / z


def step(Q: Noise, low: float, high: float) -> tuple[End, End]:
    """The straight χ for which F touches Q at both points. F′ = Q′ gives the product of its ends, F = Q their ratio."""
    mean, remainder, width = Q.secant(low, high, 1), Q.remainder(low, high), high - low
    share = remainder / mean
    fall = 1.5 * math.log(1 / share - 1)
    for _ in range(MAX_STEPS):
        value, slope = tilt(fall)
        fall -= (change := math.log(value / share) * value / slope)
        if abs(change) < 1e-8:
            break
    at_low, at_high = Q(low, 2) / mean, Q(high, 2) / mean
    size = -math.log(mean), (at_low - 1) / width, (1 - at_high) / width
    ratio = fall, (share * (1 + at_low) - at_low) / width / slope, (1 - share * (1 + at_high)) / width / slope
    return (
        End((size[0] + ratio[0]) / 2, (size[1] + ratio[1]) / 2, (size[2] + ratio[2]) / 2),
        End((size[0] - ratio[0]) / 2, (size[1] - ratio[1]) / 2, (size[2] - ratio[2]) / 2),
    )


def _marginal(Q: Noise, low: float, high: float) -> tuple[End, End]:
    at_low, at_high = Q(low, 2), Q(high, 2)
    return (
        End(-math.log(at_low) / 2, -Q(low, 3) / at_low / 2, 0.0),
        End(-math.log(at_high) / 2, 0.0, -Q(high, 3) / at_high / 2),
    )


def symmetric(problem: Problem, near: float = 1.0) -> Parisi:
    """One point, at which q − m² = χ² Q′(q) and 1 − q = Tχ. Of several such, it is one next to the given overlap."""
    Q, temperature, floor, room = problem

    def balance(y: float) -> float:
        """At q = m² + (1 − m²) y²."""
        return temperature * y - (1 - y * y) * math.sqrt(room * Q(floor + room * y * y, 1))

    low = high = min(math.sqrt(max(near - floor, 0.0) / room), 0.9999) if room > 1e-4 else 0.9999
    stride = (1 - low) / 50
    while balance(high) < 0:
        low, high, stride = high, min(high + stride, 1.0), 2 * stride
    while balance(low) > 0:
        low, high, stride = max(low - stride, 0.0), low, 2 * stride
    if not floor and not low and balance(1e-100) < 0:  # the root 0 is unstable
        low = 1e-100
    y = root(balance, low, high)
    q = min(floor + room * y * y, 1.0) if temperature else 1.0
    return Parisi([q], [], [y * math.sqrt(room / Q(q, 1)) if y > 0.5 else room * (1 - y * y) / temperature])


def continuous_from(problem: Problem) -> float:
    """The first point, if continuous breaking starts there: q − Q′/Q″ = m². It may lie beyond 1, and is then 1."""
    Q, floor = problem.Q, problem.floor

    def balance(log_q: float) -> float:
        q = math.exp(log_q)
        shares = [(k, k * a * q ** (k - Q.terms[0][0])) for k, a in Q.terms]
        return q * sum((k - 2) * x for k, x in shares) / sum((k - 1) * x for k, x in shares) - floor

    return 0.0 if not floor else math.exp(root(balance, math.log(floor), 0.0)) if balance(0.0) > 0 else 1.0


def solved(problem: Problem, shape: Shape) -> Parisi | None:
    """Newton's method on the points, from those of the shape. None if it finds no solution of that kind."""
    q, continuous = list(shape.q), shape.continuous
    if not continuous:
        return symmetric(problem, q[0])
    if continuous[0]:
        q[0] = continuous_from(problem)
    else:
        q[0] = max(q[0], problem.floor) if problem.floor else 0.0
    if not problem.temperature:
        q[-1] = 1.0
    before = math.inf
    for _ in range(MAX_STEPS):
        if any(low >= high for low, high in pairwise(q)):
            return None
        try:
            chi, errors, jacobian = _equations(problem, q, continuous)
            error = max(map(abs, errors))
            if error < CONVERGED or before / 2 < error < 50 * CONVERGED:
                return Parisi(q, continuous, chi)
            change = np.linalg.solve(jacobian, errors).tolist()
        except ArithmeticError, ValueError:  # a point has strayed to where Q″ vanishes
            return None
        # No link loses more than half its length at once.
        closing = [(b - a) / (high - low) for (low, high), (a, b) in zip(pairwise(q), pairwise(change), strict=True)]
        damping = 0.5 / max([0.5, *closing])
        q, before = [min(max(x - damping * dx, problem.floor), 1.0) for x, dx in zip(q, change, strict=True)], error
    return None


def _equations(
    problem: Problem, q: list[float], continuous: list[bool]
) -> tuple[list[float], list[float], list[list[float]]]:
    """χ at each point, what is wrong there, and the derivatives of that."""
    Q, temperature, floor, _ = problem
    links = [(_marginal if kind else step)(Q, *ends) for ends, kind in zip(pairwise(q), continuous, strict=True)]
    first, last = links[0][0], links[-1][1]
    chi = [math.exp(low.log_chi) for low, _ in links] + [math.exp(last.log_chi)]
    errors, jacobian = [0.0] * len(q), [[0.0] * len(q) for _ in q]
    if continuous[0] or not floor:  # the first point is known
        jacobian[0][0] = 1.0
    else:  # q − m² = χ² Q′(q), relative to q
        rise = chi[0] ** 2 * Q(q[0], 1) / q[0]
        errors[0] = 1 - floor / q[0] - rise
        jacobian[0][:2] = (1 - chi[0] ** 2 * Q(q[0], 2)) / q[0] - 2 * rise * first.by_low, -2 * rise * first.by_high
    for n, ((_, below), (above, _)) in enumerate(pairwise(links), start=1):
        errors[n] = below.log_chi - above.log_chi
        jacobian[n][n - 1 : n + 2] = below.by_low, below.by_high - above.by_low, -above.by_high
    rest = temperature * chi[-1]  # 1 − q = Tχ
    errors[-1], jacobian[-1][-2:] = q[-1] - 1 + rest, (rest * last.by_low, 1 + rest * last.by_high)
    return chi, errors, jacobian


def thermodynamics(problem: Problem, state: Parisi) -> tuple[float, float, float]:
    """The free energy and the energy, both without −P(m), and the entropy."""
    Q, temperature, floor, room = problem
    top, chi = state.q[-1], state.chi[-1]
    depth = chi * Q.secant(top, 1.0)  # ∫Q′ x/T
    # ∫1/χ up to the last point. Next to |m| = 1, the difference of two overlaps would have lost its digits.
    inverse = (state.q[0] - floor if room > 1e-3 else room - temperature * chi - (top - state.q[0])) / state.chi[0]
    for (low, high), (above, below), continuous in state.links():
        if continuous:
            integral = Q.marginal_integral(low, high)
            depth, inverse = depth + above * Q(low, 1) - below * Q(high, 1) + integral, inverse + integral
        else:
            z = above / below - 1
            depth += (above - below) * Q.secant(low, high)
            inverse += (high - low) / below * (math.log1p(z) / z if z else 1.0)
    if not temperature:
        return -(depth + inverse) / 2, -(depth + inverse) / 2, -math.inf
    volume = math.log1p(-top) if top < 0.5 else math.log(temperature) + math.log(chi)
    entropy = (volume - chi * chi * Q.remainder(top, 1.0)) / 2
    return -(depth + inverse + temperature * volume) / 2, -depth, entropy
