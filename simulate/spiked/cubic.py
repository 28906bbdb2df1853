"""The gradient of a cubic along a path that bends slowly, in d² operations where the tensor takes d³."""

import numpy as np

from simulate.tensor import PackedTensor
from theory.runtime.checks import FloatArray

ANCHORS = 4  # with more, each step costs more; with fewer, the path leaves their span sooner


class CubicAlongPath:
    """A cubic's Hessian A(y) is linear in y, so it is known on the span of a few earlier points.

    If y = u + ε with u in that span, the gradient is A(u)(y − u/2) + A(ε)ε/2. The last term is left out, and y becomes
    an anchor itself as soon as |ε|² passes ``limit``.
    """

    def __init__(self, tensor: PackedTensor, limit: float) -> None:
        self.tensor, self.limit, self.count, size = tensor, limit, 0, tensor.size
        self.anchors, self.inverse = np.zeros((2, ANCHORS, size))
        self.hessians = np.zeros((ANCHORS, size, size))

    def gradient(self, y: FloatArray) -> FloatArray:
        d = y.size
        weights = self.inverse[:, :d] @ y
        u = weights @ self.anchors[:, :d]
        if (y - u) @ (y - u) < self.limit:
            return np.asarray(weights @ (self.hessians[:, :d, :d] @ (y - u / 2)))
        oldest, self.count = self.count % ANCHORS, self.count + 1
        self.anchors[oldest, :d], self.hessians[oldest, :d, :d] = y, self.tensor.hessian(y)
        self.inverse[:, :d] = np.linalg.pinv(self.anchors[:, :d].T, rtol=1e-8)  # beyond that, weights amplify rounding
        return np.asarray(self.hessians[oldest, :d, :d] @ y / 2)

    def extend(self, d: int) -> None:
        """Take in the new slab d of the tensor. No anchor has that coordinate, so only a row and a column change."""
        slab = self.tensor.slab(d)
        for anchor, hessian in zip(self.anchors[: self.count], self.hessians, strict=False):
            hessian[d, : d + 1] = hessian[: d + 1, d] = slab.gradient(anchor[: d + 1])
            hessian[d, d] *= 2
