"""Equations of second order in t, and equations on a lattice.

The unknown fields are U. With the operator D of `clock`, and coefficients that depend on t alone,

    Σₖ leftₖ Dᵏ U = the right-hand sides of the package's docstring, for the fields S, G = Σₖ seenₖ Dᵏ U

and likewise for the amplitude. That may change sign here: it is a(t) exp[z(t)], where the *envelope* z is given and is
straight in each strip. ``strip.z`` is the a that is seen. The system may have more unknown functions of one time.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, override

import numpy as np

from theory.dmft.collocation.dual import Dual, Value, value_of
from theory.dmft.collocation.gauss import KERNEL_A
from theory.dmft.collocation.newton import clock
from theory.dmft.collocation.newton.blocks import of_past, of_zone
from theory.dmft.collocation.newton.clock import POWERS
from theory.dmft.collocation.newton.jacobian import STAND_INS, Linearisation
from theory.dmft.collocation.newton.linear import AMPLITUDE, MULTIPLIER
from theory.dmft.collocation.newton.sweep import FROM_ZERO, WHOLE, Factors, sweep
from theory.dmft.collocation.plane import SYMMETRIC
from theory.dmft.collocation.strip import Strip, System
from theory.runtime.checks import FloatArray

type Powers = Sequence[Value]  # of a function of one time, or whatever else comes with each power of D


class Projection(NamedTuple):
    """What is known on row t of one power of U."""

    a: Dual
    S_start: Dual
    integrals: Dual  # ∫ (A S + B G) ds


class SecondOrderSystem(System, Protocol):
    seen: FloatArray  # [power, time]
    weights: Sequence[float]  # what an error counts for, in each of the system's own functions

    def edges(self, own: Sequence[Powers]) -> Sequence[Sequence[Value]]:
        """[power, field]: the diagonal values of U and DU, or on a lattice those of DU and D²U."""

    def left(self, multiplier: Dual, own: Sequence[Powers]) -> Powers: ...

    def conditions(self, multiplier: Dual, own: Sequence[Powers], rows: Sequence[Projection]) -> Sequence[Value]:
        """The residuals that fix the system's own functions."""


