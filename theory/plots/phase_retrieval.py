"""The threshold of phase retrieval against a0, and how it is reached in time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from theory.runtime.io.figures import BLUE, GREEN, VERMILION, new_figure, shades
from theory.single_index.hessian import bbp_threshold
from theory.single_index.threshold import CriticalAlpha

SIZE = (9.5, 3.9)


def plot_critical_alpha(thresholds: Sequence[CriticalAlpha], figure: Figure | None = None) -> Figure:
    """Draw thresholds against a0, beside that of a random start, and the estimate of each against time.

    Parameters
    ----------
    thresholds : sequence of CriticalAlpha
        From `critical_alpha`. One that has no sharp value appears only against time.
    figure : matplotlib.figure.Figure, optional
        An empty figure to draw on. Left out, pyplot opens one.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    ValueError
        If ``thresholds`` is empty, or holds anything else.

    Examples
    --------
    >>> plot_critical_alpha([], Figure())
    Traceback (most recent call last):
    ValueError: thresholds must be a list of one or more results of critical_alpha.
    """
    if not isinstance(thresholds, Sequence) or {type(x) for x in thresholds} != {CriticalAlpha}:
        raise ValueError("thresholds must be a list of one or more results of critical_alpha.")
    figure, thresholds = figure or new_figure(SIZE), sorted(thresholds, key=lambda x: x.a0 or np.inf)
    limits, drifts = figure.subplots(1, 2, squeeze=False)[0]
    sharp = [(x.a0, x.alpha, x.error, x.hessian, x.hessian_error) for x in thresholds if not np.isnan(x.alpha)]
    a0, alpha, error, hessian, hessian_error = np.array(sharp, float).reshape(-1, 5).T
    line = np.geomspace(a0.min(initial=0.1) / 2, a0.max(initial=0.1) * 2, 30)
    if sharp:
        limits.errorbar(a0, alpha, error, fmt="o", color=BLUE, ms=4, capsize=3, label="growth of an overlap")
        look = {"fmt": "s", "color": GREEN, "mfc": "none", "ms": 6}
        limits.errorbar(a0, hessian, hessian_error, label="Hessian of the same states", **look)
    limits.plot(line, [bbp_threshold(a0=x) for x in line], ":", color=VERMILION, label="Hessian of a random start")
    limits.set(xscale="log", xlabel="$a_0$", ylabel=r"threshold $\alpha = M/N$", ylim=(0, None))
    for x, colour in zip(thresholds, shades(len(thresholds)), strict=True):
        label = "plain loss" if x.a0 is None else f"$a_0 = {x.a0:g}$"
        drifts.errorbar(x.t, x.drift, x.drift_error, fmt="o-", color=colour, ms=3, label=label)
        drifts.plot(x.t, x.hessian_drift, "s", color=colour, mfc="none", ms=4)
    drifts.set(xscale="log", xlabel="$t$", ylabel=r"estimate at $t$ (squares: Hessian)")
    for ax in limits, drifts:
        ax.legend(frameon=False, fontsize=8)
    return figure
