"""The fields on the two-time plane: how they are stored, and how they are read.

Time is cut into strips. In a strip, each row F(t, ·) is cut into cells, numbered from the diagonal to t′ = 0.
A point is given by its lag t − t′ and by its past time t′ together, because at late times either one, computed
from the other, would lose its digits. ``dt`` is always the time since the start of a strip.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from theory.dmft.collocation.radau import GAUSS, Radau, lagrange
from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import inlined, kernel
from theory.runtime.jit.lanes import WIDTH, Lanes, load, total

CELL = np.dtype(
    [
        ("lag", "f8"),  # of the edge nearer the diagonal, at the start of the strip
        ("past", "f8"),  # t′ of that edge
        ("width", "f8"),
        ("speed", "f8"),  # d(lag)/dt of that edge, from FIXED_LAG to FIXED_PAST
        ("spread", "f8"),  # d(width)/dt
        ("bend", "f8"),  # κ in x = (1 + κ) y/(1 + κy), which maps the fraction y of the width to the polynomial's x
        ("pieces", "i8"),  # Gauss rules that the cell needs
    ]
)
type Cells = NDArray[np.void]

FIXED_LAG, FIXED_PAST = 0.0, 1.0  # the speeds of an edge that keeps its lag, and of one that keeps its t′
SYMMETRIC, CAUSAL = 0, 1  # the fields S and G
LAG, PAST, OWNER = 0, 1, 2  # the columns of a table of cuts
HAIR = 1e-300  # added to a width, since a cell that opens at the diagonal starts with none
POINTS, WEIGHTS = 0, 1  # the rows of GAUSS


class Plane(NamedTuple):
    in_time: Radau
    in_cell: Radau
    t: FloatArray  # strip n is (t[n], t[n + 1]]
    first: NDArray[np.int64]  # and owns cells first[n] to first[n + 1]
    cells: Cells
    F: FloatArray  # [field, time node, node of any cell]

    def extended(self, end: float, cells: Cells, F: FloatArray) -> Plane:
        return self._replace(
            t=np.append(self.t, end),
            first=np.append(self.first, self.first[-1] + cells.size),
            cells=np.concatenate([self.cells, cells]),
            F=np.concatenate([self.F, F], axis=2),
        )

    @property
    def end(self) -> float:
        return float(self.t[-1])

    @property
    def last_cells(self) -> Cells:
        return self.cells[self.first[-2] :]

    def locate(self, t: FloatArray, side: Literal["left", "right"] = "left") -> tuple[NDArray[np.intp], FloatArray]:
        """The strip of each time, and its place in it from 0 to 1. ``side`` says which of two strips owns their end."""
        strip = np.searchsorted(self.t[1:-1], t, side)
        return strip, np.asarray((t - self.t[strip]) / (self.t[strip + 1] - self.t[strip]))

    def read(self, series: FloatArray, t: FloatArray, side: Literal["left", "right"] = "left") -> FloatArray:
        """A function of one time, given as [strip, time node], at any times."""
        strip, x = self.locate(t, side)
        return np.asarray(np.einsum("...l,...l->...", series[strip], self.in_time.basis(x)))


def empty_plane(in_time: Radau, in_cell: Radau) -> Plane:
    F = np.empty((2, in_time.nodes.size, 0))
    return Plane(in_time, in_cell, np.zeros(1), np.zeros(1, np.int64), np.empty(0, CELL), F)


def fraction(bend: Any, x: Any) -> Any:
    """The fraction of a cell's width that lies below its coordinate x."""
    return x / (1 + bend * (1 - x))


_fraction = inlined(fraction)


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
def cell_at(plane: Plane, strip: int, dt: float, lag: float, past: float) -> int:
    last = plane.first[strip + 1] - 1
    for cell in range(plane.first[strip], last):
        beyond = plane.cells[cell + 1]
        if beyond.speed == FIXED_PAST:
            if past >= beyond.past:
                return cell
        elif lag <= beyond.lag + beyond.speed * dt:
            return cell
    return int(last)


@inlined
def edge(shape: Any, piece: int) -> tuple[float, float, float]:
    """Lag, past time and speed, at the start of the strip, of the line that has ``piece`` pieces of a cell inside."""
    y = _fraction(shape.bend, piece / shape.pieces)
    return shape.lag + y * shape.width, shape.past - y * shape.width, shape.speed + y * shape.spread


@inlined
def cell_basis(plane: Plane, cell: int, lag: Lanes, past: Lanes, dt: Lanes, out: FloatArray) -> None:
    """The Lagrange polynomials of a cell, at points within it."""
    shape = plane.cells[cell]
    depth = shape.past - past if shape.speed == FIXED_PAST else lag - shape.lag - shape.speed * dt
    width = shape.width + shape.spread * dt + HAIR
    lagrange(plane.in_cell, (1 + shape.bend) * depth / (width + shape.bend * depth), out)


