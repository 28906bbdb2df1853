"""Where the cells of a strip go.

Next to the diagonal the cells are fixed in the lag. They are the same in every strip, so that their errors do not
vary in time: a long run amplifies those that do. In the past the cells are fixed in t′, and they split and merge to
follow what happened there. Sheared cells join the two kinds. The cells that move in t′ make up the *zone*. In a very
long run the sheared cells reach down to short lags and grow with the age, so that each strip is a scaled copy of the
last.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from theory.dmft.collocation.order import QUIET, Order
from theory.dmft.collocation.plane import CELL, EDGE, FIXED_LAG, FIXED_PAST, HAIR, Cells, Plane, fraction
from theory.runtime.checks import FloatArray

# Widths are in ln(lag + micro) for cells fixed in the lag, and in ln(lag/age) for the others.
LAG_WIDTH = 1.7
SHEAR_WIDTH = 1.5
PIECE_WIDTH = 0.85  # of one Gauss rule; narrower ones change nothing
RELEASE = 0.3  # the least speed of the zone's far edge in t′, so that the zone leaves every event behind
ZONE_PER_STEP = 2.5  # at the least
NARROWEST_ZONE = 4.0  # in shortest time scales; a narrower one stalls the step control
SLOWEST, FASTEST = 0.01, 0.99  # speeds of a sheared edge, which must not pass for a fixed one
UNEQUAL = 30.0  # the nodes of two merged cells could miss one that is so many times narrower than the other

RATIO = 1.6  # by which the age grows in a self-similar strip. Shorter strips are more, and amplify noise more
SIMILAR_WIDTH = 1.1  # of a self-similar cell
SIMILAR_GAP = 0.4  # the least width of the one next to the cells that are fixed in the lag
SIMILAR_SHARING = 2.5  # cells from the far edge of the zone, within which an edge shares its motion
SIMILAR_FROM = 1e4  # the lag, in shortest time scales, up to which cells stay fixed beside self-similar ones

type LastRow = Callable[..., tuple[FloatArray, FloatArray]]  # see `Mesher`; a fourth argument t asks for earlier rows


class Past(NamedTuple):
    """What a new strip starts from."""

    plane: Plane
    micro: float  # the shortest time scale
    jumps: FloatArray  # 0, and every time so far at which the equations jumped; no cell reaches across one
    diagonal: tuple[float, float] = (1.0, 1.0)  # the fields at t′ = t


class Nodes(NamedTuple):
    lag: FloatArray
    past: FloatArray
    drift: FloatArray  # dx/dt at fixed t′, where x is the cell's coordinate


def nodes(plane: Plane, cells: Cells, dt: FloatArray) -> Nodes:
    """The nodes of the cells of the strip that follows a plane, at the times dt into it, as [time, node]."""
    width, spread, bend = cells["width"][:, None], cells["spread"][:, None], cells["bend"][:, None]
    y, dt = fraction(bend, plane.places(cells)), dt[:, None, None]
    past, speed = cells["past"][:, None] - y * width, cells["speed"][:, None] + y * spread
    if not plane.grain:  # the last node of a cell is the edge of the next one, without rounding
        past[:, -1], speed[:, -1] = np.append(cells["past"][1:], 0.0), np.append(cells["speed"][1:], FIXED_PAST)
    drift = (1 - speed) * (1 + bend) / (1 + bend * y) ** 2 / (width + spread * dt + HAIR)
    lag, past = cells["lag"][:, None] + y * width + speed * dt, past + (1 - speed) * dt
    if plane.grain:  # a first row may be shorter than its cells; the spare nodes repeat its last point
        past = np.maximum(np.rint(past), 0)
        lag = plane.end + dt - past
    return Nodes(*(column.reshape(dt.size, -1) for column in (lag, past, drift)))


def tails(plane: Plane, cells: Cells, F: FloatArray, edge: FloatArray, weights: FloatArray) -> FloatArray:
    """The error of each cell, given the fields [field, ..., node] and their values on the cells' inner edges.

    It takes the last two Legendre coefficients, since one alone may vanish, and the miss at the edge, since a front
    can hide between the edge and the first node. An edge whose value is not known holds NaN.
    """
    F = F.reshape(*weights.shape, -1)
    tested = np.matvec(plane.tests(cells), F)
    errors = np.fmax(abs(tested[..., 1]) + abs(tested[..., 0]) / 4, abs(tested[..., EDGE] - edge) / 2) * weights
    return np.asarray(errors.reshape(-1, cells.size).max(axis=0) * (cells["width"] > plane.grain * F.shape[-1]))


def crowded(cells: Cells, lag_ratio: FloatArray, age_ratio: FloatArray) -> Cells:
    """Crowd the nodes towards zero lag and zero age, given how much nearer to each of these one edge is."""
    cells["bend"] = np.sqrt(lag_ratio / age_ratio) - 1
    cells["pieces"] = np.maximum(np.ceil(np.log(lag_ratio * age_ratio) / PIECE_WIDTH - 1e-6), 1)
    return cells


def halves(cells: Cells, y: FloatArray, rounded: Callable[[FloatArray], FloatArray] = np.asarray) -> Cells:
    """The two parts of each cell, along a new last axis, if it is cut at the fraction y."""
    parts = np.column_stack([cells, cells])
    inner, outer = parts.T
    inner["width"] = rounded(y * inner["width"])
    inner["spread"] *= y
    outer["lag"] += inner["width"]
    outer["past"] -= inner["width"]
    outer["speed"] += inner["spread"]
    outer["width"] -= inner["width"]
    outer["spread"] -= inner["spread"]
    parts["bend"], parts["pieces"] = np.sqrt(1 + parts["bend"]) - 1, (parts["pieces"] + 1) // 2
    return parts


@dataclass(frozen=True, kw_only=True)
class Mesher:
    """Lays out the strip that follows ``past``.

    ``last_row(cells, lag, past)`` gives whatever the cells must resolve, at points [cell, point] of the last row, and
    the weight of an error in each cell. Both run over those functions along their first axis.
    """

    past: Past
    last_row: LastRow
    order: Order
    zone_per_step: float
    self_similar: bool
    bundled: Cells | None = None  # in place of the last strip's cells that are fixed in t′
    finest: float = math.inf  # a lag on which they change, if that is shorter than the shortest time scale
    ringing: float = 0.0  # the lag up to which the fields oscillate; the zone must cover it

    most_splits: ClassVar[int] = 5

    @cached_property
    def start(self) -> float:
        return self.past.plane.end

    def longest_step(self) -> float:
        return self._widest_zone + 2 * self.past.micro

    def cells(self, step: float) -> Cells:
        """Cells for a step, fine enough to hold the last row."""
        zone = min(self._widest_zone, self._wanted_zone(step))
        cells = self._first_cells(zone, step)
        for _ in range(self.most_splits if self.start else 0):
            rough = self._roughness(cells) > self.order.cell_tol
            if not rough.any():
                break
            cells = self.split(cells, rough)
        return cells

    def next_zone(self, cells: Cells, step: float, inner: float, outer: float) -> float:
        """The next ``zone_per_step``, given the errors in t inside the zone and at its far edge.

        Widen the zone when the error sits at that edge, and narrow it when an event is passing through. In a fixed
        ratio to the step, the zone would make the error at its edge the same for every step, however short.
        """
        ratio = cells["width"][cells["speed"] < FIXED_PAST].sum() / step
        return float(max(ratio * (1.4 if outer > max(2 * inner, 0.1) else 0.7), ZONE_PER_STEP))

    def split(self, cells: Cells, chosen: NDArray[np.bool_]) -> Cells:
        """Halve the chosen cells in their own coordinate, or take them apart if they are bundles."""
        plane, cells, old = self.past.plane, cells.copy(), cells[chosen]
        parts = halves(old, self._half(old), plane.rounded)
        parts[old["bundle"] > 0] = plane.parts[old["bundle"][old["bundle"] > 0] - 1]
        parts["lag"][old["bundle"] > 0] = self.start - parts["past"][old["bundle"] > 0]
        cells[chosen] = parts[:, 0]
        return np.insert(cells, np.flatnonzero(chosen) + 1, parts[:, 1])

    def _wanted_zone(self, step: float) -> float:
        return max(self.zone_per_step * step, NARROWEST_ZONE * self.past.micro, self.ringing)

    def _half(self, cells: Cells) -> FloatArray:
        return np.asarray(fraction(cells["bend"], 0.5))

    @property
    def _release(self) -> float:
        """Self-similar cells that are fixed in t′ line up with old strips, where the solution has its small kinks."""
        return RATIO**-3 if self.self_similar else RELEASE

    @cached_property
    def _old_past_cells(self) -> Cells:
        plane = self.past.plane
        if self.bundled is not None:
            return self.bundled
        return plane.last_cells[plane.last_cells["speed"] == FIXED_PAST] if self.start else plane.cells

    @cached_property
    def _old_zone_start(self) -> float:
        return float(self._old_past_cells["past"][0]) if self._old_past_cells.size else 0.0

    @cached_property
    def _widest_zone(self) -> float:
        if self.start == self.past.jumps[-1]:
            return 0.0
        return float(self.start - self._old_zone_start - self._release * (self.start - self.past.plane.t[-2]))

    def _first_cells(self, zone: float, step: float) -> Cells:
        cells = self._zone_cells(zone, step)
        return np.concatenate([cells, self._past_cells(self.start - zone)]) if self.start else cells

    def _roughness(self, cells: Cells) -> FloatArray:
        """The tails that any cells would have on the last row."""
        plane = self.past.plane
        x = np.column_stack([np.zeros(cells.size), plane.places(cells)])
        depth = plane.rounded(fraction(cells["bend"][:, None], x) * cells["width"][:, None])
        lag, past = cells["lag"][:, None] + depth, np.maximum(cells["past"][:, None] - depth, 0)
        F, weights = self.last_row(cells, lag, past)
        return tails(plane, cells, F[..., 1:], F[..., 0], weights)

    def _fixed_lags(self, zone: float) -> FloatArray:
        """The edges that keep their lag: the old ones, and then regular ones, up to the middle of the zone."""
        micro, lags = min(self.past.micro, self.finest), np.zeros(1)
        if zone:
            lags = self.past.plane.last_cells["lag"][self.past.plane.last_cells["speed"] == FIXED_LAG]
        regular = micro * np.expm1(LAG_WIDTH * np.arange(np.log1p(zone / micro) // LAG_WIDTH + 1))
        lags = np.append(lags, regular[regular > 1.001 * lags[-1]])  # the last old one again, but for rounding
        limit = min(zone / 2, SIMILAR_FROM * self.past.micro) if self.self_similar else zone / 2
        return lags[lags <= limit]

    def _sheared_places(self, ends: FloatArray, zone: float) -> FloatArray:
        """ln(lag/age) of the sheared edges, as [start or end of the strip, edge], between the given two edges."""
        if self.self_similar:  # counted from the far edge
            depth = np.arange((ends[0, 1] - ends[0, 0] - SIMILAR_GAP) // SIMILAR_WIDTH, 0, -1)
            share = np.maximum(1 - depth / SIMILAR_SHARING, 0)
            return np.asarray(ends[0, 1] - SIMILAR_WIDTH * depth + (ends[:, 1:] - ends[0, 1]) * share)
        count = int(np.ceil(np.diff(ends).mean() / SHEAR_WIDTH)) if zone else 1
        return np.asarray(ends[:, :1] + np.diff(ends) * np.arange(1, count) / count)

    def _zone_cells(self, zone: float, step: float) -> Cells:
        micro, fixed = min(self.past.micro, self.finest), self._fixed_lags(zone)
        # The age counts from the latest event that the zone can have left behind: lag + age = reach.
        reach = zone / (1 - self._release) + 2 * micro + np.array([[0], [step]])
        span = np.array([[fixed[-1], zone], [fixed[-1], zone + step]]) + micro
        sheared = reach / (1 + np.exp(-self._sheared_places(np.log(span / (reach - span)), zone))) - micro
        sheared_speed = np.clip((sheared[1] - sheared[0]) / step, FIXED_LAG if self.self_similar else SLOWEST, FASTEST)
        lag = np.concatenate([fixed, sheared[0], [zone]])
        speed = np.concatenate([np.full(fixed.size, FIXED_LAG), sheared_speed, [FIXED_PAST]])

        cells = np.zeros(lag.size - 1, CELL)
        cells["lag"], cells["past"], cells["speed"] = lag[:-1], self.start - lag[:-1], speed[:-1]
        cells["width"], cells["spread"] = np.diff(lag), np.diff(speed)
        middle = lag + speed * step / 2 + micro
        age = reach.mean() - middle
        return crowded(cells, middle[1:] / middle[:-1], np.where(speed[1:] > FIXED_LAG, age[:-1] / age[1:], 1.0))

    def _between(self, near: FloatArray, far: FloatArray) -> Cells:
        """Cells that are fixed in t′, from the later times ``near`` to the earlier times ``far``."""
        cells, micro, jumps = np.zeros(near.size, CELL), self.past.micro, self.past.jumps
        cells["lag"], cells["past"], cells["width"], cells["speed"] = self.start - near, near, near - far, FIXED_PAST
        birth, now = jumps[np.searchsorted(jumps, far, side="right") - 1] - micro, self.start + micro
        return crowded(cells, (now - far) / (now - near), (near - birth) / (far - birth))

    def _past_cells(self, zone_start: float) -> Cells:
        """The cells fixed in t′: one for what has left the zone, and the old ones."""
        released = self._between(np.array([zone_start]), np.array([self._old_zone_start]))
        cells = np.append(released, self._old_past_cells)
        cells["lag"] = self.start - cells["past"]
        return self._merged_past(cells)

    def _merged_past(self, cells: Cells) -> Cells:
        edges = np.append(cells["past"], 0.0)
        apart = np.isin(edges[1:-1], self.past.jumps)
        return self._merged(
            cells, self._between(edges[:-2], edges[2:]), apart | (cells["bundle"][1:] + cells["bundle"][:-1] > 0)
        )

    def _merged(self, cells: Cells, pairs: Cells, apart: NDArray[np.bool_]) -> Cells:
        """Join neighbours wherever the cell of their pair will do for both, the smoothest first."""
        if not pairs.size:
            return cells
        unequal = abs(np.diff(np.log(cells["width"]))) > np.log(UNEQUAL)
        roughness = np.where(unequal | apart, np.inf, self._roughness(pairs))
        tol = min(self.order.merge_tol, QUIET) if self.self_similar else self.order.merge_tol
        keep, free = np.ones(cells.size, bool), np.ones(cells.size, bool)
        for pair in np.argsort(roughness):
            if roughness[pair] < tol and free[pair] and free[pair + 1]:
                cells[pair], keep[pair + 1], free[pair : pair + 2] = pairs[pair], False, False
        return cells[keep]
