"""One attempt at the next strip: its solution, and its errors."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, override

import numpy as np

from theory.dmft import overlap
from theory.dmft.collocation import predictor
from theory.dmft.collocation.layout import mesh
from theory.dmft.collocation.memory import Store
from theory.dmft.collocation.newton import iteration
from theory.dmft.collocation.newton.clock import POWERS
from theory.dmft.collocation.newton.jacobian import Linearisation
from theory.dmft.collocation.newton.second_order import SecondOrder
from theory.dmft.collocation.order import Order
from theory.dmft.collocation.plane import CAUSAL, FIXED_PAST, Cells
from theory.dmft.collocation.strip import Strip, System
from theory.dmft.history import History
from theory.dmft.protocol import Probes
from theory.dmft.system import Dynamics, ScaledResponse
from theory.model import Model
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError

MAX_ROUNDS = 6  # between C and the scaled response, which hardly act on each other
SCALAR_SHARE = 0.3  # of its unit, against which the tail of μ or of the energy is measured


@dataclass(frozen=True, kw_only=True)
class Problem:
    model: Model
    probes: Probes  # with the protocol
    sign: float  # of m; 0 for none, or for an infinitesimal one
    energy_unit: float
    system: Callable[..., Any]  # a `second_order.Signed`, for a run with a `Motion`
    stores: tuple[Store, Store] = field(default_factory=lambda: (Store(), Store()))  # so one Attempt at a time


class Errors(NamedTuple):
    """Over their tolerances."""

    inner: float  # the tails in t, inside the zone
    outer: float  # and from its last cell on; on a lattice, beyond it
    cells: FloatArray  # each cell's tail in t′


class Attempt:
    """The strip from the end of ``past`` to ``end``. ``history`` includes it, and is solved in place."""

    def __init__(self, problem: Problem, past: History, cells: Cells, end: float, noise: float) -> None:
        protocol, nodes = problem.probes.protocol, past.plane.in_time.nodes
        z, controls = overlap.predicted(past, (end - past.end) * nodes), protocol.within(past.end, end, nodes)
        history = past.extended(past.plane, z=z, mu=0 * z, energy=0 * z, controls=controls, noise=noise)
        self.strips = [
            Strip(one, cells, end, history.z, past.z_end, past.forgotten, store)
            for one, store in zip(past.pasts, problem.stores, strict=False)
        ]
        self.problem, self.strip, self.in_fall = problem, self.strips[0], past.scaled_R is not None
        if not self.in_fall:
            problem.stores[1].places.clear()  # the next fall has another scaled response
        scaled_R = self.strips[1].plane.F[CAUSAL] if self.in_fall else None
        self.history = replace(history, plane=self.strip.plane, scaled_R=scaled_R)
        sign, moves_z = problem.sign if past.has_overlap else 0.0, past.has_overlap and not self.in_fall
        self.dynamics = Dynamics(problem.model, protocol, self.strip, history.controls, sign=sign, moves_z=moves_z)

    def solve(self, tol: float) -> bool:
        """Returns whether Newton's method has converged."""
        converged = self._in_turns(tol) if self.in_fall else self._newton(self.strip, self.dynamics, tol)
        if converged:
            self.history.mu[-1], self.history.energy[-1] = self.strip.multiplier, self.dynamics.energy()
        return converged

    def errors(self, order: Order) -> Errors:
        strip, plane, weights = self.strip, self.strip.plane, self._weights()
        last = strip.in_time.legendre[-1] / order.time_tol
        units = SCALAR_SHARE * self.problem.probes.units[0], SCALAR_SHARE * self.problem.energy_unit
        scalars = np.array([self._overlap(), self.history.mu[-1] / units[0], self.history.energy[-1] / units[1]]) @ last
        in_time = np.max([abs(last @ one.F) for one in self.strips], axis=0).reshape(2, strip.cells.size, -1)
        in_time = (in_time.max(axis=2) * weights.max(axis=1)).max(axis=0)
        in_cells = np.max([mesh.tails(plane, one.cells, one.F, one.inflow(), weights) for one in self.strips], axis=0)
        edge = (strip.cells["speed"] < FIXED_PAST).sum() - 1 + plane.grain
        inner = in_time[:edge].max(initial=abs(scalars).max())
        return Errors(float(inner), float(in_time[edge:].max(initial=0)), in_cells / order.cell_tol)

    def _overlap(self) -> FloatArray:
        """What must be smooth of it."""
        rise = self.strip.z - self.strip.z_start
        # In a fall, an error in ln|m| only shifts the return of m, by its share of the fall.
        return np.asarray(rise / max(abs(rise[-1]), 1) if self.in_fall else rise)

    def _newton(self, strip: Strip, system: System, tol: float) -> bool:
        return iteration.solve(Linearisation(strip, system), self._weights(), tol)

    def _weights(self) -> FloatArray:
        return overlap.error_weights(self.history, self.strip.cells, self.strip.t, self.strip.at.past)

    def _in_turns(self, tol: float) -> bool:
        """C and R at given m; then the scaled response, and m from that; again until m no longer matters."""
        strip, scaled = self.strips
        for _ in range(MAX_ROUNDS):
            if not self._newton(strip, self.dynamics, tol):
                return False
            response = ScaledResponse(self.dynamics.solved(), strip.multiplier, strip.micro)
            if not self._newton(scaled, response, tol):
                return False
            before = strip.z.copy()
            strip.z[:] = strip.z_start + np.linalg.solve(strip.d_dt, response.growth(scaled.multiplier[:, None])[:, 0])
            m = abs(self.problem.sign) * np.exp(np.minimum(np.maximum(strip.z, before), 0))
            if (m * abs(strip.z - before)).max() * (1 + strip.stiffness) < tol:
                return True
        return False


