"""The temperatures at which the noise alone forms a glass."""

import math

from theory.equilibrium.certificate import certificate
from theory.equilibrium.noise import Noise
from theory.equilibrium.parisi import Parisi, Problem
from theory.model import Model, checked_model, glass_temperature
from theory.runtime.roots import root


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
    """The temperature T_s below which equilibrium at m = 0 is a glass.

    It is where the paramagnet loses the certificate of `equilibrium`: T_s² is the maximum of −Q(q)/(q + ln(1 − q)).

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
    Q = Noise(checked_model(model).Q_terms)

    def verdict(temperature: float) -> float:
        paramagnet = Parisi(q=[0.0], continuous=[], chi=[1 / temperature])
        return 1.0 if certificate(Problem(Q, temperature), paramagnet).shortfall else -1.0

    # The paramagnet is unstable below √Q″(0). Every power up to 1,000 has T_s² between Q(1)/100 and Q′(1).
    low = math.sqrt(max(Q(0.0, 2), Q(1.0) / 100))
    return root(verdict, low, math.sqrt(Q(1.0, 1))) if verdict(low) > 0 else low
