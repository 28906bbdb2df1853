"""Pictures of what the landscape lets the algorithms achieve. Each draws on ``ax`` or on a new figure."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from theory.amp.inference import bayes_optimal
from theory.landscape.recovered import recovered_state
from theory.landscape.threshold_states import threshold_states
from theory.lines import critical_snr
from theory.model import SpikedMatrixTensor
from theory.runtime.io.figures import BLUE, GREEN, VERMILION, new_figure, shades

SIZE = (5.4, 4.0)
SNR = r"$1/\Delta_2$"
TEMPERATURES = (0, 0.5, 0.8, 1, 1.5)
LEGEND = {"frameon": False, "fontsize": 8}


def plot_stability(p: int, temperatures: Sequence[float] = TEMPERATURES, ax: Axes | None = None) -> Axes:
    """Draw the lines λχ = 1, across which the spiked model's threshold states turn unstable towards the signal.

    Parameters
    ----------
    p : int
        The order of the tensor.
    temperatures : sequence of float, default (0, 0.5, 0.8, 1, 1.5)
        A line for each.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Left out, it is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        Those that were drawn on.

    Raises
    ------
    ValueError
        If an argument is out of range.

    Examples
    --------
    >>> import theory
    >>> from matplotlib.figure import Figure
    >>> deltap, snr = theory.plot_stability(3, [0], Figure().add_subplot()).lines[0].get_data()
    >>> round(float(deltap[0] * snr[0] * (snr[0] - 1)), 9)  # p − 1
    2.0
    """
    ax, deltap = ax or new_figure(SIZE).add_subplot(), np.geomspace(0.45 / p**2, 15 / p, 600)
    for temperature, colour in zip(temperatures, shades(len(temperatures))[::-1], strict=True):
        last, top, bottom = (
            critical_snr(f"langevin{part}", p, deltap, temperature=temperature)
            for part in ("", "_reentrance", "_reentrance_bottom")
        )
        # The boundary runs along the upper branch, back along a window's top, and on along its bottom.
        window, x, y = np.flatnonzero(np.isfinite(top)), deltap, last
        if window.size:
            turn = window[-1] + 1
            x = np.concatenate([deltap[:turn], deltap[window[::-1]], deltap[window], deltap[turn:]])
            y = np.concatenate([last[:turn], top[window[::-1]], bottom[window], last[turn:]])
        ax.loglog(x, y, color=colour, label=f"$T = {temperature:g}$")
    ax.set(xlabel=r"$\Delta_p$", ylabel=SNR, xlim=deltap[[0, -1]])
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter(lambda value, _: f"{value:g}" if f"{value:e}"[0] in "25" else "")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.legend(title="unstable above the line", title_fontsize=8, **LEGEND)
    return ax


def final_errors(model: SpikedMatrixTensor) -> dict[str, float]:
    """1 − cos² of the angle to the signal, from an infinitesimal positive overlap and within a time of order ln N.

    For Langevin dynamics at T = 1 the estimate is the time average. NaN means that the state is not known.
    """
    best = bayes_optimal(model)
    errors = {"optimal": 1 - best.m, "amp": 1 - best.m_amp}
    for name, temperature in ("langevin", 1.0), ("gradient_flow", 0.0):
        errors[name] = 1.0 if threshold_states(model, temperature).stable else math.nan
        with suppress(ValueError):
            if math.isnan(errors[name]) and (state := recovered_state(model, temperature)).stable:
                errors[name] = 1 - state.m**2 / state.q
    return errors


def plot_final_errors(p: int, deltap: float, ax: Axes | None = None) -> Axes:
    """Draw the final error 1 − cos² of the optimal estimator, AMP, Langevin dynamics and gradient flow against 1/Δ₂.

    Each algorithm starts from an infinitesimal positive overlap, and has a time of order ln N. For Langevin dynamics,
    at T = 1, the estimate is the time average. A curve has a gap where the overlap grows but no stable state exists.

    Parameters
    ----------
    p : int
        The order of the tensor.
    deltap : float
        Its noise Δₚ.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Left out, it is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        Those that were drawn on.

    Raises
    ------
    ValueError
        If an argument is out of range.

    Examples
    --------
    >>> import theory
    >>> from matplotlib.figure import Figure
    >>> snr, error = theory.plot_final_errors(3, float("inf"), Figure().add_subplot()).lines[0].get_data()
    >>> round(float(error[-1] * snr[-1]), 9)  # with no tensor the error is Δ₂
    1.0
    """
    ax, snr = (
        ax or new_figure(SIZE).add_subplot(),
        np.linspace(0, 1.6 * critical_snr("gradient_flow", p, deltap), 300)[1:],
    )
    errors = [final_errors(SpikedMatrixTensor.from_snr(p, snr=value, deltap=deltap)) for value in snr]
    styles: dict[str, dict[str, Any]] = {
        "optimal": {"label": "optimal", "color": "0.8", "lw": 5},
        "amp": {"label": "AMP", "color": GREEN, "lw": 1.2},
        "langevin": {"label": "Langevin, $T = 1$", "color": VERMILION, "dashes": (1, 1.2), "lw": 2},
        "gradient_flow": {"label": "gradient flow", "color": BLUE, "dashes": (4, 1.5)},
    }
    for name, style in styles.items():
        ax.plot(snr, [error[name] for error in errors], **style)
    ax.set(xlabel=SNR, ylabel=r"final error $1 - \cos^2(\hat x, x^*)$", xlim=(0, snr[-1]), ylim=(0, 1.04))
    ax.legend(**LEGEND)
    return ax