class SecondOrderAttempt(Attempt):
    """The same for a run with a `Motion`."""

    dynamics: Any

    def __init__(self, problem: Problem, past: History, cells: Cells, end: float, noise: float) -> None:
        assert past.motion
        protocol, motion, nodes = problem.probes.protocol, past.motion, past.plane.time_rule(end - past.end).nodes
        controls = protocol.within(past.end, end, nodes)
        field = problem.model.P_terms.get(1, 0.0) * dict(zip(protocol.weights, controls[1:], strict=False)).get(1, 1.0)
        z_start, z = overlap.envelope(past, (end - past.end) * nodes, np.max(abs(field)) * past.micro)

        series = np.repeat(np.insert(motion.last, POWERS - 1, 0.0, axis=0)[..., None], nodes.size + 1, axis=2)
        series[:, 0] *= math.exp(past.z_end - z_start) * past.has_overlap
        a = np.append(motion.a, series[:1, 0, 1:], axis=0)
        self.strip = strip = Strip(past.pasts[0], cells, end, a, series[0, 0, 0], 0, problem.stores[0])
        self.problem, self.strips, self.in_fall = problem, [strip], False
        self.history = past.extended(strip.plane, z=z, mu=0 * z, energy=0 * z, controls=controls, noise=noise)

        powers = np.zeros((POWERS, 2, nodes.size + 1, strip.F.shape[2]))
        powers[0, :, 0], powers[0, :, 1:] = predictor.predict(past.past_of(0), cells, strip.dt, strip.at)
        powers[1, :, 0] = predictor.first_row(past.past_of(1), cells)
        self.dynamics = problem.system(
            problem.model, protocol, strip, self.history, sign=problem.sign * past.has_overlap
        )
        self.linear = SecondOrder(strip, self.dynamics, self.history.z, powers, series)

    @override
    def solve(self, tol: float) -> bool:
        if not iteration.solve(self.linear, self._weights(), tol):
            return False
        history, motion = self.history, self.history.motion
        assert motion
        history.mu[-1], history.energy[-1] = self.dynamics.observed(self.linear)
        powers, series = self.linear.powers[:-1, :, 1:], self.linear.series[:-1, :, 1:]
        longer = motion._replace(powers=np.concatenate([motion.powers, powers], axis=3), a=self.strip.all_z)
        self.history = replace(history, motion=longer._replace(series=np.append(motion.series, [series], axis=0)))
        if 0 < history.overlap_until < math.inf and not self.problem.probes.protocol.constant:
            self._check_overlap_stays_down(tol)
        return True

    @override
    def _overlap(self) -> FloatArray:
        a = self.strip.z
        return np.asarray(a / max(abs(a[a.size // 2 :]).max(), 1e-3))

    def _check_overlap_stays_down(self, tol: float) -> None:
        P, chi = self.dynamics.solved().P, self.strip.against_causal(1.0)[:, None]
        if np.max(P(0.0, 2) * chi) > 1 or np.max(abs(P(0.0, 1)) * chi) > tol:
            raise SolverError("the overlap may now return, after a fall too deep to follow where it can change sign")
