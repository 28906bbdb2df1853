"""Histograms of halting times, with a predicted law where there is one, and accuracy against time."""

import math
from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from simulate.halting.prediction import checked_recovery, predicted_law
from simulate.halting.statistics.curves import CURVES, resolution
from simulate.halting.statistics.result import HaltingTimes
from simulate.halting.statistics.universality import listed
from theory.runtime.checks import FloatArray
from theory.runtime.io.figures import BLUE, GREEN, PURPLE, VERMILION, new_figure, shades, verbatim
lazy from theory.measure.recovery.law import Recovery

SIZE = (5.2, 3.9)
WIDEST = 8.0  # standard deviations that a histogram shows


def _colours(count: int) -> list[Any]:
    return [BLUE, VERMILION, GREEN, PURPLE][:count] if count <= 4 else shades(count)


def histogram(sample: HaltingTimes) -> tuple[FloatArray, FloatArray]:
    """The density of the fluctuations, and its edges. Each bin holds equally many possible times."""
    times = sample.times[~np.isnan(sample.times)]
    mean, sd, spacing = sample.mean, sample.sd, resolution(times)
    width = max(2 * np.subtract(*np.percentile(times, [75, 25])) / times.size ** (1 / 3), sd / 20)  # Freedman-Diaconis
    width = spacing * max(1, round(width / spacing)) if spacing else width
    low, high = times[times >= mean - WIDEST * sd].min(), times[times <= mean + WIDEST * sd].max()
    edges = low - spacing / 2 + width * np.arange(math.floor((high - low + spacing / 2) / width) + 2)
    return np.histogram(times, edges)[0] * sd / (width * times.size), (edges - mean) / sd


def _distinct(labels: list[str]) -> list[str]:
    """Ready to be drawn, and numbered if two are the same or one is blank."""
    clear = len({label.strip() for label in labels} - {""}) == len(labels)
    return [verbatim(label if clear else f"{n}: {label}") for n, label in enumerate(labels, 1)]


def _unhalted(sample: HaltingTimes) -> str:
    return f" ({sample.unhalted} unhalted)" if sample.unhalted else ""


def _legend(ax: Axes) -> None:
    ax.legend(frameon=False, fontsize=8).set_in_layout(False)  # a long one must not squeeze the axes to nothing


def plot_fluctuations(
    results: HaltingTimes | Iterable[HaltingTimes], ax: Axes | None = None, *, curves: bool = False
) -> Axes:
    """Draw a histogram of (T − mean)/sd for each result and tolerance, out to 8 standard deviations.

    Parameters
    ----------
    results : HaltingTimes or iterable of them
        A sample whose times do not differ has no histogram.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure.
    curves : bool
        Whether to add the Bakhtin-Correll, Gumbel and normal laws.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Raises
    ------
    ValueError
        If ``results`` holds anything but halting times.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = plot_fluctuations(HaltingTimes.measured([1, 2, 4]), Figure().add_subplot(), curves=True)
    >>> ax.get_legend_handles_labels()[1]
    ['measured', 'Bakhtin-Correll', 'Gumbel', 'normal']
    """
    samples = [sample for result in listed(results) for sample in result.by_tolerance() if sample.sd > 0]
    ax, several = ax or new_figure(SIZE).add_subplot(), len({sample.eps for sample in samples}) > 1
    labels = _distinct([one.label + (f", eps = {one.eps:g}" if several and one.eps else "") for one in samples])
    for sample, label, colour in zip(samples, labels, _colours(len(samples)), strict=True):
        ax.stairs(*histogram(sample), color=colour, lw=1.4, label=label + _unhalted(sample))
    if curves:
        z = np.linspace(min(ax.get_xlim()[0], -3), max(ax.get_xlim()[1], 4), 300)
        for (name, curve), dashes in zip(CURVES.items(), ("-", "--", ":"), strict=True):
            ax.plot(z, curve.pdf(z), "k", ls=dashes, lw=1, label=name)
    ax.set(xlabel=r"$(T - \mathrm{mean})\,/\,\mathrm{sd}$", ylabel="density")
    if samples or curves:
        _legend(ax)
    return ax


