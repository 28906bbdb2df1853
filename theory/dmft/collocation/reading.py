"""Reading the fields of a `plane`: finding a point's cell, the bases there, and the pieces of a row."""

import numpy as np

from theory.dmft.collocation.plane import (
    CAUSAL,
    FIXED_PAST,
    HAIR,
    SYMMETRIC,
    Cells,
    Plane,
    inlined_coordinate,
    inlined_fraction,
)
from theory.dmft.collocation.radau import lagrange
from theory.dmft.collocation.sums import GAUSS, POINTS, quadrature
from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import borrowing, inlined, kernel
from theory.runtime.jit.lanes import WIDTH, Lanes, at, load, read, store, total, write

type Bases = tuple[FloatArray, FloatArray, FloatArray]  # room for those in time and in a cell, and more room
LAG, PAST, OWNER = 0, 1, 2  # the columns of a table of cuts


@inlined
def filled(value: float) -> Lanes:
    """One number in every lane."""
    return 0.0 * load(GAUSS, POINTS) + value


@inlined
def strip_at(plane: Plane, t: float) -> int:
    low, high = 0, plane.t.size - 2
    while low < high:
        middle = (low + high) // 2
        if t <= plane.t[middle + 1]:
            high = middle
        else:
            low = middle + 1
    return low


@inlined
def past_cell_at(cells: Cells, low: int, high: int, past: float) -> int:
    """Among the cells from ``low`` to ``high``, which are fixed in t′."""
    while low < high:
        middle = (low + high) // 2
        if past >= cells[middle + 1].past:
            high = middle
        else:
            low = middle + 1
    return low


@inlined
def cell_at(plane: Plane, strip: int, dt: float, lag: float, past: float) -> int:
    cell, last = plane.first[strip], plane.first[strip + 1] - 1
    while cell < last and plane.cells[cell + 1].speed < FIXED_PAST:
        if lag <= plane.cells[cell + 1].lag + plane.cells[cell + 1].speed * dt:
            return int(cell)
        cell += 1
    return past_cell_at(plane.cells, cell, last, past)


@inlined
def edge(plane: Plane, cell: int, piece: int) -> tuple[float, float, float]:
    """Lag, past time and speed, at the start of the strip, of the line that has ``piece`` pieces of a cell inside."""
    shape = plane.cells[cell]
    if shape.bundle:
        past = plane.leaves[shape.leaf + piece].past
        return shape.lag + (shape.past - past), past, FIXED_PAST
    y = inlined_fraction(shape.bend, piece / shape.pieces)
    depth = np.rint(y * shape.width) if plane.grain else y * shape.width
    return shape.lag + depth, shape.past - depth, shape.speed + y * shape.spread


@inlined
def leaf_at(plane: Plane, cell: int, past: float) -> int:
    """0 for a plain cell."""
    shape = plane.cells[cell]
    return past_cell_at(plane.leaves, shape.leaf, shape.leaf + shape.pieces - 1, past) if shape.bundle else 0


@inlined
def cell_basis(
    plane: Plane, cell: int, leaf: int, lag: Lanes, past: Lanes, dt: Lanes, out: FloatArray, room: FloatArray
) -> None:
    """The basis of a cell, at points within it, and within one leaf if it is a bundle."""
    bundle = plane.cells[cell].bundle
    shape = plane.leaves[leaf] if bundle else plane.cells[cell]
    depth = shape.past - past if shape.speed == FIXED_PAST else lag - shape.lag - shape.speed * dt
    width = shape.width + shape.spread * dt + HAIR
    lagrange(
        plane.cell_rules, cell * plane.grain, inlined_coordinate(shape.bend, depth, width), room if bundle else out
    )
    for node in range(0, out.shape[0] if bundle else 0, 2):
        one = other = filled(0.0)
        for leaf_node in range(out.shape[0]):
            values = at(plane.leaf_bases, leaf, leaf_node, node)
            one, other = one + load(room, leaf_node) * values[0], other + load(room, leaf_node) * values[1]
        store(out, node, one)
        store(out, node + 1, other)


@inlined
def time_basis(plane: Plane, strip: int, dt: Lanes, out: FloatArray) -> None:
    lagrange(plane.time_rules, strip * plane.grain, dt * (1 / (plane.t[strip + 1] - plane.t[strip])), out)


@inlined
def row_values(plane: Plane, cell: int, in_cell: FloatArray, out: FloatArray) -> None:
    """out [time node × field] becomes the fields on each row of a cell, given its basis."""
    per_cell, times = in_cell.shape[0], plane.F.shape[1]
    for time in range(0, times, 2):  # two at once keep the processor busy
        later, first = time + 1 if time + 1 < times else time, cell * per_cell
        S_now, G_now = at(plane.F, SYMMETRIC, time, first), at(plane.F, CAUSAL, time, first)
        S_later, G_later = at(plane.F, SYMMETRIC, later, first), at(plane.F, CAUSAL, later, first)
        S = G = next_S = next_G = filled(0.0)
        for node in range(per_cell):
            weight = load(in_cell, node)
            S, G = S + weight * S_now[node], G + weight * G_now[node]
            next_S, next_G = next_S + weight * S_later[node], next_G + weight * G_later[node]
        store(out, 2 * time, S)
        store(out, 2 * time + 1, G)
        store(out, 2 * later, next_S)
        store(out, 2 * later + 1, next_G)


