"""The chance of recovery against time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from theory.measure.recovery.law import NEGLIGIBLE, Recovery
from theory.runtime import checks
from theory.runtime.io.figures import new_figure, shades

SIZE = (6.0, 4.0)
POINTS = 400
MARGIN = 2.0  # in t, on both sides of the times in which anything happens


def plot_recovery(laws: Recovery | Sequence[Recovery], ax: Axes | None = None) -> Axes:
    """Draw the chance that |m| has reached the level against time. Its part with m < 0, if any, is dashed.

    A law that is known only until some time ends there in a dot.

    Parameters
    ----------
    laws : Recovery or list of Recovery
        From `recovery`. Each is labelled with its N.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Left out, it is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        Those that were drawn on.

    Raises
    ------
    ValueError
        If ``laws`` holds anything else.

    Examples
    --------
    >>> import theory
    >>> from matplotlib.figure import Figure
    >>> law = theory.recovery(theory.MixedSpin({2: 0.5}, {2: 4}), N=10**4, t_max=4, optimizer=theory.Optimizer(0.1))
    >>> round(float(plot_recovery(law, Figure().add_subplot()).lines[0].get_ydata()[-1]), 2)
    1.0
    """
    given = [laws] if isinstance(laws, Recovery) else laws
    if not (isinstance(given, Sequence) and given and all(isinstance(law, Recovery) for law in given)):
        raise ValueError(f"laws must be a result of recovery, or a list of them, not {checks.shown(laws)}.")
    ax = ax or new_figure(SIZE).add_subplot()
    spans = np.array([_span(law) for law in given])
    first, last = spans.min(), spans.max()
    for law, colour in zip(given, shades(len(given)), strict=True):
        t = np.geomspace(min(first, end := min(law.t_max, law.known_until)), min(last, end), POINTS)
        ax.plot(t, law.probability(t), color=colour, label=f"$N = {power_of_ten(law.N)}$")
        if law.note:
            ax.plot(end, law.probability(end), "o", color=colour, ms=4)
        if law.negative[-1] > NEGLIGIBLE:
            ax.plot(t, law.probability(t, sign=-1), color=colour, ls="--", lw=1)
    if any(law.negative[-1] > NEGLIGIBLE for law in given):
        ax.plot([], [], color="0.3", ls="--", lw=1, label="those with $m < 0$")
    if any(law.note for law in given):
        ax.plot([], [], "o", color="0.3", ms=4, label="the leading order ends")
    levels = {law.level for law in given}
    level = f"{levels.pop():g}" if len(levels) == 1 else "the level"
    ax.set(xscale="log", xlim=(first, last), ylim=(-0.02, 1.02), xlabel="time $t$")
    ax.set_ylabel(f"chance that $|m|$ has reached {level}")
    ax.legend(frameon=False, fontsize=8.5, loc="upper left")
    return ax


def power_of_ten(N: float) -> str:
    """In TeX."""
    digits, _, power = f"{N:.3e}".partition("e")
    return rf"{float(digits):g} \times " * (float(digits) != 1) + f"10^{{{int(power)}}}"


def _span(law: Recovery) -> tuple[float, float]:
    """It runs to t_max unless all the runs are in by then."""
    early, late = law.quantile([NEGLIGIBLE / 2, 1 - NEGLIGIBLE / 2])
    return np.fmin(early / MARGIN, min(law.t_max, law.known_until) / 10), np.fmin(late * MARGIN, law.t_max)
