"""The analytic boundaries of the spiked matrix-tensor model, by name."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theory.amp import boundaries
from theory.equilibrium.likelihood import maximum_likelihood
from theory.landscape import stability, trivialization
from theory.model import tensor_order
from theory.runtime import checks
from theory.runtime.checks import FloatArray

_FIXED: dict[str, Callable[[int, float], float]] = {
    "amp": lambda p, b: 1.0,  # m ← Q′(m)/(1 + Q′(m)) has the slope λ at m = 0
    "it": boundaries.information_theoretic,
    "dynamic_spinodal": boundaries.dynamic_spinodal,
    "algorithmic_spinodal": boundaries.algorithmic_spinodal,
    "maximum_likelihood": maximum_likelihood,
    "ml_amp": boundaries.ml_amp,
    "gradient_flow": stability.gradient_flow,
    "trivialization": trivialization.band,
    "trivialization_equator": trivialization.equator,
    "trivialization_complete": trivialization.complete,
}
THERMAL_LINES: dict[str, Callable[..., float]] = {
    "langevin": stability.langevin,
    "langevin_reentrance": lambda p, b, temperature: stability.reentrant_window(p, b, temperature)[1],
    "langevin_reentrance_bottom": lambda p, b, temperature: stability.reentrant_window(p, b, temperature)[0],
}
MIN_DELTAP = 1e-12
LINES = (*_FIXED, *THERMAL_LINES)


def line_temperature(line: str, temperature: Any) -> float | None:
    """That of the line's dynamics, or None if it has none. A temperature that the line would not use is refused."""
    heat = None if temperature is None else checks.number("temperature", temperature, least=0)
    if checks.choice("line", line, LINES) in THERMAL_LINES:
        return 1.0 if heat is None else heat
    if line == "gradient_flow":
        if heat:
            raise ValueError(f"temperature must be 0 for gradient_flow, not {heat:g}; the line langevin takes any.")
        return 0.0
    if heat is not None:
        raise ValueError(f"temperature must be left out for {line}, which does not depend on it.")
    return None


def critical_snr(line: str, p: int, deltap: ArrayLike, *, temperature: float | None = None) -> FloatArray:
    """The signal-to-noise ratio λ = 1/Δ₂ on a line of the spiked model's phase diagram, at N = ∞.

    Parameters
    ----------
    line : str
        With b = 1/Δₚ, one of

        - ``amp``: Bayes-optimal AMP leaves m = 0, at λ = 1
        - ``it``: the high overlap becomes the optimal one (information-theoretic threshold)
        - ``dynamic_spinodal``: the fixed point of high overlap appears
        - ``algorithmic_spinodal``: the fixed point of low overlap vanishes
        - ``maximum_likelihood``: the ground state gains an overlap; see `equilibrium`
        - ``ml_amp``: maximum-likelihood AMP leaves m = 0, at λ² = λ + b
        - ``gradient_flow``: above λ² = λ + (p − 1) b, gradient flow amplifies a small overlap exponentially
        - ``langevin``: the same for Langevin dynamics, at λχ = 1 with the χ of `threshold_states`
        - ``langevin_reentrance``: the top of a second window of growth, below the langevin line
        - ``langevin_reentrance_bottom``: the bottom of that window
        - ``trivialization``: the annealed complexity of minima next to the equator vanishes
        - ``trivialization_equator``: that at m = 0 does
        - ``trivialization_complete``: that of all spurious minima does
    p : int
        The order of the tensor, from 3 to 1,000.
    deltap : array_like
        Its noise Δₚ, from 1e-12 to ``inf``.
    temperature : float, optional
        Of the three Langevin lines, where it is 1 unless given. ``gradient_flow`` takes only 0, and the others none.

    Returns
    -------
    float or ndarray
        λ in the shape of ``deltap``, and NaN where the line does not exist.

    Raises
    ------
    ValueError
        If an argument is out of range, or the line would not use the temperature.

    Examples
    --------
    >>> import theory
    >>> theory.critical_snr("gradient_flow", p=3, deltap=[1.0, 1 / 3])
    array([2., 3.])
    """
    heat = line_temperature(line, temperature)
    p, noise = tensor_order(p), checks.numbers("deltap", deltap, above=0, infinite=True)
    checks.numbers("deltap", noise, least=MIN_DELTAP, infinite=True)
    function = partial(THERMAL_LINES[line], temperature=heat) if line in THERMAL_LINES else _FIXED[line]
    return np.reshape([function(p, 1 / delta) for delta in noise.ravel().tolist()], noise.shape)[()]