@inlined
def between_rows(in_time: FloatArray, rows: FloatArray) -> tuple[Lanes, Lanes]:
    """S and G, from those values and the basis in time."""
    S = G = filled(0.0)
    for time in range(in_time.shape[0]):
        S, G = S + load(in_time, time) * load(rows, 2 * time), G + load(in_time, time) * load(rows, 2 * time + 1)
    return S, G


@inlined
def cut_row(plane: Plane, strip: int, dt: float, inner: int, outer: int, cuts: FloatArray) -> int:
    """Cut a row's cells from ``inner`` up to ``outer`` into pieces, by rising t′, and count them. Piece n runs from
    cuts[n] to cuts[n + 1]. If the row has a cell ``outer``, it must be fixed in t′.

    Where the cells of a lattice overlap, those fixed in t′ serve. All integrals over a row must read it alike,
    since they nearly cancel.
    """
    count, cuts[0, LAG], cuts[0, PAST] = 0, plane.t[strip] + dt, 0.0
    if outer < plane.first[strip + 1]:
        cuts[0, LAG], cuts[0, PAST] = plane.cells[outer].lag + dt, plane.cells[outer].past
    for cell in range(outer - 1, inner - 1, -1):
        for piece in range(plane.cells[cell].pieces - 1, -1, -1):
            lag, past, speed = edge(plane, cell, piece)
            lag, past = lag + speed * dt, past + (1 - speed) * dt
            if lag < cuts[count, LAG] or not plane.grain:
                cuts[count, OWNER] = cell
                count += 1
                cuts[count, LAG], cuts[count, PAST] = lag, past
    return count


def bases_for(plane: Plane) -> Bases:
    times, per_cell = plane.in_time.nodes.size, plane.in_cell.nodes.size
    return np.empty((times, WIDTH)), np.empty((per_cell, WIDTH)), np.empty((per_cell + 2 * times, WIDTH))


def table_of_cuts(plane: Plane) -> FloatArray:
    """Room for the cuts of any row."""
    return np.empty((np.add.reduceat(plane.cells["pieces"], plane.first[:-1]).max() + 1, 3))


@kernel
@borrowing
def evaluate(plane: Plane, t: FloatArray, lag: FloatArray, past: FloatArray, out: FloatArray, bases: Bases) -> None:
    """out[field, point] becomes the fields at the given points. Neighbours in one cell share the lanes."""
    first = strip = cell = leaf = 0
    in_time, in_cell, room = bases
    for point in range(t.size + 1):
        next_strip = next_cell = next_leaf = -1
        if point < t.size:
            next_strip = strip_at(plane, t[point])
            next_cell = cell_at(plane, next_strip, t[point] - plane.t[next_strip], lag[point], past[point])
            next_leaf = leaf_at(plane, next_cell, past[point])
        if point > first and (next_cell != cell or next_leaf != leaf or point == first + WIDTH):
            dt = read(at(t, 0), first, point) - plane.t[strip]
            time_basis(plane, strip, dt, in_time)
            lags, pasts = read(at(lag, 0), first, point), read(at(past, 0), first, point)
            cell_basis(plane, cell, leaf, lags, pasts, dt, in_cell, room)
            row_values(plane, cell, in_cell, room)
            S, G = between_rows(in_time, room)
            write(at(out, SYMMETRIC, 0), first, point, S)
            write(at(out, CAUSAL, 0), first, point, G)
            first = point
        strip, cell, leaf = next_strip, next_cell, next_leaf


@kernel
@borrowing
def _integrate_causal(
    plane: Plane, t: FloatArray, lag: FloatArray, out: FloatArray, cuts: FloatArray, bases: Bases
) -> None:
    """out becomes ∫ G(t, t − τ) dτ from 0 to each lag."""
    in_time, in_cell, room = bases
    for point in range(t.size):
        strip = strip_at(plane, t[point])
        dt = t[point] - plane.t[strip]
        time_basis(plane, strip, filled(dt), in_time)
        out[point] = 0.0
        for piece in range(cut_row(plane, strip, dt, plane.first[strip], plane.first[strip + 1], cuts)):
            near_lag, near_past = cuts[piece + 1, LAG], cuts[piece + 1, PAST]
            width = min(cuts[piece, LAG], lag[point]) - near_lag
            if width > 0:
                points, weights = quadrature(plane.grain, width)
                cell, depth = int(cuts[piece, OWNER]), width * points + plane.grain
                leaf = leaf_at(plane, cell, cuts[piece, PAST])
                cell_basis(plane, cell, leaf, near_lag + depth, near_past - depth, filled(dt), in_cell, room)
                row_values(plane, cell, in_cell, room)
                _, G = between_rows(in_time, room)
                out[point] += total(weights * G)


def values_at(plane: Plane, t: FloatArray | float, lag: FloatArray, past: FloatArray) -> FloatArray:
    """The fields, along a new first axis."""
    out = np.empty((2, lag.size))
    evaluate(plane.for_kernels(), np.full(lag.shape, t).ravel(), lag.flatten(), past.flatten(), out, bases_for(plane))
    return out.reshape(2, *lag.shape)


def causal_integrals(plane: Plane, t: FloatArray, lag: FloatArray) -> FloatArray:
    """∫ G(t, t − τ) dτ from 0 to each lag."""
    out = np.empty(lag.size)
    _integrate_causal(plane.for_kernels(), t.flatten(), lag.flatten(), out, table_of_cuts(plane), bases_for(plane))
    return out.reshape(lag.shape)
