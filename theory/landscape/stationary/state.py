"""The stationary state of an optimizer, with noise or without."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from theory.landscape.stationary.equations import Evaluation
from theory.landscape.stationary.ladder import TOLERANCE, Ladder
from theory.landscape.stationary.rule import Rule
from theory.landscape.stationary.steps import held_length, refuse_swinging, too_long
from theory.runtime.checks import FloatArray
from theory.runtime.jobs.threads import one_thread

QUIET = 1e-9  # a noise that moves Q″(q) by less is left out; it would drown in rounding


class State(NamedTuple):
    q: float
    chi: float
    lead: float  # of this plateau over the next best
    alternating: float  # the response g at z = −1
    theta: float  # the temperature of the slowest modes of the fast relaxation
    length: float  # ⟨x, x⟩
    multiplier: float
    virial: float  # ⟨x, f⟩
    fast_energy: float


def stationary_state(
    rule: Rule, ladder: Ladder | None = None, tolerance: Callable[[float], float] = lambda chi: TOLERANCE
) -> State:
    if rule.parts == 1 and rule.temperature(rule.keep) * max(rule.terms)[0] < QUIET * rule.radius(1.0):
        return _frozen(rule)
    with np.errstate(all="ignore"), one_thread():  # a failing iteration may overflow
        return _relaxing((ladder or Ladder()).climb(rule, tolerance))


def _frozen(rule: Rule) -> State:
    """Without noise the state rests in a marginal minimum, whose Hessian is a semicircle from 0 to 4√Q″."""
    length = held_length(rule, rule.radius)
    refuse_swinging(rule, length)
    radius = rule.radius(length)
    multiplier = 0.0 if rule.constraint == "plain" else radius
    if (room := (stiffest := rule.stiffest(radius - multiplier)) - multiplier) <= radius:
        raise too_long((multiplier + radius) / stiffest)
    chi, alternating = 2 / radius, -2 / (room + math.sqrt(room**2 - radius**2))
    return State(length, chi, math.inf, alternating, 0.0, length, multiplier, radius * length, -chi * rule.Q(length, 1))


def _relaxing(solution: Evaluation) -> State:
    """With C = ⟨x_t, y_{t−τ}⟩ and the response G = g/Γ of x, the energy is −Σ G Q′(C), and ⟨x, f⟩ = Σ G (C Q′(C))′.

    The part of aging in the latter follows from the equation for q, with no ansatz: it is q/χ − χ Q′(q).
    """
    rule, basis, sampling = solution.equations.rule, solution.equations.basis, solution.equations.sampling
    x, (q, chi, lead), theta = solution.x, solution.plateau, solution.theta

    def at_lags(transform: Any) -> FloatArray:
        """With a column for each step of an epoch."""
        by_step = np.fft.ifft(transform) * np.exp(1j * sampling.omega[:, :1] * np.arange(rule.parts))
        return np.asarray(basis.values @ (basis.inverse @ by_step).real)

    g = sampling.response(solution.s, x.decay)
    shares = abs(g) ** 2 / (abs(g) ** 2).mean(axis=1, keepdims=True)
    G = at_lags(g / sampling.look)
    C = x.floor + at_lags(shares * solution.spectrum[:, None] / sampling.look)
    weights = solution.equations.sums[0][:, None] * G
    energy = (weights * rule.Q(C, 1)).sum() + (rule.Q(x.floor, 0) - rule.Q(q, 0)) / theta
    virial = (weights * (rule.Q(C, 1) + C * rule.Q(C, 2))).sum()
    virial += (x.floor * rule.Q(x.floor, 1) - q * rule.Q(q, 1)) / theta + q / chi - chi * rule.Q(q, 1)
    memory = (basis.transform_at(np.array([np.pi * (rule.parts % 2)])) @ solution.sigma).real.item()
    alternating = 1 / (x.multiplier - memory - rule.stiffest(x.decay))
    length = solution.length if rule.constraint == "soft" else 1.0
    return State(*map(float, (q, chi, lead, alternating, theta, length, x.multiplier, virial, -energy)))
