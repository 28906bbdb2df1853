"""The λ = 1/Δ₂ above which an optimizer amplifies a small overlap: the highest zero of ln λχ.

Above the line of a run without noise, a glass always has λχ > 1, since noise only lowers q. So the search starts there.
As λ falls, χ rises, and ln λχ is nearly convex on each plateau. Secants from above therefore do not pass a zero.
"""

import math
from typing import NamedTuple

from theory.landscape.stability import gradient_flow
from theory.landscape.stationary.ladder import TOLERANCE, Ladder
from theory.landscape.stationary.rule import Rule, Unsettled, located
from theory.landscape.stationary.state import stationary_state
from theory.model import SpikedMatrixTensor
from theory.optimizer import Optimizer
from theory.runtime.errors import SolverError

STRIDE = 0.15  # in ln λ: the longest step down that rests on convexity alone
CLOSE = 2e-5  # a ln λχ from which one more secant reaches the zero
NARROW, JUMP = 1e-6, 1e-3  # in ln λ: the last bracket, and that of a jump, on which the state cannot be resolved
TIE = 2e-5  # a probe may take either of two plateaus this close, which moves a jump by up to about 1e-3
STEEP = 30  # a slope of ln λχ that only a jump explains
EDGE = 1e-3  # in ln λ: how near to unstable steps the search goes
RETRIES = 3
HIGHEST = math.log(1e15)


class Probe(NamedTuple):
    x: float  # ln λ
    growth: float  # ln λχ
    lead: float  # of the plateau over the next best; it vanishes linearly at a jump


def optimizer_line(optimizer: Optimizer, p: int, deltap: float) -> float:
    with located(f"near the line for p = {p} and deltap = {deltap:g}"):
        return _search(optimizer, p, deltap)


def _search(optimizer: Optimizer, p: int, deltap: float) -> float:
    ladder = Ladder(TIE)

    def rule_at(x: float) -> Rule:
        return Rule.of(SpikedMatrixTensor.from_snr(p, snr=math.exp(x), deltap=deltap), optimizer)

    def probe(x: float) -> Probe:
        """Far from the zero, a rough value will do."""
        state = stationary_state(rule_at(x), ladder, lambda chi: max(abs(x + math.log(chi)) / 10, TOLERANCE))
        return Probe(x, x + math.log(state.chi), state.lead)

    # Cyclic batches leave only a paramagnet, with one zero. It is quickest to resolve at a low λ.
    x = 0.0 if rule_at(0.0).parts > 1 else math.log(gradient_flow(p, 1 / deltap))
    ceiling, trouble = HIGHEST, Unsettled("no overlap grows at any λ")
    probes: list[Probe] = []
    failures = 0
    for _ in range(300):
        try:
            probes.append(probe(x))
        except Unsettled as error:
            if any(each.x > x for each in probes) or x <= 0:
                raise
            ceiling, trouble = x, error
        except SolverError:  # as on a tie of two plateaus; a point beside it does as well
            if not probes or (failures := failures + 1) > RETRIES:
                raise
            x += JUMP / 2
            continue
        if not probes:
            x = max(x - STRIDE, 0)  # no state has λχ² > 1, so the line is never below 1
            continue
        x, done = _next(probes)
        if done:
            return math.exp(x)
        if x >= ceiling:
            if ceiling - (highest := max(probes).x) < EDGE:
                raise trouble
            x = (highest + ceiling) / 2
    raise SolverError("the search for the line does not end")


def _next(probes: list[Probe]) -> tuple[float, bool]:
    """Where to look next, and whether that is the line."""
    last = probes[-1]
    slope = (last.growth - probes[-2].growth) / (last.x - probes[-2].x) if len(probes) > 1 else 1.0
    secant = last.x - last.growth / slope if slope > 0 else -math.copysign(math.inf, last.growth)
    if abs(last.growth) < 1e-12 or (len(probes) > 1 and abs(last.growth) < CLOSE and abs(secant - last.x) < 10 * CLOSE):
        return secant if slope > 0 else last.x, True
    low = max((each for each in probes if each.growth < 0), default=None)
    high = min((each for each in probes if each.growth > 0), default=None)
    if low is None:
        return max(min(last.x - last.growth, max(secant, last.x - STRIDE)), 0), False
    if high is None:
        return min(secant, last.x + max(-2 * last.growth, 4 * STRIDE)), False
    width = high.x - low.x
    if max(low.lead, high.lead) < STEEP * width < high.growth - low.growth and min(high.growth, -low.growth) > width:
        # The noise of batches rises with λ, and may melt a plateau. Growth then starts where two plateaus tie.
        tie = low.x + width * low.lead / (low.lead + high.lead)
        return (tie, True) if width < JUMP else (tie + math.copysign(JUMP / 3, low.x + high.x - 2 * tie), False)
    converging = len(probes) < 3 or abs(last.growth) < abs(probes[-3].growth) / 2
    return secant if low.x < secant < high.x and converging else low.x + width / 2, width < NARROW
