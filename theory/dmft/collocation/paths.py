"""Where the Gauss rules of a memory integral go.

At a node (t, t′) the integrals multiply row t of the kernels by a field on a bent *path*: along row t′ while s < t′,
then up the column at t′ while t′ < s < t. The path is cut into *spans* wherever either factor changes cell, so each
Gauss rule sees one product of polynomials. A point of the path is known by its *offset* s − t′ and by its lag t − s.

On a lattice the point s stands for the stretch from s to s + 1, and its own row is the one at the time s + 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theory.dmft.collocation.plane import FIXED_PAST, Cells, Plane
from theory.dmft.collocation.reading import LAG, OWNER, PAST, edge, past_cell_at, strip_at
from theory.dmft.collocation.sums import rule_end
from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import inlined

SPAN = np.dtype(
    [
        ("row_cell", "i8"),  # in which row t lies
        ("strip", "i8"),  # and in which the path lies
        ("cell", "i8"),
        ("lag", "f8"),  # at its start
        ("offset", "f8"),
        ("end_lag", "f8"),
        ("end_offset", "f8"),
    ]
)
type Spans = NDArray[np.void]
WHOLE_BUNDLE = -1  # in place of the strip: both rows have this bundle, whose integrals are tabulated


class Target(NamedTuple):
    """The point (t, t′) whose integrals are being taken, over the stretch of its row that is cut into ``pieces``."""

    dt: float
    lag: float
    past: float
    grain: int
    cuts: FloatArray
    pieces: int
    spans: Spans  # to be filled


class Progress(NamedTuple):
    offset: float  # up to which the path is cut
    piece: int  # of row t, at that offset or before it
    spans: int  # so far


def most_spans(plane: Plane) -> int:
    """On one leg of a path. Each piece of either factor starts a span, which a lattice may halve."""
    pieces, in_zone = plane.cells["pieces"], plane.cells["speed"] < FIXED_PAST
    return int(4 * np.add.reduceat(pieces, plane.first[:-1]).max() + 2 * (pieces[in_zone].sum() + plane.t.size))


@inlined
def _offset_at(target: Target, cut: int) -> float:
    """Of a cut of row t, from the smaller and so more exact of its coordinates."""
    lag, past = target.cuts[cut, LAG], target.cuts[cut, PAST]
    return float(past - target.past if past < lag else target.lag - lag)


@inlined
def _within_cell(target: Target, done: Progress, strip: int, cell: int, end: float) -> Progress:
    """Go on to the offset ``end``, within one cell of the path."""
    offset, piece, count = done
    lag = target.lag - offset
    while offset < end:
        cut = _offset_at(target, piece + 1) if piece + 1 < target.pieces else np.inf
        if cut > offset:
            span, stop = target.spans[count], rule_end(target.grain, offset, end)
            span.row_cell, span.strip, span.cell = target.cuts[piece, OWNER], strip, cell
            span.lag, span.offset = lag, offset
            lag, offset = (target.cuts[piece + 1, LAG], cut) if cut < stop else (target.lag - stop, stop)
            span.end_lag, span.end_offset, count = lag, offset, count + 1
        if cut <= offset:
            piece += 1
    return Progress(offset, piece, count)


@inlined
def _highest(target: Target) -> float:
    """The offset at which the cuts of row t end."""
    return target.cuts[target.pieces, PAST] - target.past if target.cuts[target.pieces, LAG] else target.lag


@inlined
def along_row(cells: Cells, target: Target, strip: int, cuts: FloatArray, pieces: int) -> int:
    """The spans with s < t′, given the cuts of row t′ and its strip. Returns their number."""
    done, piece, top = Progress(target.cuts[0, PAST] - target.past, 0, 0), 0, min(_highest(target), 0.0)
    while piece < pieces and done.offset < top:
        cell, ours = int(cuts[piece, OWNER]), done.piece
        while cells[cell].bundle and ours + 1 < target.pieces and target.cuts[ours + 1, PAST] <= cuts[piece, PAST]:
            ours += 1
        row_cell, leaves = int(target.cuts[ours, OWNER]), cells[cell].pieces
        if (
            cells[cell].bundle
            and cells[cell].bundle == cells[row_cell].bundle
            and cuts[piece + 1, PAST] > target.cuts[0, PAST]
        ):
            span = target.spans[done.spans]
            span.row_cell, span.strip, span.cell = row_cell, WHOLE_BUNDLE, cell
            piece += leaves
            done = Progress(cuts[piece, PAST] - target.past, min(ours + leaves, target.pieces - 1), done.spans + 1)
        else:
            piece += 1
            lag, past = cuts[piece, LAG], cuts[piece, PAST]
            end = past - target.past if past < lag else target.grain - lag
            done = _within_cell(target, done, strip, cell, min(end, top))
    return done.spans


@inlined
def _crossing(target: Target, line: tuple[float, float, float], bottom: float) -> float:
    """The offset at which the column crosses an `edge`, in a strip that starts at the offset ``bottom``."""
    lag, past, speed = line
    if speed < FIXED_PAST:
        return (lag - speed * bottom) / (1 - speed)
    return np.inf if target.past >= past else -np.inf


@inlined
def up_column(plane: Plane, target: Target, strips: int) -> int:
    """The spans with s > t′, in the plane's first ``strips``. Returns their number."""
    earliest, highest = max(target.past, target.cuts[0, PAST]), _highest(target)
    done = Progress(max(earliest, plane.t[0]) - target.past, 0, 0)
    for strip in range(strip_at(plane, earliest), strips):
        if done.offset >= highest:
            break
        bottom = plane.t[strip] - target.past
        top = highest if strip == plane.t.size - 2 else min(plane.t[strip + 1] - target.past, highest)
        cell, last, part = plane.first[strip], plane.first[strip + 1] - 1, 1
        while done.offset < top:
            shape = plane.cells[cell]
            if shape.speed == FIXED_PAST:  # a column does not move across such cells
                cell, end = past_cell_at(plane.cells, cell, last, target.past), top
            elif part < shape.pieces or plane.grain:
                end = _crossing(target, edge(plane, cell, part), bottom)
            else:
                end = _crossing(target, edge(plane, cell + 1, 0), bottom) if cell < last else top
            done = _within_cell(target, done, strip, cell, min(end, top))
            if part < shape.pieces:
                part += 1
            elif cell < last:
                cell, part = cell + 1, 1
            else:
                break
    return done.spans
