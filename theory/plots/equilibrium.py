"""Parisi's function, and the free energy along a scan."""

from collections.abc import Iterable
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from theory.equilibrium.state import Equilibrium
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.figures import BLUE, GREEN, PURPLE, VERMILION, new_figure

SIZE = (4.8, 3.8)
AXES = {"m": "overlap with the signal $m$", "temperature": "temperature $T$"}
COLOURS = {
    "replica symmetric": BLUE,
    "1 step": VERMILION,
    "2 steps": GREEN,
    "continuous": PURPLE,
    "continuous + 1 step": "#E69F00",
    "1 step + continuous": "#56B4E9",
    "1 step + continuous + 1 step": "black",
}
OTHER_COLOURS = "#777777", "#8C510A", "#5E3C99", "#A6D854"


def overlaps(state: Equilibrium) -> FloatArray:
    """Values of q that resolve x(q), with both sides of each jump."""
    points = np.array(state.q)
    within = np.linspace(points[:-1], points[1:], 41)[:, list(state.continuous)]
    return np.unique(np.concatenate([np.arange(101) / 100, points, np.nextafter(points, 0), within.ravel()]))


def plot_parisi(state: Equilibrium, ax: Axes | None = None) -> Axes:
    """Draw Parisi's x(q). At T = 0, where that vanishes, draw the limit of x/T.

    Parameters
    ----------
    state : Equilibrium
        From `equilibrium`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Left out, it is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        Those that were drawn on.

    Raises
    ------
    ValueError
        If the state is none.

    Examples
    --------
    >>> import theory
    >>> from matplotlib.figure import Figure
    >>> state = theory.equilibrium(theory.MixedSpin({3: 0.5}), temperature=0.4)
    >>> theory.plot_parisi(state, Figure().add_subplot()).get_title()
    '1 step at $T = 0.4$, $m = 0$'
    """
    if not isinstance(state, Equilibrium):
        raise ValueError(f"state must be a result of equilibrium, not {checks.shown(state)}.")
    ax, q = ax or new_figure(SIZE).add_subplot(), overlaps(state)
    q = q if state.temperature else q[q < 1]
    values = state.x(q) if state.temperature else state.y(q)
    ax.plot(q, values, color=BLUE, clip_on=False, zorder=3)
    ax.set(xlim=(0, 1), ylim=(0, 1.05 * (values.max() or 1)), ylabel="$x(q)$" if state.temperature else "$x(q)/T$")
    ax.set_xlabel("overlap of two replicas $q$" + (", across the signal" if state.m else ""))
    ax.set_title(f"{state.phase} at $T = {state.temperature:g}$, $m = {state.m:.4g}$", fontsize="medium")
    return ax


def plot_free_energy(states: Iterable[Equilibrium], against: str, ax: Axes | None = None) -> Axes:
    """Draw the free energy of a scan, in a colour for each phase.

    Parameters
    ----------
    states : iterable of Equilibrium
        In any order. Those of infinite free energy are left out.
    against : {"m", "temperature"}
        What the scan varies.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Left out, it is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        Those that were drawn on.

    Raises
    ------
    ValueError
        If there are no states, or ``against`` is neither name.

    Examples
    --------
    >>> import theory
    >>> from matplotlib.figure import Figure
    >>> states = [theory.equilibrium(theory.MixedSpin({3: 0.5}), temperature) for temperature in (1, 2)]
    >>> theory.plot_free_energy(states, "temperature", Figure().add_subplot()).lines[0].get_ydata()[[0, -1]]  # −Q(1)/2T
    array([-0.25 , -0.125])
    """
    checks.choice("against", against, AXES)
    given = list(states) if isinstance(states, Iterable) else []
    if not given or not all(isinstance(state, Equilibrium) for state in given):
        raise ValueError(f"states must be one or more results of equilibrium, not {checks.shown(states)}.")
    ax = ax or new_figure(SIZE).add_subplot()
    shown = sorted((getattr(x, against), x.free_energy, x.phase) for x in given if x.free_energy < np.inf)
    points, phases = np.reshape([row[:2] for row in shown], (-1, 2)), np.array([row[2] for row in shown])
    # Each state colours the line halfway to its neighbours.
    middles = np.concatenate([points[:1], (points[1:] + points[:-1]) / 2, points[-1:]])
    others = cycle(OTHER_COLOURS)
    for phase in dict.fromkeys(phases.tolist()):
        line = np.stack([middles[:-1], points, middles[1:]], axis=1)
        line[phases != phase] = np.nan
        colour, marker = COLOURS.get(phase) or next(others), "o" if len(shown) == 1 else ""
        ax.plot(*line.reshape(-1, 2).T, color=colour, marker=marker, lw=1.8, label=phase)
    ax.set(xlabel=AXES[against], ylabel="free energy $f$")
    if shown:
        ax.legend(frameon=False, fontsize=8.5)
    return ax
