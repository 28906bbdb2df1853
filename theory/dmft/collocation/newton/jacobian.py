"""The residuals of a system on a strip, and their derivatives, in the layout of `linear`.

A residual is a left-hand side minus its right-hand side.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from theory.dmft.collocation.dual import ONE, Dual, Value, unknown, value_of
from theory.dmft.collocation.gauss import A_S, B_G, KERNEL_A
from theory.dmft.collocation.memory import NO_KERNELS
from theory.dmft.collocation.newton.blocks import Hats, fill_of_hats, of_past, of_zone
from theory.dmft.collocation.newton.clock import PAST
from theory.dmft.collocation.newton.linear import AMPLITUDE, MULTIPLIER
from theory.dmft.collocation.newton.sweep import (
    FROM_ZERO,
    NO_FACTORS,
    WHOLE,
    Change,
    Factors,
    Jacobian,
    change_for,
    sweep,
)
from theory.dmft.collocation.plane import CAUSAL, SYMMETRIC
from theory.dmft.collocation.strip import Integrals, Strip, System
from theory.runtime.checks import FloatArray
from theory.runtime.jobs.threads import in_halves

BORDER = {"multiplier": MULTIPLIER, "z": AMPLITUDE}
OF_FIELDS = {"S", "G", "z", "z_past", "S_start", "multiplier"}  # what the equation of either field may depend on

# An integral enters its equation as a plain term, so it can stand in as 0 and have its value added afterwards. That
# spares a second pass over the large matrices, which would cost more than all the equations.
STAND_INS = Integrals(*(unknown(name, 0.0) for name in Integrals._fields))


def _slopes(what: str, equation: Value, unknowns: Collection[str], integrals: Collection[str] = ()) -> dict[str, Any]:
    """An equation's derivatives by the unknowns. One that the Jacobian has no room for must not be lost."""
    slopes = dict(equation.slopes) if isinstance(equation, Dual) else {}
    for name in integrals:
        if slopes.pop(name, None) is not ONE:
            raise TypeError(f"{what} must add the integral {name} as it is; put any factor into a kernel.")
    if others := [name for name in slopes if name not in unknowns]:
        raise TypeError(f"{what} may depend on {', '.join(sorted(unknowns))}, but not on {others[0]}.")
    return slopes


