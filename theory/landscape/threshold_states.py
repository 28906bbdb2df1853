"""The marginal states in which a quench from a random start ages."""

import math
from dataclasses import dataclass

from theory.landscape.aging import one_step_aging
from theory.landscape.plateau import COLD, plateau_gap
from theory.model import Model, checked_model
from theory.optimizer import Optimizer
from theory.runtime import checks
from theory.runtime.io.result import Result
lazy from theory.landscape.stationary.rule import Rule, located, steady_temperature
lazy from theory.landscape.stationary.state import stationary_state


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
        T + ⟨x, f⟩, with the force f on the full data. In continuous time it is the Lagrange multiplier.
    energy : float
        That of one-step aging, and NaN where such aging cannot exist. At T = 0, typical stationary points turn marginal
        there. A pure model's dynamics tends to it; a mixture's keeps a memory of its start, and ends near it.
    effective_temperature : float
        Of one-step aging, and NaN with the energy. In the paramagnet it is the temperature itself or, under an
        optimizer, the ratio of fluctuation to response at zero frequency.
    stable : bool
        Whether a small overlap fails to grow exponentially: P″(0) χ ≤ 1. At a finite step, a signal that repels must
        also be too weak to make m alternate and grow.
    optimizer : Optimizer or None
        The update rule; None in continuous time.
    multiplier : float or None
        The limit of the optimizer's λ_t. Under the soft constraint, ⟨y, y⟩ = 1 + multiplier/stiffness.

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
    optimizer: Optimizer | None = None
    multiplier: float | None = None


def fast_part(model: Model, temperature: float, chi: float) -> tuple[float, float]:
    """μ = 1/χ + [Q′(1) − Q′(q)]/T and the energy −[Q(1) − Q(q)]/T of an equilibrium relaxation onto q = 1 − Tχ."""
    q, terms = 1 - temperature * chi, model.Q_terms.items()

    def drop(power: int) -> float:
        """(1 − q^power)/T, which stays finite at T = 0."""
        return chi * sum(q**n for n in range(power))

    return 1 / chi + sum(k * a * drop(k - 1) for k, a in terms), -sum(a * drop(k) for k, a in terms)


def threshold_states(
    model: Model, temperature: float | None = None, *, optimizer: Optimizer | None = None
) -> ThresholdStates:
    """The marginal states in which a quench from a random start ages, at m = 0.

    The plateau q is the global minimiser of T²/(1 − q) − Q′(q), so in the glass χ = (1 − q)/T = 1/√Q″(q). One-step
    aging has 1/T_eff = χ [Q″(q)/Q′(q) − 1/q] and the energy −[Q(1) − Q(q)]/T − Q(q)/T_eff. It needs a correlation that
    can fall from q to 0 with no other plateau, and an energy of at least −∫₀¹√Q″. In the spiked model that is
    (p − 3)/Δ₂ ≤ q^(p−2)/Δₚ.

    Under an optimizer the fast relaxation is not in equilibrium. It is then the stationary solution of the recursion of
    `solve_discrete`, with q and χ good to about 1e-6, and μ and the energy to 1e-5. A glass still has χ² Q″(q) = 1,
    and ages in the same way. Cyclic batches of three or more parts end the aging, and have q = 0.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        Its signal enters only ``stable``.
    temperature : float, optional
        Of Langevin dynamics in continuous time: at least 0, and 0 unless given.
    optimizer : Optimizer, optional
        An update rule, in place of that dynamics and its temperature.

    Returns
    -------
    ThresholdStates
        Its ``energy`` and ``effective_temperature`` are NaN where one-step aging fails.

    Raises
    ------
    ValueError
        If the model is none, or the temperature is negative or comes with an optimizer. Also if the optimizer has no
        stationary state: its step is unstable, or it changes with the step number. Reshuffled batches are refused, and
        so are cyclic ones where they leave a glass or end its aging only after some 1e7 epochs.
    SolverError
        If that state cannot be resolved.

    Examples
    --------
    >>> import theory
    >>> round(theory.threshold_states(theory.MixedSpin({3: 1.0})).energy, 3)  # −2√(2/3)
    -1.633

    The noise of batches lowers the plateau.

    >>> sgd = theory.Optimizer(0.1, batches=theory.Batches("fresh", fraction=0.25))
    >>> states = theory.threshold_states(theory.MixedSpin({3: 0.5}), optimizer=sgd)
    >>> round(states.q, 4), round(states.chi**2 * 3 * states.q, 9)
    (0.8498, 1.0)
    """
    model = checked_model(model)
    if optimizer is None:
        return _of_langevin(model, checks.number("temperature", 0.0 if temperature is None else temperature, least=0))
    if temperature is not None:
        raise ValueError("temperature must be left out with an optimizer, which has its own.")
    return _of_optimizer(model, optimizer, steady_temperature(optimizer))


def _of_langevin(model: Model, temperature: float) -> ThresholdStates:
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


def _of_optimizer(model: Model, optimizer: Optimizer, temperature: float) -> ThresholdStates:
    rule = Rule.of(model, optimizer)
    with located(f"on {model}"):
        state = stationary_state(rule)
    length, pull = state.length, float(model.P(0.0, 2))
    energy, effective_temperature = state.fast_energy, state.theta
    if state.q:
        energy, effective_temperature = one_step_aging(
            rule.landscape(length), state.q / length, state.chi / length, energy
        )
    return ThresholdStates(
        model=model,
        temperature=temperature,
        q=state.q,
        chi=state.chi,
        mu=temperature + rule.share * state.virial,
        energy=rule.share * energy,
        effective_temperature=effective_temperature,
        stable=max(pull * state.chi, pull * state.alternating) <= 1,
        optimizer=optimizer,
        multiplier=state.multiplier,
    )
