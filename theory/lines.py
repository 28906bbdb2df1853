"""The analytic boundaries of the spiked matrix-tensor model, by name."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from theory.amp import boundaries
from theory.landscape import stability, trivialization
from theory.model import tensor_order
from theory.runtime import checks
from theory.runtime.checks import FloatArray

_FIXED: dict[str, Callable[[int, float], float]] = {
    "amp": lambda p, b: 1.0,  # m ← Q′(m)/(1 + Q′(m)) has the slope λ at m = 0
    "it": boundaries.information_theoretic,
    "dynamic_spinodal": boundaries.dynamic_spinodal,
    "algorithmic_spinodal": boundaries.algorithmic_spinodal,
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


def critical_snr(line: str, p: int, deltap: ArrayLike, *, temperature: float = 1.0) -> FloatArray:
    """The signal-to-noise ratio 1/Δ₂ on a line of the phase diagram, in the shape of ``deltap``.

    - ``amp``: Bayes-optimal AMP leaves m = 0
    - ``it``: the high overlap becomes the optimal one (information-theoretic threshold)
    - ``dynamic_spinodal``: the fixed point of high overlap appears
    - ``algorithmic_spinodal``: the fixed point of low overlap vanishes
    - ``ml_amp``: maximum-likelihood AMP leaves m = 0
    - ``gradient_flow``: above it, gradient flow amplifies a small overlap exponentially
    - ``langevin``: the same for Langevin dynamics at ``temperature``
    - ``langevin_reentrance``: the top of a second window of growth, below the langevin line
    - ``langevin_reentrance_bottom``: the bottom of that window
    - ``trivialization``: the band of spurious minima next to the equator vanishes
    - ``trivialization_equator``: those at m = 0 vanish
    - ``trivialization_complete``: all of them vanish

    The result is NaN where the line does not exist. Only the Langevin lines depend on the temperature.

    >>> critical_snr("gradient_flow", p=3, deltap=[1.0, 1 / 3])
    array([2., 3.])
    """
    checks.choice("line", line, LINES)
    p, noise = tensor_order(p), checks.numbers("deltap", deltap, above=0, infinite=True)
    checks.numbers("deltap", noise, least=MIN_DELTAP, infinite=True)
    heat = checks.number("temperature", temperature, least=0)
    function = partial(THERMAL_LINES[line], temperature=heat) if line in THERMAL_LINES else _FIXED[line]
    return np.reshape([function(p, 1 / delta) for delta in noise.ravel().tolist()], noise.shape)[()]
