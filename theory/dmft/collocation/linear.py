"""The linear system of one Newton step, solved without forming its matrix.

A cell depends strongly on the cells nearer the diagonal and weakly on the others, so a Gauss-Seidel sweep away from
the diagonal nearly solves the system. GMRES does the rest. The exception is μ, to which every cell is very
sensitive: the sweep's response to it is computed once, and applied as a correction of low rank.

A vector holds the fields as [time node, C or R, row node], and then the border: μ and z at each time node.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from theory.dmft.collocation.memory import Memory
from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import inlined, kernel
from theory.runtime.jit.pool import Pool

MAX_ITERATIONS = 200


class Jacobian(NamedTuple):
    row: FloatArray  # [i, field, a, field × b]: within one row
    time: FloatArray  # [cell, i, l]: from the same node of the other rows
    before: FloatArray  # see Memory; these two enter with a minus sign
    between: FloatArray
    past_basis: FloatArray  # [i, a, l]: interpolates row t′ from the rows of this strip; zero if t′ lies before it
    columns: FloatArray  # [i, field, a, border]
    border: FloatArray  # [μ or z, i, field × b]
    corner: FloatArray  # [border, border]


@inlined
def _dot(a: FloatArray, b: FloatArray, start: int, stop: int) -> float:
    a, b, result = a[start:stop], b[start:stop], 0.0
    for n in range(a.size):
        result += a[n] * b[n]
    return result


@inlined
def _both(a: FloatArray, b: FloatArray, count: int) -> float:
    """The dot product over the first ``count`` nodes of both fields."""
    half, result = a.size // 2, 0.0
    a_R, b_R = a[half:], b[half:]
    for n in range(count):
        result += a[n] * b[n] + a_R[n] * b_R[n]
    return result


@kernel
def linearise_rows(
    memory: Memory,
    frozen: FloatArray,
    in_strip: FloatArray,
    F: FloatArray,
    kernels: FloatArray,
    slopes: FloatArray,
    upwind: FloatArray,
    integrals: FloatArray,
    J: Jacobian,
) -> None:
    """Fill ``integrals`` [i, field, node] with the memory integrals, and J with their part in ``row`` and μ's border.

    ``frozen`` is the finished strips' part of ``memory.row``. For nodes fixed in t′, the newest strip's part is the
    field times ``in_strip`` [i, l, b].

    ``slopes`` holds ∂Σ/∂C and ∂Σ/∂R = ∂D/∂C. In the equation of C, μ stands for its own integral: the two nearly
    cancel next to the diagonal, and the sweep converges only if it sees that. ``upwind`` is the term in ∂/∂τ.
    """
    _, s, nodes = F.shape
    k, moving, whole = upwind.shape[2] - 1, in_strip.shape[2], np.empty((3, nodes))
    Sigma_C, D_R, Sigma_R = whole[0], whole[1], whole[2]
    for i in range(s):
        Sigma, D, by_C, by_R, mu = kernels[i, 0], kernels[i, 1], slopes[i, 0], slopes[i, 1], J.border[0, i]
        for a in range(nodes + 1):
            for product in range(3):
                total, old, new = whole[product], frozen[i, a, product], memory.row[i, min(a, moving), product]
                for b in range(nodes):
                    total[b] = old[b] + (a <= moving) * new[b]
            for n in range(s if a > moving else 0):
                weights, C, R = in_strip[i, n], F[0, n, a - 1], F[1, n, a - 1]
                for b in range(moving):
                    Sigma_C[b] += C * weights[b]
                    Sigma_R[b] += R * weights[b]
            integrals[i, 0, a] = _dot(Sigma_C, Sigma, 0, nodes) + _dot(D_R, D, 0, nodes)
            integrals[i, 1, a] = _dot(Sigma_R, Sigma, 0, nodes)
            if a == 0:
                for b in range(nodes):
                    mu[b] = -(Sigma_C[b] * by_C[b] + D_R[b] * by_R[b] + memory.before[i, 0, 0, b])
                    mu[nodes + b] = -(Sigma_C[b] * by_R[b] + memory.before[i, 0, 1, b])
                continue
            of_C, of_R, here = J.row[i, 0, a - 1], J.row[i, 1, a - 1], F[0, i, a - 1]
            for b in range(nodes):
                of_C[b] = -(Sigma_C[b] * by_C[b] + D_R[b] * by_R[b] + here * mu[b])
            for b in range(nodes):
                of_C[nodes + b] = -(Sigma_C[b] * by_R[b] + here * mu[nodes + b])
            for b in range(nodes):
                of_R[b], of_R[nodes + b] = -Sigma_R[b] * by_C[b], -Sigma_R[b] * by_R[b]
            inflow = (a - 1) // k * k - 1
            for b in range(max(inflow, 0), inflow + k + 1):
                of_C[b] += upwind[i, a - 1, b - inflow]
                of_R[nodes + b] += upwind[i, a - 1, b - inflow]


@inlined
def _solve_block(factors: FloatArray, pivots: NDArray[np.int32], x: FloatArray) -> None:
    """x becomes A⁻¹x, given LAPACK's factors of the transpose of A."""
    n = x.size
    for row in range(n):
        x[row] = (x[row] - _dot(factors[row], x, 0, row)) / factors[row, row]
    for row in range(n - 1, -1, -1):
        x[row] -= _dot(factors[row], x, row + 1, n)
    for row in range(n - 1, -1, -1):
        x[row], x[pivots[row]] = x[pivots[row]], x[row]