class Linearisation:
    """`update` returns the residuals at the strip's present unknowns, and leaves their derivatives in ``J``."""

    has_coarse = True  # whether `coarse` holds for it

    def __init__(self, strip: Strip, system: System, more_weights: Sequence[float] = ()) -> None:
        """``more_weights`` lengthens the border, and says what an error counts for in each further function."""
        self.strip, self.system, self.border_weights = strip, system, [strip.micro, 1.0, *more_weights]
        self.shape = _, times, nodes = strip.F.shape
        self.d_dt, self.kernels = strip.d_dt, np.zeros(self.shape)
        self.J = Jacobian(
            memory=strip.memory.matrices,
            kernels=np.zeros((2, *self.shape)),
            own=np.zeros((2, *self.shape)),
            share=np.zeros((times, nodes)),
            multiplier=np.zeros(self.shape),
            before=np.zeros(self.shape),
            time=np.zeros((2, times, times)),
            drift=strip.at.drift.copy(),
            across=strip.plane.in_cell.derivative.T.copy(),
            F=strip.memory.F,
            overlap=strip.overlap,
        )
        self.is_large, self.changes = strip.memory.is_large, [change_for(self.J) for _ in range(2)]
        self.terms: list[dict[str, Any]] = [{}, {}]  # of each field's right-hand side, by functions of one time
        self.rows = np.zeros((2, *self.shape))  # of the border, by the fields on their own row
        self.corner = np.eye(len(self.border_weights) * times)

    def update(self, afresh: bool = True) -> FloatArray:
        """The multiplier is set from its own equation, whose residual is therefore 0. Unless ``afresh``, the
        derivatives of the integrals by the fields stay as they were."""
        self.system.take(self.strip.unknowns())
        self._kernels(afresh)
        right_sides = self._fields(self._multiplier())
        left_sides, of_others = self._others()
        return np.concatenate([(left_sides - right_sides).ravel(), np.zeros(self.strip.t.size), of_others])

    def correct(self, fields: FloatArray, border: FloatArray) -> None:
        self.strip.F -= fields
        self.strip.multiplier -= border[MULTIPLIER]
        self.strip.z -= border[AMPLITUDE]

    def blocks(self) -> tuple[FloatArray, FloatArray, float]:
        unit = self.J.memory.unit + abs(self.d_dt).max()
        return of_zone(self.J, unit, self.strip.store), of_past(self.J), unit

    def coarse(self, hats: Hats) -> FloatArray:
        (_, times, _), size, count = self.shape, len(self.corner), len(hats.tests)
        result = self.strip.store.take("coarse", (2 * times * count + size,) * 2)
        result[-size:], result[:, -size:], fields = 0, 0, result[:-size, :-size].reshape((2, times, count) * 2)
        in_halves(lambda half: fill_of_hats(self.J, hats, range(half, times, 2), fields), large=self.is_large)
        columns, rows = result[:-size, -size:].reshape(2, times, count, size), result[-size:, :-size]
        for field, terms in enumerate(self.terms):
            for name, slope in terms.items():
                function = name.replace("_past", "")
                basis = self.strip.past_basis if "_past" in name else np.eye(times)[:, None]
                by_function = hats.tests @ np.broadcast_to(np.expand_dims(slope, -1) * basis, (*self.shape[1:], times))
                if function == "S_start":  # which is the value of the last hat
                    fields[field, :, :, SYMMETRIC, :, -1] -= by_function
                else:
                    columns[field, ..., BORDER[function] * times :][..., :times] -= by_function
        np.einsum("rtfta->rfta", rows.reshape(-1, times, 2, times, count))[:] = self.rows @ hats.values
        result[-size:, -size:] = self.corner
        return result

    def sweep(self, factors: Factors, rhs: FloatArray, fields: FloatArray, border: FloatArray) -> FloatArray:
        self._add_terms(rhs, fields, border)
        changes = [Change(fields, *change[1:]) for change in self.changes]
        if factors is NO_FACTORS:
            in_halves(lambda half: sweep(self.J, factors, rhs, changes[half], half, None), large=self.is_large)
        else:
            sweep(self.J, factors, rhs, changes[0], WHOLE if fields.any() else FROM_ZERO, None)
        return np.ravel(np.vecdot(self.rows, fields).sum(axis=1))

    def _add_terms(self, rhs: FloatArray, fields: FloatArray, border: FloatArray) -> None:
        """Move the terms in functions of one time to the right-hand side."""
        functions = border.reshape(-1, self.shape[1])
        for side, terms in zip(rhs, self.terms, strict=True):
            for name, slope in terms.items():
                function = name.replace("_past", "")
                change = fields[SYMMETRIC, :, -1] if function == "S_start" else functions[BORDER[function]]
                side += slope * (self.strip.past_basis @ change if "_past" in name else change[:, None])

    def _others(self) -> tuple[FloatArray, FloatArray]:
        """The left-hand sides of the fields, and the residuals of the border after the multiplier's."""
        return self.strip.slopes_in_time(), self._amplitude()

    def _kernels(self, afresh: bool) -> None:
        strip, J = self.strip, self.J
        for n, kernel_value in enumerate(self.system.kernels()):
            by = _slopes("A kernel", kernel_value, ("S", "G"))
            self.kernels[n] = value_of(kernel_value)
            J.kernels[n, SYMMETRIC], J.kernels[n, CAUSAL] = by.get("S", 0), by.get("G", 0)
        strip.memory.follow(strip.F, self.kernels if afresh else NO_KERNELS)
        J.time[:] = self.d_dt
        J.time[PAST] -= np.matvec(J.memory.up_column, self.kernels[KERNEL_A, :, : strip.zone])

    def _multiplier(self) -> Dual:
        """Its value, with its derivatives by z and S(t, 0). The name "multiplier" stands for its integrals."""
        J, times, equation = self.J, self.strip.t.size, self.system.multiplier(STAND_INS)
        by = _slopes("The multiplier", equation, ("z", "S_start"), ("A_S", "B_G"))
        row, before, between = J.memory.diagonal
        by_kernels = row[[A_S, B_G], :, 0]
        value = equation.value + np.vecdot(by_kernels, self.kernels).sum(axis=0)[:, None]
        np.multiply(before.reshape(times, 2, -1).swapaxes(0, 1), J.memory.unit, J.before, dtype=float)
        J.multiplier[:] = (by_kernels[:, None] * J.kernels).sum(axis=0) + J.before
        own_row = np.einsum("ttn->tn", between.reshape(times, times, -1)).astype(float)  # on a lattice
        J.multiplier[SYMMETRIC, :, : own_row.shape[1]] += J.memory.unit * own_row
        self.rows[MULTIPLIER] = -J.multiplier
        self.rows[MULTIPLIER, SYMMETRIC, :, -1:] -= by.get("S_start", 0)
        self.corner[:times, times : 2 * times] = -np.eye(times) * by.get("z", 0)
        self.strip.multiplier[:] = value[:, 0]
        return Dual(value, by | {"multiplier": ONE})

    def _fields(self, multiplier: Dual) -> FloatArray:
        """Their right-hand sides."""
        of_S = self.system.symmetric(multiplier, STAND_INS)
        of_G = self.system.causal(unknown("multiplier", multiplier.value), STAND_INS)
        self.terms = [
            _slopes("The equation of S", of_S, {*OF_FIELDS, "S_past_start"}, ("A_S", "B_G")),
            _slopes("The equation of G", of_G, OF_FIELDS - {"S_start"}, ("A_G",)),
        ]
        self.J.share[:] = self.terms[SYMMETRIC].pop("multiplier", 0)
        for own, terms in zip(self.J.own, self.terms, strict=True):
            own[SYMMETRIC], own[CAUSAL] = terms.pop("S", 0), terms.pop("G", 0)
        integrals = self.strip.memory.integrals(self.kernels)
        integrals[SYMMETRIC] += of_S.value
        integrals[CAUSAL] += of_G.value
        return integrals

    def _amplitude(self) -> FloatArray:
        strip, times = self.strip, self.strip.t.size
        equation = self.system.amplitude(unknown("multiplier", strip.multiplier[:, None]), STAND_INS)
        if equation is None:
            return np.zeros(times)
        remembers = "A_z" in equation.slopes
        by = _slopes("The equation of z", equation, ("z", "multiplier"), ("A_z",) if remembers else ())
        residual = strip.d_dt @ (strip.z - strip.z_start) - equation.value[:, 0]
        self.corner[times:, :times] = -np.eye(times) * by.get("multiplier", 0)
        self.corner[times:, times:] = strip.d_dt - np.eye(times) * by.get("z", 0)
        if remembers:
            weights, by_past_z = strip.memory.against_amplitude(strip.remembered_z())
            integral = np.vecdot(weights, self.kernels[KERNEL_A])
            residual -= integral
            self.rows[AMPLITUDE] = -weights * self.J.kernels[KERNEL_A]
            self.corner[times:, times:] += np.diag(integral) - np.matvec(by_past_z, self.kernels[KERNEL_A])
        return np.asarray(residual)
