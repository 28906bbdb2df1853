"""The linear system of one Newton step, solved without forming its matrix.

A cell depends strongly on the cells nearer the diagonal and weakly on the others, so a Gauss-Seidel sweep away from
the diagonal nearly solves the system. GMRES does the rest. The exception is the multiplier, to which every cell is very
sensitive: the sweep's response to it is computed once, and applied as a correction of low rank.

A vector holds the fields as [time node, field × node], and then the *border*: λ at each time node, z at each, and
any further functions of one time.
"""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from theory.dmft.collocation.plane import CAUSAL, SYMMETRIC
from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import inlined, kernel
from theory.runtime.jit.pool import Pool

MAX_ITERATIONS = 200
MULTIPLIER, AMPLITUDE = 0, 1  # the halves of the border


class Jacobian(NamedTuple):
    """The derivatives of the residuals. In each array, what is differentiated comes before the semicolon."""

    row: FloatArray  # [time, field, node; field × node] within one row
    time: FloatArray  # [cell, time; other time] by the same node of the other rows
    before: FloatArray  # see Memory; these two enter with a minus sign
    between: FloatArray
    past_basis: FloatArray  # [time, node; other time] gives row t′ from the rows of this strip; 0 if t′ is earlier
    columns: FloatArray  # [time, field, node; border]
    border: FloatArray  # [half of the border, time; field × node]
    corner: FloatArray  # [border; border]
    overlap: tuple[int, int]  # the range of the zone's nodes that reach into the cells fixed in t′


class Factors(NamedTuple):
    """LAPACK's LU factors of the transpose of each cell's block, whose entries run over [time, field, node]."""

    lu: FloatArray
    pivots: NDArray[np.int32]


@inlined
def dot(a: FloatArray, b: FloatArray, start: int, stop: int) -> float:
    a, b, result = a[start:stop], b[start:stop], 0.0
    for entry in range(a.size):
        result += a[entry] * b[entry]
    return result


@inlined
def _dot_fields(a: FloatArray, b: FloatArray, count: int) -> float:
    """The dot product over the first ``count`` nodes of both fields."""
    half, result = a.size // 2, 0.0
    a_causal, b_causal = a[half:], b[half:]
    for node in range(count):
        result += a[node] * b[node] + a_causal[node] * b_causal[node]
    return result


@inlined
def solve_block(lu: FloatArray, pivots: NDArray[np.int32], x: FloatArray) -> None:
    """x becomes the solution for the right-hand side x."""
    for row in range(x.size):
        x[row] = (x[row] - dot(lu[row], x, 0, row)) / lu[row, row]
    for row in range(x.size - 1, -1, -1):
        x[row] -= dot(lu[row], x, row + 1, x.size)
    for row in range(x.size - 1, -1, -1):
        x[row], x[pivots[row]] = x[pivots[row]], x[row]


@inlined
def _product_at(
    J: Jacobian, x: FloatArray, by_node: FloatArray, cell: int, time: int, node: int, inner: int, filled: int
) -> tuple[float, float]:
    """The entries of J x for both fields at one node. ``by_node`` is x again, as [field, node × time].

    x is 0 beyond its first ``filled`` nodes. Any column of the strip looks only at the first ``inner``, and so
    does G, unless its node lies where the cells of a lattice overlap.
    """
    times, nodes, place = x.shape[0], x.shape[1] // 2, node + 1
    of_S = _dot_fields(J.row[time, SYMMETRIC, node], x[time], filled)
    of_G = _dot_fields(J.row[time, CAUSAL, node], x[time], filled if J.overlap[0] <= node < J.overlap[1] else inner)
    for other in range(times):
        of_S += J.time[cell, time, other] * x[other, node]
        of_G += J.time[cell, time, other] * x[other, nodes + node]
    if place < J.between.shape[1]:  # in the zone
        of_S -= dot(J.between[time, place], by_node[SYMMETRIC], 0, inner * times)
        of_G -= dot(J.between[time, place], by_node[CAUSAL], 0, inner * times)
        for other in range(times):
            if J.past_basis[time, node, other]:
                of_S -= J.past_basis[time, node, other] * _dot_fields(J.before[time, place], x[other], filled)
    return of_S, of_G


@inlined
def cell_residual(
    J: Jacobian, rhs: FloatArray, x: FloatArray, by_node: FloatArray, cell: int, known: int, out: FloatArray
) -> None:
    """out [time × field × node] becomes rhs − J x in a cell. x is 0 beyond its first ``known`` nodes."""
    times, nodes = x.shape[0], x.shape[1] // 2
    per_cell = nodes // J.time.shape[0]
    first, stop = cell * per_cell, (cell + 1) * per_cell
    for time in range(times):
        for node in range(first, stop):
            of_S, of_G = _product_at(J, x, by_node, cell, time, node, min(stop, known), known)
            entry = 2 * time * per_cell + node - first
            out[entry], out[entry + per_cell] = rhs[time, node] - of_S, rhs[time, nodes + node] - of_G


