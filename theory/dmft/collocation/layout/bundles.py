"""Bundling cells of the past that no polynomial can join.

A schedule leaves its mark on every later row, so the past needs about as many cells as there were strips. But from far
away all rows look alike: on a stretch of t′ they span a space of few dimensions. A *bundle* is a cell whose basis is
that space, learnt from the rows so far and tabulated on the plain cells that it replaces, its *leaves*. Its two
weakest modes serve as its tails, and if they grow it falls back into the two cells that it was made of.
"""

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.linalg import qr

from theory.dmft.collocation.layout.mesh import LastRow, halves, nodes
from theory.dmft.collocation.plane import EDGE, FIXED_PAST, Cells, Plane, coordinate, fraction
from theory.dmft.collocation.sums import GAUSS, POINTS, WEIGHTS
from theory.runtime.checks import FloatArray

FEW = 8  # cells, which are not worth bundling
WIDEST = 0.6  # in units of its lag; a wider bundle has too many dimensions
LAGS = np.geomspace(0.6, 1, 6)  # of the rows to learn from, in units of the last
SHARE = 0.02  # of the tolerance, within which it must hold them; later rows stray some twenty times as far
UNSEEN = 6.0  # its error over its weakest modes, since much of what it lacks lies between its nodes
PRIOR = 0.001  # of the tolerance: the size of polynomials that fill whatever dimensions the rows leave open


def bundled(plane: Plane, row_at: LastRow, tol: float) -> tuple[Plane, Cells]:
    """The last strip's cells that are fixed in t′, joined where possible; and the plane, with any new bundles."""
    cells = plane.last_cells[plane.last_cells["speed"] == FIXED_PAST]
    widths, lags = cells["width"][:-1] + cells["width"][1:], plane.end - cells["past"][:-1]
    if cells.size <= FEW or not (near := np.flatnonzero(widths < WIDEST * lags)).size:
        return plane, cells
    pairs, past = cells[near], nodes(plane, cells, np.zeros(1)).past.reshape(cells.size, -1)
    pairs["width"], pairs["bend"] = widths[near], 0
    past = np.hstack([past[near], past[near + 1]])
    t = np.repeat(plane.end - (1 - LAGS) * lags[near, None], past.shape[1], axis=1)
    rows, weights = row_at(pairs, t - np.tile(past, LAGS.size), np.tile(past, LAGS.size), t)
    rows = (rows * weights[..., None]).swapaxes(0, 1).reshape(near.size, -1, past.shape[1])

    x, size = (pairs["past"][:, None] - past) / pairs["width"][:, None], past.shape[1] // 2
    prior = PRIOR * tol * legvander(2 * x - 1, size - 1).mT * 0.5 ** np.arange(size)[:, None]
    modes = np.linalg.svd(np.hstack([rows, prior]), full_matrices=False).Vh[:, :size]
    misses = abs(rows - rows @ modes[:, :-2].mT @ modes[:, :-2]).max(axis=(1, 2))
    keep, free = np.ones(cells.size, bool), np.ones(cells.size, bool)
    for n in np.argsort(misses):
        if misses[n] < SHARE * tol and free[(both := slice(near[n], near[n] + 2))].all():
            plane, cells[near[n]] = _joined(plane, cells[both], pairs[n], x[n], modes[n])
            keep[near[n] + 1], free[both] = False, False
    return plane, cells[keep]


def _joined(plane: Plane, parts: Cells, cell: Cells, x: FloatArray, modes: FloatArray) -> tuple[Plane, Cells]:
    """``modes`` [mode, node of either part] is the basis, and x the places of those nodes in the new cell."""
    size, rules = len(modes), plane.tests(parts)
    # As in any cell the last node is on the far edge. None is between the parts, where it could round across a jump.
    others = modes - np.outer(modes[:, -1], modes[:, -1] @ modes) / (modes[:, -1] @ modes[:, -1])
    others[:, size - 1] = 0
    chosen = np.append(np.sort(qr(others, pivoting=True, mode="r")[1][: size - 1]), x.size - 1)
    to_modes = np.linalg.inv((modes := modes / abs(modes).max(axis=1, keepdims=True))[:, chosen].T)
    near, far = (modes.T @ to_modes).reshape(2, size, size)

    (near_leaves, near_bases), (far_leaves, far_bases) = (_leaves(plane, part) for part in np.split(parts, 2))
    leaves, bases = np.append(near_leaves, far_leaves), np.concatenate([near_bases @ near, far_bases @ far])
    at_points = plane.in_cell.basis(coordinate(leaves["bend"][:, None], GAUSS[POINTS], 1.0)) @ bases
    weights = np.outer(leaves["width"], GAUSS[WEIGHTS]).ravel()
    at_points = at_points.reshape(weights.size, size)
    mean = weights @ at_points / cell["width"]
    tests = [*UNSEEN * to_modes[-2:], rules[0, EDGE] @ near, mean]
    cell["bundle"], cell["leaf"], cell["pieces"] = len(plane.parts) + 1, plane.leaves.size, leaves.size
    return plane._replace(
        leaves=np.concatenate([plane.leaves, leaves]),
        leaf_bases=np.concatenate([plane.leaf_bases, bases]),
        parts=np.append(plane.parts, [parts], axis=0),
        bundle_rules=np.append(plane.bundle_rules, [[*tests, x[chosen], *at_points.T * weights @ at_points]], axis=0),
    ), cell


def _leaves(plane: Plane, cell: Cells) -> tuple[Cells, FloatArray]:
    """Those of one cell, each of which needs one Gauss rule, and the cell's basis at their nodes."""
    if cell["bundle"].item():
        own = slice(cell["leaf"].item(), (cell["leaf"] + cell["pieces"]).item())
        return plane.leaves[own], plane.leaf_bases[own]
    leaves = cell
    while leaves["pieces"].max() > 1:
        leaves = halves(leaves, fraction(leaves["bend"], 0.5)).ravel()
    past, width, bend = (leaves[name][:, None] for name in ("past", "width", "bend"))
    depth = (cell["past"] - past) + fraction(bend, plane.in_cell.nodes) * width
    return leaves, plane.in_cell.basis(coordinate(cell["bend"], depth, cell["width"]))
