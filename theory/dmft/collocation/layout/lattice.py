"""Where the cells of a strip go on a lattice.

A sheared cell could not keep its nodes on whole numbers. So the cells that are fixed in the lag go on until they reach
those fixed in t′ at the end of the strip, and overlap them before that. Every edge is a multiple of the number of nodes
in a cell, so that splitting ends in cells that are exact.
"""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, override

import numpy as np
from numpy.typing import NDArray

from theory.dmft.collocation.layout.mesh import LAG_WIDTH, SHEAR_WIDTH, Mesher, crowded
from theory.dmft.collocation.plane import CELL, FIXED_LAG, FIXED_PAST, Cells
from theory.runtime.checks import FloatArray
from theory.runtime.jit.lanes import WIDTH

RELEASE = 0.6  # see mesh; larger, since the overlap takes the zone back by another step
LEAST_ZONE = 1.2  # in steps of the solver
OVERLAP = 0.6  # the most that it may cover of the time before the zone, so that it keeps clear of the start


@dataclass(frozen=True, kw_only=True)
class LatticeMesher(Mesher):
    rough_steps: FloatArray  # of the schedule, in order
    step: float = 0.0  # of the strip that is being laid out

    most_splits: ClassVar[int] = 20

    @override
    def cells(self, step: float) -> Cells:
        return Mesher.cells(replace(self, step=step), step)

    @property
    def _unit(self) -> int:
        return self.past.plane.in_cell.nodes.size

    @property
    @override
    def _release(self) -> float:
        return RELEASE

    @override
    def longest_step(self) -> float:
        return min(super().longest_step(), OVERLAP * (self._zone_start(self._widest_zone) - self._unit))

    @override
    def next_zone(self, cells: Cells, step: float, inner: float, outer: float) -> float:
        """The zone must cover the ringing, whatever the step. So it keeps its width, but for balancing the errors."""
        zone = self.start - cells["past"][cells["speed"] == FIXED_PAST].max(initial=0)
        if outer > max(inner, 0.01):
            return float(1.4 * zone / step + 1)
        kept = 0.5 if outer < 1e-3 * min(inner, 1) else 0.8 if outer < inner / 10 else 1.0
        return float(max(kept * zone - self._unit / 2, 0) / step)

    @override
    def _wanted_zone(self, step: float) -> float:
        last_step = float(np.ptp(self.past.plane.t[-2:]))
        return max(self.zone_per_step * last_step, LEAST_ZONE * step)

    @override
    def split(self, cells: Cells, chosen: NDArray[np.bool_]) -> Cells:
        return self._summable(super().split(cells, chosen & (cells["width"] > self._unit)))

    @override
    def _half(self, cells: Cells) -> FloatArray:
        units = cells["width"] / self._unit
        return np.asarray(np.clip(np.rint(super()._half(cells) * units), 1, units - 1) / units)

    @override
    def _roughness(self, cells: Cells) -> FloatArray:
        """Only an exact cell may reach before the start, or hold a rough step, whose spike its nodes could miss."""
        earliest, latest = cells["past"] - cells["width"], cells["past"] + (1 - cells["speed"]) * self.step
        hit = (earliest < 0) | np.diff(np.searchsorted(self.rough_steps, [earliest, latest]), axis=0)[0].astype(bool)
        return np.where(hit & (cells["width"] > self._unit), np.inf, super()._roughness(cells))

    @override
    def _between(self, near: FloatArray, far: FloatArray) -> Cells:
        return self._summable(super()._between(near, far))

    @override
    def _first_cells(self, zone: float, step: float) -> Cells:
        zone_start = self._zone_start(zone)
        reach = self._unit * math.ceil((self.start + step - zone_start) / self._unit)
        return np.concatenate([self._lag_cells(reach), self._past_cells(zone_start)])

    @override
    def _past_cells(self, zone_start: float) -> Cells:
        cells = self._old_past_cells[self._old_past_cells["past"] <= zone_start]
        if zone_start > (end := cells["past"].max(initial=0)):
            cells = np.append(self._between(np.array([zone_start]), np.array([end])), cells)
        cells["lag"] = self.start - cells["past"]
        return self._merged_past(cells)

    def _zone_start(self, zone: float) -> float:
        return self._unit * max((self.start - zone) // self._unit, 0)

    def _lag_cells(self, reach: float) -> Cells:
        """The first is exact. Up to a third of the reach they are the old ones, and then regular ones."""
        micro, unit, old = self.past.micro, self._unit, self.past.plane.last_cells if self.start else np.empty(0, CELL)
        old = old[(old["speed"] == FIXED_LAG) & (old["lag"] + old["width"] <= reach / 3)]
        old["past"], edges = self.start - old["lag"], np.append(old["lag"], old["width"].sum())
        apart = (edges[:-2] == 0) | (edges[2:] + micro > (edges[:-2] + micro) * math.exp(LAG_WIDTH))
        old = self._merged(old, self._at_lags(edges[:-2], edges[2:], math.inf), apart)

        near = np.array([edges[-1], unit] if not old.size else edges[-1:])
        while (lag := (near[-1] + micro) * math.exp(LAG_WIDTH) - micro) <= reach / 3:
            near = np.append(near, unit * (lag // unit))
        horizon = max(self.start, reach) + 2 * micro  # lag + age
        ends = np.array([near[-1], reach]) + micro
        places = np.log(ends / (horizon - ends))
        places = np.linspace(places[0], places[1], math.ceil(np.ptp(places) / SHEAR_WIDTH) + 1)
        far = np.unique(unit * np.rint((horizon / (1 + np.exp(-places)) - micro) / unit))
        regular, outer = self._at_lags(near[:-1], near[1:], math.inf), self._at_lags(far[:-1], far[1:], horizon)
        return np.concatenate([old, regular, outer])

    def _at_lags(self, near: FloatArray, far: FloatArray, horizon: float) -> Cells:
        cells, micro = np.zeros(near.size, CELL), self.past.micro
        cells["lag"], cells["past"], cells["width"] = near, self.start - near, far - near
        near, far = near + micro, far + micro
        return self._summable(crowded(cells, far / near, (1 - near / horizon) / (1 - far / horizon)))

    def _summable(self, cells: Cells) -> Cells:
        """The Gauss rules of an exact cell must meet each of its points."""
        cells["bend"][cells["width"] == self._unit] = 0
        cells["pieces"] = np.maximum(
            cells["pieces"], (cells["width"] <= 4 * self._unit) * math.ceil(self._unit / WIDTH)
        )
        return cells
