"""C and R on the two-time plane: how they are stored, and how they are read.

Time is cut into strips. In a strip, each row F(t, ·) is cut into cells, numbered from the diagonal to t′ = 0.
A point is given by its lag t − t′ and by its past time t′ together, because at late times either one, computed
from the other, would lose its digits.
"""

from typing import Any, NamedTuple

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
        ("speed", "f8"),  # d(lag)/dt of that edge: 0 if it is fixed in the lag, 1 if it is fixed in t′
        ("spread", "f8"),  # d(width)/dt
        ("bend", "f8"),  # κ in x = (1 + κ) y/(1 + κy), which maps the fraction y of the width to the polynomial's x
        ("pieces", "i8"),  # Gauss rules that the cell needs
    ]
)
type Cells = NDArray[np.void]
LAG, PAST, OWNER = 0, 1, 2  # the columns of a table of cuts


class Plane(NamedTuple):
    in_time: Radau
    in_cell: Radau
    t: FloatArray  # strip n is (t[n], t[n + 1]]
    first: NDArray[np.int64]  # and owns cells first[n] to first[n + 1]
    cells: Cells
    F: FloatArray  # [C or R, time node, node of any cell]

    def extended(self, end: float, cells: Cells, F: FloatArray) -> Plane:
        return self._replace(
            t=np.append(self.t, end),
            first=np.append(self.first, self.first[-1] + cells.size),
            cells=np.concatenate([self.cells, cells]),
            F=np.concatenate([self.F, F], axis=2),
        )

    @property
    def last_cells(self) -> Cells:
        return self.cells[self.first[-2] :]


def empty_plane(in_time: Radau, in_cell: Radau) -> Plane:
    F = np.empty((2, in_time.nodes.size, 0))
    return Plane(in_time, in_cell, np.zeros(1), np.zeros(1, np.int64), np.empty(0, CELL), F)


def fraction(bend: Any, x: Any) -> Any:
    """The fraction of a cell's width that lies below its coordinate x."""
    return x / (1 + bend * (1 - x))


_fraction = inlined(fraction)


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
def edge(cell: Any, piece: int) -> tuple[float, float, float]:
    """Lag, past time and speed, at the start of the strip, of the line that has ``piece`` pieces of the cell inside."""
    y = _fraction(cell.bend, piece / cell.pieces)
    return cell.lag + y * cell.width, cell.past - y * cell.width, cell.speed + y * cell.spread


@inlined
def cell_basis(plane: Plane, c: int, lag: Lanes, past: Lanes, dt: Lanes, out: FloatArray) -> None:
    """The Lagrange polynomials of cell c at points that lie dt into its strip."""
    cell = plane.cells[c]
    depth = cell.past - past if cell.speed == 1 else lag - cell.lag - cell.speed * dt
    width = cell.width + cell.spread * dt + 1e-300  # a cell that opens at the diagonal starts with no width
    lagrange(plane.in_cell, (1 + cell.bend) * depth / (width + cell.bend * depth), out)


@inlined
def time_basis(plane: Plane, strip: int, dt: Lanes, out: FloatArray) -> None:
    lagrange(plane.in_time, dt * (1 / (plane.t[strip + 1] - plane.t[strip])), out)


@inlined
def cell_values(plane: Plane, c: int, in_time: FloatArray, in_cell: FloatArray) -> tuple[Lanes, Lanes]:
    """C and R in cell c, given both bases."""
    k = plane.in_cell.nodes.size
    C = R = zero = 0.0 * load(in_time, 0)
    for i in range(plane.in_time.nodes.size):
        row_C = row_R = zero
        nodes_C, nodes_R = plane.F[0, i, c * k :], plane.F[1, i, c * k :]
        for j in range(k):
            row_C = row_C + load(in_cell, j) * nodes_C[j]
            row_R = row_R + load(in_cell, j) * nodes_R[j]
        C, R = C + load(in_time, i) * row_C, R + load(in_time, i) * row_R
    return C, R


