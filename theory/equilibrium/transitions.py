"""The temperatures at which the noise alone forms a glass."""

from theory.model import Model, annealed_down_to, checked_model, glass_temperature


def dynamical_temperature(model: Model) -> float:
    """The temperature T_d below which a quench ages at m = 0: T_d² is the maximum of (1 − q) Q′(q)/q.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        Only its noise matters at m = 0.

    Returns
    -------
    float
        T_d.

    Raises
    ------
    ValueError
        If the model is none.

    Examples
    --------
    >>> import theory
    >>> round(theory.dynamical_temperature(theory.MixedSpin({3: 0.5})) ** 2, 12)  # 3/8
    0.375
    """
    return glass_temperature(checked_model(model).Q, lambda q: (1 - q) * model.Q(q, 1) / q)


def static_temperature(model: Model) -> float:
    """The temperature T_s below which equilibrium at m = 0 is a glass: T_s² is the maximum of −Q(q)/(q + ln(1 − q)).

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        Only its noise matters at m = 0.

    Returns
    -------
    float
        T_s.

    Raises
    ------
    ValueError
        If the model is none.

    Examples
    --------
    >>> import theory
    >>> round(theory.static_temperature(theory.MixedSpin({3: 0.5})), 3)
    0.586
    """
    return annealed_down_to(checked_model(model))