def plot_recovery(
    results: HaltingTimes | Iterable[HaltingTimes],
    ax: Axes | None = None,
    *,
    laws: Sequence[Recovery | None] | None = None,
) -> Axes:
    """Draw a histogram of the times of recovery for each result and level, with the predicted density over it.

    The area of each is the share of all runs that recover. Nothing is fitted.

    Parameters
    ----------
    results : HaltingTimes or iterable of them
        From `recovery`. A sample whose times do not differ has no histogram.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure.
    laws : sequence of theory.Recovery or None, optional
        One for each result and level, or None for no curve. Left out, `theory.recovery` computes them.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Raises
    ------
    ValueError
        If a result is of another experiment, the number of laws is wrong, or the theory refuses, as for a small N.

    Examples
    --------
    >>> import theory
    >>> from matplotlib.figure import Figure
    >>> from simulate import halting
    >>> model = theory.SpikedMatrixTensor(3, delta2=1 / 9, deltap=math.inf)
    >>> result = halting.recovery(model, theory.Optimizer(0.05), N=10**6, trials=5, seed=0)
    >>> plot_recovery(result, Figure().add_subplot()).get_legend_handles_labels()[1]
    ['N = 1e+06, step 0.05', 'theory']
    """
    samples = [checked_recovery(sample) for result in listed(results) for sample in result.by_tolerance()]
    laws = [predicted_law(sample) if sample.sd > 0 else None for sample in samples] if laws is None else laws
    if len(laws) != len(samples):
        raise ValueError(f"laws must have an entry for each of the {len(samples)} samples, not {len(laws)}.")
    pairs = [(sample, law) for sample, law in zip(samples, laws, strict=True) if sample.sd > 0]
    ax, several = ax or new_figure(SIZE).add_subplot(), len({sample.eps for sample in samples}) > 1
    labels = _distinct([one.label + f", level {1 - (one.eps or 0):g}" * several for one, _ in pairs])
    for (sample, law), label, colour in zip(pairs, labels, _colours(len(pairs)), strict=True):
        density, edges = histogram(sample)
        halted, edges = 1 - sample.unhalted / sample.times.size, sample.mean + sample.sd * edges
        ax.stairs(density * halted / sample.sd, edges, color=colour, lw=1.4, label=label + _unhalted(sample))
        if law:  # the chance is interpolated, so its slope is taken over half a bin, which hides the joints
            half = (edges[1] - edges[0]) / 4
            t = np.linspace(edges[0] - 4 * half, edges[-1], 300).clip(0, law.t_max)
            before, after = np.maximum(t - half, 0), np.minimum(t + half, law.t_max)
            ax.plot(t, (law.probability(after) - law.probability(before)) / (after - before), "k", lw=1)
    if any(law for _, law in pairs):
        ax.plot([], [], "k", lw=1, label="theory")
    ax.set(xlabel="time of recovery", ylabel="density", ylim=(0, 1.3 * ax.get_ylim()[1]))  # room for the legend
    if pairs:
        _legend(ax)
    return ax


def plot_accuracy(results: HaltingTimes | Iterable[HaltingTimes], ax: Axes | None = None) -> Axes:
    """Draw the mean accuracy against the mean halting time, with a point for each tolerance.

    An accuracy that spans decades gets a logarithmic axis and its median too, since a few runs can set its mean.

    Parameters
    ----------
    results : HaltingTimes or iterable of them
        Of experiments with one measure of accuracy.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Raises
    ------
    ValueError
        If there is no result, one holds measured times, or their measures of accuracy differ.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from simulate import halting
    >>> result = halting.cg(3, 30, eps=[1e3, 1e-6], trials=5, seed=0)
    >>> plot_accuracy(result, Figure().add_subplot()).lines[0].get_xdata().tolist()
    [0.0, 3.0]
    """
    samples = listed(results)
    if len({sample.accuracy_name for sample in samples}) != 1 or any(sample.eps is None for sample in samples):
        raise ValueError("results must come from experiments with one measure of accuracy; measured times have none.")
    ax, curves = ax or new_figure(SIZE).add_subplot(), [sample.accuracy_curve() for sample in samples]
    values = np.concatenate([curve["median"][np.isfinite(curve["median"])] for curve in curves])
    decades = values.size > 0 and 0 < 100 * values.min() < values.max()
    labels = _distinct([sample.label for sample in samples])
    for label, curve, colour, marker in zip(labels, curves, _colours(len(samples)), cycle("osD^v"), strict=False):
        ax.plot(curve["time"], curve["mean"], color=colour, marker=marker, ms=4, label=label)
        if decades:
            ax.plot(curve["time"], curve["median"], color=colour, ls=":")
    name = verbatim(samples[0].accuracy_name) + (" (dotted: median)" if decades else "")
    ax.set(xlabel="mean halting time", ylabel=name, yscale="log" if decades else "linear")
    _legend(ax)
    return ax
