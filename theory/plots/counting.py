"""Curves of the complexity. Each draws on ``ax`` or on a new figure."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from theory.landscape.counting import AVERAGES, complexity, kind_asked_for
from theory.landscape.typical import TypicalPoints, typical_points
from theory.lines import critical_snr
from theory.model import Model, SpikedMatrixTensor
from theory.plots.landscape import LEGEND, SIZE, SNR
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.figures import BLUE, new_figure, shades
from theory.runtime.roots import UNIT_GRID, rising_roots

OVERLAPS = np.arange(-200, 201) / 200  # of a quenched curve, which solves for a ground state at each |m|
BOUND: dict[str, Any] = {"dashes": (2, 1.5)}
ALONE: dict[str, Any] = {"marker": "o", "ms": 4, "ls": "none"}


def crossing_values(p: int, deltap: float) -> FloatArray:
    """Values of 1/Δ₂ from below the gradient-flow line to beyond trivialization."""
    deltap = checks.number("deltap", deltap, above=0, infinite=True)
    flow, trivial = (float(critical_snr(line, p, deltap)) for line in ("gradient_flow", "trivialization"))
    return np.array([(1 + flow) / 2, flow, (flow + trivial) / 2, trivial, trivial + (trivial - flow) / 2])


def plot_complexity(
    p: int, deltap: float, snr: ArrayLike | None = None, ax: Axes | None = None, *, average: str = "annealed"
) -> Axes:
    """Draw the complexity of minima Σ(m) of the spiked model, as 1/Δ₂ crosses trivialization.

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
    average : {"annealed", "quenched"}, default "annealed"
        A quenched curve is dashed where it is only an upper bound, and has a dot for a minimum that is alone.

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
    checks.choice("average", average, AVERAGES)
    values, m = crossing_values(p, deltap) if snr is None else np.atleast_1d(snr), np.linspace(-1, 1, 2001)[1:-1]
    names = ["", ", gradient-flow line", "", ", trivialization", ""] if snr is None else [""] * values.size
    models = [SpikedMatrixTensor.from_snr(p, snr=value, deltap=deltap) for value in values]
    ax, curves = ax or new_figure(SIZE).add_subplot(), [complexity(model, m) for model in models]
    keys: dict[str, Any] = {}
    for model, name, curve, colour in zip(models, names, curves, shades(values.size), strict=True):
        label = f"{SNR} = {model.snr:.3g}{name}"
        if average == "annealed":
            ax.plot(m, curve, color=colour, label=label)
        else:
            keys |= _draw_quenched(ax, typical_points(model, OVERLAPS, kind="minima"), "m", colour, label)
    top = max(*(abs(curve[m.size // 2]) for curve in curves), np.max(curves))
    ax.axhline(0, color="0.5", lw=0.6)
    ax.set(xlabel="$m$", ylabel=rf"{average} complexity of minima $\Sigma(m)$", xlim=(-1, 1))
    ax.set_ylim(-1.5 * top, 2.2 * top)
    ax.locator_params(axis="x", nbins=4)
    _legend(ax, keys, "0.3", loc="upper left", ncols=2, columnspacing=1)
    return ax


def _draw_quenched(ax: Axes, points: TypicalPoints, along: str, colour: Any, label: str) -> dict[str, Any]:
    """It returns the styles that the legend has to explain."""
    x, many, keys = getattr(points, along), np.where(points.q < 1, points.complexity, np.nan), {}
    ax.plot(x, np.where(points.exact, many, np.nan), color=colour, label=label)
    if not points.exact.all():
        touching = np.convolve(~points.exact, [1, 1, 1])[1:-1] > 0
        ax.plot(x, np.where(touching, points.complexity, np.nan), color=colour, **BOUND)
        keys["only an upper bound"] = BOUND
    if along == "m" and (alone := _alone(points)).size:
        ax.plot(alone, 0 * alone, color=colour, **ALONE)
        keys["a single point"] = ALONE
    return keys


def _alone(curve: TypicalPoints) -> FloatArray:
    """The overlaps of the curve's points that are alone. They have (1 − m²) P′² = Q′(1) m², which no grid would hit."""
    model, grid = curve.model, np.union1d(-UNIT_GRID, UNIT_GRID)

    def balance(m: Any) -> Any:
        return (1 - m * m) * model.P(m, 1) ** 2 / model.Q(1.0, 1) - m * m

    def first(values: Any) -> Any:
        return {k: part[0] for k, part in values.items()} if isinstance(values, Mapping) else values[0]

    m = [x for x in rising_roots(balance, grid) + rising_roots(lambda m: -balance(m), grid) if curve.m.min() <= x]
    fixed = {name: first(getattr(curve, name)) for name in curve.fixed}
    points = typical_points(model, m, kind=curve.kind, index=curve.index, **fixed)
    return np.asarray(points.m[(points.q == 1) & (points.m <= curve.m.max())])


def _legend(ax: Axes, keys: dict[str, Any], colour: str, **options: Any) -> None:
    more = [Line2D([], [], color=colour, label=label, **style) for label, style in keys.items()]
    ax.legend(handles=ax.get_legend_handles_labels()[0] + more, **LEGEND | options)


def plot_averages(
    model: Model,
    m: ArrayLike = 0.0,
    energy: ArrayLike | Mapping[int, float] | None = None,
    kind: str | None = None,
    *,
    mu: ArrayLike | None = None,
    index: int | None = None,
    average: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the annealed and the quenched `complexity` against whichever of m, the energy and μ is an array.

    The quenched curve is dashed where it is only an upper bound. Against m, a dot marks a point that is alone.

    Parameters
    ----------
    model, m, energy, kind, mu, index
        As for `complexity`. Exactly one of ``m``, the total ``energy`` and ``mu`` is an array, of one dimension.
    average : {"annealed", "quenched"}, optional
        Draw only that one.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Left out, it is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        Those that were drawn on.

    Raises
    ------
    ValueError
        If an argument is out of range, or not exactly one is an array.

    Examples
    --------
    >>> import theory
    >>> from matplotlib.figure import Figure
    >>> ax = theory.plot_averages(theory.MixedSpin({3: 1.0}), [0, 0.2], ax=Figure().add_subplot())
    >>> [line.get_ydata().round(4).tolist() for line in ax.lines[:2]]  # they agree on the equator
    [[0.0132, -0.0072], [0.0132, -0.0073]]
    """
    drawn = AVERAGES if average is None else [checks.choice("average", average, AVERAGES)]
    annealed, given = complexity(model, m, energy, kind, mu=mu, index=index), {"m": m, "energy": energy, "mu": mu}
    arrays = [name for name, value in given.items() if np.ndim(value)]  # type: ignore[arg-type]
    parts = energy.values() if isinstance(energy, Mapping) else []
    if len(arrays) != 1 or annealed.ndim != 1 or annealed.size < 2 or any(map(np.ndim, parts)):
        raise ValueError(
            "Exactly one of m, the total energy and mu must be an array, of at least two numbers in a row."
        )
    ax, along, kind, keys = ax or new_figure(SIZE).add_subplot(), arrays[0], kind_asked_for(kind, index), {}
    x = np.asarray(given[along])
    if "annealed" in drawn:
        ax.plot(x, annealed, color="0.7", lw=3, label="annealed")
    if "quenched" in drawn:
        keys = _draw_quenched(ax, typical_points(model, m, energy, kind, mu=mu, index=index), along, BLUE, "quenched")
    ax.axhline(0, color="0.5", lw=0.6)
    if (finite := annealed[np.isfinite(annealed)]).size:  # show the top, and a quarter of the curve at the least
        top = max(finite.max(), 0)
        bottom = min(-1.5 * abs(finite.max()), np.quantile(finite, 0.75))
        if bottom < top:
            ax.set_ylim(bottom, top + 0.35 * (top - bottom))
    else:
        ax.text(0.5, 0.7, "no such points", ha="center", transform=ax.transAxes)
    points = {"minima": "minima", "stationary": "stationary points", "marginal": "marginal points"}[kind]
    points += "" if index is None else f" of index {index}"
    ax.set(xlabel={"m": "$m$", "energy": "energy", "mu": r"$\mu$"}[along], ylabel=rf"complexity $\Sigma$ of {points}")
    ax.set_xlim(x.min(), x.max())
    ax.locator_params(axis="x", nbins=5)
    _legend(ax, keys, BLUE, loc="upper left", ncols=2)
    return ax
