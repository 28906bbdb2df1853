"""Escape time against the signal-to-noise ratio, with both estimates of the threshold."""

import numpy as np
from matplotlib.axes import Axes

from theory.measure.escape import EscapeTimes
from theory.runtime.io.figures import BLUE, VERMILION, new_figure

SIZE = (5.6, 4.0)


def plot_escape_times(result: EscapeTimes, ax: Axes | None = None) -> Axes:
    """Draw the escape times against 1/Δ₂, with their power law and the measured threshold.

    Parameters
    ----------
    result : EscapeTimes
        From `escape_times`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Left out, it is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        Those that were drawn on.

    Examples
    --------
    >>> import numpy as np
    >>> import theory
    >>> from matplotlib.figure import Figure
    >>> snr = np.array([3.0, 4.0, 6.0, 10.0])  # made-up times that follow 8/(λ − 2); `escape_times` gives real ones
    >>> escape = theory.EscapeTimes(
    ...     p=3, deltap=1.0, temperature=0.0, m0=1e-3, level=0.5, t_max=100.0, snr=snr, times=8 / (snr - 2),
    ...     notes=("",) * 4, divergence=2.0, exponent=1.0, amplitude=8.0, measured=None,
    ... )
    >>> theory.plot_escape_times(escape, Figure().add_subplot()).lines[0].get_ydata()
    array([8., 4., 2., 1.])
    """
    ax = ax or new_figure(SIZE).add_subplot()
    escaped = np.isfinite(result.times)
    snr, times = result.snr[escaped], result.times[escaped]
    gap = np.geomspace((snr[0] - result.divergence) / 4, snr[-1] - result.divergence, 200)
    ax.plot(snr, times, "o", color=BLUE, mfc="white", zorder=3, label=f"DMFT from $m_0$ = {result.m0:g}")
    fit = rf"fit $\propto (1/\Delta_2 - {result.divergence:.3f})^{{-{result.exponent:.2f}}}$"
    ax.plot(result.divergence + gap, result.amplitude * gap**-result.exponent, color=BLUE, label=fit)
    ax.axvline(result.divergence, color=BLUE, ls=":", label="its divergence")
    if measured := result.measured:
        label = rf"exponential growth from ${measured.snr:.4f} \pm {measured.error:.4f}$"
        ax.axvline(measured.snr, color=VERMILION, ls="--", label=label)
    ax.set(yscale="log", xlabel=r"$1/\Delta_2$", ylabel=f"time to $|m| = {result.level:g}$")
    ax.set_title(rf"$p = {result.p}$, $\Delta_p = {result.deltap:g}$, $T = {result.temperature:g}$", fontsize="medium")
    ax.legend(frameon=False, fontsize=8.5, loc="upper right")
    return ax
