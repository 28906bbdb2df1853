"""The optimum at a fixed overlap: guess a shape, solve its equations, and keep it only with a certificate."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from theory.equilibrium import grid
from theory.equilibrium.certificate import ROUNDING, Certificate, certificate, is_allowed
from theory.equilibrium.parisi import Parisi, Problem, Shape, solved, symmetric, thermodynamics
from theory.runtime.errors import SolverError

TOLERANCE = 1e-11  # of ε, for a state so close to a change of phase that rounding hides the next shape
REPAIRS = 3  # changes in a row to a guess, before a finer grid is asked


class Optimum(NamedTuple):
    """The true free energy lies within ``gap`` of this one. Neither energy includes −P(m)."""

    state: Parisi
    free_energy: float
    energy: float
    entropy: float
    gap: float


def optimum(problem: Problem, guess: Shape | None = None) -> Optimum:
    """A guess, such as the shape at a nearby overlap, only saves time."""
    best, least = None, math.inf
    for state, proof in _candidates(problem, guess):
        if not proof.wells and not proof.unstable:
            best, least = state, proof.shortfall
            break
        if proof.shortfall < least:
            best, least = state, proof.shortfall
    if best is None or least > TOLERANCE:
        raise SolverError(
            f"No state could be certified for the mixture {dict(problem.Q.terms)} at temperature "
            f"{problem.temperature:.17g} and m² = {problem.floor:.17g}; the best has a relative error of {least:.1g}."
        )
    free_energy, energy, entropy = thermodynamics(problem, best)
    # No state is deeper than the replica-symmetric one at T = 0, or than the annealed one.
    depth = math.sqrt(problem.room * problem.Q(1.0, 1))
    depth = min(depth, problem.Q(1.0) / problem.temperature) if problem.temperature else depth
    return Optimum(best, free_energy, energy, entropy, least * depth / 2 + ROUNDING * max(abs(free_energy), -energy))


def _candidates(problem: Problem, guess: Shape | None) -> Iterator[tuple[Parisi, Certificate]]:
    """Allowed solutions, the cheapest first."""
    if guess and guess.continuous:
        yield from _around(problem, guess, repairs=0)
    state = symmetric(problem)
    yield state, certificate(problem, state)
    for shape in grid.shapes(problem):
        yield from _around(problem, shape, REPAIRS)


def _around(problem: Problem, shape: Shape, repairs: int) -> Iterator[tuple[Parisi, Certificate]]:
    """The solution of a shape, and of those next to it. They differ in details that are too fine for the grid."""
    state, proof = solved(problem, shape), None
    if state and is_allowed(problem, state):
        yield state, (proof := certificate(problem, state))
    if repairs:
        for other in _richer(problem, state, proof) if state and proof else _simpler(shape):
            yield from _around(problem, other, repairs - 1)


def _richer(problem: Problem, state: Parisi, proof: Certificate) -> Iterator[Shape]:
    """An unstable point splits, and a well of g becomes a point."""
    q, continuous = state.shape
    for n in proof.unstable[:1]:
        well = min(proof.wells, key=lambda x: abs(x - q[n]), default=q[n])
        reach = max(abs(well - q[n]), 1e-4 * (q[n] or 1)) / 2
        pair = [max(q[n] - reach, problem.floor), min(q[n] + reach, 1.0)]
        kind = bool(problem.Q.concave(np.array([q[n]]))[0])
        yield Shape([*q[:n], *pair, *q[n + 1 :]], [*continuous[:n], kind, *continuous[n:]])
    for well in proof.wells[:1] if not proof.unstable else []:
        n = sum(x < well for x in q)
        yield Shape([*q[:n], well, *q[n:]], [*continuous[:n], False, *continuous[n:]])


def _simpler(shape: Shape) -> Iterator[Shape]:
    """The shortest link shrinks to a point."""
    q, continuous = shape
    if len(q) > 2:
        n = int(np.argmin(np.diff(q)))
        rest = continuous[:n] + continuous[n + 1 :]
        if not any(a and b for a, b in pairwise(rest)):
            yield Shape([*q[:n], (q[n] + q[n + 1]) / 2, *q[n + 2 :]], rest)
