"""The optimum at a fixed overlap: guess a shape, solve its equations, and keep it only with a certificate."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from theory.equilibrium import grid, repair
from theory.equilibrium.certificate import ROUNDING, Certificate, certificate, misnamed, negative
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
        yield from _around(problem, guess, repairs=1)
    state = symmetric(problem)
    yield state, certificate(problem, state)
    for shape in grid.shapes(problem):
        yield from _around(problem, shape, REPAIRS)


def _around(problem: Problem, shape: Shape, repairs: int) -> Iterator[tuple[Parisi, Certificate]]:
    """The solution of a shape, and of those next to it. They differ in details that are too fine for the grid."""
    others: Iterable[Shape]
    if not (state := solved(problem, shape)):
        others = (repair.shrunk(shape, int(n)) for n in np.argsort(np.diff(shape.q))[:2])
    elif wrong := misnamed(problem.Q, state):
        others = (repair.renamed(problem, state.shape, n) for n in wrong[:1])
    elif wrong := negative(problem, state):
        others = (repair.without(state.shape, n) for n in wrong[:1])
    else:
        yield state, (proof := certificate(problem, state))
        others = repair.enriched(problem, state.shape, proof)
    for other in others if repairs else []:
        yield from _around(problem, other, repairs - 1)
