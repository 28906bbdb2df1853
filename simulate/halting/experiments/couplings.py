"""Couplings of the 3-spin glass, drawn straight into the packed tensor.

The energy depends on the N³ couplings only through their sums over the orderings of each index, so those sums are
what is drawn. They are kept as 16-bit integers, since the speed of memory bounds a step. That is exact for Bernoulli
couplings, and changes the variance of the other two laws by less than 1e-7.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simulate.tensor import PackedTensor, weigh
from theory.runtime.jit import lanes

WIDTH = lanes.BYTES // 4
CHUNK = 2**12  # lanes, so that NumPy's temporaries stay in the cache
HALF_WIDTH = 1.5 ** (1 / 3)  # of the paper's uniform law


def _gaussian(rng: np.random.Generator, terms: NDArray[np.uint8]) -> NDArray[Any]:
    return np.asarray(np.rint(1024 * np.sqrt(terms, dtype=np.float32) * rng.standard_normal(terms.shape, np.float32)))


def _raw(rng: np.random.Generator, shape: tuple[int, ...], dtype: type) -> NDArray[Any]:
    return rng.bit_generator.random_raw(math.prod(shape) * np.dtype(dtype).itemsize // 8).view(dtype).reshape(shape)


def _bernoulli(rng: np.random.Generator, terms: NDArray[np.uint8]) -> NDArray[Any]:
    heads = np.bitwise_count(_raw(rng, terms.shape, np.uint8) & ((1 << terms) - 1))
    return np.asarray(2 * heads.astype(np.int16) - terms)


def _uniform(rng: np.random.Generator, terms: NDArray[np.uint8]) -> NDArray[Any]:
    odd = _raw(rng, (6, *terms.shape), np.int16) >> 3 | 1  # the 4,096 odd numbers in (−4096, 4096)
    return np.asarray(sum(draws * (terms > n) for n, draws in enumerate(odd)))


class Law(NamedTuple):
    sums: Callable[[np.random.Generator, NDArray[np.uint8]], NDArray[Any]]  # of so many couplings each, in units
    unit: float
    sd: float  # of one coupling


LAWS = {
    "gaussian": Law(_gaussian, 1 / 1024, 1.0),
    "bernoulli": Law(_bernoulli, math.sqrt(0.5), math.sqrt(0.5)),
    "uniform": Law(_uniform, HALF_WIDTH / 4096, HALF_WIDTH / math.sqrt(3)),
}


@lru_cache(1)
def orderings(N: int) -> NDArray[np.uint8]:
    """Of each entry's index: 6, 3 or 1, and 0 for padding."""
    counts = PackedTensor(3, N, np.float32).c
    counts[:] = 1
    weigh(counts, 3, (0, N), np.ones(N), 1.0)
    return np.asarray(np.rint(counts, out=counts).astype(np.uint8))


def drawn(law: Law, N: int, fields: int, rng: np.random.Generator) -> NDArray[np.int16]:
    """A packed tensor for each field, in the law's units."""
    terms = orderings(N)
    tensors = lanes.table(fields * len(terms), np.int16, WIDTH).reshape(fields, -1, WIDTH)
    for tensor in tensors:
        for at in range(0, len(terms), CHUNK):
            tensor[at : at + CHUNK] = law.sums(rng, terms[at : at + CHUNK])
    return tensors


def for_doubles(tensors: NDArray[np.int16], N: int) -> NDArray[np.int16]:
    """The same tensors in lanes half as wide, which need less padding."""
    used = orderings(N).reshape(-1, lanes.WIDTH)[:, 0] > 0
    return np.compress(used, tensors.reshape(len(tensors), -1, lanes.WIDTH), axis=1)
