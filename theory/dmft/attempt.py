"""One attempt at the next strip: its solution, and its errors."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from theory.dmft import overlap
from theory.dmft.collocation import mesh, newton
from theory.dmft.collocation.order import Order
from theory.dmft.collocation.plane import CAUSAL, FIXED_PAST, Cells
from theory.dmft.collocation.strip import Strip
from theory.dmft.history import History
from theory.dmft.protocol import Probes
from theory.dmft.system import Dynamics, ScaledResponse
from theory.model import Model
from theory.runtime.checks import FloatArray
from theory.runtime.jit.pool import Pool

MAX_ROUNDS = 6  # between C and the scaled response, which hardly act on each other
SCALAR_SHARE = 0.3  # of its unit, against which the tail of μ or of the energy is measured


@dataclass(frozen=True, kw_only=True)
class Problem:
    model: Model
    probes: Probes  # with the protocol
    sign: float  # of m; 0 for none, or for an infinitesimal one
    energy_unit: float
    pools: tuple[Pool, Pool] = field(default_factory=lambda: (Pool(), Pool()))  # so one Attempt at a time


class Errors(NamedTuple):
    """Over their tolerances."""

    inner: float  # the tails in t, inside the zone
    outer: float  # and from its last cell on
    cells: FloatArray  # each cell's tail in t′


class Attempt:
    """The strip from the end of ``past`` to ``end``. ``history`` includes it, and is solved in place."""

    def __init__(self, problem: Problem, past: History, cells: Cells, end: float, noise: float) -> None:
        protocol, nodes = problem.probes.protocol, past.plane.in_time.nodes
        z, controls = overlap.predicted(past, (end - past.end) * nodes), protocol.within(past.end, end, nodes)
        history = past.extended(past.plane, z=z, mu=0 * z, energy=0 * z, controls=controls, noise=noise)
        self.strips = [
            Strip(one, cells, end, history.z, past.z_end, past.forgotten, pool)
            for one, pool in zip(past.pasts, problem.pools, strict=False)
        ]
        self.problem, self.strip, self.in_fall = problem, self.strips[0], past.scaled_R is not None
        scaled_R = self.strips[1].plane.F[CAUSAL] if self.in_fall else None
        self.history = replace(history, plane=self.strip.plane, scaled_R=scaled_R)
        sign, moves_z = problem.sign if past.has_overlap else 0.0, past.has_overlap and not self.in_fall
        self.dynamics = Dynamics(problem.model, protocol, self.strip, history.controls, sign=sign, moves_z=moves_z)

    def solve(self, tol: float) -> bool:
        """Returns whether Newton's method has converged."""
        converged = (
            self._in_turns(tol) if self.in_fall else newton.solve(self.strip, self.dynamics, self._weights(), tol)
        )
        if converged:
            self.history.mu[-1], self.history.energy[-1] = self.strip.multiplier, self.dynamics.energy()
        return converged

    def errors(self, order: Order) -> Errors:
        strip, plane, weights = self.strip, self.strip.plane, self._weights()
        last = plane.in_time.legendre[-1] / order.time_tol
        rise = strip.z - strip.z_start
        if self.in_fall:  # an error in ln|m| only shifts the return of m, by its share of the fall
            rise /= max(abs(rise[-1]), 1)
        units = SCALAR_SHARE * self.problem.probes.units[0], SCALAR_SHARE * self.problem.energy_unit
        scalars = np.array([rise, strip.multiplier / units[0], self.history.energy[-1] / units[1]]) @ last
        in_time = np.max([abs(last @ one.F) for one in self.strips], axis=0).reshape(2, strip.cells.size, -1)
        in_time = (in_time.max(axis=2) * weights.max(axis=1)).max(axis=0)
        in_cells = np.max([mesh.tails(one.F, one.inflow(), plane.in_cell, weights) for one in self.strips], axis=0)
        edge = (strip.cells["speed"] < FIXED_PAST).sum() - 1
        inner = in_time[:edge].max(initial=abs(scalars).max())
        return Errors(float(inner), float(in_time[edge:].max()), in_cells / order.cell_tol)

    def _weights(self) -> FloatArray:
        return overlap.error_weights(self.history, self.strip.cells, self.strip.t, self.strip.at.past)

    def _in_turns(self, tol: float) -> bool:
        """C and R at given m; then the scaled response, and m from that; again until m no longer matters."""
        (strip, scaled), weights = self.strips, self._weights()
        for _ in range(MAX_ROUNDS):
            if not newton.solve(strip, self.dynamics, weights, tol):
                return False
            response = ScaledResponse(self.dynamics.solved(), strip.multiplier, strip.micro)
            if not newton.solve(scaled, response, weights, tol):
                return False
            before = strip.z.copy()
            strip.z[:] = strip.z_start + np.linalg.solve(strip.d_dt, response.growth(scaled.multiplier[:, None])[:, 0])
            m = abs(self.problem.sign) * np.exp(np.minimum(np.maximum(strip.z, before), 0))
            if (m * abs(strip.z - before)).max() * (1 + strip.stiffness) < tol:
                return True
        return False
