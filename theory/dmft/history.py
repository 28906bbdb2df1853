"""Everything that a run knows about its past; enough to go on from."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from theory.dmft.collocation.order import Order
from theory.dmft.collocation.plane import Plane, empty_plane
from theory.dmft.collocation.radau import radau
from theory.runtime.checks import FloatArray


@dataclass(frozen=True, kw_only=True, eq=False)
class History:
    plane: Plane
    micro: float  # the shortest time scale of the model
    z_start: float  # ln|m(0)|
    overlap_until: float  # the time from which m counts as 0; infinite while it is followed
    jumps: FloatArray  # 0, and every time so far at which the protocol jumped; no cell reaches across one

    # Functions of one time, as [strip, ..., time node].
    z: FloatArray  # ln|m|, in which exponential growth is a straight line; constant once m counts as 0
    mu: FloatArray
    energy: FloatArray
    controls: FloatArray  # the temperature, then the weights

    # The state of the step control.
    noise: FloatArray  # [strip]: the level below which aging makes errors impossible to control
    next_step: float
    zone_per_step: float = 2.5
    regrowth: float = 0.0  # a bound on the growth of ln|m| since m counts as 0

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
        return float(self.plane.t[-1])

    @property
    def z_end(self) -> float:
        return float(self.z[-1, -1]) if self.end else self.z_start

    @property
    def has_overlap(self) -> bool:
        return self.overlap_until == np.inf

    def extended(self, plane: Plane, **rows: Any) -> Self:
        series: dict[str, Any] = {name: np.append(getattr(self, name), [row], axis=0) for name, row in rows.items()}
        return replace(self, plane=plane, **series)

    def locate(self, t: FloatArray, side: Literal["left", "right"] = "left") -> tuple[NDArray[np.intp], FloatArray]:
        """The strip of each time, and its place in it from 0 to 1. ``side`` says which of two strips owns their end."""
        ends = self.plane.t
        strip = np.searchsorted(ends[1:-1], t, side)
        return strip, np.asarray((t - ends[strip]) / (ends[strip + 1] - ends[strip]))

    def read(self, series: FloatArray, t: FloatArray, side: Literal["left", "right"] = "left") -> FloatArray:
        """A function of one time, at any times in the run."""
        strip, x = self.locate(t, side)
        return np.asarray(np.einsum("...l,...l->...", series[strip], self.plane.in_time.basis(x)))
