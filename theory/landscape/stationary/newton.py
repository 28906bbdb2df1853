"""Solving the stationary equations in one window: the basis, the first guess and Newton's method."""

import math

import numpy as np
from scipy.linalg.lapack import dgetrf, dgetrs

from theory.landscape.plateau import plateau_gap
from theory.landscape.stationary.basis import Basis
from theory.landscape.stationary.equations import Equations, Evaluation, Unknowns
from theory.landscape.stationary.jacobian import jacobian
from theory.landscape.stationary.rule import Rule
from theory.landscape.stationary.steps import held_length

ROUGH = 1e-4  # the error of the coarsest basis
# The error in a ringing mode reaches χ only as its square, so it may be this share of the root of the basis's error.
RINGING = 0.1
HARMONICS = 3  # products of ringing modes that the basis holds
CANDIDATES = 200  # poles to choose from, in each family
STRIDE = 0.7  # the longest step, relative to the unknowns
SMALL_FALL = 0.1  # below it the correlation enters the equations almost linearly, and may take any step
REUSE = 0.01  # after a shorter step the Jacobian is kept, while the steps shrink fast


def first_solution(rule: Rule, window: float) -> Evaluation | None:
    """In a window too short for any memory, from the equilibrium state of about the same temperature."""
    keep = rule.keep_within(window)

    def pull_at(length: float) -> float:
        T = rule.temperature(keep, length)
        gap = length * plateau_gap(rule.landscape(length), T)
        cold = gap < 1e-6 * length  # then the difference would cancel
        drop = gap * rule.Q(length, 2) if cold else rule.Q(length, 1) - rule.Q(length - gap, 1)
        return float(T / gap + drop / T)

    length = held_length(rule, pull_at)
    T, pull = rule.temperature(keep, length), pull_at(length)
    decay = {"tangent": T, "plain": pull, "soft": 0.0}[rule.constraint]
    multiplier = min(pull - decay, 0.9 * rule.stiffest(decay))
    basis = _basis(rule, Unknowns(np.zeros(1), np.zeros(1), length, multiplier, decay), window, ROUGH)
    equations = Equations(rule, basis, window)
    g, power, *_ = equations.sampling.gathered(np.full(basis.size, multiplier + 0j), decay)
    fall = basis.inverse.real @ power
    fall *= T / pull / fall[0]
    guess = Unknowns((basis.inverse @ g).real, fall, length - fall[0], multiplier, decay)
    return _newton(equations, guess, patience=10)


def next_solution(rule: Rule, window: float, start: Evaluation, error: float) -> Evaluation | None:
    """From a solution nearby, whose basis is kept if it will do and is not far too fine.

    A negative spectrum is no solution. Nor is a response that no basis holds: it has a pole outside the unit circle.
    """
    x, basis, allowed = start.x, start.equations.basis, math.sqrt(error)
    for _ in range(3):
        if not error / 30 <= basis.error <= error or _slowest_decay(rule, x, window) * basis.longest < 0.7:
            old, basis = basis, _basis(rule, x, window, error)
            carry = (basis.inverse @ old.transform_at(basis.omega)).real
            x = x._replace(g=carry @ x.g, fall=carry @ x.fall)
        state = _newton(Equations(rule, basis, window), x, patience=3)
        if not state or state.spectrum.min() < -allowed * state.spectrum.max():
            return None
        if abs(state.missed).max() < allowed * max(abs(state.response).max(), state.chi):
            return state
        x, error = state.x, min(error, basis.error) / 30
    return None


def _slowest_decay(rule: Rule, x: Unknowns, window: float) -> float:
    return min(0.2 / window, rule.parts * rule.step * abs(x.multiplier + x.decay) / 2, 1)


def _basis(rule: Rule, x: Unknowns, window: float, error: float) -> Basis:
    """It holds every real decay down to the window's, and the modes of the Hessian that ring or alternate."""
    z = rule.modes(np.linspace(-x.decay, x.multiplier + rule.radius(x.floor + x.fall[0]), CANDIDATES), x.decay)
    z **= rule.parts
    z = z[((z.imag > 0) | ((z.imag == 0) & (z.real < 0))) & (abs(z) < 1)]
    if (alternating := z.real[z.imag == 0].min(initial=0)) < -0.5:  # these crowd towards −1
        z = np.append(z, -np.exp(-np.geomspace(-math.log(-alternating), 1, CANDIDATES)))
    if z.size:  # products of different modes lie all around 0
        z = np.append(z, 0.3 * np.exp(1j * np.linspace(0.3, 3, 10)))
    families = [(-np.expm1(-np.geomspace(_slowest_decay(rule, x, window), 5, CANDIDATES)), error)]
    size = max(x.fall[0] / (x.floor + x.fall[0]), 0.2) / 4  # of a harmonic, beside the one before
    families += [(1 - z ** (n + 1), RINGING * math.sqrt(error) / size**n) for n in range(HARMONICS)]
    return Basis(
        np.concatenate([poles for poles, _ in families]),
        np.concatenate([np.full(poles.size, allowed) for poles, allowed in families]),
    )


def _newton(equations: Equations, x: Unknowns, patience: int) -> Evaluation | None:
    """It gives up if a step grows after ``patience`` of them, or they have not died out after five times as many."""
    n, reach = equations.basis.size, equations.basis.reach
    size = before = math.inf
    for count in range(5 * patience):
        state = Evaluation(equations, x)
        if not (state.theta > 0 and state.plateau.chi > 0 and np.isfinite(state.residual).all()):
            break
        if size < 3 * equations.basis.error:
            return state
        if size > min(REUSE, before / 8):
            of_fall = np.append(reach * abs(x.fall / reach).max(), x.fall[0])
            scale = np.concatenate([state.chi / reach, of_fall, np.full(2, abs(x.multiplier + x.decay))])
            matrix = jacobian(state) * scale
            rows = abs(matrix).max(axis=1)
            factors = dgetrf(matrix / rows[:, None])[:2]
        step = dgetrs(*factors, -state.residual / rows)[0]
        size, before = abs(step).max(), size
        if count >= patience and size > before:
            break
        danger = max(abs(step[:n]).max(), abs(step[n:-2]).max() * min(x.fall[0] / SMALL_FALL, 1), *abs(step[-2:]))
        values = np.concatenate([x.g, x.fall, x[2:]]) + scale * step * STRIDE / max(danger, STRIDE)
        x = Unknowns(values[:n], values[n : 2 * n], *values[2 * n :])
    return None
