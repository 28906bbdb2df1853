"""Paths of the overlap in the landscape of m = 0: noisy ones from a uniform start, and quiet ones from a given m₀."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.special import ndtri

from theory.measure.recovery.dynamics import slope
from theory.measure.recovery.grid import SMALLEST, Grid, is_abrupt
from theory.model import Model
from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import kernel

PAIRS = 4096  # of opposite paths, where one mode takes over and its quantiles do most of the work
MOST_PAIRS, MOST_VALUES = 32768, 1.2e7  # in abrupt escapes every mode counts; the second, pairs × nodes, bounds memory
PRIMES = 2, 3, 5, 7, 11, 13, 17, 19
SPACING = 0.015  # in ln m₀, of the quiet paths
FAINT = 1e-7  # modes of m_free with less variance are left out
BLOCK = 24  # cells whose memory of the earlier ones is one product of matrices
MOST_ITERATIONS = 30


class Side(NamedTuple):
    """What reaches the level with one sign, by each node of the grid."""

    chance: FloatArray  # of the noisy paths
    start: FloatArray  # the least |m₀| of a quiet path


class Paths(NamedTuple):
    sides: dict[int, Side]
    width: FloatArray  # the standard deviation of the m₀ that stands for a uniform start
    mirror: float


def paths_of(model: Model, grid: Grid, N: int, level: float) -> Paths:
    variances, modes = np.linalg.eigh(grid.C)
    modes = modes[:, variances > FAINT] * np.sqrt(variances[variances > FAINT] / N)
    start = grid.C[:, 0]  # C(t, 0) is also the response to the start
    n = grid.linear
    grown = solve_triangular(np.eye(n) - slope(model) * grid.R[:n, :n], np.c_[start[:n], modes[:n]], lower=True)
    width = np.maximum.accumulate(np.linalg.norm(grown[:, 1:], axis=1)) / np.maximum.accumulate(abs(grown[:, 0]))

    pairs = min(MOST_PAIRS, int(MOST_VALUES / grid.ticks.size)) if is_abrupt(model) else PAIRS
    normals, weights = _normals(grown[-1, 1:], pairs)
    noise = modes @ normals
    m0 = level * np.exp(-np.arange(0, math.log(level * math.sqrt(N) / SMALLEST), SPACING))
    quiet = np.outer(start, m0)
    node, m = _follow(model, grid.R, np.hstack([noise, -noise, quiet, -quiet]), level)

    sides, noisy, size = {}, slice(weights.size), grid.ticks.size
    for sign, own in zip((1, -1), np.split(np.arange(weights.size, m.size), 2), strict=True):
        reached, least = np.where(sign * m > 0, node, size), np.full(size + 1, level)
        np.minimum.at(least, reached[own], m0 * math.exp(-SPACING / 2))
        chance = np.bincount(reached[noisy], weights, size + 1).cumsum()
        sides[sign] = Side(chance[:-1], np.minimum.accumulate(least[:-1]))
    mirror = weights[m[noisy] <= -min(level, N**-0.25)].sum()
    return Paths(sides, np.pad(width, (0, size - n), "edge"), float(mirror))


def _normals(leading: FloatArray, pairs: int) -> tuple[FloatArray, FloatArray]:
    """Standard normal columns, and the weights of them and their opposites.

    Along ``leading``, the mode that grows most, they are quantiles that crowd towards 0 and towards the tail. The
    last rows, for the largest modes, are spread evenly by irrational strides.
    """
    normals = np.random.default_rng(0).standard_normal((leading.size, pairs))
    strides = np.sqrt(PRIMES[: leading.size])[::-1]
    normals[-strides.size :] = ndtri(np.outer(strides, np.arange(pairs) + 0.5) % 1)
    angle, unit = np.pi / 2 * (np.arange(pairs) + 0.5) / pairs, leading / np.linalg.norm(leading)
    normals += np.outer(unit, -ndtri(np.sin(angle) ** 2 / 2) - unit @ normals)
    weights = np.tile(np.sin(2 * angle), 2)
    return normals, weights / weights.sum()


def _follow(model: Model, R: FloatArray, free: FloatArray, level: float) -> tuple[NDArray[np.intp], FloatArray]:
    """The node at which each column of m_free takes |m| to the level, or one past the last, and its final m.

    The rows of ``free`` are overwritten with P′(m).
    """
    powers, coefficients = np.array(list(model.P_terms), int), np.array(list(model.P_terms.values()), float)
    node, final = np.full(free.shape[1], len(R)), free[0].copy()
    alive, m = np.arange(node.size), final.copy()
    for first in range(0, len(R), BLOCK):
        free[first : first + BLOCK] += R[first : first + BLOCK, :first] @ free[:first]
        ends = np.full(m.size, len(R))
        for n in range(first, min(first + BLOCK, len(R))):
            free[n] += R[n, first:n] @ free[first:n]
            _cell(powers, coefficients, R[n, n], level, n, free[n], m, ends)
        node[alive], final[alive] = np.minimum(node[alive], ends), m
        if (keep := abs(m) < level).mean() < 0.7:
            if not keep.any():
                break
            alive, m, free = alive[keep], m[keep], np.compress(keep, free, axis=1)
    return node, final


@kernel
def _cell(
    powers: NDArray[np.intp],
    coefficients: FloatArray,
    weight: float,
    level: float,
    node: int,
    row: FloatArray,
    m: FloatArray,
    ends: NDArray[np.intp],
) -> None:
    """Solve m = row + weight P′(m) from the last m, and leave P′(m) in the row. With no stable root, m runs away."""
    for path in range(m.size):
        x, force = m[path], 0.0
        if abs(x) < level or not node:
            for _ in range(MOST_ITERATIONS):
                force, restoring = 0.0, 1.0
                for term in range(powers.size):
                    pull = powers[term] * coefficients[term] * x ** (powers[term] - 2)
                    force += pull * x
                    restoring -= weight * (powers[term] - 1) * pull
                excess = row[path] + weight * force - x
                if abs(excess) <= 1e-9 * abs(x):
                    break
                # Where nothing restores m, it moves on the way it is pushed until something does.
                stride = 0.5 * abs(x) + abs(excess)
                x += min(max(excess / restoring, -stride), stride) if restoring > 0 else math.copysign(stride, excess)
                if abs(x) >= 2 * level:
                    break
            if abs(x) >= level:
                ends[path] = node
        m[path], row[path] = x, force
