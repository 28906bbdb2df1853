"""The last columns of the QR algorithm's accumulated Q, by inverse iteration in the eigenbasis.

All arithmetic is real, and so runs in lanes. A complex column v takes two rows of the frame, v and iv, each with its
real and imaginary parts side by side. To be orthogonal to v is to be orthogonal to both rows.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from theory.runtime.checks import FloatArray
from theory.runtime.jit import lanes
from theory.runtime.jit.compiled import inlined, kernel
from theory.runtime.jit.lanes import load, store, total


class Frame(NamedTuple):
    rows: FloatArray  # each is a table of lanes, as are the next three
    spectrum: FloatArray
    inverse: FloatArray
    spare: FloatArray
    N: int
    beta: int  # the rows for each column


class Window:
    def __init__(self, spectrum: FloatArray, columns: NDArray[Any]) -> None:
        """``columns`` has a row for each column of Q, from the last one back. They need not be orthonormal."""
        N, beta = spectrum.size, 1 + np.iscomplexobj(columns)
        length = math.ceil(beta * N / lanes.WIDTH)
        table = lanes.table((beta * len(columns) + 3) * length).reshape(-1, length, lanes.WIDTH)
        entries = table.reshape(len(table), -1)[:, : beta * N]
        entries[3::beta], entries[0] = np.ascontiguousarray(columns).view(float), spectrum.repeat(beta)
        entries[1], entries[2] = 1 / entries[0], 1
        self.frame, self.decided, self.dropped = Frame(table[3:], table[0], table[1], table[2], N, beta), True, math.nan
        _multiply(self.frame, table[2])

    def advance(self, eps: float, steps: int) -> tuple[int, float]:
        made, criterion, self.dropped = _iterate(self.frame, eps, steps)
        self.decided = not math.isnan(criterion)
        return made, criterion

    def accuracy(self) -> float:
        return self.dropped


@inlined
def _inner(left: FloatArray, right: FloatArray) -> float:
    sums = 0.0 * load(left, 0)
    for n in range(len(left)):
        sums = sums + load(left, n) * load(right, n)
    return total(sums)


@inlined
def _weigh(vector: FloatArray, weights: FloatArray, out: FloatArray) -> None:
    for n in range(len(vector)):
        store(out, n, load(vector, n) * load(weights, n))


@inlined
def _project_out(rows: FloatArray, vector: FloatArray) -> float:
    """Twice, so that what is left is accurate however small it is. Returns its length."""
    for _ in range(2):
        for b in range(len(rows)):
            row = rows[b]
            overlap = _inner(row, vector)
            for n in range(len(vector)):
                store(vector, n, load(vector, n) - overlap * load(row, n))
    return math.sqrt(_inner(vector, vector))


@kernel
def _multiply(frame: Frame, factors: FloatArray) -> None:
    """Apply a diagonal matrix to each column, and make the columns orthonormal again, in order."""
    for a in range(0, len(frame.rows), frame.beta):
        row = frame.rows[a]
        _weigh(row, factors, row)
        scale = 1 / _project_out(frame.rows[:a], row)
        for n in range(len(row)):
            store(row, n, scale * load(row, n))
        if frame.beta == 2:
            parts, turned = row.ravel(), frame.rows[a + 1].ravel()
            for i in range(frame.N):
                turned[2 * i], turned[2 * i + 1] = -parts[2 * i + 1], parts[2 * i]


@kernel
def _split(frame: Frame, depth: int, eps: float) -> tuple[float, float]:
    """The criterion and the Frobenius norm for the last ``depth`` rows; inf for a criterion that is not below eps.

    Of the entries beyond the window, only their norm is known. The criterion is NaN if that does not decide it.
    """
    rows, spectrum, _, image, N, beta = frame
    scale, inside, square = math.sqrt(N * depth), 0.0, 0.0
    for a in range(depth - 1, -1, -1):
        _weigh(rows[beta * a], spectrum, image)
        for b in range(beta * depth, len(rows), beta):
            entry = math.hypot(_inner(rows[b], image), _inner(rows[b + 1], image) if beta == 2 else 0.0)
            if not scale * entry < eps:
                return math.inf, math.nan
            inside, square = max(inside, entry), square + entry**2
    for a in range(depth if len(rows) < beta * N else 0):
        _weigh(rows[beta * a], spectrum, image)
        beyond = _project_out(rows, image)
        if not scale * beyond < eps:
            return math.nan, math.nan
        square += beyond**2
    return scale * inside, math.sqrt(square)


@kernel
def _iterate(frame: Frame, eps: float, steps: int) -> tuple[int, float, float]:
    made = 0
    while True:
        for depth in range(1, len(frame.rows) // frame.beta):
            criterion, dropped = _split(frame, depth, eps)
            if criterion != math.inf:
                return made, criterion, dropped
        if made == steps:
            return made, math.inf, math.nan
        _multiply(frame, frame.inverse)
        made += 1
