"""The marginal states in which a quench from a random start ages."""

import math
from dataclasses import dataclass

from theory.landscape.plateau import COLD, plateau_gap
from theory.model import Model, checked_model
from theory.runtime import checks
from theory.runtime.io.result import Result


@dataclass(frozen=True, kw_only=True)
class ThresholdStates(Result):
    """The limit t → ∞ at m = 0. Above the dynamical temperature it is the paramagnet, with q = 0.

    q, χ and μ follow from marginality alone. The energy and the ratio assume one-step aging, which is exact for pure
    models and an approximation for mixtures.
    """

    model: Model
    temperature: float
    q: float  # plateau of the correlation
    chi: float  # response of the fast relaxation onto that plateau
    mu: float
    energy: float
    effective_temperature: float  # of the aging part; the temperature itself in the paramagnet
    stable: bool  # a small overlap does not grow exponentially: P″(0) χ ≤ 1


def fast_part(model: Model, temperature: float, chi: float) -> tuple[float, float]:
    """μ = 1/χ + [Q′(1) − Q′(q)]/T and the energy −[Q(1) − Q(q)]/T of an equilibrium relaxation onto q = 1 − Tχ."""
    q, terms = 1 - temperature * chi, model.Q_terms.items()

    def drop(power: int) -> float:
        """(1 − q^power)/T, which stays finite at T = 0."""
        return chi * sum(q**n for n in range(power))

    return 1 / chi + sum(k * a * drop(k - 1) for k, a in terms), -sum(a * drop(k) for k, a in terms)


def threshold_states(model: Model, temperature: float = 0.0) -> ThresholdStates:
    """χ = (1 − q)/T = 1/√Q″(q). Aging adds −Q(q)/T_eff to the energy, with 1/T_eff = χ [Q″(q)/Q′(q) − 1/q].

    >>> from theory import MixedSpin
    >>> round(threshold_states(MixedSpin({3: 1.0})).energy, 3)
    -1.633
    """
    model, temperature = checked_model(model), checks.number("temperature", temperature, least=0)
    gap = plateau_gap(model, temperature)
    q = 1 - gap
    chi = gap / temperature if temperature >= COLD else 1 / math.sqrt(model.Q(1.0, 2))
    mu, energy = fast_part(model, temperature, chi)
    terms = model.Q_terms.items()
    coolness = chi * sum(k * (k - 2) * a * q ** (k - 2) for k, a in terms) / model.Q(q, 1) if q else 1 / temperature
    return ThresholdStates(
        model=model,
        temperature=temperature,
        q=q,
        chi=chi,
        mu=mu,
        energy=float(energy - coolness * model.Q(q)),
        effective_temperature=float(1 / coolness) if coolness else math.inf,
        stable=bool(model.P(0.0, 2) * chi <= 1),
    )
