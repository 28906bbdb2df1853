"""What the update rule makes of a memory, seen once in each epoch.

With n cyclic parts K(τ) is n at the multiples of n and 0 elsewhere. So the equations close on c(nE) and n g(nE), with E
the lag in epochs, and each frequency Ω of the epochs gathers the n frequencies ω = (Ω + 2πk)/n of the steps. Other
batches have n = 1.
"""

from typing import NamedTuple

import numpy as np

from theory.landscape.stationary.basis import ComplexArray
from theory.landscape.stationary.rule import Rule
from theory.runtime.checks import FloatArray


class Gathered(NamedTuple):
    """Each is a function of Ω, and has a row for each of Re s, Im s and (Z − 1)/η if it holds derivatives."""

    response: ComplexArray  # Σ g
    power: FloatArray  # Σ |g|²
    of_x: FloatArray  # the mean of 1/|Γ|² under |g|², which turns the spectrum of y into that of x
    outward: FloatArray  # that of Re h − λ, which the tangent rule holds at 0


class Sampling:
    """The response is g = 1/(h − λ + s), with s = λ − Σ(Ω)."""

    def __init__(self, rule: Rule, Omega: FloatArray) -> None:
        self.omega = (Omega[:, None] + 2 * np.pi * np.arange(rule.parts)) / rule.parts
        u = -np.expm1(-1j * self.omega)
        self.look = 1 + rule.gamma * u  # Γ
        self.of_x = abs(self.look) ** -2
        self.inertia, self.shrinking = (-u.conj() - rule.beta * u) / (rule.step * self.look), (1 - u.conj()) / self.look

    def response(self, s: ComplexArray, decay: float) -> ComplexArray:
        return np.asarray(1 / (self.inertia + decay * self.shrinking + s[:, None]))

    def gathered(self, s: ComplexArray, decay: float) -> Gathered:
        g = self.response(s, decay)
        each = abs(g) ** 2
        sums = [(each * weight).sum(axis=1) for weight in (1, self.of_x, (self.inertia + decay * self.shrinking).real)]
        return Gathered(g.sum(axis=1), sums[0], sums[1] / sums[0], sums[2] / sums[0])

    def slopes(self, s: ComplexArray, decay: float) -> Gathered:
        g = self.response(s, decay)
        each, outward = abs(g) ** 2, (self.inertia + decay * self.shrinking).real
        _, power, mean_of_x, mean_outward = self.gathered(s, decay)
        dlog = -g * np.array([np.ones_like(g), np.full_like(g, 1j), self.shrinking])
        deach = 2 * each * dlog.real
        dof_x = (deach * (self.of_x - mean_of_x[:, None])).sum(axis=2)
        doutward = (deach * (outward - mean_outward[:, None])).sum(axis=2)
        doutward[2] += (each * self.shrinking.real).sum(axis=1)
        return Gathered((g * dlog).sum(axis=2), deach.sum(axis=2), dof_x / power, doutward / power)
