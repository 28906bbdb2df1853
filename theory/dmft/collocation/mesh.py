"""Where the cells of a strip go.

Next to the diagonal the cells are fixed in the lag. They are the same in every strip, so that their errors do not
vary in time: aging amplifies those that do. In the past the cells are fixed in t′, and they split and merge to follow
what happened there. Sheared cells join the two kinds. The cells that move in t′ make up the *zone*. In a very old
glass the sheared cells reach down to short lags and grow with the age, so that each strip is a scaled copy of the last.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theory.dmft.collocation.order import QUIET, Order
from theory.dmft.collocation.plane import CELL, Cells, Plane, fraction, values_at
from theory.dmft.collocation.radau import Radau
from theory.dmft.history import History
from theory.runtime.checks import FloatArray

# The far edge of the zone advances at no less than this rate, so the zone leaves every event behind.
RELEASE = 0.3
LAG_WIDTH = 1.7  # of a cell fixed in the lag, in ln(lag + micro)
SHEAR_WIDTH = 1.5  # of a sheared cell, in ln(lag/age)
PIECE_WIDTH = 0.85  # of one Gauss rule, in the same units; narrower ones change nothing
RATIO = 1.6  # by which the age grows in a self-similar strip. Shorter strips are more, and amplify noise more
SIMILAR_WIDTH = 1.1  # of a self-similar cell, likewise
SIMILAR_FROM = 1e3  # the lag, in shortest time scales, up to which cells stay fixed beside self-similar ones
MAX_SPLITS = 5


class Nodes(NamedTuple):
    lag: FloatArray
    past: FloatArray
    drift: FloatArray  # dx/dt at fixed t′, where x is the cell's coordinate


def nodes(cells: Cells, rule: Radau, dt: FloatArray) -> Nodes:
    """The nodes of a strip's cells at the times dt into it, as [time, node]."""
    width, spread, bend = cells["width"][:, None], cells["spread"][:, None], cells["bend"][:, None]
    y, dt = fraction(bend, rule.nodes), dt[:, None, None]
    past, speed = cells["past"][:, None] - y * width, cells["speed"][:, None] + y * spread
    past[:, -1], speed[:, -1] = np.append(cells["past"][1:], 0.0), np.append(cells["speed"][1:], 1.0)  # unrounded
    drift = (1 - speed) * (1 + bend) / (1 + bend * y) ** 2 / (width + spread * dt + 1e-300)
    columns = cells["lag"][:, None] + y * width + speed * dt, past + (1 - speed) * dt, drift
    return Nodes(*(column.reshape(dt.size, -1) for column in columns))


def error_weights(history: History, cells: Cells, t: FloatArray, far_past: FloatArray) -> FloatArray:
    """What an error in C or in R counts for in each cell, as [field, ..., cell], given t′ at the cells' far edges.

    R matters through its integral. The equation of ln|m| also multiplies it by m(t′)/m(t), so while m decays R must
    be known to as many more digits.
    """
    of_R = (1 + cells["width"] / (4 * history.micro)) * np.ones(far_past.shape)
    if history.has_overlap:
        of_R *= np.exp(np.maximum(history.read(history.z, far_past) - history.read(history.z, t)[..., None], 0))
    return np.array([np.ones(of_R.shape), of_R])


def tails(F: FloatArray, edge: FloatArray, rule: Radau, weights: FloatArray) -> FloatArray:
    """The error of each cell, given the fields [field, ..., node] and their values on the cells' inner edges.

    It takes the last two Legendre coefficients, since one alone may vanish, and the miss at the edge, since a front
    can hide between the edge and the first node.
    """
    F = F.reshape(*weights.shape, -1)
    last, miss = abs(F @ rule.legendre[-2:].T), abs(F @ rule.basis(np.zeros(())) - edge)
    errors = np.maximum(last[..., 1] + 0.25 * last[..., 0], 0.5 * miss) * weights
    return np.asarray(errors.reshape(-1, weights.shape[-1]).max(axis=0))


def split(cells: Cells, chosen: NDArray[np.bool_]) -> Cells:
    """Halve the chosen cells in their own coordinate."""
    inner, outer = cells[chosen], cells[chosen]
    y = fraction(inner["bend"], 0.5)
    inner["width"] *= y
    inner["spread"] *= y
    outer["lag"] += inner["width"]
    outer["past"] -= inner["width"]
    outer["speed"] += inner["spread"]
    outer["width"] -= inner["width"]
    outer["spread"] -= inner["spread"]
    for half in (inner, outer):
        half["bend"], half["pieces"] = np.sqrt(1 + half["bend"]) - 1, (half["pieces"] + 1) // 2
    cells = cells.copy()
    cells[chosen] = inner
    return np.insert(cells, np.flatnonzero(chosen) + 1, outer)


