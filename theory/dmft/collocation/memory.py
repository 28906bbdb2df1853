"""The memory integrals of the newest strip, as matrices that act on the kernels.

Where t′ and s both lie before the zone, nothing depends on t. That block is held once, and most of it passes from one
strip to the next.
"""

from itertools import groupby, product
from typing import NamedTuple

import numpy as np

from theory.dmft.collocation.gauss import (
    A_G,
    A_S,
    B_G,
    KERNEL_A,
    KERNEL_B,
    PRODUCTS,
    Points,
    Sums,
    integrate,
    integrate_amplitude,
    scratch_for,
)
from theory.dmft.collocation.layout.mesh import Nodes
from theory.dmft.collocation.plane import FIXED_PAST, Cells, Plane
from theory.runtime.checks import FloatArray
from theory.runtime.jit.pool import Pool
from theory.runtime.jobs.threads import in_halves

LARGE = 4e4  # entries of a matrix, from which a second thread pays
SINGLE = np.float32  # serves for what only steers Newton's method; in units that keep it within range
NO_SLOPES, NO_KERNELS = np.empty((0, 0, 0), SINGLE), np.empty((0, 0, 0))


class Matrices(NamedTuple):
    """In the layouts of `Sums`. The *past* is the cells that are fixed in t′."""

    diagonal: Sums  # at t′ = t
    zone: Sums  # at the nodes of the zone. If t′ lies in this strip, s < t′ in the past is left to `diagonal`
    past_by_zone: FloatArray  # at the nodes of the past, over s in the zone and in finished strips
    past_by_past: FloatArray  # likewise over s in the past, for one time
    up_column: FloatArray  # [time, other time, node]: over s in this strip, that matrix is the field times this
    past_basis: FloatArray  # [time, other time, node of the zone] gives row t′ from this strip's; 0 if t′ is earlier
    unit: float  # of the derivatives by the fields, which are singles


