"""Pictures of the landscape, and of what it lets the algorithms achieve. Each draws on ``ax`` or on a new figure."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from theory.amp.inference import bayes_optimal
from theory.landscape import kac_rice
from theory.landscape.counting import complexity, conditioned, energies
from theory.landscape.kac_rice import ARRAYS
from theory.landscape.recovered import recovered_state
from theory.landscape.threshold_states import threshold_states
from theory.lines import critical_snr
from theory.model import Model, SpikedMatrixTensor
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.figures import BLUE, GREEN, VERMILION, new_figure, shades
lazy from theory.dmft.solution import Solution

SIZE = (5.4, 4.0)
SNR = r"$1/\Delta_2$"
SIGMA = r"annealed complexity of minima $\Sigma$"
LEGEND = {"frameon": False, "fontsize": 8}


def crossing_values(p: int, deltap: float) -> FloatArray:
    """Values of 1/Δ₂ from below the gradient-flow line to beyond trivialization."""
    deltap = checks.number("deltap", deltap, above=0, infinite=True)
    flow, trivial = (float(critical_snr(line, p, deltap)) for line in ("gradient_flow", "trivialization"))
    return np.array([(1 + flow) / 2, flow, (flow + trivial) / 2, trivial, trivial + (trivial - flow) / 2])


def plot_complexity(p: int, deltap: float, snr: ArrayLike | None = None, ax: Axes | None = None) -> Axes:
    """Draw the annealed complexity of minima Σ(m) of the spiked model, as 1/Δ₂ crosses trivialization.

    Parameters
    ----------
    p : int
        The order of the tensor.
    deltap : float
        Its noise Δₚ.
    snr : array_like, optional
        A curve for each 1/Δ₂. Left out, five run from below the gradient-flow line to beyond trivialization.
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
    >>> m, sigma = theory.plot_complexity(3, 1.0, snr=0, ax=Figure().add_subplot()).lines[0].get_data()
    >>> round(float(sigma[m.size // 2]), 3)  # ½ ln 2 − ⅓
    0.013
    """
    ax, m = ax or new_figure(SIZE).add_subplot(), np.linspace(-1, 1, 2001)[1:-1]
    values = crossing_values(p, deltap) if snr is None else np.atleast_1d(snr)
    names = ["", ", gradient-flow line", "", ", trivialization", ""] if snr is None else [""] * values.size
    curves = [complexity(SpikedMatrixTensor.from_snr(p, snr=value, deltap=deltap), m) for value in values]
    for value, name, curve, colour in zip(values, names, curves, shades(values.size), strict=True):
        ax.plot(m, curve, color=colour, label=f"{SNR} = {value:.3g}{name}")
    height = max(abs(curve[m.size // 2]) for curve in curves)
    top = max(height, np.max(curves))
    ax.axhline(0, color="0.5", lw=0.6)
    ax.set(xlabel="$m$", ylabel=f"{SIGMA}$(m)$", xlim=(-1, 1), ylim=(-1.5 * top, 2.2 * top))
    ax.locator_params(axis="x", nbins=4)
    ax.legend(loc="upper left", ncols=2, columnspacing=1, **LEGEND)
    return ax


def plot_minima(model: Model, run: Solution | None = None, ax: Axes | None = None) -> Axes:
    """Draw the annealed complexity of minima Σ(m, e), with the landmarks of `energies` and the path of a DMFT run.

    The colours show the minima. The hatching shows where the typical point with a positive bulk has a negative
    outlier towards the signal. Minima there are rare among such points, and the descent does not find them.
    Whatever is NaN is left out.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        The model.
    run : Solution, optional
        A run of that model.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Left out, it is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        Those that were drawn on.

    Raises
    ------
    ValueError
        If the run is of another model.

    Examples
    --------
    >>> import theory
    >>> from matplotlib.figure import Figure
    >>> ax = theory.plot_minima(theory.MixedSpin({3: 1.0}), ax=Figure().add_subplot())
    >>> [round(float(line.get_ydata()[0]), 3) for line in ax.lines]  # the ground state and the threshold
    [-1.657, -1.633]
    """
    levels = energies(model)
    if run and (run.model.Q_terms, run.model.P_terms) != (model.Q_terms, model.P_terms):
        raise ValueError(f"run must be one of {model}, not of {run.model}.")
    ax = ax or new_figure(SIZE).add_subplot()

    def survey(m: FloatArray, e: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        at = conditioned(model, m, e[:, None])
        bulk, y = kac_rice.minima(at._replace(theta=0 * at.theta), ARRAYS)
        impossible = (bulk > 0) & (e[:, None] + model.P(m) < levels.ground_state)
        return complexity(model, m, e[:, None]), np.where(impossible, np.nan, bulk), at.theta - y

    m, e = np.linspace(-0.999, 0.999, 601), levels.algorithmic * np.linspace(1.5, 0.8, 1401)
    for _ in range(2):  # close in on the points that are exponentially many
        many = survey(m, e)[1] > 0
        m, e = (_around(axis[seen], axis) for axis, seen in ((m, many.any(axis=0)), (e, many.any(axis=1))))
        m = np.clip(m, -1, 1)
    minima, bulk, depth = survey(m, e)
    handles = ax.plot([0], [levels.ground_state], "ko", ms=4, mfc="white", zorder=3, label="ground state at $m = 0$")
    if not math.isnan(levels.threshold):
        handles.insert(0, ax.axhline(levels.threshold, color="black", lw=0.9, ls=(0, (4, 2)), label="threshold energy"))
    patches, most = [], np.nanmax(minima)
    if most > 0:
        patches.append(Patch(fc="#9ECAE1", ec=BLUE, lw=0.8, label="minima"))
        filled = ax.contourf(m, e, np.maximum(minima, -1), MaxNLocator(8).tick_values(0, most), cmap="Blues")
        ax.contour(m, e, np.maximum(minima, -1), [0], colors=BLUE, linewidths=0.8)
        ax.figure.colorbar(filled, ax=ax, label=f"{SIGMA}$(m, e)$", pad=0.02)
    unstable = np.minimum(np.maximum(bulk, -1) / max(np.nanmax(bulk), 1e-300), 10 * depth)
    if np.nanmax(unstable) > 0:
        hatched = ax.contourf(m, e, unstable, [0, np.inf], colors="none", hatches=["////"])
        hatched.set(edgecolor=VERMILION, linewidth=0.5)
        patches.append(
            Patch(fc="none", ec=VERMILION, hatch="////", lw=0.5, label="typically unstable\ntowards the signal")
        )
    if run:
        t = np.linspace(np.append(0, run.t[:-1]), run.t, 20).T.ravel()
        handles += ax.plot(run.m(t), run.energy(t), color="black", lw=1.4, label=f"DMFT from $m_0$ = {run.m0:g}")
    ax.set(xlabel="$m$", ylabel="energy", xlim=m[[0, -1]], ylim=(e[0], e[-1] + 0.45 * np.ptp(e)))
    ax.legend(handles=[*patches, *handles], loc="upper left", **LEGEND | {"frameon": True, "edgecolor": "none"})
    return ax


def _around(seen: FloatArray, axis: FloatArray) -> FloatArray:
    if not seen.size:
        return np.linspace(axis.min(), axis.max(), 500)
    margin = 0.15 * np.ptp(seen) + abs(axis[1] - axis[0])
    return np.linspace(seen.min() - margin, seen.max() + margin, 500)


def plot_stability(p: int, temperatures: Sequence[float] = (0, 0.5, 0.8, 1, 1.5), ax: Axes | None = None) -> Axes:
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