@inlined
def time_basis(plane: Plane, strip: int, dt: Lanes, out: FloatArray) -> None:
    lagrange(plane.in_time, dt * (1 / (plane.t[strip + 1] - plane.t[strip])), out)


@inlined
def cell_values(plane: Plane, cell: int, in_time: FloatArray, in_cell: FloatArray) -> tuple[Lanes, Lanes]:
    """S and G in a cell, given both bases."""
    per_cell = plane.in_cell.nodes.size
    S = G = zero = filled(0.0)
    for time in range(plane.in_time.nodes.size):
        row_S = row_G = zero
        nodes_S, nodes_G = plane.F[SYMMETRIC, time, cell * per_cell :], plane.F[CAUSAL, time, cell * per_cell :]
        for node in range(per_cell):
            row_S = row_S + load(in_cell, node) * nodes_S[node]
            row_G = row_G + load(in_cell, node) * nodes_G[node]
        S, G = S + load(in_time, time) * row_S, G + load(in_time, time) * row_G
    return S, G


@inlined
def cut_row(plane: Plane, strip: int, dt: float, cuts: FloatArray) -> int:
    """Cut a row into pieces from t′ = 0 to the diagonal, and count them. Piece n runs from cuts[n] to cuts[n + 1]."""
    cuts[0, LAG], cuts[0, PAST] = plane.t[strip] + dt, 0.0
    count = 0
    for cell in range(plane.first[strip + 1] - 1, plane.first[strip] - 1, -1):
        for piece in range(plane.cells[cell].pieces - 1, -1, -1):
            lag, past, speed = edge(plane.cells[cell], piece)
            cuts[count, OWNER] = cell
            count += 1
            cuts[count, LAG], cuts[count, PAST] = lag + speed * dt, past + (1 - speed) * dt
    return count


def table_of_cuts(plane: Plane) -> FloatArray:
    """Room for the cuts of any row."""
    return np.empty((np.add.reduceat(plane.cells["pieces"], plane.first[:-1]).max() + 1, 3))


@kernel
def evaluate(plane: Plane, t: FloatArray, lag: FloatArray, past: FloatArray, out: FloatArray) -> None:
    """out[field, point] becomes the fields at the given points."""
    in_time, in_cell = np.empty((plane.in_time.nodes.size, WIDTH)), np.empty((plane.in_cell.nodes.size, WIDTH))
    for point in range(t.size):
        strip = strip_at(plane, t[point])
        dt = t[point] - plane.t[strip]
        cell = cell_at(plane, strip, dt, lag[point], past[point])
        time_basis(plane, strip, filled(dt), in_time)
        cell_basis(plane, cell, filled(lag[point]), filled(past[point]), filled(dt), in_cell)
        S, G = cell_values(plane, cell, in_time, in_cell)
        out[SYMMETRIC, point], out[CAUSAL, point] = total(S) / WIDTH, total(G) / WIDTH


@kernel
def integrate_causal(plane: Plane, t: FloatArray, lag: FloatArray, cuts: FloatArray, out: FloatArray) -> None:
    """out becomes ∫ G(t, t − τ) dτ from 0 to each lag."""
    in_time, in_cell = np.empty((plane.in_time.nodes.size, WIDTH)), np.empty((plane.in_cell.nodes.size, WIDTH))
    for point in range(t.size):
        strip = strip_at(plane, t[point])
        dt = t[point] - plane.t[strip]
        time_basis(plane, strip, filled(dt), in_time)
        out[point] = 0.0
        for piece in range(cut_row(plane, strip, dt, cuts)):
            near_lag, near_past = cuts[piece + 1, LAG], cuts[piece + 1, PAST]
            width = min(cuts[piece, LAG], lag[point]) - near_lag
            if width > 0:
                cell, depth = int(cuts[piece, OWNER]), width * load(GAUSS, POINTS)
                cell_basis(plane, cell, near_lag + depth, near_past - depth, filled(dt), in_cell)
                _, G = cell_values(plane, cell, in_time, in_cell)
                out[point] += width * total(load(GAUSS, WEIGHTS) * G)


def values_at(plane: Plane, t: FloatArray | float, lag: FloatArray, past: FloatArray) -> FloatArray:
    """The fields, along a new first axis."""
    out = np.empty((2, lag.size))
    evaluate(plane, np.full(lag.shape, t).ravel(), lag.flatten(), past.flatten(), out)
    return out.reshape(2, *lag.shape)