@inlined
def cut_row(plane: Plane, strip: int, dt: float, cuts: FloatArray) -> int:
    """Cut a row into n pieces, from t′ = 0 to the diagonal. Piece j runs from cuts[j] to cuts[j + 1]; returns n."""
    t = plane.t[strip] + dt
    cuts[0, LAG], cuts[0, PAST] = t, 0.0
    n = 0
    for c in range(plane.first[strip + 1] - 1, plane.first[strip] - 1, -1):
        for piece in range(plane.cells[c].pieces - 1, -1, -1):
            lag, past, speed = edge(plane.cells[c], piece)
            cuts[n, OWNER] = c
            n += 1
            cuts[n, LAG], cuts[n, PAST] = lag + speed * dt, past + (1 - speed) * dt
    return n


def table_of_cuts(plane: Plane) -> FloatArray:
    """Room for the cuts of any row."""
    return np.empty((np.add.reduceat(plane.cells["pieces"], plane.first[:-1]).max() + 1, 3))


@inlined
def cell_at(plane: Plane, strip: int, dt: float, lag: float, past: float) -> int:
    c = plane.first[strip]
    while c + 1 < plane.first[strip + 1]:
        beyond = plane.cells[c + 1]
        if past >= beyond.past if beyond.speed == 1 else lag <= beyond.lag + beyond.speed * dt:
            break
        c += 1
    return int(c)


@kernel
def evaluate(plane: Plane, t: FloatArray, lag: FloatArray, past: FloatArray, out: FloatArray) -> None:
    """out[0] and out[1] become C and R at the given points."""
    in_time, in_cell = np.empty((plane.in_time.nodes.size, WIDTH)), np.empty((plane.in_cell.nodes.size, WIDTH))
    zero = 0.0 * load(GAUSS, 0)
    for n in range(t.size):
        strip = strip_at(plane, t[n])
        dt = t[n] - plane.t[strip]
        c = cell_at(plane, strip, dt, lag[n], past[n])
        time_basis(plane, strip, zero + dt, in_time)
        cell_basis(plane, c, zero + lag[n], zero + past[n], zero + dt, in_cell)
        C, R = cell_values(plane, c, in_time, in_cell)
        out[0, n], out[1, n] = total(C) / WIDTH, total(R) / WIDTH


@kernel
def integrate_response(plane: Plane, t: FloatArray, lag: FloatArray, cuts: FloatArray, out: FloatArray) -> None:
    """out becomes ∫ R(t, t − τ) dτ from 0 to each lag."""
    in_time, in_cell = np.empty((plane.in_time.nodes.size, WIDTH)), np.empty((plane.in_cell.nodes.size, WIDTH))
    points, weights = load(GAUSS, 0), load(GAUSS, 1)
    for n in range(t.size):
        strip = strip_at(plane, t[n])
        dt = t[n] - plane.t[strip]
        time_basis(plane, strip, 0.0 * points + dt, in_time)
        out[n] = 0.0
        for j in range(cut_row(plane, strip, dt, cuts)):
            width = min(cuts[j, LAG], lag[n]) - cuts[j + 1, LAG]
            if width > 0:
                c, depth = int(cuts[j, OWNER]), width * points
                cell_basis(plane, c, cuts[j + 1, LAG] + depth, cuts[j + 1, PAST] - depth, 0.0 * points + dt, in_cell)
                out[n] += width * total(weights * cell_values(plane, c, in_time, in_cell)[1])


def values_at(plane: Plane, t: FloatArray | float, lag: FloatArray, past: FloatArray) -> FloatArray:
    """C and R, along a new first axis."""
    out = np.empty((2, lag.size))
    evaluate(plane, np.full(lag.shape, t).ravel(), lag.flatten(), past.flatten(), out)
    return out.reshape(2, *lag.shape)
