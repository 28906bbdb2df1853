"""The state under cyclic batches, reached by cooling a hot one.

Three or more parts in a fixed order exert a mean force with a curl. The correlation then loses a plateau sooner than
the response would allow one, at Q″ Σ|g|² = 1 and not at Q″ Σg² = 1, so no state is marginal and aging ends. What is
left is a paramagnet whose correlation time grows about as the fifth power of 1/η. Two parts have no curl, and age.
"""

import math
from contextlib import suppress
from dataclasses import replace

from theory.landscape.stationary.equations import Evaluation
from theory.landscape.stationary.newton import first_solution, next_solution
from theory.landscape.stationary.rule import Rule, Unsettled
from theory.landscape.stationary.steps import stalled
from theory.runtime.errors import SolverError

ERROR = 1e-5  # of the basis on the way
ROOM = 1e5  # the window over the correlation time
SLOWING = 2.5  # the factor by which that time should grow in one stage; Newton's method can take little more
SLOW, SLOWEST = 1e4, 1e7  # in epochs: a correlation time that explains a failure, and the longest that is followed


def cooled(rule: Rule) -> Evaluation:
    bath = 2 * max(rule.radius(1.0) * rule.friction(0.0), rule.parts * rule.Q(1.0, 1))
    hot = replace(rule, white=rule.white + bath)
    state = None
    with suppress(Unsettled):  # that a soft constraint cannot hold the hot state says nothing of the cold one
        state = first_solution(hot, ROOM * max(hot.fastest_time, 1))
    if not state:
        raise SolverError("Newton's method finds no start")
    stride = bath / 4
    while bath and _duration(state) < SLOWEST and stride > 1e-6 * bath:
        stride = min(stride, bath)
        if colder := next_solution(replace(rule, white=rule.white + (bath - stride)), room(state), state, ERROR):
            slowing = max(_duration(colder) / _duration(state), 1.01)
            state, bath = colder, bath - stride
            stride *= min(math.log(SLOWING) / math.log(slowing) / slowing**0.7, 2)  # the time rises ever faster
        else:
            stride /= 3
    if not bath:
        return state
    if _duration(state) < SLOW:
        raise stalled(state)
    if rule.parts == 2:
        raise Unsettled("two cyclic parts leave a glass, whose plateau depends on how it has aged")
    raise Unsettled("cyclic batches end its aging, but too slowly to be followed; try a longer step")


def room(state: Evaluation) -> float:
    """A window whose end the state does not feel."""
    return ROOM * _duration(state)


def _duration(state: Evaluation) -> float:
    return max(float(state.equations.basis.total @ state.x.fall / state.x.fall[0]), 1.0)
