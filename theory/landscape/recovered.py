"""The state in which the dynamics ends once it has found the signal."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from theory.landscape.plateau import COLD, local_minima
from theory.landscape.threshold_states import fast_part
from theory.model import Model, checked_model, polynomial
from theory.runtime import checks
from theory.runtime.io.result import Result
from theory.runtime.roots import UNIT_GRID, rising_roots


@dataclass(frozen=True, kw_only=True)
class RecoveredState(Result):
    """A state with an overlap, in which the dynamics can settle.

    Attributes
    ----------
    model : Model
        The model.
    temperature : float
        Of the bath.
    m : float
        The overlap with the signal.
    q : float
        The overlap of two configurations within the state.
    chi : float
        The integrated response.
    mu : float
        The Lagrange multiplier.
    energy : float
        It includes −P(m).
    stable : bool
        If not, every solution is unstable towards aging, and the five numbers above are NaN.

    Examples
    --------
    >>> import theory
    >>> state = theory.recovered_state(theory.SpikedMatrixTensor.from_snr(3, snr=3, deltap=1), temperature=1)
    >>> round(state.m, 6), round(state.q, 6), state.stable  # √3 − 1
    (0.732051, 0.732051, True)
    """

    model: Model
    temperature: float
    m: float
    q: float
    chi: float
    mu: float
    energy: float
    stable: bool


def recovered_state(model: Model, temperature: float = 0.0, sign: int = 1) -> RecoveredState:
    """The stable state of least |m| that has an overlap and does not age.

    It solves m = χ P′(m), q = m² + χ² Q′(q) and q = 1 − Tχ. It is stable if χ² Q″(q) < 1 and the correlation meets no
    plateau above q. If P = Q, it is a fixed point of Bayes-optimal AMP at T = 1, and of maximum-likelihood AMP at
    T = 0. It may exist where a random start does not reach it; see `threshold_states`.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        It may have a field.
    temperature : float, default 0
        At least 0.
    sign : {1, -1}, default 1
        Of the overlap. For odd p, −1 gives the mirror state. In a field, the state that it induces has its sign.

    Returns
    -------
    RecoveredState
        With NaN for its numbers if there are solutions, but none is stable.

    Raises
    ------
    ValueError
        If an argument is out of range, or the equations have no solution of that sign. They say nothing of states that
        age at an overlap, which `solve_dmft` finds.

    Examples
    --------
    >>> import theory
    >>> model = theory.SpikedMatrixTensor(3, delta2=0.25, deltap=float("inf"))
    >>> round(theory.recovered_state(model).m ** 2, 12)  # 1 − Δ₂
    0.75
    """
    model, temperature = checked_model(model, field=True), checks.number("temperature", temperature, least=0)
    if isinstance(sign, bool) or sign not in (1, -1):
        raise ValueError(f"sign must be 1 or -1, not {sign!r}.")
    pull, field = {k - 2: k * b for k, b in model.P_terms.items() if k > 1}, model.P_terms.get(1, 0.0)

    def stiffness(size: Any) -> Any:
        """1/χ = P′(m)/m."""
        return polynomial(pull, sign * size) + (sign * field / size if field else 0.0)

    def excess(size: Any) -> Any:
        """(m² + χ² Q′(q) − q)/χ², continued where χ or q would be negative so that it has no roots there."""
        held = np.maximum(stiffness(size), temperature + 1e-150)
        q = 1 - temperature / held
        return (size**2 - q) * held**2 + model.Q(q, 1)

    grid = UNIT_GRID
    if field:  # its m is of the order of the field over the largest other force, however small that ratio is
        forces = abs(field) + temperature + math.sqrt(model.Q(1.0, 2)) + sum(map(abs, pull.values()))
        grid = np.union1d(grid[1:], np.geomspace(abs(field) / forces / 10, 1, 100))
    # In a weak field the paramagnet has q ≈ m², which may be below the rounding of 1 − Tχ.
    sizes = [size for size in rising_roots(excess, grid) if size and stiffness(size) > temperature * (1 - 1e-14)]
    if not sizes:
        raise ValueError(
            f"The equations of a state that does not age have no solution with an overlap of sign {sign:+d} for "
            f"{model} at temperature {temperature:g}. The dynamics may still age at such an overlap; try solve_dmft."
        )
    state = partial(RecoveredState, model=model, temperature=temperature)
    for m in (sign * size for size in sizes):
        chi = float(1 / stiffness(abs(m)))
        q, (mu, energy) = max(1 - temperature * chi, m * m), fast_part(model, temperature, chi)
        if chi**2 * model.Q(q, 2) < 1 and _is_reached(model, temperature, chi):
            return state(m=m, q=q, chi=chi, mu=mu, energy=energy - float(model.P(m)), stable=True)
    return state(m=math.nan, q=math.nan, chi=math.nan, mu=math.nan, energy=math.nan, stable=False)


def _is_reached(model: Model, temperature: float, chi: float) -> bool:
    """The correlation falls all the way to q only if no higher plateau has a smaller μ, that is, a lower W."""
    if temperature < COLD:
        return True
    higher = [gap / temperature for gap in local_minima(model, temperature) if gap < temperature * chi]
    return all(fast_part(model, temperature, other)[0] > fast_part(model, temperature, chi)[0] for other in higher)
