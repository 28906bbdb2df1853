"""The memory integrals of the newest strip, as matrices.

At a node (t, t′) the integrals multiply row t of the kernels Σ and D by C or R on a bent path: along row t′ while
s < t′, then up the column at t′ while t′ < s < t. The path is cut wherever either factor changes cell, so each
Gauss rule sees one product of polynomials. Along the path a point is known by d = s − t′ and by its lag t − s.
"""

from typing import NamedTuple

import numpy as np

from theory.dmft.collocation.plane import (
    LAG,
    OWNER,
    PAST,
    Plane,
    cell_basis,
    cell_values,
    cut_row,
    edge,
    strip_at,
    table_of_cuts,
    time_basis,
)
from theory.dmft.collocation.radau import GAUSS
from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import inlined, kernel
from theory.runtime.jit.lanes import WIDTH, Lanes, load, store, table, total

SIGMA_C, D_R, SIGMA_R = 0, 1, 2  # the three products under the integrals


class Rows(NamedTuple):
    """The nodes of the newest strip, [time node, row node]. Row node 0 is the diagonal itself."""

    dt: FloatArray
    lag: FloatArray
    past: FloatArray


class Memory(NamedTuple):
    """Derivatives of the integrals, [time node, row node, ...]. As they are bilinear, ``row`` gives their value too."""

    row: FloatArray  # [..., product, b]: by the kernel at node b of row t
    before: FloatArray  # [..., C or R, b]: of the integral over s < t′, by the field at node b of row t′
    between: FloatArray  # [..., b * time nodes + l]: of the integral over s > t′, by the field at node (l, b)


class Scratch(NamedTuple):
    """Work space. The sums hold eight lanes to an entry, and are added up and cleared after each node."""

    cuts: FloatArray
    path_cuts: FloatArray
    path_row: FloatArray
    in_time: FloatArray
    in_row: FloatArray
    in_path: FloatArray
    row: FloatArray
    before: FloatArray
    between: FloatArray


def scratch_for(plane: Plane) -> Scratch:
    s, k = plane.in_time.nodes.size, plane.in_cell.nodes.size
    nodes, cuts = plane.last_cells.size * k, table_of_cuts(plane)
    tables = (table(rows) for rows in (s, k, k, 3 * nodes, 2 * nodes, s * nodes))
    return Scratch(cuts, cuts.copy(), np.empty((2, np.diff(plane.first).max() * k)), *tables)


class Node(NamedTuple):
    dt: float
    lag: float
    past: float
    pieces: int  # of its row, whose cuts are in the scratch
    kernels: FloatArray  # Σ and D on its row


@inlined
def _add(sums: FloatArray, start: int, basis: FloatArray, weight: Lanes) -> None:
    for j in range(basis.shape[0]):
        store(sums, start + j, load(sums, start + j) + load(basis, j) * weight)


@inlined
def _combine(basis: FloatArray, values: FloatArray, start: int) -> tuple[Lanes, Lanes]:
    """The two rows of ``values``, interpolated."""
    one = other = 0.0 * load(basis, 0)
    ones, others = values[0, start:], values[1, start:]
    for j in range(basis.shape[0]):
        one, other = one + load(basis, j) * ones[j], other + load(basis, j) * others[j]
    return one, other


@inlined
def _flush(sums: FloatArray, start: int, out: FloatArray) -> None:
    for b in range(out.size):
        out[b] += total(load(sums, start + b))
        store(sums, start + b, 0.0)


