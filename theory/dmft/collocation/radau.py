"""Polynomials on [0, 1], held as their values at Radau IIA nodes, or at the whole numbers next to those."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import inlined
from theory.runtime.jit.lanes import Lanes, at, load, store


class Radau(NamedTuple):
    """n nodes in (0, 1], of which the last is 1. Leading axes hold several rules."""

    nodes: FloatArray
    barycentric: FloatArray
    derivative: FloatArray  # (n, n + 1): slopes at the nodes from the values at 0 and at the nodes
    legendre: FloatArray  # (n, n): Legendre coefficients from the values at the nodes

    def basis(self, x: FloatArray) -> FloatArray:
        """The Lagrange polynomials at x, along a new last axis."""
        return basis(self.nodes, self.barycentric, x)

    def closed_basis(self, x: FloatArray) -> FloatArray:
        """Like ``derivative``, for the values at the points x [..., point]."""
        closed = _closed(self.nodes)
        return basis(closed[..., None, :], _barycentric(closed)[..., None, :], x)


def basis(nodes: FloatArray, barycentric: FloatArray, x: FloatArray) -> FloatArray:
    terms = barycentric / (x[..., None] - nodes + 1e-200)  # the offset takes a node to its own value
    return np.asarray(terms / terms.sum(axis=-1, keepdims=True))


def _closed(nodes: FloatArray) -> FloatArray:
    return np.insert(nodes, 0, 0.0, axis=-1)


def _gaps(nodes: FloatArray) -> FloatArray:
    return np.asarray(nodes[..., None] - nodes[..., None, :] + np.eye(nodes.shape[-1]))


def _barycentric(nodes: FloatArray) -> FloatArray:
    return np.asarray(1 / _gaps(nodes).prod(axis=-1))


def through(nodes: FloatArray) -> Radau:
    n, closed = nodes.shape[-1], _closed(nodes)
    weights = _barycentric(closed)
    derivative = weights[..., None, :] / weights[..., None] / _gaps(closed)
    derivative -= np.eye(n + 1) * derivative.sum(axis=-1, keepdims=True)
    to_legendre = np.linalg.inv(legendre.legvander(2 * nodes - 1, n - 1)).astype(float)
    return Radau(nodes, _barycentric(nodes), derivative[..., 1:, :].copy(), to_legendre)


@cache
def radau(n: int) -> Radau:
    polynomial = legendre.Legendre.basis(n, (0, 1)) - legendre.Legendre.basis(n - 1, (0, 1))
    inner = polynomial.roots().real[:-1]
    return through(np.append(inner - polynomial(inner) / polynomial.deriv()(inner), 1.0))


def whole(places: FloatArray) -> FloatArray:
    """Distinct whole numbers from 1 up, close to rising places of which the last is whole and leaves room for all."""
    rank = np.arange(1, places.shape[-1] + 1)
    spare = np.clip(np.rint(places) - rank, 0, np.rint(places[..., -1:]) - rank[-1])
    return np.asarray(rank + np.maximum.accumulate(spare, axis=-1))


@inlined
def lagrange(rules: FloatArray, rule: int, x: Lanes, out: FloatArray) -> None:
    """The Lagrange polynomials at eight points, one to a row of ``out``. Products alone, so exact at the nodes.

    ``rules`` is [rule, nodes or barycentric weights, node].
    """
    n, nodes, barycentric = rules.shape[2], at(rules, rule, 0, 0), at(rules, rule, 1, 0)
    left = right = 0.0 * x + 1.0
    for j in range(n):
        store(out, j, left * barycentric[j])
        left = left * (x - nodes[j])
    for j in range(n - 1, -1, -1):
        store(out, j, load(out, j) * right)
        right = right * (x - nodes[j])
