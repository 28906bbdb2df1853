"""What every figure shares."""

from typing import Any

lazy from matplotlib import colormaps, pyplot
lazy from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"


def shades(count: int) -> list[Any]:
    """Colours from light to dark, for a family of curves."""
    return [BLUE] if count == 1 else [colormaps["viridis"](0.8 - 0.8 * n / (count - 1)) for n in range(count)]


def bare_figure(size: tuple[float, float]) -> Figure:
    """A figure that needs no display and that pyplot does not know of."""
    return Figure(size, layout="constrained")


def new_figure(size: tuple[float, float]) -> Figure:
    """A pyplot figure, for a user who hands us none."""
    return pyplot.figure(figsize=size, layout="constrained")


def verbatim(text: str) -> str:
    """A user's text as a label. Matplotlib reads $…$ as mathematics, and hides a label that starts with _."""
    return " " * text.startswith("_") + text.replace("$", r"\$")