@dataclass(frozen=True)
class Mesher:
    """Lays out the strip that follows ``history``."""

    history: History
    order: Order
    self_similar: bool = False

    @property
    def plane(self) -> Plane:
        return self.history.plane

    @cached_property
    def start(self) -> float:
        return float(self.plane.t[-1])

    @property
    def _release(self) -> float:
        """Self-similar cells that are fixed in t′ line up with old strips, where the solution has its small kinks."""
        return RATIO**-3 if self.self_similar else RELEASE

    @cached_property
    def _far(self) -> Cells:
        return self.plane.last_cells[self.plane.last_cells["speed"] == 1] if self.start else self.plane.cells

    @cached_property
    def _old_top(self) -> float:
        return float(self._far["past"][0]) if self._far.size else 0.0

    @cached_property
    def _widest_zone(self) -> float:
        if self.start == self.history.jumps[-1]:
            return 0.0
        return float(self.start - self._old_top - self._release * (self.start - self.plane.t[-2]))

    def longest_step(self) -> float:
        return self._widest_zone + 2 * self.history.micro

    def cells(self, h: float) -> Cells:
        """Cells for a step h, fine enough to hold the last row."""
        zone = min(self._widest_zone, max(self.history.zone_per_step * h, 4 * self.history.micro))
        cells = self._moving(zone, h)
        if not self.start:
            return cells
        cells = np.concatenate([cells, self._fixed(self.start - zone)])
        for _ in range(MAX_SPLITS):
            rough = self._roughness(cells) > self.order.cell_tol
            if not rough.any():
                break
            cells = split(cells, rough)
        return cells

    def _roughness(self, cells: Cells) -> FloatArray:
        """The tails that any cells would have on the last row."""
        rule = self.plane.in_cell
        depth = fraction(cells["bend"][:, None], np.append(0.0, rule.nodes)) * cells["width"][:, None]
        past = np.maximum(cells["past"][:, None] - depth, 0)
        F = values_at(self.plane, self.start, cells["lag"][:, None] + depth, past)
        weights = error_weights(self.history, cells, np.array(self.start), past[:, -1])
        return tails(F[..., 1:], F[..., 0], rule, weights)

    def _shaped(self, cells: Cells, lag_ratio: FloatArray, age_ratio: FloatArray) -> Cells:
        """Crowd the nodes towards zero lag and zero age, given how much nearer to each of these one edge is."""
        cells["bend"] = np.sqrt(lag_ratio / age_ratio) - 1
        cells["pieces"] = np.maximum(np.ceil(np.log(lag_ratio * age_ratio) / PIECE_WIDTH - 1e-6), 1)
        return cells

    def _moving(self, zone: float, h: float) -> Cells:
        micro, width = self.history.micro, LAG_WIDTH
        fixed = self.plane.last_cells["lag"][self.plane.last_cells["speed"] == 0] if zone else np.zeros(1)
        regular = micro * np.expm1(width * np.arange(np.log1p(zone / micro) // width + 1))
        fixed = np.append(fixed, regular[regular > 1.001 * fixed[-1]])
        fixed = fixed[fixed <= min(zone / 2, SIMILAR_FROM * micro if self.self_similar else np.inf)]

        # Sheared edges are evenly spaced in ln(lag/age), both at the start of the strip and at its end. The age
        # counts from the latest event that the zone can have left behind.
        reach = zone / (1 - self._release) + 2 * micro + np.array([[0], [h]])
        span = np.array([[fixed[-1], zone], [fixed[-1], zone + h]]) + micro
        logit = np.log(span / (reach - span))
        if self.self_similar:  # counted from the far edge, of whose motion only the nearest two take a share
            depth = np.arange((np.diff(logit[0]).item() - 0.4) // SIMILAR_WIDTH, 0, -1)
            places = logit[0, 1] - SIMILAR_WIDTH * depth + (logit[:, 1:] - logit[0, 1]) * np.maximum(1 - depth / 2.5, 0)
        else:
            count = int(np.ceil(np.diff(logit).mean() / SHEAR_WIDTH)) if zone else 1
            places = logit[:, :1] + np.diff(logit) * np.arange(1, count) / count
        sheared = reach / (1 + np.exp(-places)) - micro
        lag = np.concatenate([fixed, sheared[0], [zone]])
        inner_speeds = np.clip((sheared[1] - sheared[0]) / h, 0 if self.self_similar else 0.01, 0.99)
        speed = np.concatenate([np.zeros(fixed.size), inner_speeds, [1.0]])

        cells = np.zeros(lag.size - 1, CELL)
        cells["lag"], cells["past"], cells["speed"] = lag[:-1], self.start - lag[:-1], speed[:-1]
        cells["width"], cells["spread"] = np.diff(lag), np.diff(speed)
        middle = lag + speed * h / 2 + micro
        age = reach.mean() - middle
        return self._shaped(cells, middle[1:] / middle[:-1], np.where(speed[1:] > 0, age[:-1] / age[1:], 1.0))

    def _between(self, near: FloatArray, far: FloatArray) -> Cells:
        cells = np.zeros(near.size, CELL)
        cells["lag"], cells["past"], cells["width"], cells["speed"] = self.start - near, near, near - far, 1.0
        birth = self.history.jumps[np.searchsorted(self.history.jumps, far, side="right") - 1] - self.history.micro
        now = self.start + self.history.micro
        return self._shaped(cells, (now - far) / (now - near), (near - birth) / (far - birth))

    def _fixed(self, top: float) -> Cells:
        """The cells fixed in t′: the old ones, one for what has left the zone, and fewer wherever that will do."""
        cells = np.append(self._between(np.array([top]), np.array([self._old_top])), self._far)
        cells["lag"] = self.start - cells["past"]
        if cells.size == 1:
            return cells
        edges = np.append(cells["past"], 0.0)
        pairs = self._between(edges[:-2], edges[2:])
        unequal = abs(np.diff(np.log(cells["width"]))) > np.log(30)  # the pair's nodes could miss the narrow cell
        roughness = np.where(unequal | np.isin(edges[1:-1], self.history.jumps), np.inf, self._roughness(pairs))
        tol = min(self.order.merge_tol, QUIET) if self.self_similar else self.order.merge_tol
        keep, free = np.ones(cells.size, bool), np.ones(cells.size, bool)
        for n in np.argsort(roughness):
            if roughness[n] < tol and free[n] and free[n + 1]:
                cells[n], keep[n + 1], free[n : n + 2] = pairs[n], False, False
        return cells[keep]
