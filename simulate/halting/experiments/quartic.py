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
from theory.runtime.jit import lanes
from theory.runtime.jit.compiled import kernel
from theory.runtime.jit.lanes import load, store

MAX_N = 1500  # beyond this even the root of φ₀ underflows at the edge of the spectrum
BATCH = 64
WIDTH = lanes.WIDTH
BLOCK = 4  # lanes of a row that a reflection keeps in registers


class Basis(NamedTuple):
    b: FloatArray  # x φ_n = b[n + 1] φ_(n+1) + b[n] φ_(n−1), and b[0] normalises φ₀
    edges: FloatArray
    ceiling: FloatArray  # above K(x, x) in each cell
    cumulative: FloatArray


@kernel
def _functions(b: FloatArray, x: FloatArray, phi: FloatArray) -> None:
    """Put φ_n(x) in row n. Half of the weight goes in before the recurrence and half after it, against underflow."""
    root = np.exp(-(x**4) / 4)
    previous, current = np.zeros(x.size), root / b[0]
    for n in range(b.size):
        back, forward = b[n], 1 / b[min(n + 1, b.size - 1)]
        for k in range(x.size):
            phi[n, k] = current[k] * root[k]
            previous[k] = (x[k] * current[k] - back * previous[k]) * forward
        previous, current = current, previous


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
def _sample(basis: Basis, unused: FloatArray, rng: np.random.Generator) -> FloatArray:
    """``unused`` starts as the identity, with its rows padded to whole blocks."""
    N = basis.b.size
    found, left = np.empty(N), N  # the first `left` rows of unused span what no eigenvalue has taken
    phi = np.zeros((unused.shape[1], BATCH))
    x, bar = np.empty(BATCH), np.empty(BATCH)
    while left:
        for k in range(BATCH):
            cell = np.searchsorted(basis.cumulative[:-1], rng.random())
            x[k] = basis.edges[cell] + rng.random() * (basis.edges[1] - basis.edges[0])
            bar[k] = rng.random() * basis.ceiling[cell]
        _functions(basis.b, x, phi)
        parts = phi.T @ unused[:left].T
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
    scale, across = 1 / (length * abs(normal[-1])), unused.shape[1] // WIDTH
    rows = unused.reshape(-1, WIDTH)
    for column in range(0, across, BLOCK):
        a = b = c = d = 0.0 * load(rows, 0)
        for n in range(normal.size):
            at, factor = n * across + column, scale * normal[n]
            a, b = a + factor * load(rows, at), b + factor * load(rows, at + 1)
            c, d = c + factor * load(rows, at + 2), d + factor * load(rows, at + 3)
        for n in range(normal.size):
            for lane, along in enumerate((a, b, c, d)):
                at = n * across + column + lane
                store(rows, at, load(rows, at) - normal[n] * along)
    for k in range(len(waiting)):
        proposal, overlap = waiting[k], 0.0
        for n in range(normal.size):
            overlap += proposal[n] * normal[n]
        for n in range(normal.size):
            proposal[n] -= scale * overlap * normal[n]


def eigenvalues(N: int, rng: np.random.Generator) -> FloatArray:
    unused = lanes.table(N * BLOCK * math.ceil(N / (BLOCK * WIDTH))).reshape(N, -1)
    np.fill_diagonal(unused, 1)
    return _sample(basis(N), unused, rng)
