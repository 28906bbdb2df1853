"""The DMFT equations, collocated on one strip and solved by Newton's method.

With Σ = R Q″(C) and D = Q′(C), for t > t′:

    ∂ₜC(t,t′) = −μC + P′(m(t)) m(t′) + ∫₀ᵗ Σ(t,s) C(s,t′) ds + ∫₀^t′ D(t,s) R(t′,s) ds + D(t,0) C(t′,0)/T₀
    ∂ₜR(t,t′) = −μR + ∫_t′^t Σ(t,s) R(s,t′) ds
    ∂ₜm       = −μm + P′(m) + ∫₀ᵗ Σ(t,s) m(s) ds
    μ         = T + P′(m) m + ∫₀ᵗ [ΣC + DR](t,s) ds + D(t,0) C(t,0)/T₀

A weight w_k(t) multiplies the order-k term of P by w_k(t), and that of Q by w_k(t) w_k(s).
"""

from dataclasses import dataclass, field

import numpy as np

from theory.dmft.collocation import mesh
from theory.dmft.collocation.linear import Jacobian, Preconditioner, gmres, linearise_rows
from theory.dmft.collocation.memory import D_R, Memory, Rows, add_memory, integrate_overlap, scratch_for
from theory.dmft.collocation.plane import Cells
from theory.dmft.collocation.predictor import predict
from theory.dmft.history import History
from theory.dmft.protocol import Protocol
from theory.model import Model, polynomial
from theory.runtime.checks import FloatArray
from theory.runtime.jit.pool import Pool

MAX_NEWTON_STEPS = 10
DAMPING = 0.005  # found by trial; at T = 0, six times as much shortens the reach


@dataclass(frozen=True, kw_only=True)
class Problem:
    model: Model
    protocol: Protocol
    sign: float  # of m. With 0, z follows an infinitesimal overlap, which does not act back
    pool: Pool = field(default_factory=Pool)  # so only one Strip of a problem may be in use at a time


