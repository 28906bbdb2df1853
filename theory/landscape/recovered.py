"""The state in which the dynamics ends once it has found the signal."""

from dataclasses import dataclass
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
    model: Model
    temperature: float
    m: float
    q: float  # overlap of two configurations within the state
    chi: float
    mu: float
    energy: float
    stable: bool  # if not, the dynamics ages near this m instead of settling, and the values are approximate


def recovered_state(model: Model, temperature: float = 0.0, sign: int = 1) -> RecoveredState:
    """Solves m = χ P′(m), q = m² + χ² Q′(q) and q = 1 − Tχ, for an overlap of the given sign.

    It is the stable solution of least |m|, or the one of largest |m| if none is stable.

    For odd p, ``sign=-1`` is the mirror state. At T = 1 the state is a fixed point of Bayes-optimal AMP, and at T = 0
    one of maximum-likelihood AMP. It may exist where a random start does not reach it; see `threshold_states`.
    Raises ValueError where it does not exist.

    >>> from theory import SpikedMatrixTensor
    >>> round(recovered_state(SpikedMatrixTensor(3, delta2=0.25, deltap=float("inf"))).m ** 2, 12)  # 1 − Δ₂
    0.75
    """
    model, temperature = checked_model(model), checks.number("temperature", temperature, least=0)
    if sign not in (1, -1):
        raise ValueError(f"sign must be 1 or -1, not {sign!r}.")
    pull = {k - 2: k * b for k, b in model.P_terms.items()}

    def excess(size: Any) -> Any:
        """(m² + χ² Q′(q) − q)/χ², continued where χ or q would be negative so that it has no roots there."""
        stiffness = np.maximum(polynomial(pull, sign * size), temperature + 1e-150)
        q = 1 - temperature / stiffness
        return (size**2 - q) * stiffness**2 + model.Q(q, 1)

    sizes = [size for size in rising_roots(excess, UNIT_GRID) if size and polynomial(pull, sign * size) > temperature]
    if not sizes:
        raise ValueError(f"{model} has no state with an overlap of sign {sign:+d} at temperature {temperature:g}.")
    states = [_state(model, temperature, sign * size, float(1 / polynomial(pull, sign * size))) for size in sizes]
    return next((state for state in states if state.stable), states[-1])


def _state(model: Model, temperature: float, m: float, chi: float) -> RecoveredState:
    q, (mu, energy) = 1 - temperature * chi, fast_part(model, temperature, chi)
    stable = bool(chi**2 * model.Q(q, 2) < 1 and _is_reached(model, temperature, chi))
    energy -= float(model.P(m))
    return RecoveredState(model=model, temperature=temperature, m=m, q=q, chi=chi, mu=mu, energy=energy, stable=stable)


def _is_reached(model: Model, temperature: float, chi: float) -> bool:
    """The correlation falls all the way to q only if no higher plateau has a smaller μ, that is, a lower W."""
    if temperature < COLD:
        return True
    higher = [gap / temperature for gap in local_minima(model, temperature) if gap < temperature * chi]
    return all(fast_part(model, temperature, other)[0] > fast_part(model, temperature, chi)[0] for other in higher)
