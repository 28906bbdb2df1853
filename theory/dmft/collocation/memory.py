"""The memory integrals of the newest strip, as matrices.

At a node (t, t′) the integrals multiply row t of the kernels by a field on a bent *path*: along row t′ while s < t′,
then up the column at t′ while t′ < s < t. The path is cut wherever either factor changes cell, so each Gauss rule sees
one product of polynomials. A point of the path is known by its *offset* s − t′ and by its lag t − s.

On a lattice the point s stands for the stretch from s to s + 1, and its own row is the one at the time s + 1.
"""

from typing import NamedTuple

import numpy as np

from theory.dmft.collocation.plane import (
    FIXED_PAST,
    LAG,
    OWNER,
    PAST,
    Plane,
    cell_basis,
    cell_values,
    cut_row,
    edge,
    filled,
    strip_at,
    table_of_cuts,
    time_basis,
)
from theory.dmft.collocation.sums import quadrature, rule_end
from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import inlined, kernel
from theory.runtime.jit.lanes import WIDTH, Lanes, load, store, table, total

A_S, B_G, A_G = range(PRODUCTS := 3)  # the products of a kernel and a field under the integrals
DIAGONAL = 0  # the place of t′ = t in a row; the row's nodes follow it


class Rows(NamedTuple):
    """The points of the newest strip, as [time node, place in the row]."""

    dt: FloatArray  # [time node]
    lag: FloatArray
    past: FloatArray


class Memory(NamedTuple):
    """Derivatives of the integrals, [time node, place, ...]. As they are bilinear, ``row`` gives their value too."""

    row: FloatArray  # [..., product, node]: by the kernel at a node of row t
    before: FloatArray  # [..., field, node]: of the integral over s < t′, by the field at a node of row t′
    between: FloatArray  # [..., node × time node]: of the integral over s > t′, by the field at a node of the strip


class Scratch(NamedTuple):
    """Work space. The last three hold the sums for a Memory, eight lanes to an entry, until they are flushed."""

    cuts: FloatArray  # of row t
    path_cuts: FloatArray  # of row t′
    path_row: FloatArray  # the fields on row t′
    kernels: FloatArray  # A and B on row t
    in_time: FloatArray  # Lagrange polynomials at the points of one Gauss rule: in time on the path,
    in_row: FloatArray  # in the cell of row t,
    in_path: FloatArray  # and in the cell of the path
    row: FloatArray
    before: FloatArray
    between: FloatArray


def scratch_for(plane: Plane) -> Scratch:
    times, per_cell = plane.in_time.nodes.size, plane.in_cell.nodes.size
    nodes, longest, cuts = plane.last_cells.size * per_cell, np.diff(plane.first).max() * per_cell, table_of_cuts(plane)
    tables = (table(rows) for rows in (times, per_cell, per_cell, PRODUCTS * nodes, 2 * nodes, times * nodes))
    return Scratch(cuts, cuts.copy(), np.empty((2, longest)), np.zeros((2, nodes)), *tables)


class Target(NamedTuple):
    """The point (t, t′) whose integrals are being taken."""

    dt: float
    lag: float
    past: float
    pieces: int  # of its row, whose cuts are in the scratch


class Span(NamedTuple):
    """A part of the path, on which row t lies in one cell and the path in one cell of one strip."""

    row_cell: int
    strip: int
    cell: int
    lag: float
    offset: float
    end_lag: float
    end_offset: float


@inlined
def _add(sums: FloatArray, start: int, basis: FloatArray, weight: Lanes) -> None:
    for node in range(basis.shape[0]):
        store(sums, start + node, load(sums, start + node) + load(basis, node) * weight)


@inlined
def _interpolate(basis: FloatArray, values: FloatArray, start: int) -> tuple[Lanes, Lanes]:
    """Both rows of ``values``, in the cell whose first node is ``start``."""
    one = other = filled(0.0)
    ones, others = values[0, start:], values[1, start:]
    for node in range(basis.shape[0]):
        one, other = one + load(basis, node) * ones[node], other + load(basis, node) * others[node]
    return one, other


