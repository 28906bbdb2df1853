"""The equations with a mass or a field, in the form that the collocation solves. Either lets m change its sign."""

from collections.abc import Sequence
from typing import override

import numpy as np

from theory.dmft import equations
from theory.dmft.collocation.dual import Dual, Value
from theory.dmft.collocation.newton.second_order import Powers, Projection, SecondOrder
from theory.dmft.collocation.strip import Integrals, Strip, Unknowns
from theory.dmft.equations import Memory
from theory.dmft.history import History
from theory.dmft.protocol import Protocol
from theory.dmft.system import Dynamics
from theory.model import Model
from theory.runtime.checks import FloatArray

SMALLEST = np.finfo(float).tiny


class Signed(Dynamics):
    """The overlap is m = a exp(z), with a given envelope z. ``history`` includes the strip."""

    seen: FloatArray
    weights: Sequence[float]

    def __init__(self, model: Model, protocol: Protocol, strip: Strip, history: History, *, sign: float) -> None:
        super().__init__(model, protocol, strip, history.controls, sign=sign, moves_z=history.has_overlap)
        z = history.z[-1, :, None], history.read(history.z, strip.at.past + strip.plane.grain)
        self.unit, self.past_unit = np.exp(z[0]) if sign else 1.0, np.exp(z[1]) if sign else 1.0

    @override
    def _overlaps(self, z: Value, z_past: Value) -> tuple[Value, Value]:
        return z * self.unit, z_past * self.past_unit

    @override
    def take(self, unknowns: Unknowns) -> None:
        super().take(unknowns)
        self.a = unknowns.z

    @override
    def multiplier(self, integrals: Integrals) -> Value:
        """⟨f, x⟩. The rest of μ is on the left-hand side."""
        return equations.multiplier(self.at._replace(temperature=0.0), Memory(*integrals))

    @override
    def amplitude(self, multiplier: Dual, integrals: Integrals) -> Value | None:
        if not self.moves_z:
            return None
        return equations.drift_of_m(self.at, multiplier, Memory(*integrals), self.a, np.maximum(self.unit, SMALLEST))

    def force_on(self, w: Projection) -> Value:
        return equations.force_on(self.at, w.a * self.unit * abs(self.sign), w.S_start, w.integrals)


class Inertia(Signed):
    """U is C and R themselves, and the one function of its own is the kinetic term M⟨ẋ²⟩."""

    def __init__(self, model: Model, protocol: Protocol, strip: Strip, history: History, *, sign: float) -> None:
        super().__init__(model, protocol, strip, history, sign=sign)
        self.mass, self.weights = protocol.mass, [strip.micro]
        self.seen = np.outer([1.0, 0.0, 0.0], np.ones(strip.t.size))

    def edges(self, own: Sequence[Powers]) -> Sequence[Sequence[Value]]:
        return diagonals(self.mass)

    def left(self, multiplier: Dual, own: Sequence[Powers]) -> Powers:
        return own[0][0], 1.0, self.mass

    def conditions(self, multiplier: Dual, own: Sequence[Powers], rows: Sequence[Projection]) -> Sequence[Value]:
        kinetic, slope, _ = own[0]
        return [self.mass * slope - equations.drift_of_kinetic(self.at, kinetic, self.mass, self.force_on(rows[1]))]

    def observed(self, solved: SecondOrder) -> tuple[FloatArray, FloatArray]:
        """μ and the energy."""
        return self.strip.multiplier + solved.series[0, 1, 1:], self.energy()


def diagonals(mass: float) -> tuple[tuple[float, float], tuple[float, float]]:
    """C and R at t′ = t, and their slopes in t. Without a mass the slopes are never used."""
    return ((1.0, 0.0), (0.0, 1 / mass)) if mass else ((1.0, 1.0), (0.0, 0.0))
