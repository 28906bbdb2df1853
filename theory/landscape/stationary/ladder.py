"""Solutions in ever longer windows and finer bases, until the state stops changing."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from theory.landscape.stationary.cooling import ERROR, cooled, room
from theory.landscape.stationary.equations import Evaluation
from theory.landscape.stationary.newton import ROUGH, first_solution, next_solution
from theory.landscape.stationary.rule import Rule
from theory.landscape.stationary.steps import BRINK, refuse_unstable, stalled, too_long
from theory.runtime.errors import SolverError

TOLERANCE = 1e-5  # on the change of q and ln χ from one solution to a much better one; the error is a tenth of that
BASIS_SHARE = 0.1  # the basis's error over the tolerance
FINEST = 1e-11  # error of a basis; rounding rules below it
GROWTH, LEAST_GROWTH, MUCH_LONGER = 20.0, 1.1, 8.0  # ratios of windows
LONGEST = 1e9  # window, over the rule's slowest time; what decays beyond it is lost in rounding
ENDED = 1e-7  # a correlation that falls this low within its window needs no longer one
NEARBY = 0.01  # a landscape that differs by less needs the same window
TIE = 1e-7  # two plateaus whose W is known this well count as ranked


class Rung(NamedTuple):
    state: Evaluation
    change: float  # since a much worse solution


class Ladder:
    """It keeps its solutions, so that a rule like the last one need not start from the bottom."""

    def __init__(self, tie: float = TIE) -> None:
        self.tie = tie
        self.rungs: list[Rung] = []

    def climb(self, rule: Rule, tolerance: Callable[[float], float]) -> Evaluation:
        """The tolerance may depend on χ."""
        self._restart(rule)
        growth, slowest = GROWTH, rule.slowest_time
        while True:
            last, change = self.rungs[-1]
            window, error, wanted = last.equations.window, last.equations.basis.error, tolerance(last.plateau.chi)
            if window >= slowest:
                refuse_unstable(last)
            if max(change, error / BASIS_SHARE) < wanted:
                return last
            if (error < 2 * FINEST) if _ended(last) else (window > LONGEST * slowest):
                raise SolverError("it is too near a change of plateau, or a critical point, to be resolved")
            # Each basis is finer than the last, so that the change shows its error too.
            if _ended(last):
                window, error = room(last) if rule.parts > 1 else window, error / 30
            else:
                window *= growth
                error = min(2 * BASIS_SHARE * wanted, error / growth**0.5) if window >= 3 * growth * slowest else ROUGH
            if state := next_solution(rule, window, last, max(error, FINEST)):
                self.rungs.append(Rung(state, self._change(state)))
                growth = min(growth**1.3, GROWTH)
            elif (growth := math.sqrt(growth)) < LEAST_GROWTH:
                raise stalled(last)

    def _change(self, state: Evaluation) -> float:
        """It is infinite while the window may still decide which of two plateaus is the lower."""
        rule, now, shorter = state.equations.rule, state.plateau, state.equations.window / MUCH_LONGER
        for earlier, _ in reversed(self.rungs):
            window, before = earlier.equations.window, earlier.plateau
            if earlier.equations.rule == rule and (rule.slowest_time <= window <= shorter or _ended(earlier)):
                if now.lead < math.inf and abs(min(before.lead, 1) - min(now.lead, 1)) > max(now.lead / 2, self.tie):
                    break
                return float(max(abs(now.q - before.q) / state.c[0], abs(now.chi / before.chi - 1)))
        return math.inf

    def _restart(self, rule: Rule) -> None:
        if self.rungs:
            last, change = self.rungs.pop()
            known = last.equations
            nearby = np.allclose(rule.terms, known.rule.terms, rtol=NEARBY, atol=0) and last.plateau.lead > NEARBY
            if nearby and (state := next_solution(rule, known.window, last, known.basis.error)):
                self.rungs.append(Rung(state, change))
                return
            shorter = [rung for rung in self.rungs if rung.state.equations.window <= known.window / MUCH_LONGER]
            self.rungs = shorter if rule.parts == 1 else [Rung(last, change)]  # cooling leaves no shorter windows
        while self.rungs:
            last, _ = self.rungs.pop()
            error = ERROR if _ended(last) else last.equations.basis.error
            if state := next_solution(rule, last.equations.window, last, error):
                self.rungs.append(Rung(state, math.inf))
                return
        self.rungs.append(Rung(_bottom(rule) if rule.parts == 1 else cooled(rule), math.inf))


def _bottom(rule: Rule) -> Evaluation:
    # A window that ends within a swing of the correlation may have no solution, and a swollen state moves faster.
    for times in 0.2, 2, 20, 0.01:
        if state := first_solution(rule, max(times * rule.fastest_time, 0.1)):
            return state
    guess = 2 * rule.radius(1.0) / rule.stiffest(0.0)
    raise too_long(guess) if guess > BRINK else SolverError("Newton's method finds no start")


def _ended(state: Evaluation) -> bool:
    return abs(state.x.floor) < ENDED and state.equations.window >= state.equations.rule.slowest_time
