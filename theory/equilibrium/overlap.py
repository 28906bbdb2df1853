"""The overlap of least free energy, by branch and bound.

At a fixed χ the noise's free energy is linear in s = m², with the slope 1/(2χ(m²)), and the best χ makes it largest.
So it is convex in s, and each solved overlap gives a tangent that bounds it from below at all others. The search runs
in z = artanh |m|, which keeps the digits of both m and 1 − m².
"""

import math
from bisect import bisect
from heapq import heapify, heappop, heappush
from itertools import pairwise
from typing import Any, NamedTuple

from theory.equilibrium.noise import Noise
from theory.equilibrium.parisi import Problem, floor_of
from theory.equilibrium.solver import Optimum, optimum
from theory.model import Model, polynomial
from theory.runtime.errors import SolverError
from theory.runtime.roots import UNIT_GRID, rising_roots, root

TOLERANCE = 1e-11  # relative; each factor of 100 costs about 8 more overlaps
ROUNDING = 1e-15
MAX_CELLS = 20_000  # a minimum as flat as m⁴ takes some hundreds


class Latitude(NamedTuple):
    """The solution at one overlap."""

    m: float
    problem: Problem
    noise: Optimum
    free_energy: float
    force: float  # it has the sign of df/d|m|


class _Side:
    """The overlaps of one sign."""

    def __init__(self, model: Model, temperature: float, sign: int) -> None:
        self.Q, self.P, self.temperature, self.sign = Noise(model.Q_terms), model.P_terms, temperature, sign
        self.places: list[float] = []
        self.solved: dict[float, Latitude] = {}
        self.bending = {k: k * (k - 2) * b * sign**k for k, b in self.P.items() if k != 2}  # m⁴ d²P/ds², times 4

    def signal(self, m: float) -> float:
        return sum(b * m**k for k, b in self.P.items())

    def at(self, z: float) -> Latitude:
        if z in self.solved:
            return self.solved[z]
        m, n = self.sign * math.tanh(z) + 0.0, bisect(self.places, z)
        nearest = min(self.places[max(n - 1, 0) : n + 1], key=lambda x: abs(x - z), default=None)
        problem = Problem(self.Q, self.temperature, floor_of(m), math.cosh(z) ** -2)
        noise = optimum(problem, None if nearest is None else self.solved[nearest].noise.state.shape)
        # df/dm = m/χ − P′(m). Without a field both terms vanish at m = 0, and it is divided by m.
        chi = noise.state.chi[0]
        if 1 in self.P:
            force = self.sign * (m - chi * sum(k * b * m ** (k - 1) for k, b in self.P.items()))
        else:
            force = 1 - chi * sum(k * b * m ** (k - 2) for k, b in self.P.items())
            force = force if abs(force) > ROUNDING else 0.0
        self.places.insert(n, z)
        self.solved[z] = Latitude(m, problem, noise, noise.free_energy - self.signal(m), force)
        return self.solved[z]

    def convexity(self, size: Any) -> Any:
        """It has the sign of d²P/ds² at |m| = size."""
        lowest = min(self.bending, default=0)
        return polynomial({k - lowest: b for k, b in self.bending.items()}, size)

    def edges(self) -> list[float]:
        """From m = 0 to where f can only rise, cut wherever P turns from convex to concave in s, or back."""
        steepest = sum(k * abs(b) for k, b in self.P.items())
        # At a minimum χ ≥ |m|/steepest, and 1 − m² = Tχ + χ² Q′(q) once that is too small for any breaking.
        room = min(1e-4, (self.temperature + self.Q(1.0, 1) / steepest) / steepest / 4)
        if room < 1e-300:
            raise ValueError("The signal is so much stronger than the noise that 1 − m² is below 1e-300; give m = ±1.")
        last, turns = math.acosh(room**-0.5), []
        if len({b > 0 for b in self.bending.values()}) > 1:
            turns = rising_roots(self.convexity, UNIT_GRID) + rising_roots(lambda x: -self.convexity(x), UNIT_GRID)
        return sorted({0.0, last, *(math.atanh(x) for x in turns if x < math.tanh(last))})

    def bound(self, low: float, high: float) -> float:
        """A lower bound on f between two overlaps; −inf if a minimum lies between, which must be found first."""
        a, b = self.at(low), self.at(high)
        if a.force < 0 < b.force:
            return -math.inf
        ends, left, right = min(a.free_energy, b.free_energy), 0.5 / a.noise.state.chi[0], 0.5 / b.noise.state.chi[0]
        if right <= left or self.convexity(math.tanh((low + high) / 2)) <= 0:  # f is concave, or convex
            return ends
        # Each tangent less P is concave, so the least of their envelope is at an end or where they cross.
        width = b.problem.floor - a.problem.floor if low < 1 else a.problem.room - b.problem.room
        crossing = min(max((right * width - b.noise.free_energy + a.noise.free_energy) / (right - left), 0.0), width)
        m = self.sign * math.sqrt(min(a.problem.floor + crossing, 1.0))
        return min(ends, a.noise.free_energy + left * crossing - self.signal(m))

    def minimum(self, low: float, high: float) -> float:
        z = root(lambda z: self.at(z).force, low, high)
        self.solved[z] = self.at(z)._replace(force=0.0)
        return z


def best_overlap(model: Model, temperature: float) -> tuple[Latitude, float]:
    """The lowest minimum of f(m), and how far below it the free energy of any overlap can lie. A tie goes to m ≥ 0."""
    # A sign can win only if some odd power of P favours it.
    signs = [sign for sign in (1, -1) if any(sign * b > 0 for k, b in model.P_terms.items() if k % 2)] or [1]
    sides = {sign: _Side(model, temperature, sign) for sign in signs}
    equator = sides[signs[0]].at(0.0)
    if not model.P_terms:
        return equator, equator.noise.gap
    cells = [(side.bound(*ends), sign, *ends) for sign, side in sides.items() for ends in pairwise(side.edges())]
    minima = [equator] if all(side.at(0.0).force >= 0 for side in sides.values()) else []
    minima += [x for side in sides.values() for z, x in side.solved.items() if z and not x.force]
    best = min(minima, key=lambda x: x.free_energy, default=None)
    heapify(cells)
    for _ in range(MAX_CELLS):
        bound, sign, low, high = heappop(cells)
        side = sides[sign]
        if best:
            size = max(abs(best.noise.free_energy), -best.noise.energy) + abs(side.signal(best.m))
            if best.free_energy - bound <= TOLERANCE * size:
                return best, max(best.free_energy - bound, 0.0) + best.noise.gap + ROUNDING * size
        middle = side.minimum(low, high) if bound == -math.inf else (low + high) / 2
        if not (here := side.at(middle)).force and (best is None or here.free_energy < best.free_energy):
            best = here
        heappush(cells, (side.bound(low, middle), sign, low, middle))
        heappush(cells, (side.bound(middle, high), sign, middle, high))
    raise SolverError(f"The best overlap of {model} at temperature {temperature:g} was not found; give m.")
