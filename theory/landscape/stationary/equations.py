"""The stationary equations of an optimizer's fast relaxation.

With z = e^(iω), the correlation c(τ) = ⟨y_t, y_{t−τ}⟩ and the response g(τ) of y obey

    1/g(z) = h(z) − Σ(z),    h = (Zz − 1 − β + β/z)/(ηΓ) + λ,    Γ = 1 + γ − γ/z,    Σ(τ) = K(τ) Q″(c) g(τ)
    c(τ) − c(∞) has the spectrum |g|² D,    D(τ) = K(τ) Q′(c) + (2T/η) δ_τ0 − D(∞)

A glass relaxes as a power, for ever. But at long lags it has forgotten the drive, and obeys g = −Δc/Θ at some
temperature Θ. So the memory is cut off at a window, by a weight w(τ) on both Σ and ΔD, which keeps that relation
whatever Θ is. The rest of the relaxation is then known: from c(∞) down to a level C it adds (c(∞) − C)/Θ to the
response χ, and it stops at the q that minimises W(C) = Θ/χ(C) − Q′(C), as at equilibrium. One equation thus serves
every glass and the paramagnet.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from theory.landscape.stationary.basis import Basis
from theory.landscape.stationary.rule import Rule
from theory.landscape.stationary.sampling import Sampling
from theory.runtime.checks import FloatArray
from theory.runtime.roots import UNIT_GRID, root


class Unknowns(NamedTuple):
    g: FloatArray  # coefficients in the basis
    fall: FloatArray  # those of c(τ) − c(∞)
    floor: float  # c(∞)
    multiplier: float  # λ
    decay: float  # (Z − 1)/η


class Plateau(NamedTuple):
    q: float
    chi: float
    lead: float  # by which the next best plateau has a higher W, in units of Θ/χ


def plateau(rule: Rule, floor: float, chi: float, theta: float) -> Plateau:
    """Where the relaxation stops, if it goes on at the temperature Θ from the level c(∞) and the response χ."""

    def response(C: Any) -> Any:
        return chi + (floor - C) / theta

    def slope(C: Any) -> Any:
        return 1 - response(C) * np.sqrt(rule.Q(C, 2))

    grid = max(floor + theta * chi, 0.0) * UNIT_GRID
    rising = slope(grid) > 0
    minima = [0.0] * bool(rising[0]) + [
        root(slope, grid[n], grid[n + 1]) for n in np.flatnonzero(~rising[:-1] & rising[1:])
    ]
    if not minima:
        return Plateau(math.nan, math.nan, math.nan)
    # The correlation never climbs back to a plateau that it has left far behind.
    ahead = minima[:1] + [q for below, q in pairwise(minima) if floor > (below + q) / 2]
    (least, q), (second, _), *_ = sorted(
        [(theta / response(q) - rule.Q(q, 1), q) for q in ahead] + [(math.inf, 0.0)] * 2
    )
    return Plateau(q, response(q), (second - least) * chi / theta)


@dataclass(frozen=True)
class Equations:
    rule: Rule
    basis: Basis
    window: float  # in steps, or in epochs of cyclic batches

    @cached_property
    def cutoff(self) -> tuple[FloatArray, FloatArray]:
        """w(τ), and w(τ − 1) − w(τ)."""
        x, dx = self.basis.lags / self.window, 1 / self.window
        return (1 + x) * np.exp(-x), np.exp(-x) * ((1 + x) * math.expm1(dx) - dx * math.exp(dx)) * (x > 0)

    @cached_property
    def batches(self) -> FloatArray:
        """K(τ) − 1."""
        return self.rule.excess * self.rule.keep_within(self.window) ** self.basis.lags

    @cached_property
    def later(self) -> FloatArray:
        """From the values of f to the coefficients of Σ_{s>τ} f(s)."""
        return np.asarray(-np.linalg.solve(self.basis.difference, self.basis.fit) - self.basis.fit)

    @cached_property
    def sums(self) -> FloatArray:
        """The weights of Σ f(τ) and of Σ τ f(τ), on the values. The moment of a fit would multiply its error by τ."""
        return np.asarray(self.basis.total @ self.basis.fit * [np.ones(self.basis.lags.size), self.basis.lags])

    @cached_property
    def sampling(self) -> Sampling:
        return Sampling(self.rule, self.basis.omega)


class Evaluation:
    """The equations at given unknowns."""

    def __init__(self, equations: Equations, x: Unknowns) -> None:
        self.equations, self.x = equations, x
        rule, basis, (w, drop), batches = equations.rule, equations.basis, equations.cutoff, equations.batches
        self.g, self.c = basis.values @ x.g, x.floor + basis.values @ x.fall
        self.response, self.spectrum = basis.transform @ x.g, basis.spectrum @ x.fall

        force = rule.Q(self.c, 1)
        above, sigma = force - rule.Q(x.floor, 1), (w + batches) * rule.Q(self.c, 2) * self.g
        D = basis.fit @ (w * above + batches * force) - equations.later @ (drop * above)
        D[0] += rule.white / rule.parts
        self.sigma, self.noise = basis.fit @ sigma, basis.spectrum @ D
        self.s = x.multiplier - basis.transform @ self.sigma
        self.gathered = wanted, power, of_x, outward = equations.sampling.gathered(self.s, x.decay)
        self.friction = rule.friction(x.decay) / rule.parts + equations.sums[1] @ sigma
        self.theta = (basis.total @ D - D[0] / 2) / self.friction  # Θ = D/(2 Im[1/g]/ω) at ω = 0

        if rule.parts == 1:  # λ and Σ nearly cancel, so Newton's method must see the equation for 1/g
            self.missed, self.power = self.response * (self.response / wanted - 1), abs(self.response) ** 2
            self.chi = basis.total @ x.g
            self.plateau = q, chi, _ = plateau(rule, x.floor, self.chi, self.theta)
            frozen = rule.Q(x.floor, 1) + equations.sums[0] @ (drop * above)  # D(∞)
            closure = frozen - rule.Q(q, 1) - (x.floor - q) / (self.chi * chi)  # W(q) has the level that λ sets
        else:  # cyclic batches allow no plateau, and their response may die out within an epoch
            self.missed, self.power = self.response - wanted, power
            self.chi = 1 / (x.multiplier + x.decay - basis.total @ self.sigma)
            self.plateau, closure = Plateau(0.0, self.chi, math.inf), x.floor

        self.length = x.floor + basis.mean @ (of_x * self.spectrum)  # ⟨x, x⟩
        sphere = {
            "tangent": (self.length - 1, x.decay * x.floor + basis.mean @ (outward * self.spectrum)),
            "plain": (self.length - 1, x.multiplier),
            "soft": (x.multiplier - rule.stiffness * (self.c[0] - 1), x.decay),
        }[rule.constraint]
        fall = basis.inverse.real @ (self.power * self.noise)
        self.residual = np.concatenate([(basis.inverse @ self.missed).real, x.fall - fall, [closure, *sphere]])
