"""The unknowns of one strip, and what a system of equations may do with them."""

from typing import NamedTuple, Protocol

import numpy as np

from theory.dmft.collocation.dual import Dual, Value, unknown
from theory.dmft.collocation.layout import mesh
from theory.dmft.collocation.memory import Memory, Store
from theory.dmft.collocation.plane import CAUSAL, FIXED_PAST, SYMMETRIC, Cells
from theory.dmft.collocation.predictor import predict
from theory.runtime.checks import FloatArray

UNDERFLOW = 1000.0  # exp of minus this is 0
DAMPING = (1e5, 1e6), (0.005, 0.15)  # of the highest mode in t, by the stiffness; more or less shortens the reach


class Unknowns(NamedTuple):
    """At the nodes (t, t′), as [time node, node]. What depends on t alone has one column."""

    S: Dual
    G: Dual
    z: Dual
    z_past: Dual  # z(t′)
    S_start: Dual  # S(t, 0)
    S_past_start: Dual  # S(t′, 0)


class Integrals(NamedTuple):
    """Those that the package's docstring shows. An equation adds its own as they are; any factor goes in a kernel."""

    A_S: Dual
    B_G: Dual
    A_G: Dual
    A_z: Dual


class System(Protocol):
    """Equations of the form that the package's docstring shows. Each method returns right-hand sides."""

    def take(self, unknowns: Unknowns) -> None:
        """The point at which the other methods are asked next."""

    def kernels(self) -> tuple[Value, Value]:
        """A and B."""

    def multiplier(self, integrals: Integrals) -> Value: ...

    def symmetric(self, multiplier: Dual, integrals: Integrals) -> Value: ...

    def causal(self, multiplier: Dual, integrals: Integrals) -> Value: ...

    def amplitude(self, multiplier: Dual, integrals: Integrals) -> Value | None:
        """∂ₜz, which may leave its integral out; None holds z where it is."""


class Strip:
    """The strip that follows ``past``, up to ``end``. ``plane`` includes it, and is solved in place.

    ``z`` is [strip, time node], with a first guess in its last row. The integral in its equation leaves out the first
    ``forgotten`` strips. Only one strip may use a store at a time.
    """

    def __init__(
        self, past: mesh.Past, cells: Cells, end: float, z: FloatArray, z_start: float, forgotten: int, store: Store
    ) -> None:
        self.in_time, in_cell = past.plane.time_rule(end - past.plane.end), past.plane.in_cell
        times, nodes = self.in_time.nodes.size, cells.size * in_cell.nodes.size
        dt = past.plane.rounded((end - past.plane.end) * self.in_time.nodes)
        self.at = at = mesh.nodes(past.plane, cells, dt)
        self.F_start, guess = predict(past, cells, dt, at)
        self.plane = plane = past.plane.extended(end, cells, store.joined(past.plane.F, guess))
        self.F, self.multiplier = plane.F[:, :, -nodes:], np.zeros(times)
        self.all_z, self.z, self.z_start, self.forgotten = z, z[-1], z_start, forgotten
        self.cells, self.micro, self.diagonal, self.store = cells, past.micro, past.diagonal, store
        in_zone, grain = cells["speed"] < FIXED_PAST, float(plane.grain)
        self.zone = int(in_zone.sum()) * in_cell.nodes.size  # the nodes that move in t′
        self.overlap = int((at.past[0, : self.zone] >= grain * cells["past"][~in_zone].max(initial=0)).sum())
        self.is_exact = bool(grain and dt[-1] == times)
        self.dt, self.t = dt, past.plane.end + dt

        # The slope includes the jump between the start of the strip and its polynomial, as Radau IIA does. In long
        # strips that jump gets more weight, or the highest mode in t, which little else restrains, would resonate.
        self.stiffness, derivative = dt[-1] / past.micro, self.in_time.derivative
        jump = -np.outer(derivative[:, 0], self.in_time.basis(np.zeros(())))
        self.damping = np.interp(self.stiffness, *DAMPING) * np.sqrt(self.stiffness) * jump / dt[-1]
        self.d_dt = derivative[:, 1:] / dt[-1] + self.damping

        # A function of one time at t′: a part from the finished strips, plus past_basis times its values in this one.
        home, x = plane.locate(at.past + grain)
        basis, is_new = plane.basis(home, x), (home == len(z) - 1)[..., None]
        self.past_basis, old_basis = basis * is_new, basis * ~is_new
        S_start = plane.F[SYMMETRIC][:, plane.first[1:] * in_cell.nodes.size - 1].T
        self._old_z, self._old_S_start = (np.vecdot(old_basis, series[home]) for series in (z, S_start))

        self.memory = Memory(plane, dt, at, self.past_basis, 1 / past.micro, store)

    def unknowns(self) -> Unknowns:
        S, G = self.F
        values = {"S": S, "G": G, "z": self.z[:, None], "S_start": S[:, -1:]}
        values["z_past"] = self._old_z + self.past_basis @ self.z
        values["S_past_start"] = self._old_S_start + self.past_basis @ S[:, -1]
        return Unknowns(**{name: unknown(name, value) for name, value in values.items()})

    def inflow(self) -> FloatArray:
        """The fields on each cell's inner edge, from the cell nearer the diagonal. Slopes in the lag start there."""
        per_cell = self.plane.in_cell.nodes.size
        edges = np.empty((2, self.t.size, self.cells.size))
        edges[..., 0], edges[..., 1:] = np.array(self.diagonal)[:, None], self.F[:, :, per_cell - 1 : -1 : per_cell]
        if self.plane.grain:  # the cell that follows the zone overlaps it
            edges[..., self.zone // per_cell :][..., :1] = np.nan
        return edges

    def slopes_in_time(self) -> FloatArray:
        """∂ₜ of the fields at fixed t′: the change at a moving node, and the part that its motion brings."""
        times, per_cell = self.t.size, self.plane.in_cell.nodes.size
        rise = self.F.reshape(2, times, -1, per_cell) - self.inflow()[..., None]
        across = self.at.drift * (rise @ self.plane.in_cell.derivative[:, 1:].T).reshape(self.F.shape)
        return np.asarray(self.d_dt @ (self.F - self.F_start[:, None]) + across)

    def remembered_z(self) -> FloatArray:
        z = self.all_z.copy()
        z[: self.forgotten] = self.z.min() - UNDERFLOW
        return z

    def against_causal(self, kernel: Value) -> FloatArray:
        """∫₀ᵗ kernel(t, s) G(t, s) ds at each time node."""
        return np.asarray((self.memory.weighted(self.F)[CAUSAL] * kernel).sum(axis=1))
