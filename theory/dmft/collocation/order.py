"""From the user's tolerance to the solver's discretisation."""

import math
from dataclasses import dataclass, replace
from typing import Self

MIN_TOL, MAX_TOL = 1e-10, 1e-2
MAX_NOISE = 1e-4
BRIEF_SPAN = 1e5  # in shortest time scales; up to this, aging hardly amplifies what Newton's method leaves
LONG_SPAN = 5e6  # beyond this, aging needs strips that are scaled copies of each other
LATTICE_SPAN = 1e6  # up to which those coarser settings were checked
QUIET = 1e-10  # the errors of Newton's method and of merged cells that such strips can bear


@dataclass(frozen=True, kw_only=True)
class Order:
    time_nodes: int
    cell_nodes: int
    time_tol: float  # for the last Legendre coefficient in t
    cell_tol: float  # for those in t′; smaller, because a moving cell turns them into noise in t
    merge_tol: float  # for two cells to become one; smaller again, so that they do not split and merge in turn
    newton_tol: float

    @property
    def quiet(self) -> bool:
        """Whether Newton's errors are small enough for self-similar strips to pay."""
        return self.newton_tol <= QUIET

    def loosened(self, noise: float) -> Self:
        """Refining cannot remove the noise of aging, and would add to it. So would coarser merges."""
        return replace(
            self,
            time_tol=max(self.time_tol, noise),
            cell_tol=max(self.cell_tol, noise / 3),
            newton_tol=max(self.newton_tol, noise / 3e3),
        )


def choose_order(tol: float, span: float, extra: int) -> Order:
    """The order for a tolerance and for a run that lasts ``span`` times the model's shortest time scale.

    Each ``extra`` level adds nodes in both directions, and divides the tolerances by ten.
    """
    digits = max(math.ceil(-math.log10(tol) - 1e-9), 5)
    level = max(digits, 5 if span < 1e4 else 6 if span < 1e5 else 7 if span < 5e5 else 8) + extra
    tol = max(min(tol, 1e-3 if span < 1e4 else 1e-5) / 10**extra, MIN_TOL / 10)
    return Order(
        time_nodes=min(level + 2, 12 + extra),
        cell_nodes=2 * level,
        time_tol=5 * tol,
        cell_tol=tol,
        merge_tol=0.3 * min(tol, 10.0 ** (1 - level)),
        newton_tol=max(min(tol / (10 if span < BRIEF_SPAN else 100), 1e-7 if span < LONG_SPAN else QUIET), 1e-12),
    )


def lattice_order(tol: float, span: float) -> Order:
    """No cell of a lattice is sheared, so aging has less noise to amplify, and coarser settings serve for longer."""
    order = choose_order(tol, span / 2, 0)
    if span > LATTICE_SPAN:
        return order
    return replace(order, merge_tol=0.3 * order.cell_tol, newton_tol=min(order.cell_tol / 10, 1e-7))


def aging_noise(span: float, quiet: bool) -> float:
    """The size of the Legendre tails that remain after aging for ``span`` shortest time scales; an empirical law."""
    return float(min(1e-7 * (span / (3e6 if quiet else 3e5)) ** 2.5, MAX_NOISE))
