"""The map of the minima over the overlap and the energy."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from theory.equilibrium.ground_state import algorithmic_energy, ground_state
from theory.equilibrium.state import equilibrium
from theory.landscape import kac_rice
from theory.landscape.counting import AVERAGES, complexity, energies
from theory.landscape.kac_rice import Points
from theory.landscape.typical import typical_points
from theory.model import Model, checked_model
from theory.plots.landscape import LEGEND, SIZE
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.figures import BLUE, VERMILION, new_figure
lazy from theory.dmft.solution import Solution

SIDE = {"annealed": 500, "quenched": 120}  # points of the map; a quenched one costs a thousand times as much


def plot_minima(
    model: Model, run: Solution | None = None, ax: Axes | None = None, *, average: str = "annealed"
) -> Axes:
    """Draw the complexity of minima Σ(m, e), with the landmarks of `energies` and the path of a DMFT run.

    The colours show the minima. On the annealed map, the hatching shows where the typical point with a positive bulk
    has a negative outlier towards the signal. Minima there are rare among such points, and the descent does not find
    them. On the quenched map it shows where the colour is only an upper bound. Whatever is NaN is left out.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        If it has a field, the only landmark is its ground state.
    run : Solution, optional
        A run of that model.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Left out, it is a new pyplot figure.
    average : {"annealed", "quenched"}, default "annealed"
        Both maps have the same axes and colours.

    Returns
    -------
    matplotlib.axes.Axes
        Those that were drawn on.

    Raises
    ------
    ValueError
        If the average is unknown, or the run is of another model.

    Examples
    --------
    >>> import theory
    >>> from matplotlib.figure import Figure
    >>> ax = theory.plot_minima(theory.MixedSpin({3: 1.0}), ax=Figure().add_subplot())
    >>> [round(float(line.get_ydata()[0]), 3) for line in ax.lines]  # the ground state and the threshold
    [-1.657, -1.633]
    """
    model, average = checked_model(model, field=True), checks.choice("average", average, AVERAGES)
    if run and (run.model.Q_terms, run.model.P_terms) != (model.Q_terms, model.P_terms):
        raise ValueError(f"run must be one of {model}, not of {run.model}.")
    ax = ax or new_figure(SIZE).add_subplot()
    handles = _landmarks(ax, model)
    m, e = _window(model)
    annealed = complexity(model, m, e[:, None])
    most, patches = np.nanmax(annealed), []
    if average == "annealed":
        bulk, depth = _positive_bulk(model, m, e[:, None])
        minima, hatched = annealed, np.minimum(np.maximum(bulk, -1) / max(np.nanmax(bulk), 1e-300), 10 * depth)
        meaning = "typically unstable\ntowards the signal"
    else:
        if most > 0:
            ax.contour(m, e, np.maximum(annealed, -1), [0], colors="0.5", linewidths=0.8)
            handles.insert(0, Line2D([], [], color="0.5", lw=0.8, label=r"annealed $\Sigma = 0$"))
        m, e = (np.linspace(axis[0], axis[-1], SIDE[average]) for axis in (m, e))
        points = typical_points(model, m, e[:, None], "minima")
        minima = np.maximum(points.complexity, -abs(most))
        hatched, meaning = np.where(points.exact, -abs(minima), minima), "only an upper bound"
    if np.nanmax(minima) > 0:
        patches.append(Patch(fc="#9ECAE1", ec=BLUE, lw=0.8, label="minima"))
        filled = ax.contourf(m, e, np.maximum(minima, -1), MaxNLocator(8).tick_values(0, most), cmap="Blues")
        ax.contour(m, e, np.maximum(minima, -1), [0], colors=BLUE, linewidths=0.8)
        ax.figure.colorbar(filled, ax=ax, label=rf"{average} complexity of minima $\Sigma(m, e)$", pad=0.02)
    if np.nanmax(hatched) > 0:
        ax.contourf(m, e, hatched, [0, np.inf], colors="none", hatches=["////"]).set(edgecolor=VERMILION, linewidth=0.5)
        patches.append(Patch(fc="none", ec=VERMILION, hatch="////", lw=0.5, label=meaning))
    if run:
        t = np.linspace(np.append(0, run.t[:-1]), run.t, 20).T.ravel()
        handles += ax.plot(run.m(t), run.energy(t), color="black", lw=1.4, label=f"DMFT from $m_0$ = {run.m0:g}")
    ax.set(xlabel="$m$", ylabel="energy", xlim=m[[0, -1]], ylim=(e[0], e[-1] + 0.45 * np.ptp(e)))
    ax.legend(handles=[*patches, *handles], loc="upper left", **LEGEND | {"frameon": True, "edgecolor": "none"})
    return ax


def _landmarks(ax: Axes, model: Model) -> list[Any]:
    dot: dict[str, Any] = {"ms": 4, "mfc": "white", "zorder": 3}
    if 1 in model.P_terms:
        lowest = equilibrium(model)
        return ax.plot([lowest.m], [lowest.energy], "ko", label="ground state", **dot)
    levels = energies(model)
    handles = ax.plot([0], [levels.ground_state], "ko", label="ground state at $m = 0$", **dot)
    if not math.isnan(levels.threshold):
        handles.insert(0, ax.axhline(levels.threshold, color="black", lw=0.9, ls=(0, (4, 2)), label="threshold energy"))
    return handles


def _positive_bulk(model: Model, m: FloatArray, e: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The annealed Σ of the points whose bulk is positive, and θ − y, which is positive if their outlier is not."""
    noise = e + model.P(m)
    bulk = kac_rice.annealed(Points(model, m, noise, t=None, index=0), spike=False)
    depth = kac_rice.spike_strength(model, m) - kac_rice.outside(bulk.t)
    return np.where((bulk.sigma > 0) & (noise < ground_state(model)), np.nan, bulk.sigma), depth


def _window(model: Model) -> tuple[FloatArray, FloatArray]:
    """Overlaps and energies around the points of positive bulk that are exponentially many, if there are any."""
    m = np.linspace(-0.999, 0.999, 601)
    e = algorithmic_energy(model) * np.linspace(1.5, 0.8, 1401)[:, None] - model.P(m)
    for _ in range(2):
        many = _positive_bulk(model, m, e)[0] > 0
        m, e = (around(np.broadcast_to(axis, many.shape)[many], axis, SIDE["annealed"]) for axis in (m, e))
        m, e = np.clip(m, -1, 1), e[:, None]
    return m, e[:, 0]


def around(seen: FloatArray, axis: FloatArray, size: int) -> FloatArray:
    """A grid that closes in on some of the values of a coarser one."""
    if not seen.size:
        return np.linspace(axis.min(), axis.max(), size)
    margin = 0.15 * np.ptp(seen) + abs(axis[1] - axis[0]).max()
    return np.linspace(seen.min() - margin, seen.max() + margin, size)
