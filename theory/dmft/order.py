"""From the user's tolerance to the solver's discretisation."""

import math
from dataclasses import dataclass, replace
from typing import Self

MIN_TOL, MAX_TOL = 1e-11, 1e-2
MAX_NOISE = 1e-3


@dataclass(frozen=True, kw_only=True)
class Order:
    time_nodes: int
    cell_nodes: int
    time_tol: float  # for the last Legendre coefficient in t
    cell_tol: float  # for those in t′; smaller, because a moving cell turns them into noise in t
    newton_tol: float
    cell_width: float = 1.7  # of a cell fixed in the lag, in ln(lag + micro)
    shear_width: float = 1.5  # of a sheared cell, in ln(lag/age)
    piece_width: float = 0.85  # of one Gauss rule, in the same units
    step_per_zone: float = 1.0

    def loosened(self, noise: float) -> Self:
        return replace(self, time_tol=max(self.time_tol, noise), cell_tol=max(self.cell_tol, noise / 3))


def choose_order(tol: float, span: float, extra: int = 0) -> Order:
    """The order for a tolerance and for a run that lasts ``span`` times the model's shortest time scale."""
    digits = max(math.ceil(-math.log10(tol) - 1e-9), 5) + extra
    level = max(digits, 6 if span < 1e5 else 7 if span < 5e5 else 8)
    return Order(
        time_nodes=min(level + 2, 12),
        cell_nodes=2 * level,
        time_tol=5 * tol / 10**extra,
        cell_tol=tol / 10**extra,
        newton_tol=max(1e-2 * tol / 10**extra, 1e-12),
    )


def aging_noise(span: float) -> float:
    """The size of the Legendre tails that no refinement removes, after aging for ``span`` shortest time scales."""
    return float(min(1e-7 * (span / 3e5) ** 2.5, MAX_NOISE))
