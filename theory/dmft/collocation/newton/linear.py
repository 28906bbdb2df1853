"""The linear system of one Newton step, solved by GMRES.

A `sweep` nearly solves it. The exception is the multiplier, to which every cell is very sensitive: the sweep's
response to it is computed once, and applied as a correction of low rank. Where memory reaches far, all cells also pull
on each other, but smoothly. There the border and a few functions in each cell are solved for before every sweep.

A vector holds the fields as [field, time node, node], and then the *border*: λ at each time node, z at each, and
any further functions of one time.
"""

import math
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dgetrf, dgetrs, dtrtrs, sgetrf, sgetrs

from theory.dmft.collocation.newton.blocks import Hats
from theory.dmft.collocation.newton.sweep import NO_FACTORS, Factors
from theory.dmft.collocation.plane import CAUSAL, SYMMETRIC
from theory.runtime.checks import FloatArray
from theory.runtime.jobs.threads import in_halves

MAX_ITERATIONS = 200
FRICTIONS, RUNAWAY = (0.1, 1.0, 3.0), 30.0  # relative to a block's diagonal: those to try, and too large a response
MULTIPLIER, AMPLITUDE = 0, 1  # the first two functions of the border


class Operator(Protocol):
    """A Jacobian that can be swept."""

    shape: tuple[int, ...]  # of the fields
    corner: FloatArray  # the border's rows, by the border

    def blocks(self) -> tuple[FloatArray, FloatArray, float]:
        """Those of the zone, those of the past, and the unit of the former."""

    def coarse(self, hats: Hats) -> FloatArray:
        """The matrix for fields that are made of hats."""

    def sweep(self, factors: Factors, rhs: FloatArray, fields: FloatArray, border: FloatArray) -> FloatArray:
        """Improve the fields in place, at a given border; return the border's rows times those fields.

        ``rhs`` is used up, or without factors becomes the residual.
        """


