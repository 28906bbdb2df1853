"""Tables and figures, for the terminal and for files."""

import codecs
import csv
import logging
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from theory.runtime import files

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"


class Outputs(NamedTuple):
    """The files of one command."""

    csv: Path
    png: Path
    pdf: Path

    @classmethod
    def checked(cls, folder: files.PathLike, stem: str) -> Self:
        return cls(*(files.writable_file("--out", Path(folder, f"{stem}.{suffix}")) for suffix in cls._fields))

    def save_figure(self, figure: "Figure") -> None:
        from matplotlib import rc_context

        logging.getLogger("fontTools").setLevel(logging.ERROR)  # it remarks on the dates in Matplotlib's own fonts
        for path in (self.png, self.pdf):
            with files.replacing(path) as file, rc_context({"pdf.fonttype": 42}):  # journals refuse Type 3 fonts
                figure.savefig(file, format=path.suffix[1:], dpi=200)
            figure.set_layout_engine(None)  # the second file keeps the layout, which costs as much as the drawing


def shades(count: int) -> list[Any]:
    """Colours from light to dark, for a family of curves."""
    from matplotlib import colormaps

    return [BLUE] if count == 1 else [colormaps["viridis"](0.8 - 0.8 * n / (count - 1)) for n in range(count)]


def bare_figure(size: tuple[float, float]) -> "Figure":
    """A figure that needs no display and that pyplot does not know of."""
    from matplotlib.figure import Figure

    return Figure(size, layout="constrained")


def new_figure(size: tuple[float, float]) -> "Figure":
    """A pyplot figure, for a user who hands us none."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained")


def write_csv(path: files.PathLike, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with files.replacing(path) as file:
        writer = csv.writer(codecs.getwriter("utf-8")(file, "replace"), lineterminator="\n")
        writer.writerows([_as_text(x) if isinstance(x, str) else x for x in row] for row in chain([header], rows))


def _as_text(cell: str) -> str:
    """A spreadsheet would take text that starts with one of these signs for a formula."""
    return "'" + cell if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def verbatim(text: str) -> str:
    """A user's text as a label. Matplotlib reads $…$ as mathematics, and hides a label that starts with _."""
    return " " * text.startswith("_") + text.replace("$", r"\$")


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Aligned columns, with floats to six digits and a dash for NaN."""
    lines = [
        [f"{x:.6g}".replace("nan", "-") if isinstance(x, float) else str(x) for x in row] for row in [header, *rows]
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