@kernel
def sweep(J: Jacobian, factors: Factors, rhs: FloatArray, x: FloatArray, from_zero: bool) -> None:
    """One pass of block Gauss-Seidel over the fields x, in place. It costs half if x starts as zero."""
    times, nodes, cells = x.shape[0], x.shape[1] // 2, J.time.shape[0]
    per_cell = nodes // cells
    by_node, block = np.empty((2, nodes * times)), np.empty(2 * times * per_cell)
    for time in range(times):
        for field in range(2):
            for node in range(nodes):
                by_node[field, node * times + time] = x[time, field * nodes + node]
    for cell in range(cells):
        first, stop = cell * per_cell, (cell + 1) * per_cell
        cell_residual(J, rhs, x, by_node, cell, first if from_zero else nodes, block)
        solve_block(factors.lu[cell], factors.pivots[cell], block)
        for time in range(times):
            for field in range(2):
                for node in range(first, stop):
                    x[time, field * nodes + node] += block[(2 * time + field) * per_cell + node - first]
                    by_node[field, node * times + time] = x[time, field * nodes + node]


def diagonal_blocks(J: Jacobian, pool: Pool) -> FloatArray:
    """How each cell depends on itself. The letters: cell c; times t and u; fields f and g; nodes n and m."""
    cells, times, _ = J.time.shape
    per_cell = J.row.shape[2] // cells
    zone = (J.between.shape[1] - 1) // per_cell
    blocks = pool.take("blocks", cells, times, 2, per_cell, times, 2, per_cell)
    blocks[:] = 0

    row = J.row.reshape(times, 2, cells, per_cell, 2, cells, per_cell)
    np.einsum("ctfntgm->ctfngm", blocks)[:] = np.einsum("tfcngcm->ctfngm", row)
    np.einsum("ctfnufn->fnctu", blocks)[:] += J.time

    between = J.between[:, 1:].reshape(times, zone, per_cell, zone, per_cell, times)
    np.einsum("ctfnufm->fctnum", blocks[:zone])[:] -= np.einsum("tcncmu->ctnum", between)

    before = J.before[:, 1:].reshape(times, zone, per_cell, 2, cells, per_cell)[..., :zone, :]
    past_basis = J.past_basis[:, : zone * per_cell].reshape(times, zone, per_cell, times)
    blocks[:zone, :, SYMMETRIC] -= np.einsum("tcnu,tcngm->ctnugm", past_basis, np.einsum("tcngcm->tcngm", before))
    return blocks.reshape(cells, 2 * times * per_cell, 2 * times * per_cell)


class Operator(Protocol):
    """A Jacobian that can be swept."""

    J: Jacobian

    def blocks(self) -> FloatArray:
        """How each cell depends on itself."""

    def sweep(self, factors: Factors, rhs: FloatArray, fields: FloatArray, border: FloatArray) -> FloatArray:
        """Improve the fields in place, at a given border; return the border's rows times those fields."""


class Preconditioner:
    """The factors behind the sweep. They go on serving while the Jacobian changes a little."""

    def __init__(self, operator: Operator) -> None:
        self.operator, blocks = operator, operator.blocks()
        self.factors = Factors(blocks, np.array([lapack.dgetrf(block.T, overwrite_a=True)[1] for block in blocks]))
        # The response to the multiplier at each time node, and the border's Schur complement.
        J = operator.J
        schur, units, zero = J.corner.copy(), np.eye(len(J.corner)), np.zeros(J.border.shape[1:])
        self.response = np.zeros((len(zero), *zero.shape))
        for entry, response in enumerate(self.response):
            schur[:, entry] += operator.sweep(self.factors, zero, response, units[entry])
        self.inverse_corner = np.linalg.inv(schur)

    def relax(self, rhs: FloatArray, start: FloatArray) -> FloatArray:
        """An improved solution of J x = rhs. The true solution is a fixed point, whatever the factors' age."""
        operator, x, shape = self.operator, start.copy(), self.response.shape[1:]
        size = len(self.inverse_corner)
        fields, border = x[:-size], x[-size:]
        by_fields = operator.sweep(self.factors, rhs[:-size].reshape(shape), fields.reshape(shape), border)
        change = self.inverse_corner @ (rhs[-size:] - operator.J.corner @ border - by_fields)
        border += change
        fields += change[: shape[0]] @ self.response.reshape(-1, fields.size)
        return x


def gmres(sweeps: Preconditioner, rhs: FloatArray, weight: FloatArray, relative: float, absolute: float) -> FloatArray:
    """Solve J x = rhs until the weighted, preconditioned residual meets either bound."""
    zero = np.zeros_like(rhs)
    basis, hessenberg = np.empty((MAX_ITERATIONS + 1, rhs.size)), np.zeros((MAX_ITERATIONS + 1, MAX_ITERATIONS))
    first = weight * sweeps.relax(rhs, zero)
    size = float(np.linalg.norm(first))
    if not absolute < size < np.inf:
        return first / weight
    basis[0] = first / size
    null = np.ones(MAX_ITERATIONS + 1)  # the left null vector of the Hessenberg matrix; its length gives the residual
    for count in range(1, MAX_ITERATIONS + 1):
        new = basis[count - 1] - weight * sweeps.relax(zero, basis[count - 1] / weight)
        for _ in range(2):  # Gram-Schmidt twice is as good as exact
            overlaps = basis[:count] @ new
            new -= overlaps @ basis[:count]
            hessenberg[:count, count - 1] += overlaps
        hessenberg[count, count - 1] = length = np.sqrt(new @ new)
        basis[count], null[count] = new / length, -(null[:count] @ hessenberg[:count, count - 1]) / length
        residual = size / np.sqrt(null[: count + 1] @ null[: count + 1])
        if not residual > max(relative * size, absolute):
            break
    orthogonal, triangular = np.linalg.qr(hessenberg[: count + 1, :count])
    return np.asarray(np.linalg.solve(triangular, size * orthogonal[0]) @ basis[:count] / weight)