@kernel
def _sweep(
    J: Jacobian, factors: FloatArray, pivots: NDArray[np.int32], rhs: FloatArray, x: FloatArray, zero: bool
) -> None:
    """One pass of block Gauss-Seidel over the fields x [i, field × b], in place. If x is ``zero``, it costs half."""
    s, nodes, cells = x.shape[0], x.shape[1] // 2, J.time.shape[0]
    k = nodes // cells
    by_node, block = np.empty((2, nodes * s)), np.empty(2 * s * k)
    for i in range(s):
        for b in range(nodes):
            by_node[0, b * s + i], by_node[1, b * s + i] = x[i, b], x[i, nodes + b]
    for c in range(cells):
        stop = (c + 1) * k
        inner, every = (c * k, c * k) if zero else (stop, nodes)
        for i in range(s):
            for a in range(c * k, stop):
                of_C, of_R = _both(J.row[i, 0, a], x[i], every), _both(J.row[i, 1, a], x[i], inner)
                for n in range(s):
                    of_C += J.time[c, i, n] * x[n, a]
                    of_R += J.time[c, i, n] * x[n, nodes + a]
                if a + 1 < J.between.shape[1]:
                    of_C -= _dot(J.between[i, a + 1], by_node[0], 0, inner * s)
                    of_R -= _dot(J.between[i, a + 1], by_node[1], 0, inner * s)
                    for n in range(s):
                        if J.past_basis[i, a, n]:
                            of_C -= J.past_basis[i, a, n] * _both(J.before[i, a + 1], x[n], every)
                place = 2 * i * k + a - c * k
                block[place], block[place + k] = rhs[i, a] - of_C, rhs[i, nodes + a] - of_R
        _solve_block(factors[c], pivots[c], block)
        for i in range(s):
            for field in range(2):
                for a in range(c * k, stop):
                    x[i, field * nodes + a] += block[(2 * i + field) * k + a - c * k]
                    by_node[field, a * s + i] = x[i, field * nodes + a]


