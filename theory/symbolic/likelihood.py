"""The maximum-likelihood line, from the functional of Crisanti and Sommers at T = 0 with at most one step."""

import math

import sympy

from theory.equilibrium.likelihood import Overlaps, instability
from theory.equilibrium.parisi import Parisi
from theory.runtime.errors import SolverError
from theory.symbolic.notation import Expr, overlap, q, snr


def ground_state(Q: Expr, m: Expr, guess: Parisi) -> tuple[Expr, dict[Expr, float]]:
    """The energy at overlap m for P = Q, and its unknowns with their guesses. It is stationary in each of them."""
    first, above, below = (sympy.Dummy(positive=True) for _ in range(3))
    depth, signal = below * Q.diff(q).subs(q, 1), Q.subs(q, m)
    if not guess.continuous:
        return -signal - (depth + (1 - m**2) / below) / 2, {below: guess.chi[0]}
    unknowns = {above: guess.chi[0], below: guess.chi[1]} | ({first: guess.q[0]} if m != 0 else {})
    first = first if m != 0 else 0
    depth += (above - below) * (Q.subs(q, 1) - Q.subs(q, first)) / (1 - first)
    inverse = (first - m**2) / above + (1 - first) * sympy.log(above / below) / (above - below)
    return -signal - (depth + inverse) / 2, unknowns


def line_equations(p: int, b: float, guess: float, Q: Expr) -> tuple[list[Expr], dict[Expr, float]]:
    """What vanishes on the line, and a guess for each unknown."""
    overlaps = Overlaps(p, b, guess)
    equator, unknowns = ground_state(Q, sympy.Integer(0), overlaps.at(0.0)[1])
    equations = [equator.diff(x) for x in unknowns]
    if p > 3 and guess == instability(p, b):  # continuous, at λχ(0) = 1; for p = 3 the term m³ makes it a jump
        return [*equations, snr * next(iter(unknowns)) - 1], unknowns | {snr: guess}
    if (t := overlaps.well(overlaps.path())) is None:
        raise SolverError("In floats, the jump of the overlap cannot be told from 0 at this point.")
    square, state = overlaps.at(t)
    well, more = ground_state(Q, overlap, state)
    equations += [*(well.diff(x) for x in more), well.diff(overlap) / overlap, (well - equator) / overlap**2]
    return equations, unknowns | more | {overlap: math.sqrt(square), snr: guess}