@inlined
def _flush(sums: FloatArray, start: int, out: FloatArray) -> None:
    for entry in range(out.size):
        out[entry] += total(load(sums, start + entry))
        store(sums, start + entry, 0.0)


@inlined
def _flush_rows(sums: FloatArray, out: FloatArray) -> None:
    for row in range(out.shape[0]):
        _flush(sums, row * out.shape[1], out[row])


@inlined
def _gauss_rule(plane: Plane, target: Target, work: Scratch, span: Span) -> None:
    """Add one span's share to the derivatives by the kernels and, in the newest strip, to those by the fields."""
    newest, per_cell, nodes = plane.t.size - 2, plane.in_cell.nodes.size, work.kernels.shape[1]
    on_row, on_path = (span.row_cell - plane.first[newest]) * per_cell, (span.cell - plane.first[span.strip]) * per_cell
    # The smaller coordinate is the more exact.
    length = span.lag - span.end_lag if span.lag < abs(span.offset) else span.end_offset - span.offset
    (points, weight), grain = quadrature(plane.grain, length), float(plane.grain)
    lag, offset = span.lag + (span.end_lag - span.lag) * points, span.offset + (span.end_offset - span.offset) * points
    path_dt, before_corner = filled(target.past + grain - plane.t[span.strip]), span.offset < 0

    cell_basis(plane, span.row_cell, lag, target.past + offset, filled(target.dt), work.in_row)
    if before_corner:
        cell_basis(plane, span.cell, grain - offset, target.past + offset, path_dt, work.in_path)
        S, G = _interpolate(work.in_path, work.path_row, on_path)
        _add(work.row, B_G * nodes + on_row, work.in_row, weight * G)
    else:
        cell_basis(plane, span.cell, offset + grain, filled(target.past), path_dt + offset, work.in_path)
        time_basis(plane, span.strip, path_dt + offset, work.in_time)
        S, G = cell_values(plane, span.cell, work.in_time, work.in_path)
        _add(work.row, A_G * nodes + on_row, work.in_row, weight * G)
    _add(work.row, A_S * nodes + on_row, work.in_row, weight * S)

    if span.strip == newest:
        A, B = _interpolate(work.in_row, work.kernels, on_row)
        if before_corner:
            _add(work.before, on_path, work.in_path, weight * A)
            _add(work.before, nodes + on_path, work.in_path, weight * B)
        else:
            times = work.in_time.shape[0]
            for node in range(per_cell):
                _add(work.between, (on_path + node) * times, work.in_time, weight * A * load(work.in_path, node))


@inlined
def _offset_at(target: Target, cuts: FloatArray, cut: int) -> float:
    """Of a cut of row t, from the smaller and so more exact of its coordinates."""
    if cuts[cut, PAST] < cuts[cut, LAG]:
        return float(cuts[cut, PAST] - target.past)
    return float(target.lag - cuts[cut, LAG])


@inlined
def _within_cell(
    plane: Plane, target: Target, work: Scratch, piece: int, strip: int, cell: int, offset: float, end: float
) -> int:
    """Integrate up to the offset ``end``, within one cell of the path. Returns the piece of row t that it reaches."""
    lag = target.lag - offset
    while offset < end:
        cut = _offset_at(target, work.cuts, piece + 1) if piece + 1 < target.pieces else np.inf
        if cut > offset:
            stop = rule_end(plane.grain, offset, end)
            if cut < stop:
                next_lag, next_offset = work.cuts[piece + 1, LAG], cut
            else:
                next_lag, next_offset = target.lag - stop, stop
            span = Span(int(work.cuts[piece, OWNER]), strip, cell, lag, offset, next_lag, next_offset)
            _gauss_rule(plane, target, work, span)
            lag, offset = next_lag, next_offset
        if cut <= offset:
            piece += 1
    return piece