class SecondOrder(Linearisation):
    """``powers`` is that of `clock`, and ``series`` [power, function, start and time node] holds the unknown a and the
    system's own functions. Both come with their start and a guess, and are solved in place."""

    system: SecondOrderSystem
    has_coarse = False

    def __init__(
        self, strip: Strip, system: SecondOrderSystem, envelope: FloatArray, powers: FloatArray, series: FloatArray
    ) -> None:
        super().__init__(strip, system, [1.0, *system.weights])
        (_, times, nodes), size = strip.F.shape, len(self.corner)
        self.envelope, self.powers, self.series = envelope, powers, series
        self.d_dt, self.J.drift[:], self.clock = 0 * self.d_dt, 0, clock.clock_of(strip, system.seen, powers)
        self.of_change = self.clock._replace(powers=np.zeros(powers.shape), edges=np.zeros(self.clock.edges.shape))
        growth = (envelope[-1, -1] - envelope[-1, 0]) / (strip.dt[-1] - strip.dt[0])
        self.in_time = [clock.in_time(strip, growth), *[clock.in_time(strip)] * len(system.weights)]
        self.units = np.eye(size).reshape(-1, times, size)
        self.edge_slopes = np.zeros((POWERS - 1, 2, times, size))
        self.by_powers = np.zeros((size // times, times, POWERS * 2 * nodes))  # the border's rows
        self._raise()

    @override
    def correct(self, fields: FloatArray, border: FloatArray) -> None:
        self.powers[0, :, 1:] -= fields
        self.strip.multiplier -= border[MULTIPLIER]
        self.series[0, :, 1:] -= border[AMPLITUDE + 1 :]
        self._raise()

    @override
    def blocks(self) -> tuple[FloatArray, FloatArray, float]:
        (cells, _, per_cell), times, ours = self.clock.across.shape, self.shape[1], self.clock
        seen, left = clock.within(ours, ours.across[:, 1:].mT, ours.speed.reshape(times, cells, per_cell), clock.ZONE)
        unit, size = self.J.memory.unit + abs(left).max(), times * per_cell
        zone = of_zone(self.J, unit, self.strip.store)
        if ours.seen[1:].any():
            zone[:] = (zone.reshape(cells, -1, size) @ seen.astype(zone.dtype)).reshape(zone.shape)
        np.einsum("cfxfy->fcxy", zone.reshape(cells, 2, size, 2, size))[:] += left / unit
        seen, left = clock.within(ours, np.zeros((1, 1, 1)), np.zeros((times, 1, 1)), clock.PAST)
        return zone, of_past(self.J) @ seen + left, unit

    @override
    def sweep(self, factors: Factors, rhs: FloatArray, fields: FloatArray, border: FloatArray) -> FloatArray:
        powers = self.of_change.powers[:, :, 1:]
        powers[0], self.of_change.edges[:] = fields, self.edge_slopes @ border
        self._add_terms(rhs, fields, border)
        rhs -= np.einsum("kftn,kt->ftn", self.powers[:, :, 1:], self.by_left @ border)
        sweep(self.J, factors, rhs, self.changes[0], WHOLE if fields.any() else FROM_ZERO, self.of_change)
        fields[:] = powers[0]
        return np.ravel(np.vecdot(self.by_powers, np.moveaxis(powers, 2, 0).reshape(self.shape[1], -1)))

    def _raise(self) -> None:
        """From the unknowns, everything that is linear in them."""
        strip, series = self.strip, self.series
        functions = []
        for n, D in enumerate(self.in_time):
            slopes = [self.units[AMPLITUDE + 1 + n]]
            for power in range(1, POWERS):
                series[power, n, 1:] = D @ series[power - 1, n]
                slopes.append(D[:, 1:] @ slopes[-1])
            functions.append([Dual(series[k, n, 1:, None], {"border": slopes[k]}) for k in range(POWERS)])
        self.a, *self.own = functions
        for power, pair in enumerate(self.system.edges(self.own)):
            for field, edge in enumerate(pair):
                self.clock.edges[power, field, :, None] = value_of(edge)
                self.edge_slopes[power, field] = self._by_border(edge)
        clock.raise_powers(self.clock, seen := np.empty(self.shape))
        strip.F[:] = seen
        strip.z[:] = (self.clock.seen * series[:, 0, 1:]).sum(axis=0)

    @override
    def _others(self) -> tuple[FloatArray, FloatArray]:
        strip, times, powers = self.strip, self.strip.t.size, self.powers[:, :, 1:]
        multiplier = Dual(strip.multiplier[:, None], {"border": self.units[MULTIPLIER]})
        left = self.system.left(multiplier, self.own)
        self.clock.left[:] = [np.broadcast_to(value_of(share), (times, 1))[:, 0] for share in left]
        self.by_left = np.array([self._by_border(share) for share in left])

        seen_a = Dual(strip.z[:, None], {"border": self.units[AMPLITUDE]})
        residuals = [
            seen_a - sum(share[:, None] * a for share, a in zip(self.clock.seen, self.a, strict=True)),
            self._of_amplitude(multiplier, left),
            *self.system.conditions(multiplier, self.own, self._projections()),
        ]
        self.by_powers[MULTIPLIER] = self._through_seen(self.rows[MULTIPLIER])
        for n, residual in enumerate(residuals, start=1):
            self.corner[n * times : (n + 1) * times] = self._by_border(residual)
            by_start = residual.slopes.get("S_start", 0) * self._through_seen(self._start)
            self.by_powers[n] = residual.slopes.get("rows", 0) + by_start
        return np.einsum("kt,kftn->ftn", self.clock.left, powers), np.ravel([x.value for x in residuals])

    def _of_amplitude(self, multiplier: Dual, left: Powers) -> Value:
        strip = self.strip
        equation = self.system.amplitude(multiplier, STAND_INS._replace(A_z=Dual(0.0, {})))
        if equation is None:
            return Dual(0 * self.a[0].value, self.a[0].slopes)
        weights, by_a = strip.memory.against_amplitude(self.envelope, strip.all_z)
        A, by_fields = self.kernels[KERNEL_A], weights * self.J.kernels[KERNEL_A]
        slopes = {"border": np.matvec(by_a, A) @ self.units[AMPLITUDE], "rows": self._through_seen(by_fields)}
        integral = Dual(np.vecdot(weights, A)[:, None], slopes)
        return sum(share * a for share, a in zip(left, self.a, strict=True)) - equation - integral

    def _projections(self) -> list[Projection]:
        strip, times, result = self.strip, self.strip.t.size, []
        by_power = strip.memory.weighted(self.kernels)
        for power, F in enumerate(self.powers[:, :, 1:]):
            by_kernels, only = strip.memory.weighted(F), np.eye(POWERS)[power, :, None]
            by_seen = (by_kernels[:, None] * self.J.kernels).sum(axis=0)
            by_rows = self._through_seen(by_seen) + self._through(only, by_power)
            integrals = Dual(np.vecdot(by_kernels, self.kernels).sum(axis=0).reshape(times, 1), {"rows": by_rows})
            start = Dual(F[SYMMETRIC, :, -1:], {"rows": self._through(only, self._start)})
            result.append(Projection(self.a[power], start, integrals))
        return result

    @property
    def _start(self) -> FloatArray:
        """The derivative of S(t, 0) by the fields on row t."""
        slope = np.zeros(self.strip.F.shape)
        slope[SYMMETRIC, :, -1] = 1
        return slope

    def _through(self, shares: FloatArray, by_fields: FloatArray) -> FloatArray:
        """From a derivative by Σₖ sharesₖ Dᵏ U on each row, that by the powers, as [time, power × field × node]."""
        times = self.shape[1]
        return (shares.T[..., None] * by_fields.swapaxes(0, 1).reshape(times, 1, -1)).reshape(times, -1)

    def _through_seen(self, by_fields: FloatArray) -> FloatArray:
        return self._through(self.clock.seen, by_fields)

    def _by_border(self, x: Value) -> FloatArray:
        slopes = x.slopes if isinstance(x, Dual) else {}
        return np.asarray(slopes.get("border", 0) + slopes.get("z", 0) * self.units[AMPLITUDE])
