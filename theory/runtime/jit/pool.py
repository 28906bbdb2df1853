"""Large work arrays that are used again, since fresh memory costs a page fault for every 4 kB."""

import math

import numpy as np

from theory.runtime.checks import FloatArray


class Pool:
    def __init__(self) -> None:
        self._spare: dict[str, FloatArray] = {}

    def take(self, name: str, *shape: int) -> FloatArray:
        """An array with arbitrary contents. It takes the place of the last one with this name."""
        size = math.prod(shape)
        if name not in self._spare or self._spare[name].size < size:
            self._spare[name] = np.empty(size + size // 2)
        return self._spare[name][:size].reshape(shape)
