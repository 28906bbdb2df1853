"""Polynomials on [0, 1], held as their values at Radau IIA nodes."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from scipy.special import roots_jacobi

from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import inlined
from theory.runtime.jit.lanes import WIDTH, Lanes, load, store

_points, _weights = legendre.leggauss(WIDTH)
GAUSS = np.array([(_points + 1) / 2, _weights / 2])  # points and weights of the rule that fills the lanes


class Radau(NamedTuple):
    """n nodes in (0, 1], of which the last is 1."""

    nodes: FloatArray
    barycentric: FloatArray
    derivative: FloatArray  # (n, n + 1): slopes at the nodes from the values at 0 and at the nodes
    legendre: FloatArray  # (n, n): Legendre coefficients from the values at the nodes

    def basis(self, x: FloatArray) -> FloatArray:
        """The Lagrange polynomials at x, along a new last axis."""
        terms = self.barycentric / (x[..., None] - self.nodes + 1e-200)  # the offset takes a node to its own value
        return np.asarray(terms / terms.sum(axis=-1, keepdims=True))


def _barycentric(nodes: FloatArray) -> FloatArray:
    return np.asarray(1 / (nodes[:, None] - nodes + np.eye(nodes.size)).prod(axis=1))


@cache
def radau(n: int) -> Radau:
    nodes = np.append((roots_jacobi(n - 1, 1, 0)[0] + 1) / 2, 1.0)
    closed = np.append(0.0, nodes)
    weights = _barycentric(closed)
    derivative = weights / weights[:, None] / (closed[:, None] - closed + np.eye(n + 1))
    derivative -= np.diag(derivative.sum(axis=1))
    return Radau(nodes, _barycentric(nodes), derivative[1:], np.linalg.inv(legendre.legvander(2 * nodes - 1, n - 1)))


@inlined
def lagrange(rule: Radau, x: Lanes, out: FloatArray) -> None:
    """The Lagrange polynomials at eight points, one to a row of ``out``. Products alone, so exact at the nodes."""
    n = rule.nodes.size
    left = right = 0.0 * x + 1.0
    for j in range(n):
        store(out, j, left * rule.barycentric[j])
        left = left * (x - rule.nodes[j])
    for j in range(n - 1, -1, -1):
        store(out, j, load(out, j) * right)
        right = right * (x - rule.nodes[j])
