"""The residuals of a system on a strip, and their derivatives, in the layout of `linear`.

A residual is a left-hand side minus its right-hand side.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from theory.dmft.collocation.dual import ONE, Dual, Value, unknown, value_of
from theory.dmft.collocation.memory import A_G, A_S, B_G, DIAGONAL, PRODUCTS, Memory, add_newest_strip
from theory.dmft.collocation.newton.linear import AMPLITUDE, MULTIPLIER, Factors, Jacobian, diagonal_blocks, dot, sweep
from theory.dmft.collocation.plane import CAUSAL, SYMMETRIC
from theory.dmft.collocation.strip import Integrals, Strip, System
from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import inlined, kernel

KERNEL_A, KERNEL_B = 0, 1
OF_FIELDS = {"S", "G", "z", "z_past", "S_start", "multiplier"}  # what the equation of either field may depend on

# An integral enters its equation as a plain term, so it can stand in as 0 and have its value added afterwards. That
# spares a second pass over the large matrices, which would cost more than all the equations.
STAND_INS = Integrals(*(unknown(name, 0.0) for name in Integrals._fields))


class Parts(NamedTuple):
    """What the rows of the Jacobian are made of."""

    finished: FloatArray  # the finished strips' part of Memory.row
    newest: FloatArray  # the newest strip's part, for nodes in the zone
    up_column: FloatArray  # [time, other time, node]: for the other nodes, that part is the field times this
    F: FloatArray
    kernels: FloatArray  # [kernel, time, node]
    slopes: FloatArray  # [kernel, field, time, node]: of the kernels, by the fields
    by_multiplier: FloatArray  # [time, node]: of the right-hand side for S
    upwind: FloatArray  # [time, node, inflow and then the nodes of its cell]: the term in ∂/∂lag


@inlined
def _by_kernels(parts: Parts, time: int, node: int, out: FloatArray) -> None:
    """out[product] becomes the derivative of an integral at one node, by its kernel on the node's row."""
    nodes, zone, place = out.shape[1], parts.up_column.shape[2], node + 1
    if node < zone:
        for product in range(PRODUCTS):
            whole, old, new = out[product], parts.finished[time, place, product], parts.newest[time, place, product]
            for entry in range(nodes):
                whole[entry] = old[entry] + new[entry]
        return
    for product in range(PRODUCTS):
        whole, old = out[product], parts.finished[time, place, product]
        for entry in range(nodes):
            whole[entry] = old[entry]
    with_S, with_G = out[A_S], out[A_G]
    for other in range(parts.F.shape[1]):
        weights, S, G = parts.up_column[time, other], parts.F[SYMMETRIC, other, node], parts.F[CAUSAL, other, node]
        for entry in range(zone):
            with_S[entry] += S * weights[entry]
            with_G[entry] += G * weights[entry]


@inlined
def _chain_rule(parts: Parts, time: int, node: int, by_kernels: FloatArray, J: Jacobian) -> None:
    """The two rows of J at one node, through the kernels.

    In the equation of S the multiplier stands for its own integrals. Those nearly cancel the others next to the
    diagonal, and the sweep converges only if it sees that.
    """
    nodes, share = by_kernels.shape[1], parts.by_multiplier[time, node]
    with_S, with_row_G, with_column_G = by_kernels[A_S], by_kernels[B_G], by_kernels[A_G]
    for field in range(2):
        of_A, of_B = parts.slopes[KERNEL_A, field, time], parts.slopes[KERNEL_B, field, time]
        of_S, of_G = J.row[time, SYMMETRIC, node, field * nodes :], J.row[time, CAUSAL, node, field * nodes :]
        of_multiplier = J.border[MULTIPLIER, time, field * nodes :]
        for entry in range(nodes):
            of_S[entry] = share * of_multiplier[entry] - with_S[entry] * of_A[entry] - with_row_G[entry] * of_B[entry]
        for entry in range(nodes):
            of_G[entry] = -with_column_G[entry] * of_A[entry]


@inlined
def _add_upwind(parts: Parts, time: int, node: int, J: Jacobian) -> None:
    nodes, per_cell = parts.F.shape[2], parts.upwind.shape[2] - 1
    inflow = node // per_cell * per_cell - 1  # for the first cell that is the diagonal, which is no unknown
    for entry in range(max(inflow, 0), inflow + per_cell + 1):
        J.row[time, SYMMETRIC, node, entry] += parts.upwind[time, node, entry - inflow]
        J.row[time, CAUSAL, node, nodes + entry] += parts.upwind[time, node, entry - inflow]


