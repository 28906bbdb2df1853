"""Long vectors that are gathered one at a time. They are held in single precision, since reading them is the cost."""

import math

import numpy as np
from scipy.linalg import norm

from theory.runtime.checks import FloatArray
from theory.runtime.jobs.capacity import require_memory

CHUNK = 32  # rows that are allocated together: more would waste memory, and fewer would cost calls
LARGE = 1e7  # bytes of a chunk, above which asking for the free memory costs little
RESOLUTION = 1e-6  # a smaller share of a vector may be the rounding of single precision
DIED_AWAY = 1e-3  # of the largest force so far; a tiny step alone must not make a force negligible


def length_of(vector: FloatArray) -> float:
    """Also for entries whose squares underflow."""
    length = math.sqrt(vector @ vector)
    return length if length > 1e-140 else float(norm(vector, check_finite=False))


class Rows:
    """A matrix that grows by rows."""

    def __init__(self, width: int) -> None:
        self.width, self.count, self.chunks = width, 0, list[FloatArray]()
        self.work = np.empty((2, width), np.float32)  # fresh memory of this size costs as much as ten rows

    def append(self, row: FloatArray) -> None:
        if not self.count % CHUNK:
            if (size := 4.0 * CHUNK * self.width) > LARGE:
                require_memory(f"A basis of more than {self.count} directions", size, "take fewer steps or samples")
            self.chunks.append(np.empty((CHUNK, self.width), np.float32))
        self.chunks[-1][self.count % CHUNK] = row
        self.count += 1

    def _filled(self) -> list[tuple[slice, FloatArray]]:
        starts = range(0, self.count, CHUNK)
        return [
            (slice(n, min(n + CHUNK, self.count)), chunk[: self.count - n])
            for n, chunk in zip(starts, self.chunks, strict=True)
        ]

    def combination(self, weights: FloatArray) -> FloatArray:
        """Σ weights[k] row_k."""
        scale, (total, term) = length_of(weights) or 1.0, self.work
        single, total[:] = (weights / scale).astype(np.float32), 0
        for rows, chunk in self._filled():
            total += np.matmul(single[rows], chunk, out=term)
        return np.multiply(total, scale, dtype=float)

    def products(self, vector: FloatArray) -> FloatArray:
        """row_k · vector, for each k."""
        scale, products = length_of(vector) or 1.0, np.empty(self.count)
        single = np.divide(vector, scale, out=self.work[0])
        for rows, chunk in self._filled():
            products[rows] = chunk @ single
        return scale * products


class Basis(Rows):
    """Orthonormal rows."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.anchor = np.zeros(width)  # the latest vector that lies wholly in the span
        self.tested, self.left = 0.0, 0.0  # the lengths of the latest change that was tested, and of its outside part

    def outside(self, vector: FloatArray) -> FloatArray:
        """The part that is orthogonal to every row."""
        inside = self.combination(self.products(vector))
        return np.subtract(vector, inside, out=inside)

    def extend(self, vector: FloatArray, least: float) -> FloatArray | None:
        """Add the direction of the part outside the span, if that is longer than ``least``, and return it."""
        least = max(least, RESOLUTION * length_of(vector))
        change = vector - self.anchor  # it has the same outside part, and is often short, so that less cancels
        if not (whole := length_of(change)) > least:
            return None
        # Along a smooth path the outside part grows at most as the square of the change, which spares most readings.
        if whole < 2 * self.tested and self.left * (whole / self.tested) ** 2 < least:
            return None
        inside = self.products(change)
        self.tested, self.left = whole, whole * math.sqrt(max(1 - (length_of(inside) / whole) ** 2, RESOLUTION))
        if self.left <= least:
            return None
        new = np.subtract(change, self.combination(inside), out=change)
        if length_of(new) < 0.7 * whole:  # once would let the errors of the rows compound
            new = self.outside(new)
        if not (length := length_of(new)) > least:
            self.anchor, self.tested = vector - new, 0.0
            return None
        self.anchor, self.tested = vector, 0.0
        new /= length
        self.append(new)
        return new


class Tolerance:
    """The force out of a basis that a descent may ignore. It then takes up each new direction a little late."""

    def __init__(self) -> None:
        self.largest = 0.0

    def least(self, share: float, net: FloatArray, point: FloatArray, step: float) -> float:
        """A share of the net force within the basis; or, once that has died away, what moves the point by rounding."""
        self.largest = max(self.largest, force := length_of(net))
        return max(share * force, min(RESOLUTION * length_of(point) / step, DIED_AWAY * self.largest))