@inlined
def _piece(plane: Plane, node: Node, work: Scratch, owner: int, strip: int, c: int, ends: tuple[float, ...]) -> None:
    """One Gauss rule, on which row t lies in cell ``owner`` and the path in cell c of ``strip``."""
    lag0, d0, lag1, d1 = ends
    newest, k = plane.t.size - 2, plane.in_cell.nodes.size
    nodes = node.kernels.shape[1]
    points = load(GAUSS, 0)
    weight = load(GAUSS, 1) * (lag0 - lag1 if lag0 < abs(d0) else d1 - d0)
    d = d0 + (d1 - d0) * points
    b, e = (owner - plane.first[newest]) * k, (c - plane.first[strip]) * k
    dt = 0.0 * points + (node.past - plane.t[strip])
    cell_basis(plane, owner, lag0 + (lag1 - lag0) * points, node.past + d, 0.0 * points + node.dt, work.in_row)
    if d0 < 0:
        cell_basis(plane, c, 0.0 - d, node.past + d, dt, work.in_path)
        C, R = _combine(work.in_path, work.path_row, e)
    else:
        cell_basis(plane, c, d, 0.0 * points + node.past, dt + d, work.in_path)
        time_basis(plane, strip, dt + d, work.in_time)
        C, R = cell_values(plane, c, work.in_time, work.in_path)
    _add(work.row, SIGMA_C * nodes + b, work.in_row, weight * C)
    _add(work.row, (D_R if d0 < 0 else SIGMA_R) * nodes + b, work.in_row, weight * R)
    if strip == newest:
        Sigma, D = _combine(work.in_row, node.kernels, b)
        if d0 < 0:
            _add(work.before, e, work.in_path, weight * Sigma)
            _add(work.before, nodes + e, work.in_path, weight * D)
        else:
            s = work.in_time.shape[0]
            for j in range(k):
                _add(work.between, (e + j) * s, work.in_time, weight * Sigma * load(work.in_path, j))


@inlined
def _distance(node: Node, cuts: FloatArray, j: int) -> float:
    """d at a cut of the node's row, from the smaller and so more exact of the cut's coordinates."""
    return float(cuts[j, PAST] - node.past if cuts[j, PAST] < cuts[j, LAG] else node.lag - cuts[j, LAG])


@inlined
def _stretch(plane: Plane, node: Node, work: Scratch, j: int, strip: int, c: int, d: float, end: float) -> int:
    """Integrate from d to ``end`` within one cell of the path. j is the piece of row t, carried along and returned."""
    lag = node.lag - d
    while d < end:
        cut = _distance(node, work.cuts, j + 1) if j + 1 < node.pieces else np.inf
        if cut > d:
            next_lag, next_d = (work.cuts[j + 1, LAG], cut) if cut < end else (node.lag - end, end)
            _piece(plane, node, work, int(work.cuts[j, OWNER]), strip, c, (lag, d, next_lag, next_d))
            lag, d = next_lag, next_d
        j += cut <= d
    return j


@inlined
def _along_row(plane: Plane, node: Node, work: Scratch, strip: int, j: int) -> int:
    """The part of the path with s < t′."""
    k, dt = plane.in_cell.nodes.size, node.past - plane.t[strip]
    start, stop = plane.first[strip] * k, plane.first[strip + 1] * k
    time_basis(plane, strip, 0.0 * load(GAUSS, 0) + dt, work.in_time)
    for field in range(2):
        row = work.path_row[field]
        for b in range(stop - start):
            row[b] = 0.0
        for i in range(work.in_time.shape[0]):
            weight, values = work.in_time[i, 0], plane.F[field, i, start:stop]
            for b in range(values.size):
                row[b] += weight * values[b]
    cuts, d = work.path_cuts, -node.past
    for n in range(cut_row(plane, strip, dt, cuts)):
        end = cuts[n + 1, PAST] - node.past if cuts[n + 1, PAST] < cuts[n + 1, LAG] else -cuts[n + 1, LAG]
        j = _stretch(plane, node, work, j, strip, int(cuts[n, OWNER]), d, min(end, 0.0))
        d = max(d, end)
    return j


@inlined
def _up_column(plane: Plane, node: Node, work: Scratch, strip: int, j: int, least: float) -> int:
    """The part of the path with s − t′ > ``least`` that lies in one strip."""
    bottom = plane.t[strip] - node.past
    top = node.lag if strip == plane.t.size - 2 else plane.t[strip + 1] - node.past
    d, last = max(bottom, least), plane.first[strip + 1] - 1
    for c in range(plane.first[strip], last + 1):
        cell = plane.cells[c]
        pieces = cell.pieces if cell.speed < 1 else 1  # a column does not move across a cell that is fixed in t′
        for piece in range(1, pieces + 1):
            if piece == pieces and c == last:
                end = top
            else:
                lag, past, speed = edge(cell, piece) if piece < pieces else edge(plane.cells[c + 1], 0)
                crossing = (lag - speed * bottom) / (1 - speed) if speed < 1 else top if node.past >= past else d
                end = min(crossing, top)
            if end > d:
                j, d = _stretch(plane, node, work, j, strip, c, d, end), end
            if d >= top:
                return j
    return j


