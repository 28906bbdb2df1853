"""The Gauss rules of the memory integrals, in vector lanes. `paths` says where they go."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from theory.dmft.collocation.paths import SPAN, WHOLE_BUNDLE, Spans, Target, along_row, most_spans, up_column
from theory.dmft.collocation.plane import FIXED_PAST, GRAM, Plane
from theory.dmft.collocation.reading import (
    LAG,
    OWNER,
    PAST,
    between_rows,
    cell_basis,
    cut_row,
    filled,
    leaf_at,
    row_values,
    strip_at,
    table_of_cuts,
    time_basis,
)
from theory.dmft.collocation.sums import quadrature, rule_end
from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import borrowing, inlined, kernel
from theory.runtime.jit.lanes import WIDTH, Lanes, Place, at, load, read, store, table, transpose, write

KERNEL_A, KERNEL_B = 0, 1
A_S, A_G, B_G = range(PRODUCTS := 3)  # kernel times field, under the integrals; those with A in the order of the fields
type Singles = NDArray[Any]  # of `memory.SINGLE`


class Points(NamedTuple):
    """Of the newest strip, as [time, point]."""

    dt: FloatArray  # [time]
    lag: FloatArray
    past: FloatArray
    half: int = 0  # only every other time counts, from this one on


class Sums(NamedTuple):
    """Derivatives of the integrals at some points. As they are bilinear, ``row`` gives their value too."""

    row: FloatArray  # [product, time, point, node]: by the kernel at a node of row t
    before: Singles  # [time, point, field × node]: of the integral over s < t′, by the field at a node of row t′
    between: Singles  # [time, point, cell × time × node]: of that over s > t′, by the field in this strip


class Scratch(NamedTuple):
    cuts: FloatArray  # of row t
    path_cuts: FloatArray  # of row t′
    spans: Spans
    path_row: FloatArray  # the fields on row t′
    in_time: FloatArray  # Lagrange polynomials at the points of one Gauss rule: in time on the path,
    in_row: FloatArray  # in the cell of row t,
    in_path: FloatArray  # and in the cell of the path
    in_leaf: FloatArray  # of a bundle
    column: FloatArray  # see `row_values`
    factors: FloatArray  # that multiply a basis,
    by_point: FloatArray  # which is turned so that its lanes run over the nodes
    row: FloatArray  # the sums of those products in one cell, [factor × group of nodes]
    by_fields: FloatArray


class Leg(NamedTuple):
    """Where the sums of one leg go."""

    row: FloatArray
    by_fields: Singles
    time: int
    point: int
    inner: int  # the first cell of row t that counts
    path_inner: int  # and of row t′


def scratch_for(plane: Plane) -> Scratch:
    times, per_cell, cuts = plane.in_time.nodes.size, plane.in_cell.nodes.size, table_of_cuts(plane)
    padded = -(-per_cell // WIDTH) * WIDTH  # `transpose` reads whole groups of rows
    bases = table(times), table(padded)[:per_cell], table(padded)[:per_cell], table(per_cell)
    tables = *bases, *map(table, (2 * times, times + 2, WIDTH, 2 * padded // WIDTH, (times + 2) * padded // WIDTH))
    return Scratch(cuts, cuts.copy(), np.empty(most_spans(plane), SPAN), np.empty((2, len(cuts) * per_cell)), *tables)


@inlined
def _add_products(factors: FloatArray, count: int, basis: FloatArray, by_point: FloatArray, sums: FloatArray) -> None:
    """Sum each of ``count`` factors times each polynomial over the points of a rule."""
    groups = (basis.shape[0] + WIDTH - 1) // WIDTH
    store(factors, count, 0.0)  # they are taken in pairs
    for group in range(groups):
        transpose(basis, group * WIDTH, by_point, 0)
        for n in range(0, count, 2):
            one, other, factor = load(sums, n * groups + group), load(sums, (n + 1) * groups + group), at(factors, n, 0)
            for point in range(WIDTH):
                one = one + load(by_point, point) * factor[point]
                other = other + load(by_point, point) * factor[WIDTH + point]
            store(sums, n * groups + group, one)
            store(sums, (n + 1) * groups + group, other)


@inlined
def _interpolate(basis: FloatArray, ones: Place, others: Place) -> tuple[Lanes, Lanes]:
    one = other = filled(0.0)
    for node in range(basis.shape[0]):
        one, other = one + load(basis, node) * ones[node], other + load(basis, node) * others[node]
    return one, other


@inlined
def _add_to(out: Place, sums: FloatArray, factor: int, per_cell: int) -> None:
    """Move the sums of one factor there."""
    row = factor * ((per_cell + WIDTH - 1) // WIDTH)
    for node in range(0, per_cell, WIDTH):
        write(out, node, per_cell, read(out, node, per_cell) + load(sums, row))
        store(sums, row, 0.0)
        row += 1


@inlined
def _put(out: Place, stride: int, sums: FloatArray, count: int, per_cell: int) -> None:
    """Move the sums of ``count`` factors to places that are ``stride`` apart, and hold nothing yet."""
    row = 0
    for start in range(0, count * stride, stride):
        for node in range(start, start + per_cell, WIDTH):
            write(out, node, start + per_cell, load(sums, row))
            store(sums, row, 0.0)
            row += 1


@inlined
def _interpolate_row(F: FloatArray, first: int, stop: int, in_time: FloatArray, out: FloatArray) -> None:
    """out[field] becomes the fields at the nodes from ``first`` up to ``stop``, at one time."""
    for field in range(2):
        for node in range(0, stop - first, WIDTH):
            value = filled(0.0)
            for time in range(in_time.shape[0]):
                value = value + load(in_time, time) * read(at(F, field, time, first), node, stop - first)
            write(at(out, field, 0), node, stop - first, value)


@inlined
def _whole_bundle(
    gram: Place, size: int, row_node: int, path_node: int, path_row: FloatArray, kernels: FloatArray, out: Leg
) -> None:
    for n in range(2):
        field, row = at(path_row, n, path_node), at(out.row, B_G if n else A_S, out.time, out.point, row_node)
        for node in range(0, size, WIDTH):
            write(row, node, size, read(row, node, size) + _times_matrix(field, gram, size, node))
            if out.by_fields.size:
                before = at(out.by_fields, out.time, out.point, n * out.by_fields.shape[2] // 2 + path_node)
                write(before, node, size, _times_matrix(at(kernels, n, out.time, row_node), gram, size, node))


@inlined
def _times_matrix(vector: Place, matrix: Place, size: int, column: int) -> Lanes:
    result = filled(0.0)
    for row in range(size):
        result = result + read(matrix, row * size + column, (row + 1) * size) * vector[row]
    return result


@inlined
def _leg(plane: Plane, target: Target, count: int, kernels: FloatArray, work: Scratch, out: Leg, on_row: bool) -> None:
    """Sum the Gauss rules of one leg of a path, which lies along row t′ or else up the column."""
    per_cell, times, grain = work.in_row.shape[0], work.in_time.shape[0], float(plane.grain)
    for n in range(count):
        span, following = target.spans[n], target.spans[n + 1]
        row_node = (span.row_cell - out.inner) * per_cell
        path_node = (span.cell - (out.path_inner if on_row else plane.first[span.strip])) * per_cell
        if span.strip == WHOLE_BUNDLE:
            gram = at(plane.bundle_rules, plane.cells[span.cell].bundle - 1, GRAM, 0)
            _whole_bundle(gram, per_cell, row_node, path_node, work.path_row, kernels, out)
            continue
        # The smaller coordinate is the more exact.
        length = span.lag - span.end_lag if span.lag < abs(span.offset) else span.end_offset - span.offset
        points, weight = quadrature(plane.grain, length)
        lag = span.lag + (span.end_lag - span.lag) * points
        offset = span.offset + (span.end_offset - span.offset) * points
        path_dt = filled(target.past + grain - plane.t[span.strip])

        middle = target.past + (span.offset + span.end_offset) / 2
        leaf = leaf_at(plane, span.row_cell, middle)
        cell_basis(plane, span.row_cell, leaf, lag, target.past + offset, filled(target.dt), work.in_row, work.in_leaf)
        if on_row:
            path_lag, path_past = grain - offset, target.past + offset
        else:
            path_lag, path_past, path_dt, middle = grain + offset, filled(target.past), path_dt + offset, target.past
        # Up a cell that is fixed in t′, the column has the same values on its rows for every span.
        if on_row or not n or target.spans[n - 1].cell != span.cell or plane.cells[span.cell].speed < FIXED_PAST:
            leaf = leaf_at(plane, span.cell, middle)
            cell_basis(plane, span.cell, leaf, path_lag, path_past, path_dt, work.in_path, work.in_leaf)
            if not on_row:
                row_values(plane, span.cell, work.in_path, work.column)
        if on_row:
            S, G = _interpolate(work.in_path, at(work.path_row, 0, path_node), at(work.path_row, 1, path_node))
        else:
            time_basis(plane, span.strip, path_dt, work.in_time)
            S, G = between_rows(work.in_time, work.column)
        store(work.factors, 0, weight * S)
        store(work.factors, 1, weight * G)
        _add_products(work.factors, 2, work.in_row, work.by_point, work.row)
        if n + 1 == count or following.row_cell != span.row_cell:
            _add_to(at(out.row, A_S, out.time, out.point, row_node), work.row, 0, per_cell)
            _add_to(at(out.row, B_G if on_row else A_G, out.time, out.point, row_node), work.row, 1, per_cell)
        if not out.by_fields.size:
            continue

        A, B = _interpolate(
            work.in_row, at(kernels, KERNEL_A, out.time, row_node), at(kernels, KERNEL_B, out.time, row_node)
        )
        if on_row:
            factors, start, stride = 2, path_node, out.by_fields.shape[2] // 2
            store(work.factors, 0, weight * A)
            store(work.factors, 1, weight * B)
        else:
            factors, start, stride = times, path_node * times, per_cell
            for time in range(times):
                store(work.factors, time, weight * A * load(work.in_time, time))
        _add_products(work.factors, factors, work.in_path, work.by_point, work.by_fields)
        if n + 1 == count or following.cell != span.cell:
            _put(at(out.by_fields, out.time, out.point, start), stride, work.by_fields, factors, per_cell)


@kernel
@borrowing
def integrate(
    plane: Plane, strips: int, inner: int, outer: int, points: Points, kernels: FloatArray, out: Sums, work: Scratch
) -> None:
    """Add to the sums those parts of the points' paths that lie in the plane's first ``strips``, while row t is in its
    cells from ``inner`` up to ``outer``. The derivatives by the fields are left out unless they have room."""
    newest, per_cell = plane.t.size - 2, work.in_row.shape[0]
    inner, outer = plane.first[newest] + inner, plane.first[newest] + outer
    for time in range(points.half, points.dt.size, 2):
        pieces = cut_row(plane, newest, points.dt[time], inner, outer, work.cuts)
        for point in range(points.lag.shape[1]):
            lag, past = points.lag[time, point], points.past[time, point]
            target = Target(points.dt[time], lag, past, plane.grain, work.cuts, pieces, work.spans)
            home = strip_at(plane, past + plane.grain)
            first = plane.first[home]
            has_row = home < strips and past + plane.grain > plane.t[0] and past > work.cuts[0, PAST]
            for leg in range(0 if has_row else 1, 2):
                if leg:
                    count, by_fields = up_column(plane, target, strips), out.between
                else:
                    dt = past + plane.grain - plane.t[home]
                    stop = outer if home == newest else plane.first[home + 1]
                    time_basis(plane, home, filled(dt), work.in_time)
                    _interpolate_row(plane.F, first * per_cell, stop * per_cell, work.in_time, work.path_row)
                    parts = cut_row(plane, home, dt, first, stop, work.path_cuts)
                    count, by_fields = along_row(plane.cells, target, home, work.path_cuts, parts), out.before
                _leg(plane, target, count, kernels, work, Leg(out.row, by_fields, time, point, inner, first), not leg)


@inlined
def _in_time(series: Place, less: float, in_time: FloatArray) -> Lanes:
    value = filled(0.0)
    for time in range(in_time.shape[0]):
        value = value + load(in_time, time) * (series[time] - less)
    return value


@inlined
def _exp(x: Lanes, room: FloatArray) -> Lanes:
    store(room, 0, x)
    for lane in range(WIDTH):
        room[0, lane] = np.exp(room[0, lane])
    return load(room, 0)


@kernel
@borrowing
def integrate_amplitude(
    plane: Plane, dt: FloatArray, z: FloatArray, a: FloatArray, work: Scratch, out: FloatArray
) -> None:
    """Integrate each basis polynomial φ of each new row against a(s) exp[z(s) − z(t)]. Both are [strip, time node].

    out[time, 0, node] gains the integral, and out[time, 1 + other time, node] its derivative by the newest a. Where
    a = 1, that is also the derivative through z(s) by the newest z.
    """
    newest, per_cell, cuts = plane.t.size - 2, work.in_row.shape[0], work.cuts
    for time in range(dt.size):
        pieces = cut_row(plane, newest, dt[time], plane.first[newest], plane.cells.size, cuts)
        piece, strip, lag, past = 0, 0, cuts[0, LAG] - plane.t[0], plane.t[0]
        while cuts[piece + 1, PAST] < past:
            piece += 1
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
                leaf = leaf_at(plane, cell, past + length / 2)
                cell_basis(plane, cell, leaf, lag - ahead, past + ahead, filled(dt[time]), work.in_row, work.in_leaf)
                time_basis(plane, strip, (past + plane.grain - plane.t[strip]) + ahead, work.in_time)
                weight = weight * _exp(_in_time(at(z, strip, 0), z[newest, time], work.in_time), work.in_path)
                store(work.factors, 0, weight * _in_time(at(a, strip, 0), 0.0, work.in_time))
                others = dt.size if strip == newest else 0
                for other in range(others):
                    store(work.factors, 1 + other, weight * load(work.in_time, other))
                _add_products(work.factors, 1 + others, work.in_row, work.by_point, work.by_fields)
                for n in range(1 + others):
                    _add_to(at(out, time, n, on_row), work.by_fields, n, per_cell)
            lag, past = next_lag, next_past
            if not stops_first:
                piece += 1
            elif stop == plane.t[strip + 1]:
                strip += 1
