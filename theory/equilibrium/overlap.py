"""The overlap of least free energy, by branch and bound.

At a fixed χ the noise's free energy is linear in s = m², with the slope 1/(2χ(m²)), and the best χ makes it largest. So it
is convex in s, and each solved overlap gives a tangent that bounds it from below at all others. The search runs in
z = artanh |m|, which keeps the digits of both m and 1 − m².
"""

import math
from bisect import bisect
from itertools import pairwise
from typing import Any, NamedTuple

from theory.equilibrium.noise import Noise
from theory.equilibrium.parisi import Problem
from theory.equilibrium.solver import Optimum, optimum
from theory.model import Model, polynomial
from theory.runtime.errors import SolverError
from theory.runtime.roots import UNIT_GRID, rising_roots, root

TOLERANCE = 1e-11  # relative; each factor of 100 costs about 8 more overlaps
MAX_OVERLAPS = 20_000  # a minimum as flat as m⁴ takes some hundreds


class Latitude(NamedTuple):
    """The solution at one overlap."""

    m: float
    problem: Problem
    noise: Optimum
    free_energy: float
    force: float  # it has the sign of df/d|m|


class _Search:
    def __init__(self, model: Model, temperature: float) -> None:
        self.Q, self.P, self.temperature = Noise(model.Q_terms), model.P_terms, temperature
        self.solved: dict[float, Optimum] = {}  # both signs share them
        self.places: list[float] = []
        self.stationary: set[tuple[int, float]] = set()  # where the force is 0 but for rounding

    def at(self, sign: int, z: float) -> Latitude:
        m = sign * math.tanh(z) + 0.0
        problem = Problem(self.Q, self.temperature, m * m, math.cosh(z) ** -2)
        if z not in self.solved:
            n = bisect(self.places, z)
            nearest = min(self.places[max(n - 1, 0) : n + 1], key=lambda x: abs(x - z), default=None)
            self.solved[z] = optimum(problem, None if nearest is None else self.solved[nearest].state.shape)
            self.places.insert(n, z)
        noise = self.solved[z]
        # df/dm = m/χ − P′(m). Without a field both terms vanish at m = 0, and the curvature decides.
        chi = noise.state.chi[0]
        if 1 in self.P:
            force = sign * (m - chi * sum(k * b * m ** (k - 1) for k, b in self.P.items()))
        else:
            force = 1 - chi * sum(k * b * m ** (k - 2) for k, b in self.P.items())
        if (sign, z) in self.stationary or (not z and 1 not in self.P and abs(force) < 1e-15):
            force = 0.0
        return Latitude(m, problem, noise, noise.free_energy - self.signal(m), force)

    def signal(self, m: float) -> float:
        return sum(b * m**k for k, b in self.P.items())

    def edges(self, sign: int) -> list[float]:
        """From m = 0 to where f can only rise, cut wherever P turns from convex to concave in s, or back."""
        steepest = sum(k * abs(b) for k, b in self.P.items())
        # At a minimum χ ≥ |m|/steepest, and 1 − m² = Tχ + χ² Q′(q) once the room is too small for any breaking.
        room = min(1e-4, (self.temperature + self.Q(1.0, 1) / steepest) / steepest / 4)
        last = math.acosh(max(room, 1e-300) ** -0.5)
        turns = []
        if len({b > 0 for b in self._bending(sign).values()}) > 1:
            for side in 1, -1:
                turns += rising_roots(lambda x, side=side: side * self.bending(sign, x), UNIT_GRID)  # type: ignore[misc]
        return sorted({0.0, last, *(math.atanh(x) for x in turns if x < math.tanh(last))})

    def _bending(self, sign: int) -> dict[int, float]:
        return {k: k * (k - 2) * b * sign**k for k, b in self.P.items() if k != 2}

    def bending(self, sign: int, size: Any) -> Any:
        """It has the sign of d²P/ds²."""
        terms = self._bending(sign)
        return polynomial({k - min(terms): b for k, b in terms.items()}, size)

    def bound(self, sign: int, low: float, high: float) -> tuple[float, bool]:
        """A lower bound on f between two solved overlaps, and whether a minimum is known to lie strictly between."""
        a, b = self.at(sign, low), self.at(sign, high)
        ends, holds_minimum = min(a.free_energy, b.free_energy), a.force < 0 < b.force
        if holds_minimum:
            return -math.inf, True
        width = b.problem.floor - a.problem.floor if low < 1 else a.problem.room - b.problem.room
        left, right = 0.5 / a.noise.state.chi[0], 0.5 / b.noise.state.chi[0]
        if self.bending(sign, math.tanh((low + high) / 2)) <= 0 or right <= left:  # f is convex, or concave
            return ends, False
        # Each tangent less P is concave, so the least of their envelope is at an end or where they cross.
        crossing = min(max((right * width - b.noise.free_energy + a.noise.free_energy) / (right - left), 0.0), width)
        m = sign * math.sqrt(min(a.problem.floor + crossing, 1.0))
        return min(ends, a.noise.free_energy + left * crossing - self.signal(m)), False


def best_overlap(model: Model, temperature: float) -> tuple[Latitude, float]:
    """The lowest minimum of f(m), and how far below it the free energy of any overlap can lie. A tie goes to m ≥ 0."""
    search, odd = _Search(model, temperature), [b for k, b in model.P_terms.items() if k % 2]
    equator = search.at(1, 0.0)
    if not model.P_terms:
        return equator, equator.noise.gap
    signs = [sign for sign in (1, -1) if any(sign * b > 0 for b in odd)] or [1]
    minima = [equator] if all(search.at(sign, 0.0).force >= 0 for sign in signs) else []
    cells = [(*search.bound(sign, *ends), sign, *ends) for sign in signs for ends in pairwise(search.edges(sign))]
    while len(search.solved) < MAX_OVERLAPS:
        best = min(minima, key=lambda x: x.free_energy, default=None)
        cells.sort(reverse=True)
        if best:
            size = max(abs(best.noise.free_energy), -best.noise.energy) + abs(search.signal(best.m))
            if (below := best.free_energy - cells[-1][0]) <= TOLERANCE * size:
                return best, max(below, 0.0) + best.noise.gap + 1e-15 * size
        _, holds_minimum, sign, low, high = cells.pop()
        if holds_minimum:
            middle = root(lambda z, sign=sign: search.at(sign, z).force, low, high)  # type: ignore[misc]
        else:
            middle = (low + high) / 2
        if holds_minimum or not search.at(sign, middle).force:
            search.stationary.add((sign, middle))
            minima.append(search.at(sign, middle))
        cells += [(*search.bound(sign, *ends), sign, *ends) for ends in ((low, middle), (middle, high))]
    raise SolverError(f"The best overlap of {model} at temperature {temperature:g} was not found; give m.")
