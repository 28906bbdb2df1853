"""The Jacobian of the fields' equations, applied and relaxed piece by piece without forming its matrix.

A cell depends strongly on the cells nearer the diagonal and weakly on the others, so a Gauss-Seidel sweep away from
the diagonal nearly solves the system. In the zone it solves for a whole cell at once. In the past it takes one field at
eight nodes, and solves for each node by itself. Such a *piece* holds its entries as [field, time, node].
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theory.dmft.collocation.gauss import A_S, B_G, KERNEL_A, KERNEL_B, Singles
from theory.dmft.collocation.memory import SINGLE, Matrices
from theory.dmft.collocation.newton.clock import PAST, ZONE, Clock, combination, raise_nodes
from theory.dmft.collocation.plane import CAUSAL, SYMMETRIC
from theory.dmft.collocation.reading import filled
from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import borrowing, inlined, kernel
from theory.runtime.jit.lanes import WIDTH, Lanes, Place, at, read, read_as, total, width_of, write

WHOLE, FROM_ZERO = 2, 3  # the modes of a sweep, besides 0 and 1


class Jacobian(NamedTuple):
    """The derivatives of the residuals. In each array, what is differentiated comes before the semicolon."""

    memory: Matrices  # these and the next five are of the right-hand sides
    kernels: FloatArray  # [kernel; field, time, node]
    own: FloatArray  # [field; field, time, node] at the same point
    share: FloatArray  # [time, node] of S, by the integrals in the multiplier
    multiplier: FloatArray  # [field, time, node] those integrals, by the fields
    before: FloatArray  # and the part of that which comes through row t′
    time: FloatArray  # [zone or past, time; other time] by the same node of the other rows
    drift: FloatArray  # [time, node]: with the next, the term in ∂/∂lag
    across: FloatArray  # [inflow and then the nodes of a cell, node]
    F: FloatArray
    overlap: int  # the first of the zone's nodes that reaches into the past, as on a lattice


class Change(NamedTuple):
    """Of the fields, in each form in which a product reads it."""

    fields: FloatArray  # [field, time, node]
    kernels: FloatArray  # [kernel, time, node]
    by_time: Singles  # [time, field × node of the zone]
    by_cell: Singles  # [field, cell of the zone × time × node]
    multiplier: FloatArray  # [time]: of its integrals
    pairs: FloatArray  # [time, other time]: what the past gives to the zone, and later what the zone gives to the past
    residual: FloatArray  # of one piece
    correction: FloatArray


class Factors(NamedTuple):
    """Of the `blocks`."""

    zone: Singles  # LAPACK's LU factors of each transpose
    pivots: NDArray[np.int32]
    unit: float
    scales: Singles  # [cell]: by which G and its equation are multiplied there
    past: FloatArray  # the inverses, as [field, time, other time, node]


NO_FACTORS = Factors(
    np.empty((0, 0, 0), SINGLE), np.empty((0, 0), np.int32), 1.0, np.empty(0, SINGLE), np.empty((0, 0, 0, 0))
)


class Piece(NamedTuple):
    field: int
    first: int  # node
    stop: int
    known: int  # the change is 0 from this node on


def change_for(J: Jacobian) -> Change:
    times, _, zone = J.memory.up_column.shape
    size = 2 * times * max(len(J.across), WIDTH) + WIDTH
    by_time, by_cell = np.zeros((times, 2 * zone), SINGLE), np.zeros((2, zone * times), SINGLE)
    rest = np.zeros(times), np.zeros((times, times)), np.zeros(size), np.zeros(size)
    return Change(np.zeros(J.F.shape), np.zeros(J.F.shape), by_time, by_cell, *rest)


@inlined
def _dot(a: Place, b: Place, count: int) -> Lanes:
    """Its total is the dot product."""
    width = width_of(b)
    one, other, n = read(b, 0, 0), read(b, 0, 0), 0
    while n + 2 * width <= count:
        one = one + read_as(a, n, n + width, b) * read(b, n, n + width)
        other = other + read_as(a, n + width, n + 2 * width, b) * read(b, n + width, n + 2 * width)
        n += 2 * width
    while n < count:
        one = one + read_as(a, n, count, b) * read(b, n, count)
        n += width
    return one + other


@inlined
def _solve_cell(factors: Factors, cell: int, residual: FloatArray, x: FloatArray) -> None:
    """Two rows at a time, since each must wait for the last. In singles, the noise of S would swamp a small G."""
    lu, pivots, size, y = factors.zone, at(factors.pivots, cell, 0), factors.zone.shape[1], at(x, 0)
    scale = at(factors.scales, cell)[0]
    for row in range(0, size, 2):
        one, other, given = at(lu, cell, row, 0), at(lu, cell, row + 1, 0), at(residual, row)
        share = (scale if 2 * row >= size else 1.0) / factors.unit
        rest, next_rest = total(_dot(one, y, row)), total(_dot(other, y, row))
        y[row] = value = (given[0] * share - rest) / one[row]
        y[row + 1] = (given[1] * share - next_rest - other[row] * value) / other[row + 1]
    for row in range(size - 2, -1, -2):
        after, count = at(x, row + 2), size - row - 2
        rest = total(_dot(at(lu, cell, row, row + 2), after, count))
        y[row + 1] -= total(_dot(at(lu, cell, row + 1, row + 2), after, count))
        y[row] -= rest + at(lu, cell, row, row + 1)[0] * y[row + 1]
    for row in range(size - 1, -1, -1):
        y[row], y[pivots[row]] = y[pivots[row]], y[row]
    for row in range(size // 2, size):
        y[row] /= scale


@inlined
def _solve_nodes(inverses: FloatArray, piece: Piece, zone: int, residual: FloatArray, x: FloatArray) -> None:
    times, count = inverses.shape[1], piece.stop - piece.first
    for time in range(times):
        value = filled(0.0)
        for other in range(times):
            weight = read(at(inverses, piece.field, time, other, piece.first - zone), 0, count)
            value = value + weight * read(at(residual, (piece.field * times + other) * count), 0, count)
        write(at(x, (piece.field * times + time) * count), 0, WIDTH, value)


@inlined
def _spread(J: Jacobian, change: Change, first: int, stop: int) -> None:
    """From the fields in one cell of the zone or at nodes of the past, the other forms of the change there."""
    times, _, zone = J.memory.up_column.shape
    for time in range(times):
        S, G = at(change.fields, SYMMETRIC, time, 0), at(change.fields, CAUSAL, time, 0)
        for n in range(2):
            by_S, by_G = at(J.kernels, n, SYMMETRIC, time, 0), at(J.kernels, n, CAUSAL, time, 0)
            for node in range(first, stop, WIDTH):
                value = read(by_S, node, stop) * read(S, node, stop) + read(by_G, node, stop) * read(G, node, stop)
                write(at(change.kernels, n, time, 0), node, stop, value)
                if first < zone:
                    value = read(G if n else S, node, stop)
                    write(at(change.by_time, time, n * zone), node, stop, value)
                    write(at(change.by_cell, n, first * (times - 1) + time * (stop - first)), node, stop, value)


@inlined
def _rows_at_once(J: Jacobian, change: Change, piece: Piece) -> None:
    """What is the same for all nodes of a row: ``change.multiplier`` and, as the piece begins a part, ``pairs``."""
    diagonal, (times, _, zone) = J.memory.diagonal, J.memory.up_column.shape
    for time in range(times):
        value = filled(0.0)
        for field in range(2):
            value += _dot(at(J.multiplier, field, time, 0), at(change.fields, field, time, 0), piece.known)
        change.multiplier[time] = total(value)
        for other in range(times if piece.first == 0 or piece.first == zone else 0):
            if piece.first:
                value = _dot(at(J.memory.up_column, time, other, 0), at(change.kernels, KERNEL_A, time, 0), zone)
            else:
                value = filled(0.0)
                for n in range(2):
                    by_kernel = at(diagonal.row, B_G if n else A_S, other, 0, zone)
                    value += _dot(by_kernel, at(change.kernels, n, time, zone), piece.known - zone)
                    value += _dot(at(J.before, n, time, zone), at(change.fields, n, other, zone), piece.known - zone)
            change.pairs[time, other] = total(value)


@inlined
def _local_terms(J: Jacobian, rhs: FloatArray, change: Change, piece: Piece, time: int, node: int) -> Lanes:
    """rhs − J x at eight nodes, but for most of the integrals.

    In the equation of S the multiplier stands for its own integrals. Those nearly cancel the others next to the
    diagonal, and the sweep converges only if it sees that.
    """
    (field, first, stop, _), (times, _, zone), x = piece, J.memory.up_column.shape, change.fields
    value, pairs = read(at(rhs, field, time, 0), node, stop), at(change.pairs, time, 0)
    for other in range(2):
        value += read(at(J.own, field, other, time, 0), node, stop) * read(at(x, other, time, 0), node, stop)
    if field == SYMMETRIC:
        value += read(at(J.share, time, 0), node, stop) * at(change.multiplier, time)[0]
    in_time = at(J.time, ZONE if first < zone else PAST, time, 0)
    for other in range(times):
        value -= read(at(x, field, other, 0), node, stop) * in_time[other]
        if first >= zone:
            value += read(at(J.F, field, other, 0), node, stop) * pairs[other]
        elif field == SYMMETRIC:
            value += read(at(J.memory.past_basis, time, other, 0), node, stop) * pairs[other]
    if first < zone:
        slope, row = filled(0.0), at(x, field, time, first - 1)
        for other in range(0 if first else 1, stop - first + 1):  # the first inflow is the diagonal, and no unknown
            slope += read(at(J.across, other, 0), node - first, stop - first) * row[other]
        value -= read(at(J.drift, time, 0), node, stop) * slope
    return value


@inlined
def _through_fields(M: Matrices, change: Change, piece: Piece, time: int, node: int) -> float:
    """The change of the integrals at a node of the zone, through the fields in the zone."""
    times, _, zone = M.up_column.shape
    basis, before = at(M.past_basis, time, 0, node), at(M.zone.before, time, node, 0)
    value = _dot(at(M.zone.between, time, node, 0), at(change.by_cell, piece.field, 0), piece.stop * times)
    if piece.field == SYMMETRIC and basis[0]:
        for other in range(times):
            value += _dot(before, at(change.by_time, other, 0), 2 * zone) * basis[other * zone]
    return total(value) * M.unit


@inlined
def _through_kernels(J: Jacobian, change: Change, piece: Piece, time: int, node: int) -> float:
    """The same at any node, through the kernels. A path with s > t′ ends in the node's own cell."""
    M, (field, _, _, known), zone, per_cell = J.memory, piece, J.memory.up_column.shape[2], J.across.shape[1]
    start, value = node - node % per_cell, filled(0.0)
    if node < zone:
        row, when, point, first = M.zone.row, time, node, 0
        if at(M.past_basis, time, 0, node)[0] and zone < known:  # `pairs` has the rest
            known = zone
    else:
        row, when, point, first = M.past_by_past, 0, node - zone, zone
        value = _dot(at(M.past_by_zone, field, time, point, 0), at(change.kernels, KERNEL_A, time, 0), zone)
    if field == SYMMETRIC:
        value += _dot(
            at(row, B_G, when, point, start - first), at(change.kernels, KERNEL_B, time, start), known - start
        )
    elif start + per_cell < known and not J.overlap <= node < zone:
        known = start + per_cell
    value += _dot(at(row, field, when, point, 0), at(change.kernels, KERNEL_A, time, first), known - first)
    return total(value)


