"""Phase retrieval against α, for several N."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from simulate.phase_retrieval import Scan, bbp_threshold
from theory.runtime.io.figures import VERMILION, new_figure, shades

SIZE = (9.5, 3.9)


def plot_scans(scans: Sequence[Scan], figure: Figure | None = None) -> Figure:
    """Draw the success of free descent, and the strength of the outlier of the threshold states, against α.

    Parameters
    ----------
    scans : sequence of Scan
        Of one loss, usually at several N.
    figure : matplotlib.figure.Figure, optional
        An empty figure to draw on. Left out, pyplot opens one.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    ValueError
        If there is no scan, or the scans differ in ``a0``.

    Examples
    --------
    >>> from simulate.phase_retrieval import scan
    >>> len(plot_scans([scan(N=10, alpha=[2, 4], steps=5, trials=2)], Figure()).axes)
    2
    """
    if len({scan.a0 for scan in scans}) != 1:
        raise ValueError("scans must hold one or more scans with the same a0, since the figure shows one loss.")
    figure = figure or new_figure(SIZE)
    success, strength = figure.subplots(1, 2, squeeze=False)[0]
    for scan, colour, marker in zip(scans, shades(len(scans)), "osD^v" * len(scans), strict=False):
        look = {"color": colour, "marker": marker, "ms": 4, "capsize": 2}
        error = np.sqrt(scan.success * (1 - scan.success) / scan.trials)
        success.errorbar(scan.alpha, scan.success, error, label=f"$N = {scan.N}$", **look)
        alpha, spread = scan.threshold()
        crossing = "" if np.isnan(alpha) else rf": $\alpha = {alpha:.1f} \pm {spread:.1f}$"
        strength.errorbar(scan.alpha, scan.strength, scan.strength_error, label=f"$N = {scan.N}${crossing}", **look)
    if (a0 := scans[0].a0) is not None:
        success.axvline(bbp_threshold(a0=a0), color=VERMILION, ls=":", label="BBP at a random start")
    strength.axhline(1, color=VERMILION, ls="--", label="an outlier appears")
    success.set(xlabel=r"$\alpha = M/N$", ylabel="fraction of descents that succeed")
    strength.set(xlabel=r"$\alpha = M/N$", ylabel="signal strength in the threshold states")
    for ax in success, strength:
        ax.legend(frameon=False, fontsize=8)
    return figure