@inlined
def _interpolate_row(plane: Plane, strip: int, dt: float, work: Scratch) -> None:
    """``path_row`` becomes the fields at the nodes of a row."""
    per_cell = plane.in_cell.nodes.size
    start, stop = plane.first[strip] * per_cell, plane.first[strip + 1] * per_cell
    time_basis(plane, strip, filled(dt), work.in_time)
    for field in range(2):
        row = work.path_row[field]
        for node in range(stop - start):
            row[node] = 0.0
        for time in range(work.in_time.shape[0]):
            weight, values = work.in_time[time, 0], plane.F[field, time, start:stop]
            for node in range(values.size):
                row[node] += weight * values[node]


@inlined
def _along_row(plane: Plane, target: Target, work: Scratch, strip: int) -> int:
    """The part of the path with s < t′. Returns the piece of row t that it reaches."""
    dt, cuts = target.past + plane.grain - plane.t[strip], work.path_cuts
    _interpolate_row(plane, strip, dt, work)
    piece, offset = 0, -target.past
    for part in range(cut_row(plane, strip, dt, cuts)):
        lag, past = cuts[part + 1, LAG], cuts[part + 1, PAST]
        end = past - target.past if past < lag else plane.grain - lag
        piece = _within_cell(plane, target, work, piece, strip, int(cuts[part, OWNER]), offset, min(end, 0.0))
        offset = max(offset, end)
    return piece


@inlined
def _crossing(target: Target, line: tuple[float, float, float], bottom: float) -> float:
    """The offset at which the column crosses an `edge`, in a strip that starts at the offset ``bottom``."""
    lag, past, speed = line
    if speed < FIXED_PAST:
        return (lag - speed * bottom) / (1 - speed)
    return np.inf if target.past >= past else -np.inf


@inlined
def _up_column(plane: Plane, target: Target, work: Scratch, strip: int, piece: int, least: float) -> int:
    """The part of the path that lies in one strip, from the offset ``least`` on. Returns the piece that it reaches."""
    bottom = plane.t[strip] - target.past
    top = target.lag if strip == plane.t.size - 2 else plane.t[strip + 1] - target.past
    offset, last = max(bottom, least), plane.first[strip + 1] - 1
    for cell in range(plane.first[strip], last + 1):
        shape = plane.cells[cell]
        parts = 1 if shape.speed == FIXED_PAST else shape.pieces  # a column does not move across such a cell
        for part in range(1, parts + 1):
            if part < parts or (plane.grain and shape.speed < FIXED_PAST):
                end = min(_crossing(target, edge(plane, cell, part), bottom), top)
            elif cell < last:
                end = min(_crossing(target, edge(plane, cell + 1, 0), bottom), top)
            else:
                end = top
            if end > offset:
                piece, offset = _within_cell(plane, target, work, piece, strip, cell, offset, end), end
            if offset >= top:
                return piece
    return piece


@inlined
def _copy_from(first: int, source: FloatArray, out: FloatArray) -> None:
    for product in range(PRODUCTS):
        for node in range(first, out.shape[1]):
            out[product, node] = source[product, node]


