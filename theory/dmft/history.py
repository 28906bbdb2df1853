"""Everything that a run knows about its past; enough to go on from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from theory.dmft.collocation.layout.mesh import ZONE_PER_STEP, Past
from theory.dmft.collocation.order import Order
from theory.dmft.collocation.plane import Plane, empty_plane
from theory.dmft.collocation.radau import radau
from theory.runtime.checks import FloatArray

NO_OVERLAP = -700.0  # the envelope of an overlap that starts from 0


class Motion(NamedTuple):
    """What a run of `collocation.newton.second_order` keeps besides. Its overlap is a exp(z)."""

    diagonals: tuple[tuple[float, float], ...]  # of the plane's fields, of U and of DU
    powers: FloatArray  # U and DU, each laid out as the plane's fields
    a: FloatArray  # [strip, time node]
    series: FloatArray  # [strip, U or DU, function, time node]: the unknown a, and the system's own functions
    first: FloatArray  # the same at t = 0

    @classmethod
    def at_start(cls, order: Order, diagonals: tuple[tuple[float, float], ...], first: FloatArray) -> Self:
        times = order.time_nodes
        return cls(
            diagonals, np.empty((2, 2, times, 0)), np.empty((0, times)), np.empty((0, *first.shape, times)), first
        )

    @property
    def last(self) -> FloatArray:
        return self.series[-1, ..., -1] if self.a.size else self.first


@dataclass(frozen=True, kw_only=True, eq=False)
class History:
    plane: Plane  # C and R
    micro: float  # the shortest time scale of the model
    z_start: float  # ln|m(0)|
    overlap_until: float  # the time from which m counts as 0; infinite while it is followed
    jumps: FloatArray  # 0, and every time so far at which the protocol jumped

    # Functions of one time, as [strip, ..., time node].
    z: FloatArray  # ln|m|, in which exponential growth is a straight line; constant once m counts as 0
    mu: FloatArray
    energy: FloatArray
    controls: FloatArray  # the temperature, then the weights

    # The state of the step control.
    noise: FloatArray  # [strip]: the level below which aging makes errors impossible to control
    next_step: float
    full_step: float = 0.0  # the step with which the last strip would just have met its tolerance; 0 if not known
    zone_per_step: float = ZONE_PER_STEP
    regrowth: float = 0.0  # files of format 1 hold it; nothing reads it

    # Through a deep fall of the overlap and after it; see `overlap`.
    scaled_R: FloatArray | None = None  # R(t, t′) m(t′)/m(t) at the plane's nodes, while the fall lasts
    forgotten: int = 0  # the number of first strips whose overlap no longer feeds m

    motion: Motion | None = None  # with it, z is only an envelope of m, and may jump from one strip to the next

    @classmethod
    def at_start(cls, order: Order, micro: float, log_m0: float | None, controls: int, grain: int = 0) -> Self:
        series = np.empty((0, order.time_nodes))
        return cls(
            plane=empty_plane(radau(order.time_nodes), radau(order.cell_nodes), grain),
            micro=micro,
            z_start=log_m0 or 0.0,
            overlap_until=0.0 if log_m0 is None else np.inf,
            jumps=np.zeros(1),
            z=series,
            mu=series,
            energy=series,
            controls=np.empty((0, controls, order.time_nodes)),
            noise=np.empty(0),
            next_step=micro,
        )

    @property
    def end(self) -> float:
        return self.plane.end

    @property
    def z_end(self) -> float:
        return float(self.z[-1, -1]) if self.end else self.z_start

    @property
    def has_overlap(self) -> bool:
        return self.overlap_until == np.inf

    @cached_property
    def pasts(self) -> list[Past]:
        """For the collocation: that of C and R, and in a deep fall that of the scaled response."""
        planes = [self.plane]
        if self.scaled_R is not None:
            planes.append(self.plane._replace(F=np.stack([np.ones(self.scaled_R.shape), self.scaled_R])))
        diagonal = self.motion.diagonals[0] if self.motion else (1.0, 1.0)
        return [Past(plane, self.micro, self.jumps, diagonal) for plane in planes]

    def past_of(self, power: int) -> Past:
        """That of U or of DU."""
        assert self.motion
        plane = self.plane._replace(F=self.motion.powers[power])
        return Past(plane, self.micro, self.jumps, self.motion.diagonals[1 + power])

    def extended(self, plane: Plane, **rows: Any) -> Self:
        series: dict[str, Any] = {name: np.append(getattr(self, name), [row], axis=0) for name, row in rows.items()}
        return replace(self, plane=plane, **series)

    def read(self, series: FloatArray, t: FloatArray) -> FloatArray:
        """A function of one time, at any times in the run."""
        return self.plane.read(series, t)

    def z_parts(self) -> tuple[FloatArray, FloatArray]:
        """ln|m| = start + x · slope(x) in each strip. It passes through the strip's start, so it is continuous."""
        starts = np.append(self.z_start, self.z[:-1, -1])
        return starts, (self.z - starts[:, None]) / self.plane.in_time.nodes

    def z_at(self, t: FloatArray) -> FloatArray:
        if self.motion:
            return self.read(self.z, t)
        (starts, slopes), (strip, x) = self.z_parts(), self.plane.locate(t)
        return np.asarray(starts[strip] + x * np.vecdot(slopes[strip], self.plane.in_time.basis(x)))

    def factor(self, t: FloatArray) -> FloatArray:
        """What multiplies exp(z) in the overlap. It is 1 without a `Motion`."""
        if not self.motion:
            return np.ones(t.shape)
        return np.where(t == 0, self.motion.first[0, 0], self.read(self.motion.a, t))

    def log_size(self, t: FloatArray) -> FloatArray:
        """ln|m|."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.where(t == 0, self.z_start, self.z_at(t)) + np.log(abs(self.factor(t))))