class Store(Pool):
    """What the strips of one plane hand on. It serves one strip at a time."""

    def __init__(self) -> None:
        super().__init__()
        self.F = np.empty((0, 0, 0))  # the plane's, with room to grow
        self.places: dict[tuple[float, ...], int] = {}  # of the cells in the next
        self.past_by_past = np.empty((PRODUCTS, 1, 0, 0))

    def joined(self, old: FloatArray, new: FloatArray) -> FloatArray:
        """The fields of all strips, without copying the finished ones each time."""
        start, stop = old.shape[2], old.shape[2] + new.shape[2]
        if old.base is not self.F or stop > self.F.shape[2]:
            self.F = np.empty((*new.shape[:2], stop + stop // 2))
            self.F[..., :start] = old
        self.F[..., start:stop] = new
        return self.F[..., :stop]


class Memory:
    """Of the last strip of a plane, whose nodes are ``at``. `follow` must see the fields before anything is asked."""

    def __init__(
        self, plane: Plane, dt: FloatArray, at: Nodes, past_basis: FloatArray, unit: float, store: Store
    ) -> None:
        (times, nodes), cells, grain = at.lag.shape, plane.last_cells, float(plane.grain)
        self.zone_cells = int((cells["speed"] < FIXED_PAST).sum())
        self.zone = zone = self.zone_cells * plane.in_cell.nodes.size
        self.is_large = times * zone * nodes > LARGE
        self.plane, self.dt, self.F = plane.for_kernels(), dt, np.zeros((2, times, nodes))
        self.newest, self.work = plane.last_strip(self.F.copy()), [scratch_for(plane) for _ in range(1 + self.is_large)]
        self.on_diagonal = Points(dt, np.full((times, 1), grain), (plane.t[-2] + dt - grain)[:, None])
        self.in_zone = Points(dt, at.lag[:, :zone].copy(), at.past[:, :zone].copy())
        in_past = Points(dt, at.lag[:, zone:].copy(), at.past[:, zone:].copy())

        shapes = (times, 1, 2 * nodes), (times, 1, plane.in_cell.nodes.size * times)
        flat = np.zeros((1, times))
        self.matrices = M = Matrices(
            Sums(np.empty((PRODUCTS, times, 1, nodes)), *(np.empty(shape, SINGLE) for shape in shapes)),
            Sums(
                store.take("zone", (PRODUCTS, times, zone, nodes)),
                store.take("before", (times, zone, 2 * zone), SINGLE),
                store.take("between", (times, zone, zone * times), SINGLE),
            ),
            store.take("past by zone", (2, times, nodes - zone, zone)),
            self._past_by_past(cells[self.zone_cells :], in_past, store),
            self._against_amplitude(self.newest, flat, flat + 1)[1][..., :zone].copy(),
            past_basis[:, :zone].mT.copy(),
            unit,
        )

        def finished(half: int) -> None:
            M.diagonal.row[:, half::2] = M.zone.row[:, half::2] = M.past_by_zone[:, half::2] = 0
            self._add_finished(0, cells.size, self.in_zone._replace(half=half), M.zone.row)
            self._add_finished(0, self.zone_cells, in_past._replace(half=half), M.past_by_zone)

        in_halves(finished, large=self.is_large)

    def follow(self, F: FloatArray, kernels: FloatArray) -> None:
        """Bring the matrices up to date with the fields, and with the kernels unless those are NO_KERNELS."""
        self.newest.F[:], self.F[:] = F - self.F, F  # the matrices are linear in the fields
        M, kernels = self.matrices, kernels / self.matrices.unit
        jobs = (M.diagonal, self.on_diagonal, self.newest.cells.size), (M.zone, self.in_zone, self.zone_cells)

        def newest(half: int) -> None:
            for sums, points, cells in jobs:
                out = sums if kernels.size else Sums(sums.row, NO_SLOPES, NO_SLOPES)
                out.before[half::2] = out.between[half::2] = 0
                integrate(self.newest, 1, 0, cells, points._replace(half=half), kernels, out, self.work[-half])

        in_halves(newest, large=self.is_large)

    def integrals(self, kernels: FloatArray) -> FloatArray:
        """Those in the equation of each field, as [field, time, node]."""
        diagonal, of_zone, past_by_zone, past_by_past, up_column, past_basis, _ = self.matrices
        by_product, zone = kernels[[KERNEL_A, KERNEL_A, KERNEL_B]], self.zone
        A, in_past = kernels[KERNEL_A, :, :zone], by_product[..., zone:]
        result = np.concatenate([np.matvec(of_zone.row, by_product), in_past @ past_by_past[:, 0].mT], axis=2)
        result[A_S] += result[B_G]
        result[A_S, :, :zone] += np.vecmat((in_past @ diagonal.row[:, :, 0, zone:].mT).sum(axis=0), past_basis)
        result[:B_G, :, zone:] += np.matvec(past_by_zone, A) + np.matvec(up_column, A) @ self.F[..., zone:]
        return result[:B_G]

    def weighted(self, F: FloatArray) -> FloatArray:
        """Two functions on the rows, each integrated against every basis polynomial of its row."""
        self.newest.F[:], sums = F, Sums(row := np.zeros(self.matrices.diagonal.row.shape), NO_SLOPES, NO_SLOPES)
        for half in range(2):
            points = self.on_diagonal._replace(half=half)
            integrate(self.newest, 1, 0, self.newest.cells.size, points, NO_KERNELS, sums, self.work[0])
        return np.array([row[A_S], row[B_G] + row[A_G]])[:, :, 0]  # on a lattice A_G holds the term at t′ = t

    def against_amplitude(self, z: FloatArray, a: FloatArray | None = None) -> tuple[FloatArray, FloatArray]:
        """The two results of `integrate_amplitude`; a is 1 unless given."""
        return self._against_amplitude(self.plane, z, np.ones(z.shape) if a is None else a)

    def _against_amplitude(self, plane: Plane, z: FloatArray, a: FloatArray) -> tuple[FloatArray, FloatArray]:
        _, times, nodes = self.F.shape
        integrate_amplitude(plane, self.dt, z, a, self.work[0], out := np.zeros((times, 1 + times, nodes)))
        return out[:, 0], out[:, 1:]

    def _add_finished(self, inner: int, outer: int, points: Points, row: FloatArray) -> FloatArray:
        sums, strips = Sums(row, NO_SLOPES, NO_SLOPES), self.plane.t.size - 2
        integrate(self.plane, strips, inner, outer, points, NO_KERNELS, sums, self.work[-points.half])
        return row

    def _past_by_past(self, cells: Cells, points: Points, store: Store) -> FloatArray:
        """Most cells are those of the last strip, and their part of the matrix is then known."""
        per_cell, keys = self.plane.in_cell.nodes.size, cells[["past", "width", "bend", "pieces", "bundle"]].tolist()
        shifts = [store.places[key] - n if key in store.places else None for n, key in enumerate(keys)]
        runs = [(list(run), shift) for shift, run in groupby(range(cells.size), shifts.__getitem__)]

        def nodes(run: list[int], shift: int = 0) -> slice:
            return slice((run[0] + shift) * per_cell, (run[-1] + 1 + shift) * per_cell)

        later = 2 * self.plane.end  # seen from then, no digit depends on the lags, and so on the strip that computed it
        result = np.empty((PRODUCTS, 1, cells.size * per_cell, cells.size * per_cell))
        for (rows, down), (columns, along) in product(runs, repeat=2):
            block = result[..., nodes(rows), nodes(columns)]
            if down is None or along is None:
                part = Points(self.dt[:1] + later, points.lag[:1, nodes(rows)] + later, points.past[:1, nodes(rows)])
                first = self.zone_cells + columns[0]
                block[:] = self._add_finished(first, first + len(columns), part, np.zeros(block.shape))
            else:
                block[:] = store.past_by_past[..., nodes(rows, down), nodes(columns, along)]
        store.places, store.past_by_past = {key: n for n, key in enumerate(keys)}, result
        return result