def _diagonal_blocks(J: Jacobian, pool: Pool) -> FloatArray:
    cells, s, _ = J.time.shape
    k = J.row.shape[2] // cells
    moving = (J.between.shape[1] - 1) // k
    blocks = pool.take("blocks", cells, s, 2, k, s, 2, k)
    blocks[:] = 0
    np.einsum("cifjigm->cifjgm", blocks)[:] = np.einsum("ifcjgcm->cifjgm", J.row.reshape(s, 2, cells, k, 2, cells, k))
    np.einsum("cifjlfj->fjcil", blocks)[:] += J.time
    between = np.einsum("icjcml->cijlm", J.between[:, 1:].reshape(s, moving, k, moving, k, s))
    np.einsum("cifjlfm->fcijlm", blocks[:moving])[:] -= between
    before = np.einsum("icjgcm->icjgm", J.before[:, 1:].reshape(s, moving, k, 2, cells, k)[..., :moving, :])
    past_basis = J.past_basis[:, : moving * k].reshape(s, moving, k, s)
    blocks[:moving, :, 0] -= np.einsum("icjl,icjgm->cijlgm", past_basis, before)
    return blocks.reshape(cells, 2 * s * k, 2 * s * k)


class Preconditioner:
    """The factors behind the sweep. They go on serving while the Jacobian changes a little."""

    def __init__(self, J: Jacobian, pool: Pool) -> None:
        self.factors = _diagonal_blocks(J, pool)
        self.pivots = np.array([lapack.dgetrf(block.T, overwrite_a=True)[1] for block in self.factors])
        self.update(J)

    def update(self, J: Jacobian) -> None:
        s = J.row.shape[0]
        self.response = np.zeros((s, s, J.row.shape[3]))
        for i, response in enumerate(self.response):
            _sweep(J, self.factors, self.pivots, J.columns[..., i].reshape(s, -1).copy(), response, True)
        schur = J.corner.copy()
        schur[:, :s] -= np.einsum("eib,nib->ein", J.border, self.response).reshape(2 * s, s)
        self.inverse_corner = np.linalg.inv(schur)

    def relax(self, J: Jacobian, rhs: FloatArray, start: FloatArray) -> FloatArray:
        """An improved solution of J x = rhs. The true solution is a fixed point, whatever the factors' age."""
        s, x = J.row.shape[0], start.copy()
        fields, border = x[: -2 * s], x[-2 * s :]
        rest = rhs[: -2 * s] - J.columns.reshape(-1, 2 * s) @ border
        _sweep(J, self.factors, self.pivots, rest.reshape(s, -1), fields.reshape(s, -1), not start.any())
        defect = rhs[-2 * s :] - J.corner @ border - np.einsum("eib,ib->ei", J.border, fields.reshape(s, -1)).ravel()
        change = self.inverse_corner @ defect
        border += change
        fields -= change[:s] @ self.response.reshape(s, -1)
        return x


def gmres(
    J: Jacobian, sweep: Preconditioner, rhs: FloatArray, weight: FloatArray, relative: float, absolute: float
) -> tuple[FloatArray, int]:
    """Solve J x = rhs until the weighted, preconditioned residual meets either bound; also count the iterations."""
    zero = np.zeros_like(rhs)
    basis, hessenberg = np.empty((MAX_ITERATIONS + 1, rhs.size)), np.zeros((MAX_ITERATIONS + 1, MAX_ITERATIONS))
    first = weight * sweep.relax(J, rhs, zero)
    size = float(np.linalg.norm(first))
    if not absolute < size < np.inf:
        return first / weight, 0
    basis[0] = first / size
    null = np.ones(MAX_ITERATIONS + 1)  # the left null vector of the Hessenberg matrix; its length gives the residual
    for n in range(1, MAX_ITERATIONS + 1):
        new = basis[n - 1] - weight * sweep.relax(J, zero, basis[n - 1] / weight)
        for _ in range(2):
            overlaps = basis[:n] @ new
            new -= overlaps @ basis[:n]
            hessenberg[:n, n - 1] += overlaps
        hessenberg[n, n - 1] = length = np.sqrt(new @ new)
        basis[n], null[n] = new / length, -(null[:n] @ hessenberg[:n, n - 1]) / length
        if not size / np.sqrt(null[: n + 1] @ null[: n + 1]) > max(relative * size, absolute):
            break
    Q, R = np.linalg.qr(hessenberg[: n + 1, :n])
    return np.linalg.solve(R, size * Q[0]) @ basis[:n] / weight, n