@kernel
def add_finished_strips(plane: Plane, rows: Rows, zone: int, out: FloatArray, work: Scratch) -> None:
    """Add to `Memory.row` the parts of the paths that lie in finished strips. The first ``zone`` nodes move in t′."""
    newest = plane.t.size - 2
    zone_start = plane.cells[min(plane.first[newest] + zone // plane.in_cell.nodes.size, plane.cells.size - 1)].past
    for time in range(rows.dt.size):
        pieces = cut_row(plane, newest, rows.dt[time], work.cuts)
        for place in range(rows.lag.shape[1]):
            target = Target(rows.dt[time], rows.lag[time, place], rows.past[time, place], pieces)
            home = strip_at(plane, target.past + plane.grain)
            if home == newest:
                continue
            if time > 0 and place > zone:  # below the zone, nothing about this point depends on t
                _copy_from(zone, out[0, place], out[time, place])
                first, piece, least = strip_at(plane, zone_start), 0, zone_start - target.past
            else:
                first, piece, least = home, _along_row(plane, target, work, home), 0.0
            for strip in range(first, newest):
                piece = _up_column(plane, target, work, strip, piece, least)
            _flush_rows(work.row, out[time, place])


@kernel
def add_newest_strip(plane: Plane, rows: Rows, kernels: FloatArray, out: Memory, work: Scratch) -> None:
    """Add the parts of the paths that lie in the newest strip, for as many places as ``out`` has room for."""
    newest, times, per_cell = plane.t.size - 2, rows.dt.size, plane.in_cell.nodes.size
    for time in range(times):
        pieces = cut_row(plane, newest, rows.dt[time], work.cuts)
        for node in range(work.kernels.shape[1]):
            work.kernels[0, node], work.kernels[1, node] = kernels[0, time, node], kernels[1, time, node]
        for place in range(out.row.shape[1]):
            target, piece = Target(rows.dt[time], rows.lag[time, place], rows.past[time, place], pieces), 0
            if strip_at(plane, target.past + plane.grain) == newest:
                piece = _along_row(plane, target, work, newest)
                _flush_rows(work.before, out.before[time, place])
            _up_column(plane, target, work, newest, piece, 0.0)
            cells_crossed = (place + per_cell - 1) // per_cell
            _flush(work.between, 0, out.between[time, place, : cells_crossed * per_cell * times])
            _flush_rows(work.row, out.row[time, place])


@inlined
def _in_time(series: FloatArray, less: float, in_time: FloatArray) -> Lanes:
    value = filled(0.0)
    for time in range(series.size):
        value = value + load(in_time, time) * (series[time] - less)
    return value


@inlined
def _exp(x: Lanes, room: FloatArray) -> Lanes:
    store(room, 0, x)
    for lane in range(WIDTH):
        room[0, lane] = np.exp(room[0, lane])
    return load(room, 0)


@kernel
def integrate_amplitude(
    plane: Plane, dt: FloatArray, z: FloatArray, a: FloatArray, work: Scratch, value: FloatArray, slope: FloatArray
) -> None:
    """Integrate each basis polynomial φ of each new row against a(s) exp[z(s) − z(t)]. Both are [strip, time node].

    value[time, node] gains the integral, and slope[time, other time, node] its derivative by the newest a. Where
    a = 1, that is also the derivative through z(s) by the newest z.
    """
    newest, per_cell, nodes = plane.t.size - 2, plane.in_cell.nodes.size, value.shape[1]
    cuts, room = work.cuts, np.empty((1, WIDTH))
    for time in range(dt.size):
        pieces = cut_row(plane, newest, dt[time], cuts)
        piece, strip, lag, past = 0, 0, cuts[0, LAG], 0.0
        while piece < pieces:
            stop = rule_end(plane.grain, past, plane.t[strip + 1])
            stops_first = (strip < newest or plane.grain) and stop < cuts[piece + 1, PAST]
            if stops_first:
                next_lag, next_past = cuts[0, LAG] - stop, stop
            else:
                next_lag, next_past = cuts[piece + 1, LAG], cuts[piece + 1, PAST]
            cell, length = int(cuts[piece, OWNER]), lag - next_lag if lag < past else next_past - past
            if length > 0:
                (points, weight), on_row = quadrature(plane.grain, length), (cell - plane.first[newest]) * per_cell
                ahead = length * points
                cell_basis(plane, cell, lag - ahead, past + ahead, filled(dt[time]), work.in_row)
                time_basis(plane, strip, (past + plane.grain - plane.t[strip]) + ahead, work.in_time)
                weight = weight * _exp(_in_time(z[strip], z[newest, time], work.in_time), room)
                _add(work.row, on_row, work.in_row, weight * _in_time(a[strip], 0.0, work.in_time))
                if strip == newest:
                    for other in range(dt.size):
                        _add(work.between, other * nodes + on_row, work.in_row, weight * load(work.in_time, other))
            lag, past = next_lag, next_past
            if not stops_first:
                piece += 1
            elif stop == plane.t[strip + 1]:
                strip += 1
        _flush(work.row, 0, value[time])
        _flush_rows(work.between, slope[time])