@kernel
def add_memory(
    plane: Plane, rows: Rows, kernels: FloatArray, newest: bool, start_beta: float, out: Memory, work: Scratch
) -> None:
    """Add the parts of the paths that lie in finished strips, or else those in the newest one.

    The former do not change while the strip is solved. The latter are added only for the nodes that ``out.between``
    has room for. ``start_beta`` is 1/T₀ for a start from equilibrium, which acts as a kernel at s = 0.
    """
    current, nodes, moving = plane.t.size - 2, kernels.shape[2], out.between.shape[1] - 1
    s, k = plane.in_time.nodes.size, plane.in_cell.nodes.size
    for i in range(s):
        pieces = cut_row(plane, current, rows.dt[i], work.cuts)
        for a in range(1 + (moving if newest else nodes)):
            node = Node(rows.dt[i], rows.lag[i, a], rows.past[i, a], pieces, kernels[i])
            home, j, least = strip_at(plane, node.past), 0, 0.0
            if not newest and i > 0 and a > moving:  # below the zone, nothing about this node depends on t
                for product in range(3):
                    for b in range(moving, nodes):
                        out.row[i, a, product, b] = out.row[0, a, product, b]
                least = rows.past[0, moving] - node.past
                home = strip_at(plane, rows.past[0, moving])
            elif (home == current) == newest:
                j = _along_row(plane, node, work, home, j)
                with_start = work.path_row[0, (plane.first[home + 1] - plane.first[home]) * k - 1]
                out.row[i, a, D_R, nodes - 1] += start_beta * with_start
            elif not newest:
                continue
            for strip in range(current if newest else home, current + newest):
                j = _up_column(plane, node, work, strip, j, least)
            for product in range(3):
                _flush(work.row, product * nodes, out.row[i, a, product])
            if newest:
                _flush(work.between, 0, out.between[i, a, : (a + k - 1) // k * k * s])
                if home == current:
                    _flush(work.before, 0, out.before[i, a, 0])
                    _flush(work.before, nodes, out.before[i, a, 1])
                    out.before[i, a, 0, nodes - 1] += start_beta * kernels[i, 1, nodes - 1]


@kernel
def integrate_overlap(
    plane: Plane, dt: FloatArray, z: FloatArray, work: Scratch, value: FloatArray, slope: FloatArray
) -> None:
    """Integrate the rows' basis polynomials φ against the overlap, given z = ln|m| as [strip, time node].

    value[i, b] gains ∫ φ_b(s) m(s)/m(t_i) ds, and slope[i, l, b] its derivative through m(s) by the newest z at node l.
    """
    current, k = plane.t.size - 2, plane.in_cell.nodes.size
    points, weights = load(GAUSS, 0), load(GAUSS, 1)
    cuts, ratio, nodes = work.cuts, np.empty((1, WIDTH)), value.shape[1]
    for i in range(dt.size):
        pieces = cut_row(plane, current, dt[i], cuts)
        j, strip, lag, past = 0, 0, cuts[0, LAG], 0.0
        while j < pieces:
            strip_ends = strip < current and plane.t[strip + 1] < cuts[j + 1, PAST]
            next_past = plane.t[strip + 1] if strip_ends else cuts[j + 1, PAST]
            next_lag = cuts[0, LAG] - next_past if strip_ends else cuts[j + 1, LAG]
            width, c = lag - next_lag if lag < past else next_past - past, int(cuts[j, OWNER])
            cell_basis(plane, c, lag - width * points, past + width * points, 0.0 * points + dt[i], work.in_row)
            time_basis(plane, strip, (past - plane.t[strip]) + width * points, work.in_time)
            store(ratio, 0, 0.0)
            for n in range(dt.size):
                store(ratio, 0, load(ratio, 0) + load(work.in_time, n) * (z[strip, n] - z[current, i]))
            for q in range(WIDTH):
                ratio[0, q] = np.exp(ratio[0, q])
            b, weight = (c - plane.first[current]) * k, width * weights * load(ratio, 0)
            _add(work.row, b, work.in_row, weight)
            for n in range(dt.size if strip == current else 0):
                _add(work.between, n * nodes + b, work.in_row, weight * load(work.in_time, n))
            lag, past, strip, j = next_lag, next_past, strip + strip_ends, j + (not strip_ends)
        _flush(work.row, 0, value[i])
        for n in range(dt.size):
            _flush(work.between, n * nodes, slope[i, n])
