"""A symmetric tensor of any order, with each entry stored once, and its gradient in one pass.

The entry c_a of a sorted index a = (i₁ ≥ … ≥ i_k), repeats included, is the coefficient of x_i₁ ⋯ x_i_k. A *row* holds
all values of the last index, padded with zeros to whole lanes. A *slab* holds all entries with one first index, so
the tensor on the first d coordinates is the beginning of the storage, and a slab is itself a tensor of order k − 1.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from theory.runtime.checks import FloatArray
from theory.runtime.jit import lanes
from theory.runtime.jit.compiled import inlined, kernel
from theory.runtime.jit.lanes import Lanes, load, load_as, prefetch, store, total

type Index = NDArray[np.int64]
type Four = tuple[Lanes, Lanes, Lanes, Lanes]
AHEAD = 128  # lanes; the processor's own prefetching falls behind on rows this short
CHUNK = 2**19  # lanes. Threads share out chunks of this size, so that their number never changes a sum


@cache
def slab_starts(order: int, size: int, width: int) -> Index:
    """Where each slab starts, in lanes, and where the last one ends. For order 1: the lanes that d entries fill."""
    if order == 1:
        return -(-np.arange(size + 1) // width)
    return np.append(0, np.cumsum(slab_starts(order - 1, size, width)[1:]))


def storage(order: int, size: int, dtype: DTypeLike) -> float:
    """An upper estimate of the bytes of a tensor, for any size, without building anything."""
    entries = np.dtype(dtype).itemsize * math.comb(size + order - 1, order) + lanes.BYTES * math.comb(
        size + order - 2, order - 1
    )
    return float(min(entries, 10**300))


@inlined
def _next_row(index: Index, places: int) -> None:
    """Count the first ``places`` indices up, keeping them sorted."""
    n = places - 1
    while n > 0 and index[n] == index[n - 1]:
        index[n] = 0
        n -= 1
    index[n] += 1


@inlined
def _product(x: FloatArray, index: Index, places: int, but: int, nor: int) -> float:
    result = 1.0
    for n in range(places):
        if n != but and n != nor:
            result *= x[index[n]]
    return result


@inlined
def _four_rows(
    c: FloatArray, at: int, length: int, rows: int, x: FloatArray, factors: Four, by_last: FloatArray
) -> Four:
    """Add up to four rows, times their factors, to ``by_last``, and return their products with x, lane by lane.

    Four at a time share the loads of x and the stores, which lets the loop keep up with memory.
    """
    second, third, fourth = min(1, rows - 1) * length, min(2, rows - 1) * length, (rows - 1) * length
    sum0 = sum1 = sum2 = sum3 = 0.0 * load(x, 0)
    for n in range(length):
        for line in range(4):
            prefetch(c, at + 4 * n + line + AHEAD, x)
        c0, c1 = load_as(c, at + n, x), load_as(c, at + second + n, x)
        c2, c3 = load_as(c, at + third + n, x), load_as(c, at + fourth + n, x)
        values = load(x, n)
        sum0, sum1, sum2, sum3 = sum0 + c0 * values, sum1 + c1 * values, sum2 + c2 * values, sum3 + c3 * values
        store(by_last, n, load(by_last, n) + c0 * factors[0] + c1 * factors[1] + c2 * factors[2] + c3 * factors[3])
    return sum0, sum1, sum2, sum3


@kernel
def packed_gradient(
    c: FloatArray, order: int, first: int, last: int, x: FloatArray, work: FloatArray, out: FloatArray
) -> None:
    """out becomes the gradient of slabs ``first`` to ``last``, whose entries c begins with.

    c may have a narrower type than x. ``work`` has out.size + len(x) lanes, and ends with the part of the gradient
    through the last index, in the layout of x. The rest keeps whole lanes for each coordinate, which spares a sum
    across the lanes in every row.
    """
    width, flat, zero = c.shape[1], x.ravel(), 0.0 * load(x, 0)
    by_other, by_last = work[: out.size], work[out.size :]
    for n in range(len(work)):
        store(work, n, 0.0)
    index, outer, at = np.zeros(order, np.int64), order - 2, 0
    index[0] = first
    while index[0] < last:
        # The last two indices run over a triangle; for a matrix that is all there is.
        j, stop, length = (0, index[outer - 1] + 1, 1) if outer else (first, last, first // width + 1)
        weight, triangle = zero + _product(flat, index, outer, -1, -1), zero
        while j < stop:
            rows = min(4, stop - j, length * width - j)
            x1, x2, x3 = flat[j + 1] if rows > 1 else 0, flat[j + 2] if rows > 2 else 0, flat[j + 3] if rows > 3 else 0
            sums = _four_rows(
                c, at, length, rows, x, (weight * flat[j], weight * x1, weight * x2, weight * x3), by_last
            )
            triangle = triangle + (sums[0] * flat[j] + sums[1] * x1 + sums[2] * x2 + sums[3] * x3)
            for n, row in enumerate(sums):
                if n < rows:
                    store(by_other, j + n, load(by_other, j + n) + row * weight)
            at, j = at + rows * length, j + rows
            length += j == length * width
        if not outer:
            break
        for n in range(outer):
            store(by_other, index[n], load(by_other, index[n]) + triangle * _product(flat, index, outer, n, -1))
        _next_row(index, outer)
    for n in range(out.size):
        out[n] = total(load(by_other, n)) + by_last[n // width, n % width]


@kernel
def _half_hessian(c: FloatArray, order: int, size: int, x: FloatArray, out: FloatArray) -> None:
    """Add a matrix that gives the Hessian when added to its transpose. ``out`` has the layout of x in each row."""
    width, flat, index, places, at = c.shape[1], x.ravel(), np.zeros(order, np.int64), order - 1, 0
    while index[0] < size:
        length, row = index[places - 1] // width + 1, 0.0 * load(x, 0)
        for n in range(length):
            row = row + load(c, at + n) * load(x, n)
        for one in range(places):
            target, factor = out[index[one]], _product(flat, index, places, one, -1)
            for n in range(length):
                store(target, n, load(target, n) + load(c, at + n) * factor)
            for other in range(one):
                target[index[other] // width, index[other] % width] += total(row) * _product(
                    flat, index, places, one, other
                )
        at += length
        _next_row(index, places)


@kernel
def _weigh(c: FloatArray, order: int, first: int, last: int, x: FloatArray, power: float, full: FloatArray) -> None:
    """Multiply each entry by (its number of orderings)^power, by ∏ x and by its value in ``full``; clear the padding.

    ``full`` is a whole tensor, flattened, or is empty.
    """
    width, flat, index, places, at = c.shape[1], c.ravel(), np.zeros(order, np.int64), order - 1, 0
    index[0] = first
    while index[0] < last:
        orderings, repeats, offset = 1.0 * order, 0, 0
        for n in range(places):
            repeats = repeats + 1 if n and index[n] == index[n - 1] else 1
            orderings, offset = orderings * (n + 1) / repeats, (offset + index[n]) * x.size
        top = index[places - 1]
        row, factor = flat[at : at + (top // width + 1) * width], orderings**power * _product(x, index, places, -1, -1)
        for n in range(top + 1):
            row[n] *= factor * x[n] * (full[offset + n] if full.size else 1.0)
        row[top] *= (repeats + 1.0) ** -power
        row[top + 1 :] = 0
        at += row.size
        _next_row(index, places)


def weigh(
    c: NDArray[Any], order: int, slabs: tuple[int, int], x: FloatArray, power: float, full: FloatArray | None = None
) -> None:
    """See `_weigh`. c holds the given range of slabs; for order 1, it is the whole vector."""
    if order == 1:
        c.ravel()[: slabs[1]] *= x[: slabs[1]]
        c.ravel()[slabs[1] :] = 0
    else:
        _weigh(c, order, *slabs, x, power, np.empty(0) if full is None else full)


class PackedTensor:
    """The polynomial Σ c_a x_i₁ ⋯ x_i_k in up to ``size`` coordinates, of order k ≥ 2. It starts as zero."""

    def __init__(self, order: int, size: int, dtype: DTypeLike) -> None:
        self.order, self.size = order, size
        self.starts = slab_starts(order, size, lanes.BYTES // np.dtype(dtype).itemsize)
        self.c = lanes.table(int(self.starts[-1]), dtype)

    def slabs(self, first: int, last: int) -> NDArray[Any]:
        return self.c[self.starts[first] : self.starts[last]]

    def slab(self, first: int) -> PackedTensor:
        """The entries with this first index, as a tensor of one order less. For an order of 3 or more."""
        tensor = copy(self)
        tensor.order, tensor.size, tensor.c = self.order - 1, first + 1, self.slabs(first, first + 1)
        tensor.starts = slab_starts(tensor.order, self.size, self.c.shape[1])
        return tensor

    def chunks(self, size: int) -> list[tuple[int, int]]:
        """Ranges of the first ``size`` slabs, with about equal work."""
        if self.starts[size] <= CHUNK:
            return [(0, size)]
        cuts = np.searchsorted(self.starts, np.arange(0, self.starts[size], CHUNK))
        return list(pairwise(sorted({*cuts.tolist(), size})))

    def _in_lanes(self, x: FloatArray) -> NDArray[Any]:
        padded = lanes.table(x.size // self.c.shape[1] + 1, self.c.dtype)
        padded.ravel()[: x.size] = x
        return padded

    def gradient(self, x: FloatArray, threads: int = 1) -> FloatArray:
        """Of the polynomial in the first x.size coordinates. Its value is x · gradient/k."""
        padded = self._in_lanes(x)

        def part(slabs: tuple[int, int]) -> FloatArray:
            out = np.empty(x.size)
            packed_gradient(
                self.slabs(*slabs), self.order, *slabs, padded, lanes.table(x.size + len(padded), self.c.dtype), out
            )
            return out

        return np.asarray(sum(in_threads(part, self.chunks(x.size), threads)))

    def hessian(self, x: FloatArray) -> FloatArray:
        padded = self._in_lanes(x)
        half = np.zeros((x.size, *padded.shape), self.c.dtype)
        _half_hessian(self.c, self.order, x.size, padded, half)
        square = half.reshape(x.size, -1)[:, : x.size].astype(float)
        return np.asarray(square + square.T)


def in_threads(function: Any, items: list[Any], threads: int) -> list[Any]:
    """The kernels and NumPy's generators release the GIL. No thread outlives the call, so forking stays safe."""
    if threads == 1 or len(items) == 1:
        return list(map(function, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
