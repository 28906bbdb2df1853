"""The temperatures at which the noise alone forms a glass."""

from theory.model import Model, annealed_down_to, checked_model, glass_temperature


def dynamical_temperature(model: Model) -> float:
    """Below T_d a quench ages: T_d² is the maximum of (1 − q) Q′(q)/q.

    >>> from theory import MixedSpin
    >>> round(dynamical_temperature(MixedSpin({3: 0.5})) ** 2, 12)
    0.375
    """
    return glass_temperature(checked_model(model), lambda q: (1 - q) * model.Q(q, 1) / q)


def static_temperature(model: Model) -> float:
    """Below T_s equilibrium is a glass: T_s² is the maximum of −Q(q)/(q + ln(1 − q)).

    >>> from theory import MixedSpin
    >>> round(static_temperature(MixedSpin({3: 0.5})), 3)
    0.586
    """
    return annealed_down_to(checked_model(model))
