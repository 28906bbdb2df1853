"""Exact samples of the eigenvalues of the quartic unitary ensemble, whose density is ∝ exp(−tr A⁴).

They are a determinantal process with the kernel K(x, y) = φ(x)·φ(y), where φ holds the first N orthonormal functions
of the weight exp(−x⁴). Each eigenvalue has a density ∝ |φ(x)|², less the part of φ(x) that lies in the span of φ at
the earlier ones. It is drawn by rejection from a step function above K(x, x).
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import kernel

MAX_N = 1500  # beyond this even the root of φ₀ underflows at the edge of the spectrum
BATCH = 64


class Basis(NamedTuple):
    b: FloatArray  # x φ_n = b[n + 1] φ_(n+1) + b[n] φ_(n−1), and b[0] normalises φ₀
    edges: FloatArray
    ceiling: FloatArray  # above K(x, x) in each cell
    cumulative: FloatArray


@kernel
def _functions(b: FloatArray, x: FloatArray) -> FloatArray:
    """φ_n(x) in row n. Half of the weight goes in before the recurrence and half after it, against underflow."""
    root, phi = np.exp(-(x**4) / 4), np.empty((b.size, x.size))
    previous, current = np.zeros(x.size), root / b[0]
    for n in range(b.size):
        back, forward = b[n], 1 / b[min(n + 1, b.size - 1)]
        for k in range(x.size):
            phi[n, k] = current[k] * root[k]
            previous[k] = (x[k] * current[k] - back * previous[k]) * forward
        previous, current = current, previous
    return phi


@lru_cache(4)
def basis(N: int) -> Basis:
    """By the Stieltjes procedure on an even grid, where the trapezoidal rule is exact to rounding."""
    reach = (4 * N / 3 + 30 * N ** (1 / 3) + 50) ** 0.25  # K(x, x) is below 1e-20 beyond
    x, width = np.linspace(-reach, reach, 40 * N + 401, retstep=True)
    root, b = np.exp(-(x**4) / 4), np.empty(N)
    previous, current, density = np.zeros(x.size), root, np.zeros(x.size)
    for n in range(N):
        b[n] = math.sqrt(width) * np.linalg.norm(current * root)
        current = current / b[n]
        density += (current * root) ** 2
        previous, current = current, x * current - b[n] * previous
    # A wiggle of the density spans 30 cells or more, so within a cell it exceeds both ends by less than 1%.
    ceiling = 1.02 * np.maximum(density[1:], density[:-1])
    return Basis(b, x, ceiling, np.cumsum(ceiling) / ceiling.sum())


@kernel
def _sample(basis: Basis, rng: np.random.Generator) -> FloatArray:
    N = basis.b.size
    found, unused, left = np.empty(N), np.eye(N), N  # the first `left` rows span what no eigenvalue has taken
    x, bar = np.empty(BATCH), np.empty(BATCH)
    while left:
        for k in range(BATCH):
            cell = np.searchsorted(basis.cumulative[:-1], rng.random())
            x[k] = basis.edges[cell] + rng.random() * (basis.edges[1] - basis.edges[0])
            bar[k] = rng.random() * basis.ceiling[cell]
        parts = _functions(basis.b, x).T @ unused[:left].T
        for k in range(BATCH):
            normal, weight = parts[k, :left], 0.0
            for value in normal:
                weight += value * value
            if left and weight > bar[k]:
                _reflect(unused[:left], parts[k + 1 :], normal, math.sqrt(weight))
                left -= 1
                found[left] = x[k]
    return found


@kernel
def _reflect(unused: FloatArray, waiting: FloatArray, normal: FloatArray, length: float) -> None:
    """Turn the direction ``normal`` into the last row of ``unused``, and update the proposals that wait to match."""
    normal[-1] += math.copysign(length, normal[-1])
    scale, along = 1 / (length * abs(normal[-1])), np.zeros(unused.shape[1])
    for n in range(normal.size):
        factor = scale * normal[n]
        for i in range(along.size):
            along[i] += factor * unused[n, i]
    for n in range(normal.size):
        factor = normal[n]
        for i in range(along.size):
            unused[n, i] -= factor * along[i]
    for k in range(len(waiting)):
        overlap = 0.0
        for n in range(normal.size):
            overlap += waiting[k, n] * normal[n]
        for n in range(normal.size):
            waiting[k, n] -= scale * overlap * normal[n]


def eigenvalues(N: int, rng: np.random.Generator) -> FloatArray:
    return _sample(basis(N), rng)
