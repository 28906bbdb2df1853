"""Histograms of halting times, and accuracy against time."""

import math
from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from simulate.halting.statistics.curves import CURVES, resolution
from simulate.halting.statistics.result import HaltingTimes
from simulate.halting.statistics.universality import listed
from theory.runtime.checks import FloatArray
from theory.runtime.io.figures import BLUE, GREEN, PURPLE, VERMILION, new_figure, shades, verbatim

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


def plot_fluctuations(
    results: HaltingTimes | Iterable[HaltingTimes], ax: Axes | None = None, *, curves: bool = False
) -> Axes:
    """A histogram for each result and tolerance. ``curves`` adds the Bakhtin-Correll, Gumbel and normal laws."""
    ax = ax or new_figure(SIZE).add_subplot()
    samples = [sample for result in listed(results) for sample in result.by_tolerance() if sample.sd > 0]
    several = len({sample.eps for sample in samples}) > 1
    for sample, colour in zip(samples, _colours(len(samples)), strict=True):
        label = verbatim(sample.label) + (rf", $\epsilon$ = {sample.eps:g}" if several and sample.eps else "")
        label += f" ({sample.unhalted} unhalted)" if sample.unhalted else ""
        ax.stairs(*histogram(sample), color=colour, lw=1.4, label=label)
    if curves:
        z = np.linspace(min(ax.get_xlim()[0], -3), max(ax.get_xlim()[1], 4), 300)
        for (name, curve), dashes in zip(CURVES.items(), ("-", "--", ":"), strict=True):
            ax.plot(z, curve.pdf(z), "k", ls=dashes, lw=1, label=name)
    ax.set(xlabel=r"$(T - \mathrm{mean})\,/\,\mathrm{sd}$", ylabel="density")
    if samples or curves:
        ax.legend(frameon=False, fontsize=8)
    return ax


def plot_accuracy(results: HaltingTimes | Iterable[HaltingTimes], ax: Axes | None = None) -> Axes:
    """The mean accuracy against the mean halting time, with a point for each tolerance.

    An accuracy that spans decades gets a logarithmic axis and its median too, since a few runs can set its mean.
    """
    ax, samples = ax or new_figure(SIZE).add_subplot(), listed(results)
    curves = [sample.accuracy_curve() for sample in samples]
    values = np.concatenate([curve["median"][np.isfinite(curve["median"])] for curve in curves])
    decades = values.size > 0 and 0 < 100 * values.min() < values.max()
    for sample, curve, colour, marker in zip(samples, curves, _colours(len(samples)), cycle("osD^v"), strict=False):
        ax.plot(curve["time"], curve["mean"], color=colour, marker=marker, ms=4, label=verbatim(sample.label))
        if decades:
            ax.plot(curve["time"], curve["median"], color=colour, ls=":")
    name = samples[0].accuracy_name + (" (dotted: median)" if decades else "")
    ax.set(xlabel="mean halting time", ylabel=name, yscale="log" if decades else "linear")
    ax.legend(frameon=False, fontsize=8)
    return ax
