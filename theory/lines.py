"""The analytic boundaries of the spiked matrix-tensor model, by name."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theory.amp import boundaries
from theory.equilibrium.likelihood import maximum_likelihood
from theory.landscape import stability, trivialization
from theory.model import tensor_order
from theory.optimizer import Optimizer
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError
lazy from theory.landscape.stationary.line import optimizer_line
lazy from theory.landscape.stationary.rule import Unsettled, steady_temperature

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


def line_temperature(line: str | Optimizer, temperature: Any) -> float | None:
    """That of the line's dynamics, or None if it has none. A temperature that the line would not use is refused."""
    heat = None if temperature is None else checks.number("temperature", temperature, least=0)
    if isinstance(line, Optimizer):
        if heat is not None:
            raise ValueError("temperature must be left out with an optimizer, which has its own.")
        return steady_temperature(line)
    if checks.choice("line", line, LINES) in THERMAL_LINES:
        return 1.0 if heat is None else heat
    if line == "gradient_flow":
        if heat:
            raise ValueError(f"temperature must be 0 for gradient_flow, not {heat:g}; the line langevin takes any.")
        return 0.0
    if heat is not None:
        raise ValueError(f"temperature must be left out for {line}, which does not depend on it.")
    return None


def snr_or_cause(optimizer: Optimizer, p: int, deltap: float) -> tuple[float, str]:
    """A point of an optimizer's line, or NaN and why there is none."""
    try:
        return optimizer_line(optimizer, p, deltap), ""
    except (Unsettled, SolverError) as cause:
        return math.nan, str(cause)


def _of_optimizer(optimizer: Optimizer, p: int, deltap: FloatArray) -> FloatArray:
    if not deltap.ndim:
        return np.asarray(optimizer_line(optimizer, p, float(deltap)))[()]
    points = [snr_or_cause(optimizer, p, delta) for delta in deltap.ravel().tolist()]
    if causes := [cause for _, cause in points if cause]:
        warnings.warn(f"{len(causes)} of {len(points)} points are NaN. {causes[0]}", stacklevel=3)
    return np.reshape([snr for snr, _ in points], deltap.shape)


def critical_snr(line: str | Optimizer, p: int, deltap: ArrayLike, *, temperature: float | None = None) -> FloatArray:
    """The signal-to-noise ratio λ = 1/Δ₂ on a line of the spiked model's phase diagram, at N = ∞.

    Parameters
    ----------
    line : str or Optimizer
        An optimizer's line is where it starts to amplify a small overlap exponentially: the highest such zero of
        λχ = 1, with the χ of `threshold_states`. It is good to 1e-5, or to about 1e-3 where the plateau
        jumps on it. The named lines are, with b = 1/Δₚ,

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
        λ in the shape of ``deltap``, and NaN where the line does not exist. In an array, so is a point at which
        an optimizer does not settle or its state cannot be resolved, and a warning gives the cause.

    Raises
    ------
    ValueError
        If an argument is out of range, or the line would not use the temperature. Also if an optimizer changes with
        the step number or has reshuffled batches, or if `threshold_states` refuses it at a single ``deltap``.
    SolverError
        If an optimizer's state cannot be resolved at a single ``deltap``.

    Examples
    --------
    >>> import theory
    >>> theory.critical_snr("gradient_flow", p=3, deltap=[1.0, 1 / 3])
    array([2., 3.])
    >>> sgd = theory.Optimizer(0.1, batches=theory.Batches("fresh", fraction=1 / 8))
    >>> round(float(theory.critical_snr(sgd, p=3, deltap=1.0)), 5)
    1.55464
    """
    heat = line_temperature(line, temperature)
    p, noise = tensor_order(p), checks.numbers("deltap", deltap, above=0, infinite=True)
    checks.numbers("deltap", noise, least=MIN_DELTAP, infinite=True)
    if isinstance(line, Optimizer):
        return _of_optimizer(line, p, noise)
    function = partial(THERMAL_LINES[line], temperature=heat) if line in THERMAL_LINES else _FIXED[line]
    return np.reshape([function(p, 1 / delta) for delta in noise.ravel().tolist()], noise.shape)[()]
