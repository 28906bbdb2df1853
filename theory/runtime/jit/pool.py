"""Large work arrays that are used again, since fresh memory costs a page fault for every 4 kB."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Pool:
    def __init__(self) -> None:
        self._spare: dict[str, NDArray[Any]] = {}

    def take(self, name: str, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
        """An array with arbitrary contents. It takes the place of the last one with this name."""
        size = math.prod(shape)
        if name not in self._spare or self._spare[name].size < size:
            self._spare[name] = np.empty(4 * size, dtype)  # what is never touched costs nothing
        return self._spare[name][:size].reshape(shape)