@inlined
def _refresh(J: Jacobian, change: Change, clock: Clock | None, first: int, stop: int) -> None:
    if clock is not None:
        for field in range(2):
            raise_nodes(clock, field, first, stop, change.fields)
    _spread(J, change, first, stop)


@inlined
def _residual(J: Jacobian, rhs: FloatArray, change: Change, clock: Clock | None, piece: Piece, time: int) -> Place:
    """That of one field of a piece, at one time."""
    (field, first, stop, _), (times, _, zone) = piece, J.memory.up_column.shape
    residual = at(change.residual, (field * times + time) * (stop - first))
    for node in range(first, stop, WIDTH):
        value = _local_terms(J, rhs, change, piece, time, node)
        if clock is not None:
            value -= combination(clock.left, clock.powers, field, time, node, stop)
        write(residual, node - first, node - first + WIDTH, value)
    for node in range(first, stop):
        residual[node - first] += _through_kernels(J, change, piece, time, node)
        if first < zone:
            residual[node - first] += _through_fields(J.memory, change, piece, time, node)
    return residual


@inlined
def _correct(factors: Factors, change: Change, clock: Clock | None, piece: Piece, zone: int) -> None:
    times, count = change.fields.shape[1], piece.stop - piece.first
    if piece.first < zone:
        _solve_cell(factors, piece.first // count, change.residual, change.correction)
    else:
        _solve_nodes(factors.past, piece, zone, change.residual, change.correction)
    for field in range(0 if piece.first < zone else piece.field, piece.field + 1):
        for time in range(times):
            x = at(change.fields, field, time, 0) if clock is None else at(clock.powers, 0, field, time + 1, 0)
            for node in range(piece.first, piece.stop, WIDTH):
                correction = read(at(change.correction, (field * times + time) * count), node - piece.first, count)
                write(x, node, piece.stop, read(x, node, piece.stop) + correction)


@kernel
@borrowing
def sweep(J: Jacobian, factors: Factors, rhs: FloatArray, change: Change, mode: int, clock: Clock | None) -> None:
    """One pass over ``change.fields``, in place; it costs less if they start as zero. In the modes 0 and 1 ``rhs``
    becomes the residual instead, at every other time. With a clock the unknown is its U, of which J sees a mixture."""
    (times, _, zone), nodes, per_cell = J.memory.up_column.shape, rhs.shape[2], J.across.shape[1]
    for first in range(0, zone + 1, per_cell):
        _refresh(J, change, clock, first, first + per_cell if first < zone else nodes)
    first = 0
    while first < nodes:
        stop = first + per_cell if first < zone else min(first + WIDTH, nodes)
        if clock is not None and 0 < first < zone:  # its inflow has changed
            _refresh(J, change, clock, first, stop)
        for field in range(2):
            piece = Piece(field, first, stop, stop if mode == FROM_ZERO else nodes)
            if field == SYMMETRIC and first <= zone:
                _rows_at_once(J, change, piece)
            for time in range(0, times) if mode >= WHOLE else range(mode, times, 2):
                residual = _residual(J, rhs, change, clock, piece, time)
                for node in range(0, stop - first if mode < WHOLE else 0, WIDTH):
                    write(at(rhs, field, time, first), node, stop - first, read(residual, node, stop - first))
            if mode >= WHOLE and (field == CAUSAL or first >= zone):
                _correct(factors, change, clock, piece, zone)
                _refresh(J, change, clock, first, stop)
        first = stop
