"""The product of small single-precision matrices. At these sizes BLAS spends most of its time on packing them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from theory.runtime.jit import lanes
from theory.runtime.jit.compiled import inlined, kernel, unrolled
from theory.runtime.jit.lanes import Lanes, load, store

type Singles = NDArray[np.float32]
type Four = tuple[Lanes, Lanes, Lanes, Lanes]
WIDTH = lanes.BYTES // 4
BLOCK = 4 * WIDTH  # the right factor's columns come in multiples of this


def zeros(rows: int, columns: int) -> Singles:
    """Aligned, with the columns padded to whole blocks."""
    return lanes.table(rows * 4 * -(-columns // BLOCK), np.float32).reshape(rows, -1)


@inlined
def _added(sums: Four, factor: Any, row: Four) -> Four:
    return sums[0] + factor * row[0], sums[1] + factor * row[1], sums[2] + factor * row[2], sums[3] + factor * row[3]


@kernel
@unrolled
def multiply(left: Singles, rows: NDArray[np.int64], right: Singles, out: Singles) -> None:
    """out = left[rows[:len(out)]] @ right. Four rows of a block stay in registers."""
    source: Any = right.reshape(-1, WIDTH)
    target: Any = out.reshape(-1, WIDTH)
    across, last, zero = right.shape[1] // WIDTH, len(out) - 1, 0.0 * load(source, 0)
    for column in range(0, across, 4):
        for n in range(0, len(out), 4):
            a, b, c, d = rows[n], rows[min(n + 1, last)], rows[min(n + 2, last)], rows[min(n + 3, last)]
            first = second = third = fourth = (zero, zero, zero, zero)
            for k in range(len(right)):
                at = k * across + column
                row = load(source, at), load(source, at + 1), load(source, at + 2), load(source, at + 3)
                first, second = _added(first, left[a, k], row), _added(second, left[b, k], row)
                third, fourth = _added(third, left[c, k], row), _added(fourth, left[d, k], row)
            for down, sums in enumerate((first, second, third, fourth)):
                for along, value in enumerate(sums):
                    store(target, min(n + down, last) * across + column + along, value)
