"""What every figure shares."""

import textwrap
from typing import Any

lazy from matplotlib import colormaps, font_manager, pyplot, rcParams
lazy from matplotlib.figure import Figure

from theory.runtime.io.tables import escaped, printable

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
LABEL_WIDTH = 60  # characters on a line of a legend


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
    """A user's text as a label. A character that the fonts of ``font.family`` lack is escaped, not drawn as a box."""
    families = (font_manager.FontProperties(family=[name]) for name in rcParams["font.family"])
    fonts = [font_manager.get_font(font_manager.findfont(family)) for family in families]
    shown = "".join(x if any(font.get_char_index(ord(x)) for font in fonts) else escaped(x) for x in printable(text))
    # Matplotlib reads $…$ as mathematics, and hides a label that starts with _.
    return " " * text.startswith("_") + textwrap.fill(shown, LABEL_WIDTH).replace("$", r"\$")
