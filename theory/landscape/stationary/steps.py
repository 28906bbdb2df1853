"""Whether a step is too long for the state that it would reach."""

from collections.abc import Callable

import numpy as np

from theory.landscape.stationary.equations import Evaluation
from theory.landscape.stationary.rule import Rule, Unsettled
from theory.runtime.errors import SolverError
from theory.runtime.roots import root
from theory.step_check import FAR_PAST, MILD

BRINK = 0.97  # the load from which a failure is put down to the step
STRETCH = 1.2  # from one trial length to the next; a constraint that holds only in between is about to give way


def too_long(load: float) -> Unsettled:
    return Unsettled(f"the step is unstable, by a factor of about {max(load, 1):.3g}; try a shorter one")


def load(state: Evaluation) -> float:
    """The Hessian's largest curvature, over the largest that the step can take."""
    rule = state.equations.rule
    return float((state.x.multiplier + rule.radius(state.c[0])) / rule.stiffest(state.x.decay))


def held_length(rule: Rule, pull: Callable[[float], float]) -> float:
    """The least ⟨x, x⟩ at which the soft constraint's λ equals the landscape's pull."""
    if rule.constraint != "soft":
        return 1.0

    def surplus(stretch: float) -> float:
        return rule.stiffness * stretch / pull(1 + stretch) - 1

    # Heat weakens the pull as the state swells, but not faster than 1/⟨x, x⟩.
    low = min(pull(1.0) / rule.stiffness, 1.0) / 4
    while (1 + low) ** -max(rule.terms)[0] > 1e-100 and low < 1e12:
        if surplus(high := STRETCH * low) > 0:
            return 1 + root(surplus, low, high)
        low = high
    raise Unsettled("the soft constraint holds the state at no length; try more stiffness")


def stalled(last: Evaluation) -> Exception:
    """Why no solution follows this one."""
    rule = last.equations.rule
    held_length(rule, rule.radius)  # refuses if that is the cause
    return too_long(load(last)) if load(last) > BRINK else SolverError("Newton's method stalls")


def refuse_swinging(rule: Rule, length: float) -> None:
    """The soft constraint has the curvature 2κ⟨x, x⟩ along x. The landscape lowers that a little, by a part that
    depends on the whole history of the run, so a step is safe only below this bound."""
    if rule.constraint == "soft" and (radial := 2 * rule.stiffness * length / rule.stiffest(0.0)) >= 1:
        raise Unsettled(
            f"the length of the state may swing under the soft constraint; try a step below {rule.step / radial:.3g}"
        )


def refuse_unstable(state: Evaluation) -> None:
    """Noise can carry a run past an unstable mode, so one counts only if the moves reverse, as in `solve_discrete`.

    A plateau must also be stable at every frequency: Q″(q) |g|² < 1.
    """
    rule, basis = state.equations.rule, state.equations.basis
    refuse_swinging(rule, state.c[0])
    sampling = state.equations.sampling
    moves = abs(sampling.response(state.s, state.x.decay) * np.sin(sampling.omega / 2) / sampling.look) ** 2
    moves *= (basis.mean * state.noise)[:, None]
    reversal = -(moves * np.cos(sampling.omega)).sum() / moves.sum()
    feedback = rule.Q(state.plateau.q, 2) * abs(state.response[-1]) ** 2 * (basis.omega[-1] > np.pi / 2)
    if load(state) > FAR_PAST or (load(state) > 1 and (reversal > MILD or feedback >= 1)):
        raise too_long(load(state))
