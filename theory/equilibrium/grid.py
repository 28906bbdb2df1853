"""The shape of the optimum, read off the same convex problem on a grid. This is why no ansatz is needed.

In u = 1 − q, a χ that is concave and falls is a sum of ramps min(u/knot, 1) with weights of at least 0. Each step of
Newton's method is then a non-negative least-squares problem.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.linalg import cholesky_banded, solve_banded
from scipy.optimize import nnls

from theory.equilibrium.parisi import Problem, Shape
from theory.runtime.checks import FloatArray
from theory.runtime.jobs.threads import one_thread

CELLS, RATIO = (
    24,
    1.4,
)  # of the first grid, which is even, and geometric next to q = 1; a step costs the cube of its size
ROUNDS = 9  # each makes the grid four times finer where the shape changes
MAX_STEPS = 60
SETTLED = 1e-4  # a relative change of χ after which Newton's error, its square, is below that of the grid
COLD = 1e-7  # if 1 − q at the last point is below this, the shape is that of T = 0
STIFF = 1e8  # the weight that holds χ = u/T at the first knot
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(4)
_POINTS, _WEIGHTS = (1 + _POINTS) / 2, _WEIGHTS / 2


def shapes(problem: Problem) -> Iterator[Shape]:
    """Guesses from ever finer grids."""
    Q, temperature, _, room = problem
    rest = temperature * Q.marginal(1.0)  # 1 − q at the last point is above a tenth of this, or of the room
    if rest < COLD:
        temperature = 0.0
    finest = 0.1 * min(room, 1 / Q.order, rest if temperature else 1.0)
    near = np.geomspace(finest, room / 8, math.ceil(math.log(room / 8 / finest, RATIO)) + 1)
    u = np.concatenate([[] if temperature else [0.0], near, np.linspace(0, room, CELLS + 1)[CELLS // 8 + 1 :]])
    chi = np.maximum(Q(1 - u, 2), Q(1.0, 1) / room / 4) ** -0.5
    for _ in range(ROUNDS):
        with one_thread():
            chi, bends = _optimum(problem._replace(temperature=temperature), u, chi)
        bends[0] |= not temperature
        bends[-1] |= not problem.floor  # with no field, q = 0 is always a point of contact
        pieces = _pieces(problem, u, np.flatnonzero(bends))
        yield _shape(problem, u, pieces)
        cells = {n for piece in pieces for end in (piece[0], piece[-1]) for n in (end - 1, end) if 0 <= n < u.size - 1}
        cells |= set(np.flatnonzero(np.diff(u) > room / CELLS / 2.5).tolist()[::2])
        finer = np.unique(np.concatenate([u, *(np.linspace(u[n], u[n + 1], 5)[1:-1] for n in cells)]))
        u, chi = finer, np.interp(finer, u, chi)


def _optimum(problem: Problem, u: FloatArray, chi: FloatArray) -> tuple[FloatArray, np.ndarray]:
    """χ at the knots, from a guess that need not be allowed, and where it bends."""
    Q, temperature, floor, _ = problem
    du, hats = np.diff(u)[:, None] * _WEIGHTS, np.column_stack([1 - _POINTS, _POINTS])

    def on_knots(ends: FloatArray) -> FloatArray:
        return np.asarray(np.append(ends[:, 0], 0) + np.append(0, ends[:, 1]))

    linear = on_knots(Q(1 - u[:-1, None] - np.diff(u)[:, None] * _POINTS, 2) * du @ hats)
    linear[-1] += Q(floor, 1)
    ramps = np.minimum(u[:, None], u) / np.where(u, u, 1) + (u == 0)
    chi = np.minimum(chi, u / temperature) if temperature else chi
    for _ in range(MAX_STEPS):
        # Around χ, 1/ψ is ψ²/χ³ − 3ψ/χ² and a constant.
        inverse = 1 / (np.column_stack([chi[:-1], chi[1:]]) @ hats.T)
        curvature = 2 * du * inverse**3
        bands = np.array([np.append(0, curvature @ hats.prod(axis=1)), on_knots(curvature @ hats**2)])
        force = on_knots(3 * du * inverse**2 @ hats) - linear
        if temperature:
            bands[1, 0] *= STIFF
            force[0] = bands[1, 0] * u[0] / temperature
        factor = cholesky_banded(bands, check_finite=False)
        matrix = factor[1, :, None] * ramps
        matrix[:-1] += factor[0, 1:, None] * ramps[1:]
        target = solve_banded((1, 0), [factor[1], np.roll(factor[0], -1)], force, check_finite=False)
        sizes = np.linalg.norm(matrix, axis=0)
        weights = nnls(matrix / sizes, target / abs(target).max(), maxiter=30 * u.size)[0] * abs(target).max() / sizes
        change = ramps @ weights / chi - 1
        chi = chi * (1 + change * 0.5 / max(0.5, -change.min()))  # a shorter step keeps χ positive
        if abs(change).max() < SETTLED:
            break
    return chi, weights > 1e-13 * chi[-1]


def _pieces(problem: Problem, u: FloatArray, bends: np.ndarray) -> list[list[int]]:
    """The bends, in groups that each stand for a point or a continuous range. A concave stretch of 1/√Q″ has one."""
    concave, pieces = problem.Q.concavity(1 - u) >= 0, [[int(bends[0])]]
    for n in bends[1:].tolist():
        before = pieces[-1][-1]
        if n == before + 1 or concave[before : n + 1].all():
            pieces[-1].append(n)
        else:
            pieces.append([n])
    return pieces


def _shape(problem: Problem, u: FloatArray, pieces: list[list[int]]) -> Shape:
    concave, q, continuous = problem.Q.concavity(1 - u) >= 0, [], []
    for piece in reversed(pieces):
        inside = [n for n in piece if concave[n]]
        if inside and inside[-1] - inside[0] > 1:
            q += [1 - float(u[inside[-1]]), 1 - float(u[inside[0]])]
            continuous += [True, False]
        else:
            q.append(1 - float(u[piece].mean()))
            continuous.append(False)
    return Shape(q, continuous[:-1])
