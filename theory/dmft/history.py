"""Everything that a run knows about its past; enough to go on from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from theory.dmft.collocation.mesh import Past
from theory.dmft.collocation.order import Order
from theory.dmft.collocation.plane import Plane, empty_plane
from theory.dmft.collocation.radau import radau
from theory.runtime.checks import FloatArray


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
    zone_per_step: float = 2.5
    regrowth: float = 0.0  # files of format 1 hold it; nothing reads it

    # Through a deep fall of the overlap and after it; see `overlap`.
    scaled_R: FloatArray | None = None  # R(t, t′) m(t′)/m(t) at the plane's nodes, while the fall lasts
    forgotten: int = 0  # the number of first strips whose overlap no longer feeds m

    @classmethod
    def at_start(cls, order: Order, micro: float, log_m0: float | None, controls: int) -> Self:
        series = np.empty((0, order.time_nodes))
        return cls(
            plane=empty_plane(radau(order.time_nodes), radau(order.cell_nodes)),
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
        return [Past(plane, self.micro, self.jumps) for plane in planes]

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
        (starts, slopes), (strip, x) = self.z_parts(), self.plane.locate(t)
        return np.asarray(starts[strip] + x * np.vecdot(slopes[strip], self.plane.in_time.basis(x)))