def _factored(zone: FloatArray, past: FloatArray, unit: float, *, damped: bool) -> Factors:
    # In a wide cell S depends strongly on G, which is small. Pivots taken from there would drown G in the noise of S.
    by_field = zone.reshape(len(zone), 2, -1, 2, zone.shape[1] // 2)
    on_S, on_G = abs(np.einsum("cifi->fci", by_field[:, SYMMETRIC])).max(axis=2)
    scales = np.maximum(on_G / on_S, 1)
    by_field[:, SYMMETRIC, :, CAUSAL] /= scales[:, None, None]
    by_field[:, CAUSAL, :, SYMMETRIC] *= scales[:, None, None]
    pivots = [_factor_damped(block) if damped else sgetrf(block.T, True)[1] for block in zone]
    return Factors(zone, np.array(pivots), unit, scales, np.linalg.inv(past).transpose(0, 2, 3, 1).copy())


def _factor_damped(block: FloatArray) -> NDArray[np.int32]:
    """Cut off from the others, a cell can be unstable in time, and a sweep then blows up. Friction prevents that."""
    plain, diagonal = block.copy(), np.einsum("ii->i", block).reshape(2, -1)
    sizes = abs(diagonal).mean(axis=1, keepdims=True)
    for friction in FRICTIONS:
        block[:] = plain
        diagonal += friction * sizes
        factors, pivots, _ = sgetrf(block.T, True)
        response = sgetrs(factors, pivots, np.repeat([sizes[0, 0], 0], diagonal.shape[1]), trans=1)[0]
        if abs(response[: diagonal.shape[1]]).max() < RUNAWAY:
            break
    return np.asarray(pivots)


class Preconditioner:
    """The factors behind the sweep. They go on serving while the Jacobian changes a little."""

    def __init__(self, operator: Operator, hats: Hats | None = None) -> None:
        self.operator, self.hats, coarse = operator, hats, operator.coarse(hats) if hats else None

        def factor(half: int) -> None:
            if not half:
                self.factors = _factored(*operator.blocks(), damped=bool(hats))
            elif coarse is not None:
                self.coarse = dgetrf(coarse.T, True)[:2]

        in_halves(factor, large=bool(hats))
        # The response to the multiplier at each time node, and the border's Schur complement.
        schur, unit = operator.corner.copy(), self.factors.unit
        self.response = np.zeros((0 if hats else operator.shape[1], math.prod(operator.shape)))
        for entry, fields in enumerate(self.response.reshape(-1, *operator.shape)):
            border = unit * (np.arange(len(schur)) == entry)  # which keeps the fields within the range of singles
            schur[:, entry] += operator.sweep(self.factors, np.zeros(fields.shape), fields, border) / unit
        self.response /= unit
        self.inverse_corner = np.linalg.inv(schur)

    def relax(self, rhs: FloatArray, start: FloatArray) -> FloatArray:
        """An improved solution of J x = rhs. The true solution is a fixed point, whatever the factors' age."""
        x, size = start.copy(), len(self.inverse_corner)
        fields, border = x[:-size].reshape(self.operator.shape), x[-size:]
        if self.hats:
            of_fields, of_border = self._pass(NO_FACTORS, rhs, fields, border)
            change = dgetrs(*self.coarse, np.append(of_fields @ self.hats.tests.T, of_border), trans=1)[0]
            fields += change[:-size].reshape(*fields.shape[:2], -1) @ self.hats.values.T
            border += change[-size:]
        change = self.inverse_corner @ self._pass(self.factors, rhs, fields, border)[1]
        border += change
        x[:-size] += change[: len(self.response)] @ self.response
        return x

    def _pass(
        self, factors: Factors, rhs: FloatArray, fields: FloatArray, border: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """One sweep; what it makes of the fields' right-hand side, and the border's residual."""
        of_fields = rhs[: fields.size].reshape(fields.shape).copy()
        by_fields = self.operator.sweep(factors, of_fields, fields, border)
        return of_fields, rhs[fields.size :] - self.operator.corner @ border - by_fields


def gmres(sweeps: Preconditioner, rhs: FloatArray, weight: FloatArray, relative: float, absolute: float) -> FloatArray:
    """Solve J x = rhs until the weighted, preconditioned residual meets either bound; NaN if it does not.

    The first is relative to x too, which a coarse solve may overshoot by far at its first try.
    """
    zero, basis = np.zeros_like(rhs), np.empty((MAX_ITERATIONS + 1, rhs.size))
    first = weight * sweeps.relax(rhs, zero)
    size = scale = math.sqrt(first @ first)
    if not absolute < size < math.inf:
        return first / weight
    basis[0], triangle, target = first / size, np.zeros((MAX_ITERATIONS,) * 2), [size]
    rotations: list[tuple[float, float]] = []
    for count in range(1, MAX_ITERATIONS + 1):
        new, known = basis[count - 1] - weight * sweeps.relax(zero, basis[count - 1] / weight), basis[:count]
        new -= (overlaps := known @ new) @ known
        new -= (again := known @ new) @ known  # Gram-Schmidt twice is as good as exact
        length, column = math.sqrt(new @ new), (overlaps + again).tolist()
        for n, (cos, sin) in enumerate(rotations):  # Givens rotations keep the least squares triangular
            column[n : n + 2] = cos * column[n] + sin * column[n + 1], cos * column[n + 1] - sin * column[n]
        diagonal = math.hypot(column[-1], length) or math.nan
        rotations.append((cos := column[-1] / diagonal, sin := length / diagonal))
        basis[count], triangle[:count, count - 1] = new / length, [*column[:-1], diagonal]
        target[-1:] = cos * target[-1], -sin * target[-1]
        if not abs(target[-1]) > max(relative * scale, absolute):
            shares = dtrtrs(triangle[:count, :count], target[:-1])[0]
            if not abs(target[-1]) > max(relative * (scale := min(scale, math.hypot(*shares))), absolute):
                return np.asarray(shares @ basis[:count] / weight)
    return np.full(rhs.size, np.nan)