class Strip:
    """One attempt at the strip from the end of ``past`` to ``end``. ``history`` includes it, and is solved in place."""

    def __init__(self, problem: Problem, past: History, cells: Cells, end: float, noise: float) -> None:
        in_time, in_cell = past.plane.in_time, past.plane.in_cell
        s, k = in_time.nodes.size, in_cell.nodes.size
        nodes, moving = cells.size * k, int((cells["speed"] < 1).sum()) * k
        dt = (end - past.end) * in_time.nodes
        at = mesh.nodes(cells, in_cell, dt)
        guess = predict(past, cells, dt, at)
        controls = problem.protocol.within(past.end, end, in_time.nodes)
        plane = past.plane.extended(end, cells, guess.F)
        self.history = history = past.extended(
            plane, z=guess.z, mu=np.zeros(s), energy=np.zeros(s), controls=controls, noise=noise
        )
        self.problem, self.cells, self.moving = problem, cells, moving
        self.F, self.z, self.F_start, self.z_start = plane.F[:, :, -nodes:], history.z[-1], guess.start, past.z_end
        self.rows = Rows(dt, np.c_[np.zeros(s), at.lag], np.c_[past.end + dt, at.past])
        # The slope includes the jump between the start of the strip and its polynomial, as Radau IIA does. In long
        # strips that jump gets more weight, or the highest mode in t, which aging hardly restrains, would resonate.
        self.stiffness = dt[-1] / past.micro
        jump = -np.outer(in_time.derivative[:, 0], in_time.basis(np.zeros(())))
        self.d_dt = (in_time.derivative[:, 1:] + DAMPING * np.sqrt(self.stiffness) * jump) / dt[-1]
        self.upwind = at.drift[..., None] * np.tile(in_cell.derivative, (cells.size, 1))

        # A node on a jump belongs to the cell, and so to the weights, after it.
        weighted = list(enumerate(problem.protocol.weights, start=1))
        now = {order: controls[n] for n, order in weighted}
        then = {order: history.read(history.controls[:, n], at.past, "right") for n, order in weighted}
        self.P_terms = {order: b * now.get(order, 1) for order, b in problem.model.P_terms.items()}
        self.energy_terms = {order: a * then.get(order, 1) for order, a in problem.model.Q_terms.items()}
        self.Q_terms = {order: a * np.reshape(now.get(order, 1), (-1, 1)) for order, a in self.energy_terms.items()}

        self.work, take = scratch_for(plane), problem.pool.take
        self.frozen = take("frozen", s, nodes + 1, 3, nodes)
        self.frozen[:] = 0
        self.memory = Memory(
            take("row", s, moving + 1, 3, nodes),
            take("before", s, moving + 1, 2, nodes),
            take("between", s, moving + 1, moving * s),
        )
        finished = self.memory._replace(row=self.frozen)
        add_memory(plane, self.rows, np.empty((s, 2, nodes)), False, problem.protocol.start_beta, finished, self.work)
        # Up a column that is fixed in t′ a field is one polynomial, so all such columns share their quadrature.
        self.whole_row, in_strip = self._against_overlap(np.zeros_like(history.z))
        self.in_strip = in_strip[..., :moving].copy()

        self.past_strip, x = history.locate(at.past)
        self.past_basis = in_time.basis(x)
        self.J = Jacobian(
            row=take("jacobian", s, 2, nodes, 2 * nodes),
            time=np.empty((cells.size, s, s)),
            before=self.memory.before.reshape(s, moving + 1, 2 * nodes),
            between=self.memory.between,
            past_basis=self.past_basis * (self.past_strip == len(past.z))[..., None],
            columns=np.zeros((s, 2, nodes, 2 * s)),
            border=np.zeros((2, s, 2 * nodes)),
            corner=np.eye(2 * s),
        )

    def weights(self) -> FloatArray:
        """The weight of an error, as [field, time node, cell]."""
        k = self.history.plane.in_cell.nodes.size
        return mesh.error_weights(self.history, self.cells, self.rows.past[:, 0], self.rows.past[:, k::k])

    def inflow(self) -> FloatArray:
        """The fields on each cell's inner edge, from the cell nearer the diagonal. Slopes in the lag start there."""
        k = self.history.plane.in_cell.nodes.size
        return np.concatenate([np.ones((2, self.z.size, 1)), self.F[:, :, k - 1 : -1 : k]], axis=2)

    def solve(self, tol: float) -> bool:
        """Newton's method, down to weighted corrections of ``tol``. Returns whether it converged."""
        s, nodes = self.F.shape[1:]
        sweep, previous, count = None, np.inf, 0
        for step in range(MAX_NEWTON_STEPS):
            residual = self._linearise()
            if not np.isfinite(residual).all():
                return False
            if sweep is None:
                sweep = Preconditioner(self.J, self.problem.pool)
                fields = np.repeat(self.weights().swapaxes(0, 1), nodes // self.cells.size)
                weight = np.concatenate([fields, np.full(s, self.history.micro), np.ones(s)])
            elif count > 3:  # in a stiff strip, a response to μ that is out of date misleads GMRES
                sweep.update(self.J)
            # The stiffer the strip, the larger the error that a small residual can hide.
            forcing = float(np.clip(min(max(previous**2, 1e-4), 0.3 / self.stiffness), 1e-5, 1e-2))
            change, count = gmres(self.J, sweep, residual, weight, forcing, tol * min(1, 1e3 * forcing))
            size = float(abs(change * weight).max())
            if not size < 10 + abs(self.z[-1] - self.z_start):
                return False
            self.F -= change[: -2 * s].reshape(s, 2, nodes).swapaxes(0, 1)
            self.history.mu[-1] -= change[-2 * s : -s]
            self.z -= change[-s:]
            if size < tol or (step and size * max(size / previous, forcing) < tol):
                self.history.energy[-1] = self._energy()
                return True
            sweep, previous = sweep if size < 0.3 else None, size
        return False

    def steady_growth(self) -> FloatArray:
        """d ln|m|/dt of an infinitesimal overlap that had been constant so far."""
        return np.asarray(polynomial(self.P_terms, 0.0, 2) - self.history.mu[-1] + (self.whole_row * self.Sigma).sum(1))

    def _m(self, z: FloatArray) -> FloatArray:
        sign = self.problem.sign * self.history.has_overlap
        return sign * np.exp(z) if sign else np.zeros(z.shape)

    def _against_overlap(self, z: FloatArray) -> tuple[FloatArray, FloatArray]:
        s, nodes = self.F.shape[1:]
        value, slope = np.zeros((s, nodes)), np.zeros((s, s, nodes))
        integrate_overlap(self.history.plane, self.rows.dt, z, self.work, value, slope)
        return value, slope

    def _linearise(self) -> FloatArray:
        """Fill the Jacobian and return the residual, both in the layout of `theory.dmft.collocation.linear`."""
        J, memory, moving, plane = self.J, self.memory, self.moving, self.history.plane
        (C, R), (s, nodes), k = self.F, self.F.shape[1:], plane.in_cell.nodes.size
        D, d2Q, d3Q = (polynomial(self.Q_terms, C, derivative) for derivative in (1, 2, 3))
        self.Sigma = R * d2Q
        kernels, slopes = np.stack([self.Sigma, D], axis=1), np.stack([R * d3Q, d2Q], axis=1)

        memory.row[:] = memory.before[:] = memory.between[:] = 0
        add_memory(plane, self.rows, kernels, True, self.problem.protocol.start_beta, memory, self.work)
        J.time[:] = self.d_dt
        J.time[moving // k :] -= np.einsum("ilb,ib->il", self.in_strip, self.Sigma[:, :moving])
        integrals = np.empty((s, 2, nodes + 1))
        linearise_rows(memory, self.frozen, self.in_strip, self.F.copy(), kernels, slopes, self.upwind, integrals, J)

        rise = self.F.reshape(2, s, -1, k) - self.inflow()[..., None]
        of_F = np.einsum("icjm,ficm->ficj", self.upwind.reshape(s, -1, k, k + 1)[..., 1:], rise).reshape(2, s, nodes)
        of_F += self.d_dt @ (self.F - self.F_start[:, None]) - integrals[:, :, 1:].swapaxes(0, 1)
        mu = self.history.mu[-1]
        mu[:] = self.history.controls[-1, 0] + integrals[:, 0, 0]
        of_z = self._add_overlap(of_F[0], mu, slopes) if self.history.has_overlap else np.zeros(s)
        of_F += mu[:, None] * self.F
        np.einsum("iaa->ia", J.row.reshape(s, 2 * nodes, 2 * nodes))[:] += mu[:, None]
        J.columns[range(s), 1, :, range(s)] = R
        return np.concatenate([of_F.swapaxes(0, 1).ravel(), np.zeros(s), of_z])

    def _add_overlap(self, of_C: FloatArray, mu: FloatArray, slopes: FloatArray) -> FloatArray:
        """Add the signal's terms to μ, to the equation of C and to the Jacobian. Returns the residual of z = ln|m|."""
        J, s = self.J, self.z.size
        m, m_past = self._m(self.z), self._m(np.einsum("ial,ial->ia", self.past_basis, self.history.z[self.past_strip]))
        pull = polynomial({k - 2: k * b for k, b in self.P_terms.items()}, m)  # P′(m)/m
        d2P = polynomial(self.P_terms, m, 2)
        mu += pull * m * m
        mu_by_z = (d2P + pull) * m * m
        source = (pull * m)[:, None] * m_past
        of_C -= source
        J.columns[:, 0, :, s:] = -source[..., None] * J.past_basis
        J.columns[range(s), 0, :, range(s, 2 * s)] += mu_by_z[:, None] * self.F[0] - (d2P * m)[:, None] * m_past

        against, by_z = self._against_overlap(self.history.z)
        rate = pull - mu + (against * self.Sigma).sum(axis=1)
        J.border[1] = -(against[:, None] * slopes).reshape(s, -1)
        J.corner[:s, s:], J.corner[s:, :s] = -np.diag(mu_by_z), np.eye(s)
        J.corner[s:, s:] = self.d_dt - np.einsum("ilb,ib->il", by_z, self.Sigma) + np.diag(rate + mu - d2P)
        return np.asarray(self.d_dt @ (self.z - self.z_start) - rate)

    def _energy(self) -> FloatArray:
        """Of the unweighted loss: −P(m) − ∫₀ᵗ Q′(C) R ds − Q(C(t,0))/T₀, where Q carries w(s) but not w(t)."""
        (s, nodes), C = self.F.shape[1:], self.F[0]
        diagonal = Memory(np.zeros((s, 1, 3, nodes)), np.zeros((s, 1, 2, nodes)), np.zeros((s, 1, 0)))
        add_memory(self.history.plane, self.rows, np.zeros((s, 2, nodes)), True, 0.0, diagonal, self.work)
        noise = (diagonal.row[:, 0, D_R] * polynomial(self.energy_terms, C, 1)).sum(axis=1)
        start = self.problem.protocol.start_beta * polynomial(self.energy_terms, C)[:, -1]
        return np.asarray(-self.problem.model.P(self._m(self.z)) - noise - start)
