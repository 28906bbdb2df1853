"""The eigenvalues of a symmetric matrix with only a few rows of its eigenvectors, in half the time of all of them."""

import math

import numpy as np
from scipy.linalg.lapack import dormqr, dsytrd

from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError
from theory.runtime.jit import lanes
from theory.runtime.jit.compiled import kernel
from theory.runtime.jit.lanes import load, store


class Eigenbasis:
    def __init__(self, matrix: FloatArray) -> None:
        self._reflectors, self._diagonal, self._beside, self._scales, _ = dsytrd(
            matrix, lower=1, lwork=32 * len(matrix)
        )
        self.spectrum, self._rows = self._solved(2 * lanes.WIDTH)

    def last_rows(self, first: int, last: int) -> FloatArray:
        """Rows of the matrix of eigenvectors, counted from the last one back."""
        if last > len(self._rows):
            self._rows = self._solved(last)[1]  # by the same rotations, so in the same order and with the same signs
        return self._rows[first:last].copy()

    def _solved(self, count: int) -> tuple[FloatArray, FloatArray]:
        N, spectrum = self._diagonal.size, self._diagonal.copy()
        units = np.eye(N, count + -count % lanes.WIDTH)[::-1].copy()
        units[1:] = dormqr("L", "T", self._reflectors[1:, :-1], self._scales, units[1:], units.shape[1])[0]
        if not _diagonalise(spectrum, np.append(self._beside, 0), units.reshape(-1, lanes.WIDTH)):
            raise SolverError("The eigenvalues of a sampled matrix did not converge.")
        return spectrum, units.T[:N]


@kernel
def _diagonalise(d: FloatArray, e: FloatArray, vectors: FloatArray) -> bool:
    """Implicit QL sweeps on the tridiagonal matrix (d, e). Each rotation turns ``vectors`` too."""
    N, top, sweeps = d.size, 0, 0
    width, negligible = len(vectors) // N, 1e-16 * (np.abs(d).max() + np.abs(e).max())
    while top < N - 1 and sweeps < 30 * N:
        end = top
        while abs(e[end]) > negligible:
            end += 1
        if end == top:
            top += 1
            continue
        half = (d[top + 1] - d[top]) / 2
        shift = d[top] - e[top] ** 2 / (half + math.copysign(math.hypot(half, e[top]), half))
        lead, sine, cosine, moved = d[end] - shift, 1.0, 1.0, 0.0
        for i in range(end - 1, top - 1, -1):
            bulge, kept = sine * e[i], cosine * e[i]
            e[i + 1] = length = math.sqrt(bulge * bulge + lead * lead)
            sine, cosine, lower = bulge / length, lead / length, d[i + 1] - moved
            mixed = (d[i] - lower) * sine + 2 * cosine * kept
            moved, lead = sine * mixed, cosine * mixed - kept
            d[i + 1] = lower + moved
            for n in range(i * width, (i + 1) * width):
                above, below = load(vectors, n), load(vectors, n + width)
                store(vectors, n, cosine * above - sine * below)
                store(vectors, n + width, sine * above + cosine * below)
        d[top], e[top], e[end], sweeps = d[top] - moved, lead, 0.0, sweeps + 1
    return top == N - 1 and math.isfinite(d.sum())
