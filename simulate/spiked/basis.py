"""An orthonormal basis of vectors that grow longer as it grows."""

import math

import numpy as np

from simulate.tensor import Index
from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import kernel


@kernel
def _project_out(stored: FloatArray, sizes: Index, starts: Index, vectors: FloatArray) -> None:
    """Modified Gram-Schmidt. Each stored vector comes from memory once, and from the cache after that."""
    first = 0
    for row in range(len(sizes)):
        for vector in range(len(vectors)):
            overlap, at = 0.0, first
            for block in range(sizes.shape[1]):
                ours, theirs = stored[at:], vectors[vector, starts[block] :]
                for n in range(sizes[row, block]):
                    overlap += ours[n] * theirs[n]
                at += sizes[row, block]
            at = first
            for block in range(sizes.shape[1]):
                ours, theirs = stored[at:], vectors[vector, starts[block] :]
                for n in range(sizes[row, block]):
                    theirs[n] -= overlap * ours[n]
                at += sizes[row, block]
        first = at


class Basis:
    """Each vector is a row of blocks. A block may be longer in a later vector; the zeros that implies are not stored.

    ``starts`` always says where the blocks of the given vectors start, and where the last one ends.
    """

    def __init__(self, blocks: int, room: int) -> None:
        self.stored, self.sizes = np.empty(0), np.zeros((room, blocks), np.int64)
        self.rank = self.filled = 0

    def reserve(self, entries: int) -> None:
        stored, self.stored = self.stored, np.empty(entries)
        self.stored[: self.filled] = stored[: self.filled]

    def project_out(self, vectors: FloatArray, starts: Index) -> float:
        """Remove from each row of ``vectors`` its part within the basis, and return the length left in the first."""
        _project_out(self.stored, self.sizes[: self.rank], starts, vectors)
        return math.sqrt(vectors[0] @ vectors[0])

    def append(self, vector: FloatArray, starts: Index) -> None:
        self.stored[self.filled : self.filled + vector.size], self.sizes[self.rank] = vector, np.diff(starts)
        self.rank, self.filled = self.rank + 1, self.filled + vector.size