@kernel
def fill_rows(parts: Parts, J: Jacobian, integrals: FloatArray) -> None:
    """Fill J.row with all but the equations' own terms, and ``integrals`` [field, time, node] with their values."""
    _, times, nodes = parts.F.shape
    by_kernels = np.empty((PRODUCTS, nodes))
    for time in range(times):
        A, B = parts.kernels[KERNEL_A, time], parts.kernels[KERNEL_B, time]
        for node in range(nodes):
            _by_kernels(parts, time, node, by_kernels)
            integrals[SYMMETRIC, time, node] = dot(by_kernels[A_S], A, 0, nodes) + dot(by_kernels[B_G], B, 0, nodes)
            integrals[CAUSAL, time, node] = dot(by_kernels[A_G], A, 0, nodes)
            _chain_rule(parts, time, node, by_kernels, J)
            _add_upwind(parts, time, node, J)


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

    def __init__(self, strip: Strip, system: System, more_weights: Sequence[float] = ()) -> None:
        """``more_weights`` lengthens the border, and says what an error counts for in each further function."""
        (_, times, nodes), places, take = strip.F.shape, strip.zone + 1, strip.pool.take
        self.strip, self.system, self.border_weights = strip, system, [strip.micro, 1.0, *more_weights]
        border = len(self.border_weights) * times
        self.d_dt = strip.d_dt
        self.upwind = strip.at.drift[..., None] * np.tile(strip.plane.in_cell.derivative, (strip.cells.size, 1))
        self.kernels, self.slopes = np.zeros((2, times, nodes)), np.zeros((2, 2, times, nodes))
        self.memory = Memory(
            take("row", times, places, PRODUCTS, nodes),
            take("before", times, places, 2, nodes),
            take("between", times, places, strip.zone * times),
        )
        # Up a column that is fixed in t′ a field is one polynomial, so all such columns share their quadrature.
        self.up_column = strip.against_amplitude(np.zeros_like(strip.all_z))[1][..., : strip.zone].copy()
        self.J = Jacobian(
            row=take("jacobian", times, 2, nodes, 2 * nodes),
            time=np.empty((strip.cells.size, times, times)),
            before=self.memory.before.reshape(times, places, 2 * nodes),
            between=self.memory.between,
            past_basis=strip.past_basis,
            columns=np.zeros((times, 2, nodes, border)),
            border=np.zeros((2, times, 2 * nodes)),
            corner=np.eye(border),
            overlap=(strip.overlap, strip.zone),
        )

    def update(self) -> FloatArray:
        """The multiplier is set from its own equation, whose residual is therefore 0."""
        self.system.take(self.strip.unknowns())
        self._kernels()
        multiplier = self._multiplier()
        right_sides = self._fields(multiplier)
        self.J.border[MULTIPLIER, :, self.strip.F.shape[2] - 1, None] -= multiplier.slopes.get("S_start", 0)
        left_sides, of_others = self._others()
        return np.concatenate(
            [(left_sides - right_sides).swapaxes(0, 1).ravel(), np.zeros(self.strip.t.size), of_others]
        )

    def correct(self, fields: FloatArray, border: FloatArray) -> None:
        self.strip.F -= fields
        self.strip.multiplier -= border[MULTIPLIER]
        self.strip.z -= border[AMPLITUDE]

    def blocks(self) -> FloatArray:
        return diagonal_blocks(self.J, self.strip.pool)

    def sweep(self, factors: Factors, rhs: FloatArray, fields: FloatArray, border: FloatArray) -> FloatArray:
        sweep(self.J, factors, self._less_border(rhs, border), fields, not fields.any())
        return np.ravel(np.vecdot(self.J.border, fields))

    def _less_border(self, rhs: FloatArray, border: FloatArray) -> FloatArray:
        return rhs - (self.J.columns.reshape(-1, border.size) @ border).reshape(rhs.shape)

    def _others(self) -> tuple[FloatArray, FloatArray]:
        """The left-hand sides of the fields, and the residuals of the border after the multiplier's."""
        return self.strip.slopes_in_time(), self._amplitude()

    def _kernels(self) -> None:
        strip, memory = self.strip, self.memory
        for n, kernel_value in enumerate(self.system.kernels()):
            by = _slopes("A kernel", kernel_value, ("S", "G"))
            self.kernels[n] = value_of(kernel_value)
            self.slopes[n, SYMMETRIC], self.slopes[n, CAUSAL] = by.get("S", 0), by.get("G", 0)
        memory.row[:] = memory.before[:] = memory.between[:] = 0
        add_newest_strip(strip.plane, strip.rows, self.kernels, memory, strip.work)
        self.J.time[:] = self.d_dt
        fixed_cells = self.J.time[strip.zone // strip.plane.in_cell.nodes.size :]
        fixed_cells -= np.matvec(self.up_column, self.kernels[KERNEL_A, :, : strip.zone])

    def _multiplier(self) -> Dual:
        """Its value, with its derivatives by z and S(t, 0). The name "multiplier" stands for its integrals."""
        J, times, equation = self.J, self.strip.t.size, self.system.multiplier(STAND_INS)
        by = _slopes("The multiplier", equation, ("z", "S_start"), ("A_S", "B_G"))
        by_kernels = self.memory.row[:, DIAGONAL, [A_S, B_G]].swapaxes(0, 1)
        value = equation.value + np.vecdot(by_kernels, self.kernels).sum(axis=0)[:, None]
        by_fields = (by_kernels[:, None] * self.slopes).sum(axis=0).swapaxes(0, 1) + self.memory.before[:, DIAGONAL]
        J.border[MULTIPLIER] = -by_fields.reshape(times, -1)
        J.corner[:times, times : 2 * times] = -np.eye(times) * by.get("z", 0)
        self.strip.multiplier[:] = value[:, 0]
        return Dual(value, by | {"multiplier": ONE})

    def _fields(self, multiplier: Dual) -> FloatArray:
        """Their right-hand sides."""
        strip, J, (_, times, nodes) = self.strip, self.J, self.strip.F.shape
        of_S = self.system.symmetric(multiplier, STAND_INS)
        of_G = self.system.causal(unknown("multiplier", multiplier.value), STAND_INS)
        S_by = _slopes("The equation of S", of_S, {*OF_FIELDS, "S_past_start"}, ("A_S", "B_G"))
        G_by = _slopes("The equation of G", of_G, OF_FIELDS - {"S_start"}, ("A_G",))

        share, integrals = np.zeros((times, nodes)) + S_by.pop("multiplier", 0), np.empty((2, times, nodes))
        matrices = strip.finished, self.memory.row, self.up_column
        fill_rows(Parts(*matrices, strip.F.copy(), self.kernels, self.slopes, share, self.upwind), J, integrals)
        J.columns[:] = 0
        self._add_own_terms(SYMMETRIC, S_by)
        self._add_own_terms(CAUSAL, G_by)
        integrals[SYMMETRIC] += of_S.value
        integrals[CAUSAL] += of_G.value
        return integrals

    def _add_own_terms(self, field: int, by: dict[str, Any]) -> None:
        """Put the derivatives of one field's right-hand side, other than its integrals, where each belongs."""
        J, zone, (_, times, nodes) = self.J, self.strip.zone, self.strip.F.shape
        row, by_border = J.row[:, field], J.columns[:, field]
        if "S" in by:
            np.einsum("tnn->tn", row[..., :nodes])[:] -= by["S"]
        if "G" in by:
            np.einsum("tnn->tn", row[..., nodes:])[:] -= by["G"]
        if "S_start" in by:
            row[..., nodes - 1] -= by["S_start"]
        if "S_past_start" in by:
            J.before[:, 1:, nodes - 1] += np.broadcast_to(by["S_past_start"], (times, nodes))[:, :zone]
        if "multiplier" in by:
            np.einsum("tnt->tn", by_border[..., :times])[:] = -by["multiplier"]
        if "z" in by or "z_past" in by:
            by_z = by_border[..., times : 2 * times]
            by_z[:] = -np.expand_dims(by.get("z_past", 0), -1) * J.past_basis
            np.einsum("tnt->tn", by_z)[:] -= by.get("z", 0)

    def _amplitude(self) -> FloatArray:
        strip, J, times = self.strip, self.J, self.strip.t.size
        equation = self.system.amplitude(unknown("multiplier", strip.multiplier[:, None]), STAND_INS)
        if equation is None:
            return np.zeros(times)
        remembers = "A_z" in equation.slopes
        by = _slopes("The equation of z", equation, ("z", "multiplier"), ("A_z",) if remembers else ())
        residual = strip.d_dt @ (strip.z - strip.z_start) - equation.value[:, 0]
        J.corner[times:, :times] = -np.eye(times) * by.get("multiplier", 0)
        J.corner[times:, times:] = strip.d_dt - np.eye(times) * by.get("z", 0)
        if remembers:
            weights, by_past_z = strip.against_amplitude(strip.remembered_z())
            integral = np.vecdot(weights, self.kernels[KERNEL_A])
            residual -= integral
            J.border[AMPLITUDE] = -(weights * self.slopes[KERNEL_A]).swapaxes(0, 1).reshape(times, -1)
            J.corner[times:, times:] += np.diag(integral) - np.matvec(by_past_z, self.kernels[KERNEL_A])
        return np.asarray(residual)
