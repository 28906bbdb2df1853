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

KERNEL_A, KERNEL_B = 0, 1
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
        self.places: dict[tuple[float, ...], int] = {}  # of the cells in the next
        self.past_by_past = np.empty((PRODUCTS, 1, 0, 0))


class Memory:
    """Of the last strip of a plane, whose nodes are ``at``. `follow` must see the fields before anything is asked."""

    def __init__(
        self, plane: Plane, dt: FloatArray, at: Nodes, past_basis: FloatArray, unit: float, store: Store
    ) -> None:
        (times, nodes), cells, grain = at.lag.shape, plane.last_cells, float(plane.grain)
        self.zone_cells = int((cells["speed"] < FIXED_PAST).sum())
        self.zone = zone = self.zone_cells * plane.in_cell.nodes.size
        self.plane, self.dt, self.work, self.F = plane, dt, scratch_for(plane), np.zeros((2, times, nodes))
        self.newest = plane.last_strip(self.F.copy())
        self.on_diagonal = Points(dt, np.full((times, 1), grain), (plane.t[-2] + dt - grain)[:, None])
        self.in_zone = Points(dt, at.lag[:, :zone].copy(), at.past[:, :zone].copy())
        in_past = Points(dt, at.lag[:, zone:].copy(), at.past[:, zone:].copy())

        row = store.zeros("zone", (PRODUCTS, times, zone, nodes))
        past_by_zone = store.zeros("past by zone", (2, times, nodes - zone, zone))
        self._add_finished(0, cells.size, self.in_zone, row)
        self._add_finished(0, self.zone_cells, in_past, past_by_zone)
        before = store.take("before", (times, zone, 2 * zone), SINGLE)
        between = store.take("between", (times, zone, zone * times), SINGLE)
        shapes = (times, 1, 2 * nodes), (times, 1, plane.in_cell.nodes.size * times)
        flat = np.zeros((1, times))
        self.matrices = Matrices(
            Sums(np.zeros((PRODUCTS, times, 1, nodes)), *(np.empty(shape, SINGLE) for shape in shapes)),
            Sums(row, before, between),
            past_by_zone,
            self._past_by_past(cells[self.zone_cells :], in_past, store),
            self._against_amplitude(self.newest, flat, flat + 1)[1][..., :zone].copy(),
            past_basis[:, :zone].mT.copy(),
            unit,
        )

    def follow(self, F: FloatArray, kernels: FloatArray) -> None:
        """Bring the matrices up to date with the fields, and with the kernels unless those are NO_KERNELS."""
        self.newest.F[:], self.F[:] = F - self.F, F  # the matrices are linear in the fields
        jobs = (
            (self.matrices.diagonal, self.on_diagonal, self.newest.cells.size),
            (self.matrices.zone, self.in_zone, self.zone_cells),
        )
        for sums, points, cells in jobs:
            if kernels.size:
                sums.before[:] = sums.between[:] = 0
            out = sums if kernels.size else Sums(sums.row, NO_SLOPES, NO_SLOPES)
            integrate(self.newest, 1, 0, cells, points, kernels / self.matrices.unit, out, self.work)

    def integrals(self, kernels: FloatArray) -> FloatArray:
        """Those in the equation of each field, as [field, time, node]."""
        diagonal, of_zone, past_by_zone, past_by_past, up_column, past_basis, _ = self.matrices
        by_product, zone = kernels[[KERNEL_A, KERNEL_A, KERNEL_B]], self.zone
        A_in_zone, in_past = kernels[KERNEL_A, :, :zone], by_product[..., zone:]
        result = np.concatenate([np.matvec(of_zone.row, by_product), in_past @ past_by_past[:, 0].mT], axis=2)
        result[A_S] += result[B_G]
        result[A_S, :, :zone] += np.vecmat((in_past @ diagonal.row[:, :, 0, zone:].mT).sum(axis=0), past_basis)
        result[:2, :, zone:] += (
            np.matvec(past_by_zone, A_in_zone) + np.matvec(up_column, A_in_zone) @ self.F[..., zone:]
        )
        return result[:2]

    def weighted(self, F: FloatArray) -> FloatArray:
        """Two functions on the rows, each integrated against every basis polynomial of its row."""
        self.newest.F[:], row = F, np.zeros(self.matrices.diagonal.row.shape)
        sums = Sums(row, NO_SLOPES, NO_SLOPES)
        integrate(self.newest, 1, 0, self.newest.cells.size, self.on_diagonal, NO_KERNELS, sums, self.work)
        return np.array([row[A_S], row[B_G] + row[A_G]])[:, :, 0]  # on a lattice A_G holds the term at t′ = t

    def against_amplitude(self, z: FloatArray, a: FloatArray | None = None) -> tuple[FloatArray, FloatArray]:
        """The two results of `integrate_amplitude`; a is 1 unless given."""
        return self._against_amplitude(self.plane, z, np.ones(z.shape) if a is None else a)

    def _against_amplitude(self, plane: Plane, z: FloatArray, a: FloatArray) -> tuple[FloatArray, FloatArray]:
        _, times, nodes = self.F.shape
        integrate_amplitude(plane, self.dt, z, a, self.work, out := np.zeros((times, 1 + times, nodes)))
        return out[:, 0], out[:, 1:]

    def _add_finished(self, inner: int, outer: int, points: Points, row: FloatArray) -> FloatArray:
        if row.size:
            sums = Sums(row, NO_SLOPES, NO_SLOPES)
            integrate(self.plane, self.plane.t.size - 2, inner, outer, points, NO_KERNELS, sums, self.work)
        return row

    def _past_by_past(self, cells: Cells, points: Points, store: Store) -> FloatArray:
        """Most cells are those of the last strip, and their part of the matrix is then known."""
        per_cell, first = self.plane.in_cell.nodes.size, self.zone_cells
        keys = cells[["past", "width", "bend", "pieces", "bundle"]].tolist()
        runs = [
            list(run)
            for _, run in groupby(range(cells.size), lambda n: keys[n] in store.places and (n - store.places[keys[n]],))
        ]
        result = np.empty((PRODUCTS, 1, cells.size * per_cell, cells.size * per_cell))
        new = [slice(run[0] * per_cell, (run[-1] + 1) * per_cell) for run in runs]
        old = [store.places.get(keys[run[0]]) for run in runs]
        for (rows, old_row), (columns, old_column) in product(zip(new, old, strict=True), repeat=2):
            block = result[..., rows, columns]
            if old_row is None or old_column is None:
                part = Points(self.dt[:1], points.lag[:1, rows], points.past[:1, rows])
                inner, outer = first + columns.start // per_cell, first + columns.stop // per_cell
                block[:] = self._add_finished(inner, outer, part, np.zeros(block.shape))
            else:
                known = store.past_by_past[..., old_row * per_cell :, old_column * per_cell :]
                block[:] = known[..., : block.shape[2], : block.shape[3]]
        store.places, store.past_by_past = {key: n for n, key in enumerate(keys)}, result
        return result
