"""The marginal states in which a quench from a random start ages."""

import math
from dataclasses import dataclass

from theory.landscape.aging import one_step_aging
from theory.landscape.plateau import COLD, plateau_gap
from theory.model import Model, checked_model
from theory.runtime import checks
from theory.runtime.io.result import Result


@dataclass(frozen=True, kw_only=True)
class ThresholdStates(Result):
    """The limit t → ∞ of a quench at m = 0. Above the dynamical temperature it is the paramagnet.

    Attributes
    ----------
    model : Model
        The model.
    temperature : float
        Of the bath.
    q : float
        The plateau of the correlation; 0 in the paramagnet.
    chi : float
        The response of the fast relaxation onto that plateau.
    mu : float
        The Lagrange multiplier.
    energy : float
        That of one-step aging, and NaN where such aging cannot exist. At T = 0, typical stationary points turn marginal
        there. A pure model's dynamics tends to it; a mixture's keeps a memory of its start, and ends near it.
    effective_temperature : float
        Of one-step aging, and NaN with the energy. In the paramagnet it is the temperature itself.
    stable : bool
        Whether a small overlap fails to grow exponentially: P″(0) χ ≤ 1.

    Examples
    --------
    >>> import theory
    >>> states = theory.threshold_states(theory.SpikedMatrixTensor.from_snr(4, snr=2, deltap=4))
    >>> round(states.chi**-2, 12), states.energy, states.stable  # Q″(1); a tensor too weak for one step
    (2.75, nan, False)
    """

    model: Model
    temperature: float
    q: float
    chi: float
    mu: float
    energy: float
    effective_temperature: float
    stable: bool


def fast_part(model: Model, temperature: float, chi: float) -> tuple[float, float]:
    """μ = 1/χ + [Q′(1) − Q′(q)]/T and the energy −[Q(1) − Q(q)]/T of an equilibrium relaxation onto q = 1 − Tχ."""
    q, terms = 1 - temperature * chi, model.Q_terms.items()

    def drop(power: int) -> float:
        """(1 − q^power)/T, which stays finite at T = 0."""
        return chi * sum(q**n for n in range(power))

    return 1 / chi + sum(k * a * drop(k - 1) for k, a in terms), -sum(a * drop(k) for k, a in terms)


def threshold_states(model: Model, temperature: float = 0.0) -> ThresholdStates:
    """The marginal states in which a quench from a random start ages, at m = 0.

    The plateau q is the global minimiser of T²/(1 − q) − Q′(q), so in the glass χ = (1 − q)/T = 1/√Q″(q). One-step
    aging has 1/T_eff = χ [Q″(q)/Q′(q) − 1/q] and the energy −[Q(1) − Q(q)]/T − Q(q)/T_eff. It needs a correlation that
    can fall from q to 0 with no other plateau, and an energy of at least −∫₀¹√Q″. In the spiked model that is
    (p − 3)/Δ₂ ≤ q^(p−2)/Δₚ.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        Its signal enters only ``stable``.
    temperature : float, default 0
        At least 0.

    Returns
    -------
    ThresholdStates
        Its ``energy`` and ``effective_temperature`` are NaN where one-step aging fails.

    Raises
    ------
    ValueError
        If the model is none, or the temperature is negative.

    Examples
    --------
    >>> import theory
    >>> round(theory.threshold_states(theory.MixedSpin({3: 1.0})).energy, 3)  # −2√(2/3)
    -1.633
    """
    model, temperature = checked_model(model), checks.number("temperature", temperature, least=0)
    gap = plateau_gap(model, temperature)
    q = 1 - gap
    chi = gap / temperature if temperature >= COLD else 1 / math.sqrt(model.Q(1.0, 2))
    mu, energy = fast_part(model, temperature, chi)
    energy, effective_temperature = one_step_aging(model, q, chi, energy) if q else (energy, temperature)
    return ThresholdStates(
        model=model,
        temperature=temperature,
        q=q,
        chi=chi,
        mu=mu,
        energy=energy,
        effective_temperature=effective_temperature,
        stable=bool(model.P(0.0, 2) * chi <= 1),
    )
